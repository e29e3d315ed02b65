"""Files that ship with Bandwatch."""

from pathlib import Path


def shipped(relative_path: str) -> Path:
    """Find a file under `resources/` or `models/`.

    A wheel holds those folders inside the package; a checkout holds them at its root.
    """
    package = Path(__file__).parent
    root = package if (package / "resources").is_dir() else package.parents[1]
    return root / relative_path

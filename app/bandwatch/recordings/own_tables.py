"""Small sheets that come with Bandwatch, and of which the user may keep an edited copy."""

import shutil
from pathlib import Path
from typing import NamedTuple

import platformdirs

from bandwatch.shipped import shipped


class OwnTable(NamedTuple):
    stem: str

    @property
    def own_path(self) -> Path:
        """Excel may have saved it as a workbook or as text. It need not exist."""
        folder = platformdirs.user_config_path("bandwatch")
        forms = [folder / f"{self.stem}{suffix}" for suffix in (".csv", ".xlsx", ".txt")]
        return max(forms, key=lambda path: path.stat().st_mtime if path.exists() else 0)

    @property
    def path(self) -> Path:
        """The one in force."""
        return self.own_path if self.own_path.exists() else shipped(f"resources/{self.stem}.csv")

    def to_edit(self) -> Path:
        if not (path := self.own_path).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.path, path)
        return path

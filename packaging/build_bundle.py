"""Build dist/bandwatch, which runs with no Python and no network."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUNDLE = ROOT / "dist" / "bandwatch"


def main() -> None:
    launcher = runpy.run_path(str(ROOT / "run.py"))
    launcher["set_up"]("requirements.txt", launcher["PACKAGES"])
    launcher["set_up"]("requirements-bundle.txt", "binutils")
    places = "--distpath", str(BUNDLE.parent), "--workpath", str(ROOT / "build" / "bundle")
    command = str(launcher["PYTHON"]), "-m", "PyInstaller", "-y", "--log-level", "WARN", *places
    launcher["require"](launcher["succeeds"](*command, str(HERE / "bandwatch.spec")), "bundle it")
    building = os.environ | {"BANDWATCH_BUILDS_KERNELS": "1"}
    subprocess.run([BUNDLE / "bandwatch", "--warm-up"], env=building, check=True)
    with tempfile.TemporaryDirectory() as folder:  # a library that is missing shows only in use
        demo = BUNDLE / "bandwatch", "demo", "--report", Path(folder, "demo.pdf")
        subprocess.run(demo, cwd=folder, check=True)
    shutil.copy(ROOT / "LICENSE", BUNDLE)
    if sys.platform == "linux":
        shutil.copytree(HERE / "desktop", BUNDLE / "desktop")
        shutil.copy(ROOT / "resources" / "bandwatch.svg", BUNDLE / "desktop")
    size = sum(path.lstat().st_size for path in BUNDLE.rglob("*"))
    print(f"{BUNDLE}: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

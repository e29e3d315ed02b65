"""Build dist/bandwatch, which runs with no Python and no network."""

import os
import random
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUNDLE = ROOT / "dist" / "bandwatch"


def try_out() -> None:
    """A library that is missing shows only in use."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "noise.cu8").write_bytes(random.Random(0).randbytes(2_000_000))
        for line in ("train noise.cu8 --rate 250k -o model", "demo --report demo.pdf"):
            subprocess.run([BUNDLE / "bandwatch", *line.split()], cwd=folder, check=True)


def main() -> None:
    launcher = runpy.run_path(str(ROOT / "run.py"))
    launcher["set_up"]("requirements.txt", launcher["PACKAGES"])
    launcher["set_up"]("requirements-bundle.txt", "binutils")
    places = "--distpath", str(BUNDLE.parent), "--workpath", str(ROOT / "build" / "bundle")
    command = str(launcher["PYTHON"]), "-m", "PyInstaller", "-y", "--log-level", "WARN", *places
    launcher["require"](launcher["succeeds"](*command, str(HERE / "bandwatch.spec")), "bundle it")
    building = os.environ | {"BANDWATCH_BUILDS_KERNELS": "1"}
    subprocess.run([BUNDLE / "bandwatch", "--warm-up"], env=building, check=True)
    try_out()
    shutil.copy(ROOT / "LICENSE", BUNDLE)
    if sys.platform == "linux":
        shutil.copytree(HERE / "desktop", BUNDLE / "desktop")
        shutil.copy(ROOT / "resources" / "bandwatch.svg", BUNDLE / "desktop")
    size = sum(path.lstat().st_size for path in BUNDLE.rglob("*"))
    print(f"{BUNDLE}: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

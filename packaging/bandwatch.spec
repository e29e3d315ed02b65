# PyInstaller's recipe. Run it through build_bundle.py.
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

root = Path(SPECPATH).parent
analysis = Analysis(
    [root / "app/bandwatch/__main__.py"],
    pathex=[root / "app"],
    datas=[
        (root / "resources", "bandwatch/resources"),
        (root / "models", "bandwatch/models"),
        *collect_data_files("pyqtgraph", subdir="colors"),
        *copy_metadata("bandwatch"),
    ],
    excludes=["hypothesis", "mypy", "pytest", "sklearn", "tkinter"],
)
# A radio's driver comes from the system, and needs the system's C++ runtime, which may be newer.
system = ("libstdc++.so", "libgcc_s.so", "libSoapySDR")
binaries = [entry for entry in analysis.binaries if not Path(entry[0]).name.startswith(system)]
unused = ("torch/test/", "torch/include/", "torch/bin/test_", "torch/bin/protoc")
files = [entry for entry in binaries + analysis.datas if not Path(entry[0]).as_posix().startswith(unused)]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="bandwatch")
COLLECT(program, files, name="bandwatch")

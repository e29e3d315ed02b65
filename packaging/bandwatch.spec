# PyInstaller's recipe. Run it through build_bundle.py.
import subprocess
import sys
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
    hookspath=[root / "packaging/hooks"],
    excludes=[
        *("_pytest", "hypothesis", "mypy", "pytest", "setuptools", "sklearn", "tkinter"),
        *("PyQt6.QtPdf", "PyQt6.QtTest", "PIL._avif", "PIL._webp", "PIL._imagingcms"),
        # torch's compiler and exporters, and what only they import
        *("torch._dynamo", "torch._inductor", "torch.onnx"),
        *("fsspec", "mpmath", "networkx", "sympy", "triton"),
    ],
)
# A radio's driver comes from the system, and needs the system's C++ runtime, which may be newer.
system = ("libstdc++.so", "libgcc_s.so", "libSoapySDR")
binaries = [entry for entry in analysis.binaries if not Path(entry[0]).name.startswith(system)]
# Where Python has its own copy of a library, such as expat, its modules need that one.
own = {path.name: str(path) for path in Path(sys.base_prefix, "lib").glob("*.so*")}
binaries = [(name, own.get(name, source), kind) for name, source, kind in binaries]
unused = (
    *(f"torch/{name}" for name in ("test/", "include/", "share/", "bin/test_", "bin/protoc")),
    *(f"torch/lib/lib{name}" for name in ("torchbind_test", "jitbackend", "backend_with", "aoti")),
    "nvidia/cudnn/lib/libcudnn_",  # of a CUDA build, and loaded only for a graphics card
    "PyQt6/Qt6/translations/",
    "matplotlib/mpl-data/sample_data/",
)
files = [entry for entry in binaries + analysis.datas if not Path(entry[0]).as_posix().startswith(unused)]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="bandwatch")
# Symbol tables are a fifth of the largest libraries. Those that auditwheel has patched, which lie
# in folders named .libs, do not survive stripping.
if sys.platform == "linux":
    for index, (name, source, kind) in enumerate(files):
        if Path(name).name.startswith(("libtorch_", "libllvmlite", "libpython", "_typst")) and kind != "SYMLINK":
            stripped = Path(workpath, Path(name).name)
            subprocess.run(["strip", "--strip-unneeded", "-o", stripped, source], check=True)
            files[index] = name, str(stripped), kind
COLLECT(program, files, name="bandwatch")

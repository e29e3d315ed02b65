"""The bundle's loops, compiled when it was built. Import this before numba compiles any.

They are for any processor of the last decade, and are copied to the user's cache, where numba can
add what is missing.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from llvmlite import binding
from numba.core import caching, config

from bandwatch.shipped import shipped

SHIPPED_KERNELS = shipped("kernels")
BUILDING = "BANDWATCH_BUILDS_KERNELS"  # set, while the bundle is built, to have them kept there

_COMMON_PROCESSOR, _ITS_FEATURES = "x86-64-v3", ("avx2", "fma", "bmi2", "movbe")


def _folder() -> Path:
    if BUILDING in os.environ:
        return SHIPPED_KERNELS
    build = Path(sys.executable).stat()
    folder = (
        platformdirs.user_cache_path("bandwatch") / f"kernels-{build.st_size}-{build.st_mtime:.0f}"
    )
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Another of our processes may get there first.
        with TemporaryDirectory(dir=folder.parent) as scratch, suppress(OSError):
            shutil.copytree(SHIPPED_KERNELS, copy := Path(scratch, "copy"))
            copy.rename(folder)
    return folder


class Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """numba's own goes by where the bundle lies and when it was copied there."""

    def get_cache_path(self) -> str:
        return str(_FOLDER / Path(self._py_file).parent.name)

    def get_source_stamp(self) -> int:
        return 0


_FOLDER = _folder()
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.{Locator.__name__}"
if all(map(binding.get_host_cpu_features().get, _ITS_FEATURES)):
    os.environ.update(NUMBA_CPU_NAME=_COMMON_PROCESSOR, NUMBA_CPU_FEATURES="")
config.reload_config()

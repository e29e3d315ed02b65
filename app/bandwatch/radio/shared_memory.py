"""Memory that other processes can map, and that outlives none of them.

multiprocessing's own is a named file, which stays after a `kill -9` of the process group. This
has no name on Linux, and Windows frees its kind with the last handle. A pickled copy maps the same
memory, for as long as the original exists.
"""

import ctypes
import mmap
import os
import sys
import tempfile
import uuid
import weakref
from typing import Any

from bandwatch.errors import RadioError

_MFD_CLOEXEC = 1


class SharedMemory:
    def __init__(self, size_bytes: int) -> None:
        self._inode = 0
        if sys.platform == "win32":
            self._name = f"bandwatch-{uuid.uuid4()}"
        else:
            if sys.platform == "linux":
                descriptor = _nameless_file()
                self._name = f"/proc/{os.getpid()}/fd/{descriptor}"
            else:
                descriptor, self._name = tempfile.mkstemp(prefix="bandwatch-history-")
                weakref.finalize(self, os.unlink, self._name)
            weakref.finalize(self, os.close, descriptor)
            os.ftruncate(descriptor, size_bytes)
            self._inode = os.fstat(descriptor).st_ino
        self.buffer = _map(self._name, self._inode, size_bytes)

    def __getstate__(self) -> tuple[str, int, int]:
        return self._name, self._inode, len(self.buffer)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._name, self._inode, _ = state
        self.buffer = _map(*state)


def _nameless_file() -> int:
    """Python's portable builds, such as uv's, lack `os.memfd_create`."""
    libc = ctypes.CDLL(None, use_errno=True)
    if (descriptor := int(libc.memfd_create(b"bandwatch-history", _MFD_CLOEXEC))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _map(name: str, inode: int, size_bytes: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size_bytes, tagname=name)
    with open(name, "r+b") as file:  # noqa: PTH123
        if os.fstat(file.fileno()).st_ino != inode:  # its descriptor has been used again
            raise RadioError("That radio has been stopped. Start it again.")
        return mmap.mmap(file.fileno(), size_bytes)

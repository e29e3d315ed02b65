"""Writing files so that a failure never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bandwatch.errors import BandwatchError

_STREAM_FOLDERS = Path("/dev"), Path("/dev/fd")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` once the block has succeeded."""
    if is_stream(path):
        yield path
        return
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise BandwatchError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written to and never replaced."""
    is_redirected = path.parent in _STREAM_FOLDERS  # and so perhaps leads to a plain file
    return path.exists() and (is_redirected or not path.is_file()) and not path.is_dir()


def is_writable(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def failure_reason(error: BaseException) -> str:
    """The system's own words for it, from under any advice that was wrapped around them."""
    while error.__cause__:
        error = error.__cause__
    return getattr(error, "strerror", None) or str(error)

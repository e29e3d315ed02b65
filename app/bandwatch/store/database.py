"""Transactions on a job file. Only a write migrates it: reading never changes a file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

import msgspec

from bandwatch.errors import BandwatchError
from bandwatch.migration import LaterVersionError
from bandwatch.store.migrations import VERSION, bring_up_to_date, version_of
from bandwatch.store.packing import PackingError

_BUSY_S = 30  # how long to wait for another process's transaction
_COPY_LOCK = threading.RLock()


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """All that is done within, and any migration before it, is kept or lost together."""
    with _as_our_error(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_BUSY_S)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            bring_up_to_date(database, path.name)
            yield database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, at today's version. A file that is not there reads as empty."""
    with _as_our_error(path), closing(_connect(path)) as database:
        database.execute("BEGIN")
        version = version_of(database)
        if version > VERSION:
            raise LaterVersionError(path.name)
        if version == VERSION:
            yield database
        else:
            status = path.stat() if version else None
            with _COPY_LOCK:
                yield _migrated_copy(status and (path, status.st_mtime_ns, status.st_size))


def is_current(path: Path) -> bool:
    with _as_our_error(path), closing(_connect(path)) as database:
        return version_of(database) == VERSION


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path if path.exists() else ":memory:", timeout=_BUSY_S)


@lru_cache(maxsize=4)
def _migrated_copy(original: tuple[Path, int, int] | None) -> sqlite3.Connection:
    """In a temporary file that SQLite removes. `original` has the file's time and size too."""
    copy = sqlite3.connect("", check_same_thread=False)
    if original:
        with closing(_connect(original[0])) as database:
            database.backup(copy)
    with copy:
        copy.execute("BEGIN")
        bring_up_to_date(copy, original[0].name if original else "")
    return copy


@contextmanager
def _as_our_error(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        sqlite3.Error,
        OSError,
        PackingError,
        msgspec.MsgspecError,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
        raise BandwatchError(
            f"Cannot use the job file {path.name}: {error}. Check the disk, or move the file away."
        ) from error

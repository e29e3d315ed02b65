"""Compressed files and archives, unpacked into a cache of bounded size."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import IO, cast

import platformdirs

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress, silent
from bandwatch.recordings.formats.signatures import HEAD_BYTES, Signature, read_head, signature_of
from bandwatch.recordings.header import MAX_ARCHIVE_MEMBERS
from bandwatch.units import DAY_S

MAX_CACHE_BYTES = 32 << 30  # and so also of one file
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".gzip")
CUT = "cut"  # the name in the cache of a stream that ended too soon

_STREAMS: dict[Signature | None, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    Signature.GZIP: lambda file: gzip.GzipFile(fileobj=file),
    Signature.BZIP2: bz2.BZ2File,
    Signature.XZ: lzma.LZMAFile,
    Signature.ZSTANDARD: lambda file: zstd.ZstdFile(
        file,
        options={zstd.DecompressionParameter.window_log_max: 30},  # as `zstd --long=30` needs
    ),
}
_DAMAGE = (
    OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error, lzma.LZMAError,
    zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError,
)  # fmt: skip
_BLOCK_BYTES = 1 << 20
_SPARE_BYTES = 256 << 20  # left free on the disk, and written between two tidyings of the cache
_KEPT_S = 7 * DAY_S


def cache_folder() -> Path:
    return platformdirs.user_cache_path("bandwatch") / "unpacked"


def is_compressed(signature: Signature | None) -> bool:
    return signature in _STREAMS


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def peek(path: Path) -> bytes:
    """The first bytes, from under any compression."""
    head = read_head(path)
    if stream := _STREAMS.get(signature_of(head)):
        with suppress(*_DAMAGE), path.open("rb") as file, stream(file) as plain:
            return plain.read(HEAD_BYTES)
    return head


def decompressed(path: Path, progress: Progress = silent) -> Path:
    """The file itself, if it is not compressed."""
    stream = _STREAMS.get(signature_of(read_head(path)))
    if stream is None:
        return path

    def fill(entry: Entry, file: IO[bytes]) -> None:
        try:
            entry.write("whole", _blocks(stream(file)))
        except EOFError:
            (entry.folder / "whole").rename(entry.folder / CUT)
        if file.read(_BLOCK_BYTES).strip(b"\0"):
            raise RecordingError("more data follows its compressed stream. Unpack it yourself.")

    return next(cached(path, fill, progress).iterdir())


def extracted(path: Path, progress: Progress = silent) -> Path:
    """A folder with the files of a zip or a tar archive."""
    is_zip = signature_of(read_head(path)) is Signature.ZIP
    return cached(path, _extract_zip if is_zip else _extract_tar, progress)


def tar_files(archive: tarfile.TarFile) -> list[tarfile.TarInfo]:
    members = list(islice(archive, MAX_ARCHIVE_MEMBERS + 1))
    _check_count(len(members))
    return [member for member in members if member.isreg()]


class Entry:
    """A folder of the cache, while it is being filled."""

    _untidied_bytes = _SPARE_BYTES  # that this process has written

    def __init__(self, folder: Path, report: Callable[[], None]) -> None:
        self.folder, self._report, self._size = folder, report, 0

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        # With no root and no "..", a member's name cannot lead out of the folder.
        named = PureWindowsPath(name)
        path = self.folder.joinpath(*(p for p in named.parts if p not in (named.anchor, "..")))
        if path.exists():
            raise RecordingError(f"it holds two files named {path.name}. Unpack it yourself.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for block in blocks:
                self.make_room(len(block))
                self._size += file.write(block)
                Entry._untidied_bytes += len(block)
                self._report()

    def make_room(self, size: int) -> None:
        if self._size + size > MAX_CACHE_BYTES:
            raise RecordingError(
                f"unpacked, it is over the limit of {MAX_CACHE_BYTES >> 30} GB. Unpack it yourself."
            )
        if Entry._untidied_bytes >= _SPARE_BYTES or not self._fits(size):
            Entry._untidied_bytes, kept_bytes = 0, self._size + size
            entries = dict(_entries())
            kept_bytes += sum(size for _, size in entries.values())
            for folder, (used_s, entry_bytes) in sorted(entries.items(), key=lambda e: e[1]):
                is_stale = used_s < time.time() - _KEPT_S
                is_in_the_way = kept_bytes > MAX_CACHE_BYTES or not self._fits(size)
                if is_stale or (is_in_the_way and folder.name[0] != "."):
                    shutil.rmtree(folder, ignore_errors=True)
                    kept_bytes -= entry_bytes
        if not self._fits(size):
            raise RecordingError(
                f"the disk with {cache_folder()} has no room to unpack it. Free some space."
            )

    def _fits(self, size: int) -> bool:
        return shutil.disk_usage(self.folder).free > size + _SPARE_BYTES


def _entries() -> Iterator[tuple[Path, tuple[float, int]]]:
    """Each with the time of its last use, and its size."""
    for folder in cache_folder().iterdir():
        with suppress(OSError):  # another process has removed it meanwhile
            size = sum(path.stat().st_size for path in folder.rglob("*"))
            yield folder, (folder.stat().st_mtime, size)


def cached(
    path: Path,
    fill: Callable[[Entry, IO[bytes]], None],
    progress: Progress,
    stage: str = "Unpacking",
) -> Path:
    """The folder that `fill` makes of a file, once."""
    status, cache = path.stat(), cache_folder()
    # What lies in the cache keeps its key when it is unpacked again.
    version = () if path.is_relative_to(cache) else (status.st_mtime_ns, status.st_ctime_ns)
    key = ascii((str(path.resolve()), status.st_size, version))
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:24]
    try:
        if not folder.is_dir():
            cache.mkdir(parents=True, exist_ok=True)
            with (
                path.open("rb") as file,
                tempfile.TemporaryDirectory(prefix=".", dir=cache) as draft,
            ):
                entry = Entry(Path(draft), lambda: progress(stage, file.tell() / status.st_size))
                fill(entry, file)
                with suppress(OSError):  # another process was quicker
                    entry.folder.rename(folder)
        os.utime(folder)
    except _DAMAGE as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:120]
        raise RecordingError(f"it cannot be unpacked ({cause or 'it is cut short'}).") from error
    return folder


def _extract_zip(entry: Entry, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        _check_count(len(archive.infolist()))
        members = [member for member in archive.infolist() if not member.is_dir()]
        if any(member.flag_bits & 1 for member in members):
            raise RecordingError("it needs a password. Unpack it yourself.")
        entry.make_room(sum(member.file_size for member in members))
        for member in members:
            entry.write(member.filename, _blocks(archive.open(member)))


def _extract_tar(entry: Entry, file: IO[bytes]) -> None:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        members = tar_files(archive)
        entry.make_room(sum(member.size for member in members))
        for member in members:
            entry.write(member.name, _blocks(archive.extractfile(member)))


def _blocks(stream: object) -> Iterator[bytes]:
    """Each as soon as there is any, so that little is lost where the stream is cut short."""
    return iter(lambda: cast(io.BufferedIOBase, stream).read1(_BLOCK_BYTES), b"")


def _check_count(members: int) -> None:
    if members > MAX_ARCHIVE_MEMBERS:
        raise RecordingError(f"the archive has more than {MAX_ARCHIVE_MEMBERS:,} members.")

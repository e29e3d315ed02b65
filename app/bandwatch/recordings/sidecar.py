"""Where the SigMF metadata that goes with a file of samples is kept."""

import hashlib
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import platformdirs

from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.formats.containers import companion
from bandwatch.recordings.header import MAX_METADATA_BYTES, Extent
from bandwatch.recordings.unpacking import decompressed, uncompressed_name

MEMBER_MARK = "#"  # between an archive's name and that of a recording in it

_MARKED_BYTES, _MOST_SILENT_BLOCKS = 1 << 18, 1024
# Past any header, silence repeats after this many bytes, which hold whole samples of every type.
_HEADER_BYTES, _PERIOD_BYTES = 4096, 48


class Sidecar(NamedTuple):
    path: Path
    document: sigmf.Document
    metadata: sigmf.Metadata

    @classmethod
    def load(cls, path: Path) -> Sidecar:
        found = Extent.whole(decompressed(path))
        # To its end, since another process may replace it with a longer one before it is opened.
        extent = Extent(path=found.path, offset=0, size=max(found.size, MAX_METADATA_BYTES))
        return cls(path, *sigmf.load(extent))

    def is_of(self, data_path: Path) -> bool:
        """And not of an earlier file of that name, as far as it can tell."""
        return not self.metadata.info.mark or self.metadata.info.mark == label_mark(data_path)

    @property
    def data_path(self) -> Path:
        # Only a bare name is allowed there, so metadata cannot point outside its own folder.
        info, named = self.metadata.info, uncompressed_name(self.path)
        if name := Path(info.packed_dataset or info.dataset or "").name:
            return self.path.parent / name
        # gamutRF adds the suffix to the name of a file that it does not mention.
        is_paired = info.metadata_only or companion(named, sigmf.DATA)
        is_added = not is_paired and named.with_suffix("").is_file()
        return named.with_suffix("" if is_added else sigmf.DATA)

    @property
    def data_file(self) -> Path | None:
        """As it is on the disk, where it may have been compressed since."""
        data = file_of(self.data_path)
        return companion(data, data.suffix)


def file_of(path: Path) -> Path:
    """The archive, if the path is of a recording in one."""
    parts = path.name.split(MEMBER_MARK)
    names = (MEMBER_MARK.join(parts[:count]) for count in range(len(parts), 0, -1))
    return next(filter(os.path.isfile, (path.parent / name for name in names)), path)


def shown(name: str) -> str:
    """A file's name need not be UTF-8, and text must be."""
    return os.fsencode(name).decode(errors="replace")


def mark(data_path: Path) -> str:
    """Tells a file from a later one of the same name, however its samples are read."""
    with file_of(data_path).open("rb") as file:
        return hashlib.sha256(file.read(_MARKED_BYTES)).hexdigest()[:8]


def label_mark(data_path: Path) -> str:
    """The same, but it looks on past digital silence, which two recordings can share."""
    digest = hashlib.sha256()
    with file_of(data_path).open("rb") as file:
        for _ in range(_MOST_SILENT_BLOCKS):
            digest.update(block := file.read(_MARKED_BYTES))
            body = block[_HEADER_BYTES:]
            if len(block) < _MARKED_BYTES or body[:-_PERIOD_BYTES] != body[_PERIOD_BYTES:]:
                break
    return digest.hexdigest()[:8]


def stand_in(data_path: Path, suffix: str) -> Path:
    """A place in the user's data folder for what cannot be written beside a recording."""
    # Another memory card can hold another recording at the same path.
    digest = hashlib.sha256(bytes(data_path.resolve()) + mark(data_path).encode()).hexdigest()[:16]
    return platformdirs.user_data_path("bandwatch") / "beside" / f"{digest}{suffix}"


def places(data_path: Path) -> Iterator[Path]:
    """Where a sidecar may be, best first.

    The second is for when two files share a stem, and the third for when one has replaced another.
    """
    yield data_path.with_suffix(sigmf.META)
    if data_path.suffix != sigmf.DATA:
        yield Path(f"{data_path}{sigmf.META}")
        yield Path(f"{data_path}.{label_mark(data_path)}{sigmf.META}")


def find(data_path: Path) -> Sidecar | None:
    # A stand-in starts as a copy of what lies beside the samples, so it is the later of the two.
    moved = [Sidecar.load(path) for path in [stand_in(data_path, sigmf.META)] if path.is_file()]
    return next(
        (each for each in chain(moved, namesakes(data_path)) if each.is_of(data_path)), None
    )


def namesakes(data_path: Path) -> Iterator[Sidecar]:
    """Those beside it that are for a file of its name, which may have been an earlier one."""
    for path in filter(os.path.isfile, places(data_path)):
        if (sidecar := Sidecar.load(path)).data_path.name == data_path.name:
            yield sidecar


def of_unwrapped(named: Path, plain: Path) -> Sidecar | None:
    """That which a file had before it was packed."""
    for suffix in (sigmf.META, named.suffix + sigmf.META):
        if path := companion(named, suffix):
            found = Sidecar.load(path)
            if found.data_path == named and found.is_of(plain):
                return found
    return None

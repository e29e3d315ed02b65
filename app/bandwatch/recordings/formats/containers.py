"""Reading metadata and archives within our limits."""

import os
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bandwatch.errors import RecordingError
from bandwatch.recordings.header import MAX_METADATA_BYTES, Extent
from bandwatch.recordings.unpacking import COMPRESSED_SUFFIXES, decompressed, tar_files


@dataclass(frozen=True)
class Unwrapped:
    """A recording's file, out of any compression and any archive that is not its own format."""

    path: Path
    named: Path  # where it would lie if it were unpacked by hand: its name, and its neighbours
    member: str = ""  # which of the recordings of a SigMF archive

    def companion(self, suffix: str) -> Path | None:
        found = companion(self.named, suffix)
        return found and decompressed(found)


def companion(path: Path, suffix: str) -> Path | None:
    """The file with the same stem and this suffix, in either letter case, compressed or not."""
    stem = str(path.with_suffix(""))
    names = [stem + form for form in (suffix, suffix.upper(), suffix.title())]
    names += [stem + suffix + packing for packing in COMPRESSED_SUFFIXES]
    return next(map(Path, filter(os.path.isfile, names)), None)


def read_metadata(extent: Extent) -> bytes:
    if extent.size > MAX_METADATA_BYTES:
        raise RecordingError(f"its metadata is over the limit of {MAX_METADATA_BYTES >> 20} MB.")
    with extent.path.open("rb") as file:
        file.seek(extent.offset)
        return file.read(extent.size)


def parse_xml(text: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text)  # expat itself refuses runaway entity expansion
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise RecordingError(f"its XML is not valid ({error}).") from error


def tar_members(path: Path) -> dict[str, Extent]:
    """Where each file lies in an archive, so that it is read in place and never unpacked."""
    try:
        with tarfile.open(path, "r:") as archive:
            members = tar_files(archive)
    except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
        raise RecordingError(f"its tar archive is damaged ({error}).") from error
    return {
        str(PurePosixPath(member.name)): Extent(path, member.offset_data, member.size)
        for member in members
        if not member.issparse() and "/._" not in f"/{member.name}"  # which macOS adds
    }

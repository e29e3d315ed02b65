"""Reading metadata and archives within our limits."""

import tarfile
from itertools import islice
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bandwatch.errors import RecordingError
from bandwatch.recordings.header import MAX_ARCHIVE_MEMBERS, MAX_METADATA_BYTES, Extent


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
            members = list(islice(archive, MAX_ARCHIVE_MEMBERS + 1))
    except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
        raise RecordingError(
            f"it is not a plain tar archive ({error}). If it is compressed, unpack it first."
        ) from error
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise RecordingError(f"the archive has more than {MAX_ARCHIVE_MEMBERS:,} members.")
    return {
        str(PurePosixPath(member.name)): Extent(path, member.offset_data, member.size)
        for member in members
        if member.isreg() and not member.issparse()
    }


def companion(path: Path, suffix: str) -> Path | None:
    """The file with the same stem and this suffix, in either letter case."""
    candidates = (path.with_suffix(form) for form in (suffix, suffix.upper(), suffix.title()))
    return next((candidate for candidate in candidates if candidate.is_file()), None)

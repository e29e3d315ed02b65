"""Which of a folder's files are recordings, and which belong to one."""

import glob
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.recordings import sidecar
from bandwatch.recordings.formats import blue, gnuradio, npy, sigmf
from bandwatch.recordings.formats.containers import companion
from bandwatch.recordings.formats.names import DATATYPE_BY_SUFFIX, SILENT_SUFFIXES
from bandwatch.recordings.formats.parsing import CONTAINER_BY_SUFFIX, is_container
from bandwatch.recordings.formats.signatures import Signature, signature_of
from bandwatch.recordings.notices import few
from bandwatch.recordings.sweeps import log_file
from bandwatch.recordings.unpacking import peek, uncompressed_name

JOB = ".bandwatch"
SAMPLE_SUFFIXES = {
    sigmf.DATA,
    log_file.SUFFIX,
    *CONTAINER_BY_SUFFIX,
    *DATATYPE_BY_SUFFIX,
    *SILENT_SUFFIXES,
}

_OWNER_SUFFIXES = {".txt": (".c16", ".c8"), ".xml": (".iq",), sigmf.META: (sigmf.DATA,)}
_CLUTTER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini")


def owner_of(path: Path) -> Path | None:
    """The recording that a file is part of, or holds the labels or the job of."""
    named = uncompressed_name(path)
    suffix = named.suffix.lower()
    owners = [companion(named, each) for each in _OWNER_SUFFIXES.get(suffix, ())]
    if suffix == sigmf.META and not any(owners):
        with suppress(RecordingError, OSError):
            owners = [sidecar.Sidecar.load(path).data_file]
    elif suffix == gnuradio.DETACHED:
        owners = [companion(named, "")]
    elif suffix == JOB:
        recording = Path(re.sub(r"(\.[0-9a-f]{8})?\.\w+$", "", str(path)))
        owners = [file for file in [sidecar.file_of(recording)] if file.is_file()]
    elif suffix == blue.DETACHED:
        namesakes = path.parent.glob(f"{glob.escape(named.stem)}.*")
        owners = [p for p in namesakes if p.is_file() and signature_of(peek(p)) is Signature.BLUE]
    return next(filter(None, owners), None)


def is_recording(path: Path) -> bool:
    """By its name or its first bytes. One that cannot be read says so when it is opened."""
    if uncompressed_name(path).suffix.lower() in SAMPLE_SUFFIXES:
        return not npy.is_scalar(path)
    with suppress(OSError):
        return path.is_file() and is_container(peek(path))
    return False


def sort_out(paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The recordings, and what is neither one nor part of one."""
    listed = sorted(path for path in paths if not _CLUTTER.fullmatch(path.name))
    owners = {path: owner_of(path) for path in listed}
    described = {owner for path, owner in owners.items() if path.suffix != JOB}
    loose = [path for path in listed if not owners[path]]
    files = (path for path in loose if path.is_file() and path.name[0] != ".")
    recordings = {path: None for path in files if path in described or is_recording(path)}
    return list(recordings), [path for path in loose if path not in recordings]


def left_out(place: str, others: list[Path]) -> list[str]:
    """The notice for them."""
    names = [sidecar.shown(path.name) + "/" * path.is_dir() for path in others]
    notice = f"Not opened from {place}, as not known to be recordings: {few(names, most=8)}."
    return [notice] if others else []

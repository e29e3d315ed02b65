"""Refusing, before any long work, a place that cannot or must not be written."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.files import is_stream
from bandwatch.recordings import folders
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.formats.signatures import MODEL, foreign_kind, read_head

# RIFF's chunk for the software that made a file.
SOUND_MARK = b"LIST\x1c\0\0\0INFOISFT\x10\0\0\0Bandwatch sound\0"


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None] = (), model: Path | None = None
) -> None:
    """`model` is one more output, and the only one that may replace a model."""
    taken: dict[object, Path] = {}
    read = {_identity(path) for path in inputs if path}
    for path in (path for path in (*outputs, model) if path and not is_stream(path)):
        _check_writable(path)
        if _identity(path) in read or _is_part_of_a_recording(path):
            raise BandwatchError(
                f"{path.name} is an input, a recording or part of one, and is never overwritten. "
                "Choose another name."
            )
        if path is not model and path.is_file() and foreign_kind(read_head(path)) == MODEL:
            raise BandwatchError(f"{path.name} is a model, and is never overwritten by a result.")
        if _identity(path) in taken:
            raise BandwatchError(f"Two results would be written to {path}. Name them differently.")
        taken[_identity(path)] = path


def _identity(path: Path) -> object:
    """The same for two names of one file. Many disks do not tell letter cases apart."""
    if os.path.exists(path):  # noqa: PTH110 (a Path's would raise for a name that is too long)
        return path.stat().st_dev, path.stat().st_ino
    return os.path.realpath(path).casefold()


def _check_writable(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise BandwatchError(f"Cannot write {path}. Give a file's name in a folder that exists.")
    if path.exists() and not os.access(path, os.W_OK):
        raise BandwatchError(f"Cannot write {path}: it is read-only. Choose another name.")
    try:
        tempfile.NamedTemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BandwatchError(
            f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from error


def _is_part_of_a_recording(path: Path) -> bool:
    """Or would be taken for one, once it was written."""
    is_stored = path.suffix.lower() in (sigmf.META, folders.JOB) or folders.is_recording(path)
    return bool((path.exists() and is_stored and not _is_sound(path)) or folders.owner_of(path))


def _is_sound(path: Path) -> bool:
    """One that we demodulated. Any other WAV file may be a receiver's."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(SOUND_MARK)))
        return file.read() == SOUND_MARK

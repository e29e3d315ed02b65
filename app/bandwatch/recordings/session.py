"""A session: the recordings of one file, several, or a folder."""

from collections.abc import Iterable
from pathlib import Path

from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.formats.names import DATATYPE_BY_SUFFIX, SILENT_SUFFIXES
from bandwatch.recordings.header import Overrides
from bandwatch.recordings.label_sheet import import_labels
from bandwatch.recordings.opening import PARSERS, open_recording
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sidecar import places

# Each pair is found by its samples, so that metadata does not bring it in a second time.
SAMPLE_SUFFIXES = {sigmf.DATA, *PARSERS, *DATATYPE_BY_SUFFIX, *SILENT_SUFFIXES} - {".xml"}


def session_paths(paths: Iterable[Path | str]) -> list[Path]:
    """Expand folders, without going into their subfolders, and name each recording once."""
    members = [
        member
        for path in map(Path, paths)
        for member in (_folder(path) if path.is_dir() else [path])
    ]
    # `folder/*` also brings what lies beside a recording: its metadata, and its job.
    beside = {
        companion.resolve()
        for member in members
        if member.suffix != sigmf.META
        for companion in (*places(member), Path(f"{member}.bandwatch"))
    }
    return list(
        {member.resolve(): member for member in members if member.resolve() not in beside}.values()
    )


def open_session(
    paths: Iterable[Path | str] | Path | str,
    overrides: Overrides | None = None,
    labels: Path | str | None = None,
) -> list[Recording]:
    """`labels` is a spreadsheet to use in place of the recordings' own."""
    members = session_paths([paths] if isinstance(paths, Path | str) else paths)
    recordings = [open_recording(path, overrides) for path in members]
    if labels:
        for recording, imported in zip(recordings, import_labels(labels, recordings), strict=True):
            recording.labels = imported
    return recordings


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a place that cannot or must not be written."""
    if path.is_dir() or not path.parent.is_dir():
        raise BandwatchError(f"Cannot write {path}. Give a file's name in a folder that exists.")
    is_recording = path.suffix.lower() in {*SAMPLE_SUFFIXES, sigmf.META, ".bandwatch"}
    if path.exists() and (
        is_recording or any(other.exists() and path.samefile(other) for other in inputs)
    ):
        raise BandwatchError(
            f"{path.name} is an input or a recording, and is never overwritten. "
            "Choose another name."
        )


def _folder(folder: Path) -> list[Path]:
    members = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in SAMPLE_SUFFIXES and path.is_file() and path.name[0] != "."
    ]
    if not members:
        raise RecordingError(f"The folder {folder} holds no recordings. Name the files instead.")
    return members

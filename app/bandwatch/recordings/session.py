"""A session: the recordings of one file, several, or a folder."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress, silent
from bandwatch.recordings import folders
from bandwatch.recordings.contents import contents, is_archive
from bandwatch.recordings.header import Overrides
from bandwatch.recordings.label_sheet import import_labels
from bandwatch.recordings.opening import open_source
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sidecar import MEMBER_MARK, shown
from bandwatch.recordings.sweeps.log import SweepLog


@dataclass
class Listing:
    paths: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # of what was left out


def list_session(paths: Iterable[Path | str], progress: Progress = silent) -> Listing:
    """Expand archives, and folders without their subfolders, and name each recording once."""
    listing, files = Listing(), dict[Path, Path]()
    for path in map(Path, paths):
        recordings = [path]
        if path.is_dir():
            recordings, others = folders.sort_out(path.iterdir())
            if not recordings:
                raise RecordingError(
                    f"The folder {path} holds no recordings. Name the files instead."
                )
            listing.notices += folders.left_out(shown(path.resolve().name), others)
        files |= {file.resolve(): file for file in recordings}
    for file in files.values():
        # `folder/*` also brings what lies beside a recording: its metadata, and its job.
        if not ((owner := folders.owner_of(file)) and owner.resolve() in files):
            listing.paths += _members(file, progress)
    return listing


def open_session(
    paths: Iterable[Path | str] | Path | str,
    overrides: Overrides | None = None,
    labels: Path | str | None = None,
    progress: Progress = silent,
) -> list[Recording | SweepLog]:
    """`labels` is a spreadsheet to use in place of the recordings' own."""
    listing = list_session([paths] if isinstance(paths, Path | str) else paths, progress)
    recordings = [open_source(path, overrides, progress) for path in listing.paths]
    for first in recordings[:1]:
        first.notices += listing.notices
    if labels:
        for recording, imported in zip(recordings, import_labels(labels, recordings), strict=True):
            recording.labels = imported
    return recordings


def _members(file: Path, progress: Progress) -> list[Path]:
    with suppress(RecordingError, OSError):  # it says what is wrong when it is opened
        if file.is_file() and is_archive(file) and len(names := contents(file, progress).files) > 1:
            return [Path(f"{file}{MEMBER_MARK}{name}") for name in names]
    return [file]

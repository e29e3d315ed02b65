"""A sweep log as a source. Text is read once, into our own format in the cache."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from bandwatch.errors import RecordingError
from bandwatch.progress import Progress, silent
from bandwatch.recordings import sidecar, unpacking
from bandwatch.recordings.describing import Located, locate
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.formats.signatures import Signature, read_head, signature_of
from bandwatch.recordings.header import MAX_UNIX_S, Capture, utc
from bandwatch.recordings.sweeps.log_file import LogFile
from bandwatch.recordings.sweeps.power_csv import Importer
from bandwatch.sources.grid import Sweeps
from bandwatch.sources.labels import Label
from bandwatch.sources.stored_spectra import SpectraSource, timed


@dataclass(kw_only=True, eq=False)
class SweepLog(SpectraSource):
    path: Path
    file: LogFile
    mark: str  # of the file as it was opened
    saved_annotations: set[str] = field(default_factory=set)  # all that saving may replace
    stored_labels: list[Label] = field(default_factory=list)
    unpack: Callable[[], object] = tuple  # puts its sweeps back, if the cache has dropped them

    def read_sweeps(self, start: int, count: int) -> Sweeps:
        count = max(0, min(count, self.sample_count - start))
        try:
            if not self.file.path.exists():
                self.unpack()
            sweeps = self.file.read(start, count)
        except (OSError, ValueError) as error:
            raise RecordingError(f"{self.name} can no longer be read. Open it again.") from error
        if len(sweeps) < count:
            raise RecordingError(f"{self.name} has shrunk since it was opened. Open it again.")
        return sweeps


def open_log(found: Located, progress: Progress) -> SweepLog:
    path, notes = found.path, found.notes
    stored, notices = _in_our_format(found.file.path, progress)
    file = LogFile.open(stored)
    header, times_s = file.header, file.times_s()
    if not len(times_s):
        raise RecordingError("it holds no whole sweep.")
    if not (np.abs(times_s) < MAX_UNIX_S).all():
        raise RecordingError("its times are damaged.")
    setbacks = np.flatnonzero(np.diff(times_s) < 0)
    if len(setbacks) > max(1, int(np.sum(np.diff(times_s) > 0))):
        raise RecordingError("its times run backwards. Sort it with the oldest line first.")
    notices += [
        f"Its clock goes back after sweep {row + 1:,}. Later times are counted on from there."
        for row in setbacks[:1]
    ]
    rate_hz, segments = timed(times_s, header.grid, utc(float(times_s[0])), header.gain_db)
    captures = [Capture(0, header.grid.center_hz)]
    labels = sigmf.labels(notes.document, notes.metadata, captures) if notes else []
    return SweepLog(
        name=path.name,
        path=path,
        file=file,
        mark=sidecar.label_mark(path),
        grid=header.grid,
        sample_rate_hz=rate_hz,
        segments=segments,
        labels=labels,
        stored_labels=labels,
        notices=found.notices + notices,
        hardware=header.hardware,
        level_unit=header.level_unit,
        unpack=partial(_restore, path),
    )


def _restore(path: Path) -> None:
    _in_our_format(locate(path, silent).file.path, silent)


def _in_our_format(path: Path, progress: Progress) -> tuple[Path, list[str]]:
    if signature_of(read_head(path)) is Signature.SWEEP_LOG:
        return path, []

    def fill(entry: unpacking.Entry, file: IO[bytes]) -> None:
        importer = Importer(file)
        entry.write("sweeps", importer.blocks())
        entry.write("notices", [f"{notice}\n".encode() for notice in importer.notices])

    folder = unpacking.cached(path, fill, progress, "Reading")
    return folder / "sweeps", (folder / "notices").read_text().splitlines()

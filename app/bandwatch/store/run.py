"""The folder of a watch: its job file and its clips."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from bandwatch.dsp.block import Block
from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings import open_recording
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sidecar import shown
from bandwatch.recordings.sweeps import log_file
from bandwatch.recordings.sweeps.log_file import LogFile
from bandwatch.recordings.writing import pair
from bandwatch.sources.grid import Sweeps
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source, with_delays
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.store.job_file import RUN_FILE, JobFile
from bandwatch.survey.notes import Clip

CLIPS_FOLDER, SWEEP_LOG = "clips", f"log{log_file.SUFFIX}"


@dataclass(kw_only=True, eq=False)
class _Run(Source):
    """It has the whole run's length. Places count by the clock, from the start of the watch."""

    began_s: float | None  # 0.1.0 did not keep it

    @property
    def can_scan(self) -> bool:
        return False

    def place_s(self, sample: int) -> float:
        if self.began_s is None:
            return super().place_s(sample)
        return self.elapsed_s(sample) - self.began_s

    def sample_for(self, place_s: float) -> int:
        if self.began_s is None:
            return super().sample_for(place_s)
        return self.sample_at(self.began_s + place_s)


@dataclass(kw_only=True, eq=False)
class RunSource(_Run, SampleSource):
    """An earlier run, which has samples only where there are clips."""

    folder: Path
    clips: list[Clip]  # ascending in both start and stop

    def __post_init__(self) -> None:
        self._opened: dict[str, Recording] = {}

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        for index in range(self._first_ending_after(start), len(self.clips)):
            if (clip := self.clips[index]).start >= stop:
                return
            yield from super().spans(max(start, clip.start), min(stop, clip.stop))
            start = clip.stop

    def read_block(self, start: int, count: int) -> Block:
        index = self._first_ending_after(start + count - 1)
        if index == len(self.clips) or self.clips[index].start > start:
            raise RecordingError("No clip holds those samples.")
        clip = self.clips[index]
        if clip.name not in self._opened:
            self._opened[clip.name] = open_recording(_clip_path(self.folder, clip))
        return self._opened[clip.name].read_block(start - clip.start, count)

    def _first_ending_after(self, sample: int) -> int:
        return bisect_right(self.clips, sample, key=lambda clip: clip.stop)


@dataclass(kw_only=True, eq=False)
class SweepRun(_Run, SpectraSource):
    """An earlier run of sweeps, numbered as its radio made them."""

    file: LogFile | None  # it may have been deleted for room, or left behind on a full disk

    def __post_init__(self) -> None:
        self._held = range(0)
        if file := self.file:
            self._held = range(file.header.first, file.header.first + file.sweep_count)

    @property
    def oldest(self) -> int:
        return self._held.start

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        return super().spans(max(start, self._held.start), min(stop, self._held.stop))

    def read_sweeps(self, start: int, count: int) -> Sweeps:
        if self.file is None or start not in self._held:
            raise RecordingError("The run's log does not hold those sweeps.")
        return self.file.read(start - self._held.start, min(count, self._held.stop - start))


def is_run(path: Path) -> bool:
    return path.name == RUN_FILE or (path / RUN_FILE).is_file()


def new_run(folder: Path) -> JobFile:
    """A folder that holds a run already is left as it is, and the new one goes inside it.

    Making the job file is the claim, so two watches that start together never share one.
    """
    for number in count(1):
        path = (folder if number == 1 else folder / f"run-{number}") / RUN_FILE
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        except OSError as error:
            raise BandwatchError(
                f"Cannot keep a run in {folder}: {error.strerror}. Choose another folder."
            ) from error
    return JobFile(path)


def open_run(path: Path) -> tuple[Source, JobFile]:
    folder = path.parent if path.name == RUN_FILE else path
    job = JobFile(folder / RUN_FILE)
    scanned, watched = job.scanned(), job.watched()
    if scanned is None or not (segments := job.segments()):
        raise BandwatchError(f"The run in {folder} ended before it had watched anything.")
    if not watched:
        segments = with_delays(segments, scanned.sample_rate_hz)
    elif watched.stop:  # the radio may have gone on a little
        segments = [
            replace(s, stop=min(s.stop, watched.stop)) for s in segments if s.start < watched.stop
        ]
    common: dict[str, Any] = {
        "name": shown(folder.resolve().name),
        "sample_rate_hz": scanned.sample_rate_hz,
        "hardware": scanned.hardware,
        "segments": segments,
        "track": job.track(),
        "began_s": watched and watched.began_s,
    }
    model = job.model()
    if (archive := job.archive(model.tuning, scanned.sample_rate_hz)).samples():
        common["archive"] = archive
    source: Source
    if scanned.datatype:
        clips = _kept_clips(folder, job.clips().values())
        source = RunSource(**common, datatype=scanned.datatype, folder=folder, clips=clips)
    else:
        file = LogFile.open(folder / SWEEP_LOG) if (folder / SWEEP_LOG).exists() else None
        grid = file.header.grid if file else model.grid
        assert grid is not None
        source = SweepRun(**common, grid=grid, file=file)
    if later := sorted(path.parent.name for path in folder.glob(f"run-*/{RUN_FILE}")):
        source.notices.append(
            f"Later runs are in its subfolders, and are not included: {', '.join(later)}."
        )
    return source, job


def _kept_clips(folder: Path, noted: Iterable[Clip]) -> list[Clip]:
    clips: list[Clip] = []
    for clip in sorted(noted, key=lambda clip: (clip.start, -clip.stop)):
        if (not clips or clip.stop > clips[-1].stop) and _clip_path(folder, clip).is_file():
            clips.append(clip)
    return clips


def _clip_path(folder: Path, clip: Clip) -> Path:
    return pair(folder / CLIPS_FOLDER / Path(clip.name).name)[0]

"""The folder of a watch: its job file and its clips."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from bandwatch.dsp.block import Block
from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings import open_recording
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.writing import pair
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import with_delays
from bandwatch.store.job_file import RUN_FILE, JobFile
from bandwatch.survey.notes import Clip

CLIPS_FOLDER = "clips"


@dataclass(kw_only=True, eq=False)
class RunSource(SampleSource):
    """An earlier run. It has the whole run's length, and samples only where there are clips."""

    folder: Path
    clips: list[Clip]  # ascending in both start and stop

    def __post_init__(self) -> None:
        self._opened: dict[str, Recording] = {}

    @property
    def can_scan(self) -> bool:
        return False

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        for clip in islice(self.clips, self._first_ending_after(start), None):
            if clip.start >= stop:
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


def open_run(path: Path) -> tuple[RunSource, JobFile]:
    folder = path.parent if path.name == RUN_FILE else path
    job = JobFile(folder / RUN_FILE)
    scanned, notes, watched = job.scanned(), job.notes(), job.watched()
    if scanned is None or not (segments := job.segments()):
        raise BandwatchError(f"The run in {folder} ended before it had watched anything.")
    clips: list[Clip] = []
    for clip in sorted(notes.clips.values(), key=lambda clip: (clip.start, -clip.stop)):
        if (not clips or clip.stop > clips[-1].stop) and _clip_path(folder, clip).is_file():
            clips.append(clip)
    source = RunSource(
        name=folder.resolve().name,
        sample_rate_hz=scanned.sample_rate_hz,
        datatype=scanned.datatype,
        hardware=scanned.hardware,
        segments=segments if watched else with_delays(segments, scanned.sample_rate_hz),
        folder=folder,
        clips=clips,
    )
    if later := sorted(path.parent.name for path in folder.glob(f"run-*/{RUN_FILE}")):
        source.notices.append(
            f"Later runs are in its subfolders, and are not included: {', '.join(later)}."
        )
    return source, job


def _clip_path(folder: Path, clip: Clip) -> Path:
    return pair(folder / CLIPS_FOLDER / Path(clip.name).name)[0]

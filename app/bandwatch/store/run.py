"""Bringing back earlier work: a reviewed recording, or the folder of a live run."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from bandwatch.anomaly.scan import Scan
from bandwatch.dsp.block import Block
from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings import open_recording
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.writing import pair
from bandwatch.sources.source import Source, with_delays
from bandwatch.store.job_file import RUN_FILE, JobFile
from bandwatch.survey.notes import Clip
from bandwatch.survey.survey import Survey

CLIPS_FOLDER = "clips"


@dataclass(kw_only=True, eq=False)
class RunSource(Source):
    """An earlier run. It has the whole run's length, and samples only where there are clips."""

    folder: Path
    clips: list[Clip]  # ascending in both start and stop

    def __post_init__(self) -> None:
        self._opened: dict[str, Recording] = {}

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


def open_run(path: Path) -> tuple[Survey, JobFile]:
    folder = path.parent if path.name == RUN_FILE else path
    job = JobFile(folder / RUN_FILE)
    if not job.path.is_file():
        raise BandwatchError(f"{path} is not the folder of a run. Name a run or a recording.")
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
    return Survey(replace(job.scan(source), watched=watched), notes), job


def stored_scan(recording: Recording, job: JobFile) -> Scan | None:
    """The last scan of a recording, unless its samples or its tuning have changed since."""
    scanned = job.scanned()
    if scanned is None or scanned.fingerprint != recording.fingerprint():
        return None
    was = scanned.sample_rate_hz, scanned.datatype, job.segments()
    is_same = was == (recording.sample_rate_hz, recording.datatype, recording.segments)
    return job.scan(recording) if is_same else None


def _clip_path(folder: Path, clip: Clip) -> Path:
    return pair(folder / CLIPS_FOLDER / Path(clip.name).name)[0]

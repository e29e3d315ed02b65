"""What a watch is asked to do, what it has to tell, and where it keeps its run."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from bandwatch.anomaly.coverage import Watched
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.scores import Readings
from bandwatch.errors import BandwatchError
from bandwatch.store.job_file import RUN_FILE, JobFile
from bandwatch.survey.notes import Clip

DEFAULT_CLIP_BUDGET_BYTES = 2_000_000_000


@dataclass(frozen=True)
class WatchPlan:
    threshold: float
    began_s: float = 0.0  # on the history's own scale of elapsed time
    duration_s: float = math.inf  # by the host's clock
    clip_budget_bytes: int = DEFAULT_CLIP_BUDGET_BYTES


@dataclass(frozen=True)
class Update:
    watched: Watched
    threshold: float
    readings: Readings = field(default_factory=Readings)
    new: list[Event] = field(default_factory=list)
    grown: list[Event] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)  # turned out to be part of something else
    clips: dict[int, Clip] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    is_held_back: bool = False  # some of the run is in memory alone, for want of disk

    def apply_to(self, events: dict[int, Event]) -> None:
        events.update((event.number, event) for event in self.new + self.grown)
        for number in self.withdrawn:
            events.pop(number, None)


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

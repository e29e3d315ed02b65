"""What a watch has to tell, and where it keeps its run."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from bandwatch.anomaly.event import Event
from bandwatch.anomaly.readings import Readings
from bandwatch.job.job_file import RUN_FILE, JobFile
from bandwatch.job.notes import Clip

DEFAULT_CLIP_BUDGET_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Update:
    readings: Readings = field(default_factory=Readings)
    new: list[Event] = field(default_factory=list)
    grown: list[Event] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)  # turned out to be part of something else
    clips: dict[int, Clip] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def apply_to(self, events: dict[int, Event]) -> None:
        events.update((event.number, event) for event in self.new + self.grown)
        for number in self.withdrawn:
            events.pop(number, None)


def new_run(folder: Path) -> JobFile:
    """A folder that holds a run already is left as it is, and the new one goes inside it."""
    places = (folder if n == 1 else folder / f"run-{n}" for n in count(1))
    return JobFile(next(place for place in places if not (place / RUN_FILE).exists()) / RUN_FILE)

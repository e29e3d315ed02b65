"""What a watch is asked to do, and what it has to tell."""

import math
from dataclasses import dataclass, field

from bandwatch.anomaly.coverage import Watched
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.scores import FrameScores
from bandwatch.survey.notes import Clip

DEFAULT_CLIP_BUDGET_BYTES = 2_000_000_000


@dataclass(frozen=True)
class WatchPlan:
    threshold: float
    began_s: float = 0.0  # on the history's own scale of elapsed time
    duration_s: float = math.inf  # by the host's clock
    clip_budget_bytes: int = DEFAULT_CLIP_BUDGET_BYTES
    limit: LimitLine | None = None


@dataclass(frozen=True)
class Update:
    watched: Watched
    threshold: float
    scores: FrameScores = field(default_factory=FrameScores)
    new: list[Event] = field(default_factory=list)
    grown: list[Event] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)  # turned out to be part of something else
    clips: dict[int, Clip] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    is_held_back: bool = False  # some of the run is in memory alone, for want of disk
    settled: list[Event] = field(default_factory=list)  # new ones, once it is clear what they are

    def apply_to(self, events: dict[int, Event]) -> None:
        events.update((event.number, event) for event in self.new + self.grown)
        for number in self.withdrawn:
            events.pop(number, None)

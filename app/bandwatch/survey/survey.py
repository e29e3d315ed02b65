"""A scan together with the notes on it: what a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from bandwatch.anomaly.events.emitters import Emitter, group
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.scan import Scan
from bandwatch.survey.notes import Notes
from bandwatch.units import Levels, counted


@dataclass(frozen=True, eq=False)
class Survey:
    scan: Scan
    notes: Notes = field(default_factory=Notes)

    @cached_property
    def events(self) -> list[Event]:
        """Those outside the ignored bands."""
        return [event for event in self.scan.events if not self.notes.ignores(event)]

    @cached_property
    def emitters(self) -> list[Emitter]:
        return group(self.events, self.scan.model.tuning.bin_hz)

    def prepared(self) -> Self:
        """Do the grouping now, on this thread."""
        _ = [emitter.clearest for emitter in self.emitters], self.scan.coverage
        return self

    @property
    def tally(self) -> str:
        if not (self.events or self.scan.coverage.observed_s):
            return "nothing was observed"
        return f"{counted(len(self.events), 'event')} from {counted(len(self.emitters), 'emitter')}"

    @property
    def levels(self) -> Levels:
        return self.notes.details.levels(self.scan.source)


Owner = Callable[[Event], Survey]


def ranked_emitters(surveys: Sequence[Survey]) -> list[Emitter]:
    """Those of a whole session, strongest first. Reports and tables number them in this order."""
    if len(surveys) == 1:
        emitters = surveys[0].emitters
    else:
        events = (event for survey in surveys for event in survey.events)
        emitters = group(events, surveys[0].scan.model.tuning.bin_hz) if surveys else []
    return sorted(emitters, key=lambda emitter: -emitter.clearest.above_normal_db)


def owners(surveys: Sequence[Survey]) -> Owner:
    """Finds the survey that an event is from, since an emitter's may be from several."""
    if len(surveys) == 1:
        return lambda event: surveys[0]
    by_identity = {id(event): survey for survey in surveys for event in survey.events}
    return lambda event: by_identity[id(event)]


def modulation_of(emitter: Emitter, owner: Owner) -> str:
    """That of its clearest event, or else of any that has one."""
    names = (owner(e).notes.modulations.at(e) for e in (emitter.clearest, *emitter.events))
    return next(filter(None, names), "")

"""A scan together with the notes on it: what a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from bandwatch.analysis.trends import HOUR_S, clock_s
from bandwatch.anomaly.events.emitters import Emitter, group, period_s
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.training.trial import format_rate_per_hour
from bandwatch.arrays import Floats
from bandwatch.sources.track import Track
from bandwatch.survey.notes import Notes, Verdict
from bandwatch.units import Levels, counted, format_seconds

_TIMED_EVENTS = 200  # the latest, from which a period is read
_RANKS = {Verdict.CONFIRMED: 0, Verdict.OPEN: 1, Verdict.DISMISSED: 2, Verdict.NORMAL: 2}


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
        return _emitters([self])

    @cached_property
    def conditions(self) -> list[Emitter]:
        """The receiver's own events, grouped by kind."""
        kinds = ([e for e in self.events if e.reason is r] for r in Reason if r.is_condition)
        return [Emitter(events) for events in kinds if events]

    def emitter_of(self, event: Event) -> Emitter | None:
        own = (each for each in self.emitters if any(e.number == event.number for e in each.events))
        return next(own, None)

    def rhythm(self, emitter: Emitter) -> str:
        return rhythm_of(emitter, lambda event: self)

    def prepared(self) -> Self:
        """Do the grouping now, on this thread."""
        _ = [(each.clearest, each.strongest) for each in self.emitters], self.scan.coverage
        _ = self.scan.was_trained_on
        return self

    @property
    def tally(self) -> str:
        return tally([self], self.emitters)

    @property
    def dismissals(self) -> str:
        """The rate of events that were judged harmless, to set beside the claimed one."""
        count = sum(review.verdict.is_cleared for review in self.notes.reviews.latest())
        observed_s = self.scan.coverage.observed_s
        rate = (
            f" ({format_rate_per_hour(count * HOUR_S / observed_s)} an hour)"
            if count and observed_s
            else ""
        )
        return f"{count or 'none'} dismissed in {format_seconds(observed_s)}{rate}"

    @property
    def track(self) -> Track:
        return self.notes.details.track(self.scan.source)

    @property
    def places_deg(self) -> Floats:
        """(events, 2): the receiver's first latitude and longitude in each, or NaN."""
        if not len(track := self.track):
            return np.full((len(self.events), 2), np.nan)
        starts_s = clock_s(self.scan.source, (event.start for event in self.events))
        return track.first_places_deg(starts_s, starts_s + [e.duration_s for e in self.events])

    @property
    def levels(self) -> Levels:
        return self.notes.details.levels(self.scan.source)


Owner = Callable[[Event], Survey]


def ranked_emitters(surveys: Sequence[Survey]) -> list[Emitter]:
    """Those of a whole session, in the order in which reports and tables number them.

    The confirmed come first and the dismissed last, and otherwise the strongest first.
    """
    owner = owners(surveys)
    return sorted(
        session_emitters(surveys),
        key=lambda e: (_RANKS[verdict_of(e, owner)], -e.strongest.above_normal_db),
    )


def verdict_of(emitter: Emitter, owner: Owner) -> Verdict:
    """Confirmed if any event is, and harmless only if all are."""
    verdicts = {owner(event).notes.review(event).verdict for event in emitter.events}
    return min(verdicts, key=lambda verdict: (_RANKS[verdict], verdict))


def tally(surveys: Sequence[Survey], emitters: Sequence[Emitter]) -> str:
    if not any(survey.events or survey.scan.coverage.observed_s for survey in surveys):
        return "nothing was observed"
    events = counted(sum(len(emitter.events) for emitter in emitters), "event")
    conditions = dict.fromkeys(c.clearest.reason for s in surveys for c in s.conditions)
    found = f"{events} from {counted(len(emitters), 'emitter')}"
    return "; ".join([found, *conditions]) + learned_note(surveys)


def learned_note(surveys: Sequence[Survey]) -> str:
    """For after a count, which would otherwise read as an all-clear."""
    return "; this is the model's own normal" * all(s.scan.was_trained_on for s in surveys)


def session_emitters(surveys: Sequence[Survey]) -> list[Emitter]:
    return surveys[0].emitters if len(surveys) == 1 else _emitters(surveys)


def _emitters(surveys: Sequence[Survey]) -> list[Emitter]:
    events = [e for survey in surveys for e in survey.events if not e.reason.is_condition]
    if not events:
        return []
    owner, bin_hz = owners(surveys), surveys[0].scan.model.tuning.bin_hz
    return group(events, bin_hz, lambda event: owner(event).notes.emitter_names.at(event))


def owners(surveys: Sequence[Survey]) -> Owner:
    """Finds the survey that an event is from, since an emitter's may be from several."""
    if len(surveys) == 1:
        return lambda event: surveys[0]
    by_identity = {id(event): survey for survey in surveys for event in survey.events}
    return lambda event: by_identity[id(event)]


def period_of(emitter: Emitter, owner: Owner) -> float | None:
    """In seconds."""
    starts_s = (
        [survey.scan.source.elapsed_s(event.start) for event in events]
        for survey, events in groupby(emitter.events[-_TIMED_EVENTS:], owner)
    )
    return period_s(*starts_s)


def rhythm_of(emitter: Emitter, owner: Owner) -> str:
    """Empty unless it has a period."""
    every_s = period_of(emitter, owner)
    return f", every {format_seconds(every_s)}" if every_s else ""


def modulation_of(emitter: Emitter, owner: Owner) -> str:
    """That of its clearest event, or else of any that has one."""
    names = (owner(e).notes.modulations.at(e) for e in (emitter.clearest, *emitter.events))
    return next(filter(None, names), "")

"""Grouping the repeats of one emitter, so that a thousand bursts are one line to judge."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.bands import overlap

_LEAST_BINS = 6  # narrower events cannot be told apart by their width
# Repeats differ by no more than this ratio in width, this share of it in centre, and this in level.
_WIDTH_RATIO, _CENTRE_SHARE, _LEVEL_DB = 1.6, 1 / 3, 25

_LEAST_INTERVALS = 3
_JITTER = 0.05  # of the period
_ON_TIME, _UNBROKEN = 0.9, 0.5  # of the intervals: whole numbers of periods, and exactly one


@dataclass(frozen=True)
class Emitter:
    events: list[Event]  # in order of time
    name: str = ""  # if the technician has given one

    @cached_property
    def clearest(self) -> Event:
        return max(self.events, key=lambda event: event.score)

    @cached_property
    def strongest(self) -> Event:
        return max(self.events, key=lambda event: event.above_normal_db)

    @cached_property
    def centers_hz(self) -> tuple[float, ...]:
        """One; or the lowest and highest, if events far apart were given one name."""
        if self.name:
            lowest, highest = (end(self.events, key=lambda e: e.center_hz) for end in (min, max))
            if overlap(lowest.band_hz, highest.band_hz) <= 0:
                return lowest.center_hz, highest.center_hz
        return (self.clearest.center_hz,)

    @cached_property
    def peak_dbfs(self) -> float:
        return max(event.peak_dbfs for event in self.events)


def period_s(*starts_s: Sequence[float]) -> float | None:
    """Only where the times in each recording support one. Some repeats may have been missed."""
    intervals_s = np.concatenate([np.diff(each) for each in starts_s])
    if len(intervals_s) < _LEAST_INTERVALS:
        return None
    usual_s = np.quantile(intervals_s, _UNBROKEN / 2, method="higher")
    periods = intervals_s / max(usual_s, 1e-12)
    is_on_time = (np.abs(periods - periods.round()) <= _JITTER * periods**0.5) & (periods > 0.5)
    is_single = is_on_time & (periods.round() == 1)
    if is_on_time.mean() < _ON_TIME or is_single.sum() < max(
        _LEAST_INTERVALS, _UNBROKEN * len(periods)
    ):
        return None
    return float(intervals_s[is_single].mean())


def group(
    events: Iterable[Event], bin_hz: float, name_of: Callable[[Event], str | None] = lambda _: None
) -> list[Emitter]:
    """By what was measured, except that events which were given one name are one emitter.

    `name_of` is None for an event that has not been sorted, which goes where most of its like went.
    """
    events, emitters = list(events), dict[str | int, list[Event]]()
    keys: dict[int, str | int] = {}
    for index, alike in enumerate(_alike(events, bin_hz)):
        names = [name_of(event) for event in alike]
        usual = Counter(name for name in names if name is not None).most_common(1) or [("", 0)]
        for event, name in zip(alike, names, strict=True):
            keys[id(event)] = (usual[0][0] if name is None else name) or index
    for event in events:
        emitters.setdefault(keys[id(event)], []).append(event)
    return [Emitter(each, key if isinstance(key, str) else "") for key, each in emitters.items()]


def _alike(events: Iterable[Event], bin_hz: float) -> list[list[Event]]:
    """Events of one kind with about the same centre, width and level."""
    groups: list[list[Event]] = []
    # By kind, octave of width and place: a group is looked for only in the squares around one.
    squares: dict[tuple[object, int, int], list[list[Event]]] = {}
    least_hz = _LEAST_BINS * bin_hz
    for event in events:
        kind = event.reason.is_signal or event.reason
        width_hz = max(event.bandwidth_hz, least_hz)
        octave = round(math.log2(width_hz))
        nearby = (
            members
            for o in (octave, octave - 1, octave + 1)
            for step in (0, -1, 1)
            for members in squares.get((kind, o, int(event.center_hz // 2**o) + step), ())
        )
        members = next((m for m in nearby if _is_repeat(m, event, least_hz)), None)
        if members is None:
            groups.append(members := [])
            square = kind, octave, int(event.center_hz // 2**octave)
            squares.setdefault(square, []).append(members)
        members.append(event)
    return groups


def _is_repeat(earlier: list[Event], event: Event, least_hz: float) -> bool:
    """Its level is set against the latest, which follows an emitter that is being walked up to."""
    first = earlier[0]
    narrower, wider = sorted((max(first.bandwidth_hz, least_hz), max(event.bandwidth_hz, least_hz)))
    return (
        abs(first.center_hz - event.center_hz) <= _CENTRE_SHARE * wider
        and wider <= _WIDTH_RATIO * narrower
        and abs(earlier[-1].peak_dbfs - event.peak_dbfs) <= _LEVEL_DB
    )

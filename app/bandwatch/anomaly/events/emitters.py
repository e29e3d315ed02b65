"""Grouping the repeats of one emitter, so that a thousand bursts are one line to judge."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bandwatch.anomaly.events.event import Event, Reason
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
        return max(self.events, key=lambda event: (event.score, event.above_normal_db))

    @cached_property
    def strongest(self) -> Event:
        return max(self.events, key=lambda event: event.above_normal_db)

    @cached_property
    def centers_hz(self) -> tuple[float, ...]:
        """One; or the lowest and highest, if events far apart were given one name."""
        if self.name:
            lowest, highest = (end(self.events, key=lambda e: e.frequency_hz) for end in (min, max))
            if overlap(lowest.band_hz, highest.band_hz) <= 0:
                return lowest.frequency_hz, highest.frequency_hz
        return (self.clearest.frequency_hz,)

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
    events, grouper = list(events), Grouper(bin_hz)
    numbers, names = list(map(grouper.number_of, events)), list(map(name_of, events))
    usual, emitters = dict[int, str](), dict[str | int, list[Event]]()
    for (number, name), _ in Counter(zip(numbers, names, strict=True)).most_common():
        if name is not None:
            usual.setdefault(number, name)
    for event, number, name in zip(events, numbers, names, strict=True):
        key = (usual.get(number) if name is None else name) or number
        emitters.setdefault(key, []).append(event)
    return [Emitter(each, key if isinstance(key, str) else "") for key, each in emitters.items()]


class Grouper:
    """Numbers events of one kind with about the same centre, width and level, as they come."""

    def __init__(self, bin_hz: float) -> None:
        self._least_hz = _LEAST_BINS * bin_hz
        self._groups: list[_Group] = []
        # By kind, octave of width and place: a group is looked for only in the squares around one.
        self._squares: dict[tuple[object, int, int], list[int]] = {}

    def __len__(self) -> int:
        return len(self._groups)

    def number_of(self, event: Event) -> int:
        """From 0. Its level is set against the latest, which follows one that is walked up to."""
        reason, center_hz = event.reason, event.center_hz
        kind = reason if reason is Reason.LIMIT else reason.is_signal or reason
        own = _Group(center_hz, max(event.bandwidth_hz, self._least_hz), event.peak_dbfs)
        octave = round(math.log2(own.width_hz))
        for o in (octave, octave - 1, octave + 1):
            for step in (0, -1, 1):
                for number in self._squares.get((kind, o, int(center_hz // 2**o) + step), ()):
                    if self._groups[number].is_like(own):
                        self._groups[number].latest_dbfs = event.peak_dbfs
                        return number
        self._squares.setdefault((kind, octave, int(center_hz // 2**octave)), []).append(len(self))
        self._groups.append(own)
        return len(self) - 1


@dataclass(slots=True)
class _Group:
    center_hz: float  # of its first event
    width_hz: float
    latest_dbfs: float

    def is_like(self, other: _Group) -> bool:
        wider_hz = max(self.width_hz, other.width_hz)
        return (
            abs(self.center_hz - other.center_hz) <= _CENTRE_SHARE * wider_hz
            and wider_hz <= _WIDTH_RATIO * min(self.width_hz, other.width_hz)
            and abs(self.latest_dbfs - other.latest_dbfs) <= _LEVEL_DB
        )

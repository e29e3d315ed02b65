"""Grouping the repeats of one emitter, so that a thousand bursts are one line to judge."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from bandwatch.anomaly.events.event import Event

_LEAST_BINS = 6  # narrower events cannot be told apart by their width
# Repeats differ by no more than this ratio in width, and this share of it in centre.
_WIDTH_RATIO, _CENTRE_SHARE = 1.6, 1 / 3


@dataclass(frozen=True)
class Emitter:
    events: list[Event]  # in order of time

    @cached_property
    def clearest(self) -> Event:
        return max(self.events, key=lambda event: event.score)

    @cached_property
    def peak_dbfs(self) -> float:
        return max(event.peak_dbfs for event in self.events)

    @cached_property
    def interval_s(self) -> float | None:
        """The usual time from one event to the next."""
        gaps_s = [later.start_s - earlier.start_s for earlier, later in pairwise(self.events)]
        return median(gaps_s) if gaps_s else None


def group(events: Iterable[Event], bin_hz: float) -> list[Emitter]:
    """Events of one kind with about the same centre and width, in order of first appearance."""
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
        members = next((m for m in nearby if _is_repeat(m[0], event, least_hz)), None)
        if members is None:
            groups.append(members := [])
            squares.setdefault((kind, octave, int(event.center_hz // 2**octave)), []).append(
                members
            )
        members.append(event)
    return [Emitter(members) for members in groups]


def _is_repeat(first: Event, event: Event, least_hz: float) -> bool:
    narrower, wider = sorted((max(first.bandwidth_hz, least_hz), max(event.bandwidth_hz, least_hz)))
    is_near = abs(first.center_hz - event.center_hz) <= _CENTRE_SHARE * wider
    return is_near and wider <= _WIDTH_RATIO * narrower

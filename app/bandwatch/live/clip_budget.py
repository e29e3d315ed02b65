"""Sharing the disk for clips among emitters. Nothing is ever deleted to make room."""

import math
from collections import Counter
from collections.abc import Callable

from bandwatch.anomaly.events.emitters import Grouper
from bandwatch.anomaly.events.event import Event

# The most that may have been spent on one emitter, and on all of one width, as a share of what is
# left. The second holds back a hopping source, which is a new emitter on every channel.
_EMITTER_SHARE, _WIDTH_SHARE = 1 / 8, 1


class ClipBudget:
    def __init__(self, size_bytes: int, bin_hz: float, tell: Callable[[str], None]) -> None:
        """Each reason for a refusal is told once."""
        self._left_bytes, self._emitters = size_bytes, Grouper(bin_hz)
        self._by_emitter, self._by_octave = Counter[int](), Counter[int]()
        self._told, self._tell = set[str](), tell

    def grants(self, event: Event, size_bytes: int) -> bool:
        """If so, it is spent."""
        emitter, left_bytes = self._emitters.number_of(event), self._left_bytes
        octave = round(math.log2(max(1, event.bandwidth_hz)))
        if size_bytes > left_bytes:
            return self._refuse("The disk budget for clips is spent. Events are still logged.")
        if (
            self._by_emitter[emitter] > _EMITTER_SHARE * left_bytes
            or self._by_octave[octave] > _WIDTH_SHARE * left_bytes
        ):
            return self._refuse(
                "An emitter has had its share of the budget for clips. Its events are still "
                "logged, and the rest is kept for others."
            )
        self._left_bytes -= size_bytes
        self._by_emitter[emitter] += size_bytes
        self._by_octave[octave] += size_bytes
        return True

    def _refuse(self, notice: str) -> bool:
        if notice not in self._told:
            self._told.add(notice)
            self._tell(notice)
        return False

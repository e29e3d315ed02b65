"""At what times of day an emitter is on the air."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

import numpy as np

from bandwatch.analysis.trends import HOUR_S, clock_s
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.scan import Scan
from bandwatch.arrays import Floats

_QUARTER_S = HOUR_S // 4  # every zone's hours begin on one of these
_MOST_QUARTERS = 4 * 24 * 366


class Activity:
    """By the hour of the day in a zone, or in local time. The scan must have a clock."""

    def __init__(self, scan: Scan, zone: tzinfo | None = None) -> None:
        self._source, self._zone = scan.source, zone
        starts, stops = scan.frames["start"], scan.frames["stop"]
        is_first = scan.frames["follows_gap"] | (starts != np.append(-1, stops[:-1]))[: len(starts)]
        pieces = zip(starts[is_first], stops[np.roll(is_first, -1)], strict=True)
        self.observed_s = self._by_hour(list(pieces))[1]

    def of(self, events: Iterable[Event]) -> tuple[Floats, Floats]:
        """(24,) each: events for each hour observed, and the share of the time that it was on.

        Both are NaN for an hour that was never observed.
        """
        counts, on_s = self._by_hour([(event.start, event.stop) for event in events])
        observed_s = np.where(self.observed_s > 0, self.observed_s, np.nan)
        return counts * HOUR_S / observed_s, np.minimum(1, on_s / observed_s)

    def _by_hour(self, spans: list[tuple[int, int]]) -> tuple[Floats, Floats]:
        """How many begin in each hour, and how long they last in it."""
        if not spans:
            return np.zeros(24), np.zeros(24)
        starts, stops = np.array(spans).T
        starts_s = clock_s(self._source, starts.tolist())
        stops_s = np.sort(starts_s + (stops - starts) / self._source.sample_rate_hz)
        starts_s.sort()
        first_s = starts_s[0] // _QUARTER_S * _QUARTER_S
        count = min(_MOST_QUARTERS, int(stops_s[-1] - first_s) // _QUARTER_S + 1)
        edges_s = _QUARTER_S * np.arange(count + 1.0)
        hours = [
            datetime.fromtimestamp(first_s + s, self._zone).hour for s in edges_s[:-1].tolist()
        ]
        begun, ended = (_time_since(each - first_s, edges_s) for each in (starts_s, stops_s))
        counts = np.diff(np.searchsorted(starts_s - first_s, edges_s))
        on_s = np.diff(begun - ended).round(6)
        return np.bincount(hours, counts, 24).astype(float), np.bincount(hours, on_s, 24).astype(
            float
        )


def _time_since(moments_s: Floats, edges_s: Floats) -> Floats:
    """At each edge, summed over the moments before it. Both are in order."""
    counts = np.searchsorted(moments_s, edges_s)
    return np.asarray(counts * edges_s - np.append(0, np.cumsum(moments_s))[counts])

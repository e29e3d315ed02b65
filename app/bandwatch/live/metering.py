"""Keeping count of the time that a watch has observed, at the same cost after a week."""

from datetime import UTC, datetime, timedelta
from typing import Any

from numpy.typing import NDArray

from bandwatch.anomaly.coverage import Coverage, Watched, outage, unscored
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.radio.history import Live
from bandwatch.sources.lapse import Cause


class Meter:
    def __init__(self, history: Live, tuning: Tuning, start: int, began_s: float) -> None:
        self._history, self._tuning, self._began_s = history, tuning, began_s
        self._start = self._stop = start
        self._began = self._utc(began_s)
        self._coverage = Coverage()

    def add(self, frames: NDArray[Any], position: int) -> None:
        """Count the samples up to `position`, of which `frames` are those that were scored."""
        history, samples = self._history, range(self._stop, position)
        if samples:
            lapses = (
                *history.gaps(range(max(self._start, self._stop - 1), position)),
                *unscored(history, samples, frames, self._tuning),
            )
            self._coverage += Coverage.of(lapses, len(samples), history.sample_rate_hz)
            self._stop = position

    def watched(self, until_s: float | None = None, *, is_over: bool = False) -> Watched:
        """Up to the last sample counted; or up to `until_s`, if no more samples came by then."""
        history, rate_hz, lead_s = self._history, self._history.sample_rate_hz, 0.0
        last_s = self._began_s
        if self._stop > self._start:
            lead_s, last_s = history.elapsed_s(self._start) - last_s, history.end_s(self._stop)
        tail_s = 0.0 if until_s is None else until_s - last_s
        lead_s, tail_s = (s if s > 1 / rate_hz else 0.0 for s in (lead_s, tail_s))
        cause = Cause.ELSEWHERE if history.is_lent else Cause.OUTAGE
        ends = Coverage.of([*outage(0, lead_s), *outage(0, tail_s, cause)], 0, rate_hz)
        return Watched(
            self._start,
            self._stop,
            self._began_s,
            last_s + tail_s,
            self._began,
            self._utc(last_s + tail_s),
            lead_s,
            tail_s,
            self._coverage + ends,
            history.is_lost and not history.is_lent,
            is_over,
            cause,
        )

    def _utc(self, elapsed_s: float) -> datetime:
        return datetime.now(UTC) - timedelta(seconds=self._history.age_s - elapsed_s)

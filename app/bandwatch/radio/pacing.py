"""Timing a radio's blocks by the host's clock, which also shows losses that no driver reports.

A block's lag is its time of arrival less the time that all samples so far stand for. A busy host
raises it for a moment. Lost samples raise it for good, and a crystal's error moves it slowly. So
the lowest lag from a block onward says when that block was sampled, and a step in it is a gap.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from bandwatch.sources.lapse import Cause

_PATIENCE_S = 0.25  # without catching up, after which late samples are taken to follow a gap
_LONGEST_HOLD_S = 1.0
_CRYSTAL_ERROR = 300e-6  # twice that of the worst dongles
_LEAST_STEP_S = 0.002  # smaller losses add up until they are this large


@dataclass
class Arrival:
    values: NDArray[Any]  # (samples, 2), as the driver gave them
    arrived_s: float  # on the steady clock
    gap: Cause | None = None  # if the driver says that one comes first
    stamped_gap_s: float = 0.0  # its length by the driver's timestamps


class Timed(NamedTuple):
    values: NDArray[Any]
    start_s: float  # on the steady clock
    gap: Cause | None
    gap_s: float


class Pacer:
    """A block that comes on time passes straight through. Others wait for later ones to tell."""

    def __init__(self, sample_rate_hz: float, buffer_samples: int) -> None:
        self._rate_hz = sample_rate_hz
        # USB loses whole buffers, so half of one parts a loss from jitter.
        self._step_s = max(_LEAST_STEP_S, buffer_samples / sample_rate_hz / 2)
        self._held: deque[tuple[Arrival, float]] = deque()  # each with its lag
        self._lowest_lags_s: deque[float] = deque()  # ascending: each is the lowest from there on
        self._received = self._passed = 0  # samples
        self._lag_s: float | None = None  # of samples that come on time
        self._gained_at_s = self._best_lag_s = 0.0

    def add(self, arrival: Arrival) -> None:
        self._received += len(arrival.values)
        lag_s = arrival.arrived_s - self._received / self._rate_hz
        if not self._held or arrival.gap or lag_s < self._best_lag_s - self._step_s:
            self._gained_at_s, self._best_lag_s = arrival.arrived_s, lag_s
        self._held.append((arrival, lag_s))
        while self._lowest_lags_s and self._lowest_lags_s[-1] > lag_s:
            self._lowest_lags_s.pop()
        self._lowest_lags_s.append(lag_s)

    def take(self, now_s: float, *, flush: bool = False) -> Iterator[Timed]:
        while self._held and (flush or self._can_tell(now_s)):
            arrival, own_lag_s = self._held.popleft()
            gap, gap_s = self._follow(arrival, self._lowest_lags_s[0])
            if own_lag_s == self._lowest_lags_s[0]:
                self._lowest_lags_s.popleft()
            assert self._lag_s is not None
            start_s = self._lag_s + self._passed / self._rate_hz
            self._passed += len(arrival.values)
            yield Timed(arrival.values, start_s, gap, gap_s)

    def _can_tell(self, now_s: float) -> bool:
        first, newest = self._held[0][0], self._held[-1][0]
        is_on_time = (
            self._lag_s is not None
            and not (first.gap or first.stamped_gap_s)
            and self._lowest_lags_s[0] - self._lag_s <= self._step_s
        )
        # Only arrivals show that it has stopped catching up: silence may be the host's own.
        has_levelled = newest.arrived_s - max(first.arrived_s, self._gained_at_s) > _PATIENCE_S
        held_s = max(now_s - first.arrived_s, (self._received - self._passed) / self._rate_hz / 4)
        return is_on_time or has_levelled or held_s > _LONGEST_HOLD_S

    def _follow(self, arrival: Arrival, lowest_lag_s: float) -> tuple[Cause | None, float]:
        """Move the lag on to this block, and give the gap before it."""
        if self._lag_s is None:
            self._lag_s = lowest_lag_s
        gap, gap_s = arrival.gap, lowest_lag_s - self._lag_s
        if arrival.stamped_gap_s > 0 and abs(arrival.stamped_gap_s - gap_s) <= self._step_s:
            gap, gap_s = gap or Cause.DROPPED, arrival.stamped_gap_s
        elif gap_s > self._step_s:
            gap = gap or Cause.DROPPED
        if gap:
            self._lag_s += gap_s
            return gap, max(0.0, gap_s)
        self._lag_s += min(gap_s, _CRYSTAL_ERROR * len(arrival.values) / self._rate_hz)
        return None, 0.0


class Timestamps:
    """Finds the jumps in a driver's timestamps, once they have shown that they count samples."""

    _PROOF_READS = 4

    def __init__(self, sample_rate_hz: float) -> None:
        self._sample_ns = 1e9 / sample_rate_hz
        self._expected_ns: int | None = None
        self._agreeing_reads = 0

    def jump_s(self, time_ns: int | None, count: int) -> float:
        expected_ns, is_proven = self._expected_ns, self._agreeing_reads >= self._PROOF_READS
        self._expected_ns = None if time_ns is None else time_ns + round(count * self._sample_ns)
        if time_ns is None or expected_ns is None:
            return 0.0
        agrees = abs(time_ns - expected_ns) <= max(2 * self._sample_ns, 1000)
        self._agreeing_reads = self._agreeing_reads + 1 if agrees else 0
        return max(0, time_ns - expected_ns) / 1e9 if is_proven and not agrees else 0.0

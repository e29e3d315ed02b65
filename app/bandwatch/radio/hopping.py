"""Sweeping, in the driver's process: retune, pass over what is stale, take a hop, and go on."""

import time
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Samples
from bandwatch.dsp.block import Block, decibels
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.hop import HopAnalyser, ReceiverShape
from bandwatch.errors import RadioError
from bandwatch.radio import soapy
from bandwatch.radio.clock import read_clocks, steady_s
from bandwatch.radio.device import CHANGE_SETTLE_S, FIRST_SETTLE_S, IDLE_S, READ_TIMEOUT_S, Device
from bandwatch.radio.history import LOST_AFTER_S, Mark
from bandwatch.radio.hops import LEAST_SWEEP_S, SweepPlan
from bandwatch.radio.publishing import is_dead
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.sources.grid import to_counts
from bandwatch.sources.lapse import Cause

_LAG_MEMORY_S = 5.0  # longer than a busy computer keeps a backlog
_LAG_JITTER_S, _CATCH_UP_S = 0.001, 0.3
_TRIAL_TUNINGS, _TRIAL_SAMPLES, _TRIAL_ATTEMPTS = 24, 16_384, 8
_TIMED_HOPS, _UNTIMED_HOPS = 11, 2
_LATE_SWEEPS, _LATE_S = 1.8, 0.5
_MOST_BROKEN = 2  # sweeps in a row, beyond which samples are no sign of a working radio


@dataclass(frozen=True)
class Trial:
    """What is found out about a radio before it sweeps."""

    shape: ReceiverShape
    sweep_s: float


class Tuner:
    """Knows which samples were taken after a retune, which no driver marks.

    The least lag of arrival behind the count of samples says which sample is being taken now. A
    late thread or a full queue can only add to a lag, so one prompt read is enough to go by. A
    read is known to be prompt if it follows an empty queue, and does not lower that least lag.
    """

    def __init__(self, device: Device, settings: RadioSettings) -> None:
        self._device, self._converter_hz = device, settings.converter_hz or 0
        self._rate_hz, self._count = settings.sample_rate_hz or 1, 0
        self._lags_s: deque[tuple[float, float]] = deque()  # rising, each with when it was seen
        self._previous: NDArray[Any] | None = None
        self._blank = device.datatype.decode(np.zeros(0, np.uint8))
        _warm_up(device)
        self._tuned_hz, self._settled_s = 0.0, steady_s() + FIRST_SETTLE_S
        self.was_dead = self._knows_lag = False

    def tune(self, frequency_hz: float) -> None:
        if frequency_hz != self._tuned_hz:
            self._device.tune(frequency_hz - self._converter_hz)
            self._tuned_hz = frequency_hz
            self.wait(self._device.settle_s)

    def change(self, chosen: RadioSettings) -> RadioSettings:
        settings = self._device.change(chosen)
        self._converter_hz = settings.converter_hz or 0
        return settings

    def forget_tuning(self) -> None:
        """A change of the radio's settings may have moved it."""
        self._tuned_hz = 0.0

    def wait(self, seconds: float) -> None:
        """Take no sample from before then."""
        self._settled_s = max(self._settled_s, steady_s() + seconds)

    def take(self, count: int, life: SweepHistory | None = None) -> Block | None:
        """So many samples without a break, or None if the radio gives none."""
        parts, fresh = list[NDArray[Any]](), 0
        deadline_s = max(steady_s(), self._settled_s) + count / self._rate_hz + LOST_AFTER_S / 4
        while fresh < count:
            self._catch_up(deadline_s)
            values = self._read(READ_TIMEOUT_S)
            if values is None or not self._knows_lag:
                parts, fresh = [], 0
                if steady_s() > deadline_s:
                    return None
                continue
            if life:
                life.note_life()
            first = round((self._settled_s - self._lags_s[0][0]) * self._rate_hz)
            parts = [*parts, values] if self._count > first else []
            fresh = min(self._count - first, sum(map(len, parts)))
        return Block(np.concatenate(parts)[-fresh:][:count], self._blank.zero, self._blank.scale)

    def _catch_up(self, deadline_s: float) -> None:
        """Empty the queue, and drop the buffer that was then being filled."""
        until_s = steady_s() + _CATCH_UP_S  # some drivers wait for samples whatever the timeout
        while not self._knows_lag and steady_s() < deadline_s:
            if self._read(0) is None or steady_s() > until_s:
                self._knows_lag = True
                self._read(READ_TIMEOUT_S)

    def _read(self, timeout_s: float) -> NDArray[Any] | None:
        values = np.empty((self._device.mtu or 4096, 2), self._blank.values.dtype)
        count, now_s = self._device.read(values, timeout_s).result, steady_s()
        if count <= 0:
            if count == soapy.OVERFLOW:  # the count no longer tells the time, and the queue is old
                self._lags_s.clear()
                self._knows_lag = False
            time.sleep(min(timeout_s, IDLE_S))
            return None
        self._count += count
        lag_s, lags_s, values = now_s - self._count / self._rate_hz, self._lags_s, values[:count]
        self._knows_lag &= bool(lags_s) and lag_s > lags_s[0][0] - _LAG_JITTER_S
        while lags_s and lags_s[-1][0] >= lag_s:
            lags_s.pop()
        lags_s.append((lag_s, now_s))
        while lags_s[0][1] < now_s - _LAG_MEMORY_S:
            lags_s.popleft()
        self.was_dead, self._previous = is_dead(values, self._previous), values
        return None if self.was_dead else values


def _warm_up(device: Device) -> None:
    """Load what a hop needs, or the first sweep would stall on that and lose samples."""
    block = device.datatype.decode(np.zeros(1 << 14, np.uint8))
    HopAnalyser(1e6, 1e4, is_peak=False).power(block.samples())
    inspect(block)


def try_out(tuner: Tuner, plan: SweepPlan) -> Trial:
    """Listen at tunings that the sweep's own signals cannot line up with, and time a hop."""
    rng, count = np.random.default_rng(0), max(plan.dwell_samples, _TRIAL_SAMPLES)
    centers_hz = np.resize(
        plan.centers_hz[:: -(-len(plan.centers_hz) // _TRIAL_TUNINGS)], _TRIAL_TUNINGS
    )
    middle_hz = (plan.centers_hz[0] + plan.centers_hz[-1]) / 2
    # Toward the middle of the sweep, so as to stay within what the radio can tune.
    asides_hz = np.where(centers_hz <= middle_hz, 1, -1) * rng.uniform(
        0, plan.usable_hz, _TRIAL_TUNINGS
    )

    captures = [_listen(tuner, round(hz), count)[0] for hz in (centers_hz + asides_hz).tolist()]
    shape = ReceiverShape.measure(plan.analyser, captures, plan.usable_hz)
    timed_hz = np.resize(plan.centers_hz, _UNTIMED_HOPS + _TIMED_HOPS).tolist()
    samples, took_s = zip(*(_listen(tuner, hz, plan.dwell_samples) for hz in timed_hz), strict=True)
    began_s = steady_s()
    plan.analyser.power(samples[-1])
    hop_s = max(float(np.mean(took_s[_UNTIMED_HOPS + 1 :])), steady_s() - began_s)
    return Trial(shape, max(LEAST_SWEEP_S, hop_s * len(plan.centers_hz)))


def _listen(tuner: Tuner, frequency_hz: float, count: int) -> tuple[Samples, float]:
    """And how long that took. A busy computer can break a hop, which is then tried again."""
    for _ in range(_TRIAL_ATTEMPTS):
        began_s = steady_s()
        tuner.tune(frequency_hz)
        if (block := tuner.take(count)) is not None:
            return block.samples(), steady_s() - began_s
    raise RadioError("The radio sends no live samples. Check its cable, or lower the rate.")


class SweepStream:
    def __init__(
        self,
        tuner: Tuner,
        plan: SweepPlan,
        shape: ReceiverShape,
        history: SweepHistory,
        gain_db: float | None,
        gap: Cause,
    ) -> None:
        self._tuner, self._plan, self._shape, self._history = tuner, plan, shape, history
        self._gain_db = gain_db
        self._gap: Cause | None = gap
        self._sweep, self._hop, self._broken = np.zeros(1, plan.grid.record), 0, 0
        self._began_s = self._last_s = self._due_s = 0.0

    def read(self) -> None:
        """One hop. The next is tuned first, so that the tuner settles while this one is worked."""
        plan, tuner, hop = self._plan, self._tuner, self._hop
        if not hop:
            tuner.wait(self._began_s + LEAST_SWEEP_S - steady_s())
            tuner.tune(plan.centers_hz[0])
        life = self._history if self._broken <= _MOST_BROKEN else None
        if (block := tuner.take(plan.dwell_samples, life)) is None:
            self._broken += 1
            self._restart(Cause.DEAD if tuner.was_dead else Cause.DROPPED)
            if tuner.was_dead:
                self._history.note_dead_samples()
            return
        if not hop:
            self._began_s = steady_s() - plan.dwell_s
        self._hop = (hop + 1) % len(plan.centers_hz)
        tuner.tune(plan.centers_hz[self._hop])
        self._measure(hop, block)
        if not self._hop:
            self._publish()

    def change(self, chosen: RadioSettings) -> RadioSettings:
        settings = self._tuner.change(chosen)
        self._gain_db = settings.gain_db
        self._restart(Cause.SETTLING)
        return settings

    def park(self, frequency_hz: float, count: int) -> tuple[Block, datetime]:
        """So many samples at one tuning, and when they began."""
        self._restart(Cause.ELSEWHERE)
        self._tuner.tune(frequency_hz)
        if (block := self._tuner.take(count, self._history)) is None:
            raise RadioError("The radio sends no samples.")
        return block, datetime.now(UTC) - timedelta(
            seconds=count / self._plan.analyser.sample_rate_hz
        )

    def _restart(self, cause: Cause) -> None:
        """A sweep that was broken into is dropped whole."""
        self._hop, self._gap = 0, self._gap or cause
        self._tuner.forget_tuning()
        self._tuner.wait(CHANGE_SETTLE_S)

    def _measure(self, hop: int, block: Block) -> None:
        """A bin takes the highest of the finer ones in it, so that a tone reads true anywhere."""
        grid, analyser = self._plan.grid, self._plan.analyser
        power = analyser.power(self._shape.corrected(block.samples())) * self._shape.gains
        first, stop = grid.hops[hop]
        edges_hz = (
            grid.low_hz + np.arange(first, stop + 1) * grid.bin_hz - self._plan.centers_hz[hop]
        )
        edges = np.searchsorted(analyser.offsets_hz, edges_hz)
        levels = to_counts(decibels(np.maximum.reduceat(power[: edges[-1]], edges[:-1])))
        self._sweep["levels"][0, grid.seams[hop] : grid.seams[hop + 1]] = levels
        self._sweep["clipped"][0, hop] = inspect(block).clipped_share

    def _publish(self) -> None:
        history, began_s, (_, unix_offset_s) = self._history, self._began_s, read_clocks()
        sweep_s, gap, mark = 1 / history.sample_rate_hz, self._gap, None
        if not gap and began_s - self._last_s > max(_LATE_SWEEPS * sweep_s, sweep_s + _LATE_S):
            gap = Cause.BEHIND
        if gap or abs(began_s - self._due_s) > max(sweep_s / 2, LEAST_SWEEP_S):
            gap_s = (
                max(history.silence_before_s(began_s), sweep_s) if gap and history.written else 0
            )
            tuning = history.grid.center_hz, self._gain_db
            mark = Mark(began_s, unix_offset_s, *tuning, gap or Cause.CLOCK, gap_s)
        self._sweep["unix_s"] = began_s + unix_offset_s
        history.append(self._sweep, mark)
        self._due_s = (began_s if mark else self._due_s) + sweep_s
        self._last_s, self._gap, self._broken = began_s, None, 0

"""Telling which samples were taken after a retune, on a simulated clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from bandwatch.radio import hopping, soapy
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.datatype import Datatype

RATE_HZ = 1e6
DELAYS_S = {"stall": 0.05, "slow": 0.004}


class QueuedRadio:
    """Its samples wait in a queue, and their mean is the tuning at which they were taken."""

    datatype, mtu, settle_s = Datatype.parse("cf32_le"), 4096, 0.005

    def __init__(self, always_waits):
        self.always_waits = always_waits
        self.now_s, self.taken_s, self.tunings = 0.0, 0.0, [(0.0, 0.0)]
        self.faults, self.rng = [], np.random.default_rng(0)

    def tune(self, frequency_hz):
        self.tunings.append((self.now_s, frequency_hz))

    def read(self, values, timeout_s):
        fault = self.faults.pop(0) if self.faults else None
        if fault in ("overflow", "empty"):
            return SimpleNamespace(result=soapy.OVERFLOW if fault == "overflow" else 0)
        is_empty = self.taken_s + len(values) / RATE_HZ > self.now_s
        if is_empty and not (timeout_s or self.always_waits):
            return SimpleNamespace(result=soapy.TIMEOUT)
        tuned_hz = max(each for each in self.tunings if each[0] <= self.taken_s)[1]
        values[:] = self.rng.normal(tuned_hz, 0.01, values.shape)
        self.taken_s += len(values) / RATE_HZ
        self.now_s = max(self.now_s + DELAYS_S.get(fault, 0), self.taken_s)
        return SimpleNamespace(result=len(values))


@pytest.mark.parametrize("slow_reads", [0, 60])
@pytest.mark.parametrize("always_waits", [False, True])
def test_a_backlog_after_an_overflow_is_not_taken_for_the_next_hop(
    monkeypatch, slow_reads, always_waits
):
    """A busy computer reads no faster than samples come, and so keeps its backlog."""
    radio = QueuedRadio(always_waits)
    monkeypatch.setattr(hopping, "steady_s", lambda: radio.now_s)
    tuner = hopping.Tuner(radio, RadioSettings(sample_rate_hz=RATE_HZ))
    radio.faults = ["overflow", "empty", "stall", *["slow"] * slow_reads]
    for frequency_hz in (1, 2, 3):
        tuner.tune(frequency_hz)
        assert np.abs(tuner.take(1000).samples().real - frequency_hz).max() < 0.1

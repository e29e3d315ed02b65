"""Telling which samples were taken after a retune, on a simulated clock."""

from types import SimpleNamespace

import numpy as np

from bandwatch.radio import hopping, soapy
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.datatype import Datatype

RATE_HZ = 1e6


class QueuedRadio:
    """Its samples wait in a queue, and their mean is the tuning at which they were taken."""

    datatype, mtu, settle_s = Datatype.parse("cf32_le"), 4096, 0.005

    def __init__(self):
        self.now_s, self.taken_s, self.tunings = 0.0, 0.0, [(0.0, 0.0)]
        self.faults, self.rng = [], np.random.default_rng(0)

    def tune(self, frequency_hz):
        self.tunings.append((self.now_s, frequency_hz))

    def read(self, values, timeout_s):
        fault = self.faults.pop(0) if self.faults else None
        if fault in ("overflow", "empty"):
            return SimpleNamespace(result=soapy.OVERFLOW if fault == "overflow" else 0)
        tuned_hz = max(each for each in self.tunings if each[0] <= self.taken_s)[1]
        values[:] = self.rng.normal(tuned_hz, 0.01, values.shape)
        self.taken_s += len(values) / RATE_HZ
        self.now_s = max(self.now_s + 0.05 * (fault == "stall"), self.taken_s)
        return SimpleNamespace(result=len(values))


def test_a_backlog_after_an_overflow_is_not_taken_for_the_next_hop(monkeypatch):
    radio = QueuedRadio()
    monkeypatch.setattr(hopping, "steady_s", lambda: radio.now_s)
    tuner = hopping.Tuner(radio, RadioSettings(sample_rate_hz=RATE_HZ))
    radio.faults = ["overflow", "empty", "stall"]
    for frequency_hz in (1, 2, 3):
        tuner.tune(frequency_hz)
        assert np.abs(tuner.take(1000).samples().real - frequency_hz).max() < 0.1

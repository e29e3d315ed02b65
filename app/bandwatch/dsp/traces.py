"""An analyzer's traces, built up from rows of power."""

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.spectrogram import Rows


class Traces:
    """Live, average, max hold and min hold, as power."""

    def __init__(self, rows: Rows, detector: str) -> None:
        self._detector, self.count = detector, 0
        self._total = np.zeros(rows.mean.shape[1])
        self.max_hold = self.min_hold = self.live = getattr(rows, detector)[-1]
        self.add(rows)

    @property
    def average(self) -> Floats:
        return self._total / self.count

    def add(self, rows: Rows) -> None:
        """The live trace takes in all of these rows, so a burst between two redraws still shows."""
        detected, mean = getattr(rows, self._detector), rows.mean.mean(axis=0)
        highest = detected.max(axis=0)
        self.live = highest if self._detector == "peak" else mean
        self._total, self.count = self._total + mean * len(detected), self.count + len(detected)
        self.max_hold = np.maximum(self.max_hold, highest)
        self.min_hold = np.minimum(self.min_hold, detected.min(axis=0))


class Persistence:
    """How often each level has been seen at each frequency, fading with time."""

    LEVELS = 128

    def __init__(self, bins: int, range_db: tuple[float, float]) -> None:
        self.range_db, self.counts = range_db, np.zeros((self.LEVELS, bins), np.float32)

    def add(self, power: Floats, fade: float = 1.0) -> None:
        (low_db, high_db), bins = self.range_db, power.shape[1]
        levels = ((decibels(power) - low_db) * (self.LEVELS / (high_db - low_db))).astype(np.int64)
        places = (levels * bins + np.arange(bins))[(levels >= 0) & (levels < self.LEVELS)]
        self.counts *= fade
        self.counts += np.bincount(places, minlength=self.counts.size).reshape(self.counts.shape)

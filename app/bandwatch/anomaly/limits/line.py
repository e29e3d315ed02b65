"""A limit line: the highest level that is allowed at each frequency."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bandwatch.analysis.spectrum import MEASURING
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.recordings.trace_sheet import Trace

_DRIFT_BINS = 2  # by which a signal may lie aside from where a reference has it
_LEAST_FFT, _MOST_FFT = 6, 16  # powers of two


@dataclass(frozen=True, repr=False)
class LimitLine:
    """Straight between its points, in dB against hertz. Beyond its ends there is no limit."""

    description: str
    frequencies_hz: tuple[float, ...]  # ascending; none for one level everywhere
    levels_dbfs: tuple[float, ...]
    detector: str = "peak"  # or "mean", over each frame
    rbw_hz: float | None = None  # to check samples at; by default that of `spectrum`
    window: Window = Window.FLAT_TOP
    is_reference: bool = False

    @classmethod
    def around(cls, reference: Trace, margin_db: float, description: str) -> Self:
        """It is checked as the reference was measured. Its `levels_db` are the source's own."""
        padded = np.pad(reference.levels_db, _DRIFT_BINS, "edge")
        highest = np.lib.stride_tricks.sliding_window_view(padded, 2 * _DRIFT_BINS + 1).max(axis=1)
        bin_hz = float(np.median(np.diff(reference.frequencies_hz)))
        rbw_hz = reference.rbw_hz or MEASURING.noise_bandwidth_bins * bin_hz
        window = min(
            Window, key=lambda w: abs(Resolution(window=w).noise_bandwidth_bins * bin_hz - rbw_hz)
        )
        points = (tuple(each.tolist()) for each in (reference.frequencies_hz, highest + margin_db))
        return cls(
            description, next(points), next(points), reference.detector, rbw_hz, window, True
        )

    def __repr__(self) -> str:
        return self.description

    @property
    def band_hz(self) -> Band:
        points_hz = self.frequencies_hz or (-math.inf, math.inf)
        return points_hz[0], points_hz[-1]

    def resolution(self, sample_rate_hz: float) -> Resolution:
        if self.rbw_hz is None:
            return MEASURING
        size = Resolution(window=self.window).noise_bandwidth_bins * sample_rate_hz / self.rbw_hz
        return Resolution(1 << min(max(round(math.log2(size)), _LEAST_FFT), _MOST_FFT), self.window)

    def levels_in(self, frequencies_hz: Floats) -> Floats:
        """For evenly spaced bins: the lowest in each, so that no notch falls between two."""
        levels_dbfs, bin_hz = self.levels_at(frequencies_hz), frequencies_hz[1] - frequencies_hz[0]
        if self.frequencies_hz and not self.is_reference:
            bins = np.rint((self.frequencies_hz - frequencies_hz[0]) / bin_hz).astype(int)
            inside = (bins >= 0) & (bins < len(frequencies_hz))
            np.minimum.at(levels_dbfs, bins[inside], np.array(self.levels_dbfs)[inside])
        return levels_dbfs

    def levels_at(self, frequencies_hz: Floats) -> Floats:
        """Infinite where it sets no limit."""
        if not self.frequencies_hz:
            return np.full(len(frequencies_hz), self.levels_dbfs[0])
        return np.interp(frequencies_hz, self.frequencies_hz, self.levels_dbfs, np.inf, np.inf)

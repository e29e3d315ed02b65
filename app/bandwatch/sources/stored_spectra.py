"""Sources that hold rows of power and no samples, as a sweep or an analyzer's log does."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, blank_rows
from bandwatch.errors import BandwatchError
from bandwatch.sources.source import Segment, Source, Spectra

_BLOCK_VALUES = 1 << 20
_LEAST_BINS = 16  # the noise density is read from the quietest tenth
_SPACING_ERROR = 0.01  # of a bin, as logs round their frequencies


@dataclass(kw_only=True, eq=False)
class SpectraSource(Source):
    """Each of its "samples" is one row, so `sample_rate_hz` is rows a second."""

    offsets_hz: Floats  # (bins,) from each segment's centre, ascending and evenly spaced
    rbw_hz: float

    @abstractmethod
    def read_rows(self, start: int, count: int) -> Rows:
        """(count, bins) of mean and of peak power."""

    def spectra(self, resolution: Resolution) -> Spectra:
        """At the one resolution that they were taken at."""
        return _AsStored(self)

    @property
    def span_hz(self) -> Band:
        half_bin_hz = float(self.offsets_hz[1] - self.offsets_hz[0]) / 2
        return float(self.offsets_hz[0]) - half_bin_hz, float(self.offsets_hz[-1]) + half_bin_hz


@dataclass(kw_only=True, eq=False)
class MemorySpectra(SpectraSource):
    power: Floats  # (rows, bins)

    @classmethod
    def of(
        cls,
        levels_db: ArrayLike,
        frequencies_hz: ArrayLike,
        times_s: ArrayLike,
        start_time: datetime | None = None,
        rbw_hz: float | None = None,
        name: str = "Spectra",
    ) -> Self:
        """`levels_db` is (rows, bins), with a time for each row and a frequency for each bin."""
        levels, axis_hz, times = (
            np.asarray(a, float) for a in (levels_db, frequencies_hz, times_s)
        )
        steps_hz, steps_s = np.diff(axis_hz.ravel()), np.diff(times.ravel())
        if levels.shape != (*times.shape, *axis_hz.shape) or levels.ndim != 2:
            raise BandwatchError(
                "Spectra need a row for each time and a column for each frequency."
            )
        if len(axis_hz) < _LEAST_BINS or not np.ptp(steps_hz) < _SPACING_ERROR * steps_hz.min():
            raise BandwatchError(f"Spectra need {_LEAST_BINS} or more evenly rising frequencies.")
        if len(times) < 2 or not (np.isfinite(times).all() and steps_s.min() > 0):
            raise BandwatchError("Spectra need two or more rows, in order of time.")
        center_hz = float(axis_hz[len(axis_hz) // 2])
        row_s = float(np.quantile(steps_s, 0.5, method="lower"))
        return cls(
            name=name,
            sample_rate_hz=1 / row_s,
            segments=_segments(times - times[0], row_s, center_hz, start_time),
            offsets_hz=axis_hz - center_hz,
            rbw_hz=rbw_hz or float(steps_hz.mean()),
            power=(10 ** (levels / 10)).astype(np.float32),
        )

    def read_rows(self, start: int, count: int) -> Rows:
        return Rows(self.power[start : start + count], self.power[start : start + count])


def _segments(
    times_s: Floats, row_s: float, center_hz: float, start_time: datetime | None
) -> list[Segment]:
    """A new one begins wherever a row would otherwise be shown more than half a row off."""
    delays_s, starts = (times_s - np.arange(len(times_s)) * row_s).tolist(), [0]
    for row, delay_s in enumerate(delays_s):
        if abs(delay_s - delays_s[starts[-1]]) > row_s / 2:
            starts.append(row)
    return [
        Segment(start, stop, center_hz, began, delay_s=delays_s[start])
        for start, stop in pairwise([*starts, len(times_s)])
        for began in [start_time and start_time + timedelta(seconds=float(times_s[start]))]
    ]


class _AsStored(Spectra):
    source: SpectraSource
    hop_samples = window_samples = 1

    def __init__(self, source: SpectraSource) -> None:
        self.source = source
        self.block_samples = max(1, _BLOCK_VALUES // len(source.offsets_hz))

    @property
    def offsets_hz(self) -> Floats:
        return self.source.offsets_hz

    @property
    def rbw_hz(self) -> float:
        return self.source.rbw_hz

    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        stored = self.source.read_rows(start, stop - start)
        is_good = np.isfinite(stored.mean).all(axis=1, keepdims=True)
        firsts = np.arange(row_count) * (stop - start) // row_count
        counts = np.add.reduceat(is_good.astype(np.float32), firsts)
        totals = np.add.reduceat(np.where(is_good, stored.mean, 0), firsts)
        peaks = np.fmax.reduceat(np.where(is_good, stored.peak, np.nan), firsts)
        return Rows(totals / np.where(counts > 0, counts, np.nan), peaks)

    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        """The first stored row of each."""
        rows = blank_rows(row_count, self.bin_count)
        for row, first in enumerate(
            range(start, self.source.sample_count, row_samples)[:row_count]
        ):
            rows.mean[row], rows.peak[row] = self.analyse(first, first + 1, 1)
        return rows

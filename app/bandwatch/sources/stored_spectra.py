"""Sources that hold rows of power and no samples, as a sweep or an analyzer's log does."""

import hashlib
from abc import abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, blank_rows
from bandwatch.errors import BandwatchError
from bandwatch.sources.grid import MISSING, OVERLOADED_SHARE, Grid, Sweeps, to_counts, to_power
from bandwatch.sources.lapse import Cause
from bandwatch.sources.source import Segment, Source, Spectra
from bandwatch.units import format_seconds

_BLOCK_VALUES = 1 << 20
_SPACING_ERROR = 0.01  # of a bin, as logs round their frequencies
_LATE = 1.8  # times the usual interval, from which sweeps are missing
_FINGERPRINT_ROWS, _BATCH_BYTES = 16, 4 << 20


@dataclass(kw_only=True, eq=False)
class SpectraSource(Source):
    """Each of its "samples" is one row, so `sample_rate_hz` is rows a second."""

    grid: Grid

    @abstractmethod
    def read_sweeps(self, start: int, count: int) -> Sweeps:
        """Or fewer, at the end of the source."""

    def spectra(self, resolution: Resolution) -> Spectra:
        """At the one resolution that they were taken at."""
        return _AsStored(self, range(self.grid.bin_count))

    @property
    def span_hz(self) -> Band:
        low_hz, high_hz = self.grid.band_hz(0, self.grid.bin_count)
        return low_hz - self.grid.center_hz, high_hz - self.grid.center_hz

    @property
    def finer_bins(self) -> float:
        return self.grid.finer_bins

    @property
    def sweep_note(self) -> str:
        """What its sweep time means."""
        sweep_s = 1 / self.sample_rate_hz
        return (
            f"One sweep takes {format_seconds(sweep_s)}. A briefer burst can pass unseen: one of "
            f"{format_seconds(sweep_s / 10)} is caught about one time in ten."
        )

    def overloaded_hops(self, rows: range) -> list[int]:
        hops = set[int]()
        for first, last in self.spans(max(0, rows.start), rows.stop):
            for start in range(first, last, self.batch_sweeps):
                clipped = self.read_sweeps(start, min(self.batch_sweeps, last - start))["clipped"]
                hops.update((clipped > OVERLOADED_SHARE).nonzero()[1].tolist())
        return sorted(hops)

    @property
    def batch_sweeps(self) -> int:
        """As many as are read at once."""
        return _BATCH_BYTES // self.grid.record.itemsize + 1

    def place_s(self, sample: int) -> float:
        return self.elapsed_s(sample)

    def sample_for(self, place_s: float) -> int:
        last_s = self.end_s(self.sample_count)
        return self.sample_at(place_s) + round(max(0, place_s - last_s) * self.sample_rate_hz)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(self.sample_count).encode())
        for row in range(0, self.sample_count, max(1, self.sample_count // _FINGERPRINT_ROWS)):
            digest.update(self.read_sweeps(row, 1)["levels"].tobytes())
        return digest.hexdigest()[:16]


@dataclass(kw_only=True, eq=False)
class MemorySpectra(SpectraSource):
    sweeps: Sweeps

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
        if len(axis_hz) < 2 or not np.ptp(steps_hz) < _SPACING_ERROR * steps_hz.min():
            raise BandwatchError("Spectra need two or more evenly rising frequencies.")
        if len(times) < 2 or not (np.isfinite(times).all() and steps_s.min() > 0):
            raise BandwatchError("Spectra need two or more rows, in order of time.")
        bin_hz = float(steps_hz.mean())
        grid = Grid(float(axis_hz[0]) - bin_hz / 2, bin_hz, rbw_hz or bin_hz, ((0, len(axis_hz)),))
        sweeps = np.zeros(len(levels), grid.record)
        sweeps["levels"] = to_counts(levels)
        rate_hz, segments = timed(times, grid, start_time)
        return cls(name=name, sample_rate_hz=rate_hz, segments=segments, grid=grid, sweeps=sweeps)

    def read_sweeps(self, start: int, count: int) -> Sweeps:
        return self.sweeps[start : start + count]


def sweeps_of(source: Source) -> SpectraSource:
    if not isinstance(source, SpectraSource):
        raise BandwatchError(
            f"{source.name} holds samples, and the rest are sweeps. Keep them apart."
        )
    return source


def timed(
    times_s: Floats, grid: Grid, start_time: datetime | None, gain_db: float | None = None
) -> tuple[float, list[Segment]]:
    """Rows a second, and segments. One begins wherever a row would be shown half a row off."""
    times_s = _spread_out(times_s)
    times_s, steps_s = times_s - times_s[0], np.diff(times_s)
    usual_s = float(np.quantile(steps_s, 0.5, method="lower")) if len(steps_s) else 1.0
    # Times in whole seconds make a steady interval look a second longer now and then.
    is_late = steps_s > max(_LATE * usual_s, (usual_s + 1.01) * np.all(times_s % 1 == 0), 0)
    row_s = max(1e-6, float(steps_s[~is_late].mean()) if len(steps_s) else usual_s)
    delays_s, starts = (times_s - np.arange(len(times_s)) * row_s).tolist(), [0]
    for row, delay_s in enumerate(delays_s):
        if abs(delay_s - delays_s[starts[-1]]) > row_s / 2:
            starts.append(row)
    segments = []
    for start, stop in pairwise([*starts, len(times_s)]):
        lost = max(1, round(steps_s[start - 1] / row_s) - 1) if start and is_late[start - 1] else 0
        began = start_time and start_time + timedelta(seconds=float(times_s[start]))
        cause = Cause.UNKNOWN if lost else Cause.CLOCK
        segments.append(
            Segment(start, stop, grid.center_hz, began, gain_db, lost, cause, delays_s[start])
        )
    return 1 / row_s, segments


def _spread_out(times_s: Floats) -> Floats:
    """Rows that share a second or a minute share it evenly. A clock that was set back goes on."""
    steps_s = np.diff(times_s)
    if (steps_s < 0).any():
        steps_s[steps_s < 0] = max(0.0, float(np.median(steps_s)))
        times_s = np.append(0, np.cumsum(steps_s))
    _, firsts, counts = np.unique(times_s, return_index=True, return_counts=True)
    if len(counts) == len(times_s):
        return times_s
    # The first and the last of those are only partly filled.
    usual = np.median(counts[1:-1]) if len(counts) > 2 else counts.max()
    shares = np.maximum(counts, usual).repeat(counts)
    places = np.arange(len(times_s)) - firsts.repeat(counts)
    places[: counts[0]] += int(shares[0]) - counts[0]
    unit_s = 60 if len(counts) > 1 and not (times_s % 60).any() else 1
    return np.asarray(times_s + unit_s * places / shares)


class _AsStored(Spectra):
    source: SpectraSource
    hop_samples = window_samples = 1

    def __init__(self, source: SpectraSource, bins: range) -> None:
        self.source, self._bins = source, bins
        self.block_samples = max(1, _BLOCK_VALUES // len(source.grid.swept))

    @property
    def offsets_hz(self) -> Floats:
        grid, bins = self.source.grid, self._bins
        offsets_hz = grid.offsets_hz[bins.start : bins.stop : bins.step]
        return offsets_hz + (bins.step - 1) / 2 * grid.bin_hz if bins.step > 1 else offsets_hz

    @property
    def rbw_hz(self) -> float:
        return self.source.grid.rbw_hz

    def zoomed(self, bins: range) -> Spectra:
        return _AsStored(self.source, bins)

    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        power, is_good = self._read(start, stop)
        if row_count == stop - start:
            power[~is_good[:, 0]] = np.nan
            return Rows(power, power)
        firsts = np.arange(row_count) * (stop - start) // row_count
        counts = np.add.reduceat(is_good.astype(np.float32), firsts)
        counts[counts == 0] = np.nan
        totals, peaks = (each.reduceat(power, firsts) for each in (np.add, np.maximum))
        return Rows(totals / counts, peaks * np.sign(counts))

    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        """The first stored row of each."""
        rows = blank_rows(row_count, self.bin_count)
        for row in range(row_count):
            first = start + row * row_samples
            if any(self.source.spans(first, first + 1)):
                rows.mean[row], rows.peak[row] = self.analyse(first, first + 1, 1)
        return rows

    def _read(self, start: int, stop: int) -> tuple[Floats, Bools]:
        """(rows, bins) of power, and (rows, 1) of whether a row has any."""
        swept, bins = self.source.grid.swept, self._bins
        low, high = np.searchsorted(swept, (bins.start, bins.stop))
        levels = self.source.read_sweeps(start, stop - start)["levels"]
        is_good, levels = levels.max(axis=1, keepdims=True) > MISSING, levels[:, low:high]
        if high - low == len(bins) and bins.step == 1:
            return to_power(levels), is_good
        columns = (swept[low:high] - bins.start) // bins.step
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        power = np.zeros((len(levels), len(bins)), np.float32)
        if len(firsts):
            highest = np.maximum.reduceat(levels, firsts, axis=1)
            power[:, columns[firsts]] = to_power(highest)
        return power, is_good

"""Measurements on a spectrum. Levels are in dBFS; add a calibration's offset for dBm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import decibels
from bandwatch.errors import BandwatchError

BUSY_DB = 6  # over its noise, from which a channel is occupied
_FLOOR_BINS = 1024
_SHELF_BINS, _SHELF_RUNS, _SHELF_RATIO = 12, 16, 1.4  # two runs of bins within 1.5 dB are level
_LEDGE_BINS = 4


class ChannelMeasurements(NamedTuple):
    power_dbfs: float
    occupied_bandwidth_hz: float
    x_db_bandwidth_hz: float
    snr_db: float  # NaN where nothing stands above the noise
    noise_density_dbfs_hz: float
    peak_hz: float
    peak_dbfs: float


@dataclass(frozen=True)
class Spectrum:
    frequencies_hz: Floats  # offsets, where the tuning is unknown
    mean_power: Floats
    peak_power: Floats
    rbw_hz: float
    notices: tuple[str, ...] = ()
    finer_bins: float = 1.0  # of which each holds the highest, as in a sweep

    @property
    def mean_dbfs(self) -> Floats:
        return decibels(self.mean_power)

    @property
    def max_dbfs(self) -> Floats:
        return decibels(self.peak_power)

    @property
    def bin_hz(self) -> float:
        return float(self.frequencies_hz[1] - self.frequencies_hz[0])

    def channel_power_dbfs(self, band_hz: Band) -> float:
        return float(decibels(self._in_band(band_hz).sum()))

    def occupied_bandwidth_hz(self, band_hz: Band, share: float = 0.99) -> float:
        """The width that holds this share of the band's power, with equal tails outside it."""
        below = np.cumsum(np.append(0, self._in_band(band_hz)))
        tails = below[-1] * np.array([1 - share, 1 + share]) / 2
        low, high = np.interp(tails, below, np.arange(len(below)))
        return float(high - low) * self.bin_hz

    def x_db_bandwidth_hz(self, band_hz: Band, x_db: float = 26) -> float:
        """Between the outermost points that are `x_db` under the peak; NaN if outside the band."""
        bins = np.flatnonzero(band_shares(self.frequencies_hz, band_hz))
        over_db = self.mean_dbfs[bins] - (self.mean_dbfs[bins].max() - x_db)
        first, last = np.flatnonzero(over_db >= 0)[[0, -1]]

        def overhang(inner: int, outer: int) -> float:
            if not 0 <= outer < len(bins):
                return float("nan")
            return float(over_db[inner] / (over_db[inner] - over_db[outer]))

        return (
            float(last - first + overhang(first, first - 1) + overhang(last, last + 1))
            * self.bin_hz
        )

    def noise_density_dbfs_hz(self, band_hz: Band | None = None) -> float:
        """Of the whole span; or beside a band, since a filter's stopband may lie further out."""
        power, level = self.mean_power, noise_power(self.mean_power)
        if band_hz and (
            shelf := _noise_beside(power, shares := band_shares(self.frequencies_hz, band_hz))
        ):
            # One that is level with its shelf, beside a quiet centre, is inside a wide signal.
            centre = np.median(np.array_split(power, 9)[4]) if len(power) > 9 else shelf
            is_inside = np.average(power, weights=shares) < 2 * shelf and 4 * centre < shelf
            level = level if is_inside else shelf
        return float(decibels(level / self.rbw_hz))

    def snr_db(self, band_hz: Band) -> float:
        """The signal in the band over the noise in that same band."""
        width_hz = band_shares(self.frequencies_hz, band_hz).sum() * self.bin_hz
        noise = 10 ** (self.noise_density_dbfs_hz(band_hz) / 10) * width_hz
        ratio = self._in_band(band_hz).sum() / noise - 1
        return float(decibels(ratio)) if ratio > 0.01 else float("nan")

    def measure(self, band_hz: Band, x_db: float = 26) -> ChannelMeasurements:
        inside = self.mean_power * (band_shares(self.frequencies_hz, band_hz) > 0)
        if self.mean_power.any() and not inside.any():
            raise BandwatchError("That band was not swept. Choose one within the sweep's ranges.")
        peak = int(np.argmax(inside))
        return ChannelMeasurements(
            self.channel_power_dbfs(band_hz),
            self.occupied_bandwidth_hz(band_hz),
            self.x_db_bandwidth_hz(band_hz, x_db),
            self.snr_db(band_hz),
            self.noise_density_dbfs_hz(band_hz),
            float(self.frequencies_hz[peak]),
            float(self.mean_dbfs[peak]),
        )

    def _in_band(self, band_hz: Band) -> Floats:
        """Each bin's part of the band's power. A window makes bins overlap, by RBW over spacing."""
        shares = band_shares(self.frequencies_hz, band_hz)
        return np.asarray(
            averaged(self.mean_power, self.finer_bins) * shares * (self.bin_hz / self.rbw_hz)
        )


def averaged(power: Floats, finer_bins: float) -> Floats:
    """Bins that hold the highest of several finer ones, as if they held their mean.

    The highest lies at the edge toward a higher neighbour, about half the slope above the mean.
    """
    if finer_bins <= 1:
        return power
    rises = np.diff(power, prepend=power[..., :1], append=power[..., -1:])
    excess = np.maximum(rises[..., :-1], 0) + np.maximum(-rises[..., 1:], 0)
    return np.asarray(power - excess * (1 - 1 / finer_bins) / 2)


def noise_power(power: Floats) -> float:
    """In one bin of a trace. It leaves out the span's ends, where filters roll off."""
    margin = len(power) // 10
    power = np.sort(power[margin : -margin or None])
    if not len(power := power[power > 0]):  # a sweep has none between its ranges
        return 0.0
    level, totals = power[len(power) // 10], np.cumsum(power, dtype=float)
    for _ in range(8):  # climb from the quietest bins until all of the noise is taken in
        count = power.searchsorted(2 * level, "right")
        level = totals[count - 1] / count
    return float(level)


def _noise_beside(power: Floats, shares: Floats) -> float:
    """The first shelf on either side of a band. 0 if there is no room, or the trace only slopes.

    Signals lie over it, and a stopband under it. Of two, the lower has less of a neighbour in it.
    """
    first, last = np.flatnonzero(shares)[[0, -1]].tolist()
    size, shelves = min(max(_SHELF_BINS, (last - first) // 8), len(power) // 8), list[float]()
    for side in (power[:first][::-1], power[last + 1 :]):
        runs = side[: len(side) // max(1, size) * size].reshape(-1, max(1, size))[:_SHELF_RUNS]
        levels = np.median(runs[runs.min(axis=1) > 0], axis=1)
        lowest = np.minimum.accumulate(levels)
        is_level = (levels[1:] > lowest[:-1] / _SHELF_RATIO) & (
            levels[1:] < lowest[:-1] * _SHELF_RATIO
        )
        top = float(power[first : last + 1].max())
        shelves += _ledge(side, top) or levels[1:][is_level][:1].tolist()
    return min(shelves, default=0.0)


def _ledge(side: Floats, peak: float) -> list[float]:
    """The few level bins between a signal and the edge of a filter that was made to fit it."""
    if len(side) < 4 * _SHELF_BINS:
        return []
    runs = np.lib.stride_tricks.sliding_window_view(side[: 2 * _SHELF_BINS], _LEDGE_BINS)
    beyond = np.maximum.accumulate(side[::-1])[::-1][_SHELF_BINS:][: len(runs)]
    lowest, highest = runs.min(axis=1), runs.max(axis=1)
    is_ledge = (highest < lowest * _SHELF_RATIO) & (highest < peak / 10) & (beyond < lowest / 3e3)
    return [float(level) for level in runs.mean(axis=1)[is_ledge][:1]]


def noise_trace(power: Floats) -> Floats:
    """The same for each bin, from those around it, since a wide sweep has no one floor."""
    parts = np.array_split(power, max(1, len(power) // _FLOOR_BINS))
    return np.repeat([noise_power(part) for part in parts], [len(part) for part in parts])


def band_shares(frequencies_hz: Floats, band_hz: Band) -> Floats:
    """How much of each bin lies in the band."""
    bin_hz = frequencies_hz[1] - frequencies_hz[0]
    edges = np.append(frequencies_hz, frequencies_hz[-1] + bin_hz) - bin_hz / 2
    shares = np.diff(np.clip(edges, *band_hz)) / bin_hz
    if not shares.any():
        raise BandwatchError("That band lies outside the recording. Choose one within its span.")
    return np.asarray(shares)


def occupancy(power_dbfs: Floats, noise_dbfs: float, margin_db: float = BUSY_DB) -> float:
    """The share of time for which a channel's power stands this far above its noise."""
    return float(np.mean(power_dbfs[np.isfinite(power_dbfs)] > noise_dbfs + margin_db))


def peaks(trace_db: Floats, excursion_db: float = 6) -> Ints:
    """The bins of a trace's peaks, highest first. A peak falls by the excursion on both sides."""
    found, candidate, valley_db = [], 0, -np.inf
    levels = [*np.nan_to_num(trace_db, nan=-300).tolist(), -np.inf]
    for index, level in enumerate(levels):
        if level > levels[candidate]:
            candidate = index
        if levels[candidate] - level >= excursion_db or level < valley_db:
            if levels[candidate] - max(valley_db, level) >= excursion_db:
                found.append(candidate)
            candidate, valley_db = index, level
    return np.array(sorted(found, key=lambda index: -levels[index]), np.int64)

"""Measuring a signal that a method has pointed to in one frame."""

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Frame, Span
from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import FloorDb, FrameCells
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import decibels

_HANN_NOISE_BINS = 1.5  # the window's equivalent noise bandwidth
_HANN_SPREAD = 1.4  # how much more a mean of its bins spreads than one of independent bins
_LINE_BINS = 4  # its main lobe
_OVER_TRAFFIC = 4  # a signal is measured in rows where it has this many times the traffic's power
_PRESENCE_SIGMAS = 8  # rows are averaged until the signal stands this far out of the noise
_PRESENT_SHARE = 1 / 3  # of its typical power, from which it counts as on
_PEAK_QUANTILE = 0.75  # over rows: high, so that keying does not lower it, but no noise spike
_STEADY_SHARE = 0.9  # of a frame's rows

_SIGMAS_PER_MEDIAN_STEP = 1.05  # of normal noise, for the steps between neighbours
_LINE_SIGMAS, _LINE_OVER_MEAN, _LINE_SEARCH_BINS = 6, 3, 32  # a peak that is a line of its own
# A plateau ends at a tenth of its height; in noise at two sigmas, but at no more than half.
_LOWEST_EDGE, _EDGE_SIGMAS, _HIGHEST_EDGE = 10, 2, 2
_PULL_SIGMAS = 3  # the most that one bin can pull an edge
_REFINEMENTS = 3


class FrameMeter:
    """Takes rows and bins of one frame, as slices, and gives detections in samples and hertz."""

    def __init__(self, tuning: Tuning, floor: NormalFloor, frame: Frame, level_db: float) -> None:
        self._tuning, self.geometry = tuning, tuning.geometry
        self.normal_floor, self.frame = floor, frame
        self.level_db = np.array([level_db], np.float32)
        self.expected_db: FloorDb = floor.floor_db + self.level_db  # at this frame's level
        self.expected_power = 10 ** (self.expected_db / 10)
        relative = floor.relative(frame.cells[None], self.level_db)[0]
        self.relative_cells: FrameCells = np.nan_to_num(relative, nan=1)
        self._traffic = np.ones_like(self.relative_cells)

    def allow_for_traffic(self, traffic: FrameCells) -> None:
        """Pass over rows in which the site's own traffic, as power over the floor, is strong."""
        self._traffic = traffic

    def strongest_band(self) -> Detection:
        """For when a frame is flagged as a whole: the band that stands highest."""
        excess = np.nan_to_num(self.frame.power / self.expected_power, nan=1).mean(axis=0) - 1
        return self.upright(slice(0, ROWS), plateau(excess, int(excess.argmax())), 0)

    def upright(self, rows: slice, bins: slice, score: float) -> Detection:
        """Measure a signal that keeps to one band, passing over the traffic that crosses it."""
        power = np.nan_to_num(self.frame.power[:, bins], nan=0)
        excess = np.where(power[:, 0] > 0, (power / self.expected_power[bins]).mean(axis=1) - 1, 0)
        traffic = self._clearness(bins) ** -0.5
        clear = traffic < np.maximum(self.geometry.noise_top, excess / _OVER_TRAFFIC)
        within = np.arange(ROWS)[rows]
        seen = within[clear[rows]] if clear[rows].any() else within
        noise = _HANN_SPREAD / np.sqrt(self.geometry.ffts_per_row * power.shape[1])
        middle = float(np.median(excess[seen]))  # which is no guide to a signal that is keyed
        typical = max(middle if middle > noise else float(np.mean(excess[seen])), 1e-6)
        span = int(np.clip((_PRESENCE_SIGMAS * noise / typical) ** 2, 1, len(seen)))
        present = seen[ndimage.uniform_filter1d(excess[seen], span) >= typical * _PRESENT_SHARE]
        if len(present):
            # Rows that traffic hid, beyond the last in which it was seen, are given to it.
            first = rows.start if present[0] == seen[0] else int(present[0])
            last = rows.stop if present[-1] == seen[-1] else int(present[-1]) + 1
            rows, seen = slice(first, last), present
        is_line = power.shape[1] <= _LINE_BINS
        # A tone's power is shared between neighbouring bins; their sum does not depend on how.
        peaks = power[seen].sum(axis=1) / _HANN_NOISE_BINS if is_line else power[seen].max(axis=1)
        band_hz = self.band_hz(bins)
        return Detection(
            *self.samples(rows),
            band_hz,
            band_hz,
            band_hz,
            rows.stop - rows.start >= _STEADY_SHARE * ROWS,
            float(decibels(np.quantile(peaks, _PEAK_QUANTILE))),
            float(decibels(1 + typical)),
            score,
        )

    def vanished(self, floor_db: FloorDb, bins: slice, score: float) -> Detection:
        """Its level is always under normal, since that sign is what marks the kind."""
        band_hz, frame = self.band_hz(bins), self.frame
        fall_db = min(-0.01, float(np.min(floor_db[bins] - self.expected_db[bins])))
        left_dbfs = float(floor_db[bins].max())
        return Detection(
            frame.start, frame.stop, band_hz, band_hz, band_hz, True, left_dbfs, fall_db, score
        )

    def relative_spectrum(self, rows: slice, bins: slice) -> Floats:
        """(bins,) power over the floor, from the rows that are clearest of traffic."""
        weights = self._clearness(bins)[rows]
        relative = np.nan_to_num(self.frame.power[rows, bins] / self.expected_power[bins], nan=1)
        return np.asarray(weights @ relative / max(weights.sum(), 1e-30))

    def columns(self, bins: slice, margin: int) -> slice:
        per_column = self.geometry.bins_per_column
        return slice(
            max(0, bins.start // per_column - margin), -(-bins.stop // per_column) + margin
        )

    def samples(self, rows: slice) -> Span:
        frame, row_samples = self.frame, self.geometry.row_samples
        start = min(frame.start + rows.start * row_samples, frame.stop - 1)
        return start, min(frame.start + rows.stop * row_samples, frame.stop)

    def band_hz(self, bins: slice) -> Band:
        origin_hz, offset_hz = self.frame.origin_hz, self._tuning.offset_hz
        return origin_hz + offset_hz(bins.start - 0.5), origin_hz + offset_hz(bins.stop - 0.5)

    def _clearness(self, bins: slice) -> Floats:
        """(ROWS,) weights: the inverse of the variance that normal traffic gives a band."""
        return np.asarray(
            np.maximum(1, self._traffic[:, self.columns(bins, 0)].max(axis=1)) ** -2.0
        )


def plateau(excess: Floats, centre: int, span: int = 1) -> slice:
    """The run of bins around `centre` that a signal fills, gaps in a comb included.

    `excess` is (bins,): power over the floor, less 1. `span` is the width at which it was found.
    """
    near = slice(max(0, centre - span // 2), centre + span // 2 + 1)
    steps = np.abs(np.diff(excess))
    noise = _SIGMAS_PER_MEDIAN_STEP * float(np.median(steps)) if len(steps) else 0
    line = max(_LINE_SIGMAS * noise, _LINE_OVER_MEAN * excess[near].mean())
    if excess[near].max() > line and span < _LINE_SEARCH_BINS:
        centre = near.start + int(excess[near].argmax())
        near = slice(centre, centre + 1)
    run = near
    for _ in range(_REFINEMENTS):
        height = max(float(excess[run].mean()), 1e-6)
        edge = max(height / _LOWEST_EDGE, min(height / _HIGHEST_EDGE, _EDGE_SIGMAS * noise))
        limit = max(edge, _PULL_SIGMAS * noise)
        gains = np.clip(excess - edge, -limit, limit)
        before = np.cumsum(np.append(0, gains[:centre][::-1]))
        after = np.cumsum(np.append(0, gains[centre + 1 :]))
        run = slice(centre - int(before.argmax()), centre + 1 + int(after.argmax()))
    return run

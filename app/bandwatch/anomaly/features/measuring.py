"""Measuring a signal that a method has pointed to in one frame."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.excess import excess_over, median_spectrum, plateau, smoothed
from bandwatch.anomaly.features.frames import Frame, Span
from bandwatch.anomaly.features.geometry import HANN_NOISE_BINS, LINE_BINS, PATCH, ROWS
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import FloorDb, FrameCells, Spectrogram
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Bools, Floats, Ints, quantile
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import decibels, from_decibels
from bandwatch.dsp.converter import image_ratio, rail_shares
from bandwatch.dsp.measurements import Spectrum

_HANN_SPREAD = (
    1.4  # how much more a mean of a Hann window's bins spreads than one of independent bins
)
_OVER_TRAFFIC = 4  # a signal is measured in rows where it has this many times the traffic's power
_PRESENCE_SIGMAS = 8  # rows are averaged until the signal stands this far out of the noise
_PRESENT_SHARE = 1 / 3  # of its typical power, from which it counts as on
_PEAK_QUANTILE = 0.75  # over rows: high, so that keying does not lower it, but no noise spike
_STEADY_SHARE = 0.9  # of a frame's rows
_UNKEYED_SHARE = 0.75  # of a signal's rows, in which it is on
_MOVED_SHARE = 0.4  # of the power that came, which must have gone, or the other way
_LEAST_SHARE = 1e-3  # of the floor: where noise has left less, no level can be read


class FrameMeter:
    """Takes rows and bins of one frame, as slices, and gives detections in samples and hertz."""

    def __init__(self, tuning: Tuning, floor: NormalFloor, frame: Frame, level_db: float) -> None:
        self.tuning, self.geometry = tuning, tuning.geometry
        self.normal_floor, self.frame = floor, frame
        self.patch_bins = PATCH * tuning.geometry.bins_per_column
        self.level_db = np.array([level_db], np.float32)
        self.expected_db: FloorDb = floor.floor_db + self.level_db  # at this frame's level
        self.expected_power = from_decibels(self.expected_db)
        relative = floor.relative(frame.cells[None], self.level_db)[0]
        self.relative_cells: FrameCells = np.nan_to_num(relative, nan=1)
        self.traffic = np.ones_like(self.relative_cells)
        self._medians: dict[bytes, Floats] = {}

    def allow_for_traffic(self, traffic: FrameCells) -> None:
        """Pass over rows in which the site's own traffic, as power over the floor, is strong."""
        self.traffic = traffic

    @cached_property
    def excess(self) -> Spectrogram:
        """Power over the floor, less 1, so that noise is about 0. So is a blank row."""
        noise = self.expected_power * self.normal_floor.broad_share
        return excess_over(self.frame.power, self.expected_power, noise.astype(np.float32))

    @cached_property
    def smooth_excess(self) -> Spectrogram:
        return smoothed(self.excess)

    @cached_property
    def image_ratio(self) -> float:
        return image_ratio(self.frame.block)

    @cached_property
    def rails(self) -> Floats:
        """(ROWS,): the share of each row's values that are clipped."""
        return rail_shares(self.frame.block, self.geometry.row_samples, ROWS)

    def median_excess(self, rows: Ints) -> Floats:
        """(bins,). Tracing a signal asks for the same rows again and again."""
        if (key := rows.tobytes()) not in self._medians:
            self._medians[key] = median_spectrum(self.excess[rows])
        return self._medians[key]

    def strongest_band(self) -> Detection:
        """For when a frame is flagged as a whole: the band that stands highest."""
        excess = self.excess.mean(axis=0)
        return self.upright(slice(0, ROWS), plateau(excess, int(excess.argmax())), 0)

    def upright(self, rows: slice, bins: slice, score: float) -> Detection:
        """Measure a signal that keeps to one band, passing over the traffic that crosses it."""
        excess = np.nan_to_num(self.frame.power[:, bins] / self.expected_power[bins] - 1).mean(
            axis=1
        )
        traffic = self._clearness(bins) ** -0.5
        clear = traffic < np.maximum(self.geometry.noise_top, excess / _OVER_TRAFFIC)
        within = np.arange(ROWS)[rows]
        seen = within[clear[rows]] if clear[rows].any() else within
        noise = _HANN_SPREAD / np.sqrt(self.geometry.ffts_per_row * (bins.stop - bins.start))
        middle = quantile(excess[seen])  # which is no guide to a signal that is keyed
        typical = max(middle if middle > noise else float(np.mean(excess[seen])), 1e-6)
        span = int(np.clip((_PRESENCE_SIGMAS * noise / typical) ** 2, 1, len(seen)))
        present = seen[ndimage.uniform_filter1d(excess[seen], span) >= typical * _PRESENT_SHARE]
        if len(present):
            # Rows that traffic hid, beyond the last in which it was seen, are given to it.
            first = rows.start if present[0] == seen[0] else int(present[0])
            last = rows.stop if present[-1] == seen[-1] else int(present[-1]) + 1
            rows, seen = slice(first, last), present
        measured = self.measure(rows, np.isin(np.arange(ROWS), seen), bins, score)
        is_steady = bool(rows.stop - rows.start >= _STEADY_SHARE * ROWS)
        return replace(measured, steady=is_steady, above_normal_db=float(decibels(1 + typical)))

    def measure(
        self,
        rows: slice,
        is_on: Bools,
        bins: slice,
        score: float,
        tones: Sequence[slice] = (),
        covered: Sequence[slice] = (),
    ) -> Detection:
        """A signal that is on in some of these rows, and keeps to these bins or `tones` of them.

        Where another signal has `covered` it, it is taken to be as it is elsewhere.
        """
        tuning, band_hz, tones = self.tuning, self.band_hz(bins), tones or [bins]
        power = self.frame.power[is_on] - self.expected_power
        power[np.isnan(power[:, 0])] = 0
        for other in covered:
            lobes = slice(max(0, other.start - 2), other.stop + 2)
            power[:, lobes] = np.median(power[:, bins].mean(axis=0))
        mean = power.mean(axis=0)
        excess = mean / self.expected_power
        mean = np.maximum(mean, _LEAST_SHARE * self.expected_power)
        frequencies_hz = self._edges_hz[:-1] + tuning.bin_hz / 2
        spectrum = Spectrum(frequencies_hz, mean, mean, HANN_NOISE_BINS * tuning.bin_hz)
        lobes_hz = band_hz[0] - tuning.bin_hz, band_hz[1] + tuning.bin_hz
        # The median passes over a neighbour's pulses, where it would not lose one of the tones.
        middle, near = mean.copy(), slice(max(0, bins.start - 1), bins.stop + 1)
        if len(tones) == 1:
            middle[near] = median_spectrum(np.ascontiguousarray(power[:, near]))
        return Detection(
            *self.samples(rows),
            band_hz,
            band_hz,
            band_hz,
            bool(
                rows.stop - rows.start >= _STEADY_SHARE * ROWS
                and is_on[rows].mean() > _UNKEYED_SHARE
            ),
            float(decibels(max(mean[bins].max(), *(_peak_power(power, tone) for tone in tones)))),
            float(decibels(1 + max(0, *(excess[tone].mean() for tone in tones)))),
            score,
            float(frequencies_hz[0] + tuning.bin_hz * _summit(middle, bins)),
            spectrum.channel_power_dbfs(lobes_hz),
        )

    def is_moved_line(self, found: Detection) -> bool:
        """Whether it is one of the site's carriers, which a warming receiver has moved a little.

        What has come at one side has then gone from the other.
        """
        bins = self.box(found)[1]
        near = slice(max(0, bins.start - LINE_BINS), bins.stop + LINE_BINS)
        is_narrow = bins.stop - bins.start <= 2 * LINE_BINS
        if not (found.steady and is_narrow and self.normal_floor.has_line(near)):
            return False
        expected = self.expected_power[near]
        changes = np.nanmean(self.frame.power[:, near], axis=0) - expected
        gained, lost = changes[changes > 0].sum(), -changes[changes < 0].sum()
        return bool(min(gained, lost) > _MOVED_SHARE * max(gained, lost))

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
        mean = np.asarray(weights @ relative / max(float(weights.sum()), 1e-30))
        # The median passes over traffic that the method missed, if the signal is not keyed itself.
        median = median_spectrum(relative) / (1 - 1 / (3 * self.geometry.ffts_per_row))
        reach = 2 * self.geometry.bins_per_column
        lasting, usual = (ndimage.uniform_filter1d(each - 1, reach) for each in (median, mean))
        top = int(lasting.argmax())
        is_plain = self.sigmas(np.full(len(relative) * reach, lasting[top])) > _PRESENCE_SIGMAS
        return median if is_plain and lasting[top] > _PRESENT_SHARE * usual[top] else mean

    def sigmas(self, excess: Floats) -> float:
        """How far the mean of some rows and bins lies from that of noise."""
        count = max(1, excess.size) / self.geometry.ffts_per_row
        return float(excess.sum() / _HANN_SPREAD / np.sqrt(count))

    def columns(self, bins: slice, margin: int) -> slice:
        per_column = self.geometry.bins_per_column
        return slice(
            max(0, bins.start // per_column - margin), -(-bins.stop // per_column) + margin
        )

    def patches(self, rows: slice, bins: slice) -> tuple[slice, slice]:
        columns = self.columns(bins, 0)
        down, across = (slice(s.start // PATCH, -(-s.stop // PATCH)) for s in (rows, columns))
        return down, across

    def samples(self, rows: slice) -> Span:
        start, stop = self._edges[[rows.start, rows.stop]].tolist()
        return min(start, self.frame.stop - 1), stop

    @cached_property
    def _edges(self) -> Ints:
        """(ROWS + 1,) samples, halfway between the middles of the rows."""
        frame, geometry = self.frame, self.geometry
        length, size = frame.stop - frame.start, geometry.fft_size
        rows = -(-length // geometry.row_samples)
        # The FFTs are spread evenly from the frame's first sample to its last.
        hop = max(0, length - size) / max(1, rows * geometry.ffts_per_row - 1)
        edges = min(size, length) / 2 + hop * (np.arange(ROWS + 1) * geometry.ffts_per_row - 0.5)
        edges[0], edges[rows:] = 0, length
        return frame.start + edges.astype(np.int64)

    def band_hz(self, bins: slice) -> Band:
        low_hz, high_hz = self._edges_hz[[bins.start, min(bins.stop, self.geometry.bins)]].tolist()
        return low_hz, high_hz

    def box(self, detection: Detection) -> tuple[slice, slice]:
        """Its rows and bins."""
        first, last = np.searchsorted(self._edges, [detection.start, detection.stop]).tolist()
        low, high = (np.abs(self._edges_hz - hz).argmin() for hz in detection.band_hz)
        return slice(min(first, last - 1), last), slice(int(low), int(max(high, low + 1)))

    @cached_property
    def _edges_hz(self) -> Floats:
        """(bins + 1,)"""
        lowest_hz = self.frame.origin_hz + self.tuning.offset_hz(-0.5)
        return lowest_hz + self.tuning.bin_hz * np.arange(self.geometry.bins + 1.0)

    def _clearness(self, bins: slice) -> Floats:
        """(ROWS,) weights: the inverse of the variance that normal traffic gives a band."""
        return np.asarray(np.maximum(1, self.traffic[:, self.columns(bins, 0)].max(axis=1)) ** -2.0)


def _peak_power(power: Spectrogram, bins: slice) -> float:
    """The level of a signal's strongest component, from the rows in which it is on."""
    if bins.stop - bins.start <= LINE_BINS:
        # A tone's power is shared between neighbouring bins; their sum does not depend on how.
        peaks = power[:, max(0, bins.start - 1) : bins.stop + 1].sum(axis=1) / HANN_NOISE_BINS
    else:
        peaks = power[:, bins].max(axis=1)
    return quantile(peaks, _PEAK_QUANTILE)


def _summit(power: Floats, bins: slice) -> float:
    """The place of the highest of these bins, between bins where its neighbours show that."""
    top: int = bins.start + int(power[bins].argmax())
    if not 0 < top < len(power) - 1 or power[top - 1 : top + 2].min() <= 0:
        return top
    before, at, after = np.log(power[top - 1 : top + 2])
    return top + float(
        np.clip((after - before) / max(2 * (2 * at - before - after), 1e-9), -0.5, 0.5)
    )

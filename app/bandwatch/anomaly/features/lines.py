"""Lines: carriers that stand over their neighbourhood in a spectrum far finer than the cells."""

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Frame, Span
from bandwatch.anomaly.features.geometry import HANN_NOISE_BINS, Geometry
from bandwatch.anomaly.features.shapes import FloorDb
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import spectrogram

_LEAST_FFTS = 7
_GUARD_BINS, _FLANK_BINS = 1, 6
_PASSBAND_RANK, _DEAD_DB = 0.9, 40
_DC_BINS = 3  # on each side of 0 Hz, where the receiver's own offset comes and goes
_DYNAMIC_RANGE = 1e-8  # of the highest bin, under which rounding makes lines of its own
_LOWEST_DB = -3  # a valley between two signals is no further from being a line than noise is


def line_readings_db(frame: Frame, geometry: Geometry, floor_db: FloorDb) -> Floats:
    """(line bins,): each one's power over that of its higher flank, or NaN in a broken frame."""
    size, count = geometry.line_fft_size, frame.stop - frame.start
    if frame.bad_samples or count < geometry.frame_samples:
        return np.full(geometry.line_bins, np.nan, np.float32)
    if size == geometry.fft_size:
        power = 10 ** (floor_db / 10)
    else:
        ffts = max(_LEAST_FFTS, count // size)
        power = spectrogram(frame.block, Resolution(size), 1, ffts, dc=frame.dc_removed).mean[0]
    least = _dead_power(floor_db) * geometry.fft_size / size + _DYNAMIC_RANGE * power.max()
    contrast_db = _contrast_db(decibels(power + np.float32(least)))
    centre = len(power) // 2 * geometry.is_complex
    contrast_db[max(0, centre - _DC_BINS) : centre + _DC_BINS + 1] = 0
    return contrast_db


def measure_line(
    tuning: Tuning,
    expected_db: FloorDb,
    span: Span,
    origin_hz: float,
    heights_db: Floats,
    place: int,
) -> Detection:
    """`heights_db`, (line bins,), is over normal. The detection has no score yet."""
    geometry = tuning.geometry
    per_bin, lobe = geometry.line_bins // geometry.bins, np.arange(place - 1, place + 2)
    powers = np.maximum(10 ** (heights_db.take(lobe, mode="clip") / 10) - 1, 1e-6)
    position = float(np.average(lobe, weights=powers)) / per_bin
    peak_hz = origin_hz + tuning.offset_hz(position)
    band_hz = peak_hz - tuning.bin_hz, peak_hz + tuning.bin_hz
    over_floor = float(powers.sum()) / HANN_NOISE_BINS / per_bin
    level_dbfs = float(expected_db[min(round(position), geometry.bins - 1)] + decibels(over_floor))
    above_db = float(decibels(1 + over_floor))
    return Detection(
        *span, band_hz, band_hz, band_hz, True, level_dbfs, above_db, 0, peak_hz, level_dbfs
    )


def _dead_power(floor_db: FloorDb) -> float:
    """What a filter or a codec leaves under this is only rounding, whose changes mean nothing."""
    rank = int(_PASSBAND_RANK * len(floor_db))
    return float(10 ** ((np.partition(floor_db, rank)[rank] - _DEAD_DB) / 10))


@kernel
def _contrast_db(power_db: Floats) -> Floats:
    """Against the higher flank, so that the edge of a wide signal is no line."""
    count, reach = len(power_db), _GUARD_BINS + _FLANK_BINS
    contrast_db = np.zeros(count, np.float32)
    below, above = np.zeros((2, count - 2 * reach), np.float32)
    for step in range(_FLANK_BINS):
        lower, upper = power_db[step:], power_db[2 * reach - step :]
        for i in range(len(below)):
            below[i] += lower[i]
            above[i] += upper[i]
    for i in range(len(below)):
        contrast_db[reach + i] = max(
            power_db[reach + i] - max(below[i], above[i]) / _FLANK_BINS, _LOWEST_DB
        )
    return contrast_db

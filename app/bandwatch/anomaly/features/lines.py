"""Lines: carriers that stand over their neighbourhood in a spectrum far finer than the cells."""

from collections.abc import Sequence

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Frame, Span
from bandwatch.anomaly.features.geometry import HANN_NOISE_BINS, Geometry
from bandwatch.anomaly.features.shapes import FloorDb, FloorsDb, Readings
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels, from_decibels
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import spectrogram

_LEAST_FFTS = 7
_GUARD_BINS, _FLANK_BINS = 1, 6
_PASSBAND_RANK, _DEAD_DB = 0.9, 40
_DC_BINS = 3  # on each side of 0 Hz, where the receiver's own offset comes and goes
_DYNAMIC_RANGE = 1e-8  # of the highest bin, under which rounding makes lines of its own
_LOWEST_DB = -3  # a valley between two signals is no further from being a line than noise is


def line_readings_db(frames: Sequence[Frame], geometry: Geometry, floors_db: FloorsDb) -> Readings:
    """(frames, line bins): each one's power over its higher flank's, or NaN in a broken frame."""
    size, floors = geometry.line_fft_size, from_decibels(floors_db)
    power = floors
    if size != geometry.fft_size:
        resolution, ffts = Resolution(size), max(_LEAST_FFTS, geometry.frame_samples // size)
        power = np.concatenate(
            [spectrogram(f.block, resolution, 1, ffts, dc=f.dc_removed).mean for f in frames]
        )
    least = _dead_powers(floors) * geometry.fft_size / size + _DYNAMIC_RANGE * power.max(axis=1)
    contrasts_db = _contrasts_db(decibels(power + least[:, None]))
    centre = geometry.line_bins // 2 * geometry.is_complex
    contrasts_db[:, max(0, centre - _DC_BINS) : centre + _DC_BINS + 1] = 0
    contrasts_db[[f.stop - f.start - f.bad_samples < geometry.frame_samples for f in frames]] = (
        np.nan
    )
    return contrasts_db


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


def _dead_powers(floors: Floats) -> Floats:
    """What a filter or a codec leaves under these is only rounding, whose changes mean nothing."""
    rank = int(_PASSBAND_RANK * floors.shape[1])
    return np.asarray(np.partition(floors, rank, axis=1)[:, rank] * 10 ** (-_DEAD_DB / 10))


@kernel
def _contrasts_db(powers_db: Floats) -> Readings:
    """Against the higher flank, so that the edge of a wide signal is no line."""
    count, reach = powers_db.shape[1], _GUARD_BINS + _FLANK_BINS
    contrasts_db = np.zeros(powers_db.shape, np.float32)
    flanks_db = np.empty(count - _FLANK_BINS + 1, np.float32)
    for frame, power_db in enumerate(powers_db):
        for i in range(len(flanks_db)):
            total = np.float32(0)
            for step in range(_FLANK_BINS):
                total += power_db[i + step]
            flanks_db[i] = total / np.float32(_FLANK_BINS)
        contrast_db = contrasts_db[frame]
        for i in range(count - 2 * reach):
            higher_db = max(flanks_db[i], flanks_db[i + reach + _GUARD_BINS + 1])
            contrast_db[reach + i] = max(power_db[reach + i] - higher_db, np.float32(_LOWEST_DB))
    return contrasts_db

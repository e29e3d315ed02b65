"""Rows of a waterfall at any zoom."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.spectrogram import Rows
from bandwatch.parallel import ordered_map
from bandwatch.sources.source import Part, Spectra

SILENT_DB = -190  # at or under which there is no power at all: `decibels` gives that as -200

_FEW = 32  # up to which strided passes are quicker than a reduction
_SKETCHED_BLOCKS = 1024  # a longer stretch is previewed
_STEP_BLOCKS = 4
_RANGE_DB, _STOPBAND_DB = 60, 15


def waterfall(spectra: Spectra, start: int, row_samples: int, row_count: int) -> Rows:
    """Every sample goes into its row. A row with no good samples is NaN."""
    shape = row_count, spectra.bin_count
    total, weight = np.zeros(shape, np.float32), np.zeros((row_count, 1), np.float32)
    peak = np.full(shape, np.nan, np.float32)
    for reader, first, last in _pieces(spectra, start, row_samples, row_count):
        rows = slice((first - start) // row_samples, -(-(last - start) // row_samples))
        part = reader.analyse(first, last, rows.stop - rows.start)
        share = np.isfinite(part.mean[:, :1]) * np.float32((last - first) / len(part.mean))
        total[rows] += np.where(share > 0, part.mean, 0) * share
        weight[rows] += share
        np.fmax(peak[rows], part.peak, out=peak[rows])
    return Rows(total / np.where(weight > 0, weight, np.nan), peak)


class Sketch(NamedTuple):
    rows: Rows
    row_samples: int
    is_complete: bool  # whether every sample went into it


def sketch(spectra: Spectra, samples: range, most_rows: int) -> Sketch:
    """A picture of a stretch, in a few seconds at most."""
    row_samples = max(spectra.hop_samples, -(-len(samples) // most_rows))
    row_count = -(-len(samples) // row_samples)
    if (work := spectra.work(samples.start, row_samples, row_count)) > _SKETCHED_BLOCKS:
        return Sketch(spectra.preview(samples.start, row_samples, row_count), row_samples, False)
    step = max(1, int(row_count * _STEP_BLOCKS / max(work, _STEP_BLOCKS)))

    def draw(row: int) -> Rows:
        first = samples.start + row * row_samples
        return waterfall(spectra, first, row_samples, min(step, row_count - row))

    parts = zip(*ordered_map(draw, range(0, row_count, step)), strict=True)
    return Sketch(Rows(*map(np.concatenate, parts)), row_samples, True)


def shrink(values: Floats, factor: int, axis: int) -> Floats:
    """Keep the highest of each run, so that a thin carrier or a short burst survives."""
    if factor > _FEW:
        return np.fmax.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
    values = np.moveaxis(values, axis, 0)
    highest = values[::factor].copy(order="K")
    for offset in range(1, min(factor, len(values))):
        others = values[offset::factor]
        np.fmax(highest[: len(others)], others, out=highest[: len(others)])
    return np.moveaxis(highest, 0, axis)


def colour_levels_db(power_db: Floats) -> tuple[float, float]:
    """From just under the noise to the strongest signal. A filter's stopband is not the noise."""
    is_known = power_db > SILENT_DB
    if not is_known.any():
        return -100.0, 0.0
    highest_db, rows = power_db[is_known].max(), power_db[is_known.any(axis=1)]
    rows = rows[:: max(1, rows.size // 50_000) | 1]
    usual_db = np.median(np.nan_to_num(rows, nan=-200), axis=0)
    is_passed = usual_db >= np.quantile(usual_db, 0.6) - _STOPBAND_DB
    noise_db, signal_db = np.quantile(rows[(rows > SILENT_DB) & is_passed], (0.2, 0.97))
    high_db = max(np.clip(highest_db, noise_db + 22, noise_db + _RANGE_DB - 3), signal_db)
    return float(max(noise_db - 3, high_db - _RANGE_DB)), float(high_db)


def _pieces(spectra: Spectra, start: int, row_samples: int, row_count: int) -> Iterator[Part]:
    """Cut a range into blocks that cross no gap, each of whole rows or within one row."""
    for reader, first, last in spectra.parts(start, start + row_samples * row_count, row_samples):
        while first < last:
            into_row, room = (first - start) % row_samples, min(last - first, reader.block_samples)
            if into_row or room < row_samples:
                size = min(room, row_samples - into_row)
            else:
                size = room - room % row_samples
            yield reader, first, first + size
            first += size

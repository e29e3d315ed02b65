"""Rows of a waterfall at any zoom."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, spectrogram
from bandwatch.parallel import ordered_map
from bandwatch.sources.source import Source

BLOCK_SAMPLES = 1 << 20
PREVIEW_FFTS = 4
_SKETCHED_SAMPLES = 1 << 30


def waterfall(
    source: Source, start: int, row_samples: int, row_count: int, resolution: Resolution
) -> Rows:
    """Every sample goes into its row. A row with no good samples is NaN."""
    shape = row_count, resolution.bin_count(source.is_complex)
    total, weight = np.zeros(shape, np.float32), np.zeros((row_count, 1), np.float32)
    peak = np.full(shape, np.nan, np.float32)
    for first, last in pieces(source, start, start + row_samples * row_count, row_samples):
        rows = slice((first - start) // row_samples, -(-(last - start) // row_samples))
        part = analyse(source, first, last, resolution, rows.stop - rows.start)
        share = np.isfinite(part.mean[:, :1]) * np.float32((last - first) / len(part.mean))
        total[rows] += np.where(share > 0, part.mean, 0) * share
        weight[rows] += share
        np.fmax(peak[rows], part.peak, out=peak[rows])
    return Rows(total / np.where(weight > 0, weight, np.nan), peak)


def preview(
    source: Source, start: int, row_samples: int, row_count: int, resolution: Resolution
) -> Rows:
    """A few FFTs from each row: as quick for an hour as for a second, but it can miss a burst."""
    size, blocks = PREVIEW_FFTS * resolution.fft_size, {}
    for row in range(row_count):
        first = start + row * row_samples
        span = next(source.spans(first, first + max(row_samples, size)), None)
        if span and span[1] - span[0] >= size:
            blocks[row] = source.read_block(span[0], size)
    rows = blank_rows(row_count, resolution.bin_count(source.is_complex))
    if blocks:
        values = np.concatenate([block.values for block in blocks.values()])
        joined = replace(next(iter(blocks.values())), values=values)
        taken = spectrogram(joined, resolution, len(blocks), PREVIEW_FFTS, peak=True)
        rows.mean[list(blocks)], rows.peak[list(blocks)] = taken
    return rows


def sketch(
    source: Source, samples: range, most_rows: int, resolution: Resolution
) -> tuple[Rows, bool]:
    """A picture of a stretch in a few seconds at most, and whether every sample went into it."""
    row_samples = max(resolution.hop, -(-len(samples) // most_rows))
    row_count = -(-len(samples) // row_samples)
    if sum(b - a for a, b in source.spans(samples.start, samples.stop)) > _SKETCHED_SAMPLES:
        return preview(source, samples.start, row_samples, row_count, resolution), False
    step = max(1, 4 * BLOCK_SAMPLES // row_samples)

    def draw(row: int) -> Rows:
        first = samples.start + row * row_samples
        return waterfall(source, first, row_samples, min(step, row_count - row), resolution)

    parts = zip(*ordered_map(draw, range(0, row_count, step)), strict=True)
    return Rows(*map(np.concatenate, parts)), True


def blank_rows(row_count: int, bins: int) -> Rows:
    return Rows(*np.full((2, row_count, bins), np.nan, np.float32))


def shrink(values: Floats, factor: int, axis: int) -> Floats:
    """Keep the highest of each run, so that a thin carrier or a short burst survives."""
    values = np.moveaxis(values, axis, 0)
    highest = values[::factor].copy(order="K")
    for offset in range(1, min(factor, len(values))):
        others = values[offset::factor]
        np.fmax(highest[: len(others)], others, out=highest[: len(others)])
    return np.moveaxis(highest, 0, axis)


def colour_levels_db(power_db: Floats) -> tuple[float, float]:
    """From just under the noise to the strongest signal."""
    known = power_db[power_db > -190]
    if not len(known):
        return -100.0, 0.0
    low_db = float(np.quantile(known[:: max(1, len(known) // 20_000) | 1], 0.2)) - 3
    return low_db, float(np.clip(known.max(), low_db + 25, low_db + 60))


def pieces(source: Source, start: int, stop: int, row_samples: int) -> Iterator[tuple[int, int]]:
    """Cut a range into blocks that cross no gap, each of whole rows or within one row."""
    for first, last in source.spans(start, stop):
        while first < last:
            into_row, room = (first - start) % row_samples, min(last - first, BLOCK_SAMPLES)
            if into_row or room < row_samples:
                size = min(room, row_samples - into_row)
            else:
                size = room - room % row_samples
            yield first, first + size
            first += size


def analyse(
    source: Source,
    start: int,
    stop: int,
    resolution: Resolution,
    row_count: int,
    within: range = range(1 << 62),
) -> Rows:
    """Analyse one block, reaching into its neighbours so that overlap carries across the joins."""
    size = resolution.fft_size
    reach = max((size - resolution.hop) // 2, size - (stop - start))
    around = source.spans(max(within.start, start - reach), min(within.stop, stop + reach))
    first, last = next((span for span in around if span[1] > start), (start, stop))
    return spectrogram(source.read_block(first, last - first), resolution, row_count, peak=True)

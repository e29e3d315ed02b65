"""Rows of a waterfall at any zoom."""

from collections.abc import Iterator

import numpy as np

from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, spectrogram
from bandwatch.recordings.source import Source

BLOCK_SAMPLES = 1 << 20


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
    shape = row_count, resolution.bin_count(source.is_complex)
    rows = Rows(np.full(shape, np.nan, np.float32), np.full(shape, np.nan, np.float32))
    for row in range(row_count):
        first = start + row * row_samples
        if span := next(source.spans(first, first + row_samples), None):
            last = min(span[1], span[0] + 4 * resolution.fft_size)
            rows.mean[row : row + 1], rows.peak[row : row + 1] = analyse(
                source, span[0], last, resolution, 1
            )
    return rows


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

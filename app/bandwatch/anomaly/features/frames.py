"""Frames: the spectrogram pictures that a model scores one by one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.features.geometry import COLUMNS, ROWS, Geometry
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.sources.source import Source

Span = tuple[int, int]  # a first sample, and the one after the last


@dataclass(frozen=True)
class Frame:
    start: int
    stop: int
    power: Floats  # ROWS by bins. A row past a short tail's end, or of bad samples, is NaN.
    cells: Floats  # the same, averaged to ROWS by COLUMNS
    clipped_share: float
    bad_samples: int = 0  # in rows that hold NaN, Inf or one value throughout


def frame_spans(start: int, stop: int, geometry: Geometry) -> Iterator[Span]:
    """Cut part of one segment into frames. The last may be short."""
    for first in range(start, stop, geometry.frame_samples):
        yield first, min(first + geometry.frame_samples, stop)


def read_frame(source: Source, span: Span, geometry: Geometry) -> Frame:
    start, stop = span
    # A tail shorter than one FFT reaches back, as padding it would smear every steady carrier.
    first = max(min(start, stop - geometry.fft_size), source.segment_at(start).start)
    block = source.read_block(first, stop - first)
    converter = inspect(block)
    row_count = -(-(stop - start) // geometry.row_samples)
    # The DC offset belongs to the receiver and to the file's idea of zero, and not to the site.
    power = spectrogram(
        block, geometry.resolution, row_count, geometry.ffts_per_row, dc=converter.dc
    ).mean
    power[_is_flat(block.values.reshape(-1), row_count, block.values.shape[1])] = np.nan
    bad_samples = min(stop - start, int(np.isnan(power[:, 0]).sum()) * geometry.row_samples)
    if len(block) < geometry.fft_size:  # a whole segment too short to have a spectrum
        power[:] = np.nan
    if row_count < ROWS:
        power = np.pad(power, ((0, ROWS - row_count), (0, 0)), constant_values=np.nan)
    return Frame(start, stop, power, to_columns(power), converter.clipped_share, bad_samples)


@kernel
def _is_flat(values: NDArray[Any], row_count: int, components: int) -> Bools:
    """For each row, whether its samples are all alike, as when a recorder fills a loss with 0."""
    flat, count = np.ones(row_count, np.bool_), len(values) // components
    for row in range(row_count):
        for i in range(
            (row * count // row_count + 1) * components, (row + 1) * count // row_count * components
        ):
            if values[i] != values[i - components]:
                flat[row] = False
                break
    return flat


@kernel
def to_columns(power: Floats) -> Floats:
    width = power.shape[1] // COLUMNS
    cells = np.zeros((len(power), COLUMNS), np.float32)
    for row in range(len(power)):
        for offset in range(width):
            for column in range(COLUMNS):
                cells[row, column] += power[row, column * width + offset]
    return cells / np.float32(width)

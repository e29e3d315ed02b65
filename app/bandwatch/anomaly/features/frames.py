"""Frames: the spectrogram pictures that a model scores one by one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.features.geometry import COLUMNS, MOST_BINS, ROWS, Geometry
from bandwatch.anomaly.features.shapes import Cells, FrameCells, Spectrogram
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.scores import FRAME_FIELDS
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import Block
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.spectrogram import Rows, blank_rows, spectrogram
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source

Span = tuple[int, int]  # a first sample, and the one after the last

_READ_SAMPLES = 1 << 19  # at once, which still fit in the cache
_CUT_ROWS = 2  # beside a flat one, whose FFTs take in the step where the samples were cut off


@dataclass(frozen=True)
class Frame:
    start: int
    stop: int
    origin_hz: float  # the tuned frequency, or 0 where that is unknown
    power: Spectrogram  # a row past a short tail's end, or of bad samples, is NaN
    cells: FrameCells  # the same, with its bins averaged into columns
    block: Block
    clipped_share: float
    dc_power: float  # of the mean of its samples
    centre_power: float  # of all that is at 0 Hz: that mean, the noise, and any signal within a bin
    dc_removed: complex  # from them, before any FFT
    follows_gap: bool
    bad_samples: int  # in rows that hold NaN, Inf or one value throughout


def frame_spans(source: Source, tuning: Tuning, samples: range) -> Iterator[Span]:
    """The frames that begin among these samples and are at that tuning.

    They lie on a grid from each segment's first sample, so training, scanning and watching cut the
    same ones. One that meets the end of its segment, or of `samples`, is short.
    """
    size = tuning.geometry.frame_samples
    for start, stop in source.spans(samples.start, samples.stop):
        segment = source.segment_at(start)
        if tuning.fits(source, segment):
            for first in range(start + (segment.start - start) % size, stop, size):
                yield first, min(first + size, stop)


def frame_start(source: Source, sample: int, geometry: Geometry) -> int:
    """Of the frame that holds a sample. A recording that starts there scans as it did live."""
    return sample - (sample - source.segment_at(sample).start) % geometry.frame_samples


def is_mostly_blank(cells: Cells) -> Bools:
    """(frames,). With so few good rows, one burst would pass for the floor."""
    return np.asarray(np.isnan(cells[:, :, 0]).sum(axis=1) > ROWS // 2)


def read_frames(source: SampleSource, spans: Iterable[Span], geometry: Geometry) -> Iterator[Frame]:
    """Whole frames that adjoin are read together, as opening a file costs more than one does."""
    size = geometry.frame_samples
    for group in batched(spans, max(1, _READ_SAMPLES // size), strict=False):
        first, count = group[0][0], len(group) * size
        edges = range(first, min(first + count, source.segment_at(first).stop) + 1, size)
        if group != tuple(pairwise(edges)):
            yield from (read_frame(source, span, geometry) for span in group)
            continue
        block = source.read_block(first, count)
        for start, stop in group:
            own = Block(block.values[start - first : stop - first], block.zero, block.scale)
            yield _frame_of(source, (start, stop), own, geometry, keeps_dc=False)


def read_frame(
    source: SampleSource, span: Span, geometry: Geometry, *, keeps_dc: bool = False
) -> Frame:
    start, stop = span
    # A tail shorter than one FFT reaches back, as padding it would smear every steady carrier.
    first = max(min(start, stop - geometry.fft_size), source.segment_at(start).start)
    return _frame_of(source, span, source.read_block(first, stop - first), geometry, keeps_dc)


def _frame_of(
    source: SampleSource, span: Span, block: Block, geometry: Geometry, keeps_dc: bool
) -> Frame:
    (start, stop), segment, converter = span, source.segment_at(span[0]), inspect(block)
    row_count = -(-(stop - start) // geometry.row_samples)

    def spectra(dc: complex) -> Spectrogram:
        # The DC offset belongs to the receiver and to the file's idea of zero, and not to the site.
        rows = geometry.resolution, row_count, geometry.ffts_per_row
        return spectrogram(block, *rows, dc=0 if keeps_dc else dc).mean

    power = spectra(dc := converter.dc)
    is_dead = _dead_rows(block.values, power)
    if dead_rows := int(np.count_nonzero(is_dead)):
        if dead_rows < row_count:  # the offset is that of the samples which are left
            is_kept = ~is_dead[np.arange(len(block)) * row_count // len(block)]
            power = spectra(dc := inspect(replace(block, values=block.values[is_kept])).dc)
        power[is_dead] = np.nan
    centre_power = float(power[:, geometry.centre_bin][~is_dead].sum())
    centre_power /= max(1, row_count - dead_rows)
    if len(block) < geometry.fft_size:  # a whole segment too short to have a spectrum
        power[:] = np.nan
    if row_count < ROWS:
        power = np.pad(power, ((0, ROWS - row_count), (0, 0)), constant_values=np.nan)
    return Frame(
        start,
        stop,
        segment.origin_hz,
        power,
        to_columns(power),
        block,
        converter.clipped_share,
        abs(dc) ** 2,
        abs(dc) ** 2 + centre_power,
        0 if keeps_dc else dc,
        start == segment.start and any(source.gaps(range(start - 1, start + 1))),
        min(stop - start, dead_rows * geometry.row_samples),
    )


def frame_table(frames: Sequence[Frame]) -> NDArray[Any]:
    """Of FRAME_FIELDS, with what no model is needed for."""
    table = np.zeros(len(frames), FRAME_FIELDS)
    for name in ("start", "stop", "clipped_share", "bad_samples", "follows_gap"):
        table[name] = [getattr(frame, name) for frame in frames]
    return table


def frame_spectra(frames: Sequence[Frame]) -> Rows:
    """A row for each. Its peak is the highest of the frame's own rows."""
    spectra = blank_rows(len(frames), frames[0].power.shape[1])
    for index, frame in enumerate(frames):
        is_good = ~np.isnan(frame.power[:, 0])
        if len(power := frame.power if is_good.all() else frame.power[is_good]):
            spectra.mean[index], spectra.peak[index] = power.mean(axis=0), power.max(axis=0)
    return spectra


@kernel
def _dead_rows(samples: NDArray[Any], power: Spectrogram) -> Bools:
    """Those of NaN, or of samples that are all alike, as when a recorder fills a loss with 0."""
    values, (count, components), rows = samples.ravel(), samples.shape, len(power)
    is_dead = np.isnan(power[:, 0])
    for row in range(rows):
        first, stop = row * count // rows, (row + 1) * count // rows
        for i in range((first + 1) * components, stop * components):
            if values[i] != values[i - components]:
                break
        else:
            is_dead[max(0, row - _CUT_ROWS) : row + _CUT_ROWS + 1] = True
    return is_dead


@kernel
def to_columns(power: Floats) -> Floats:
    """(n, bins) power, averaged to (n, COLUMNS)."""
    cells = np.empty((len(power), COLUMNS), np.float32)

    def average(width: int) -> None:
        for row in range(len(power)):
            bins, columns = power[row], cells[row]
            for c in range(COLUMNS):
                total = np.float32(0)
                for offset in range(width):
                    total += np.float32(bins[c * width + offset])
                columns[c] = total / np.float32(width)

    if power.shape[1] == MOST_BINS:  # as at most rates; a constant width lets the loop vectorise
        average(MOST_BINS // COLUMNS)
    else:
        average(power.shape[1] // COLUMNS)
    return cells

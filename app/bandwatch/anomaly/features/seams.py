"""The join between two frames, where the FFT's window hides a short pulse from both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import Frame, to_columns
from bandwatch.anomaly.features.geometry import CLICK_ROWS, Geometry
from bandwatch.anomaly.features.pulses import WIDTHS
from bandwatch.arrays import Floats
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.sources.samples import SampleSource

_OVER_FLOOR, _OVER_FLANKS = 3.5, 2  # power ratios
_LATER_ROWS = 8  # in which keyed traffic would show again


def doubtful_seams(
    source: SampleSource, frames: Sequence[Frame], geometry: Geometry, floors: Floats
) -> set[int]:
    """The starts of those frames at which one FFT, across the join, holds something brief.

    `floors`, (frames, COLUMNS), is the power to expect.
    """
    half, size = geometry.frame_samples // 2, geometry.fft_size
    joined = [
        index
        for index, frame in enumerate(frames)
        if frame.start - half >= max(source.oldest, source.segment_at(frame.start).start)
        and frame.stop - frame.start >= half
    ]
    if not joined:
        return set()
    starts = np.array([frames[index].start for index in joined])
    # Each gives an FFT that ends before the join, and one that lies across it.
    ends = {f.stop: f.block.values[-3 * size // 2 :] for f in frames if len(f.block) >= 2 * size}
    pieces = []
    for frame in (frames[index] for index in joined):
        if frame.start not in ends:
            ends[frame.start] = source.read_block(frame.start - 3 * size // 2, 3 * size // 2).values
        pieces += [ends[frame.start], frame.block.values[: size // 2]]
    block = replace(frames[0].block, values=np.concatenate(pieces))
    power = spectrogram(
        block, geometry.resolution, 2 * len(joined), 1, dc=frames[0].dc_removed
    ).mean
    cells = to_columns(power)
    later = [frames[index].cells[CLICK_ROWS - 1 : _LATER_ROWS].max(axis=0) for index in joined]
    relative = np.stack([cells[::2], cells[1::2], later]) / floors[joined]
    before, seam, after = scipy.ndimage.uniform_filter1d(relative, WIDTHS[0])
    is_brief = (seam > _OVER_FLOOR) & (seam > _OVER_FLANKS * np.maximum(before, after))
    return set(starts[is_brief.any(axis=1)].tolist())

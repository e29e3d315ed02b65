"""The join between two frames, which hides a short pulse and makes one of a long burst's end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Frame, Span, to_columns
from bandwatch.anomaly.features.geometry import CLICK_ROWS, Geometry
from bandwatch.anomaly.features.pulses import WIDTHS
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import overlap
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.sources.samples import SampleSource

_OVER_FLOOR, _OVER_FLANKS = 3.5, 2  # power ratios
_LATER_ROWS = 8  # in which keyed traffic would show again
_STUB_ROWS = 8  # too little of a burst to know it by


class Seams:
    """What a frame across a join shows. `detect` gives the detections of any one frame."""

    def __init__(
        self, source: SampleSource, geometry: Geometry, detect: Callable[[Span], list[Detection]]
    ) -> None:
        self._source, self._half = source, geometry.frame_samples // 2
        self._across = cache(lambda join: detect((join - self._half, join + self._half)))
        self._stub = _STUB_ROWS * geometry.row_samples
        self.reach = CLICK_ROWS * geometry.row_samples

    def pulses(self, start: int) -> list[Detection]:
        """Those at a frame's start. They raise no frame's score."""
        return [
            replace(found, start=max(found.start, start), stop=max(found.stop, start + 1))
            for found in self._across(start)
            if start - self.reach <= found.start and found.stop <= start + self.reach
        ]

    def recheck(self, frame: Frame, detections: list[Detection]) -> list[Detection]:
        """A stub at a frame's edge scores no more than the signal that it was cut from."""
        checked = (replace(d, score=min(d.score, self._whole_score(frame, d))) for d in detections)
        return [found for found in checked if found.score or found.is_familiar]

    def _whole_score(self, frame: Frame, found: Detection) -> float:
        join = frame.start if found.start == frame.start else frame.stop
        is_stub = found.score and found.is_cut and found.length <= self._stub
        if not (is_stub and _is_unbroken(self._source, join, self._half)):
            return found.score
        return max(
            (
                whole.score
                for whole in self._across(join)
                if whole.start - self.reach < found.stop
                and found.start < whole.stop + self.reach
                and overlap(whole.band_hz, found.band_hz) > 0
            ),
            default=0,
        )


def _is_unbroken(source: SampleSource, join: int, reach: int) -> bool:
    first = join - reach
    return first >= source.oldest and join + reach <= source.segment_at(first).stop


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
        if _is_unbroken(source, frame.start, half) and frame.stop - frame.start >= half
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

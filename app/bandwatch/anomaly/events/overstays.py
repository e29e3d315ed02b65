"""Transmitters that are stuck on in a channel which the site uses.

Each frame of one passes for the site's traffic, and only its length gives it away.
"""

import math
from collections.abc import Iterator

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.attribution import TRESPASS_SCORE
from bandwatch.anomaly.features.excess import plateau
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.features.geometry import COLUMNS, HANN_NOISE_BINS, LINE_BINS
from bandwatch.anomaly.features.occupancy import pause_frames
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats, Ints, runs
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

_TIMES_LONGEST, _LEAST_S = 10, 2.0  # a short session seldom holds the site's longest transmission
_FRAMES_PER_IDLE = 9  # under which it is busy traffic, and not one transmission


class Overstays:
    def __init__(self, tuning: Tuning, longest_frames: Floats) -> None:
        self._tuning, self._longest_frames = tuning, longest_frames
        self._most_frames = np.maximum(_TIMES_LONGEST * longest_frames, _LEAST_S / tuning.frame_s)
        self._pause_frames = pause_frames(tuning.frame_s)
        # Of each column's transmission: its frames, its idle ones, those just now, and its start.
        self._counts = np.zeros((4, COLUMNS), np.int64)
        self._frames, _, self._idle, self._since = self._counts

    def add(self, start: int, occupancy: Floats) -> None:
        """(COLUMNS,): 1 or 0; or NaN where a signal that was found may be the cause."""
        _follow(occupancy, start, self._pause_frames, *self._counts)

    def start_afresh(self) -> None:
        self._frames[:] = 0

    @property
    def has_any(self) -> bool:
        return bool((self._frames > self._most_frames).any())

    def is_busier(self, column: int) -> bool:
        """Whether what is on there has already outlasted all that was in the normal session."""
        return bool(self._frames[column] > self._longest_frames[column] > 0)

    def detections(self, span: Span, added: Floats, normal: Floats) -> Iterator[Detection]:
        """`added`, (bins,), is the power that has lately stood over `normal`."""
        tuning, times, excess = self._tuning, self._frames / self._most_frames, added / normal
        per_column, taken = tuning.geometry.bins_per_column, 0
        for first, stop in (runs((times > 1) & (self._idle == 0)) * per_column).tolist():
            top = first + int(excess[first:stop].argmax())
            if top < taken or excess[top] <= 0:
                continue
            bins = plateau(excess, top)
            taken, column = bins.stop, top // per_column
            power = added[max(0, bins.start - 1) : bins.stop + 1].sum() / HANN_NOISE_BINS
            peak = power if bins.stop - bins.start <= LINE_BINS else added[top]
            low_hz, high_hz, peak_hz = (
                tuning.band_hz[0] + tuning.bin_hz * place
                for place in (bins.start, bins.stop, top + 0.5)
            )
            band_hz = low_hz, high_hz
            yield Detection(
                *span,
                band_hz,
                band_hz,
                band_hz,
                True,
                float(decibels(peak)),
                float(decibels(1 + excess[bins].mean())),
                TRESPASS_SCORE + math.log10(times[column]),
                peak_hz,
                float(decibels(power)),
                since=int(self._since[column]),
            )


@kernel
def _follow(
    occupancy: Floats, start: int, pause: int, frames: Ints, paused: Ints, idle: Ints, since: Ints
) -> None:
    for c in range(COLUMNS):
        if occupancy[c] == 1:
            if not frames[c]:
                since[c], paused[c] = start, 0
            frames[c], idle[c] = frames[c] + 1, 0
        elif occupancy[c] == 0:
            idle[c], paused[c] = idle[c] + 1, paused[c] + 1
            frames[c] *= idle[c] <= pause and _FRAMES_PER_IDLE * paused[c] <= frames[c]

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
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats, runs
from bandwatch.dsp.block import decibels

_TIMES_LONGEST, _LEAST_S = 10, 2.0  # a short session seldom holds the site's longest transmission


class Overstays:
    def __init__(self, tuning: Tuning, longest_frames: Floats) -> None:
        self._tuning = tuning
        self._most_frames = np.maximum(_TIMES_LONGEST * longest_frames, _LEAST_S / tuning.frame_s)
        self._frames, self._since = np.zeros(COLUMNS), np.zeros(COLUMNS, np.int64)

    def add(self, stop: int, occupancy: Floats) -> None:
        """(COLUMNS,): 1 or 0; or NaN where a signal that was found may be the cause."""
        self._frames += occupancy == 1
        is_free = occupancy == 0
        self._frames[is_free], self._since[is_free] = 0, stop

    def start_afresh(self, start: int) -> None:
        self._frames[:], self._since[:] = 0, start

    @property
    def has_any(self) -> bool:
        return bool((self._frames > self._most_frames).any())

    def detections(self, span: Span, added: Floats, normal: Floats) -> Iterator[Detection]:
        """`added`, (bins,), is the power that has lately stood over `normal`."""
        tuning, times, excess = self._tuning, self._frames / self._most_frames, added / normal
        per_column, taken = tuning.geometry.bins_per_column, 0
        for first, stop in (runs(times > 1) * per_column).tolist():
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

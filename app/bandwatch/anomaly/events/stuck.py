"""Transmitters that are stuck on in a channel which the site uses.

Each frame of one passes for the site's traffic, and only its length gives it away.
"""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.attribution import TRESPASS_SCORE
from bandwatch.anomaly.features.excess import plateau
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.features.geometry import HANN_NOISE_BINS, LINE_BINS
from bandwatch.anomaly.features.normal_floor import run_around
from bandwatch.anomaly.features.occupancy import ChannelUse, NormalOccupancy
from bandwatch.anomaly.features.shapes import FloorDb
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats, runs
from bandwatch.dsp.bands import overlap, width
from bandwatch.dsp.block import decibels, from_decibels

_TIMES_LONGEST, _LEAST_S = 10, 2.0  # a short session seldom holds the site's longest transmission
_KEPT_FRAMES, _MEASURED_FRAMES = 512, 32  # the latest, and those among them that give a level
_HUMP_DB, _STRONG_DB = 1, 6  # a line that traffic can leave, and one that its own skirts upset
_IMAGE_DB = 20  # under a transmission, from which what began with it is its image or its skirt


class StuckTransmitters:
    """Takes every frame in order."""

    def __init__(self, tuning: Tuning, normal: NormalOccupancy, step_frames: int) -> None:
        self._tuning, self._normal, self._use = tuning, normal, ChannelUse(tuning.frame_s)
        self._most_frames = np.maximum(
            _TIMES_LONGEST * normal.longest_frames, _LEAST_S / tuning.frame_s
        )
        self._step_frames, self._count = step_frames, 0
        self._latest = deque[tuple[float, FloorDb]](maxlen=_KEPT_FRAMES)  # levels and floors

    def start_afresh(self) -> None:
        self._use.start_afresh()

    def add(
        self, span: Span, level_db: float, floor_db: FloorDb, occupancy: Floats, is_clipped: bool
    ) -> list[Detection]:
        """Once in each step, those that have been on for too long."""
        self._use.add(occupancy, span[0])
        self._latest.append((level_db, floor_db))
        self._count += 1
        if self._count % self._step_frames:
            return []
        times = self._use.frames / self._most_frames
        measured = (
            self._measured(span, slice(a, b), TRESPASS_SCORE + math.log10(times[a:b].max()))
            for a, b in runs((times > 1) & (occupancy == 1)).tolist()
        )
        found = list[Detection]()
        for each in sorted(filter(None, measured), key=lambda each: -each.peak_dbfs):
            if not any(self._comes_of(each, stronger, is_clipped) for stronger in found):
                found.append(each)
        return found

    def checked(self, line: Detection) -> Detection | None:
        """A line of the averages, which a long transmission in its column makes unsound.

        A very faint one is then the hump of the traffic's spectrum. A strong one may be the
        transmission, whose skirts lift the flanks that a line is read against.
        """
        tuning, use, peak_hz = self._tuning, self._use, line.peak_hz or 0
        place = int((peak_hz - tuning.band_hz[0]) / tuning.bin_hz)
        column = min(place, tuning.geometry.bins - 1) // tuning.geometry.bins_per_column
        if line.above_normal_db < _HUMP_DB:
            return None if use.frames[column] > self._normal.longest_frames[column] > 0 else line
        is_long = use.frames >= self._step_frames
        if line.above_normal_db < _STRONG_DB or not is_long[column]:
            return line
        own = self._measured((line.start, line.stop), run_around(is_long, column), line.score)
        if (
            own is None
            or width(own.band_hz) > LINE_BINS * tuning.bin_hz
            or abs((own.peak_hz or 0) - peak_hz) > tuning.bin_hz
        ):
            return line  # what is on there is a neighbour
        band_hz = line.band_hz
        return replace(own, band_hz=band_hz, entry_hz=band_hz, exit_hz=band_hz, peak_hz=peak_hz)

    def _measured(self, span: Span, columns: slice, score: float) -> Detection | None:
        """What is on in these columns. Medians pass over its fades, and over bursts on it."""
        tuning, per_column = self._tuning, self._tuning.geometry.bins_per_column
        longest = columns.start + int(self._use.frames[columns].argmax())
        kept = list(self._latest)[-self._use.frames[longest] :]
        levels_db, floors_db = zip(*kept[:: len(kept) // _MEASURED_FRAMES + 1], strict=True)
        idle = from_decibels(self._normal.idle_db + np.median(levels_db))
        added = from_decibels(np.median(floors_db, axis=0)) - idle
        excess = np.zeros_like(added)  # or its band would reach over to a busy neighbour
        near = slice(max(0, columns.start - 1) * per_column, (columns.stop + 1) * per_column)
        excess[near] = added[near] / idle[near]
        if not excess[top := int(excess.argmax())] > 1:
            return None
        bins = plateau(excess, top)
        power = added[max(0, bins.start - 1) : bins.stop + 1].sum() / HANN_NOISE_BINS
        peak = power if bins.stop - bins.start <= LINE_BINS else added[top]
        low_hz, high_hz, peak_hz = (
            tuning.band_hz[0] + tuning.bin_hz * place
            for place in (bins.start, bins.stop, top + 0.5)
        )
        band_hz = low_hz, high_hz
        return Detection(
            *span,
            band_hz,
            band_hz,
            band_hz,
            True,
            float(decibels(peak)),
            float(decibels(1 + excess[bins].mean())),
            score,
            peak_hz,
            float(decibels(power)),
            since=int(self._use.since[longest]),
        )

    def _comes_of(self, found: Detection, stronger: Detection, is_clipped: bool) -> bool:
        is_later = found.first_sample >= stronger.first_sample
        is_product = is_clipped or stronger.peak_dbfs - found.peak_dbfs > _IMAGE_DB
        is_together = found.first_sample - stronger.first_sample <= self._step_frames * (
            self._tuning.geometry.frame_samples
        )
        return overlap(found.band_hz, stronger.band_hz) > 0 or (
            is_later and is_together and is_product
        )

"""Lines that only an average flags, but that are plain in the floor.

Such is a transmitter stuck on in a channel that the site uses: each frame of it passes for traffic.
Its own skirts lift the flanks that a line is read against, so it has to be measured here.
"""

from dataclasses import replace

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.geometry import HANN_NOISE_BINS
from bandwatch.anomaly.features.shapes import FloorDb
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels, from_decibels

_PLAIN_DB = 6  # over the idle floor
_OWN_DB = 3  # a line that reads lower is not what fills the floor there, on a crowded band
_PLAIN_SHARE = 1 / 3  # of a step's frames, since it may end within the step


class PlainLines:
    """Holds the floors of one step of frames, and since when each bin has been plain."""

    def __init__(self, floor_db: FloorDb) -> None:
        self._normal_db = floor_db
        self._frames = list[tuple[float, FloorDb]]()  # each one's level and floor
        self._since = np.zeros(len(floor_db), np.int64)

    def add(self, stop: int, level_db: float, floor_db: FloorDb) -> None:
        self._frames.append((level_db, floor_db))
        self._since[floor_db < self._normal_db + (level_db + _PLAIN_DB)] = stop

    def end_step(self) -> None:
        self._frames.clear()

    def spectra(self) -> tuple[Floats, Floats]:
        """(bins,) each: the power over normal in most of this step, and normal's own."""
        levels_db, floors_db = map(np.array, zip(*self._frames, strict=True))
        normal = from_decibels(self._normal_db + levels_db[:, None])
        return np.median(from_decibels(floors_db) - normal, axis=0), np.median(normal, axis=0)

    def measured(self, line: Detection, place: int) -> Detection:
        """`place` is its bin of the floor."""
        lobe = slice(max(0, place - 1), place + 2)
        heard_db = np.array([floor_db[lobe] for _, floor_db in self._frames])
        normal_db = np.array([self._normal_db[lobe] + level for level, _ in self._frames])
        is_plain = (heard_db - normal_db).max(axis=1) >= _PLAIN_DB
        if is_plain.mean() < _PLAIN_SHARE or line.above_normal_db < _OWN_DB:
            return line
        added = (from_decibels(heard_db) - from_decibels(normal_db))[is_plain].sum(axis=1)
        power = float(np.median(added)) / HANN_NOISE_BINS  # which passes over the traffic's bursts
        level_dbfs = float(decibels(power))
        above_db = float(decibels(1 + power / from_decibels(normal_db).mean()))
        # One that is only just plain comes and goes, and began before it last came.
        is_unbroken = is_plain.all() and above_db > 2 * _PLAIN_DB
        return replace(
            line,
            peak_dbfs=level_dbfs,
            power_dbfs=level_dbfs,
            above_normal_db=above_db,
            since=int(self._since[lobe].min()) if is_unbroken else line.since,
        )

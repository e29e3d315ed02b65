"""Which columns a frame's floor shows to be in use, and for how long that lasts at a site."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, LINE_BINS
from bandwatch.anomaly.features.shapes import FloorDb, FloorsDb, LevelsDb
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import from_decibels

ENDLESS_FRAMES = 1e9  # where the session does not show how long a transmission can be

_IDLE_RANK = 0.05  # of the frames. On a busy channel the normal floor is the traffic's own level.
_OCCUPIED = 4  # times the idle floor
_PAUSE_S = 0.25  # a fade or a dropout up to this long does not end a transmission
_NEARBY_COLUMNS = 2


@dataclass(frozen=True)
class NormalOccupancy:
    idle_db: FloorDb
    longest_frames: Floats  # (COLUMNS,) of a transmission there or close by

    @classmethod
    def fit(
        cls, floors_db: FloorsDb, levels_db: LevelsDb, continues: Bools, frame_s: float
    ) -> Self:
        idle_db = np.quantile(floors_db - levels_db[:, None], _IDLE_RANK, axis=0).astype(np.float32)
        # A warming receiver moves the site's steady carriers a little.
        idle_db = scipy.ndimage.maximum_filter1d(idle_db, 2 * LINE_BINS + 1)
        is_occupied = cls(idle_db, np.zeros(0)).occupied(floors_db, levels_db)
        return cls(idle_db, longest_frames(is_occupied, continues, pause_frames(frame_s)))

    def occupied(self, floors_db: FloorsDb, levels_db: LevelsDb) -> Bools:
        """(frames, COLUMNS). Less gain lowers the noise but not a receiver's spurs."""
        expected_db = self.idle_db + np.maximum(levels_db, 0)[:, None]
        return np.asarray(to_columns(from_decibels(floors_db - expected_db)) > _OCCUPIED)


def pause_frames(frame_s: float) -> int:
    """With one more, since a frame that a pause only touches reads as idle."""
    return round(_PAUSE_S / frame_s) + 1


def longest_frames(is_occupied: Bools, continues: Bools, pause: int) -> Floats:
    """(COLUMNS,) of occupied frames; where there were none, the most of anywhere.

    `continues`, (frames,), says which run on into the next. Breaks cut transmissions short, so the
    mean length that the count of their ends implies stands in where it is longer.
    """
    run, idle, longest, ends = np.zeros((4, COLUMNS))
    for row, goes_on in zip(is_occupied, continues, strict=True):
        run, idle = run + row, (idle + 1) * ~row
        longest, has_ended = np.maximum(longest, run), (run > 0) & (idle > pause)
        ends, run = ends + has_ended, run * ~has_ended * goes_on
    # A stray frame at a signal's edge needs no end of its own.
    ends = scipy.ndimage.maximum_filter1d(ends, 2 * _NEARBY_COLUMNS + 1)
    means = is_occupied.sum(axis=0) / np.maximum(ends, 1 / ENDLESS_FRAMES)
    longest = np.minimum(np.maximum(longest, means), ENDLESS_FRAMES)
    longest = scipy.ndimage.maximum_filter1d(longest, 2 * _NEARBY_COLUMNS + 1)
    return np.where(longest > 0, longest, longest.max()).astype(np.float32)

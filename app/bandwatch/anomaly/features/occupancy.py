"""Which columns a frame's floor shows to be in use, and for how long that lasts at a site."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, LINE_BINS
from bandwatch.anomaly.features.shapes import FloorDb, FloorsDb, LevelsDb
from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.dsp.block import from_decibels
from bandwatch.dsp.kernel import kernel

ENDLESS_FRAMES = 1e9  # where the session does not show how long a transmission can be

_IDLE_RANK = 0.05  # of the frames. On a busy channel the normal floor is the traffic's own level.
_OCCUPIED = 4  # times the idle floor
_PAUSE_S = 0.25  # a fade or a dropout up to this long does not end a transmission
_FRAMES_PER_IDLE = 9  # under which it is busy traffic, and not one transmission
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
        is_occupied = occupied(floors_db, levels_db, idle_db)
        return cls(idle_db, longest_frames(is_occupied, continues, frame_s))


class ChannelUse:
    """Follows the transmission in each column, from frame to frame."""

    def __init__(self, frame_s: float) -> None:
        # With one more, since a frame that a pause only touches reads as idle.
        self._pause_frames = round(_PAUSE_S / frame_s) + 1
        self._counts = np.zeros((4, COLUMNS), np.int64)
        self.frames, self.since = self._counts[:2]  # in which it was on, and its first sample

    def add(self, occupancy: Floats, start: int = 0) -> None:
        """(COLUMNS,): 1 or 0; or NaN where a signal that was found may be the cause."""
        _follow(occupancy, start, self._pause_frames, *self._counts)

    def start_afresh(self) -> None:
        self.frames[:] = 0


def occupied(floors_db: FloorsDb, levels_db: LevelsDb, idle_db: FloorDb) -> Floats:
    """(frames, COLUMNS) of 1 and 0. Less gain lowers the noise but not a receiver's spurs."""
    expected_db = idle_db + np.maximum(levels_db, 0)[:, None]
    return (to_columns(from_decibels(floors_db - expected_db)) > _OCCUPIED).astype(np.float32)


def longest_frames(occupancy: Floats, continues: Bools, frame_s: float) -> Floats:
    """(COLUMNS,) of occupied frames; where there were none, the most of anywhere.

    `continues`, (frames,), says which run on into the next. Breaks cut transmissions short, so the
    mean length that the count of their ends implies stands in where it is longer.
    """
    use, (longest, ends) = ChannelUse(frame_s), np.zeros((2, COLUMNS))
    for row, goes_on in zip(occupancy, continues, strict=True):
        was_on = use.frames > 0
        use.add(row)
        longest, ends = np.maximum(longest, use.frames), ends + (was_on & (use.frames == 0))
        if not goes_on:
            use.start_afresh()
    # A stray frame at a signal's edge needs no end of its own.
    ends = scipy.ndimage.maximum_filter1d(ends, 2 * _NEARBY_COLUMNS + 1)
    means = occupancy.sum(axis=0) / np.maximum(ends, 1 / ENDLESS_FRAMES)
    longest = np.minimum(np.maximum(longest, means), ENDLESS_FRAMES)
    longest = scipy.ndimage.maximum_filter1d(longest, 2 * _NEARBY_COLUMNS + 1)
    return np.where(longest > 0, longest, longest.max()).astype(np.float32)


@kernel
def _follow(
    occupancy: Floats, start: int, pause: int, frames: Ints, since: Ints, paused: Ints, idle: Ints
) -> None:
    """`paused` counts all of a transmission's idle frames, and `idle` those just now."""
    for c in range(COLUMNS):
        if occupancy[c] == 1:
            if not frames[c]:
                since[c], paused[c] = start, 0
            frames[c], idle[c] = frames[c] + 1, 0
        elif occupancy[c] == 0:
            idle[c], paused[c] = idle[c] + 1, paused[c] + 1
            frames[c] *= idle[c] <= pause and _FRAMES_PER_IDLE * paused[c] <= frames[c]

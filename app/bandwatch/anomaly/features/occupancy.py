"""Which columns a frame's floor shows to be in use, and for how long that lasts at a site."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS
from bandwatch.anomaly.features.shapes import FloorDb, FloorsDb, LevelsDb
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import from_decibels

ENDLESS_FRAMES = 1e9  # where the session does not show how long a transmission can be

_OCCUPIED = 4  # times the normal floor
_NEARBY_COLUMNS = 2


def occupied(floors_db: FloorsDb, levels_db: LevelsDb, normal_db: FloorDb) -> Bools:
    """(frames, COLUMNS). Less gain lowers the noise but not a receiver's spurs."""
    expected_db = normal_db + np.maximum(levels_db, 0)[:, None]
    return np.asarray(to_columns(from_decibels(floors_db - expected_db)) > _OCCUPIED)


def longest_frames(is_occupied: Bools, continues: Bools) -> Floats:
    """(COLUMNS,): of a transmission there or close by; or anywhere, where there was none.

    `continues`, (frames,), says which run on into the next. Breaks cut transmissions short, so the
    mean length that the count of their ends implies stands in where it is longer.
    """
    run, longest = np.zeros((2, COLUMNS))
    for row, goes_on in zip(is_occupied, continues, strict=True):
        run = (run + 1) * row
        longest, run = np.maximum(longest, run), run * goes_on
    ends = np.sum(is_occupied[:-1] & ~is_occupied[1:] & continues[:-1, None], axis=0)
    # A stray frame at a signal's edge needs no end of its own.
    ends = scipy.ndimage.maximum_filter1d(ends, 2 * _NEARBY_COLUMNS + 1)
    means = is_occupied.sum(axis=0) / np.maximum(ends, 1 / ENDLESS_FRAMES)
    longest = np.minimum(np.maximum(longest, means), ENDLESS_FRAMES)
    longest = scipy.ndimage.maximum_filter1d(longest, 2 * _NEARBY_COLUMNS + 1)
    return np.where(longest > 0, longest, longest.max()).astype(np.float32)

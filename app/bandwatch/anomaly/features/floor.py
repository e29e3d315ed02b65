"""The floor: what is left in each bin when the bursts are taken away.

It holds the noise and every steady signal. Averaging a whole frame makes it exact enough to show
a carrier or a jammer far too weak to see in any one cell.
"""

import math
from collections.abc import Sequence

import numpy as np

from bandwatch.anomaly.features.frames import Frame, to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, ROWS, Geometry
from bandwatch.anomaly.features.shapes import (
    Cells,
    FloorsDb,
    FrameCells,
    Spectrogram,
)
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels, from_decibels
from bandwatch.dsp.kernel import kernel

_DOUBTFUL_BUSY_SHARE = 1 / 3  # of a column's rows, at which its floor is trusted by half
_LEAST_QUIET_ROWS = 11
_QUIET_SIGMAS = 3.5  # a row within this of the level is noise
_CLIMBS = 4  # by when the level has stopped rising
_ROUGH_SPREAD = 0.3  # cells that spread more than this are judged over more columns


def measure_floors_db(
    frames: Sequence[Frame], geometry: Geometry, dc_limits: Sequence[float] = (math.inf,)
) -> FloorsDb:
    """A line at 0 Hz is left out, unless its power is over its frame's limit."""
    floors = np.array([_quiet_mean(f.power, f.cells, geometry.cell_spread) for f in frames])
    # A strong burst near 0 Hz upsets the removal of DC, and leaves a line there.
    centre = geometry.centre_bin
    is_own, beside = ~(floors[:, centre] > dc_limits), floors[:, [abs(centre - 2), centre + 2]]
    floors[is_own, max(0, centre - 1) : centre + 2] = beside[is_own].mean(axis=1, keepdims=True)
    return decibels(floors)


def trust_in_floor(cells: Cells, floors_db: FloorsDb, geometry: Geometry) -> Floats:
    """(frames, bins), 0 to 1. Under heavy traffic few rows are quiet, and faint bursts leak in."""
    floors = to_columns(from_decibels(floors_db))
    busy_share = _share_over(cells, floors * np.float32(geometry.noise_top))
    doubt = (1 / _DOUBTFUL_BUSY_SHARE * busy_share) ** 2
    return np.repeat(1 / (1 + doubt), geometry.bins_per_column, axis=1)


@kernel
def _share_over(cells: Cells, limits: Floats) -> Floats:
    """(frames, COLUMNS): of each column's rows."""
    counts = np.zeros(limits.shape, np.float32)
    for frame in range(len(cells)):
        count, limit = counts[frame], limits[frame]
        for row in cells[frame]:
            for c in range(len(count)):
                count[c] += np.float32(row[c] > limit[c])
    return counts / np.float32(ROWS)


@kernel
def _quiet_mean(power: Spectrogram, cells: FrameCells, cell_spread: float) -> Floats:
    """(bins,) power: each bin's mean over the rows in which its neighbourhood is quiet.

    A fixed share of the quietest rows would read higher whenever the band is busier. Instead, a
    level climbs from the quietest rows until it has taken in the noise and no more.
    """
    reach = 2 if cell_spread < _ROUGH_SPREAD else 5
    nearby = np.zeros((ROWS, COLUMNS), np.float32)
    padded = np.empty(COLUMNS + 2 * reach, np.float32)
    lowest = np.full((_LEAST_QUIET_ROWS, COLUMNS), np.inf, np.float32)
    for row in range(ROWS):
        heard, near, least = cells[row], nearby[row], lowest[row % _LEAST_QUIET_ROWS]
        for c in range(reach):
            padded[c], padded[reach + COLUMNS + c] = heard[c], heard[COLUMNS - reach + c]
        inner = padded[reach:]
        for c in range(COLUMNS):
            inner[c] = heard[c]
        for offset in range(2 * reach + 1):
            shifted = padded[offset:]
            for c in range(COLUMNS):
                near[c] += shifted[c]
        for c in range(COLUMNS):
            least[c] = near[c] if near[c] < least[c] else least[c]
    # The highest of several interleaved minima: a row or two of quiet do not make a floor.
    level = np.zeros(COLUMNS, np.float32)
    for least in lowest:
        for c in range(COLUMNS):
            level[c] = least[c] if level[c] < least[c] < np.inf else level[c]

    margin = np.float32(1 + _QUIET_SIGMAS * cell_spread / np.sqrt(2 * reach + 1))
    limit = level * margin
    for _ in range(_CLIMBS):
        total, count = np.zeros(COLUMNS, np.float32), np.zeros(COLUMNS, np.float32)
        for near in nearby:
            for c in range(COLUMNS):
                quiet = near[c] <= limit[c]
                total[c] += near[c] if quiet else np.float32(0)
                count[c] += np.float32(quiet)
        limit = total / count * margin

    width = power.shape[1] // COLUMNS
    floor, count = np.zeros(power.shape[1], np.float32), np.zeros(COLUMNS, np.float32)
    for row in range(ROWS):
        near, loud, first = nearby[row], 0, 0
        for c in range(COLUMNS):
            count[c] += np.float32(near[c] <= limit[c])
            loud += not near[c] <= limit[c]
        # Each run of quiet columns is added in one loop, and most rows are a single run.
        for stop in range(0 if loud else COLUMNS, COLUMNS + 1):
            if stop == COLUMNS or not near[stop] <= limit[stop]:
                if stop > first:
                    heard, total = power[row][first * width : stop * width], floor[first * width :]
                    for i in range(len(heard)):
                        total[i] += heard[i]
                first = stop + 1
    for c in range(COLUMNS):
        for i in range(c * width, (c + 1) * width):
            floor[i] /= count[c]
    return floor

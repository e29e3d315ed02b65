"""The floor: what is left in each bin when the bursts are taken away.

It holds the noise and every steady signal. Averaging a whole frame makes it exact enough to show
a carrier or a jammer far too weak to see in any one cell.
"""

import math

import numpy as np

from bandwatch.anomaly.features.frames import Frame, to_columns
from bandwatch.anomaly.features.geometry import ROWS, Geometry
from bandwatch.anomaly.features.shapes import (
    Cells,
    FloorDb,
    FloorsDb,
    FrameCells,
    Spectrogram,
)
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

_DOUBTFUL_BUSY_SHARE = 1 / 3  # of a column's rows, at which its floor is trusted by half
_LEAST_QUIET_ROWS = 11
_QUIET_SIGMAS = 3.5  # a row within this of the level is noise
_CLIMBS = 4  # by when the level has stopped rising
_ROUGH_SPREAD = 0.3  # cells that spread more than this are judged over more columns


def measure_floor_db(frame: Frame, geometry: Geometry, dc_limit: float = math.inf) -> FloorDb:
    """A line at 0 Hz is left out, unless its power is over `dc_limit`."""
    floor = _quiet_mean(frame.power, frame.cells, geometry.cell_spread)
    # A strong burst near 0 Hz upsets the removal of DC, and leaves a line there.
    centre = len(floor) // 2 * geometry.is_complex
    if not floor[centre] > dc_limit:
        floor[max(0, centre - 1) : centre + 2] = floor[[abs(centre - 2), centre + 2]].mean()
    return decibels(floor)


def centre_power(frame: Frame, geometry: Geometry) -> float:
    """Of all that is at 0 Hz: the DC offset, the noise, and any signal within a bin."""
    return frame.dc_power + float(frame.power[:, geometry.bins // 2 * geometry.is_complex].mean())


def trust_in_floor(cells: Cells, floors_db: FloorsDb, geometry: Geometry) -> Floats:
    """(frames, bins), 0 to 1. Under heavy traffic few rows are quiet, and faint bursts leak in."""
    floors = to_columns(10 ** (floors_db / 10))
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
    columns = cells.shape[1]
    reach = 2 if cell_spread < _ROUGH_SPREAD else 5
    nearby = np.zeros((ROWS, columns), np.float32)
    padded = np.empty(columns + 2 * reach, np.float32)
    lowest = np.full((_LEAST_QUIET_ROWS, columns), np.inf, np.float32)
    for row in range(ROWS):
        padded[:reach], padded[-reach:] = cells[row, :reach], cells[row, -reach:]
        padded[reach:-reach] = cells[row]
        for offset in range(2 * reach + 1):
            for c in range(columns):
                nearby[row, c] += padded[c + offset]
        least = lowest[row % _LEAST_QUIET_ROWS]
        for c in range(columns):
            least[c] = nearby[row, c] if nearby[row, c] < least[c] else least[c]
    # The highest of several interleaved minima: a row or two of quiet do not make a floor.
    level = np.zeros(columns, np.float32)
    for least in lowest:
        for c in range(columns):
            level[c] = least[c] if level[c] < least[c] < np.inf else level[c]

    margin = np.float32(1 + _QUIET_SIGMAS * cell_spread / np.sqrt(2 * reach + 1))
    for _ in range(_CLIMBS):
        total, count = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
        for row in range(ROWS):
            for c in range(columns):
                quiet = nearby[row, c] <= level[c] * margin
                total[c] += nearby[row, c] if quiet else np.float32(0)
                count[c] += np.float32(quiet)
        level = total / count

    width = power.shape[1] // columns
    floor, count, limit = np.zeros(power.shape[1], np.float32), np.zeros_like(level), level * margin
    for row in range(ROWS):
        heard, loud = power[row], 0
        for c in range(columns):
            count[c] += np.float32(nearby[row, c] <= limit[c])
            loud += not nearby[row, c] <= limit[c]
        if not loud:  # as most rows are, and then the loop vectorises
            for i in range(len(floor)):
                floor[i] += heard[i]
            continue
        for c in range(columns):
            if nearby[row, c] <= limit[c]:
                for i in range(c * width, (c + 1) * width):
                    floor[i] += heard[i]
    return np.asarray(floor / np.repeat(count, width), np.float32)

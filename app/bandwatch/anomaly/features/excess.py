"""Array work on a frame's excess: its power over the normal floor, less 1."""

import numpy as np

from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.features.shapes import Spectrogram
from bandwatch.arrays import Floats, quantile
from bandwatch.dsp.kernel import kernel

_DROWNING = 3  # times a steady carrier's power: more than it fades or flutters by

_SIGMAS_PER_MEDIAN_STEP = 1.05  # of normal noise, for the steps between neighbours
_LINE_SIGMAS, _LINE_OVER_MEAN, _LINE_SEARCH_BINS = 6, 3, 32  # a peak that is a line of its own
# A plateau ends at a tenth of its height; in noise at two sigmas, but at no more than half.
_LOWEST_EDGE, _EDGE_SIGMAS, _HIGHEST_EDGE = 10, 2, 2
_PULL_SIGMAS = 3  # the most that one bin can pull an edge
_REFINEMENTS = 3

_PEDESTAL_BINS = 24  # the least that one reaches on either side
_PEDESTAL_DEPTH = 1e-3  # of the signal on it: an oscillator's own phase noise lies lower
_FLAT_RATIO, _OFF_CENTRE = 2, 0.06  # from beside the signal to further out; of its width


def median_spectrum(rows: Spectrogram) -> Floats:
    """(bins,). Sorting is vectorised, and many times quicker here than `np.median`."""
    ranked = _transposed(rows)
    ranked.sort()
    return np.asarray(ranked[:, (len(rows) - 1) // 2] + ranked[:, len(rows) // 2]) / 2


@kernel
def _transposed(rows: Spectrogram) -> Floats:
    """In strips that stay in the cache, which NumPy's own copy does not do."""
    columns, strip = np.empty(rows.shape[::-1], rows.dtype), 16
    for first in range(0, rows.shape[1], strip):
        for row in range(len(rows)):
            for place in range(first, min(first + strip, rows.shape[1])):
                columns[place, row] = rows[row, place]
    return columns


@kernel
def excess_over(power: Spectrogram, floor: Floats, noise: Floats) -> Spectrogram:
    """What drowns one of the site's carriers is set against the noise, to leave no hole in it."""
    excess = np.empty(power.shape, np.float32)
    for row in range(len(power)):
        for place in range(len(floor)):
            added = power[row, place] - floor[place]
            unit = noise[place] if added > _DROWNING * floor[place] else floor[place]
            excess[row, place] = np.float32(0) if np.isnan(added) else added / unit
    return excess


@kernel
def smoothed(excess: Spectrogram) -> Spectrogram:
    """Over three rows and three bins."""
    smooth, sums = np.empty_like(excess), np.empty(excess.shape[1] + 2, np.float32)
    for row in range(ROWS):
        above, below = excess[max(0, row - 1)], excess[min(ROWS - 1, row + 1)]
        for place in range(len(above)):
            sums[place + 1] = above[place] + excess[row, place] + below[place]
        sums[0], sums[-1] = sums[1], sums[-2]
        for place in range(len(above)):
            smooth[row, place] = (sums[place] + sums[place + 1] + sums[place + 2]) * np.float32(
                1 / 9
            )
    return smooth


def pedestal(excess: Floats, bins: slice) -> float:
    """The height of a flat, wide signal that these bins lie on, or 0.

    Their own sidebands would fall away from them, or else be centred on them.
    """
    reach = max(_PEDESTAL_BINS // 2, bins.stop - bins.start)
    sides = excess[bins.stop + 3 :], excess[: max(0, bins.start - 3)][::-1]
    for side in (side for side in sides if len(side) >= 2 * reach):
        near, far = map(quantile, side[: 2 * reach].reshape(2, -1))
        if max(1, _PEDESTAL_DEPTH * float(excess[bins].max()), near / _FLAT_RATIO) < far:
            above, below = (int(np.argmax(np.append(s, 0) < far / 4)) for s in sides)
            is_off_centre = abs(above - below) > 2 * _OFF_CENTRE * (above + below)
            if min(above, below) and max(above, below) >= 2 * reach and is_off_centre:
                return float(min(near, far))
    return 0


def plateau(excess: Floats, centre: int, span: int = 1) -> slice:
    """The run of bins around `centre` that a signal fills, gaps in a comb included.

    `excess` is (bins,). `span` is the width at which the signal was found.
    """
    return slice(*_plateau(np.asarray(excess, np.float64), int(centre), int(span)))


@kernel
def _plateau(excess: Floats, centre: int, span: int) -> tuple[int, int]:
    first, last = max(0, centre - span // 2), centre + span // 2 + 1
    steps, near = np.abs(excess[1:] - excess[:-1]), excess[first:last]
    noise = _SIGMAS_PER_MEDIAN_STEP * float(np.median(steps)) if len(steps) else 0.0
    line = max(_LINE_SIGMAS * noise, _LINE_OVER_MEAN * float(near.mean()))
    if near.max() > line and span < _LINE_SEARCH_BINS:
        centre = first + int(near.argmax())
        first, last = centre, centre + 1
    for _ in range(_REFINEMENTS):
        height = max(float(excess[first:last].mean()), 1e-6)
        edge = max(height / _LOWEST_EDGE, min(height / _HIGHEST_EDGE, _EDGE_SIGMAS * noise))
        limit = max(edge, _PULL_SIGMAS * noise)
        gains = np.clip(excess - edge, -limit, limit)
        gains[centre] = 0
        first = centre - int(np.cumsum(gains[: centre + 1][::-1]).argmax())
        last = centre + 1 + int(np.cumsum(gains[centre:]).argmax())
    return first, last

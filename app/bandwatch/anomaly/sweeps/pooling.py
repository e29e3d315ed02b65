"""Noise attention, pooled over tiles of time and frequency, and set against its normal spread.

In decibels, the paper's error as a share of the level is the plain difference from what the VAE
rebuilds. Each tile's is divided by how far that tile strayed in normal sweeps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.arrays import Floats, Ints

CONTEXT = 8  # sweeps before one, on which its score depends
ALARMING_Z = 6.0

_WIDTH_RATIO, _WIDEST_SHARE, _MOST_WIDTH = 2, 0.4, 5000
SHOWN_SHARE = 0.45  # of a pool, which the latest sweep must show
_PULL_DB = 10  # the most that one bin can pull a wider tile
_SIGMAS_PER_QUANTILE = {0.84: 1.0, 0.95: 1.645}
_NEIGHBOURS, _STEADIEST = 5, 0.3  # tiles; and the quantile among all that none is put under
_RECURRENCES, _OVER_RECURRING = 4, 1.6


class Statistic(NamedTuple):
    name: str
    sweeps: int  # that it pools
    least_db: float  # under which no change is news
    sign: int = 1


STATISTICS = (
    Statistic("one sweep", 1, 4.5),
    Statistic("three sweeps", 3, 1.5),
    Statistic("nine sweeps", 9, 1.2),
    Statistic("vanished", 3, 4.0, -1),
)


@dataclass(frozen=True)
class Tiling:
    """Tiles of every width in one row: single bins, and then wider ones that overlap by half."""

    bin_count: int

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """Each tile's first bin, and the one after its last."""
        firsts, stops, width = [], [], 1
        while width == 1 or width <= min(_WIDEST_SHARE * self.bin_count, _MOST_WIDTH):
            last = self.bin_count - width
            firsts.append(np.append(np.arange(0, last, max(1, width // 2)), last))
            stops.append(firsts[-1] + width)
            width *= _WIDTH_RATIO
        return np.concatenate(firsts), np.concatenate(stops)

    @cached_property
    def widths(self) -> Ints:
        return self.edges[1] - self.edges[0]

    def pooled(self, errors_db: Floats) -> Floats:
        """(sweeps, tiles) from (sweeps, bins)."""
        firsts, stops = (edges[self.bin_count :] for edges in self.edges)
        sums = np.zeros((len(errors_db), self.bin_count + 1), np.float32)
        np.cumsum(np.clip(errors_db, -_PULL_DB, _PULL_DB), axis=1, out=sums[:, 1:])
        wider = (sums.take(stops, 1) - sums.take(firsts, 1)) / (stops - firsts).astype(np.float32)
        return np.concatenate([errors_db, wider], axis=1)


def spreads_db(values_db: Floats, widths: Ints) -> Floats:
    """(tiles,): how far each rises. Its highest is borderline, and what recurs is normal."""
    ranked, count = np.sort(values_db.T, axis=1), len(values_db)
    usual = [ranked[:, round(q * (count - 1))] / z for q, z in _SIGMAS_PER_QUANTILE.items()]
    usual_db = np.max(usual, axis=0)
    for width in np.unique(widths):
        # A few sweeps can make a tile look steadier than it is, and a signal can move a little.
        own = usual_db[widths == width]
        near = scipy.ndimage.uniform_filter1d(own, _NEIGHBOURS)
        usual_db[widths == width] = np.maximum(np.maximum(own, near), np.quantile(own, _STEADIEST))
    recurring_db = _OVER_RECURRING * ranked[:, -min(count, _RECURRENCES)]
    return np.asarray(np.maximum(usual_db, np.maximum(ranked[:, -1], recurring_db) / ALARMING_Z))


def by_statistic(rises_db: Floats, falls_db: Floats) -> list[Floats]:
    """(sweeps, tiles) for each. Tiles beyond the last of the falls have none."""
    fallen_db = np.zeros_like(rises_db)
    rises, falls = over_time(rises_db), over_time(falls_db)
    fallen_db[:, : falls_db.shape[1]] = falls[STATISTICS[-1].sweeps]
    return [rises[each.sweeps] if each.sign > 0 else fallen_db for each in STATISTICS]


def over_time(values_db: Floats) -> dict[int, Floats]:
    """By how many sweeps are pooled, up to and with each. Before the first there is nothing.

    A median passes over a lone burst, and no pool outlasts its signal.
    """
    padded = np.pad(values_db, ((CONTEXT, 0), (0, 0)))
    three = median_of_three(padded)
    nine = (three[:-6] + three[3:-3] + three[6:]) / 3
    three, earlier = three[6:], three[3:-3]
    # Just after a signal, the median is only the higher of two sweeps' noise.
    three = np.minimum(three, (padded[CONTEXT - 1 : -1] + values_db) / 2)
    is_lasting = np.minimum(np.minimum(three, earlier), values_db) > SHOWN_SHARE * nine
    is_own = values_db > SHOWN_SHARE * three
    return {1: values_db, 3: three * is_own, 9: nine * is_lasting}


def median_of_three(values_db: Floats) -> Floats:
    """Of each three sweeps in a row."""
    one, two, three = values_db[:-2], values_db[1:-1], values_db[2:]
    return np.asarray(np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three)))

"""From levels to strays: how far each bin is from normal, once the receiver's part is taken off."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.sources.grid import Grid

_LEVEL_BINS = 2048  # at most, from which a sweep's level is read
_LOWEST_STRAY_DB = -60
_SIGNAL_DB = 6  # over the noise around it
_WIDEST_SIGNAL_HZ, _LEAST_REACH_BINS = 25e6, 8
_VANISHING_SHARE, _VANISHING_DB = 0.75, 15  # of its height, and in any case
_SIDEBAND_BINS = 32
_GAIN_SIGNALS = 3  # separate ones, to tell gain by

_LEAST_HOP_BINS = 16  # in fewer, a step cannot be told from a signal
_HOP_PLACES, _PLACE_BINS = 5, 7  # where a hop's level is read, its two ends among them
_MOST_HOP_STEP_DB = 20


class Strays(NamedTuple):
    db: Floats  # (sweeps, swept bins)
    levels_db: Floats  # (sweeps,) of the whole band
    gains_db: Floats  # (sweeps,) of the site's steady signals, or NaN
    hop_steps_db: Floats  # (sweeps, hops), 0 where there is none


@dataclass(frozen=True)
class NormalTrace:
    grid: Grid
    floor_db: Floats  # (swept bins,)

    @cached_property
    def heights_db(self) -> Floats:
        """(swept bins,) over the noise around them."""
        floor_db = scipy.ndimage.median_filter(self.floor_db, 3)
        reach = max(_LEAST_REACH_BINS, round(_WIDEST_SIGNAL_HZ / self.grid.bin_hz))
        return np.asarray(
            self.floor_db - scipy.ndimage.grey_opening(floor_db, (min(reach, len(floor_db)),))
        )

    @cached_property
    def is_signal(self) -> Bools:
        """(swept bins,): where the site has a steady signal."""
        return np.asarray(self.heights_db > _SIGNAL_DB)

    @property
    def vanishing_db(self) -> Floats:
        """(swept bins,): the fall at which a signal has gone, and not just faded."""
        return np.asarray(np.minimum(_VANISHING_SHARE * self.heights_db, _VANISHING_DB))

    @cached_property
    def is_summit(self) -> Bools:
        """(swept bins,): the tops of those. Their sidebands come and go with the programme."""
        highest_db = scipy.ndimage.maximum_filter1d(self.floor_db, 2 * _SIDEBAND_BINS + 1)
        numbers, count = scipy.ndimage.label(self.is_signal)
        tops_db = np.append(
            np.inf, scipy.ndimage.maximum(self.floor_db, numbers, range(1, count + 1))
        )
        return np.asarray(
            self.is_signal & (self.floor_db >= np.minimum(highest_db, tops_db[numbers]))
        )

    def strays(self, levels_db: Floats, least_hop_steps_db: Floats | float = np.inf) -> Strays:
        """A level that is missing is taken as normal."""
        db = np.maximum(levels_db - self.floor_db, _LOWEST_STRAY_DB)
        is_missing = np.isnan(db)
        db[is_missing] = 0
        whole_db = _level_db(db[:, :: db.shape[1] // _LEVEL_BINS + 1])
        gains_db = np.full(len(db), np.nan)
        if len(self._peaks) >= _GAIN_SIGNALS:
            gains_db = np.median(db[:, self._peaks], axis=1)
        db -= whole_db[:, None]
        db[is_missing] = 0
        steps_db = self._hop_steps_db(db, least_hop_steps_db)
        for sweep, hop in np.argwhere(steps_db).tolist():
            db[sweep, self.grid.seams[hop] : self.grid.seams[hop + 1]] -= steps_db[sweep, hop]
        return Strays(db, whole_db, gains_db, steps_db)

    def hop_levels_db(self, strays_db: Floats) -> Floats:
        """(sweeps, hops, places), from one end of each to the other."""
        return np.asarray(np.sort(strays_db[:, self._hop_places], axis=3)[..., _PLACE_BINS // 2])

    def _hop_steps_db(self, strays_db: Floats, least_db: Floats | float) -> Floats:
        """A step fills one hop, and stops at both of its seams. No transmitter knows of those."""
        is_wide = np.diff(self.grid.seams) >= _LEAST_HOP_BINS
        if len(is_wide) < 2 or not is_wide.any():
            return np.zeros((len(strays_db), len(is_wide)), np.float32)
        places_db = self.hop_levels_db(strays_db)
        steps_db = np.sort(places_db, axis=2)[..., _HOP_PLACES // 2]
        sizes_db, signs = np.abs(steps_db), np.sign(steps_db)
        is_filled = np.min(places_db * signs[..., None], axis=2) > sizes_db / 2
        below_db = np.pad(places_db[:, :-1, -1], ((0, 0), (1, 0)))
        above_db = np.pad(places_db[:, 1:, 0], ((0, 0), (0, 1)))
        stops = np.maximum(below_db * signs, above_db * signs) < sizes_db / 2
        is_sized = (sizes_db > least_db) & (sizes_db < _MOST_HOP_STEP_DB)
        return np.asarray(steps_db * (is_wide & is_filled & stops & is_sized))

    @cached_property
    def _hop_places(self) -> Ints:
        """(hops, places, bins)"""
        firsts, stops = self.grid.seams[:-1], self.grid.seams[1:]
        places = np.linspace(firsts, np.maximum(firsts, stops - _PLACE_BINS), _HOP_PLACES, axis=1)
        bins = places.astype(int)[..., None] + np.arange(_PLACE_BINS)
        return np.asarray(np.minimum(bins, stops[-1] - 1))

    @cached_property
    def _peaks(self) -> Ints:
        summits = np.flatnonzero(self.is_summit)
        return summits[:: len(summits) // _LEVEL_BINS + 1]


def _level_db(strays_db: Floats) -> Floats:
    """(sweeps,): the median, of the bins that are not well over the median."""
    ranked = np.sort(strays_db, axis=1)
    low_db, middle_db = ranked[:, [ranked.shape[1] // 8, ranked.shape[1] // 2]].T
    counts = np.sum(
        ranked <= (middle_db + np.maximum(1, 2 * (middle_db - low_db)))[:, None], axis=1
    )
    middles = np.take_along_axis(ranked, np.column_stack([counts - 1, counts]) // 2, 1)
    return np.asarray(middles.mean(axis=1))

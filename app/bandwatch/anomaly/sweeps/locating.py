"""From the tiles that stand out in one sweep to the signals there, measured."""

from dataclasses import dataclass

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.excess import pedestal, plateau
from bandwatch.anomaly.features.normal_floor import run_around
from bandwatch.anomaly.sweeps.features import NormalTrace
from bandwatch.anomaly.sweeps.pooling import SHOWN_SHARE, Statistic
from bandwatch.anomaly.sweeps.scorer import SweepMaps
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import averaged

MOST_DETECTIONS = 64  # in one sweep

_REACH_TILES, _LEAST_REACH_BINS = 8, 2048  # how far a signal is followed from its tile, at first
_FILLED_SHARE = 0.8  # of the least change that is news, which most of a tile's bins must show
_LOBE_DB = 6  # under its peak, where a narrow signal is told from one that it lies on
_EMPTY_SHARE, _EMPTY_BINS = 1 / 3, 3  # of a signal's height; and in a row, where it has ended
_EDGE_SHARE = 0.01  # of its highest bin's power, where a strong signal's band ends
_NARROW_BINS = 8  # up to which a signal's change is its highest bin's, and not its middle one's


@dataclass(frozen=True)
class Mark:
    """A tile that stands out."""

    score: float
    statistic: Statistic
    first: int
    stop: int
    change_db: float


@dataclass(frozen=True)
class _Signal:
    reach: slice  # all that it accounts for
    sign: int

    def covers(self, mark: Mark) -> bool:
        """It does not cover a tile that is mostly beyond it."""
        shared = min(mark.stop, self.reach.stop + 1) - max(mark.first, self.reach.start - 1)
        return mark.statistic.sign == self.sign and 3 * shared >= mark.stop - mark.first


class SweepLocator:
    def __init__(self, normal: NormalTrace, levels_db: Floats, maps: SweepMaps, start: int) -> None:
        """`start` is the number of the first of these sweeps."""
        self._normal, self._levels_db, self._maps, self._start = normal, levels_db, maps, start

    def detections(self, row: int, marks: list[Mark]) -> list[Detection]:
        """`marks` are best first."""
        signals, found = list[_Signal](), list[Detection]()
        for mark in marks:
            if len(found) < MOST_DETECTIONS and not any(each.covers(mark) for each in signals):
                found += self._trace(row, mark, signals)
        return found

    def _trace(self, row: int, mark: Mark, known: list[_Signal]) -> list[Detection]:
        statistic, maps, tile = mark.statistic, self._maps, slice(mark.first, mark.stop)
        changes_db = maps.rises_db if statistic.sign > 0 else maps.falls_db
        recent_db = changes_db[max(0, row + 1 - statistic.sweeps) : row + 1]
        if _has_ended(recent_db, mark):
            return []
        count = _latest_run(recent_db[:, tile].mean(axis=1) > SHOWN_SHARE * mark.change_db)
        shape_db = recent_db[-count:].mean(axis=0)
        # A wide tile can be lifted by a few bins, which have tiles of their own.
        if np.median(shape_db[tile]) < _FILLED_SHARE * statistic.least_db:
            return []
        reach = self._unbroken(shape_db, _extent(shape_db, mark), mark)
        known.append(_Signal(reach, statistic.sign))
        if lobe := statistic.sign > 0 and _lobe_on_pedestal(recent_db[-1], reach):
            rows = slice(row, row + 1)
            return [self._measure(rows, lobe, mark), self._measure(rows, reach, mark, lobe)]
        peaks_db = recent_db[-count:, reach].max(axis=1)
        count = _latest_run(peaks_db < peaks_db[-1] + _LOBE_DB)  # since one on top of it ended
        return [self._measure(slice(row + 1 - count, row + 1), reach, mark)]

    def _unbroken(self, shape_db: Floats, reach: slice, mark: Mark) -> slice:
        """The part that the mark is in. What lies beyond an empty stretch is another signal.

        A rise does not show under the site's own signals, so those are not empty.
        """
        within_db = shape_db[reach]
        is_filled = within_db >= _EMPTY_SHARE * min(float(np.quantile(within_db, 0.75)), _LOBE_DB)
        is_filled |= self._normal.is_signal[reach] & (mark.statistic.sign > 0)
        filled = reach.start + np.flatnonzero(is_filled)
        parts = np.split(filled, np.flatnonzero(np.diff(filled) > _EMPTY_BINS) + 1)
        own = max(parts, key=lambda bins: np.sum((bins >= mark.first) & (bins < mark.stop)))
        return reach if len(parts) == 1 else slice(int(own[0]), int(own[-1]) + 1)

    def _measure(
        self, rows: slice, reach: slice, mark: Mark, covered: slice | None = None
    ) -> Detection:
        """Where another signal has `covered` it, it is taken to be as it is elsewhere."""
        grid, maps, has_risen = self._normal.grid, self._maps, mark.statistic.sign > 0
        power = np.nan_to_num(10 ** (self._levels_db[rows, reach] / 10)).mean(axis=0)
        changes_db = (maps.strays.db[rows, reach] - maps.rebuilt_db[rows, reach]).mean(axis=0)
        if covered:
            lobe = slice(max(0, covered.start - reach.start - 1), covered.stop - reach.start + 1)
            power[lobe], changes_db[lobe] = np.median(power), np.median(changes_db)
        added = np.maximum(power * (1 - 10 ** (-changes_db / 10)) if has_risen else -changes_db, 0)
        # The least flicker of one of the site's strong signals would outweigh noise around it.
        added *= np.abs(changes_db) >= SHOWN_SHARE * np.median(np.abs(changes_db))
        low, high = np.flatnonzero(added >= _EDGE_SHARE * added.max())[[0, -1]].tolist()
        first, last, top = grid.swept[reach][[low, high, added.argmax()]].tolist()
        band_hz, inside_db = grid.band_hz(first, last + 1), np.abs(changes_db[low : high + 1])
        change_db = inside_db.max() if len(inside_db) <= _NARROW_BINS else np.median(inside_db)
        stop, is_known = self._start + rows.stop, self._normal.is_signal[reach][low : high + 1]
        total = averaged(np.pad(added, 1), grid.finer_bins).sum()
        return Detection(
            stop - 1,
            stop,
            band_hz,
            band_hz,
            band_hz,
            True,
            float(decibels(power[added.argmax()])),
            mark.statistic.sign * max(0.01, float(change_db)),
            mark.score,
            sum(grid.band_hz(top, top + 1)) / 2,
            float(decibels(total * grid.bin_hz / grid.rbw_hz)) if has_risen else None,
            since=self._start + rows.start if rows.stop - rows.start > 1 else None,
            is_stronger=has_risen and not covered and bool(is_known.mean() > 0.5),
        )


def _latest_run(is_alike: Bools) -> int:
    """How many sweeps in a row are like the latest, with that one."""
    return int(np.argmin(np.append(is_alike[-2::-1], False))) + 1


def _has_ended(recent_db: Floats, mark: Mark) -> bool:
    """Whether it is only noise that keeps up one tile of a signal that has gone."""
    shape_db = recent_db.mean(axis=0)
    reach = _extent(shape_db, mark)
    return bool(recent_db[-1, reach].mean() < SHOWN_SHARE * shape_db[reach].mean())


def _extent(shape_db: Floats, mark: Mark) -> slice:
    """The run of bins that it fills. Only as much of the band is searched as that takes."""
    width = mark.stop - mark.first
    reach = max(_REACH_TILES * width, _LEAST_REACH_BINS)
    while True:
        low, high = max(0, mark.first - reach), min(len(shape_db), mark.stop + reach)
        found = plateau(shape_db[low:high], mark.first + width // 2 - low, width)
        if found.stop - found.start < reach / 2 or high - low == len(shape_db):
            return slice(low + found.start, low + found.stop)
        reach *= 4


def _lobe_on_pedestal(shape_db: Floats, reach: slice) -> slice | None:
    """The bins of a narrow signal, if the rest of these are another one under it."""
    within_db = shape_db[reach]
    lobe = run_around(within_db > within_db.max() - _LOBE_DB, int(within_db.argmax()))
    is_own = within_db.max() - np.median(within_db) > _LOBE_DB and pedestal(
        10 ** (within_db / 10) - 1, lobe
    )
    return slice(reach.start + lobe.start, reach.start + lobe.stop) if is_own else None

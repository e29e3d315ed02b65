"""From two sides to the signals that are new, gone, stronger or weaker."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from bandwatch.analysis.comparison.rises import (
    Marks,
    View,
    intermittent_rises,
    seldom_rises,
    steady_rises,
    views_of,
)
from bandwatch.analysis.comparison.sides import Sides
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import Band, overlap, width
from bandwatch.dsp.block import decibels

_BRIDGED_BINS = 2
_EDGE_SHARE, _CORE_SHARE = 0.01, 0.25  # of its highest bin's power: its band, and its level
_LINE_BINS = 8  # up to which a signal's level is its highest bin's, and not its average
_LEAST_DRIFT_BINS, _MOVED_SHARE = 4, 1 / 3  # of what it gained, that a place beside it must lose


class Kind(StrEnum):
    NEW = "new"
    GONE = "gone"
    STRONGER = "stronger"
    WEAKER = "weaker"


class What(StrEnum):
    STEADY = "steady signal"
    INTERMITTENT = "intermittent signal"  # whose levels are its highest
    FLOOR = "noise floor"


@dataclass(frozen=True)
class Change:
    band_hz: Band
    center_hz: float
    before_db: float
    after_db: float
    change: Kind
    what: What

    @property
    def bandwidth_hz(self) -> float:
        return width(self.band_hz)

    @property
    def change_db(self) -> float:
        return self.after_db - self.before_db


class Found(NamedTuple):
    changes: list[Change]
    undecided: list[Change]  # heard on one side alone, but too seldom to be sure of
    drifted: list[Change]  # gone from one place and new beside it
    least_db: tuple[float, float]  # the weakest steady signal that would be listed: gone, and new


def find_changes(sides: Sides, gain_db: float, moved_db: float, is_blind: Bools) -> Found:
    """`gain_db` is taken off the later side, whose floor has moved by `moved_db` in all."""
    before, after = views_of(sides, gain_db, moved_db)
    changes, undecided, drifted, least_db = list[Change](), list[Change](), list[Change](), []
    for lower, higher in ((after, before), (before, after)):
        steady, needed_db = steady_rises(lower, higher)
        either = Marks(*np.logical_or(steady, intermittent_rises(lower, higher, sides.drift_bins)))
        for marks, listed in ((either, changes), (seldom_rises(lower, higher), undecided)):
            for run in _runs(Marks(marks.is_sure & ~is_blind, marks.is_skirt), sides):
                is_steady = listed is changes and steady.is_sure[run].any()
                what = What.STEADY if is_steady else What.INTERMITTENT
                has_drifted = _has_drifted(sides, *_powers(lower, higher, what), run)
                if not has_drifted or listed is changes:
                    (drifted if has_drifted else listed).append(
                        _measure(sides, lower, higher, run, what)
                    )
        weakest = lower.floor * (10 ** (needed_db / 10) - 1) / higher.scale
        least_db.append(float(np.median(decibels(weakest))))
    undecided = [u for u in undecided if all(overlap(u.band_hz, c.band_hz) <= 0 for c in changes)]
    return Found(changes, undecided, drifted, (least_db[0], least_db[1]))


def _runs(marks: Marks, sides: Sides) -> Iterator[slice]:
    """Each stretch of bins that is sure somewhere, with its skirts."""
    bins = np.flatnonzero(marks.is_sure | marks.is_skirt)
    is_apart = np.diff(sides.frequencies_hz[bins]) > (_BRIDGED_BINS + 1.5) * sides.bin_hz
    for run in np.split(bins, np.flatnonzero(is_apart) + 1):
        if marks.is_sure[run].any():
            yield slice(int(run[0]), int(run[-1]) + 1)


def _powers(lower: View, higher: View, what: What) -> tuple[Floats, Floats]:
    if what is What.STEADY:
        return lower.usual, higher.usual
    return lower.peak_power, higher.peak_power


def _has_drifted(sides: Sides, low: Floats, high: Floats, run: slice) -> bool:
    """Whether about as much has left the bins beside it as has come into these."""
    added = np.maximum(high[run] - low[run], 0)
    top = run.start + int(added.argmax())
    reach = max(_LEAST_DRIFT_BINS, sides.drift_bins)
    reach += int(np.sum(added >= _CORE_SHARE * added.max())) // 2
    near = slice(max(0, top - reach), top + reach + 1)
    lost = np.where(low[near] > 2 * high[near], low[near] - high[near], 0)
    return all(
        _MOVED_SHARE * gained <= gone <= gained / _MOVED_SHARE
        for gained, gone in ((added.sum(), lost.sum()), (added.max(), lost.max()))
    )


def _measure(sides: Sides, lower: View, higher: View, run: slice, what: What) -> Change:
    """With its levels as each side read them."""
    is_steady, frequencies_hz = what is What.STEADY, sides.frequencies_hz[run]
    low, high = _powers(lower, higher, what)
    added = np.maximum(high[run] - low[run], np.finfo(np.float32).tiny)
    first, last = np.flatnonzero(added >= _EDGE_SHARE * added.max())[[0, -1]].tolist()
    core = added >= _CORE_SHARE * added.max()
    if core.sum() <= _LINE_BINS:
        core = added == added.max()
    levels_db = [
        float(decibels((side.usual_power if is_steady else side.peak_power)[run][core].mean()))
        for side in (sides.before, sides.after)
    ]
    had_signal = lower.has_signal if is_steady else lower.has_signal | lower.has_traffic
    kinds = (Kind.NEW, Kind.STRONGER) if higher.side is sides.after else (Kind.GONE, Kind.WEAKER)
    own, half_hz = slice(first, last + 1), sides.bin_hz / 2
    return Change(
        (float(frequencies_hz[first] - half_hz), float(frequencies_hz[last] + half_hz)),
        float(np.average(frequencies_hz[own], weights=np.minimum(added[own], added.max() / 2))),
        levels_db[0],
        levels_db[1],
        kinds[bool(had_signal[run][core].mean() > 1 / 2)],
        what,
    )

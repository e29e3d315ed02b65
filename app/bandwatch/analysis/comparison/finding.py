"""From two sides to the signals that are new, gone, stronger or weaker."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandwatch.analysis.comparison import rises
from bandwatch.analysis.comparison.change import Change, Rise, What
from bandwatch.analysis.comparison.floors import LASTING_SHARE, Floors
from bandwatch.analysis.comparison.rises import Marks, View
from bandwatch.analysis.comparison.sides import Sides
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import overlap
from bandwatch.dsp.block import decibels

_BRIDGED_BINS, _CLICK_RBWS = 2, 2
_OUTSHINING = 30  # times a steady signal's peak power, from which a burst beside it is another
_MOST_LASTING, _MOST_ROAMING = 3, 4  # signals, beyond which they are traffic, and one that hops


class Found(NamedTuple):
    changes: list[Change]
    undecided: list[Change]  # heard on one side alone, which may be chance
    drifted: list[Change]  # gone from one place and new beside it
    least_db: float  # the weakest steady signal that would be listed


def find_changes(sides: Sides, floors: Floors, is_blind: Bools) -> Found:
    before, after = rises.views_of(sides, floors)
    ways = [_one_way(sides, *views, is_blind) for views in ((after, before), (before, after))]
    changes = [change for way in ways for change in way.changes]
    undecided = [[each for each in way.undecided if _is_apart(each, changes)] for way in ways]
    # A long transmission may be chance at a site where the other side had such ones too.
    lasting = [[each for each in way if each.on_share >= LASTING_SHARE] for way in undecided]
    if not all(lasting) and sum(map(len, lasting)) <= _MOST_LASTING:
        changes += [*lasting[0], *lasting[1]]
    keyed = [change for change in changes if change.what is What.KEYED]

    def is_own(change: Change) -> bool:
        """And not the clicks of a keyed signal, which lie on both sides of it."""
        reach_hz = _CLICK_RBWS * sides.rbw_hz
        return change.what is not What.INTERMITTENT or _is_apart(change, keyed, reach_hz)

    return Found(
        list(filter(is_own, changes)),
        [each for way in undecided for each in way if each not in changes and is_own(each)],
        [each for way in ways for each in way.drifted],
        max(way.least_db for way in ways),
    )


def _one_way(sides: Sides, lower: View, higher: View, is_blind: Bools) -> Found:
    steady, needed_db = rises.steady_rises(lower, higher, sides.skirt_bins)
    intermittent = rises.intermittent_rises(lower, higher, sides.drift_bins)
    seldom = rises.seldom_rises(lower, higher, sides.drift_bins)
    is_skirt = steady.is_skirt | intermittent.is_skirt | rises.lasting_rises(lower, higher)
    either = Marks((steady.is_sure | intermittent.is_sure) & ~is_blind, is_skirt)
    added = higher.peak_power - lower.peak_power
    sure = [
        Rise(sides, lower, higher, bins, is_steady)
        for run in _runs(either, sides)
        for bins, is_steady in _signals(run, steady.is_sure, intermittent.is_sure, added)
    ]
    runs = _runs(seldom._replace(is_sure=seldom.is_sure & ~is_blind), sides)
    doubtful = (Rise(sides, lower, higher, run, is_steady=False) for run in runs)
    changes = [each.measured() for each in sure if not each.has_drifted]
    undecided = [each.measured() for each in doubtful if not each.has_drifted]
    undecided = [each for each in undecided if _is_apart(each, changes)]
    if undecided and rises.is_roaming(lower, higher, _holds(undecided, sides)):
        changes += undecided if len(undecided) <= _MOST_ROAMING else [_as_one(undecided)]
    weakest = lower.floor * (10 ** (needed_db / 10) - 1) / higher.scale
    drifted = [each.measured() for each in sure if each.has_drifted]
    return Found(changes, undecided, drifted, float(np.median(decibels(weakest))))


def _runs(marks: Marks, sides: Sides) -> Iterator[slice]:
    """Each stretch of bins that is sure somewhere, with its skirts."""
    bins = np.flatnonzero(marks.is_sure | marks.is_skirt)
    is_apart = np.diff(sides.frequencies_hz[bins]) > (_BRIDGED_BINS + 1.5) * sides.bin_hz
    for run in np.split(bins, np.flatnonzero(is_apart) + 1):
        if marks.is_sure[run].any():
            yield slice(int(run[0]), int(run[-1]) + 1)


def _signals(
    run: slice, is_steady: Bools, is_intermittent: Bools, added: Floats
) -> Iterator[tuple[slice, bool]]:
    """The bins of each in a run, and whether it is steady. `added` is to their peaks.

    A faint carrier in the clicks of a keyed signal must not pass for the whole of it.
    """
    held = run.start + np.flatnonzero(is_steady[run])
    top = run.start + int(added[run].argmax())
    if not len(held) or added[top] < _OUTSHINING * added[held].max():
        yield run, bool(len(held))
        return
    if is_intermittent[top]:
        yield run, False
    yield slice(int(held[0]), int(held[-1]) + 1), True


def _holds(changes: list[Change], sides: Sides) -> Bools:
    """(bins,): whether one of these, which are in order, lies there."""
    edges_hz = np.ravel([change.band_hz for change in changes])
    return np.asarray(np.searchsorted(edges_hz, sides.frequencies_hz) % 2 == 1)


def _is_apart(change: Change, others: list[Change], by_hz: float = 0) -> bool:
    band_hz = change.band_hz[0] - by_hz, change.band_hz[1] + by_hz
    return all(overlap(band_hz, other.band_hz) <= 0 for other in others)


def _as_one(hops: list[Change]) -> Change:
    band_hz = hops[0].band_hz[0], hops[-1].band_hz[1]
    strongest = max(hops, key=lambda hop: abs(hop.change_db))
    return replace(strongest, band_hz=band_hz, center_hz=sum(band_hz) / 2)

"""The bins in which one side is surely higher than the other: steadily, or now and then."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from bandwatch.analysis.comparison.evidence import Spread, rise
from bandwatch.analysis.comparison.floors import LASTING_SHARE, Floors, floor_under
from bandwatch.analysis.comparison.sides import Side, Sides
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import noise_power

# The least change and the least evidence: where one side has only noise, and where both have more.
_FROM_NOISE_DB, _FROM_SIGNAL_DB = 1.0, 2.5
_NOISE_Z, _SIGNAL_Z = 5.0, 4.5
_FROM_NOTHING_Z, _BUSIER_Z = 3.0, 5.5  # for bursts: about nine against none; and more of them
_SKIRT_Z, _SKIRT_DB = 1.5, 0.4
_PRESENT_DB = 2.0  # over the floor beside it, from which a side has a steady signal there
_CLEAR_DB = 3.0  # over a usual level, where noise has ended and traffic begins
_TRAFFIC_DB, _TRAFFIC_RANK = 6.0, 0.9  # so far up in a tenth of the blocks, a bin has traffic
_MOST_LIFT = 1.6
_WIDTHS = 1, 8, 64  # bins, over which a faint wide signal is averaged
_LONGEST_CALL_S = 300  # what goes on for longer counts as several transmissions
_LEAST_SPELL_BLOCKS = 3
_ALL = slice(None)
_SELDOM_DB = 10.0  # over all that the other side ever had


class View:
    """One side as the tests see it: at the other's gain, and with no less noise."""

    def __init__(self, side: Side, scale: float, top_ups: Floats) -> None:
        self.side, self.scale = side, scale
        # Noise usually lies a little over its quiet moments. Any more than that is traffic.
        lift = min(_MOST_LIFT, noise_power(side.usual_power) / noise_power(side.quiet_power))
        added = np.outer(top_ups, floor_under(side.quiet_power) * lift).astype(np.float32)
        self.mean = (side.mean + added) * np.float32(scale)
        self.peak_db = decibels(side.peak * np.float32(scale))
        self.usual = np.median(self.mean, axis=0)
        self.floor = floor_under(self.usual)
        self.has_signal = self.usual > self.floor * 10 ** (_PRESENT_DB / 10)

    def finish(self, least_peak_db: Floats) -> None:
        np.maximum(self.peak_db, least_peak_db, out=self.peak_db)
        ranks = 1 - _TRAFFIC_RANK, _TRAFFIC_RANK, 1
        quiet_db, self.often_db, self.ever_db = np.quantile(self.peak_db, ranks, axis=0)
        self.has_traffic: Bools = self.often_db > quiet_db + _TRAFFIC_DB
        self.peak_power = (10 ** (self.peak_db / 10)).mean(axis=0)


class Marks(NamedTuple):
    is_sure: Bools
    is_skirt: Bools  # enough to be part of a change beside it


def views_of(sides: Sides, floors: Floors) -> tuple[View, View]:
    """The quieter gets the other's noise, so that what a higher floor covers is not "gone"."""
    scale = 10 ** (-floors.gain_db / 10)
    views = View(sides.before, 1, floors.top_ups[0]), View(sides.after, scale, floors.top_ups[1])
    # A noise peak depends on how many FFTs it is the highest of, which need not be the same.
    noise = (
        floor_under(10 ** (np.quantile(view.peak_db - decibels(lifts)[:, None], 0.25, axis=0) / 10))
        for view, top_ups in zip(views, floors.top_ups, strict=True)
        for lifts in [1 - top_ups / (1 + top_ups.max())]
    )
    least_peak_db = decibels(np.maximum(next(noise), next(noise))) + _CLEAR_DB
    for view in views:
        view.finish(least_peak_db)
    return views


def steady_rises(lower: View, higher: View, skirt_bins: int) -> tuple[Marks, Floats]:
    """And by bin the rise that it would have taken."""
    is_sure, is_skirt = np.zeros((2, len(lower.usual)), bool)
    least_db = np.where(lower.has_signal, _FROM_SIGNAL_DB, _FROM_NOISE_DB)
    least_z, needed_db = np.where(lower.has_signal, _SIGNAL_Z, _NOISE_Z), least_db
    # Traffic is cut off, to see what is steady under it.
    cap = (np.maximum(lower.usual, higher.usual) * 10 ** (_CLEAR_DB / 10)).astype(np.float32)
    capped_db = [decibels(np.minimum(view.mean, cap)) for view in (lower, higher)]
    usual_db = decibels(higher.side.usual_power * higher.scale / lower.usual)
    for bins in (bins for bins in _WIDTHS if bins == 1 or 8 * bins <= len(cap)):
        found = rise(*(Spread.of(scipy.ndimage.uniform_filter1d(db, bins)) for db in capped_db))
        rise_db = np.minimum(found.rise_db, scipy.ndimage.median_filter(usual_db, bins))
        is_sure |= (found.z >= least_z) & (rise_db >= least_db)
        is_skirt |= (found.z >= _SKIRT_Z) & (rise_db >= _SKIRT_DB)
        if bins == 1:
            needed_db = np.maximum(least_db, _NOISE_Z * found.error_db)
    # However either side wanders, it is a change if the two never came near each other.
    least = higher.mean.min(axis=0)
    is_sure |= least > _beside(lower.mean.max(axis=0)) * 10 ** (_CLEAR_DB / 10)
    # Or if one never stopped, and the other was far under it for most of its time.
    is_sure |= least > _beside(lower.usual) * 10 ** (_SELDOM_DB / 10)
    if skirt_bins:
        is_sure &= higher.usual > _beside(lower.usual, skirt_bins)
    return Marks(is_sure, is_skirt), needed_db


def intermittent_rises(lower: View, higher: View, drift_bins: int) -> Marks:
    """Traffic is busier at one time than another, so what counts is how often it is stronger."""

    def z_over(level_db: Floats, call_s: float) -> Floats:
        spreads = (
            Spread.of(
                (view.peak_db > _beside(level_db, drift_bins) + _FROM_SIGNAL_DB)
                * np.float32(_TRAFFIC_DB),
                may_drift=False,
                least_blocks=view.side.observed_s / call_s,
            )
            for view in (lower, higher)
        )
        return rise(*spreads).z

    least_z = np.where(_beside(lower.has_traffic), _SIGNAL_Z, _FROM_NOTHING_Z)
    is_sure = z_over(lower.ever_db, _LONGEST_CALL_S) >= least_z
    is_sure |= z_over(lower.often_db, np.inf) >= _BUSIER_Z
    return Marks(is_sure, rise(Spread.of(lower.peak_db), Spread.of(higher.peak_db)).z >= _SKIRT_Z)


def lasting_rises(lower: View, higher: View) -> Bools:
    """Where the higher side had more for much of its time, if only in one stretch."""
    return np.asarray(is_over(lower, higher, 0).mean(axis=0) >= LASTING_SHARE)


def is_over(lower: View, higher: View, drift_bins: int, bins: slice = _ALL) -> Bools:
    """(blocks, bins): whether the higher side's mean is clear of all that the lower had."""
    return np.asarray(
        higher.mean[:, bins]
        > _beside(lower.mean[:, bins].max(axis=0), drift_bins) * 10 ** (_CLEAR_DB / 10)
    )


def seldom_rises(lower: View, higher: View, drift_bins: int) -> Marks:
    """Where the higher side has had far more, if only once, or a little more for a while."""
    over_db = higher.ever_db - _beside(lower.ever_db)
    counts = is_over(lower, higher, drift_bins).sum(axis=0)
    is_long = counts >= max(_LEAST_SPELL_BLOCKS, len(higher.mean) // 20)
    return Marks((over_db > _SELDOM_DB) | is_long, (over_db > _CLEAR_DB) | (counts > 1))


def is_roaming(lower: View, higher: View, bins: Bools) -> bool:
    """Whether what is seldom in any one of these is often in some, as a hopper or a drifter is."""

    def is_on(own: View, other: View, bins: Bools | slice) -> Floats:
        is_far_over = own.peak_db > _beside(other.ever_db) + _SELDOM_DB
        return np.asarray(is_far_over[:, bins].any(axis=1, keepdims=True) * np.float32(_TRAFFIC_DB))

    ons = is_on(lower, higher, _ALL), is_on(higher, lower, bins)
    return bool(rise(*(Spread.of(each, may_drift=False) for each in ons)).z[0] >= _SIGNAL_Z)


def _beside(values: NDArray[Any], bins: int = 1) -> NDArray[Any]:
    return scipy.ndimage.maximum_filter1d(values, 2 * bins + 1)

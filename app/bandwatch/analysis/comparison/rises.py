"""The bins in which one side is surely higher than the other: steadily, or now and then."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from bandwatch.analysis.comparison.evidence import Spread, rise
from bandwatch.analysis.comparison.floors import floor_under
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
_SELDOM_DB = 10.0  # over all that the other side ever had


class View:
    """One side as the tests see it: at the other's gain, and with no less noise."""

    def __init__(self, side: Side, scale: float, noise_ratio: float) -> None:
        self.side, self.scale = side, scale
        # Noise usually lies a little over its quiet moments. Any more than that is traffic.
        lift = min(_MOST_LIFT, noise_power(side.usual_power) / noise_power(side.quiet_power))
        added = floor_under(side.quiet_power) * lift * scale * max(0, noise_ratio - 1)
        self.mean = side.mean * np.float32(scale) + added.astype(np.float32)
        self.peak_db = decibels(side.peak * np.float32(scale))
        self.usual = side.usual_power * scale + added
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


def views_of(sides: Sides, gain_db: float, moved_db: float) -> tuple[View, View]:
    """The quieter gets the other's noise, so that what a higher floor covers is not "gone"."""
    more_noise = 10 ** ((moved_db - gain_db) / 10)
    views = (
        View(sides.before, 1, more_noise),
        View(sides.after, 10 ** (-gain_db / 10), 1 / more_noise),
    )
    # A noise peak depends on how many FFTs it is the highest of, which need not be the same.
    noise = (floor_under(10 ** (np.quantile(v.peak_db, 0.25, axis=0) / 10)) for v in views)
    least_peak_db = decibels(np.maximum(next(noise), next(noise))) + _CLEAR_DB
    for view in views:
        view.finish(least_peak_db)
    return views


def steady_rises(lower: View, higher: View) -> tuple[Marks, Floats]:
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
    is_sure |= higher.mean.min(axis=0) > _beside(lower.mean.max(axis=0)) * 10 ** (_CLEAR_DB / 10)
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


def seldom_rises(lower: View, higher: View) -> Marks:
    """Where the higher side has had far more, if only once."""
    over_db = higher.ever_db - _beside(lower.ever_db)
    return Marks(over_db > _SELDOM_DB, over_db > _CLEAR_DB)


def _beside(values: NDArray[Any], bins: int = 1) -> NDArray[Any]:
    return scipy.ndimage.maximum_filter1d(values, 2 * bins + 1)

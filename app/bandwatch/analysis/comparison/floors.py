"""How the noise floor moved, and how much of that was the receiver's gain."""

from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.analysis.comparison.sides import Side, Sides
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import noise_power

FLOOR_DB = 2.5  # by which a receiver's own floor can drift
LASTING_SHARE = 1 / 3  # of a side's time

_QUIET_RANK, _STEP_ERROR_DB = 0.1, 2.5
_FLOOR_SHARE, _MOST_FLOOR_BINS = 1 / 4, 1024  # of the band: what is wider is taken for the floor
_SMOOTHED_BINS = 9
_LEAST_QUIET_SHARE = 0.05  # of the bins
_PLAIN_SHARE = 3 / 4  # of a bin's power that is a signal's
# A step of gain is at least so large, and moves most steady signals with the noise.
_GAIN_DB, _ALONG_DB, _ALONG_SHARE = 1.0, 1.5, 0.7


def floor_under(power: Floats) -> Floats:
    """(bins,): the trace without its signals."""
    smooth = scipy.ndimage.median_filter(power, min(_SMOOTHED_BINS, len(power)), mode="nearest")
    size = max(3, min(_MOST_FLOOR_BINS, round(len(power) * _FLOOR_SHARE)))
    opened = scipy.ndimage.grey_opening(smooth, (size,), mode="nearest")
    # The lowest of many bins lies under their noise, by about its spread.
    return np.asarray(opened * np.quantile(smooth / opened, 0.25))


class Floors(NamedTuple):
    before_db: float
    after_db: float
    gain_db: float  # by which all levels moved together
    top_ups: tuple[Floats, Floats]  # by block: the noise that brings it up to the higher floor

    @property
    def moved_db(self) -> float:
        return self.after_db - self.before_db


def floors_of(sides: Sides) -> Floors:
    """From the bins that are among the quietest on both sides.

    A floor that was up for a good part of one side, and never on the other, is that side's.
    """
    both = sides.before, sides.after
    before, after = (side.quiet_power for side in both)
    is_quiet = (before < 2 * noise_power(before)) & (after < 2 * noise_power(after))
    ratio = noise_power(after) / noise_power(before)
    if is_quiet.mean() >= _LEAST_QUIET_SHARE:
        ratio = float(np.median((after / before)[is_quiet]))
    floor = min(noise_power(sides.before.usual_power), noise_power(sides.after.usual_power) / ratio)
    gain_db = _gain_step_db(sides, float(decibels(ratio)))
    gains, quiet = (1, 10 ** (gain_db / 10)), (1, ratio)
    # Each block's floor over the earlier side's quiet one, at that side's gain.
    levels = [_rises(side) * own / gain for side, own, gain in zip(both, quiet, gains, strict=True)]
    usual = [own / gain for own, gain in zip(quiet, gains, strict=True)]
    blocks = [np.full(len(each), level) for each, level in zip(levels, usual, strict=True)]
    for own, other in ((0, 1), (1, 0)):
        is_up = levels[own] > max(levels[other].max(), usual[own]) * 10 ** (FLOOR_DB / 10)
        if is_up.mean() >= LASTING_SHARE:
            usual[own], blocks[own] = float(np.median(levels[own][is_up])), levels[own]
    top_ups = (
        np.maximum(0, max(usual) - each) * gain / own
        for each, gain, own in zip(blocks, gains, quiet, strict=True)
    )
    before_db, after_db = decibels(floor * np.multiply(usual, gains)).tolist()
    return Floors(before_db, after_db, gain_db, (next(top_ups), next(top_ups)))


def _rises(side: Side) -> Floats:
    """(blocks,) of the floor over its own quiet level. Only what lifts nearly all of it counts."""
    is_noise = side.quiet_power < 2 * floor_under(side.quiet_power)
    rises = np.quantile(side.mean[:, is_noise] / side.quiet_power[is_noise], _QUIET_RANK, axis=1)
    return np.asarray(rises / np.quantile(rises, _QUIET_RANK))


def is_gain_known(sides: Sides) -> bool:
    return None not in (sides.before.stretch.gain_db, sides.after.stretch.gain_db)


def _gain_step_db(sides: Sides, moved_db: float) -> float:
    """As recorded; or else what moved the floor and the site's steady signals alike."""
    before_db, after_db = sides.before.stretch.gain_db, sides.after.stretch.gain_db
    if sides.unit == "dBm" or (before_db is not None and before_db == after_db):
        return 0.0
    steady_db = _steady_changes_db(sides)
    if before_db is not None and after_db is not None:
        # A radio's stated steps are rough, and its converter's own noise does not follow them.
        measured_db = [float(np.median(steady_db))] if len(steady_db) else []
        near_db = (
            db
            for db in (*measured_db, moved_db)
            if abs(db - after_db + before_db) <= _STEP_ERROR_DB
        )
        return next(near_db, after_db - before_db)
    if not len(steady_db) or abs(moved_db) < _GAIN_DB:
        return 0.0
    is_along = np.abs(steady_db - moved_db) <= min(_ALONG_DB, abs(moved_db) / 2)
    return moved_db if is_along.mean() >= _ALONG_SHARE else 0.0


def _steady_changes_db(sides: Sides) -> Floats:
    """Of each signal that is plain on both sides, apart from its noise."""
    quiet = [side.quiet_power for side in (sides.before, sides.after)]
    before, after = (each - floor_under(each) for each in quiet)
    is_plain = (before > _PLAIN_SHARE * quiet[0]) & (after > _PLAIN_SHARE * quiet[1])
    labels, count = scipy.ndimage.label(is_plain)
    totals = (np.bincount(labels, each, count + 1)[1:] for each in (after, before))
    return decibels(next(totals) / next(totals))

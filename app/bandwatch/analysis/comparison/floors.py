"""How the noise floor moved, and how much of that was the receiver's gain."""

import math

import numpy as np
import scipy

from bandwatch.analysis.comparison.sides import Sides
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import noise_power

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


def floors_db(sides: Sides) -> tuple[float, float]:
    """Before and after. The move is that of the bins that are among the quietest on both sides."""
    before, after = sides.before.quiet_power, sides.after.quiet_power
    is_quiet = (before < 2 * noise_power(before)) & (after < 2 * noise_power(after))
    ratio = noise_power(after) / noise_power(before)
    if is_quiet.mean() >= _LEAST_QUIET_SHARE:
        ratio = float(np.median((after / before)[is_quiet]))
    floor = min(noise_power(sides.before.usual_power), noise_power(sides.after.usual_power) / ratio)
    return float(decibels(floor)), float(decibels(floor * ratio))


def gain_step_db(sides: Sides, moved_db: float) -> float:
    """What moved the floor and the site's steady signals alike. Noise alone may be a jammer."""
    steady_db = _steady_changes_db(sides)
    before_db, after_db = sides.before.stretch.gain_db, sides.after.stretch.gain_db
    if before_db is not None and after_db is not None and sides.unit != "dBm":
        # Stated steps are rough, and the converter's own noise does not follow them.
        stated_db = after_db - before_db
        low_db, high_db = sorted((0, stated_db + math.copysign(_ALONG_DB, stated_db)))
        measured_db = float(np.median(steady_db)) if len(steady_db) > 2 else moved_db
        if stated_db:
            return min(max(measured_db, low_db), high_db)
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

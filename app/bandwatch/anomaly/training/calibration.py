"""Turning a method's statistics into one score: how rare such a frame is in the normal session.

A score of 5 means one normal frame in 10^5. No session is long enough to count that, so the top
of each statistic's distribution is modelled and carried on.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.features.shapes import LevelsDb, Scores, Statistics
from bandwatch.arrays import Bools, Floats

DEFAULT_FALSE_EVENTS_PER_HOUR = 2.0
LOWEST_THRESHOLD = 3.0  # frames below it are not searched for events

_TAIL_SHARE = 0.25
_BODY = np.linspace(0, 1 - _TAIL_SHARE, 16)
_THINNEST_TAIL = 0.9  # of the scale that the body's upper half suggests
_LEAST_SUPPORT = 10  # occasions; with fewer, the tail would be too heavy ever to alarm

_MOST_SUPPORT = 30  # no real tail is trusted to be thinner than this allows
_ENOUGH_FRAMES = 150  # for a tail
_MOST_WIDENING = 2  # beyond which the held-out frames more likely hold an accident
_RECURRENCES = 3  # what a normal session shows this often is no accident
_COVERED_SCALES = 5  # up the tail, where the score is still under `LOWEST_THRESHOLD`
_MOST_OUTLIERS = 0.1  # of the held-out frames
_OUTLIER_SCORE = 4.5  # about the default threshold
_ALARMING_SCORE = 5.4  # the same for one statistic among several
_BLOCKS = 20
_LEVEL_RANGE = 0.04, 0.96  # quantiles, which pass over a few stray anomalies
_LEAST_STEP_DB, _OVER_RECURRING = 0.5, 1.5
_GAIN_CHANGE_SCORE = 6  # over any usual threshold, and under the scores of plain signals


@dataclass(frozen=True)
class Tail:
    """One statistic on normal frames: quantiles up to a knee, and an exponential tail above it."""

    body: tuple[float, ...]
    scale: float
    support: int  # how many occasions the scale rests on
    handicap: float = 0  # taken off its scores, for a statistic that seldom sees what others do not
    least_alarming: float = 0  # the value under which it cannot alarm, however quiet the site

    @classmethod
    def fit(cls, values: Floats, *, robustly: bool = False) -> Self:
        """A robust fit takes the median excess, which a few anomalies do not move."""
        body = np.quantile(values, _BODY)
        excess = values[values >= body[-1]] - body[-1]
        scale = np.median(excess) / math.log(2) if robustly else excess.mean()
        # A tail can look thin by chance, but it is seldom much thinner than the body under it.
        least = max(_THINNEST_TAIL * (body[-1] - np.median(values)) / math.log(2), 1e-6)
        # Neighbouring frames are alike, so a run of high ones is one occasion.
        occasions = int(np.sum(np.diff(values >= body[-1], prepend=False) & (values >= body[-1])))
        support = min(max(occasions, _LEAST_SUPPORT), _MOST_SUPPORT)
        return cls(tuple(body.tolist()), float(max(scale, least)), support)

    @classmethod
    def covering(cls, values: Floats) -> Self:
        """A tail heavy enough that nothing seen three times would alarm."""
        tail = cls.fit(values)
        recurring = float(np.sort(values)[-_RECURRENCES] - tail.body[-1])
        return replace(tail, scale=max(tail.scale, recurring / _COVERED_SCALES))

    @property
    def is_sound(self) -> bool:
        return len(self.body) == len(_BODY) and self.scale > 0 and self.support > 0

    def value_at(self, score: float) -> float:
        """For a score over the knee's."""
        above = score + self.handicap + math.log10(_TAIL_SHARE)
        value = self.body[-1] + self.scale * self.support * (10 ** (above / self.support) - 1)
        return max(value, self.least_alarming * (score / _ALARMING_SCORE) ** 2)

    def score(self, values: Floats) -> Scores:
        """Minus log10 of the chance of a value this high. It never ties at the top."""
        excess = np.maximum(values - self.body[-1], 0) / self.scale
        # An exponential of uncertain scale: the fewer the frames, the heavier the tail.
        above = self.support * np.log10(1 + excess / self.support)
        scores = above - np.log10(1 - np.interp(values, self.body, _BODY))
        if self.least_alarming:
            ratios = np.maximum(values, 0) / self.least_alarming
            scores = np.minimum(scores, _ALARMING_SCORE * np.maximum(ratios, ratios**0.5))
        return np.asarray(scores - self.handicap * np.minimum(1, scores))


def held_out(count: int) -> Bools:
    """Neighbouring frames are alike, so they are held out in blocks: the third of every four."""
    return np.asarray(np.arange(count) * _BLOCKS // count % 4 == 2)


def over_recurring(values: Floats) -> float:
    """Well over what a normal session showed three times."""
    return _OVER_RECURRING * float(np.sort(values)[-_RECURRENCES])


def least_step_db(levels_db: LevelsDb) -> float:
    """The least change in the whole band's level that is news: twice its normal range."""
    low_db, high_db = np.quantile(levels_db, _LEVEL_RANGE).tolist()
    return float(max(_LEAST_STEP_DB, 2 * (high_db - low_db), over_recurring(np.abs(levels_db))))


def least_alarming(value: float, statistic_count: int) -> float:
    """For a `Tail` under which this value reaches the lowest threshold, and no less one does."""
    return value * (_ALARMING_SCORE / (LOWEST_THRESHOLD + math.log10(statistic_count))) ** 2


def shortfall(held_out_count: int) -> int:
    """How many more frames a tail needs."""
    return max(0, _ENOUGH_FRAMES - held_out_count)


def topped_up(held_out: Statistics, learned: Statistics) -> Statistics:
    """Learned frames read low and close together, and so are moved to where held-out ones lie."""
    if not len(learned):
        return held_out
    middles = np.median(learned, axis=0)
    ratios = np.clip(
        held_out.std(axis=0) / np.maximum(learned.std(axis=0), 1e-9), 1, _MOST_WIDENING
    )
    lifted = np.maximum(middles, np.median(held_out, axis=0)) + (learned - middles) * ratios
    return np.vstack([held_out, lifted])


def outliers(statistics: Statistics) -> Bools:
    """(frames,): those of a normal session that would clearly alarm, taken for accidents."""
    scores = np.max([Tail.fit(each, robustly=True).score(each) for each in statistics.T], axis=0)
    return np.asarray(scores > max(_OUTLIER_SCORE, np.quantile(scores, 1 - _MOST_OUTLIERS)))


def fuse(highest: Scores, statistic_count: int) -> Scores:
    """The chance that any of a frame's statistics is as high as the highest one, as a score."""
    chance = np.clip(10.0 ** -np.asarray(highest, np.float64), 1e-12, 1 - 1e-12)
    return np.asarray(highest - np.log10(-np.expm1(statistic_count * np.log1p(-chance)) / chance))


def forgive_drift(scores: Scores, levels_db: LevelsDb) -> Scores:
    """Temper the scores of the whole band's level.

    Drift still ranks above a normal frame but cannot be flagged. A change of gain is flagged,
    but stays below the signals that appear during it.
    """
    drifted = LOWEST_THRESHOLD * scores / np.hypot(scores, LOWEST_THRESHOLD)
    changed = np.minimum(scores, _GAIN_CHANGE_SCORE + np.log10(1 + scores))
    return np.asarray(np.where(np.abs(levels_db) > DRIFT_DB, changed, drifted))


def false_events_per_hour(threshold: float, frame_s: float) -> float:
    return float(10**-threshold * 3600 / frame_s)


def threshold_for(false_events_per_hour: float, frame_s: float) -> float:
    return max(LOWEST_THRESHOLD, -math.log10(false_events_per_hour * frame_s / 3600))

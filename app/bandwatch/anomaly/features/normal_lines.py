"""A site's own lines, and how far each bin moves: in one frame, and over seconds and minutes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.envelope import Envelope, across
from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.features.shapes import LevelsDb, Readings, Residuals
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

RESIDUAL_LIMIT = 3.5  # the most that one frame adds to an average, so that no burst can carry it
MOVING_BINS = 2  # of the floor, by which a warming receiver may move a line
CLEAR_SPREADS = 2  # from which a line shows in single frames

_ALIKE_SHARE = 1 / 32  # of the band
_NOISE_BINS = 31  # whose median passes over a line
_KNOWN_SIGMAS = 5  # by which a line must have shown in an average to be known
_PLAIN_DB, _LOBE_BINS = 8, 2  # from which its skirts show, and how far
_LONG_BLOCKS, _SHORT_FRAMES = 6, 8  # the session is averaged in so many parts, and so many frames
_PASSING_SIGMAS = 6  # in a short average, for a line that came and went
_PASSING_COVER, _KNOWN_COVER = 2.5, 3  # standard deviations at which the like of a line is put
_PEAK_RANK = 3  # from the top, which passes over an accident or two


@dataclass(frozen=True)
class NormalLines:
    envelope: Envelope
    wander: Floats  # (line bins,) the standard deviation that no length of average is free of

    @classmethod
    def fit(cls, readings_db: Readings, geometry: Geometry) -> Self:
        plain = Envelope.fit(readings_db, _ALIKE_SHARE)
        residuals = np.clip(plain.residuals(readings_db), -RESIDUAL_LIMIT, RESIDUAL_LIMIT)
        passing = _passing(residuals, geometry)
        slow = _slow(residuals, (plain.usual_db < plain.spread_db) & (passing == 0))
        heights_db, count = _heights_db(plain.usual_db), len(residuals)
        # A faint line may shift or rise a little, which matters only to long averages.
        is_known = heights_db > _KNOWN_SIGMAS * plain.spread_db / np.sqrt(count)
        known = _widened(is_known * heights_db, _LOBE_BINS) / plain.spread_db / _KNOWN_COVER
        wander = np.sqrt(1 / count + np.maximum(slow, np.maximum(passing, known) ** 2))
        return cls(_with_drift(plain), wander.astype(np.float32))

    def residuals(
        self, readings_db: Readings, levels_db: LevelsDb, geometry: Geometry
    ) -> Residuals:
        """Less gain lowers the noise but not the receiver's spurs, so lines are lowered too."""
        fall = 10 ** (np.clip(levels_db[:, None] + DRIFT_DB / 2, None, 0) / 10)
        if fall.min() < 1:
            heights = 10 ** (readings_db / 10) - 1
            readings_db = decibels(1 + np.where(heights > 0, heights * fall, heights))
        normal, reach = self.envelope, MOVING_BINS * geometry.line_bins // geometry.bins
        return _residuals(readings_db.astype(np.float32), normal.usual_db, normal.spread_db, reach)

    def covering(self, readings_db: Readings, most: float, geometry: Geometry) -> Self:
        """So that no line of these frames shows: in one of them, in a few, or in all together."""
        envelope, residuals = self.envelope, self.envelope.residuals(readings_db)
        # A line is steady while it is on, so it is its height that is learned, and not a spread.
        heard_db = np.where(residuals.max(axis=0) > most, readings_db.max(axis=0), -np.inf)
        usual_db = np.maximum(envelope.usual_db, _widened(heard_db, _LOBE_BINS))
        residuals = np.clip(residuals, -RESIDUAL_LIMIT, RESIDUAL_LIMIT)
        average, sigma = residuals.mean(axis=0), np.sqrt(1 / len(residuals) + self.wander**2)
        lasting = _widened(average * (average > (_KNOWN_SIGMAS - 1) * sigma), _LOBE_BINS)
        wander = np.max(
            [self.wander, lasting / _PASSING_COVER, _passing(residuals, geometry)], axis=0
        )
        return type(self)(replace(envelope, usual_db=usual_db), wander.astype(np.float32))


def _with_drift(plain: Envelope) -> Envelope:
    """The site's lines may move a little, and rise as the noise under them drifts down."""
    heights_db = _heights_db(plain.usual_db)
    # Beside the site's signals a bin reads low, and reads as noise does once they pause.
    usual_db = np.maximum(plain.usual_db, np.median(plain.usual_db))
    for least_db, reach in ((CLEAR_SPREADS * plain.spread_db, 0), (_PLAIN_DB, _LOBE_BINS)):
        lines_db = _widened(heights_db * (heights_db > least_db), reach)
        allowed_db = plain.usual_db - heights_db + lines_db + np.minimum(lines_db, DRIFT_DB)
        usual_db = np.where(lines_db > 0, np.maximum(usual_db, allowed_db), usual_db)
    return replace(plain, usual_db=usual_db)


def _heights_db(usual_db: Floats) -> Floats:
    """Over what noise reads."""
    return np.asarray(usual_db - np.minimum(0, scipy.ndimage.median_filter(usual_db, _NOISE_BINS)))


def _passing(residuals: Residuals, geometry: Geometry) -> Floats:
    """The wander around lines that came and went. A real receiver's spurs roam like that."""
    blocks = np.array_split(residuals, max(1, len(residuals) // _SHORT_FRAMES))
    highest = np.stack([block.mean(axis=0) for block in blocks]).max(axis=0)
    highest[highest <= _PASSING_SIGMAS / np.sqrt(len(blocks[-1]))] = 0
    return _widened(highest, geometry.line_bins // geometry.bins) / _PASSING_COVER


def _slow(residuals: Residuals, is_bare: Bools) -> Floats:
    """The variance of long averages, beyond what the frames' own leaves in them."""
    means = np.stack([block.mean(axis=0) for block in np.array_split(residuals, _LONG_BLOCKS)])
    white, own = _LONG_BLOCKS / len(residuals), means.var(axis=0, ddof=1)
    nearby = np.maximum(white, across(own, _ALIKE_SHARE / 2))
    # On a crowded band a few places move far more than the rest, and other ones will next time.
    sigmas = (means.max(axis=0) - means.mean(axis=0)) / np.sqrt(nearby * (1 - 1 / _LONG_BLOCKS))
    peak = np.sort(sigmas * (is_bare & (sigmas == _widened(sigmas, _LOBE_BINS))))[-_PEAK_RANK]
    excess = max(1, peak / -scipy.special.ndtri(_PEAK_RANK / means.size))
    # Six averages give a rough variance, so a bare bin's own counts only where it is far out.
    return np.asarray(
        np.maximum(0, np.maximum(nearby * excess**2, own / (1 + 3 * is_bare)) - white)
    )


def _widened(values: Floats, reach: int) -> Floats:
    return np.asarray(scipy.ndimage.maximum_filter1d(values, 2 * reach + 1))


@kernel
def _residuals(readings_db: Readings, usual_db: Floats, spread_db: Floats, reach: int) -> Residuals:
    """Where one of the site's lines is missing, one as high close by is that line, moved."""
    residuals = np.zeros(readings_db.shape, np.float32)
    lines = np.flatnonzero(usual_db > CLEAR_SPREADS * spread_db)
    for frame in range(len(readings_db)):
        heard_db, allowed_db = readings_db[frame], usual_db.copy()
        if np.isnan(heard_db[0]):
            continue
        for line in lines:
            if (
                heard_db[max(0, line - _LOBE_BINS) : line + _LOBE_BINS + 1].max()
                < usual_db[line] / 3
            ):
                near = allowed_db[max(0, line - reach) : line + reach + 1]
                near[:] = np.maximum(near, usual_db[line])
        for i in range(len(usual_db)):
            residuals[frame, i] = (heard_db[i] - allowed_db[i]) / spread_db[i]
    return residuals

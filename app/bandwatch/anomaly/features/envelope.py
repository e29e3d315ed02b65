"""What a reading usually is at each frequency, and how far it moves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.shapes import Readings, Residuals
from bandwatch.arrays import Floats

_STEADIEST = 0.2  # no place is trusted to be steadier than this share of them are
_OWN_SHARE = 1 / 2  # of a place's own variance, which stands even if its neighbours' is less
_LEAST_SPREAD_DB = 0.02  # for recordings with no noise
_BLOCKS, _RECURRENCES = 24, 3  # a rise in 3 of 24 stretches of the session is a channel in use
_RECURRING_SPREADS = 3


@dataclass(frozen=True)
class Envelope:
    """Each array is (places,)."""

    usual_db: Floats
    spread_db: Floats  # the standard deviation from frame to frame

    @classmethod
    def fit(cls, readings_db: Readings, alike_share: float) -> Self:
        """Places within `alike_share` of the band are taken to spread alike."""
        usual_db, variance = readings_db.mean(axis=0), readings_db.var(axis=0)
        variance = np.maximum(across(variance, alike_share), _OWN_SHARE * variance)
        least = max(float(np.quantile(variance, _STEADIEST)), _LEAST_SPREAD_DB**2)
        recurring_db = (recurring(readings_db) - usual_db) / _RECURRING_SPREADS
        spread_db = np.maximum(np.sqrt(np.maximum(variance, least)), recurring_db)
        return cls(usual_db.astype(np.float32), spread_db.astype(np.float32))

    def residuals(self, readings_db: Readings) -> Residuals:
        return np.asarray((readings_db - self.usual_db) / self.spread_db)

    def covering(self, readings_db: Readings, most: float) -> Self:
        """Widened where these readings lie more than `most` spreads up, and nowhere else."""
        needed_db = (readings_db.max(axis=0) - self.usual_db) / most
        needed_db = scipy.ndimage.maximum_filter1d(needed_db * (needed_db > self.spread_db), 3)
        return replace(self, spread_db=np.maximum(self.spread_db, needed_db).astype(np.float32))


def recurring(values: Floats) -> Floats:
    """The third highest of 24 block maxima in time, which covers a seldom used channel."""
    highest = [block.max(axis=0) for block in np.array_split(values, min(_BLOCKS, len(values)))]
    return np.asarray(np.sort(highest, axis=0)[-_RECURRENCES])


def across(values: Floats, share: float) -> Floats:
    """A running mean over a share of the band."""
    return np.asarray(scipy.ndimage.uniform_filter1d(values, int(share * len(values)) | 1))

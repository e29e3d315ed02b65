"""The default method's five statistics, and the maps that they come from."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from bandwatch.anomaly.features.shapes import FloorsDb
from bandwatch.anomaly.methods.scorer import ScoreMaps
from bandwatch.arrays import Bools, Floats

NAMES = ("faint attention", "clear attention", "strong attention", "floor", "level")
STRONG, FLOOR, LEVEL = 2, 3, 4  # places among them

NORMAL_LOG_ODDS = -1  # under this, the network sees nothing foreign in a patch

_POOL_PATCHES = 12  # the side of a neighbourhood: three eighths of a frame


@dataclass(frozen=True)
class SiteMaps(ScoreMaps):
    log_odds: Floats  # (frames, strengths, patch rows, patch columns) of a foreign signal
    evidence: Floats  # likewise: attention, weighted by those odds
    floors_db: FloorsDb  # with normal traffic taken out
    trespass: Bools  # (frames, COLUMNS) that hold a strong signal and never had traffic


def pooled(evidence: Tensor) -> Tensor:
    """The most evidence in any neighbourhood. The root gives it a tail that can be modelled."""
    pairs = functional.avg_pool2d(evidence, 2, divisor_override=1)
    sums = functional.avg_pool2d(pairs, _POOL_PATCHES // 2, 1, divisor_override=1)
    return sums.amax((-2, -1)).sqrt()

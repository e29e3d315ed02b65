"""The default method's statistics, and the maps that they come from."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH
from bandwatch.anomaly.features.shapes import FloorsDb, Readings, Residuals
from bandwatch.anomaly.methods.scorer import ScoreMaps
from bandwatch.arrays import Bools, Floats

# A model from 0.1.0 lacks the last two.
NAMES = (
    "faint attention",
    "clear attention",
    "strong attention",
    "floor",
    "level",
    "pulse",
    "line",
)
STRONG, FLOOR, LEVEL, PULSE, LINE = range(2, len(NAMES))  # places among them

NORMAL_LOG_ODDS = -1  # under this, the network sees nothing foreign in a patch

_POOL_PATCHES = 12  # the side of a neighbourhood: three eighths of a frame
_PATCHES = torch.eye(COLUMNS).unfold(1, PATCH, PATCH).mean(2)
_NEIGHBOURHOODS = torch.eye(COLUMNS // PATCH).unfold(1, _POOL_PATCHES, 2).sum(2)


@dataclass(frozen=True)
class SiteMaps(ScoreMaps):
    log_odds: Floats  # (frames, strengths, patch rows, patch columns) of a foreign signal
    evidence: Floats  # likewise: attention, weighted by those odds
    floors_db: FloorsDb  # with normal traffic taken out
    trespass: Bools  # (frames, COLUMNS) that hold a strong signal and never had traffic
    residuals: list[Residuals]  # of pulses and of lines
    line_heights_db: Readings  # over normal


def patch_means(cells: Tensor) -> Tensor:
    """(frames, 1, patch rows, patch columns). Products of matrices are quicker than pooling."""
    return (_PATCHES.T @ (cells @ _PATCHES))[:, None]


def pooled(evidence: Tensor) -> Tensor:
    """The most evidence in any neighbourhood. The root gives it a tail that can be modelled."""
    sums = _NEIGHBOURHOODS.T @ (evidence @ _NEIGHBOURHOODS)
    return sums.amax((-2, -1)).sqrt()

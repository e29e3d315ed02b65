"""The default method's statistics, and the maps that they come from."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS
from bandwatch.anomaly.features.shapes import FloorsDb, Readings, Residuals
from bandwatch.anomaly.methods.scorer import ScoreMaps
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.kernel import kernel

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
_NEIGHBOURHOODS = sliding_window_view(np.eye(COLUMNS // PATCH, dtype=np.float32), _POOL_PATCHES, 1)[
    :, ::2
].sum(axis=2)


@dataclass(frozen=True)
class SiteMaps(ScoreMaps):
    log_odds: Floats  # (frames, strengths, patch rows, patch columns) of a foreign signal
    evidence: Floats  # likewise: attention, weighted by those odds
    floors_db: FloorsDb  # with normal traffic taken out
    trespass: Bools  # (frames, COLUMNS) that hold a strong signal and never had traffic
    residuals: list[Residuals]  # of pulses and of lines
    line_heights_db: Readings  # over normal


@kernel
def patch_means(cells: Floats) -> Floats:
    """(frames, 1, patch rows, patch columns)"""
    means = np.zeros((len(cells), 1, ROWS // PATCH, COLUMNS // PATCH), np.float32)
    for frame in range(len(cells)):
        for row in range(ROWS):
            given, totals = cells[frame, row], means[frame, 0, row // PATCH]
            for patch in range(COLUMNS // PATCH):
                total = np.float32(0)
                for c in range(PATCH):
                    total += given[patch * PATCH + c]
                totals[patch] += total / np.float32(PATCH**2)
    return means


def pooled(evidence: Floats) -> Floats:
    """The most evidence in any neighbourhood. The root gives it a tail that can be modelled."""
    sums = _NEIGHBOURHOODS.T @ evidence @ _NEIGHBOURHOODS
    return np.asarray(np.sqrt(sums.max(axis=(-2, -1))))

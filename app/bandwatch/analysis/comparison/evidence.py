"""Whether one side is higher than the other by more than their own variation explains."""

from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.arrays import Floats

_DRIFT_BINS = 1  # by which a signal may lie aside, as a crystal warms
_LEAST_SPREAD_DB = 0.05
_MOST_CORRELATION = 0.98
_HIGHEST_Z = 8.0


class Evidence(NamedTuple):
    """By bin, for a rise from one side to the other."""

    rise_db: Floats  # of the blocks' average level in dB
    error_db: Floats  # its standard error
    z: Floats  # the rise as a normal deviate, allowing for how little is known of that error


class Spread(NamedTuple):
    """By bin, of one side's levels in dB."""

    mean_db: Floats
    variance: Floats
    blocks: Floats  # less those that only repeat their neighbours

    @classmethod
    def of(cls, levels_db: Floats, *, may_drift: bool = True, least_blocks: float = 1) -> Spread:
        """(blocks, bins). One long transmission, or a slow fade, counts as few blocks.

        Unless it `may_drift`, blocks count as alike only as far as chance does not explain that.
        """
        blocks, mean_db = len(levels_db), levels_db.mean(axis=0)
        strays = levels_db - mean_db
        total = np.einsum("ij,ij->j", strays, strays) + blocks * _LEAST_SPREAD_DB**2
        count = np.full(len(total), float(blocks))
        # Drift hides under noise from block to block, and shows in averages of several.
        for size in (s for s in (1, 4, 16) if blocks >= 4 * s):
            groups = strays[: blocks // size * size].reshape(-1, size, len(total)).mean(axis=1)
            power = np.einsum("ij,ij->j", groups, groups) + 1e-12
            alike = np.einsum("ij,ij->j", groups[1:], groups[:-1]) / power
            alike += 1 / len(groups) if may_drift else -(len(groups) ** -0.5)
            alike = np.clip(alike, 0, _MOST_CORRELATION)
            error = power / len(groups) ** 2 * (1 + alike) / (1 - alike)
            count = np.minimum(count, total / blocks / error)
        return cls(
            mean_db, total / (blocks - 1), np.maximum(count, min(max(1, least_blocks), blocks))
        )


def rise(lower: Spread, higher: Spread) -> Evidence:
    """If nothing had changed, a short side would vary as the long one does, however calm it was."""
    beside_db = scipy.ndimage.maximum_filter1d(lower.mean_db, 2 * _DRIFT_BINS + 1)
    counts = lower.blocks + higher.blocks
    errors = [each.variance / each.blocks for each in (lower, higher)]
    pooled = (lower.variance * lower.blocks + higher.variance * higher.blocks) / counts
    error_db = np.sqrt(
        np.maximum(errors[0] + errors[1], pooled * counts / lower.blocks / higher.blocks)
    )
    freedom = (errors[0] + errors[1]) ** 2 / (
        errors[0] ** 2 / lower.blocks + errors[1] ** 2 / higher.blocks
    )
    rise_db = higher.mean_db - beside_db
    z = -scipy.special.ndtri(scipy.special.stdtr(freedom, -rise_db / error_db))
    return Evidence(rise_db, error_db, np.clip(z, -_HIGHEST_Z, _HIGHEST_Z))

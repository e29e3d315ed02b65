"""Sweeps in, and each statistic's z-scores out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bandwatch.anomaly.sweeps.features import NormalTrace, Strays
from bandwatch.anomaly.sweeps.network import TileVae
from bandwatch.anomaly.sweeps.pooling import Tiling, by_statistic
from bandwatch.arrays import Floats

_BATCH_VALUES, _LEAST_BATCH = 600_000, 16


class SweepMaps(NamedTuple):
    """Each is (sweeps, swept bins)."""

    strays: Strays
    rebuilt_db: Floats  # as a stray too
    rises_db: Floats  # over what was rebuilt
    falls_db: Floats  # under it, of the site's own signals


@dataclass(frozen=True)
class SweepScorer:
    normal: NormalTrace
    vae: TileVae
    least_hop_steps_db: Floats  # (hops,)

    @cached_property
    def tiling(self) -> Tiling:
        return Tiling(len(self.normal.floor_db))

    @property
    def batch_sweeps(self) -> int:
        """How many to score at once, so that memory does not grow with the band."""
        return max(_LEAST_BATCH, _BATCH_VALUES // self.tiling.bin_count)

    def maps(self, levels_db: Floats) -> SweepMaps:
        strays, is_signal = (
            self.normal.strays(levels_db, self.least_hop_steps_db),
            self.normal.is_signal,
        )
        rebuilt_db = self.vae.rebuild(strays.db)
        errors_db, whole_db = strays.db - rebuilt_db, strays.levels_db[:, None]
        # The site's signals may move with the noise, as gain has them, or stay where they were.
        rises_db = errors_db + is_signal * np.minimum(whole_db, 0)
        falls_db = is_signal * (-errors_db - np.maximum(whole_db, 0))
        return SweepMaps(strays, rebuilt_db, rises_db, falls_db)

    def tiled_db(self, maps: SweepMaps) -> tuple[Floats, Floats]:
        """(sweeps, tiles) of rises; and (sweeps, bins) of falls, which count only bin by bin."""
        return self.tiling.pooled(maps.rises_db), maps.falls_db * self.normal.is_summit

    def pooled_db(self, maps: SweepMaps) -> list[Floats]:
        return by_statistic(*self.tiled_db(maps))

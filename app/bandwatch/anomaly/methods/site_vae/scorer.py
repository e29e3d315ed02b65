"""The default method. It scores noise attention in the patches that the VAE marks as foreign,
and how far the noise floor lies from normal.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.floor import trust_in_floor
from bandwatch.anomaly.features.frames import is_mostly_blank
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import LevelsDb, Statistics
from bandwatch.anomaly.features.transmissions import STRONG_SIGNAL
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.attention import noise_attention_map, reconstruction_error
from bandwatch.anomaly.methods.scorer import Calibration, Features, OnStep, Rarity, Scorer
from bandwatch.anomaly.methods.site_vae.locating import Locator
from bandwatch.anomaly.methods.site_vae.network import SiteVae
from bandwatch.anomaly.methods.site_vae.statistics import (
    FLOOR,
    LEVEL,
    NAMES,
    NORMAL_LOG_ODDS,
    STRONG,
    SiteMaps,
    pooled,
)
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer
from bandwatch.anomaly.methods.site_vae.training import SHARDS, fit_site_vae
from bandwatch.anomaly.training.calibration import Tail, outliers
from bandwatch.arrays import Bools, Floats

# The cap stops an error in rebuilding strong traffic from outweighing a faint signal.
_FULL_ATTENTION = 0.3
_SURE_LOG_ODDS = 1  # evidence grows with the log odds beyond this, and fades away under it
_MOST_LOG_AMPLITUDE, _MOST_POWER = 40, 1e30  # which keep float32 finite
# Two strong bursts that happen to meet look foreign, and are too rare for a short session to show.
# The more doubt the traffic leaves as a rule, the more such meetings there are, so the strong
# statistic's tail is given a scale of at least this share of its knee.
_COLLISION_SCALE = 0.55


class SiteVaeScorer(Scorer[SiteMaps]):
    network: SiteVae
    statistic_names = NAMES

    def __init__(self, tuning: Tuning, floor: NormalFloor) -> None:
        super().__init__(tuning, floor)
        self.network = SiteVae(tuning.geometry.cell_spread)

    def fit(self, normal: Features, continues: Bools, seed: int, on_step: OnStep) -> None:
        relative = self._floor.relative(normal.cells, normal.levels_db)
        shards = [
            AnomalySynthesizer(relative, continues, self._tuning.geometry, rng)
            for rng in np.random.default_rng(seed).spawn(SHARDS)
        ]
        fit_site_vae(self.network, shards, seed, on_step)

    @torch.inference_mode()
    def score(self, batch: Features) -> SiteMaps:
        cells, floors_db, levels_db = batch
        relative = torch.from_numpy(self._floor.relative(cells, levels_db))
        log_power = self.network.log_power(relative.nan_to_num(1.0, _MOST_POWER))
        output = self.network(log_power)
        amplitude = log_power.mul_(0.5).exp_()
        rebuilt = output.rebuilt.mul(0.5).clamp_(max=_MOST_LOG_AMPLITUDE).exp_()
        attention = noise_attention_map(amplitude, rebuilt)
        local = functional.avg_pool2d(attention[:, None], PATCH).clamp_(max=_FULL_ATTENTION)
        evidence = functional.softplus(output.log_odds - _SURE_LOG_ODDS) * local

        is_normal = (output.log_odds.amax(1).mean(1) < NORMAL_LOG_ODDS).numpy().repeat(PATCH, 1)
        trust = trust_in_floor(cells, floors_db, self._tuning.geometry)
        floors_db = self._floor.without_traffic(floors_db, levels_db, is_normal)
        strays = np.abs(self._floor.deviations(floors_db, levels_db, trust)).max(axis=(1, 2))
        return SiteMaps(
            amplitude.numpy(),
            rebuilt.numpy(),
            attention.numpy(),
            reconstruction_error(amplitude, rebuilt).numpy(),
            np.column_stack([pooled(evidence), strays, np.abs(levels_db)]),
            output.log_odds.numpy(),
            evidence.numpy(),
            floors_db,
            self._floor.trespass(np.where(relative.numpy() > STRONG_SIGNAL, relative.numpy(), 0)),
        )

    def calibrate(self, held_out: Statistics, levels_db: LevelsDb) -> Calibration:
        accidents = outliers(held_out[:, :LEVEL])
        tails = [Tail.fit(statistic) for statistic in held_out[~accidents, :LEVEL].T]
        strong = tails[STRONG]
        tails[STRONG] = replace(strong, scale=max(strong.scale, _COLLISION_SCALE * strong.body[-1]))
        # Nothing is fitted to the level, so every frame counts. None is taken for an accident:
        # traffic as wide as the band moves it too.
        return Calibration((*tails, Tail.covering(np.abs(levels_db))), int(accidents.sum()))

    def rarity(self, batch: Features, maps: SiteMaps, tails: Sequence[Tail]) -> Rarity:
        pairs = zip(tails, maps.statistics.T, strict=True)
        scores = np.column_stack([tail.score(statistic) for tail, statistic in pairs])
        scores[is_mostly_blank(batch.cells), FLOOR:] = 0
        return Rarity(
            scores[:, :LEVEL].max(axis=1),
            scores[:, LEVEL],
            maps.trespass.any(axis=1) & ~is_mostly_blank(batch.cells),
        )

    def locate(
        self, meter: FrameMeter, maps: SiteMaps, index: int, tails: Sequence[Tail]
    ) -> list[Detection]:
        meter.allow_for_traffic(maps.rebuilt[index] ** 2)
        return Locator(meter, maps, index, tails).detections()

    def weighted_attention(self, maps: SiteMaps, index: int) -> Floats:
        attention = maps.attention[index]
        log_odds = torch.from_numpy(maps.log_odds[index : index + 1]).amax(1, keepdim=True)
        smooth = functional.interpolate(log_odds, attention.shape, mode="bilinear")
        return np.asarray(attention * smooth.sigmoid()[0, 0].numpy())

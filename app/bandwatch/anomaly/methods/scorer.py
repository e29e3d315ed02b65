"""What each method sees in a batch of frames, before any calibration."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bandwatch.anomaly.features.floor import NormalFloor, trust_in_floor
from bandwatch.anomaly.features.geometry import PATCH, Geometry
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.paper import networks as paper
from bandwatch.anomaly.methods.site_vae.network import SiteVae
from bandwatch.arrays import Floats

# Bandwatch gives each core whole frames, which is faster than torch sharing out such small ops.
torch.set_num_threads(1)

_POOL_PATCHES = 12
_FULL_ATTENTION = 0.3


class Sight(NamedTuple):
    """Each field has an entry for each frame."""

    amplitude: Floats
    rebuilt: Floats
    attention: Floats  # the terms of equation 9
    reconstruction_error: Floats
    cues: Floats
    log_odds: Floats | None = None  # of a foreign signal, by strength and patch
    evidence: Floats | None = None  # attention weighted by those odds, likewise
    floors_db: Floats | None = None  # with normal traffic taken out


class Eye(ABC):
    """A network, with the way that it is shown frames and the cues that come of it."""

    network: nn.Module
    cue_names: tuple[str, ...]

    @abstractmethod
    def look(self, cells: Floats, floors_db: Floats, levels_db: Floats) -> Sight:
        """Blank cells are NaN."""


def make_eye(method: Method, geometry: Geometry, floor: NormalFloor) -> Eye:
    if method is Method.DEFAULT:
        return SiteEye(geometry, floor)
    return PaperEye(paper.convolutional() if method is Method.PAPER_CONV else paper.dense())


class SiteEye(Eye):
    network: SiteVae
    cue_names = ("faint attention", "clear attention", "strong attention", "floor", "level")
    STRONG, FLOOR, LEVEL = 2, 3, 4

    def __init__(self, geometry: Geometry, floor: NormalFloor) -> None:
        self.network, self._geometry, self._floor = SiteVae(geometry.cell_spread), geometry, floor

    @torch.inference_mode()
    def look(self, cells: Floats, floors_db: Floats, levels_db: Floats) -> Sight:
        relative = self._floor.relative(cells, levels_db)
        log_power = self.network.log_power(torch.from_numpy(relative).nan_to_num(1.0, 1e30))
        output = self.network(log_power)
        amplitude = log_power.mul_(0.5).exp_()
        rebuilt = output.rebuilt.mul(0.5).clamp_(max=40).exp_()
        attention = paper.noise_attention_map(amplitude, rebuilt)
        # The cap stops an error in rebuilding strong traffic from outweighing a faint signal.
        local = functional.avg_pool2d(attention[:, None], PATCH).clamp_(max=_FULL_ATTENTION)
        evidence = functional.softplus(output.log_odds - 1) * local
        error = paper.reconstruction_error(amplitude, rebuilt)
        is_normal = (output.log_odds.amax(1).mean(1) < -1).numpy().repeat(PATCH, axis=1)
        trust = trust_in_floor(cells, floors_db, self._geometry)
        floors_db = self._floor.without_traffic(floors_db, levels_db, is_normal)
        strays = np.abs(self._floor.deviations(floors_db, levels_db, trust)).max(axis=(1, 2))
        cues = torch.from_numpy(np.column_stack([pool(evidence), strays, np.abs(levels_db)]))
        parts = amplitude, rebuilt, attention, error, cues, output.log_odds, evidence
        return Sight(*(part.numpy() for part in parts))._replace(floors_db=floors_db)


def pool(evidence: Tensor) -> Tensor:
    """The most evidence in any neighbourhood. The root gives it a tail that can be modelled."""
    pairs = functional.avg_pool2d(evidence, 2, divisor_override=1)
    sums = functional.avg_pool2d(pairs, _POOL_PATCHES // 2, 1, divisor_override=1)
    return sums.amax((-2, -1)).sqrt()


class PaperEye(Eye):
    network: paper.PaperVae
    cue_names = ("noise attention",)

    def __init__(self, network: paper.PaperVae) -> None:
        self.network = network

    @torch.inference_mode()
    def look(self, cells: Floats, floors_db: Floats, levels_db: Floats) -> Sight:
        floors = 10 ** (np.median(floors_db, axis=1) / 10)
        cells = np.where(np.isnan(cells), floors[:, None, None], cells)
        amplitude = paper.amplitude_image(torch.from_numpy(cells))
        rebuilt, _ = self.network(amplitude)
        attention = paper.noise_attention_map(amplitude, rebuilt)
        error = paper.reconstruction_error(amplitude, rebuilt)
        parts = amplitude, rebuilt, attention, error, attention.sum((1, 2))[:, None]
        return Sight(*(part.numpy() for part in parts))

"""The paper's one statistic: noise attention, summed over the frame."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import LevelsDb, Statistics
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.attention import attention_and_error
from bandwatch.anomaly.methods.paper import networks
from bandwatch.anomaly.methods.paper.training import fit_paper_vae
from bandwatch.anomaly.methods.scorer import (
    Calibration,
    Features,
    OnStep,
    Rarity,
    ScoreMaps,
    Scorer,
)
from bandwatch.anomaly.training.calibration import Tail, outliers, topped_up
from bandwatch.arrays import Bools, Floats


class PaperScorer(Scorer[ScoreMaps]):
    statistic_names = ("noise attention",)

    def __init__(self, tuning: Tuning, floor: NormalFloor) -> None:
        super().__init__(tuning, floor)
        self.network = self._make_network()
        # Each core is given whole frames, which is faster than torch sharing out such small ops.
        torch.set_num_threads(1)

    @staticmethod
    @abstractmethod
    def _make_network() -> networks.PaperVae: ...

    def weights(self) -> dict[str, Floats]:
        return {name: each.contiguous().numpy() for name, each in self.network.state_dict().items()}

    def load(self, weights: dict[str, Floats]) -> None:
        self.network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})

    def fit(self, normal: Features, continues: Bools, seed: int, on_step: OnStep) -> None:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.network = self._make_network()
        images = networks.amplitude_image(torch.from_numpy(normal.cells))
        fit_paper_vae(self.network, images, seed, on_step)

    @torch.inference_mode()
    def score(self, batch: Features) -> ScoreMaps:
        floors = 10 ** (np.median(batch.floors_db, axis=1) / 10)
        cells = np.where(np.isnan(batch.cells), floors[:, None, None], batch.cells)
        image = networks.amplitude_image(torch.from_numpy(cells))
        amplitude, rebuilt = image.numpy(), self.network(image)[0].numpy()
        attention, error = attention_and_error(amplitude, rebuilt)
        return ScoreMaps(amplitude, rebuilt, attention, error, attention.sum(axis=(1, 2))[:, None])

    def calibrate(
        self, held_out: Statistics, learned: Statistics, levels_db: LevelsDb
    ) -> Calibration:
        accidents = outliers(held_out)
        return Calibration(
            (Tail.fit(topped_up(held_out[~accidents], learned)[:, 0]),), int(accidents.sum())
        )

    def rarity(self, batch: Features, maps: ScoreMaps, tails: Sequence[Tail]) -> Rarity:
        """Each frame is scaled to its own maximum, so the level says nothing."""
        return Rarity(tails[0].score(maps.statistics[:, 0]), np.zeros(len(batch.cells)))

    def locate(
        self, meter: FrameMeter, maps: ScoreMaps, index: int, tails: Sequence[Tail]
    ) -> list[Detection]:
        return [meter.strongest_band()]


class ConvolutionalScorer(PaperScorer):
    _make_network = staticmethod(networks.convolutional)


class DenseScorer(PaperScorer):
    _make_network = staticmethod(networks.dense)

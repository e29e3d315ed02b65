"""What every method does, so that no caller asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.integration import Integrator
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import (
    Cells,
    FloorsDb,
    LevelsDb,
    Readings,
    Scores,
    Statistics,
)
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.scores import FrameLines
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.errors import ModelError
from bandwatch.parallel import ordered_map

_BATCH_FRAMES = 16

# Takes the share of training that is done, and the latest loss.
OnStep = Callable[[float, float], None]


class Features(NamedTuple):
    """A batch of frames. Blank cells are NaN."""

    cells: Cells
    floors_db: FloorsDb
    levels_db: LevelsDb
    lines_db: Readings  # of `lines.line_readings_db`

    def take(self, frames: Ints) -> Features:
        return Features(*(array[frames] for array in self))


@dataclass(frozen=True)
class ScoreMaps:
    """What a method makes of a batch, before calibration. Its maps are (frames, rows, columns)."""

    amplitude: Floats  # as the network was shown it
    rebuilt: Floats
    attention: Floats  # the terms of equation 9
    reconstruction_error: Floats  # (frames,)
    statistics: Statistics
    lines: FrameLines | None = field(default=None, kw_only=True)


class Calibration(NamedTuple):
    tails: tuple[Tail, ...]  # one for each statistic
    outlier_count: int  # of held-out frames that were taken for accidents


class Rarity(NamedTuple):
    """Scores of single statistics, not yet allowing for how many there are."""

    signal: Scores  # the highest of those that can be located in the frame
    level: Scores  # of the whole band's level
    is_suspect: Bools | bool = False  # worth a search, whatever it scores


class Scorer[Maps: ScoreMaps](ABC):
    """A network, with how it is trained, its statistics, and how it locates what it flags."""

    def __init__(self, tuning: Tuning, floor: NormalFloor) -> None:
        self._tuning, self._floor = tuning, floor

    @property
    @abstractmethod
    def statistic_names(self) -> tuple[str, ...]: ...

    def statistics(self, normal: Features, frames: Ints) -> Statistics:
        """Of any number of frames, on all cores."""
        parts = ordered_map(
            lambda batch: self.score(normal.take(batch)).statistics, batched(frames)
        )
        return np.vstack([np.empty((0, len(self.statistic_names))), *parts])

    @abstractmethod
    def weights(self) -> dict[str, Floats]:
        """All that it has learned."""

    @abstractmethod
    def load(self, weights: dict[str, Floats]) -> None:
        """Raises KeyError, RuntimeError or ValueError if they do not fit."""

    def add(
        self, normal: Features, tails: Sequence[Tail], seed: int, on_step: OnStep
    ) -> NormalFloor:
        """Learn these frames too, without forgetting any, and give the floor that covers them."""
        raise ModelError("Only a model of the default method can be added to. Train it again.")

    def integrator(self) -> Integrator | None:
        """For one run of frames, if the method's maps have `lines`."""
        return None

    @abstractmethod
    def fit(self, normal: Features, continues: Bools, seed: int, on_step: OnStep) -> None:
        """Train the network. `continues`, (frames,), says which run on into the next."""

    @abstractmethod
    def score(self, batch: Features) -> Maps: ...

    @abstractmethod
    def calibrate(
        self, held_out: Statistics, learned: Statistics, levels_db: LevelsDb
    ) -> Calibration:
        """`learned` makes up for few held-out frames. `levels_db` is of the whole session."""

    @abstractmethod
    def rarity(self, batch: Features, maps: Maps, tails: Sequence[Tail]) -> Rarity: ...

    @abstractmethod
    def locate(
        self, meter: FrameMeter, maps: Maps, index: int, tails: Sequence[Tail]
    ) -> list[Detection]:
        """The signals in the meter's frame, which is at `index` in the maps."""

    def weighted_attention(self, maps: Maps, index: int) -> Floats:
        """(rows, columns): attention, as far as the method holds that a signal there is foreign."""
        return np.asarray(maps.attention[index])


def batched(frames: Ints) -> list[Ints]:
    return [frames[first : first + _BATCH_FRAMES] for first in range(0, len(frames), _BATCH_FRAMES)]

"""The namer: from the agent's beliefs and a receiver's measurements to one name."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bandwatch.arrays import Floats
from bandwatch.glimpse.network import CLASSES
from bandwatch.glimpse.results import TARGETS, Search

FEATURES = 602

_MEMBERS, _WIDE, _NARROW = 3, 256, 128


def beliefs(searches: Sequence[Sequence[Search]]) -> Floats:
    """The logit that each window holds each target."""
    chances = np.clip([[search.probability for search in row] for row in searches], 1e-3, 1 - 1e-3)
    return np.asarray(np.log(chances / (1 - chances)), np.float32)


class Namer(nn.Module):
    """Several small networks. They disagree where a real signal is unlike any they learned."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(FEATURES + len(TARGETS), affine=False, momentum=None)
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Dropout(0.15),
                nn.Linear(FEATURES + len(TARGETS), _WIDE),
                nn.SiLU(),
                nn.Dropout(0.1),
                nn.Linear(_WIDE, _NARROW),
                nn.SiLU(),
                nn.Linear(_NARROW, len(CLASSES)),
            )
            for _ in range(_MEMBERS)
        )

    def forward(self, features: Tensor, beliefs: Tensor) -> Tensor:
        """The logarithm of each class's chance: by member, window and class."""
        scaled = self.scale(torch.cat([features, beliefs], 1)).clamp(-5, 5)
        return torch.stack([member(scaled) for member in self.members]).log_softmax(2)

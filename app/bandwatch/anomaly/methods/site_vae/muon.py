"""Momentum with each layer's update made orthogonal (Jordan and others, 2024).

In so few steps it gets much further than Adam. torch's own takes no convolutions.
"""

from collections.abc import Iterable

import torch
from torch import nn
from torch.nn import functional

_MOMENTUM = 0.9
# The authors' Newton-Schulz polynomial, which drives singular values toward 1 in five steps.
_LINEAR, _CUBIC, _QUINTIC, _ITERATIONS = 3.4445, -4.775, 2.0315, 5


class Muon:
    def __init__(self, weights: Iterable[nn.Parameter], weight_decay: float) -> None:
        self._momenta = {weight: torch.zeros(weight.shape) for weight in weights}
        self._weight_decay = weight_decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            update = functional.normalize(weight.grad.lerp(momentum, _MOMENTUM).flatten(), dim=0)
            update = update.view(len(weight), -1)
            for _ in range(_ITERATIONS):
                gram = update @ update.T
                higher = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
                update = torch.addmm(update, higher, update, beta=_LINEAR)
            weight.mul_(1 - self._weight_decay * rate).sub_(update.view(weight.shape), alpha=rate)

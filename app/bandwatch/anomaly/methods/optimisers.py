"""The VAEs' two optimisers. torch's classes import its compiler, which takes over a second."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.nn import functional
from torch.optim.adamw import adamw

_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.98
# The authors' Newton-Schulz polynomial, which drives singular values toward 1 in five steps.
_LINEAR, _CUBIC, _QUINTIC, _ITERATIONS = 3.4445, -4.775, 2.0315, 5


class Adam:
    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        second_momentum: float = _SECOND_MOMENTUM,
        *,
        is_fused: bool = False,
    ) -> None:
        self._parameters, self._second_momentum = list(parameters), second_momentum
        self._is_fused = is_fused  # which pays for layers of millions of weights
        self._moments = [[torch.zeros_like(each) for each in self._parameters] for _ in range(2)]
        self._steps = [torch.zeros(()) for _ in self._parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        parameters: list[torch.Tensor] = [*self._parameters]
        gradients = [each.grad for each in parameters if each.grad is not None]
        adamw(
            parameters, gradients, self._moments[0], self._moments[1], [], self._steps,
            foreach=not self._is_fused, fused=self._is_fused, amsgrad=False, beta1=_MOMENTUM,
            beta2=self._second_momentum, lr=rate, weight_decay=0, eps=1e-8, maximize=False,
        )  # fmt: skip


class Muon:
    """Momentum with each layer's update made orthogonal (Jordan and others, 2024).

    In so few steps it gets much further than Adam. torch's own takes no convolutions.
    """

    def __init__(self, weights: Iterable[nn.Parameter]) -> None:
        self._momenta = {weight: torch.zeros(weight.shape) for weight in weights}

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
            weight.sub_(update.view(weight.shape), alpha=rate)

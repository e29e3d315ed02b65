"""The default VAE on torch, which finds its gradients."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from bandwatch.anomaly.methods.site_vae.network import CONVOLUTIONS, FREQUENCY_SHAPE, SiteVae
from bandwatch.arrays import Floats


class TrainableVae(SiteVae):
    def __init__(self, weights: dict[str, Floats]) -> None:
        self.parameters = {name: _parameter(each) for name, each in weights.items()}

    @classmethod
    def untrained(cls) -> Self:
        weights = {"frequency": torch.zeros(FREQUENCY_SHAPE)}
        for name, layer in CONVOLUTIONS.items():
            weights |= nn.Conv2d(*layer[:3]).state_dict(prefix=f"{name}.")
        return cls({name: each.numpy() for name, each in weights.items()})

    def weights(self) -> dict[str, Floats]:
        return {name: each.detach().contiguous().numpy() for name, each in self.parameters.items()}

    def _embed(self, patches: Floats) -> Tensor:
        weight, bias = self._layer("patches")
        weight = weight.permute(0, 2, 3, 1).flatten(1)
        hidden = functional.linear(torch.from_numpy(patches), weight, bias)
        return hidden.add_(self.parameters["frequency"].permute(1, 2, 0)).relu_()

    def _convolve(self, name: str, hidden: Tensor) -> Tensor:
        layer, hidden = CONVOLUTIONS[name], hidden.permute(0, 3, 1, 2)
        steps = layer.stride, layer.padding, layer.dilation
        hidden = functional.conv2d(hidden, *self._layer(name), *steps)
        return (hidden.relu_() if layer.is_rectified else hidden).permute(0, 2, 3, 1)

    def _means(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        # The gradient of a sum is free, and that of a mean is a pass over the whole map.
        down, across = (hidden.sum(axis, keepdim=True) / hidden.shape[axis] for axis in (1, 2))
        return down, across

    def _add_context(self, hidden: Tensor, local: Tensor, columns: Tensor, rows: Tensor) -> Tensor:
        return hidden + (local + columns + rows).relu_()

    def _unfold(self, hidden: Tensor, side: int) -> Tensor:
        frames, rows, columns, _ = hidden.shape  # quicker than pixel_shuffle
        squares = hidden.reshape(frames, rows, columns, -1, side, side).permute(0, 3, 1, 4, 2, 5)
        return squares.reshape(frames, -1, rows * side, columns * side)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.parameters[f"{name}.weight"], self.parameters[f"{name}.bias"]


def _parameter(array: Floats) -> nn.Parameter:
    layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
    return nn.Parameter(torch.tensor(array).to(memory_format=layout))

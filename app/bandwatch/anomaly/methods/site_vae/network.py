"""The default VAE: it rebuilds a frame as the site would normally look.

Its latent is a 16 x 16 map, so it keeps where things are. It trains on frames with synthetic
anomalies added and has to rebuild them without, so a foreign signal is what it leaves out. A second
head gives the odds that a patch holds one, which say where noise attention deserves weight.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS
from bandwatch.anomaly.methods.site_vae.synthesizer import STRENGTHS_DB
from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel

_WIDTH, _LATENT = 32, 8  # channels
_SIDE = 2 * PATCH  # cells along the square that each place in the latent stands for
_FIRST_LOG_VARIANCE = -4  # the latent starts narrow, so that its noise does not drown the start
_PRIOR_LOG_ODDS = -4  # foreign signals are rare
_NOISE_SIGMA = 0.7  # what one standard deviation of noise reads in the sharp view
_SHARP_LIMIT, _RIDGE_LIMIT = 3, 4  # beyond which the whole-range view takes over


class Output(NamedTuple):
    rebuilt: Tensor  # (frames, ROWS, COLUMNS) log power, like the input
    log_odds: Tensor  # (frames, strengths, patch rows, patch columns) of a foreign signal
    divergence: Tensor  # Kullback-Leibler, for each latent value


def to_log_power(relative: Tensor, cell_spread: float) -> Tensor:
    """Noise's own spread is added first, or its deep nulls would swamp equation 9."""
    return (relative + cell_spread).div_(1 + cell_spread).log_()


class SiteVae(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 16, PATCH, PATCH)
        # What is normal depends on frequency, which a convolution cannot otherwise see.
        self.frequency = nn.Parameter(torch.zeros(16, 1, COLUMNS // PATCH))
        self.reduce = nn.Conv2d(16, _WIDTH, 4, 2, 1)
        self.context = nn.Sequential(_Context(1), _Context(2))
        self.posterior = nn.Conv2d(_WIDTH, 2 * _LATENT, 1)
        self.expand = nn.Conv2d(_LATENT, _WIDTH, 3, padding=1)
        self.rebuild = nn.Conv2d(_WIDTH, _SIDE**2, 1)
        self.judge = nn.Conv2d(_WIDTH, 4 * len(STRENGTHS_DB), 1)
        self.to(memory_format=torch.channels_last)

    def forward(
        self, log_power: Tensor, cell_spread: float, noise: torch.Generator | None = None
    ) -> Output:
        """Sample the latent with `noise`, or take its mean without."""
        views = _views(log_power.numpy(), _NOISE_SIGMA * (1 + cell_spread) / cell_spread)
        # Patches do not overlap, so their convolution is one product, which is twice as quick.
        weights = self.patches.weight.permute(0, 2, 3, 1).flatten(1)
        hidden = functional.linear(torch.from_numpy(views), weights, self.patches.bias)
        hidden = hidden.permute(0, 3, 1, 2).add_(self.frequency).relu_()
        hidden = self.context(self.reduce(hidden).relu_())
        mean, log_variance = self.posterior(hidden).chunk(2, dim=1)
        log_variance = log_variance + _FIRST_LOG_VARIANCE
        latent = mean
        if noise is not None:
            latent = mean + torch.randn(mean.shape, generator=noise) * (log_variance / 2).exp()
        hidden = self.expand(latent).relu_()
        squares = self.rebuild(hidden).permute(0, 2, 3, 1).unflatten(3, (_SIDE, _SIDE))
        return Output(
            squares.transpose(2, 3).reshape(log_power.shape),  # quicker than pixel_shuffle
            functional.pixel_shuffle(self.judge(hidden), 2) + _PRIOR_LOG_ODDS,
            (mean**2 + log_variance.exp() - log_variance - 1) / 2,
        )


@kernel
def _views(log_power: Floats, sharpness: float) -> Floats:
    """Each patch's cells in three views: all levels; those just around the noise; thin ridges."""
    views = np.empty(
        (len(log_power), ROWS // PATCH, COLUMNS // PATCH, PATCH, 3 * PATCH), np.float32
    )
    out = np.empty((COLUMNS, 3), np.float32)
    line = out.reshape(COLUMNS // PATCH, 3 * PATCH)
    sharp, zero = np.empty(COLUMNS + 4, np.float32), np.float32(0)
    for frame in range(len(log_power)):
        for row in range(ROWS):
            levels, patches = log_power[frame, row], views[frame, row // PATCH]
            for c in range(COLUMNS):
                sharp[c + 2] = levels[c] * np.float32(sharpness)
            sharp[:2], sharp[-2:] = sharp[2], sharp[-3]
            for c in range(COLUMNS):
                ridge = sharp[c + 2] - max(sharp[c], sharp[c + 4], zero)
                out[c, 0] = levels[c] / np.float32(2)
                out[c, 1] = min(
                    max(sharp[c + 2], np.float32(-_SHARP_LIMIT)), np.float32(_SHARP_LIMIT)
                )
                out[c, 2] = min(max(ridge, zero), np.float32(_RIDGE_LIMIT))
            for patch in range(COLUMNS // PATCH):
                for i in range(3 * PATCH):
                    patches[patch, row % PATCH, i] = line[patch, i]
    return views.reshape(len(log_power), ROWS // PATCH, COLUMNS // PATCH, -1)


class _Context(nn.Module):
    """Adds what lies nearby, and what the whole of each row and each column holds."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.nearby = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation)
        self.columns = nn.Conv2d(_WIDTH, _WIDTH, (1, 3), padding=(0, 1))
        self.rows = nn.Conv2d(_WIDTH, _WIDTH, (3, 1), padding=(1, 0))

    def forward(self, hidden: Tensor) -> Tensor:
        local = self.nearby(hidden)
        # The gradient of a sum is free, and that of a mean is a pass over the whole map.
        down, across = (local.sum(axis, keepdim=True) / local.shape[axis] for axis in (2, 3))
        return hidden + torch.relu_(local + self.columns(down) + self.rows(across))

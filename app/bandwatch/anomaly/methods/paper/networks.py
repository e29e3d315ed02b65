"""The two VAEs of the noise-attention paper (Xu, Tian, Yuan and Liu)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 64
_LEAST_AMPLITUDE = 1e-4  # of the frame's maximum, since equation 9 divides by it


def amplitude_image(cells: Tensor) -> Tensor:
    """(frames, 64, 64): linear amplitude over the frame's own maximum."""
    amplitude = functional.adaptive_avg_pool2d(cells, SIDE).sqrt()
    return (amplitude / amplitude.amax((1, 2), keepdim=True).clamp(min=1e-20)).clamp(
        min=_LEAST_AMPLITUDE
    )


class PaperVae(nn.Module):
    """An encoder that ends in a mean and a spread, and a decoder."""

    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def forward(self, image: Tensor, noise: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """The rebuilt image, and each frame's Kullback-Leibler divergence."""
        mean, spread = self.encoder(image[:, None]).chunk(2, dim=1)
        sigma = functional.softplus(spread) + 1e-6
        latent = mean if noise is None else mean + sigma * torch.randn(mean.shape, generator=noise)
        divergence = ((mean**2 + sigma**2 - 1) / 2 - sigma.log()).sum(1)
        return self.decoder(latent).reshape(image.shape), divergence


def convolutional() -> PaperVae:
    """Table I."""
    latent = 75
    encoder = nn.Sequential(
        *_leaky([nn.Conv2d(a, b, 2, 2) for a, b in pairwise((1, 2, 4, 8))]),
        nn.Flatten(),
        *dense_layers(512, 4096, 2 * latent),
    )
    decoder = nn.Sequential(
        *_leaky([nn.Linear(latent, 512)]),
        nn.Unflatten(1, (8, 8, 8)),
        *_leaky([nn.ConvTranspose2d(a, b, 2, 2) for a, b in pairwise((8, 8, 4, 2))]),
        nn.ConvTranspose2d(2, 1, 2),
        nn.ZeroPad2d((0, -1, 0, -1)),
        nn.Sigmoid(),
    )
    return PaperVae(encoder, decoder)


def dense() -> PaperVae:
    """Table II."""
    latent = 8
    return PaperVae(
        nn.Sequential(nn.Flatten(), *dense_layers(SIDE**2, 1024, 256, 64, 2 * latent)),
        nn.Sequential(*dense_layers(latent, 64, 256, 1024, SIDE**2), nn.Tanh()),
    )


def dense_layers(*sizes: int) -> list[nn.Module]:
    """Fully connected layers, with LeakyReLU after all but the last."""
    return _leaky([nn.Linear(a, b) for a, b in pairwise(sizes)])[:-1]


def _leaky(layers: list[nn.Module]) -> list[nn.Module]:
    # The paper used Keras, where the slope is 0.3.
    return [part for layer in layers for part in (layer, nn.LeakyReLU(0.3))]

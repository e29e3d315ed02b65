"""The paper's loss (its equation 1), optimiser and batch size."""

from collections.abc import Iterator

import torch
from torch import Tensor

from bandwatch.anomaly.methods.optimisers import Adam
from bandwatch.anomaly.methods.paper.networks import PaperVae
from bandwatch.anomaly.methods.scorer import OnStep

STEPS = 800  # the paper gives no length
_BATCH_FRAMES, _LEARNING_RATE = 32, 0.001


def fit_paper_vae(vae: PaperVae, images: Tensor, seed: int, on_step: OnStep) -> None:
    """`images` is (frames, 64, 64)."""
    noise = torch.Generator().manual_seed(seed)
    adam = Adam(vae.parameters(), second_momentum=0.999, is_fused=True)
    for step, batch in zip(range(STEPS), _epochs(images, noise), strict=False):
        rebuilt, divergence = vae(batch, noise)
        loss = (((rebuilt - batch) ** 2).sum((1, 2)) + divergence).mean()
        vae.zero_grad()
        loss.backward()
        adam.step(_LEARNING_RATE)
        on_step((step + 1) / STEPS, loss.item())


def _epochs(images: Tensor, noise: torch.Generator) -> Iterator[Tensor]:
    while True:
        yield from torch.split(images[torch.randperm(len(images), generator=noise)], _BATCH_FRAMES)

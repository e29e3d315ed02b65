"""The training loops."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn
from torch.nn import functional

from bandwatch.anomaly.methods.paper.networks import PaperVae
from bandwatch.anomaly.methods.site_vae.network import SiteVae
from bandwatch.anomaly.methods.site_vae.synthesizer import Practice

# Takes the share of training that is done, and the latest loss.
OnStep = Callable[[float, float], None]

STEPS = 1300
SHARDS = 2  # fixed, so that a seed gives the same model on any number of cores
_SHARD_FRAMES = 8
PAPER_STEPS, _PAPER_BATCH = 800, 32


def fit_site_vae(vae: SiteVae, shards: list[Practice], seed: int, on_step: OnStep) -> None:
    """Each thread draws its own frames and finds their gradient, which beats sharing small ops."""
    weights = [p for name, p in vae.named_parameters() if name.endswith("weight")]
    others = [p for name, p in vae.named_parameters() if not name.endswith("weight")]
    muon = _Muon(weights)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    noises = [torch.Generator().manual_seed(seed + index) for index in range(len(shards))]

    def gradient(practice: Practice, noise: torch.Generator) -> tuple[float, tuple[Tensor, ...]]:
        loss = _site_loss(vae, *map(torch.from_numpy, practice.batch(_SHARD_FRAMES)), noise=noise)
        return loss.item(), torch.autograd.grad(loss, weights + others)

    with ThreadPoolExecutor(len(shards)) as pool:
        for step in range(STEPS):
            losses, gradients = zip(*pool.map(gradient, shards, noises), strict=True)
            for parameter, *parts in zip(weights + others, *gradients, strict=True):
                parameter.grad = sum(parts[1:], parts[0]).contiguous()
            pace = min((step + 1) / 20, 1, (STEPS - step) / (0.7 * STEPS))
            adam.param_groups[0]["lr"] = 0.004 * pace
            adam.step()
            muon.step(0.02 * pace)
            on_step((step + 1) / STEPS, sum(losses) / len(losses))


def _site_loss(
    vae: SiteVae, shown: Tensor, clean: Tensor, marks: Tensor, *, noise: torch.Generator
) -> Tensor:
    rebuilt, log_odds, divergence = vae(vae.log_power(shown), noise)
    marked = (marks > 0).float()
    anywhere = marked.amax(1, keepdim=True)
    # Calling a signal by a neighbouring strength is a small mistake.
    weights = marks + (1 - anywhere) + 0.1 * (anywhere - marked)
    marking = functional.binary_cross_entropy_with_logits(log_odds, marked, weights)
    # A frame is judged by its worst place, so the worst false mark counts again.
    near = functional.avg_pool2d(anywhere, 5, 1, 2) > 0
    worst = log_odds.masked_fill(near, -30).amax((2, 3))
    loss: Tensor = (
        0.3 * functional.smooth_l1_loss(rebuilt, vae.log_power(clean), beta=0.5)
        + 0.001 * divergence.mean()
        + 3 * marking
        + 0.15 * functional.softplus(worst).mean()
    )
    return loss


class _Muon:
    """Momentum with each layer's update made orthogonal (Jordan and others, 2024).

    In so few steps it gets much further than Adam. torch's own takes no convolutions.
    """

    def __init__(self, weights: Iterable[nn.Parameter]) -> None:
        self._momenta = {weight: torch.zeros(weight.shape) for weight in weights}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 0.1)
            update = functional.normalize(weight.grad.lerp(momentum, 0.9).flatten(), dim=0)
            update = update.view(len(weight), -1)
            for _ in range(5):  # a Newton-Schulz iteration that drives singular values toward 1
                gram = update @ update.T
                update = torch.addmm(
                    update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update,
                    beta=3.4445,
                )  # fmt: skip
            weight.mul_(1 - 0.02 * rate).sub_(update.view(weight.shape), alpha=rate)


def fit_paper_vae(vae: PaperVae, images: Tensor, seed: int, on_step: OnStep) -> None:
    """The paper's loss (its equation 1), optimiser and batch size."""
    noise = torch.Generator().manual_seed(seed)
    adam = torch.optim.Adam(vae.parameters(), lr=0.001, betas=(0.9, 0.999), fused=True)
    for step, batch in zip(range(PAPER_STEPS), _epochs(images, noise), strict=False):
        rebuilt, divergence = vae(batch, noise)
        loss = (((rebuilt - batch) ** 2).sum((1, 2)) + divergence).mean()
        adam.zero_grad()
        loss.backward()
        adam.step()
        on_step((step + 1) / PAPER_STEPS, loss.item())


def _epochs(images: Tensor, noise: torch.Generator) -> Iterator[Tensor]:
    while True:
        yield from torch.split(images[torch.randperm(len(images), generator=noise)], _PAPER_BATCH)

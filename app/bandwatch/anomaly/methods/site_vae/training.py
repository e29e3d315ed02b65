"""The default VAE's training loop."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.features.shapes import RelativeCells
from bandwatch.anomaly.methods.optimisers import Adam, Muon
from bandwatch.anomaly.methods.scorer import OnStep
from bandwatch.anomaly.methods.site_vae.loss import site_loss
from bandwatch.anomaly.methods.site_vae.network import SiteVae
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer, Batch
from bandwatch.arrays import Bools
from bandwatch.shipped import shipped
from bandwatch.simulate.waveforms import Rng

STEPS = 280  # from the shipped weights, which already know what a foreign signal looks like
_ENOUGH_FRAMES, _MOST_MORE = 450, 2.5  # a longer session has more to learn, and gets more steps
SHARDS = 2  # fixed, so that a seed gives the same model on any number of cores
SHARD_FRAMES = 8
_WARM_UP_STEPS = 8  # over which the rates rise, before they fall evenly to nothing


class Rates(NamedTuple):
    weights: float
    biases: float
    frequency: float  # the term that says what is normal where, which starts from nothing


_RATES = Rates(0.03, 0.006, 0.04)


def fit_to_site(
    vae: SiteVae,
    normal: RelativeCells,
    continues: Bools,
    geometry: Geometry,
    seed: int,
    on_step: OnStep,
) -> None:
    def batches(rng: Rng) -> Iterator[Batch]:
        synthesizer = AnomalySynthesizer(normal, continues, geometry, rng)
        while True:
            yield synthesizer.batch(SHARD_FRAMES)

    vae.load_state_dict(load_file(shipped("models/site-vae.safetensors")))
    more = np.clip(np.sqrt(len(normal) / _ENOUGH_FRAMES), 1, _MOST_MORE)
    shards = [batches(rng) for rng in np.random.default_rng(seed).spawn(SHARDS)]
    fit_site_vae(vae, shards, round(STEPS * more), seed, on_step, _RATES)


def fit_site_vae(
    vae: SiteVae,
    shards: Sequence[Iterator[Batch]],
    steps: int,
    seed: int,
    on_step: OnStep,
    rates: Rates,
) -> None:
    """Each thread draws its own frames and finds their gradient, which beats sharing small ops."""
    weights = [p for name, p in vae.named_parameters() if name.endswith("weight")]
    others = [p for name, p in vae.named_parameters() if not name.endswith("weight")]
    optimisers: list[tuple[Muon | Adam, float]] = [
        (Muon(weights), rates.weights),
        (Adam(p for p in others if p is not vae.frequency), rates.biases),
        (Adam([vae.frequency]), rates.frequency),
    ]
    noises = [torch.Generator().manual_seed(seed + index) for index in range(len(shards))]

    def gradient(
        shard: Iterator[Batch], noise: torch.Generator
    ) -> tuple[float, tuple[Tensor, ...]]:
        loss = site_loss(vae, next(shard), noise)
        return loss.item(), torch.autograd.grad(loss, weights + others)

    with ThreadPoolExecutor(len(shards)) as pool:
        for step in range(steps):
            losses, gradients = zip(*pool.map(gradient, shards, noises), strict=True)
            for parameter, *parts in zip(weights + others, *gradients, strict=True):
                parameter.grad = sum(parts[1:], parts[0]).contiguous()
            pace = min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
            for optimiser, rate in optimisers:
                optimiser.step(rate * pace)
            on_step((step + 1) / steps, sum(losses) / len(losses))

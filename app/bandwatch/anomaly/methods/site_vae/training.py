"""The default VAE's training loop."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.features.shapes import RelativeCells
from bandwatch.anomaly.methods.optimisers import Adam, Muon
from bandwatch.anomaly.methods.scorer import OnStep
from bandwatch.anomaly.methods.site_vae.loss import site_loss
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer, Batch
from bandwatch.anomaly.methods.site_vae.trainable import TrainableVae
from bandwatch.arrays import Bools, Floats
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
    normal: RelativeCells,
    continues: Bools,
    geometry: Geometry,
    seed: int,
    on_step: OnStep,
) -> dict[str, Floats]:
    def batches(rng: Rng) -> Iterator[Batch]:
        synthesizer = AnomalySynthesizer(normal, continues, geometry, rng)
        while True:
            yield synthesizer.batch(SHARD_FRAMES)

    vae = TrainableVae(load_file(shipped("models/site-vae.safetensors")))
    more = np.clip(np.sqrt(len(normal) / _ENOUGH_FRAMES), 1, _MOST_MORE)
    shards = [batches(rng) for rng in np.random.default_rng(seed).spawn(SHARDS)]
    fit_site_vae(vae, shards, round(STEPS * more), seed, on_step, _RATES)
    return vae.weights()


def fit_site_vae(
    vae: TrainableVae,
    shards: Sequence[Iterator[Batch]],
    steps: int,
    seed: int,
    on_step: OnStep,
    rates: Rates,
) -> None:
    """Each thread draws its own frames and finds their gradient, which beats sharing small ops."""
    torch.set_num_threads(1)
    weights, biases, frequency = (
        [each for name, each in vae.parameters.items() if name.endswith(kind)]
        for kind in ("weight", "bias", "frequency")
    )
    parameters = weights + biases + frequency
    optimisers: list[tuple[Muon | Adam, float]] = [
        (Muon(weights), rates.weights),
        (Adam(biases), rates.biases),
        (Adam(frequency), rates.frequency),
    ]
    noises = [torch.Generator().manual_seed(seed + index) for index in range(len(shards))]

    def gradient(
        shard: Iterator[Batch], noise: torch.Generator
    ) -> tuple[float, tuple[Tensor, ...]]:
        loss = site_loss(vae, next(shard), noise)
        return loss.item(), torch.autograd.grad(loss, parameters)

    with ThreadPoolExecutor(len(shards)) as pool:
        for step in range(steps):
            losses, gradients = zip(*pool.map(gradient, shards, noises), strict=True)
            for parameter, *parts in zip(parameters, *gradients, strict=True):
                parameter.grad = sum(parts[1:], parts[0]).contiguous()
            pace = min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
            for optimiser, rate in optimisers:
                optimiser.step(rate * pace)
            on_step((step + 1) / steps, sum(losses) / len(losses))

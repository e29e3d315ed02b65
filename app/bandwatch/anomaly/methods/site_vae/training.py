"""The default VAE's training loop."""

from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from bandwatch.anomaly.methods.scorer import OnStep
from bandwatch.anomaly.methods.site_vae.loss import site_loss
from bandwatch.anomaly.methods.site_vae.muon import Muon
from bandwatch.anomaly.methods.site_vae.network import SiteVae
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer

STEPS = 1300
SHARDS = 2  # fixed, so that a seed gives the same model on any number of cores
_SHARD_FRAMES = 8
_MUON_RATE, _ADAM_RATE = 0.02, 0.004  # for the layers' weights, and for the rest
_ADAM_BETAS, _WEIGHT_DECAY = (0.9, 0.98), 0.02
# The rates rise over the first steps, hold, and fall to nothing over the last share of them.
_WARM_UP_STEPS, _DECAY_SHARE = 20, 0.7


def fit_site_vae(
    vae: SiteVae, shards: list[AnomalySynthesizer], seed: int, on_step: OnStep
) -> None:
    """Each thread draws its own frames and finds their gradient, which beats sharing small ops."""
    weights = [p for name, p in vae.named_parameters() if name.endswith("weight")]
    others = [p for name, p in vae.named_parameters() if not name.endswith("weight")]
    muon = Muon(weights, _WEIGHT_DECAY)
    adam = torch.optim.AdamW(others, betas=_ADAM_BETAS, weight_decay=_WEIGHT_DECAY, fused=True)
    noises = [torch.Generator().manual_seed(seed + index) for index in range(len(shards))]

    def gradient(
        shard: AnomalySynthesizer, noise: torch.Generator
    ) -> tuple[float, tuple[Tensor, ...]]:
        loss = site_loss(vae, *map(torch.from_numpy, shard.batch(_SHARD_FRAMES)), noise=noise)
        return loss.item(), torch.autograd.grad(loss, weights + others)

    with ThreadPoolExecutor(len(shards)) as pool:
        for step in range(STEPS):
            losses, gradients = zip(*pool.map(gradient, shards, noises), strict=True)
            for parameter, *parts in zip(weights + others, *gradients, strict=True):
                parameter.grad = sum(parts[1:], parts[0]).contiguous()
            pace = min((step + 1) / _WARM_UP_STEPS, 1, (STEPS - step) / (_DECAY_SHARE * STEPS))
            adam.param_groups[0]["lr"] = _ADAM_RATE * pace
            adam.step()
            muon.step(_MUON_RATE * pace)
            on_step((step + 1) / STEPS, sum(losses) / len(losses))

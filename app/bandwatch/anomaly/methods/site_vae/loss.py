"""The VAE's aim: to rebuild a frame without its synthetic anomalies, and find them."""

import torch
from torch import Tensor
from torch.nn import functional

from bandwatch.anomaly.methods.site_vae.network import SiteVae, to_log_power
from bandwatch.anomaly.methods.site_vae.synthesizer import Batch

# The weights were chosen on simulated sites. Segmenting leads, because scores rest on it.
_REBUILDING, _DIVERGENCE, _SEGMENTING, _WORST_FALSE_MARK = 0.3, 0.001, 3, 0.3
_HUBER_KNEE = 0.5  # in log power: errors beyond it count linearly
_WRONG_STRENGTH = 0.1  # calling a signal by a neighbouring strength is a small mistake
_NEAR_PATCHES = 5  # the side of the square around a signal in which a mark is not false
_NEVER = -30  # log odds


def site_loss(vae: SiteVae, batch: Batch, noise: torch.Generator) -> Tensor:
    shown, clean, masks = map(torch.from_numpy, (batch.shown, batch.clean, batch.masks))
    shown, clean = (to_log_power(each, batch.cell_spread) for each in (shown, clean))
    rebuilt, log_odds, divergence = vae(shown, batch.cell_spread, noise)
    marked = (masks > 0).float()
    anywhere = marked.amax(1, keepdim=True)
    weights = masks + (1 - anywhere) + _WRONG_STRENGTH * (anywhere - marked)
    segmenting = functional.binary_cross_entropy_with_logits(log_odds, marked, weights)
    # A frame is judged by its worst place, so the worst false mark counts again.
    near = functional.avg_pool2d(anywhere, _NEAR_PATCHES, 1, _NEAR_PATCHES // 2) > 0
    worst = log_odds.masked_fill(near, _NEVER).amax((2, 3))
    loss: Tensor = (
        _REBUILDING * functional.smooth_l1_loss(rebuilt, clean, beta=_HUBER_KNEE)
        + _DIVERGENCE * divergence.mean()
        + _SEGMENTING * segmenting
        + _WORST_FALSE_MARK * functional.softplus(worst).mean()
    )
    return loss

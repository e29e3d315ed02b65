"""The VAE's aim: to rebuild a frame without its synthetic anomalies, and find them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bandwatch.anomaly.methods.site_vae.network import LATENT, lifted
from bandwatch.anomaly.methods.site_vae.synthesizer import Batch
from bandwatch.anomaly.methods.site_vae.trainable import TrainableVae

# The weights were chosen on simulated sites. Segmenting leads, because scores rest on it.
_REBUILDING, _DIVERGENCE, _SEGMENTING, _WORST_FALSE_MARK = 0.3, 0.001, 3, 0.3
_HUBER_KNEE = 0.5  # in log power: errors beyond it count linearly
_WRONG_STRENGTH = 0.1  # calling a signal by a neighbouring strength is a small mistake
_NEAR_PATCHES = 5  # the side of the square around a signal in which a mark is not false
_FIRST_LOG_VARIANCE = -4  # the latent starts narrow, so that its noise does not drown the start
_NEVER = -30  # log odds


def site_loss(vae: TrainableVae, batch: Batch, noise: torch.Generator) -> Tensor:
    shown, clean = (np.log(lifted(each, batch.cell_spread)) for each in (batch.shown, batch.clean))
    mean, log_variance = vae.encode(shown, batch.cell_spread).permute(0, 3, 1, 2).split(LATENT, 1)
    log_variance = log_variance + _FIRST_LOG_VARIANCE
    latent = mean + torch.randn(mean.shape, generator=noise) * (log_variance / 2).exp()
    rebuilt, log_odds = vae.decode(latent.permute(0, 2, 3, 1))
    divergence = (mean**2 + log_variance.exp() - log_variance - 1) / 2  # Kullback-Leibler

    masks = torch.from_numpy(batch.masks)
    marked = (masks > 0).float()
    anywhere = marked.amax(1, keepdim=True)
    weights = masks + (1 - anywhere) + _WRONG_STRENGTH * (anywhere - marked)
    segmenting = functional.binary_cross_entropy_with_logits(log_odds, marked, weights)
    # A frame is judged by its worst place, so the worst false mark counts again.
    near = functional.avg_pool2d(anywhere, _NEAR_PATCHES, 1, _NEAR_PATCHES // 2) > 0
    worst = log_odds.masked_fill(near, _NEVER).amax((2, 3))
    loss: Tensor = (
        _REBUILDING * functional.smooth_l1_loss(rebuilt, torch.from_numpy(clean), beta=_HUBER_KNEE)
        + _DIVERGENCE * divergence.mean()
        + _SEGMENTING * segmenting
        + _WORST_FALSE_MARK * functional.softplus(worst).mean()
    )
    return loss

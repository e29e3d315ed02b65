"""A small VAE for each tile of the band, which learns how its bins rise and fall together.

Its layers are linear and its tiles share nothing, so it can rebuild only what that place has shown:
a station's programme, a daily cycle, a hop's drift. Only training needs torch.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from bandwatch.arrays import Floats

TILE_BINS, LATENT = 64, 4
STEPS = 150

_BATCH_VALUES, _LEARNING_RATE = 400_000, 0.03
_SELDOM = 0.01  # the share of sweeps at either end that an input is not let reach
_FADE = 0.5
_LEAST_SPREAD_DB = 0.05
_LEAST_NOISE = 0.3  # of a bin's spread, or one that is all its own would take a latent to itself


@dataclass(frozen=True)
class TileVae:
    lowest_db: Floats  # (bins,)
    highest_db: Floats
    encoder: Floats  # (tiles, TILE_BINS, LATENT), from dB
    decoder: Floats  # (tiles, LATENT, TILE_BINS), to dB

    @classmethod
    def fit(cls, strays_db: Floats, seed: int, on_step: Callable[[float, float], None]) -> Self:
        """`strays_db` is (sweeps, bins), from each bin's median."""
        lowest_db, highest_db = np.quantile(strays_db, [_SELDOM, 1 - _SELDOM], axis=0).astype("f4")
        tiles = _tiled(np.clip(strays_db, lowest_db, highest_db))
        spreads_db = np.maximum(np.sqrt(np.mean(tiles**2, axis=1, keepdims=True)), _LEAST_SPREAD_DB)
        encoder, decoder = _train(tiles / spreads_db, seed, on_step)
        return cls(lowest_db, highest_db, encoder / spreads_db.mT, decoder * spreads_db)

    @classmethod
    def of(cls, arrays: dict[str, Floats]) -> Self:
        return cls(*(arrays[f"vae.{field.name}"] for field in fields(cls)))

    def arrays(self) -> dict[str, Floats]:
        return {f"vae.{field.name}": getattr(self, field.name) for field in fields(self)}

    def rebuild(self, strays_db: Floats) -> Floats:
        """What is beyond anything normal fades out at the input, and so is not rebuilt."""
        held_db = np.clip(strays_db, self.lowest_db, self.highest_db)
        beyond_db = np.maximum(strays_db - self.highest_db, 0)
        tiles = _tiled(held_db - np.minimum(_FADE * beyond_db, np.maximum(held_db, 0)))
        rebuilt = (tiles @ self.encoder @ self.decoder).transpose(1, 0, 2)
        flat = rebuilt.reshape(len(strays_db), -1)[:, : strays_db.shape[1]]
        return np.asarray(np.clip(flat, self.lowest_db, self.highest_db))


def _tiled(strays_db: Floats) -> Floats:
    """(tiles, sweeps, TILE_BINS)"""
    padded = np.pad(strays_db, ((0, 0), (0, -strays_db.shape[1] % TILE_BINS)))
    return np.ascontiguousarray(padded.reshape(len(padded), -1, TILE_BINS).transpose(1, 0, 2))


def _train(
    tiles: Floats, seed: int, on_step: Callable[[float, float], None]
) -> tuple[Floats, Floats]:
    import torch

    from bandwatch.anomaly.methods.optimisers import Adam

    data, (count, sweeps, _) = torch.from_numpy(tiles), tiles.shape
    generator = torch.Generator().manual_seed(seed)
    encoder = 0.02 * torch.randn(count, TILE_BINS, LATENT, generator=generator)
    decoder = encoder.mT.clone()
    log_spread, log_noise = torch.zeros(count, 1, LATENT), torch.zeros(count, 1, TILE_BINS)
    weights = [torch.nn.Parameter(each) for each in (encoder, decoder, log_spread, log_noise)]
    (encoder, decoder, log_spread, log_noise), optimiser = weights, Adam(weights)
    batch = min(max(16, _BATCH_VALUES // (count * TILE_BINS)), 256)
    for step in range(STEPS):
        given = data[:, torch.randint(sweeps, (batch,), generator=generator)]
        mean = given @ encoder / 4
        latent = mean + log_spread.exp() * torch.randn(mean.shape, generator=generator)
        noise = _LEAST_NOISE + log_noise.exp()
        misfit = (given - latent @ decoder).square().mean(1, keepdim=True) / noise**2 / 2
        divergence = (mean.square().mean(1, keepdim=True) + (2 * log_spread).exp()) / 2 - log_spread
        loss = (misfit + noise.log()).sum() + divergence.sum()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step(_LEARNING_RATE * min(1, 3 * (1 - step / STEPS)))
        for each in weights:
            each.grad = None
        on_step((step + 1) / STEPS, loss.item() / (count * TILE_BINS))
    return encoder.detach().numpy() / 4, decoder.detach().numpy()

"""The weights that every site's VAE starts from, learned on made-up sites alone.

python -m bandwatch.anomaly.methods.site_vae.pretraining models/site-vae.safetensors
"""

import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS, Geometry
from bandwatch.anomaly.features.shapes import RelativeCells
from bandwatch.anomaly.methods.site_vae.painting import crop, log_uniform, noise_texture, paint
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer, Batch
from bandwatch.anomaly.methods.site_vae.trainable import TrainableVae
from bandwatch.anomaly.methods.site_vae.training import SHARD_FRAMES, SHARDS, Rates, fit_site_vae
from bandwatch.arrays import Floats
from bandwatch.simulate.waveforms import Rng

_STEPS = 10_000
# Over so many steps, higher rates leave whole layers dead. The frequency term is left to a site.
_RATES = Rates(0.006, 0.001, 0)
_RATES_HZ = (250e3, 250e3, 1e6, 2.4e6, 10e6, 50e6, 50e6)  # of complex sites; one more is real
_TEXTURE_FRAMES, _SITE_FRAMES, _STEPS_AT_A_SITE = 32, 16, 3

# The ranges from which a site's transmitters are drawn. They are wide, and fitted to nothing.
_MOST_TRANSMITTERS, _MOST_BURSTS = 6, 30
_COLUMNS, _POWERS, _DUTIES, _SKIRTS = (0.3, 110), (1, 3000), (0.01, 0.6), (0.01, 0.5)
_LONG_SHARE, _BRIEF_ROWS = 0.4, 24
_HOPPING_SHARE, _HOPPING_COLUMNS = 0.2, 10
_KEYED_SHARE, _KEYING_ROWS = 0.35, (2, 16)


def pretrain(steps: int = _STEPS) -> dict[str, Floats]:
    torch.manual_seed(0)
    vae = TrainableVae.untrained()
    shards = [_batches(rng) for rng in np.random.default_rng(0).spawn(SHARDS)]
    fit_site_vae(vae, shards, steps, 0, lambda share, loss: None, _RATES)
    return vae.weights()


def _batches(rng: Rng) -> Iterator[Batch]:
    geometries = [Geometry.for_rate(rate_hz, True) for rate_hz in _RATES_HZ]
    for geometry in cycle([*geometries, Geometry.for_rate(48e3, False)]):
        texture = noise_texture(geometry, _TEXTURE_FRAMES)
        frames = [
            np.roll(crop(rng, texture), rng.integers(COLUMNS), 1) for _ in range(_SITE_FRAMES)
        ]
        cells = np.stack(frames)
        for _ in range(rng.integers(_MOST_TRANSMITTERS + 1)):
            _add_transmitter(rng, cells, texture)
        synthesizer = AnomalySynthesizer(
            cells, np.zeros(len(cells), bool), geometry, rng, adds_sweeps=False
        )
        for _ in range(_STEPS_AT_A_SITE):
            yield synthesizer.batch(SHARD_FRAMES)


def _add_transmitter(rng: Rng, cells: RelativeCells, texture: Floats) -> None:
    width, power = log_uniform(rng, *_COLUMNS), log_uniform(rng, *_POWERS)
    most_rows = ROWS if rng.random() < _LONG_SHARE else _BRIEF_ROWS
    usual_rows, duty = log_uniform(rng, 1, most_rows), log_uniform(rng, *_DUTIES)
    channel = rng.uniform(width / 3, COLUMNS - width / 3)
    hops = width < _HOPPING_COLUMNS and rng.random() < _HOPPING_SHARE
    period = log_uniform(rng, *_KEYING_ROWS) if rng.random() < _KEYED_SHARE else np.inf
    has_skirt, is_steep, flickers = (rng.random(3) < 2 / 3).tolist()
    skirt, (length_sigma, power_sigma) = log_uniform(rng, *_SKIRTS) * has_skirt, rng.random(2)
    unused = np.zeros((ROWS // PATCH, COLUMNS // PATCH), np.float32)
    for frame in cells:
        for _ in range(min(_MOST_BURSTS, rng.poisson(duty * ROWS / usual_rows))):
            rows = int(np.clip(round(usual_rows * rng.lognormal(0, length_sigma)), 1, ROWS))
            path = np.full(rows + 1, rng.uniform(0, COLUMNS) if hops else channel)
            powers = (np.arange(rows) / period % 1 < 0.5) * power * rng.lognormal(0, power_sigma)
            paint(
                frame, unused, int(rng.integers(ROWS - rows + 1)), path, powers, width, skirt,
                is_steep, crop(rng, texture) if flickers else texture[:0], crop(rng, texture),
            )  # fmt: skip


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(safetensors.numpy.save(pretrain()))

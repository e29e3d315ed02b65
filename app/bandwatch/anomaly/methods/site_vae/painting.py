"""Drawing a signal in cells, so that it flickers and beats with noise as a real one does."""

import math
from functools import lru_cache

import numpy as np

from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS, Geometry
from bandwatch.anomaly.features.shapes import FrameCells
from bandwatch.arrays import Floats
from bandwatch.dsp.block import Block
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.simulate.waveforms import Rng, noise

_MASKED_SHARE = 0.2  # of a cell that a signal must cover to be in the mask
_SKIRT_REACH = 20  # a skirt is drawn until it is a twentieth of the noise
_BEAT_SPREAD, _MOST_BEAT = 0.7, 0.9  # of the cosine between a signal and what is under it


@lru_cache(maxsize=16)
def noise_texture(geometry: Geometry, frames: int = 4) -> Floats:
    """(frames x ROWS, COLUMNS) of white noise."""
    samples = noise(np.random.default_rng(0), frames * geometry.frame_samples)
    block = Block.of(samples if geometry.is_complex else samples.real)
    power = spectrogram(block, geometry.resolution, frames * ROWS, geometry.ffts_per_row).mean
    return to_columns(power / power.mean())


def crop(rng: Rng, rows: Floats) -> FrameCells:
    first = rng.integers(len(rows) - ROWS)
    return rows[first : first + ROWS]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@kernel
def paint(
    cells: Floats,
    covered: Floats,
    first_row: int,
    path: Floats,
    powers: Floats,
    width: float,
    skirt: float,
    steep: bool,
    flicker: Floats,
    texture: Floats,
) -> None:
    """Add a signal to `cells`, and set the patches of `covered` that it passes through."""
    for step in range(len(powers)):
        row, power = first_row + step, powers[step]
        low = min(path[step], path[step + 1]) - width / 2
        high = max(path[step], path[step + 1]) + width / 2
        reach = math.sqrt(_SKIRT_REACH * skirt * power)
        for column in range(max(0, int(low - reach)), min(COLUMNS, int(high + reach) + 1)):
            inside = max(0, min(high, column + 1) - max(low, column)) / min(1, high - low)
            fall = 1 / (1 + max(low - column - 0.5, column + 0.5 - high, 0)) ** 2
            added = power * max(inside, skirt * fall * (fall if steep else 1))
            if inside > _MASKED_SHARE and power > 0:
                covered[row // PATCH, column // PATCH] = 1
            if len(flicker):
                added *= flicker[row, column]
            # The signal beats with what is there already, so the two powers do not simply add.
            beat = min(_BEAT_SPREAD * (texture[row, column] - 1), _MOST_BEAT)
            cells[row, column] += added + 2 * beat * math.sqrt(cells[row, column] * added)

"""A run of samples, still in the form that the receiver gave them."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats, Samples

# NumPy vectorises natural logarithms and powers, which makes them four times quicker than base 10.
_DB_PER_NEPER = 10 / math.log(10)

ABSURD = 1e12  # times full scale: damage, as NaN is, and its power would overflow


@dataclass(frozen=True)
class Block:
    """Samples as `(values - zero) * scale`, with full scale at 1.

    Conversion is put off so that the spectrogram can do it in the same pass as its window.
    """

    values: NDArray[Any]  # a row for each sample: I and Q, or one real value
    zero: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, samples: Samples) -> Self:
        kind = np.complex64 if np.iscomplexobj(samples) else np.float32
        return cls(np.ascontiguousarray(samples, kind)[:, None].view(np.float32))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_complex(self) -> bool:
        return bool(self.values.shape[1] == 2)

    def samples(self) -> Samples:
        scaled = (self.values.astype(np.float32) - np.float32(self.zero)) * np.float32(self.scale)
        return (scaled.view(np.complex64) if self.is_complex else scaled)[:, 0]


def decibels(power: Floats | np.floating | float) -> Floats:
    """Power in dB. Digital silence reads -200 dB, and NaN stays NaN."""
    return np.asarray(np.log(np.maximum(power, 1e-20)) * _DB_PER_NEPER)


def from_decibels(level_db: Floats) -> Floats:
    """A power, or a ratio of powers."""
    return np.exp(level_db / _DB_PER_NEPER)

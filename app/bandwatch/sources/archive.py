"""The spectrum that a watch keeps when its samples are gone, at several time resolutions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.dsp.block import decibels
from bandwatch.sources.grid import MISSING, to_counts, to_power

BUSY_COUNTS = 1 << 14  # for all of the time

Counts = NDArray[np.int16]


def finest_row_samples(sample_rate_hz: float) -> int:
    """The power of two that is nearest to a second, so that a waterfall's rows hold whole ones."""
    return 1 << max(0, round(math.log2(sample_rate_hz)))


class ArchiveRows(NamedTuple):
    """Rows of one length, on a grid from the source's first sample. Some may be left out."""

    row_samples: int
    numbers: Ints  # (rows,) ascending places on that grid
    heard: Ints  # (rows,) the samples that went into each
    mean: Counts  # (rows, bins) of level, as a sweep holds it
    peak: Counts
    busy: Counts  # (rows, bins) the time for which a bin stood over the noise, of BUSY_COUNTS

    @classmethod
    def one(
        cls,
        row_samples: int,
        number: int,
        heard: Ints,
        mean: Floats,
        peak: Floats,
        busy: Floats | Bools,
    ) -> Self:
        """One row out of shorter ones, whose power and busy share are (rows, bins)."""
        shares = (heard / heard.sum()).astype(np.float32)[:, None]
        powers = (shares * mean).sum(axis=0), peak.max(axis=0)
        levels = (np.where(p > 0, to_counts(decibels(p)), MISSING)[None] for p in powers)
        busy_counts = np.rint((shares * busy).sum(axis=0) * BUSY_COUNTS).astype(np.int16)
        place = np.array([number]), heard.sum(keepdims=True)
        return cls(row_samples, *place, next(levels), next(levels), busy_counts[None])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns: Iterator[Any] = map(np.concatenate, zip(*(p[1:] for p in parts), strict=True))
        return cls(parts[0].row_samples, *columns)

    @property
    def middles(self) -> Ints:
        """(rows,) of samples."""
        return self.numbers * self.row_samples + self.row_samples // 2

    def between(self, first: int, stop: int) -> Self:
        """By their numbers."""
        rows = slice(*np.searchsorted(self.numbers, (first, stop)))
        columns: list[Any] = [column[rows] for column in self[1:]]
        return type(self)(self.row_samples, *columns)

    def coarser(self, factor: int) -> Self:
        rows = []
        for number in np.unique(self.numbers // factor).tolist():
            part = self.between(number * factor, (number + 1) * factor)
            planes = to_power(part.mean), to_power(part.peak), part.busy / np.float32(BUSY_COUNTS)
            rows.append(self.one(self.row_samples * factor, number, part.heard, *planes))
        return self.join(rows)


@dataclass(frozen=True, eq=False)
class Archive(ABC):
    frequencies_hz: Floats  # (bins,) absolute and ascending; a sweep's may skip some
    bin_hz: float
    rbw_hz: float
    row_samples: int  # of the finest rows

    @abstractmethod
    def samples(self) -> range:
        """From the start of its first row to the end of its last. A running watch adds more."""

    @abstractmethod
    def read(self, samples: range, longest_samples: float) -> Iterator[ArchiveRows]:
        """These samples to the nearest fine row, in order, in as few rows as are no longer."""

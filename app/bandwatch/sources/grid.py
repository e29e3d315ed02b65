"""The frequencies of a sweep, and how one sweep is kept."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.bands import Band
from bandwatch.units import format_hz

MAX_BINS = 4_000_000
# A file that says anything beyond these is damaged.
MAX_FREQUENCY_HZ, NARROWEST_BIN_HZ, WIDEST_BIN_HZ = 1e13, 1e-3, 1e11

OVERLOADED_SHARE = 1e-3  # of a hop's values, on the rails
MISSING = -32768  # in place of a level
COUNTS_PER_DB = 100

Sweeps = NDArray[Any]  # (sweeps,) of `Grid.record`


@dataclass(frozen=True)
class Grid:
    """Evenly spaced bins, of which those in a hop are swept."""

    low_hz: float  # the lower edge of the first bin
    bin_hz: float
    rbw_hz: float
    hops: tuple[tuple[int, int], ...]  # each one's first bin, and the one after its last
    detector: str = "mean"  # or "peak", over the time that each hop is heard
    finer_bins: float = 1.0  # of which each holds the highest

    def __str__(self) -> str:
        first, *others = (" to ".join(format_hz(hz, digits=6) for hz in r) for r in self.ranges_hz)
        if len(others) > 1:
            others = [f"{len(others)} more ranges"]
        return f"{' and '.join([first, *others])} at {self.rbw_text}"

    @property
    def rbw_text(self) -> str:
        return f"RBW {format_hz(self.rbw_hz, digits=3)}"

    @property
    def is_sound(self) -> bool:
        edges = np.ravel(self.hops)
        return bool(
            len(edges) > 0
            and edges[0] == 0
            and 2 <= edges[-1] <= MAX_BINS
            and (np.diff(edges) >= np.arange(1, len(edges)) % 2).all()
            and abs(self.low_hz) < MAX_FREQUENCY_HZ
            and all(NARROWEST_BIN_HZ < hz < WIDEST_BIN_HZ for hz in (self.bin_hz, self.rbw_hz))
        )

    @property
    def bin_count(self) -> int:
        return self.hops[-1][1]

    @property
    def center_hz(self) -> float:
        """Of the middle bin."""
        return self.low_hz + (self.bin_count // 2 + 0.5) * self.bin_hz

    @cached_property
    def offsets_hz(self) -> Floats:
        return (np.arange(self.bin_count) - self.bin_count // 2) * self.bin_hz

    @cached_property
    def swept(self) -> Ints:
        """The bin of each level that a sweep holds."""
        return np.concatenate([np.arange(*hop) for hop in self.hops])

    @cached_property
    def seams(self) -> Ints:
        """(hops + 1,): where each hop begins among a sweep's levels."""
        return np.cumsum([0, *(stop - first for first, stop in self.hops)])

    @cached_property
    def ranges_hz(self) -> list[Band]:
        """Hops that abut, joined."""
        firsts, stops = ({hop[end] for hop in self.hops} for end in (0, 1))
        return [*map(self.band_hz, sorted(firsts - stops), sorted(stops - firsts), strict=True)]

    @cached_property
    def record(self) -> np.dtype[Any]:
        """A sweep: when it began, each hop's share of clipped values, and its levels."""
        return np.dtype(
            [
                ("unix_s", "<f8"),
                ("clipped", "<f2", (len(self.hops),)),
                ("levels", "<i2", (int(self.seams[-1]),)),
            ]
        )

    def band_hz(self, first: int, stop: int) -> Band:
        return self.low_hz + first * self.bin_hz, self.low_hz + stop * self.bin_hz

    def is_like(self, other: Grid) -> bool:
        """Whether both sweep the same frequencies, to within a bin, however they hop."""
        edges_hz = [np.ravel(grid.ranges_hz) for grid in (self, other)]
        return bool(
            self.seams[-1] == other.seams[-1]
            and len(edges_hz[0]) == len(edges_hz[1])
            and np.abs(edges_hz[0] - edges_hz[1]).max() < self.bin_hz
        )


def to_counts(levels_db: Floats) -> NDArray[np.int16]:
    counts = np.clip(np.rint(levels_db * COUNTS_PER_DB), MISSING + 1, -MISSING - 1)
    return np.where(np.isfinite(levels_db), counts, MISSING).astype(np.int16)


def to_db(counts: NDArray[np.int16]) -> Floats:
    """NaN where a level is missing."""
    levels_db = counts * np.float32(1 / COUNTS_PER_DB)
    levels_db[counts == MISSING] = np.nan
    return np.asarray(levels_db)


def to_power(counts: NDArray[np.int16]) -> Floats:
    """What is missing has none."""
    return _powers().take(counts.view(np.uint16))


@cache
def _powers() -> Floats:
    """By a level's bits."""
    levels_db = to_db(np.arange(1 << 16, dtype=np.uint16).view(np.int16))
    return np.nan_to_num(10 ** (levels_db / 10))

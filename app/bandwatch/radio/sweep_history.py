"""A radio's recent sweeps, as a source that any thread or process can read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.radio.history import Live
from bandwatch.radio.shared_memory import SharedMemory
from bandwatch.sources.grid import Grid, Sweeps
from bandwatch.sources.source import Segment
from bandwatch.sources.stored_spectra import SpectraSource

_LEAST_SWEEPS = 96  # to learn from


@dataclass(kw_only=True, eq=False)
class SweepHistory(Live, SpectraSource):
    @classmethod
    def create(cls, name: str, sweep_s: float, grid: Grid, size_bytes: int) -> Self:
        capacity = max(size_bytes // grid.record.itemsize, _LEAST_SWEEPS)
        return cls(
            name=name,
            hardware=name,
            sample_rate_hz=1 / sweep_s,
            grid=grid,
            segments=[Segment(0, 0, grid.center_hz)],
            memory=SharedMemory(cls.ring_offset + capacity * grid.record.itemsize),
            capacity=capacity,
            longest_block=1,
        )

    def read_sweeps(self, start: int, count: int) -> Sweeps:
        return self._copy(start, count)

    def _map_ring(self) -> NDArray[Any]:
        return np.ndarray(self.capacity, self.grid.record, self.memory.buffer, self.ring_offset)

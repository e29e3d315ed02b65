"""Samples that are already in memory, as a source."""

from dataclasses import dataclass, replace
from typing import Self

from bandwatch.arrays import Samples
from bandwatch.dsp.block import Block
from bandwatch.recordings.datatype import Datatype
from bandwatch.recordings.source import Segment, Source


@dataclass(kw_only=True, eq=False)
class MemorySource(Source):
    block: Block

    @classmethod
    def of(
        cls,
        samples: Samples | Block,
        sample_rate_hz: float,
        center_frequency_hz: float | None = None,
        name: str = "Samples",
    ) -> Self:
        block = samples if isinstance(samples, Block) else Block.of(samples)
        dtype = block.values.dtype
        return cls(
            name=name,
            sample_rate_hz=sample_rate_hz,
            datatype=Datatype(block.is_complex, dtype.kind, 8 * dtype.itemsize),
            segments=[Segment(0, len(block), center_frequency_hz)],
            block=block,
        )

    def read_block(self, start: int, count: int) -> Block:
        return replace(self.block, values=self.block.values[start : start + count])

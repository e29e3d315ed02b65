"""Samples that are already in memory, as a source."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bandwatch.arrays import Samples
from bandwatch.dsp.block import Block
from bandwatch.errors import BandwatchError
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment


@dataclass(kw_only=True, eq=False)
class MemorySource(SampleSource):
    block: Block

    @classmethod
    def of(
        cls,
        samples: Samples | Block,
        sample_rate_hz: float,
        center_frequency_hz: float | None = None,
        name: str = "Samples",
    ) -> Self:
        if not (isinstance(samples, Block) or np.ndim(samples) == 1) or not sample_rate_hz > 0:
            raise BandwatchError("Give one row of complex or real samples, and a rate over 0.")
        block = samples if isinstance(samples, Block) else Block.of(samples)
        dtype = block.values.dtype
        return cls(
            name=name,
            sample_rate_hz=sample_rate_hz,
            datatype=Datatype(block.is_complex, dtype.kind, 8 * dtype.itemsize),
            segments=[Segment(0, len(block), center_frequency_hz)],
            block=block,
        )

    @classmethod
    def copy_of(cls, source: SampleSource, samples: range) -> Self:
        """Of samples that lie in one segment, with their time, tuning, gain and place."""
        segment, time = source.segment_at(samples.start), source.time_at(samples.start)
        return cls(
            name=source.name,
            hardware=source.hardware,
            sample_rate_hz=source.sample_rate_hz,
            datatype=source.datatype,
            segments=[Segment(0, len(samples), segment.center_frequency_hz, time, segment.gain_db)],
            track=source.track_of(samples),
            block=source.read_block(samples.start, len(samples)),
        )

    def read_block(self, start: int, count: int) -> Block:
        return replace(self.block, values=self.block.values[start : start + count])

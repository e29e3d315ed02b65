"""The sweep that a model holds for."""

from dataclasses import dataclass, replace
from typing import ClassVar

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.sources.grid import Grid
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Segment, Source
from bandwatch.sources.stored_spectra import SpectraSource


@dataclass(frozen=True)
class SweepTuning(Tuning):
    """Its samples are sweeps, and so are its frames."""

    missed_frames: ClassVar[int] = 3  # as each is pooled with those before it

    grid: Grid

    @classmethod
    def of_sweeps(cls, source: SpectraSource) -> SweepTuning:
        grid = source.grid
        return cls(
            source.sample_rate_hz, grid.center_hz, Geometry(1, grid.bin_count, True, 0), grid
        )

    def __str__(self) -> str:
        return str(self.grid)

    @property
    def bin_hz(self) -> float:
        return self.grid.bin_hz

    @property
    def rbw_hz(self) -> float:
        return self.grid.rbw_hz

    @property
    def blur_hz(self) -> float:
        return self.rbw_hz / 2

    @property
    def band_hz(self) -> Band:
        return self.grid.band_hz(0, self.grid.bin_count)

    @property
    def frequencies_hz(self) -> Floats:
        return self.grid.low_hz + (self.grid.swept + 0.5) * self.grid.bin_hz

    @property
    def span_hz(self) -> float:
        return self.grid.bin_count * self.grid.bin_hz

    def fits(self, source: Source, segment: Segment) -> bool:
        """However fast it sweeps."""
        return isinstance(source, SpectraSource) and self.grid.is_like(source.grid)

    def timed_by(self, source: Source) -> Tuning:
        return replace(self, sample_rate_hz=source.sample_rate_hz)


def tuning_of(source: Source, sample: int = 0) -> Tuning:
    if isinstance(source, SpectraSource):
        return SweepTuning.of_sweeps(source)
    return Tuning.of(samples_of(source), source.segment_at(sample))

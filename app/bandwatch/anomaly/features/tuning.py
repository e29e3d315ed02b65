"""The centre frequency, rate and geometry that a model holds for."""

from dataclasses import dataclass

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.dsp.bands import Band, shifted
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment
from bandwatch.units import format_rate, format_tuning


@dataclass(frozen=True)
class Tuning:
    sample_rate_hz: float
    center_frequency_hz: float | None
    geometry: Geometry

    @classmethod
    def of(cls, source: SampleSource, segment: Segment) -> "Tuning":
        geometry = Geometry.for_rate(source.sample_rate_hz, source.is_complex)
        return cls(source.sample_rate_hz, segment.center_frequency_hz, geometry)

    def __str__(self) -> str:
        kind = "" if self.geometry.is_complex else " (real-valued)"
        return (
            f"{format_tuning(self.center_frequency_hz)}, {format_rate(self.sample_rate_hz)}{kind}"
        )

    @property
    def bin_hz(self) -> float:
        return self.sample_rate_hz / self.geometry.fft_size

    @property
    def frame_s(self) -> float:
        return self.geometry.frame_samples / self.sample_rate_hz

    @property
    def band_hz(self) -> Band:
        edges_hz = self.offset_hz(-0.5), self.offset_hz(self.geometry.bins - 0.5)
        return shifted(edges_hz, self.center_frequency_hz or 0)

    def offset_hz(self, bin_position: float) -> float:
        """From the tuned frequency. Bin n has its centre at position n."""
        return (bin_position - self.geometry.is_complex * self.geometry.bins / 2) * self.bin_hz

    def fits(self, source: SampleSource, segment: Segment) -> bool:
        """Whether every bin lies within a bin's width of where it lay in training."""
        ours, theirs = self.center_frequency_hz, segment.center_frequency_hz
        tuned = (
            ours == theirs if ours is None or theirs is None else abs(ours - theirs) <= self.bin_hz
        )
        return (
            tuned
            and source.is_complex == self.geometry.is_complex
            and abs(source.sample_rate_hz - self.sample_rate_hz) <= self.bin_hz
        )

    def segments(self, source: SampleSource) -> list[Segment]:
        return [segment for segment in source.segments if self.fits(source, segment)]

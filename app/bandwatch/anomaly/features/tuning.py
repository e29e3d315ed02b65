"""The centre frequency, rate and geometry that a model holds for."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, shifted
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment, Source
from bandwatch.units import format_rate, format_tuning


@dataclass(frozen=True)
class Tuning:
    missed_frames: ClassVar[int] = 8  # in a row, for which a marginal signal can go unflagged

    sample_rate_hz: float
    center_frequency_hz: float | None
    geometry: Geometry

    @classmethod
    def of(cls, source: SampleSource, segment: Segment) -> Tuning:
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

    @property
    def frequencies_hz(self) -> Floats:
        """(bins,) that are measured."""
        return self.band_hz[0] + (np.arange(self.geometry.bins) + 0.5) * self.bin_hz

    @property
    def span_hz(self) -> float:
        """Against which a signal is wide."""
        return self.sample_rate_hz

    @property
    def rbw_hz(self) -> float:
        return self.geometry.resolution.rbw_hz(self.sample_rate_hz)

    @property
    def blur_hz(self) -> float:
        """The unit in which a signal's edges are unsure."""
        return self.bin_hz

    def timed_by(self, source: Source) -> Tuning:
        """With the source's own rate, where that may differ."""
        return self

    def offset_hz(self, bin_position: float) -> float:
        """From the tuned frequency. Bin n has its centre at position n."""
        return (bin_position - self.geometry.is_complex * self.geometry.bins / 2) * self.bin_hz

    def fits(self, source: Source, segment: Segment) -> bool:
        """Whether every bin lies within a bin's width of where it lay in training."""
        ours, theirs = self.center_frequency_hz, segment.center_frequency_hz
        tuned = (
            ours == theirs if ours is None or theirs is None else abs(ours - theirs) <= self.bin_hz
        )
        return (
            tuned
            and isinstance(source, SampleSource)
            and source.is_complex == self.geometry.is_complex
            and abs(source.sample_rate_hz - self.sample_rate_hz) <= self.bin_hz
        )

    def segments(self, source: Source) -> list[Segment]:
        return [segment for segment in source.segments if self.fits(source, segment)]

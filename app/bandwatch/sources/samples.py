"""Sources of samples, and the spectra that an FFT makes of them."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bandwatch.arrays import Floats, Samples
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import Block
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, blank_rows, spectrogram
from bandwatch.errors import BandwatchError
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.source import Source, Spectra
from bandwatch.units import format_hz

_BLOCK_SAMPLES = 1 << 20
_PREVIEW_FFTS = 4
_FINGERPRINT_PLACES, _FINGERPRINT_SAMPLES = 16, 4096


@dataclass(kw_only=True, eq=False)
class SampleSource(Source):
    """Samples that can be read at any position, from any thread."""

    has_samples: ClassVar[bool] = True

    datatype: Datatype

    @abstractmethod
    def read_block(self, start: int, count: int) -> Block:
        """Read `count` samples as they are stored, or fewer at the end of the source."""

    def read(self, start: int, count: int) -> Samples:
        return self.read_block(start, count).samples()

    def blocks(self, start: int, stop: int, size: int = _BLOCK_SAMPLES) -> Iterator[Block]:
        for first in range(start, stop, size):
            yield self.read_block(first, min(size, stop - first))

    def spectra(self, resolution: Resolution) -> Spectra:
        return FftSpectra(self, resolution)

    def require_frequency(self, samples: range, frequency_hz: float) -> None:
        """Refuse unless some of these samples are held, and tuned so as to cover it."""
        bands_hz = [self.band_hz(start) for start, _ in self.spans(samples.start, samples.stop)]
        if not bands_hz:
            raise BandwatchError(
                "There are no samples of that time. Choose an event that has a clip."
            )
        if not any(low_hz <= frequency_hz <= high_hz for low_hz, high_hz in bands_hz):
            covered = " to ".join(map(format_hz, bands_hz[0]))
            raise BandwatchError(
                f"{format_hz(frequency_hz)} is outside {self.name}, which covers {covered}."
            )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(self.sample_count).encode())
        for start in range(0, self.sample_count, max(1, self.sample_count // _FINGERPRINT_PLACES)):
            for first, last in self.spans(start, start + _FINGERPRINT_SAMPLES):
                digest.update(self.read_block(first, last - first).values.tobytes())
        return digest.hexdigest()[:16]

    @property
    def is_complex(self) -> bool:
        return self.datatype.is_complex

    @property
    def span_hz(self) -> Band:
        return -self.sample_rate_hz / 2 * self.is_complex, self.sample_rate_hz / 2


def samples_of(source: Source) -> SampleSource:
    """For work that spectra are not enough for."""
    if not isinstance(source, SampleSource):
        raise BandwatchError(f"{source.name} holds spectra only, and this needs samples.")
    return source


class FftSpectra(Spectra):
    source: SampleSource

    def __init__(self, source: SampleSource, resolution: Resolution) -> None:
        self.source, self._resolution = source, resolution
        self.hop_samples, self.window_samples = resolution.hop, resolution.fft_size
        self.block_samples = _BLOCK_SAMPLES

    @cached_property
    def offsets_hz(self) -> Floats:
        return self._resolution.offsets_hz(self.source.sample_rate_hz, self.source.is_complex)

    @property
    def rbw_hz(self) -> float:
        return self._resolution.rbw_hz(self.source.sample_rate_hz)

    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        """It reaches into the block's neighbours, so that overlap carries across the joins."""
        source, size = self.source, self.window_samples
        reach = max((size - self.hop_samples) // 2, size - (stop - start))
        within = within or range(source.sample_count)
        around = source.spans(max(within.start, start - reach), min(within.stop, stop + reach))
        first, last = next((span for span in around if span[1] > start), (start, stop))
        block = source.read_block(first, last - first)
        return spectrogram(block, self._resolution, row_count, peak=True)

    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        """A few FFTs from each row."""
        size, blocks = _PREVIEW_FFTS * self.window_samples, {}
        for row in range(row_count):
            first = start + row * row_samples
            span = next(self.source.spans(first, first + max(row_samples, size)), None)
            if span and span[1] - span[0] >= size:
                blocks[row] = self.source.read_block(span[0], size)
        rows = blank_rows(row_count, self.bin_count)
        if blocks:
            values = np.concatenate([block.values for block in blocks.values()])
            joined = replace(next(iter(blocks.values())), values=values)
            taken = spectrogram(joined, self._resolution, len(blocks), _PREVIEW_FFTS, peak=True)
            rows.mean[list(blocks)], rows.peak[list(blocks)] = taken
        return rows

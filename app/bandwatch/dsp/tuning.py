"""Tuning to one band of a wide recording, and decimating to a rate that suits it.

The filter works by overlap-save. Keeping only the band's bins for the inverse transform does the
mixing and the decimation at once, so the cost is about one FFT of the input.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Samples
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import ABSURD
from bandwatch.dsp.reblock import reblock
from bandwatch.errors import BandwatchError

# What the glimpse agent needs for a sure answer, and the most that it looks at.
LEAST_TUNED_SAMPLES, MOST_TUNED_SAMPLES = 4_096, 102_400

# In widths of the band. The margin keeps the skirts of a signal whose band was drawn tightly.
_PASSBAND, _STOPBAND = 1.4, 2.0
_NARROWEST_SHARE = 1 / 8192  # of the input rate; this bounds the transform's size
_BAND_BINS = 128  # at least, so that the filter rings for less than the overlap
_LEAST_SIZE = 1 << 14  # of a transform, below which calls cost more than the work
_MOST_INPUT_SAMPLES = 1 << 24


@dataclass(frozen=True)
class Tuned:
    samples: Complexes
    sample_rate_hz: float
    center_hz: float  # where 0 Hz now lies, as an offset in the input
    decimation: int  # sample n here is sample n × decimation of the input


class Tuner:
    """The filter for one band, given as offsets from the centre. It keeps no state.

    It takes stretches of `size` samples, `step_samples` apart, and gives what lies after the first
    `margin_samples` of each. A tone keeps its amplitude, and a value that is no sample is 0.
    """

    def __init__(self, sample_rate_hz: float, band_hz: Band, decimation: int) -> None:
        center, width = _as_shares(sample_rate_hz, band_hz)
        kept_bins = 1 << math.ceil(math.log2(max(_BAND_BINS / width, _LEAST_SIZE) / decimation))
        size = kept_bins * decimation
        self.decimation, self.size = decimation, size
        self.margin_samples, self.step_samples = size // 8, size // 4 * 3
        # Transforms are 3/4 of their size apart, so on every fourth bin the mixer's phase joins up.
        centre_bin = 4 * round(center * size / 4)
        self.center_hz = centre_bin / size * sample_rate_hz  # where 0 Hz then lies
        offsets = scipy.fft.ifftshift(np.arange(kept_bins) - kept_bins // 2)
        skirt = np.interp(2 * np.abs(offsets) / size / width, (_PASSBAND, _STOPBAND), (1, 0))
        self._bins = centre_bin + offsets
        self._gain = (np.sin(np.pi / 2 * skirt) ** 2 / decimation).astype(np.float32)

    @staticmethod
    def decimation_for(sample_rate_hz: float, band_hz: Band, most: int) -> int:
        """To about twice the band's width."""
        _, width = _as_shares(sample_rate_hz, band_hz)
        return scipy.fft.prev_fast_len(max(1, min(int(1 / (_STOPBAND * width)), most)), real=True)

    def filter(self, stretch: Samples) -> Complexes:
        bins, size = self._bins, self.size
        spectrum = (
            scipy.fft.fft(np.where(np.abs(stretch) < ABSURD, stretch, 0))[bins % size] * self._gain
        )
        if not np.iscomplexobj(stretch):
            spectrum *= 2 * ((bins > 0) & (bins < size // 2))
        made = scipy.fft.ifft(spectrum)[len(bins) // 8 :][: self.step_samples // self.decimation]
        return np.asarray(made, np.complex64)

    def stream(self, blocks: Iterable[Samples], count: int) -> Iterator[Complexes]:
        """Of so many samples at most, each step as soon as its blocks have been drawn."""
        for stretch, fresh in _overlapping(blocks, self.size, count):
            yield self.filter(stretch)[: -(-fresh // self.decimation)]


def tune(
    blocks: Iterable[Samples],
    sample_rate_hz: float,
    band_hz: Band,
    sample_count: int,
    *,
    min_samples: int = LEAST_TUNED_SAMPLES,
    max_samples: int = MOST_TUNED_SAMPLES,
) -> Tuned:
    """Centre and filter `band_hz` (offsets from the centre) in the `sample_count` of `blocks`.

    The result has twice the band's width as its rate, or more where that would leave fewer than
    `min_samples`. Blocks are drawn only until `max_samples` are made, or 2²⁴ have been read.
    """
    count = min(sample_count, _MOST_INPUT_SAMPLES)
    decimation = Tuner.decimation_for(sample_rate_hz, band_hz, count // min_samples)
    tuner = Tuner(sample_rate_hz, band_hz, decimation)
    used = min(sample_count, min(-(-count // decimation), max_samples) * decimation)
    made = [np.zeros(0, np.complex64), *tuner.stream(blocks, used)]
    return Tuned(np.concatenate(made), sample_rate_hz / decimation, tuner.center_hz, decimation)


def _as_shares(sample_rate_hz: float, band_hz: Band) -> tuple[float, float]:
    """A band's centre and width, in cycles a sample."""
    low_hz, high_hz = max(band_hz[0], -sample_rate_hz / 2), min(band_hz[1], sample_rate_hz / 2)
    if not low_hz <= high_hz:
        raise BandwatchError("That band is outside the recording. Select one within its span.")
    width = max((high_hz - low_hz) / sample_rate_hz, _NARROWEST_SHARE)
    return (low_hz + high_hz) / 2 / sample_rate_hz, width


def _overlapping(blocks: Iterable[Samples], size: int, count: int) -> Iterator[tuple[Samples, int]]:
    """Stretches of `size`, each with the number of new samples that follow its first eighth."""
    eighth = size // 8
    pieces = chain(reblock(_first(blocks, count), eighth), repeat(np.zeros(0, np.float32)))
    held = [np.zeros(eighth, np.float32), next(pieces)]
    while len(held[1]):
        held += [next(pieces) for _ in range(6)]
        stretch = np.concatenate(held)
        yield np.pad(stretch, (0, size - len(stretch))), sum(map(len, held[1:-1]))
        held = held[-2:]


def _first(blocks: Iterable[Samples], count: int) -> Iterator[Samples]:
    for block in blocks:
        yield block[:count]
        count -= len(block)
        if count <= 0:
            return

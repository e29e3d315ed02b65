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
from bandwatch.dsp.reblock import reblock
from bandwatch.errors import BandwatchError

# In widths of the band. The margin keeps the skirts of a signal whose band was drawn tightly.
_PASSBAND, _STOPBAND = 1.4, 2.0
_NARROWEST_SHARE = 1 / 8192  # of the input rate; this bounds the transform's size
_BAND_BINS = 128  # at least, so that the filter rings for less than the overlap
_MOST_INPUT_SAMPLES = 1 << 24


@dataclass(frozen=True)
class Tuned:
    samples: Complexes
    sample_rate_hz: float
    center_hz: float  # where 0 Hz now lies, as an offset in the input
    decimation: int  # sample n here is sample n × decimation of the input


def tune(
    blocks: Iterable[Samples],
    sample_rate_hz: float,
    band_hz: tuple[float, float],
    sample_count: int,
    *,
    min_samples: int = 4_096,
    max_samples: int = 102_400,
) -> Tuned:
    """Centre and filter `band_hz` (offsets from the centre) in the `sample_count` of `blocks`.

    The result has twice the band's width as its rate, or more where that would leave fewer than
    `min_samples`. Blocks are drawn only until `max_samples` are made, or 2²⁴ have been read. A
    tone keeps its amplitude, and a sample that is not finite counts as zero.
    """
    low_hz, high_hz = max(band_hz[0], -sample_rate_hz / 2), min(band_hz[1], sample_rate_hz / 2)
    if not low_hz <= high_hz:
        raise BandwatchError("That band is outside the recording. Select one within its span.")
    width = max((high_hz - low_hz) / sample_rate_hz, _NARROWEST_SHARE)
    count = min(sample_count, _MOST_INPUT_SAMPLES)
    most = max(1, min(int(1 / (_STOPBAND * width)), count // min_samples))
    decimation = scipy.fft.prev_fast_len(most, real=True)
    kept_bins = 1 << math.ceil(math.log2(max(_BAND_BINS / width, 1 << 14) / decimation))
    size = kept_bins * decimation
    # Transforms are 3/4 of their size apart, so on every fourth bin the mixer's phase joins up.
    centre_bin = 4 * round((low_hz + high_hz) / 2 / sample_rate_hz * size / 4)
    offsets = scipy.fft.ifftshift(np.arange(kept_bins) - kept_bins // 2)
    bins = centre_bin + offsets
    skirt = np.interp(2 * np.abs(offsets) / size / width, (_PASSBAND, _STOPBAND), (1, 0))
    gain = (np.sin(np.pi / 2 * skirt) ** 2 / decimation).astype(np.float32)

    wanted = min(-(-count // decimation), max_samples)
    made = [np.zeros(0, np.complex64)]
    for stretch, fresh in _overlapping(blocks, size, min(sample_count, wanted * decimation)):
        spectrum = scipy.fft.fft(stretch)[bins % size] * gain
        if not np.iscomplexobj(stretch):
            spectrum *= 2 * ((bins > 0) & (bins < size // 2))
        made.append(scipy.fft.ifft(spectrum)[kept_bins // 8 :][: -(-fresh // decimation)])
    return Tuned(
        np.concatenate(made, dtype=np.complex64),
        sample_rate_hz / decimation,
        centre_bin / size * sample_rate_hz,
        decimation,
    )


def _overlapping(blocks: Iterable[Samples], size: int, count: int) -> Iterator[tuple[Samples, int]]:
    """Stretches of `size`, each with the number of new samples that follow its first eighth."""
    eighth = size // 8
    pieces = chain(reblock(_first(blocks, count), eighth), repeat(np.zeros(0, np.float32)))
    held = [np.zeros(eighth, np.float32), next(pieces)]
    while len(held[1]):
        held += [next(pieces) for _ in range(6)]
        stretch = np.concatenate(held)
        stretch[~np.isfinite(stretch)] = 0
        yield np.pad(stretch, (0, size - len(stretch))), sum(map(len, held[1:-1]))
        held = held[-2:]


def _first(blocks: Iterable[Samples], count: int) -> Iterator[Samples]:
    for block in blocks:
        yield block[:count]
        count -= len(block)
        if count <= 0:
            return

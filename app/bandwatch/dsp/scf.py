"""Spectral correlation, a patch at a time.

With X the Fourier transform of a window, the two spectral correlation functions (SCF) are

    ordinary    S(f, α) = <X(f + α/2) X*(f − α/2)>
    conjugate   S(f, α) = <X(α/2 + f) X(α/2 − f)>

where <> averages over nearby f. X is cut into channels that overlap by half. A *cell* is the
correlation of two channels, at every α that the window resolves, and a *patch* is the cells of
eight channels against eight. All that patches share is X, so each costs only its own cells.
"""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats, Ints, Samples
from bandwatch.dsp.kernel import kernel

PATCH_CHANNELS = 8
PLANE_CHANNELS = 64

_TAPERED_SHARE = 0.04  # at each end: enough to keep a strong carrier out of its neighbours
_DYNAMIC_RANGE = 1e6
_ALL_PAIRS = np.indices((PATCH_CHANNELS, PATCH_CHANNELS)).reshape(2, -1)
_DISTINCT_PAIRS = np.array(np.tril_indices(PATCH_CHANNELS))


@dataclass(frozen=True)
class Transform:
    """A window's Fourier transform in ascending frequency. White noise of power 1 has bins of 1."""

    bins: Complexes
    first_hz: float
    bin_hz: float
    floor: float  # weaker bins are leakage and rounding, which are coherent and mean nothing

    @classmethod
    def of(cls, samples: Samples, sample_rate_hz: float) -> Transform:
        size = 2 * scipy.fft.next_fast_len(-(-len(samples) // 2))
        transform = _window_plan(1, size, "FFTW_FORWARD", threading.get_ident())
        np.multiply(samples, _taper(len(samples)), transform.input_array[0, : len(samples)])
        transform.input_array[0, len(samples) :] = 0
        transform.execute()
        bins = transform.output_array[0].copy()
        parts = bins.view(np.float32)
        floor = float(np.einsum("i,i", parts, parts)) / size / _DYNAMIC_RANGE
        return cls(bins, -sample_rate_hz / 2, sample_rate_hz / size, max(floor, 1e-30))

    def upper_half(self) -> Transform:
        """The positive frequencies, which hold all there is of a real signal."""
        return replace(self, bins=self.bins[len(self.bins) // 2 :], first_hz=0.0)

    def hz(self, index: float) -> float:
        return self.first_hz + index * self.bin_hz


class Patch(NamedTuple):
    """Two runs of channels, each given by the bin at the centre of its first."""

    conjugate: bool
    upper_bin: int
    lower_bin: int
    hop: int  # bins from one channel to the next, which is the resolution in f

    @property
    def pairs(self) -> Ints:
        """Each cell's upper and lower channel. A run against itself is symmetric: half will do."""
        return _DISTINCT_PAIRS if self.upper_bin == self.lower_bin else _ALL_PAIRS

    @property
    def value_count(self) -> int:
        return int(self.pairs.shape[1] * self.hop)


class Cells(NamedTuple):
    """A row for each pair of channels, and a column for each α from −hop/2 bins off its centre."""

    coherence: Complexes
    power: Floats  # the geometric mean of the two channels' power; times coherence, the SCF


def to_full_scale(samples: Samples) -> tuple[Samples, float]:
    """Samples whose powers single precision can hold, and their peak before, which is 0 in silence.

    A sample that is not finite counts as zero.
    """
    single = np.ascontiguousarray(samples, np.complex64 if np.iscomplexobj(samples) else np.float32)
    peak = float(np.abs(single.view(np.float32)).max())
    if not np.isfinite(peak):
        return to_full_scale(np.where(np.isfinite(single), single, 0))
    if peak < np.finfo(np.float32).tiny:
        return single, 0.0
    return single * np.float32(1 / peak), peak


def correlate(spectrum: Transform, patch: Patch) -> Cells:
    """Compute one patch, and nothing else of the plane."""
    hop, (upper, lower) = patch.hop, patch.pairs
    window, gain = _channel_window(hop)
    # Channels are two hops wide and half a hop of lag is kept, so this length never wraps.
    length = _fast_length(-(-5 * hop // 2))
    starts = patch.upper_bin + hop * np.arange(-1, PATCH_CHANNELS - 1)
    if patch.lower_bin != patch.upper_bin:
        starts = np.concatenate([starts, starts + patch.lower_bin - patch.upper_bin])
        lower = lower + PATCH_CHANNELS

    channels = _patch_plan(len(starts), length, "FFTW_BACKWARD", threading.get_ident())
    power = _cut_channels(spectrum.bins, starts, window, spectrum.floor, channels.input_array)
    channels.execute()
    products = _patch_plan(len(upper), length, "FFTW_FORWARD", threading.get_ident())
    _multiply(channels.output_array, upper, lower, patch.conjugate, products.input_array)
    products.execute()
    centre = 2 * hop if patch.conjugate else 0
    coherence = _keep_lags(products.output_array, centre - hop // 2, gain)
    return Cells(coherence, np.sqrt(power[upper] * power[lower]))


def plane_patches(spectrum: Transform, conjugate: bool) -> list[Patch]:
    """The patches that tile one whole plane, less its mirror image."""
    hop = -(-len(spectrum.bins) // PLANE_CHANNELS)
    firsts = range(hop // 2, PLANE_CHANNELS * hop, PATCH_CHANNELS * hop)
    return [Patch(conjugate, a, b, hop) for a in firsts for b in firsts if a >= b]


def plane_value_count(bin_count: int) -> int:
    """How many values both whole planes hold."""
    return PLANE_CHANNELS * (PLANE_CHANNELS + 1) * -(-bin_count // PLANE_CHANNELS)


@lru_cache(maxsize=12)
def _taper(count: int) -> Complexes:
    """A Tukey window of unit energy, whose alternating signs put the bins in ascending order."""
    position = (np.arange(count) + 0.5) / count
    ramp = np.minimum(np.minimum(position, 1 - position) / _TAPERED_SHARE, 1)
    taper = np.sin(np.pi / 2 * ramp) ** 2
    taper[1::2] *= -1
    return np.asarray(taper / np.linalg.norm(taper), np.complex64)  # saves a cast at each use


@lru_cache(maxsize=1024)
def _channel_window(hop: int) -> tuple[Floats, Floats]:
    """A channel's shape, and the gain at each lag that makes up for the overlap lost there."""
    window = np.sin(np.pi * np.arange(2 * hop) / (2 * hop))
    angle = np.pi * np.abs(np.arange(hop) - hop // 2) / (2 * hop)
    overlap = (1 - angle / np.pi) * np.cos(angle) + np.sin(angle) / np.pi
    return window.astype(np.float32), (1 / overlap).astype(np.float32)


def _fast_length(least: int) -> int:
    """The next of 4, 5, 6 or 8 times a power of two: few lengths, so that few plans are made."""
    step = 1 << max(0, least.bit_length() - 3)
    return next(n * step for n in (4, 5, 6, 8) if n * step >= least)


def _plan(count: int, length: int, direction: str, thread: int) -> Any:
    """A plan owns its buffers, so each thread has its own."""
    import pyfftw  # here, because it brings in SciPy, which start-up can do without

    source, target = (pyfftw.empty_aligned((count, length), np.complex64) for _ in range(2))
    return pyfftw.FFTW(source, target, direction=direction, flags=["FFTW_ESTIMATE"])


# Windows come in any length, and must not push out the few plans that all patches share.
_window_plan, _patch_plan = lru_cache(maxsize=12)(_plan), lru_cache(maxsize=256)(_plan)


@kernel
def _cut_channels(
    bins: Complexes, starts: Ints, window: Floats, floor: float, out: Complexes
) -> Floats:
    """Fill `out` with channels of unit energy, and return the power that each had."""
    power = np.empty(len(starts))
    hop = len(window) // 2
    out[:] = 0
    for index, start in enumerate(starts):
        first = max(0, -start)
        stop = max(first, min(len(window), len(bins) - start))
        source, shape = bins[start + first : start + stop], window[first:stop]
        energy = np.float32(0)
        for i in range(len(shape)):
            energy += (source[i].real ** 2 + source[i].imag ** 2) * shape[i] ** 2
        power[index] = energy / hop + floor
        scale = np.float32((power[index] * hop * out.shape[1]) ** -0.5)
        target = out[index, first:stop]
        for i in range(len(shape)):
            target[i] = source[i] * (shape[i] * scale)
    return power


@kernel
def _multiply(
    channels: Complexes, upper: Ints, lower: Ints, conjugate: bool, out: Complexes
) -> None:
    for cell in range(len(out)):
        a, b, product = channels[upper[cell]], channels[lower[cell]], out[cell]
        if conjugate:
            for i in range(len(product)):
                product[i] = a[i] * b[i]
        else:
            for i in range(len(product)):
                product[i] = a[i] * b[i].conjugate()


@kernel
def _keep_lags(correlations: Complexes, first: int, gain: Floats) -> Complexes:
    kept = np.empty((len(correlations), len(gain)), np.complex64)
    wrapped = max(0, -first)  # negative lags are at the far end
    for cell in range(len(kept)):
        row, target = correlations[cell], kept[cell]
        before, after = row[len(row) - wrapped :], row[first + wrapped :]
        for i in range(wrapped):
            target[i] = before[i] * gain[i]
        rest, rest_gain = target[wrapped:], gain[wrapped:]
        for i in range(len(rest)):
            rest[i] = after[i] * rest_gain[i]
    return kept

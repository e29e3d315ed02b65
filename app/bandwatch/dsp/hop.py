"""One hop of a sweep: its spectrum, without what the receiver has added or taken away."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from bandwatch.arrays import Floats, Samples
from bandwatch.dsp.block import decibels

NOISE_BINS = 2.0044  # a Blackman-Harris window's equivalent noise bandwidth
_PADDING = 2  # so that a tone between two bins loses 0.2 dB, and not 0.8
_STRIDE = 3 / 8  # of a window, from one FFT to the next

_SHAPE_DEGREE, _SHAPE_POINTS = 8, 64
_DC_SPREADS = 8  # from the usual offset, beyond which a hop's mean holds a carrier
_IMAGE_SIGMAS = 5


@dataclass(frozen=True)
class HopAnalyser:
    sample_rate_hz: float
    rbw_hz: float
    is_peak: bool

    @cached_property
    def window(self) -> Floats:
        window = scipy.signal.windows.blackmanharris(self.window_samples, sym=False)
        return np.asarray(window / window.sum(), np.float32)

    @property
    def window_samples(self) -> int:
        return round(NOISE_BINS * self.sample_rate_hz / self.rbw_hz)

    @cached_property
    def offsets_hz(self) -> Floats:
        size = scipy.fft.next_fast_len(_PADDING * self.window_samples)
        return np.asarray(np.fft.fftshift(np.fft.fftfreq(size, 1 / self.sample_rate_hz)))

    def samples_for(self, fft_count: int) -> int:
        return self.window_samples + (fft_count - 1) * self._stride

    def power(self, samples: Samples) -> Floats:
        """At each of `offsets_hz`."""
        frames = sliding_window_view(samples, self.window_samples)[:: self._stride]
        spectra = scipy.fft.fft(frames * self.window, len(self.offsets_hz), overwrite_x=True)
        power = spectra.real**2 + spectra.imag**2
        return np.fft.fftshift(power.max(axis=0) if self.is_peak else power.mean(axis=0))

    @property
    def _stride(self) -> int:
        return max(1, round(_STRIDE * self.window_samples))


@dataclass(frozen=True)
class ReceiverShape:
    """What is the same wherever the receiver is tuned, and so is the receiver's own."""

    gains: Floats  # at each of the analyser's offsets: what undoes the passband
    dc: complex
    dc_spread: float  # from one tuning to another
    image: complex  # the share of a signal's conjugate that comes with it

    @classmethod
    def measure(cls, analyser: HopAnalyser, captures: list[Samples], usable_hz: float) -> Self:
        """From captures at many tunings. Signals move about in them, so a median drops those."""
        means = np.array([each.mean() for each in captures])
        dc = _median(means)
        centred = [each - mean for each, mean in zip(captures, means, strict=True)]
        images = np.array(
            [np.mean(x * x) / max(2 * np.mean(np.abs(x) ** 2), 1e-20) for x in centred]
        )
        image = _median(images)
        is_clear = (
            abs(image) > _IMAGE_SIGMAS * np.median(np.abs(images - image)) / len(images) ** 0.5
        )

        across = analyser.offsets_hz / (usable_hz / 2)
        inside = np.flatnonzero(np.abs(across) <= 1)
        levels_db = np.array([decibels(analyser.power(each)[inside]) for each in centred])
        shape_db = np.median(levels_db - np.median(levels_db, axis=1, keepdims=True), axis=0)
        groups = np.array_split(np.arange(len(inside)), min(_SHAPE_POINTS, len(inside)))
        points = np.array([(across[inside[g]].mean(), np.median(shape_db[g])) for g in groups])
        fitted = np.polynomial.Chebyshev.fit(
            points[:, 0], points[:, 1], min(_SHAPE_DEGREE, len(points) // 4)
        )
        middle_db = np.mean(fitted(np.linspace(-0.2, 0.2, 9)))
        gains = 10 ** ((middle_db - fitted(np.clip(across, -1, 1))) / 10)
        spread = float(np.median(np.abs(means - dc)))
        return cls(gains.astype(np.float32), dc, spread, image * bool(is_clear))

    def corrected(self, samples: Samples) -> Samples:
        """The hop's own mean is the better measure of DC, unless a carrier lies there."""
        mean = complex(samples.mean())
        has_carrier = abs(mean - self.dc) > _DC_SPREADS * self.dc_spread
        samples = samples - np.complex64(self.dc if has_carrier else mean)
        return samples - np.complex64(self.image) * samples.conj() if self.image else samples


def _median(values: Samples) -> complex:
    return complex(np.median(values.real), np.median(values.imag))

"""How finely a spectrum is resolved: FFT size, window and overlap."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError


class Window(StrEnum):
    HANN = "hann"
    BLACKMAN_HARRIS = "blackman-harris"
    FLAT_TOP = "flat-top"
    RECTANGULAR = "rectangular"


# Cosine-sum weights. scipy.signal has these windows, but importing it would double start-up.
_COSINE_TERMS = {
    Window.HANN: (0.5, 0.5),
    Window.BLACKMAN_HARRIS: (0.35875, 0.48829, 0.14128, 0.01168),
    Window.FLAT_TOP: (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
    Window.RECTANGULAR: (1.0,),
}


@dataclass(frozen=True)
class Resolution:
    fft_size: int = 1024
    window: Window = Window.HANN
    overlap: float = 0.5

    @classmethod
    def checked(cls, fft_size: int, window: str) -> Resolution:
        if not 64 <= fft_size <= 1 << 20 or fft_size.bit_count() != 1:
            raise BandwatchError("The FFT size must be a power of two, from 64 to 1048576.")
        if window.lower() not in list(Window):
            raise BandwatchError(f"'{window}' is not a window. Choose from {', '.join(Window)}.")
        return cls(fft_size, Window(window.lower()))

    @property
    def hop(self) -> int:
        """Samples from the start of one FFT to the start of the next."""
        return max(1, round(self.fft_size * (1 - self.overlap)))

    def taps(self) -> Floats:
        """The periodic window, scaled so that a tone on a bin reads its own amplitude."""
        phase = 2 * np.pi * np.arange(self.fft_size) / self.fft_size
        terms = enumerate(_COSINE_TERMS[self.window])
        taps = np.sum([(-1) ** k * weight * np.cos(k * phase) for k, weight in terms], axis=0)
        return np.asarray(taps / taps.sum())

    @property
    def noise_bandwidth_bins(self) -> float:
        level, *others = _COSINE_TERMS[self.window]
        return 1 + sum(weight**2 for weight in others) / (2 * level**2)

    def rbw_hz(self, sample_rate_hz: float) -> float:
        """The resolution bandwidth, as the equivalent noise bandwidth of one bin."""
        return self.noise_bandwidth_bins * sample_rate_hz / self.fft_size

    def bin_count(self, is_complex: bool) -> int:
        return self.fft_size if is_complex else self.fft_size // 2

    def offsets_hz(self, sample_rate_hz: float, is_complex: bool) -> Floats:
        """Each bin's distance from the tuned frequency, ascending."""
        first = -self.fft_size // 2 if is_complex else 0
        return (first + np.arange(self.bin_count(is_complex))) * (sample_rate_hz / self.fft_size)

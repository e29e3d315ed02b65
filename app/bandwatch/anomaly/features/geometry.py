"""How a source is cut into frames, and a frame into cells."""

import math
from dataclasses import dataclass
from typing import Self

from bandwatch.dsp.resolution import Resolution

ROWS = COLUMNS = 128  # cells of a frame, in time and in frequency
PATCH = 4  # cells along each side of the squares in which the network marks signals

_FRAME_S = 0.02
_SHORTEST, _LONGEST = 14, 20  # powers of two
_MAX_BINS = 1024


@dataclass(frozen=True)
class Geometry:
    frame_samples: int
    fft_size: int
    is_complex: bool

    @classmethod
    def for_rate(cls, sample_rate_hz: float, is_complex: bool) -> Self:
        """Frames of 20 to 40 ms, or longer where that would leave a cell without a sample."""
        power = min(max(math.ceil(math.log2(sample_rate_hz * _FRAME_S)), _SHORTEST), _LONGEST)
        return cls(1 << power, min(_MAX_BINS, 2 * (1 << power) // ROWS), is_complex)

    @property
    def row_samples(self) -> int:
        return self.frame_samples // ROWS

    @property
    def resolution(self) -> Resolution:
        # Without overlap, the window could hide a pulse much shorter than an FFT. In the longest
        # frames that is a few microseconds, and not worth twice the work.
        return Resolution(self.fft_size, overlap=0.5 if self.frame_samples < 1 << _LONGEST else 0)

    @property
    def ffts_per_row(self) -> int:
        return self.row_samples // self.resolution.hop

    @property
    def bins(self) -> int:
        return self.resolution.bin_count(self.is_complex)

    @property
    def bins_per_column(self) -> int:
        return self.bins // COLUMNS

    @property
    def cell_spread(self) -> float:
        """The standard deviation of a cell's power over its mean, in white noise."""
        # Under a Hann window, powers one bin apart correlate by 4/9 and two apart by 1/36.
        n = self.bins_per_column
        shared = 2 * (n - 1) * 4 / 9 + 2 * max(0, n - 2) / 36
        return math.sqrt((n + shared) / n**2 / self.ffts_per_row)

    @property
    def noise_top(self) -> float:
        """A cell's power over the floor that noise seldom reaches."""
        return 1 + 3 * self.cell_spread

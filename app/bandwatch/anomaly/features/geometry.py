"""How a source is cut into frames, and a frame into cells. A model keeps the one it learned in."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bandwatch.dsp.resolution import Resolution

ROWS = COLUMNS = 128  # cells of a frame, in time and in frequency
MOST_BINS = 1024
PATCH = 4  # cells along each side of the squares in which the network marks signals
CLICK_ROWS = 3  # that the switching of a signal touches
HANN_NOISE_BINS = 1.5  # the window's equivalent noise bandwidth
LINE_BINS = 5  # that a carrier fills: the window's main lobe, and one to spare

_FRAME_S = 0.02  # the paper's frame, and about as long as a packet
_SHORTEST_FRAME = ROWS * COLUMNS  # samples, which gives each cell one
_LONGEST_FRAME = 1 << 20
_LINE_FFT_SIZE, _LONGEST_FINE_FRAME = 4096, 1 << 18
_NOISE_SIGMAS = 3
# Under a Hann window, this is how the powers of bins that lie one and two apart correlate.
_NEXT_BIN, _NEXT_BUT_ONE = 4 / 9, 1 / 36


@dataclass(frozen=True)
class Geometry:
    frame_samples: int
    fft_size: int
    is_complex: bool
    overlap: float  # of one FFT with the next

    @classmethod
    def for_rate(cls, sample_rate_hz: float, is_complex: bool) -> Self:
        """Frames of 20 to 40 ms, or longer where that would leave a cell without a sample."""
        wanted = 2 ** math.ceil(math.log2(sample_rate_hz * _FRAME_S))
        return cls.of(min(max(wanted, _SHORTEST_FRAME), _LONGEST_FRAME), is_complex)

    @classmethod
    def of(cls, samples: int, is_complex: bool) -> Self:
        # Without overlap, the window could hide a pulse much shorter than an FFT. In the longest
        # frames that is a few microseconds, and not worth twice the work.
        overlap = 0.5 if samples < _LONGEST_FRAME else 0.0
        return cls(samples, min(MOST_BINS, 2 * samples // ROWS), is_complex, overlap)

    @cached_property
    def halved(self) -> Geometry | None:
        """Frames half as long, for a short session, unless these are the shortest."""
        samples = self.frame_samples // 2
        return Geometry.of(samples, self.is_complex) if samples >= _SHORTEST_FRAME else None

    @cached_property
    def is_sound(self) -> bool:
        """Whether frames can be cut so, however `for_rate` would choose today."""
        return (
            0 < self.fft_size <= self.frame_samples <= _LONGEST_FRAME
            and self.fft_size.bit_count() == self.frame_samples.bit_count() == 1
            and 0 <= self.overlap < 1
            and min(self.ffts_per_row, self.bins_per_column) >= 1
        )

    @cached_property
    def row_samples(self) -> int:
        return self.frame_samples // ROWS

    @cached_property
    def resolution(self) -> Resolution:
        return Resolution(self.fft_size, overlap=self.overlap)

    @cached_property
    def ffts_per_row(self) -> int:
        return self.row_samples // self.resolution.hop

    @cached_property
    def bins(self) -> int:
        return self.resolution.bin_count(self.is_complex)

    @cached_property
    def centre_bin(self) -> int:
        """At 0 Hz."""
        return self.bins // 2 * self.is_complex

    @cached_property
    def bins_per_column(self) -> int:
        return self.bins // COLUMNS

    @cached_property
    def line_fft_size(self) -> int:
        """In long frames the floor is exact enough to serve, and spares a second pass."""
        return _LINE_FFT_SIZE if self.frame_samples <= _LONGEST_FINE_FRAME else self.fft_size

    @cached_property
    def line_bins(self) -> int:
        return self.bins * self.line_fft_size // self.fft_size

    @cached_property
    def cell_spread(self) -> float:
        """The standard deviation of a cell's power over its mean, in white noise."""
        n = self.bins_per_column
        shared = 2 * (n - 1) * _NEXT_BIN + 2 * max(0, n - 2) * _NEXT_BUT_ONE
        return math.sqrt((n + shared) / n**2 / self.ffts_per_row)

    @cached_property
    def noise_top(self) -> float:
        """A cell's power over the floor that noise seldom reaches."""
        return 1 + _NOISE_SIGMAS * self.cell_spread

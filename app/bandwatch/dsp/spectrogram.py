"""From raw samples to rows of power: the loop that every sample passes through.

Conversion, window, FFT and detection run on a few FFTs at a time, so that the data stays in the
processor's cache from the first step to the last. All of it releases the GIL.
"""

import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.block import Block
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.resolution import Resolution

_BATCH_SAMPLES = 1 << 16


class Rows(NamedTuple):
    """Power by row and ascending frequency, where a full-scale tone reads 1."""

    mean: Floats  # (rows, bins)
    peak: Floats  # the strongest single FFT of each row; has no rows unless it was asked for


def blank_rows(row_count: int, bins: int) -> Rows:
    return Rows(*np.full((2, row_count, bins), np.nan, np.float32))


def spectrogram(
    block: Block,
    resolution: Resolution,
    row_count: int,
    ffts_per_row: int | None = None,
    *,
    peak: bool = False,
    dc: complex = 0,
) -> Rows:
    """Spread FFTs evenly from the first sample to the last, and gather them into rows.

    A row that holds NaN or Inf is NaN throughout. `dc` is taken off every sample first.
    """
    values, size = block.values, resolution.fft_size
    plan = _plans.get(resolution, block.is_complex)
    taps = plan.taps
    if len(values) < size:  # a window as short as the samples keeps a tone's level true
        taps = _interleaved_taps(replace(resolution, fft_size=len(values)), block.is_complex)
        taps = np.pad(taps, (0, len(plan.taps) - len(taps)))
        values = np.pad(values, ((0, size - len(values)), (0, 0)))
    if ffts_per_row is None:
        ffts_per_row = -(-(len(values) - size + resolution.hop) // (resolution.hop * row_count))
    fft_count = row_count * ffts_per_row
    starts = np.arange(fft_count) * (len(values) - size) // max(1, fft_count - 1) * values.shape[1]

    taps = taps * np.float32(block.scale)
    zero = block.zero + np.array([dc.real, dc.imag][: values.shape[1]]) / block.scale
    zeros = np.tile(zero.astype(np.float32), size)
    bins = resolution.bin_count(block.is_complex)
    rows = Rows(*(np.zeros((n, bins), np.float32) for n in (row_count, row_count * peak)))
    flat, batch = values.reshape(-1), len(plan.input)
    for first in range(0, fft_count, batch):
        batch_starts = starts[first : first + batch]
        _apply_window(flat, batch_starts, zeros, taps, plan.input)
        plan.fft.execute()
        _detect(plan.output[: len(batch_starts)], first, ffts_per_row, *rows)
    if values.dtype.kind == "f":
        spoilt = ~np.isfinite(rows.mean.max(axis=1))
        for power in rows[: 1 + peak]:
            power[spoilt] = np.nan
    if not block.is_complex:
        for power in rows:
            power[:, 0] /= 4  # 0 Hz has no mirror image to fold in
    return rows


class _Plan:
    """An FFTW plan with its buffers and its window, as interleaved float32."""

    def __init__(self, resolution: Resolution, is_complex: bool) -> None:
        import pyfftw  # here, because it brings in SciPy, which start-up can do without

        size = resolution.fft_size
        batch = max(1, _BATCH_SAMPLES // size)
        samples = pyfftw.zeros_aligned((batch, size), np.complex64 if is_complex else np.float32)
        spectra = pyfftw.zeros_aligned((batch, size if is_complex else size // 2 + 1), np.complex64)
        # A measured plan is a tenth faster, but its rounding differs from run to run.
        self.fft = pyfftw.FFTW(samples, spectra, flags=["FFTW_ESTIMATE"])
        self.input, self.output = samples.view(np.float32), spectra.view(np.float32)
        self.taps = _interleaved_taps(resolution, is_complex)


def _interleaved_taps(resolution: Resolution, is_complex: bool) -> Floats:
    taps = (
        resolution.taps()
        if resolution.fft_size > 4
        else np.full(resolution.fft_size, 1 / resolution.fft_size)
    )
    if is_complex:  # alternating signs put the bins in ascending order at no cost
        return np.repeat(taps * (-1) ** np.arange(len(taps)), 2).astype(np.float32)
    # A real tone keeps half of its amplitude at negative frequencies, which this gives back.
    return (2 * taps).astype(np.float32)


class _Plans(threading.local):
    """A plan owns its buffers, so each thread has its own."""

    def __init__(self) -> None:
        self._made: dict[tuple[Resolution, bool], _Plan] = {}

    def get(self, resolution: Resolution, is_complex: bool) -> _Plan:
        key = resolution, is_complex
        if key not in self._made:
            self._made[key] = _Plan(*key)
        return self._made[key]


_plans = _Plans()


@kernel
def _apply_window(
    values: NDArray[Any], starts: Ints, zeros: Floats, taps: Floats, out: Floats
) -> None:
    for index, start in enumerate(starts):
        source, target = values[start : start + len(taps)], out[index]
        for i in range(len(taps)):
            target[i] = (np.float32(source[i]) - zeros[i]) * taps[i]


@kernel
def _detect(spectra: Floats, first: int, ffts_per_row: int, mean: Floats, peak: Floats) -> None:
    weight = np.float32(1 / ffts_per_row)
    for index in range(len(spectra)):
        row = (first + index) // ffts_per_row
        spectrum, total = spectra[index], mean[row]
        if len(peak):
            highest = peak[row]
            for i in range(len(total)):
                power = spectrum[2 * i] ** 2 + spectrum[2 * i + 1] ** 2
                total[i] += power * weight
                highest[i] = power if power > highest[i] else highest[i]
        else:
            for i in range(len(total)):
                total[i] += (spectrum[2 * i] ** 2 + spectrum[2 * i + 1] ** 2) * weight

"""From raw samples to rows of power: the loop that every sample passes through.

Conversion, window, FFT and detection run on one FFT at a time, so that the data stays in the
processor's nearest cache from the first step to the last. All of it releases the GIL.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats
from bandwatch.dsp.block import Block
from bandwatch.dsp.fft_plan import fft_plan
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.resolution import Resolution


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
    fft, taps = fft_plan(size, block.is_complex), _interleaved_taps(resolution, block.is_complex)
    if len(values) < size:  # a window as short as the samples keeps a tone's level true
        taps = _interleaved_taps(replace(resolution, fft_size=len(values)), block.is_complex)
        taps = np.pad(taps, (0, len(fft.input) - len(taps)))
        values = np.pad(values, ((0, size - len(values)), (0, 0)))
    if ffts_per_row is None:
        ffts_per_row = -(-(len(values) - size + resolution.hop) // (resolution.hop * row_count))
    offset = (complex(dc) if block.is_complex else complex(dc.real, dc.real)) / block.scale
    zeros, bins = complex(block.zero, block.zero) + offset, resolution.bin_count(block.is_complex)
    rows = Rows(*(np.empty((n, bins), np.float32) for n in (row_count, row_count * peak)))
    _fill_rows(values.reshape(-1), zeros, block.scale, taps, *fft, ffts_per_row, *rows)
    if values.dtype.kind == "f":
        spoilt = ~np.isfinite(rows.mean.max(axis=1))
        for power in rows[: 1 + peak]:
            power[spoilt] = np.nan
    if not block.is_complex:
        for power in rows:
            power[:, 0] /= 4  # 0 Hz has no mirror image to fold in
    return rows


@lru_cache(maxsize=16)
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


@kernel
def _fill_rows(
    values: NDArray[Any],
    zeros: complex,
    scale: float,
    taps: Floats,
    execute: Callable[[int], None],
    plan: int,
    windowed: Floats,
    spectrum: Floats,
    ffts_per_row: int,
    mean: Floats,
    peak: Floats,
) -> None:
    """`zeros` holds the stored value of no signal, for the values at even and at odd places."""
    offsets, weights = np.full(len(taps), zeros.real, np.float32), taps * np.float32(scale)
    for i in range(len(taps) // 2):
        offsets[2 * i + 1] = zeros.imag
    components = 2 if len(spectrum) == len(windowed) else 1
    last, count = (len(values) - len(taps)) // components, len(mean) * ffts_per_row
    share, bins = np.float32(1 / ffts_per_row), mean.shape[1]
    for index in range(count):
        source = values[index * last // max(1, count - 1) * components :]
        for i in range(len(taps)):
            windowed[i] = (np.float32(source[i]) - offsets[i]) * weights[i]
        execute(plan)
        row, place = divmod(index, ffts_per_row)
        total = mean[row]
        if len(peak):
            highest = peak[row]
            for i in range(bins * (place == 0)):
                total[i] = highest[i] = 0
            for i in range(bins):
                power = spectrum[2 * i] ** 2 + spectrum[2 * i + 1] ** 2
                total[i] += power * share
                highest[i] = power if power > highest[i] else highest[i]
        elif place == 0:
            for i in range(bins):
                total[i] = (spectrum[2 * i] ** 2 + spectrum[2 * i + 1] ** 2) * share
        else:
            for i in range(bins):
                total[i] += (spectrum[2 * i] ** 2 + spectrum[2 * i + 1] ** 2) * share

"""What the receiver's converter did to a block: its DC offset, its imbalance and its clipping."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats
from bandwatch.dsp.block import Block
from bandwatch.dsp.kernel import kernel

DISTORTING_SHARE = 0.01  # of values clipped, from which their products change the floor
LIMITING_SHARE = 0.1  # and from which a strong signal pushes all else down
CLIPPING_PRODUCT = 0.25  # the strongest, as a share of the signal, times that of values on a rail

# Takes in the last count at either end of an 8-bit range, wherever its zero is put.
_RAIL = 0.99
# A weak signal uses so few counts that many values are its highest, and any signal has a few.
_LEAST_COUNTS, _LEAST_ON_RAILS = 100, 12
_PIECES, _LEAST_PIECE_VALUES = 16, 512  # of a block, each with its own mean
_RUN_VALUES = 2048  # few enough for sums in single precision and counts in 16 bits
_PULLED = 2  # times the usual distance of those from their middle: many times the mean's own error


class ConverterState(NamedTuple):
    dc: complex
    clipped_share: float  # of the I and Q values


def inspect(block: Block) -> ConverterState:
    flat = block.values.reshape(-1)
    means, clipped = _tally(flat, *_rails(flat.dtype, block.zero, block.scale))
    if clipped and flat.dtype.kind == "f" and max(flat.max(), -flat.min()) * block.scale > 1.01:
        clipped = 0  # floats that go past full scale have no rail there
    dc = _lasting((means - block.zero) * block.scale, block.is_complex)
    return ConverterState(dc, clipped / len(flat))


@kernel
def _lasting(pairs: Floats, is_complex: bool) -> complex:
    """A signal that crosses 0 Hz pulls the mean, and taking that off would add a carrier."""
    if not np.isfinite(pairs).all():
        return 0j
    even, odd = pairs[:, 0], pairs[:, 1]
    means = even + 1j * odd if is_complex else (even + odd) / 2 + 0j
    mean, middle = complex(means.mean()), complex(np.median(means.real), np.median(means.imag))
    return middle if abs(mean - middle) > _PULLED * np.median(np.abs(means - middle)) else mean


def rail_shares(block: Block, row_samples: int, row_count: int) -> Floats:
    """(rows,): the share of each row's values that lie on the block's highest or lowest.

    So a converter that clips short of its datatype's full scale is seen too.
    """
    flat, values = block.values.reshape(-1), row_samples * block.values.shape[1]
    low, high = flat.min(), flat.max()
    if flat.dtype.kind == "f" or int(high) - int(low) >= _LEAST_COUNTS:
        counts = _count_equal(flat, low, high, values, row_count)
        if counts.sum() >= _LEAST_ON_RAILS:
            return np.asarray(counts / values)
    return np.zeros(row_count)


@kernel
def _count_equal(flat: NDArray[Any], low: Any, high: Any, values: int, row_count: int) -> Floats:
    counts = np.zeros(row_count)
    for row in range(row_count):
        run, count = flat[row * values : (row + 1) * values], np.int32(0)
        for i in range(len(run)):
            count = np.int32(count + ((run[i] == low) | (run[i] == high)))
        counts[row] = count
    return counts


def image_ratio(block: Block) -> float:
    """The power of a signal's mirror image over its own, from how I and Q are out of balance.

    An image is the signal's conjugate, so only a true one gives the samples' square a mean.
    """
    in_phase, quadrature, shared = _covariance(block.values)
    return float(
        ((in_phase - quadrature) ** 2 + 4 * shared**2) / (2 * (in_phase + quadrature)) ** 2
    )


@kernel
def _covariance(values: NDArray[Any]) -> tuple[float, float, float]:
    """Of I with I, Q with Q, and I with Q, each summed. NaN counts as 0."""
    flat, count = values.reshape(-1), len(values)
    i_sum = q_sum = ii = qq = iq = 0.0
    for index in range(count):
        i, q = float(flat[2 * index]), float(flat[2 * index + 1])
        i, q = (i, q) if abs(i) + abs(q) < np.inf else (0.0, 0.0)
        i_sum, q_sum, ii, qq, iq = i_sum + i, q_sum + q, ii + i * i, qq + q * q, iq + i * q
    return ii - i_sum**2 / count, qq - q_sum**2 / count, iq - i_sum * q_sum / count


@lru_cache
def _rails(dtype: np.dtype[Any], zero: float, scale: float) -> NDArray[Any]:
    """The stored values from which a sample counts as clipped, downward and upward."""
    low, high = zero - _RAIL / scale, zero + _RAIL / scale
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        low, high = np.clip([np.floor(low), np.ceil(high)], limits.min, limits.max)
    return np.array([low, high], dtype)


@kernel
def _tally(values: NDArray[Any], low: Any, high: Any) -> tuple[Floats, int]:
    """(pieces, 2) means of the values at even and at odd places, and the count on a rail."""
    # A plain sum and an alternating one give both means, and vectorise where a stride would not.
    signs = np.ones(_RUN_VALUES, np.float32)
    signs[1::2] = -1
    pieces = max(1, min(_PIECES, len(values) // _LEAST_PIECE_VALUES))
    means, pairs, rails = np.zeros((pieces, 2)), len(values) // 2, 0
    for piece in range(pieces):
        first, last = 2 * (piece * pairs // pieces), 2 * ((piece + 1) * pairs // pieces)
        for start in range(first, last, _RUN_VALUES):
            run = values[start : min(start + _RUN_VALUES, last)]
            total, difference, on_rails = np.float32(0), np.float32(0), np.int16(0)
            for i in range(len(run)):
                total += np.float32(run[i])
                difference += np.float32(run[i]) * signs[i]
            for i in range(len(run)):
                on_rails = np.int16(on_rails + ((run[i] <= low) | (run[i] >= high)))
            means[piece, 0] += total + difference
            means[piece, 1] += total - difference
            rails += int(on_rails)
        means[piece] /= max(1, last - first)
    return means, rails

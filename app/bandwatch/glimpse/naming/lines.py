"""Spectral lines of whatever is derived from a signal: its powers, its edges, its own delay."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats

SIGNIFICANT = 16.0  # noise stands this far over its mean once in nine million bins

_BLOCKS = 64
_LEAST_CYCLES = 10
_LEAST_LAG, _MOST_LAG = 20, 24_000
_LAG_EDGES = np.geomspace(_LEAST_LAG, _MOST_LAG, 36).astype(int) - _LEAST_LAG
_TESTED_SYMBOLS = 2_000


class Line(NamedTuple):
    frequency: float  # in cycles a sample
    prominence: float  # its power over that of the bins around it
    coherence: float  # 1 if all of the input went into it

    @property
    def is_significant(self) -> bool:
        return self.prominence > SIGNIFICANT

    @property
    def features(self) -> list[float]:
        return [np.log1p(self.prominence), np.sqrt(self.coherence)]


def clock(edges: Floats, weights: Floats, slowest: float = 0.0, *, is_smooth: bool = False) -> Line:
    """The rate at which these positive values recur.

    Sharp edges give its harmonics as strongly as itself, and a repeated word gives weaker lines
    below it. So it is the lowest line that is nearly as strong as any. Smooth pulses have no
    harmonics, and their weak line is known by standing out where the spectrum has fallen away.
    """
    total = float(edges @ weights) + 1e-30
    size = 2 << (len(edges) - 1).bit_length()
    varying = (edges - np.float32(total / weights.sum())) * weights
    power = np.abs(scipy.fft.rfft(varying, size)[: size // 2]) ** 2
    slowest = max(slowest, _LEAST_CYCLES / float(weights.sum()))
    first, stop = max(2, int(slowest * size)), int(0.48 * size)
    if first >= stop or size < 4 * _BLOCKS:
        return Line(0.25, 1.0, 0.0)
    ratio = (power / _background(power))[first:stop]
    strong = power[first:stop] * (ratio > min(SIGNIFICANT, 0.99 * ratio.max()))
    at = first + int(np.argmax(ratio if is_smooth else strong >= 0.5 * strong.max()))
    at += int(np.argmax(power[at : at + 4]))
    before, peak, after = np.log(power[at - 1 : at + 2] + 1e-30)
    between = np.clip((before - after) / (2 * (before - 2 * peak + after) - 1e-9), -0.5, 0.5)
    prominence = float(ratio[min(at, stop - 1) - first])
    return Line(float(at + between) / size, prominence, float(np.sqrt(power[at])) / total)


def carrier_lines(x: Complexes) -> tuple[Line, Line]:
    """The two that stand out most. Each may be smeared over a few bins by drift."""
    size = 1 << (len(x) - 1).bit_length()
    power = np.abs(scipy.fft.fftshift(scipy.fft.fft(x, size))) ** 2
    background = np.maximum(_background(power), 0.01 * power.mean())
    ratio, total, lines = power / background, float(power.sum()) + 1e-30, []
    score = np.sqrt(power) * np.minimum(ratio, 4 * SIGNIFICANT)
    for _ in range(2):
        at = int(score.argmax())
        share = float(power[max(0, at - 4) : at + 5].sum()) / total
        lines.append(Line(at / size - 0.5, float(ratio[at]), share))
        score[max(0, at - size // _BLOCKS) : at + size // _BLOCKS] = 0
    return lines[0], lines[1]


def brief_line_share(x: Complexes, size: int) -> float:
    """The share of the power in each piece's own strongest bin, which no drift lowers."""
    pieces = np.pad(x, (0, -len(x) % size)).reshape(-1, size)
    power = np.abs(scipy.fft.fft(pieces)) ** 2
    return float((power[:, 1:] + power[:, :-1]).max(axis=1).sum() / (power.sum() + 1e-30))


class Echo(NamedTuple):
    """A signal's likeness to itself after a delay, such as OFDM's cyclic prefix gives."""

    lag: float
    prominence: float
    correlation: float
    recurrence: Line  # of that likeness in time, which for OFDM is the symbol rate
    sharpness: float  # over the delays next to it, since a brief burst echoes at any short one
    is_cyclic_prefix: bool = False  # rather than pilots, or something else that repeats


def echo(x: Complexes) -> Echo:
    """Pilots and repeated frames echo too, so it is the one that most plainly comes and goes."""
    size = scipy.fft.next_fast_len(len(x) + min(len(x) // 2, _MOST_LAG))
    size += -size % _BLOCKS
    spectrum = scipy.fft.fft(x, size)
    power = np.abs(spectrum) ** 2
    # Lines and the spectrum's own shape would correlate too, so both are flattened.
    level = _background(power)
    level = np.maximum(level, 0.03 * np.quantile(level[:: size // _BLOCKS], 0.9))
    power = np.minimum(power / level, 6)
    likeness = np.abs(scipy.fft.rfft(power)[: min(len(x) // 2, _MOST_LAG)]) ** 2
    correlation = likeness / (likeness[0] + 1e-30)
    held = correlation[_LEAST_LAG : _LEAST_LAG + (len(likeness) - _LEAST_LAG) // 16 * 16]
    ratio = held / _background(held, max(1, min(16, len(held) // 128)))

    def strongest(first: int, stop: int) -> int:
        return first + int(ratio[first:stop].argmax())

    def at(index: int) -> Echo:
        near = held[max(0, index - 1) : index + 2]
        lag = (
            _LEAST_LAG
            + max(0, index - 1)
            + float(near @ np.arange(len(near)) / (near.sum() + 1e-30))
        )
        around = np.median(held[max(0, index - 60) : index + 60]) / np.log(2) + 1e-30
        recurrence = _recurrence(x, _LEAST_LAG + index)
        return Echo(
            lag,
            float(ratio[index]),
            float(np.sqrt(held[index])),
            recurrence,
            float(held[index] / around),
        )

    peaks = [strongest(*edges) for edges in pairwise(_LAG_EDGES) if edges[0] < len(ratio)]
    least = min(SIGNIFICANT, ratio[peaks].max())
    best = max(
        (at(index) for index in peaks if ratio[index] >= least),
        key=lambda each: min(each.prominence / 2, each.recurrence.prominence),
    )
    if not (best.prominence > SIGNIFICANT and best.recurrence.is_significant):
        return best
    # Pilots on every third or sixth subcarrier echo at each such fraction of the symbol.
    middles = {times: round(times * best.lag) - _LEAST_LAG for times in (6, 4, 3, 2)}
    indices = {k: strongest(m - k, m + k) for k, m in middles.items() if m < len(ratio)}
    multiples = {times: at(index) for times, index in indices.items() if ratio[index] > least}
    for times, longer in multiples.items():
        if abs(times * longer.recurrence.frequency / best.recurrence.frequency - 1) < 0.02:
            recurrence = best.recurrence._replace(frequency=longer.recurrence.frequency)
            is_last = times == max(multiples)
            return best._replace(lag=longer.lag, recurrence=recurrence, is_cyclic_prefix=is_last)
    is_alone = all(each.prominence < best.prominence / 20 for each in multiples.values())
    return best._replace(is_cyclic_prefix=is_alone and best.lag > 2 * _LEAST_LAG)


def _recurrence(x: Complexes, lag: int) -> Line:
    step = max(1, lag // 8)
    x = x[: _TESTED_SYMBOLS * lag]
    product = x[lag:] * x[:-lag].conj()
    pooled = product[: len(product) // step * step].reshape(-1, step).sum(axis=1)
    size = max(256, 2 << len(pooled).bit_length())
    power = np.abs(scipy.fft.fft(pooled - pooled.mean(), size)) ** 2
    first, stop = int(size * step / lag / 1.34), int(size * step / lag / 1.02)
    at = first + int(np.argmax(power[first:stop]))
    prominence = power[at] / (np.median(power[first // 2 : 2 * stop]) / np.log(2) + 1e-30)
    return Line(at / size / step, float(prominence), float(power[at] / (power.sum() + 1e-30)))


def _background(power: Floats, blocks: int = _BLOCKS) -> Floats:
    """The mean that the bins around each would have without their lines."""
    block = len(power) // blocks
    sampled = power[: block * blocks].reshape(blocks, block)[:, :: block // 64 + 1]
    levels = np.median(sampled, axis=1) / np.log(2)
    if block < 32:
        levels = scipy.ndimage.uniform_filter1d(levels, 64 // block + 1)
    centres = (np.arange(blocks) + 0.5) * block
    return np.asarray(np.interp(np.arange(len(power)), centres, levels) + 1e-30, np.float32)

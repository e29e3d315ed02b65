"""What a receiver's detectors make of one window: its envelope, frequency, clock and eye.

Nothing here depends on the level, and the frequency is measured against its own spread.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them
from numpy.typing import NDArray

from bandwatch.arrays import Complexes, Floats, runs
from bandwatch.glimpse.naming.lines import SIGNIFICANT, Line, brief_line_share, carrier_lines, clock

_GATE_SAMPLES = 24
_SMOOTHINGS = (2, 6, 20)  # samples; a wide shift keeps each tone for many
_LAGS = (1, 3, 9, 27, 81, 243)
_TIMINGS = 8
_LEAST_SYMBOLS = 8  # in a burst
_SLOWEST_PSK = 0.06  # symbols a sample
_STEPS = np.array(
    [0.5, 0.9, 1.0, 1.12, 1.25, 1.4]
)  # in one spread: 0.5 for two tones, 1.12 for four
_SLOWEST_SMOOTH, _OPEN_EYE = 0.2, 0.1
_TINY = 1e-12


class Tones(NamedTuple):
    """Readings of the frequency, and how far each can be trusted."""

    frequencies: Floats
    weights: Floats


class Eye(NamedTuple):
    """The frequency at the middle of each symbol."""

    clock: Line
    spread: float
    kurtosis: float
    two_tones: float  # how well it keeps to them, from 0 to 1
    four_tones: float
    features: list[float]


@dataclass(frozen=True)
class Traits:
    """Frequencies and rates are in cycles a sample."""

    features: Floats
    duty: float
    pulse_samples: float  # the usual length of a time that it is on
    pulse_count: int
    ripple: float  # of the envelope while it is on, over its mean
    tones: Tones  # at every sample
    level_clock: Line  # of the envelope, which PSK has
    edge_clock: Line  # of the envelope's edges, which keying has
    tone_clock: Line  # of the frequency's edges, which FSK has
    eye: Eye
    carrier: Line
    squared: tuple[Line, Line]
    fourth: tuple[Line, Line]


def traits_of(samples: Complexes) -> Traits:
    power = np.abs(samples) ** 2 + np.float32(1e-30)
    smooth = _smoothed(power / power.max(), _GATE_SAMPLES)
    level = float(smooth @ smooth / smooth.sum()) * float(power.max())
    x = samples * np.float32(level**-0.5)
    envelope = np.abs(x) + np.float32(1e-6)
    gate = (smooth * (power.max() / level) > 0.3).astype(np.float32)
    # The frequency means nothing in a gap, nor as the envelope passes through zero.
    weights = gate * np.minimum(envelope, 1) ** 2 + np.float32(1e-6)
    turns = np.append(x[1:] * x[:-1].conj(), np.complex64(0))
    mean_turn = np.exp(1j * np.angle(turns @ gate))
    turns *= np.complex64(mean_turn).conj()
    frequencies = [_frequency(_smoothed(turns, count), weights) for count in _SMOOTHINGS]

    bursts = np.diff(runs(gate > 0)).ravel()
    slowest = _LEAST_SYMBOLS * bursts.sum() / (bursts @ bursts)  # or bursts would pass for symbols
    level_clock = clock(envelope**2, gate, max(slowest, _SLOWEST_PSK))
    edge_clock = _plainest([_edges(envelope, lag) for lag in (2, 8)], np.ones_like(gate), 0)
    steady = scipy.ndimage.minimum_filter1d(gate, _GATE_SAMPLES) + np.float32(1e-3) * gate
    tone_edges = [_edges(f, lag) for f, lag in zip(frequencies, _SMOOTHINGS, strict=True)]
    tone_clock = _plainest(tone_edges, steady * np.minimum(_smoothed(weights, 8), 1), slowest)
    eye = _plainest_eye(turns, weights, tone_clock, level_clock)
    if eye.four_tones < _OPEN_EYE:  # as when an idle channel sends one frame over and over
        line = clock(frequencies[0] ** 2, steady, _SLOWEST_SMOOTH, is_smooth=True)
        if (
            line.is_significant
            and (other := _tone_eye(turns, weights, line)).four_tones > _OPEN_EYE
        ):
            eye = other

    unit = x / envelope
    powers = [x * gate, x * unit * gate, x * unit**3 * gate]
    carrier, squared, fourth = lines = [carrier_lines(each) for each in powers]
    pulses = np.diff(runs(_smoothed(envelope, 3) > 0.55)).ravel()
    mean_envelope = float(envelope @ gate / gate.sum())
    ripple = _spread(envelope - np.float32(mean_envelope), gate) / mean_envelope

    features: list[float] = [np.log(len(x)), np.log(gate.sum()), gate.mean(), ripple]
    features += _keying(envelope, gate, pulses) + _spectrum(x)
    for frequency in frequencies:
        features += _distribution(frequency, weights, 20)
    features += _movement(frequencies, envelope, weights, gate)
    for line in (level_clock, edge_clock, tone_clock):
        features += [*line.features, np.log(line.frequency) * line.is_significant]
    features.append(float(abs(level_clock.frequency / tone_clock.frequency - 1) < 0.005))
    for (first, second), each in zip(lines, powers, strict=True):
        apart = abs(first.frequency - second.frequency) / eye.clock.frequency
        features += [*first.features, *second.features, abs(first.frequency)]
        features += [np.exp(-((apart - count) ** 2) / 0.002) for count in (1, 2)]
        features += [min(apart, 4), *(np.log(brief_line_share(each, n) + 1e-4) for n in (64, 512))]
    features += eye.features + _phase_eye(x, gate, level_clock)
    return Traits(
        np.nan_to_num(np.array(features, np.float32)).clip(-20, 20),
        float(pulses.sum() / len(x)),
        float(np.median(pulses)) if len(pulses) else 0.0,
        len(pulses),
        ripple,
        Tones(frequencies[0], weights),
        level_clock,
        edge_clock,
        tone_clock,
        eye,
        carrier[0],
        squared,
        fourth,
    )


def _smoothed(values: NDArray[Any], count: int) -> NDArray[Any]:
    return scipy.ndimage.uniform_filter1d(values, count)


def _frequency(turns: Complexes, weights: Floats) -> Floats:
    frequency = np.angle(turns) * np.float32(0.5 / np.pi)
    return np.asarray(frequency - frequency @ weights / weights.sum())


def _spread(values: Floats, weights: Floats) -> float:
    return float(np.sqrt(values**2 @ weights / (weights.sum() + _TINY))) + 1e-7


def _edges(values: Floats, lag: int) -> Floats:
    return np.pad((values[lag:] - values[:-lag]) ** 2, (0, lag))


def _plainest(edges: list[Floats], weights: Floats, slowest: float) -> Line:
    """From the sharpest edges that leave no doubt, since smoothing brings out repeated words."""
    lines = [clock(each, weights, slowest) for each in edges]
    return max(lines, key=lambda line: min(line.prominence, 3 * SIGNIFICANT))


def _histogram(values: Floats, weights: Floats, high: float, bins: int) -> list[float]:
    """From 0 to `high`, as square roots of shares, so that rare values still count."""
    places = np.clip(values * (bins / high), 0, bins - 1).astype(np.intp)
    return list(np.sqrt(np.bincount(places, weights, bins) / (weights.sum() + _TINY)))


def _distribution(values: Floats, weights: Floats, bins: int) -> list[float]:
    """Its spread and its shape, turned so that it leans to the right."""
    spread, total = _spread(values, weights), weights.sum() + _TINY
    scaled = values / np.float32(spread)
    squares = scaled * scaled
    skew, kurtosis = (squares * scaled) @ weights / total, (squares * squares) @ weights / total
    shape = _histogram(scaled * np.sign(skew or 1) + 2.5, weights, 5, bins)
    return [np.log(spread), np.log1p(abs(skew)), np.log(kurtosis + 0.01), *shape]


def _keying(envelope: Floats, gate: Floats, pulses: Floats) -> list[float]:
    everywhere, gaps = np.ones_like(gate), np.diff(runs(gate == 0)).ravel()
    return [
        *_histogram(envelope, gate, 2, 16),
        *_histogram(_smoothed(envelope, 12), everywhere, 1.6, 12),
        np.log(_spread(envelope, 1 - gate) + 0.01),
        *_histogram(np.log2(pulses), pulses.astype(float), 14, 14),
        np.log1p(len(pulses)),
        np.log1p((pulses > _GATE_SAMPLES).sum()),
        np.log1p(len(gaps)),
    ]


def _spectrum(x: Complexes) -> list[float]:
    """Its shape, folded about the centre, and how alike its two sides are."""
    pieces = x[: len(x) // 64 * 64].reshape(-1, 64) * np.hanning(64).astype(np.float32)
    power = (np.abs(scipy.fft.fft(pieces)) ** 2).mean(axis=0)
    levels = np.log(power / (power.max() + _TINY) + 1e-4)
    upper, lower = levels[:18], levels[-np.arange(18)]
    return [*np.maximum(upper, lower), *np.minimum(upper, lower)[1:]]


def _movement(
    frequencies: list[Floats], envelope: Floats, weights: Floats, gate: Floats
) -> list[float]:
    """How frequency and envelope change over each lag: by steps, by ramps or at random."""
    features: list[Any] = []
    spread, total = _spread(frequencies[0], weights), weights.sum()
    for index, lag in enumerate(_LAGS):
        frequency, both = frequencies[index // 2], weights[lag:] * weights[:-lag]
        count = both.sum() + _TINY
        for values, scale in ((frequency, spread), (envelope, 1.0)):
            change = values[lag:] - values[:-lag]
            size = _spread(change, both if values is frequency else gate[lag:])
            features += [np.log(size / scale + 1e-3), np.abs(change) @ both / count / size]
        features.append(abs(np.sign(frequency[lag:] - frequency[:-lag]) @ both / count))
    swing = envelope - envelope @ weights / total
    for values in (frequencies[0], np.abs(frequencies[0])):
        features.append(abs((swing * values) @ weights) / total / spread / _spread(swing, weights))
    return features


def _symbol_places(count: int, rate: float) -> Floats:
    """A row for each of the timings that a symbol clock could have."""
    symbols = np.arange(max(1, int(count * rate) - 1))
    return np.asarray((symbols + np.arange(_TIMINGS)[:, None] / _TIMINGS) / rate)


def _plainest_eye(turns: Complexes, weights: Floats, tone_clock: Line, level_clock: Line) -> Eye:
    """A repeated word can outdo the clock of smooth FSK, which then shows only in the envelope."""
    if level_clock.prominence > tone_clock.prominence and not tone_clock.is_significant:
        return _tone_eye(turns, weights, level_clock)
    eye = _tone_eye(turns, weights, tone_clock)
    if level_clock.is_significant and level_clock.frequency > 1.02 * tone_clock.frequency:
        other = _tone_eye(turns, weights, level_clock)
        return other if other.kurtosis < 0.97 * eye.kurtosis else eye
    return eye


def _tone_eye(turns: Complexes, weights: Floats, line: Line) -> Eye:
    """Through a filter for square pulses and one for root-raised-cosine ones, each at the timing
    where the eye is most open, which is where the kurtosis is least."""
    places, time = _symbol_places(len(turns), line.frequency), np.arange(len(turns))
    trusts, size = np.interp(places, time, weights), scipy.fft.next_fast_len(len(turns), real=True)
    square = _frequency(_smoothed(turns, max(1, round(0.6 / line.frequency))), weights)
    edge = np.clip((scipy.fft.rfftfreq(size) / line.frequency - 0.4) / 0.2, 0, 1)
    heard = scipy.fft.rfft(_frequency(turns, weights) * (weights > 0.1), size)
    rounded = scipy.fft.irfft(heard * np.cos(np.pi / 2 * edge), size)[: len(turns)]
    eyes, features = [], []
    for frequency in (square, rounded):
        tones = np.interp(places, time, frequency)
        squares = tones * tones * trusts
        kurtoses = (squares * tones * tones).sum(1) * trusts.sum(1) / (squares.sum(1) ** 2 + 1e-30)
        best = int(kurtoses.argmin())
        tones, trust = tones[best], trusts[best]
        spread = _spread(tones, trust)
        # Tones at even steps line up in phase once each step is made a whole turn.
        fits = (
            np.abs(np.exp(2j * np.pi * np.outer(_STEPS, tones / spread).astype(np.float32)) @ trust)
            / trust.sum()
        )
        features += [*fits, np.log(kurtoses.max() + 0.01), np.log(spread / line.frequency)]
        features += _distribution(tones, trust, 20)
        four = fits[2:5].max() - 3 / np.sqrt(trust.sum())
        eyes.append(Eye(line, spread, kurtoses[best], fits[0], four, features))
    return max(eyes, key=lambda eye: max(eye.two_tones - 0.4, eye.four_tones))


def _phase_eye(x: Complexes, gate: Floats, line: Line) -> list[float]:
    """How the phase moves from symbol to symbol, at the timing where the envelope is steadiest."""
    places, time = _symbol_places(len(x), line.frequency), np.arange(len(x))
    matched = _smoothed(x * gate, max(1, round(0.5 / line.frequency)))
    symbols = np.interp(places, time, matched)
    power = np.abs(symbols) ** 2
    kurtoses = (power * power).mean(1) * gate.mean() / (power.mean(1) ** 2 + 1e-30)
    best = symbols[int(kurtoses.argmin())]
    moves = best[1:] * best[:-1].conj()
    size = np.abs(moves) + _TINY
    moments = [abs((moves / size) ** order @ size) / (size.sum() + _TINY) for order in (1, 2, 4, 8)]
    return [*np.log(np.sort(kurtoses)[[0, -1]] + 0.01), *moments]

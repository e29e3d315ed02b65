"""Single carriers keyed in phase, frequency or amplitude, with the habits of real links."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats, Ints, Samples
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.waveforms import Rng, Sent, log_uniform, one_of

_LEAST_SYMBOLS = 24
_QAM16 = np.add.outer(np.arange(-3, 4, 2), 1j * np.arange(-3, 4, 2)).ravel()
# The lengths of a bit's pulse and of its gap, for a 0 and for a 1.
_PULSE_CODES = (
    ((1, 2), (2, 1)),
    ((1, 3), (3, 1)),
    ((1, 2), (2, 2)),
    ((1, 1), (2, 4)),
    ((1, 1), (4, 8)),
    ((1, 3), (2, 2)),
)


def bpsk(rng: Rng, n: int, width: float) -> Sent:
    leak = log_uniform(rng, 0.01, 0.15) * np.exp(2j * np.pi * rng.random()) * (rng.random() < 0.2)
    return _linear(rng, n, width, w.constellation(2) + leak, 0.35)


def qpsk(rng: Rng, n: int, width: float) -> Sent:
    """Plain, turned by 45° at each symbol, or with Q half a symbol behind I."""
    kind = rng.random()
    x, baud = _linear(rng, n, width, w.constellation(4) * (1 + 1j), 0.15, turns=kind < 0.3)
    if kind > 0.85:
        time = np.arange(n)
        x = w.unit(x.real + 1j * np.interp(time - 0.5 / baud, time, x.imag))
    return x, baud


def qam(rng: Rng, n: int, width: float) -> Sent:
    return _linear(rng, n, width, w.constellation(8) if rng.random() < 0.5 else _QAM16, 0.1)


def residual_carrier(rng: Rng, n: int, width: float) -> Sent:
    """Phase keyed by less than a right angle, which leaves most of the power in the carrier."""
    return _linear(rng, n, width, np.exp(1j * rng.uniform(0.4, 1.1) * np.array([-1, 1])), 0.7)


def fsk2(rng: Rng, n: int, width: float) -> Sent:
    # An index near a half is MSK, which has a name of its own.
    indices = [rng.uniform(0.25, 0.42), rng.uniform(0.58, 1.3), 1.0, log_uniform(rng, 1.3, 60)]
    index = rng.choice(indices, p=[0.1, 0.36, 0.12, 0.42])
    index = min(index, max(1.3, width * n / _LEAST_SYMBOLS))
    baud = width / (1 + index)
    count = w.symbol_count(n, baud)
    is_coded = rng.random() < (0.45 if index > 1.3 else 0.12)
    bits = _line_code(rng, count, pauses=False) if is_coded else _message(rng, count, 2)
    if rng.random() < 0.15:  # a transmitter rests on one tone before it speaks
        bits[: int(count * rng.uniform(0, 0.3))] = rng.integers(2)
    tones = w.held(rng, n, baud, 2.0 * bits - 1, one_of(rng, 0, 0, 0.5, 0.5, 1, 3)).real
    if rng.random() < 0.2:
        tones = _through_a_loop(rng, tones, baud)
    cycles = np.cumsum(tones) * (baud * index / 2)
    if index > 2 and rng.random() < 0.2:  # two oscillators, or a synthesiser that is reloaded
        cycles += rng.random(count + 1)[np.cumsum(np.diff(tones > 0, prepend=False))]
    return _with_slope(rng, w.from_cycles(cycles), tones), baud


def fsk4(rng: Rng, n: int, width: float) -> Sent:
    if rng.random() < 0.55:  # land mobile radio: close tones and smooth pulses
        index = rng.uniform(0.22, 0.4)
        baud = width / (0.6 + 3 * index)
        sent = np.arange(-3.0, 4, 2)[_message(rng, w.symbol_count(n, baud), 4)]
        pulse_power = one_of(rng, 1, 1, 2)  # P25 sends the whole raised cosine
        tones = w.shaped(rng, n, baud, sent, one_of(rng, 0.2, 0.2, 0.5), pulse_power).real
    else:
        indices = [rng.uniform(0.3, 1.2), 1, log_uniform(rng, 1.2, 4)]
        index = float(rng.choice(indices, p=[0.6, 0.2, 0.2]))
        baud = width / (1 + 3 * index)
        sent = 2.0 * _message(rng, w.symbol_count(n, baud), 4) - 3
        tones = w.held(rng, n, baud, sent, one_of(rng, 0, 0, 0.5, 1)).real
    x = w.from_cycles(np.cumsum(tones, dtype=float) * (baud * index / 2))
    return _with_slope(rng, x, tones / 3), baud


def msk(rng: Rng, n: int, width: float) -> Sent:
    baud, index = width / 1.2, 0.5 + rng.normal(0, 0.01) * (rng.random() < 0.4)
    bits = _message(rng, w.symbol_count(n, baud), 2)
    tones = w.held(rng, n, baud, 2.0 * bits - 1, one_of(rng, 0, 0.3, 0.5)).real
    return w.from_cycles(np.cumsum(tones) * (baud * index / 2)), baud


def many_tones(rng: Rng, n: int, width: float) -> Sent:
    order, index = one_of(rng, 8, 16, 32), one_of(rng, 1, 1, 2)
    baud = width / (order * index)
    return w.fsk(rng, n, baud, order, index), baud


def ook(rng: Rng, n: int, width: float) -> Sent:
    off = rng.uniform(0, 0.3) * (rng.random() < 0.2)
    if rng.random() < 0.1:
        return _linear(rng, n, width, np.array([off, 1]), 0.3)
    baud = width / 1.6
    count = w.symbol_count(n, baud)
    bits = _message(rng, count, 2) if rng.random() < 0.2 else _line_code(rng, count, pauses=True)
    gate = w.held(rng, n, baud, bits.astype(float), one_of(rng, 0, 0, 0, 1, 3)).real
    # A cheap oscillator starts each pulse at any phase, and is pulled while it warms.
    starts = np.diff(gate > 0.5, prepend=False) & (gate > 0.5)
    age = (np.arange(n) - np.maximum.accumulate(np.arange(n) * starts)) * baud
    pull, settling = log_uniform(rng, 0.05, 1.5) * one_of(rng, -1, 0, 1), log_uniform(rng, 0.1, 5)
    pulled = pull * min(settling, 1.5) * np.exp(-age / settling)
    restarts = rng.random(count + 1)[np.cumsum(starts)] * (rng.random() < 0.5)
    sag = 1 - rng.uniform(0, 0.4) * (rng.random() < 0.3) * np.exp(-age / rng.uniform(0.1, 2))
    return w.unit((off + (1 - off) * gate * sag) * w.from_cycles(pulled + restarts)), baud


def _message(rng: Rng, count: int, order: int) -> Ints:
    """Symbols with a preamble, a frame that is sent over and over, or more of some than others."""
    preamble = rng.uniform(0.05, 0.7) / (order - 1) if rng.random() < 0.25 else 0
    sent = w.symbols(rng, count, order, preamble)
    if rng.random() < 0.15:
        sent[rng.random(count) < rng.uniform(0, 0.35)] = rng.integers(order)
    if rng.random() < 0.2:
        frame = np.resize(rng.integers(order, size=rng.integers(24, 300)), count)
        sent = np.where(rng.random(count) < one_of(rng, 0.3, 0.8, 1), frame, sent)
    if rng.random() < 0.1:  # a field that is padded, and not scrambled
        sent[rng.integers(count) :][: int(count * rng.uniform(0, 0.4))] = rng.integers(order)
    return sent


def _line_code(rng: Rng, count: int, *, pauses: bool) -> Ints:
    """Remote controls and sensors put their bits in edges, or in the lengths of pulses or gaps."""
    bits = rng.integers(2, size=rng.integers(12, 130) if rng.random() < 0.7 else count)
    if rng.random() < 0.3:
        word = np.stack([bits, 1 - bits], axis=1).ravel()
    else:
        on, off = _PULSE_CODES[rng.integers(len(_PULSE_CODES))]
        lengths = np.stack([np.take(on, bits), np.take(off, bits)], axis=1).ravel()
        word = np.repeat(np.tile([1, 0], len(bits)), lengths)
    pause = np.zeros(int(log_uniform(rng, 4, 200)) * pauses, int)
    return np.resize(np.append(word, pause), count)


def _linear(
    rng: Rng, n: int, width: float, points: Samples, square_share: float, *, turns: bool = False
) -> Sent:
    """With square pulses or root-raised-cosine ones, and at times an amplifier that saturates."""
    is_square = rng.random() < square_share
    rolloff = rng.uniform(0.15, 0.6) if rng.random() < 0.8 else rng.uniform(0.6, 1)
    baud = width / (1.6 if is_square else 1 + rolloff)
    sent = points[_message(rng, w.symbol_count(n, baud), len(points))]
    if turns:
        sent = sent * w.from_cycles(np.arange(len(sent)) / 8)
    if is_square:
        return w.unit(w.held(rng, n, baud, sent, one_of(rng, 0, 0, 0.5, 1))), baud
    x = w.unit(w.shaped(rng, n, baud, sent, rolloff, one_of(rng, 1, 1, 1, 2)))
    if rng.random() < 0.15:
        x = w.unit(x / np.sqrt(np.abs(x) ** 2 + log_uniform(rng, 0.2, 4)))
    return x, baud


def _through_a_loop(rng: Rng, tones: Floats, baud: float) -> Floats:
    """A synthesiser follows each step late, and overshoots it."""
    size = scipy.fft.next_fast_len(len(tones), real=True)
    ratio = scipy.fft.rfftfreq(size) / (baud * log_uniform(rng, 0.5, 3))
    response = 1 / (1 - ratio**2 + 2j * rng.uniform(0.25, 0.8) * ratio)
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(tones, size) * response, size)[: len(tones)])


def _with_slope(rng: Rng, x: Complexes, tones: Floats) -> Complexes:
    """An antenna or a filter favours one tone."""
    return w.unit(x * (1 + rng.normal(0, 0.15) * tones)) if rng.random() < 0.3 else x

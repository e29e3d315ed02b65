"""Transmitters as they are met on the air: each modulation in its many shapes.

Every maker takes a sample count and the width to fill, in cycles per sample, and returns a
unit-power waveform with its symbol rate (0 where it has none).
"""

from collections.abc import Callable

import numpy as np

from bandwatch.arrays import Complexes, Samples
from bandwatch.simulate import waveforms as w

Sent = tuple[Complexes, float]

_LEAST_SYMBOLS = 24
_QAM16 = np.add.outer(np.arange(-3, 4, 2), 1j * np.arange(-3, 4, 2)).ravel()


def log_uniform(rng: w.Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _preamble(rng: w.Rng) -> float:
    return rng.uniform(0.05, 0.7) if rng.random() < 0.25 else 0


def _keyed(rng: w.Rng, n: int, width: float, points: Samples, square_share: float) -> Sent:
    """A linear modulation, with square pulses or root-raised-cosine ones."""
    if rng.random() < square_share:
        baud = width / 1.6
        sent = points[w.symbols(rng, w.symbol_count(n, baud), len(points), _preamble(rng))]
        return w.unit(w.held(rng, n, baud, sent, rng.choice([0, 0, 0.5, 1]))), baud
    rolloff = rng.uniform(0.15, 0.6) if rng.random() < 0.8 else rng.uniform(0.6, 1)
    baud = width / (1 + rolloff)
    return w.linear(rng, n, baud, points, rolloff, _preamble(rng) * (len(points) == 2)), baud


def _bpsk(rng: w.Rng, n: int, width: float) -> Sent:
    leak = log_uniform(rng, 0.01, 0.15) * np.exp(2j * np.pi * rng.random()) * (rng.random() < 0.2)
    return _keyed(rng, n, width, w.constellation(2) + leak, 0.35)


def _qpsk_like(rng: w.Rng, n: int, width: float) -> Sent:
    """No second-order statistic tells these constellations apart, so they share a name."""
    points = (w.constellation(4), w.constellation(4), w.constellation(8), _QAM16)[rng.integers(4)]
    return _keyed(rng, n, width, points, 0.15)


def _fsk2(rng: w.Rng, n: int, width: float) -> Sent:
    # An index near a half is MSK, which has a name of its own.
    indices = [rng.uniform(0.25, 0.42), rng.uniform(0.58, 1.3), 1.0, log_uniform(rng, 1.3, 25)]
    index = rng.choice(indices, p=[0.1, 0.4, 0.15, 0.35])
    index = min(index, max(1.3, width * n / _LEAST_SYMBOLS))
    baud = width / (1 + index)
    return w.fsk(rng, n, baud, 2, index, rng.choice([0, 0, 0.5, 1]), _preamble(rng)), baud


def _fsk4(rng: w.Rng, n: int, width: float) -> Sent:
    if rng.random() < 0.4:  # land mobile radio: close tones and smooth pulses
        index = rng.uniform(0.22, 0.35)
        baud = width / (0.6 + 3 * index)
        levels = w.linear(rng, n, baud, np.arange(-3.0, 4, 2), 0.2).real * np.sqrt(5)
        return w.from_cycles(np.cumsum(levels, dtype=float) * baud * index / 2), baud
    index = rng.choice([rng.uniform(0.5, 1.2), 1.0, log_uniform(rng, 1.2, 3)], p=[0.6, 0.2, 0.2])
    baud = width / (1 + 3 * index)
    return w.fsk(rng, n, baud, 4, index, rng.choice([0, 0, 0.5, 1]), _preamble(rng) / 3), baud


def _msk(rng: w.Rng, n: int, width: float) -> Sent:
    baud, index = width / 1.2, 0.5 + rng.normal(0, 0.01) * (rng.random() < 0.4)
    return w.fsk(rng, n, baud, 2, index, rng.choice([0, 0.3, 0.5]), _preamble(rng)), baud


def _ook(rng: w.Rng, n: int, width: float) -> Sent:
    if rng.random() < 0.3:
        return _keyed(rng, n, width, np.array([rng.uniform(0, 0.3) * rng.integers(2), 1]), 0.5)
    # Remote controls and sensors put their bits in the lengths of pulses or of gaps.
    baud = width / 1.6
    count = w.symbol_count(n, baud)
    choices = [((1, 2), (1, 2)), ((1, 3), (1, 3)), ((1, 1), (2, 4)), ((1, 1), (4, 8))]
    on, off = choices[rng.integers(len(choices))]
    bits = rng.integers(2, size=count)
    lengths = np.stack([np.take(on, bits), np.take(off, 1 - bits)], axis=1).ravel()
    levels = np.repeat(np.tile([1.0, 0.0], count), lengths)[:count]
    gate = w.held(rng, n, baud, levels).real
    # A cheap oscillator starts each pulse at any phase, and is pulled while it warms.
    starts = np.diff(gate > 0.5, prepend=False) & (gate > 0.5)
    age = (np.arange(n) - np.maximum.accumulate(np.arange(n) * starts)) * baud
    pulled = rng.normal(0, 0.6) * (rng.random() < 0.6) * np.exp(-age / rng.uniform(0.3, 3))
    restarts = rng.random(count + 1)[np.cumsum(starts)] * (rng.random() < 0.5)
    return w.unit(gate * w.from_cycles(pulled + restarts)), baud


def _programme(rng: w.Rng, n: int, width: float) -> Samples:
    """What an analogue transmitter carries: noise for speech, or a test tone."""
    if rng.random() < 0.25:
        return w.shift(rng, np.ones(n, np.complex64), width * rng.uniform(0.2, 0.5)).real
    return w.band_noise(rng, n, width).real


def _am(rng: w.Rng, n: int, width: float) -> Sent:
    return w.unit(1 + rng.uniform(0.2, 1) * _programme(rng, n, width)), 0


def _fm(rng: w.Rng, n: int, width: float) -> Sent:
    deviation = width * rng.uniform(0.1, 0.4)
    programme = _programme(rng, n, max(width * rng.uniform(0.1, 0.6), 8 / n))
    return w.from_cycles(np.cumsum(programme.real, dtype=float) * deviation), 0


def _carrier(rng: w.Rng, n: int, width: float) -> Sent:
    return np.ones(n, np.complex64), 0


def _ofdm(rng: w.Rng, n: int, width: float) -> Sent:
    carriers = int(rng.choice([24, 52, 200]))
    return w.ofdm(rng, n, max(width / carriers, 1 / n), min(carriers, int(width * n))), 0


def _scheduled(rng: w.Rng, n: int, width: float) -> Sent:
    """OFDM as cells and access points send it: blocks that come and go, pilots and preambles."""
    carriers = max(4, min(int(rng.choice([52, 300, 1200])), int(width * n / 4)))
    size = round(carriers / width)
    count = n // size + 1
    points = w.constellation(int(rng.choice([2, 4, 4])))
    grid = points[rng.integers(len(points), size=(count, carriers))]
    tall, wide = rng.integers(1, 15), rng.choice([4, 12, 48, carriers])
    used = rng.random((count // tall + 1, carriers // wide + 1)) < rng.uniform(0.1, 1)
    grid *= used[np.arange(count) // tall][:, np.arange(carriers) // wide]
    grid[:: rng.choice([1, 4, 7, 20]), :: rng.choice([4, 6, 14])] = grid[0, 0] or 1
    symbols = np.fft.ifft(grid.astype(np.complex64), size)
    x = np.hstack([symbols[:, -size // int(rng.choice([4, 14])) :], symbols]).ravel()[:n]
    return w.unit(w.shift(rng, x, -width / 2)), 0


def _pulses(rng: w.Rng, n: int, width: float) -> Sent:
    """Radar, a switching supply or sparks: a comb of lines when regular, a hump when not."""
    period = min(log_uniform(rng, 3, 100) / width, n / 2)
    times = np.arange(rng.random() * period, n, period)
    times += rng.normal(0, period / 3, len(times)) * (rng.random() < 0.4)
    train = np.zeros(n, np.complex64)
    train[times.astype(int) % n] = w.noise(rng, len(times)) if rng.random() < 0.4 else 1
    shape = np.exp(-((2 * np.fft.fftfreq(n) / width) ** int(rng.choice([2, 8]))))
    return w.unit(np.fft.ifft(np.fft.fft(train) * shape.astype(np.float32))), 0


def _many_tones(rng: w.Rng, n: int, width: float) -> Sent:
    order, index = int(rng.choice([8, 16, 32])), rng.choice([1, 1, 2])
    baud = width / (order * index)
    return w.fsk(rng, n, baud, order, index), baud


def _residual_carrier(rng: w.Rng, n: int, width: float) -> Sent:
    """Phase keyed by less than a right angle, which leaves most of the power in the carrier."""
    return _keyed(rng, n, width, np.exp(1j * rng.uniform(0.15, 0.8) * np.array([-1, 1])), 0.7)


def _noise(rng: w.Rng, n: int, width: float) -> Sent:
    """Noise with the spectrum of a digital signal, and none of its cycles."""
    rolloff = rng.uniform(0.02, 1)
    edge = (np.abs(np.fft.fftfreq(n)) / width * (1 + rolloff) - (1 - rolloff) / 2) / rolloff
    return w.unit(np.fft.ifft(w.noise(rng, n) * np.cos(np.pi / 2 * np.clip(edge, 0, 1)))), 0


def _chirp(rng: w.Rng, n: int, width: float) -> Sent:
    return w.sweep(n, width, int(log_uniform(rng, min(32 / width, n), 2 * n))), 0


TRANSMITTERS: dict[str, Callable[[w.Rng, int, float], Sent]] = {
    "BPSK": _bpsk,
    "QPSK": _qpsk_like,
    "2FSK": _fsk2,
    "4FSK": _fsk4,
    "MSK": _msk,
    "OOK": _ook,
    "AM": _am,
    "FM": _fm,
    "CW": _carrier,
    "OFDM": _ofdm,
    "OFDMA": _scheduled,
    "MFSK": _many_tones,
    "PM": _residual_carrier,
    "pulses": _pulses,
    "noise": _noise,
    "chirp": _chirp,
}

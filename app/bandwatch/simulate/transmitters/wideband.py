"""Signals that fill their band with no single keyed carrier."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.simulate import waveforms as w
from bandwatch.simulate.waveforms import Rng, Sent, log_uniform


def ofdm(rng: Rng, n: int, width: float) -> Sent:
    """As cells and access points send it: with pilots, and blocks that come and go."""
    carriers = max(8, min(int(rng.choice([24, 52, 52, 72, 180, 300, 600])), int(width * n / 12)))
    size = round(carriers / width)
    count = n // size + 1
    points = w.constellation(int(rng.choice([2, 4, 4, 4])))
    grid = points[rng.integers(len(points), size=(count, carriers))]
    if rng.random() < 0.5:
        tall, wide = rng.integers(1, 15), rng.choice([4, 12, 48, carriers])
        used = rng.random((count // tall + 1, carriers // wide + 1)) < rng.uniform(0.05, 1)
        grid *= used[np.arange(count) // tall][:, np.arange(carriers) // wide]
    pilots = grid[:: rng.choice([1, 4, 7, 20]), :: rng.choice([4, 6, 6, 14])]
    pilots[:] = rng.choice([-1, 1], pilots.shape if rng.random() < 0.6 else (len(pilots), 1))
    if rng.random() < 0.3:  # each packet's training symbols
        grid[:: rng.integers(8, 60)] = 2 * (np.arange(carriers) % 4 == 0) * grid[0, 0]
    if rng.random() < 0.3:  # frames that are partly the same each time
        frame = np.resize(grid[: rng.integers(7, 140)], grid.shape)
        grid = np.where(rng.random(carriers) < rng.random(), frame, grid)
    symbols = scipy.fft.ifft(grid.astype(np.complex64), size)
    x = np.hstack([symbols[:, -size // int(rng.choice([4, 4, 8, 14, 14])) :], symbols]).ravel()[:n]
    return w.unit(w.shift(rng, x, -width / 2)), 0


def chirp(rng: Rng, n: int, width: float) -> Sent:
    """A jammer's sawtooth or triangle, a radar's pulses, or LoRa's shifted sweeps."""
    period = log_uniform(rng, min(24 / width, n), min(n, 8_000 / width))
    sweeps, kind = np.arange(n) / period + rng.random(), rng.random()
    if kind < 0.35:
        shifts = rng.random(int(sweeps[-1]) + 1)
        shifts[: rng.integers(12)] = 0
        sweeps += shifts[sweeps.astype(int)]
    ramp = np.abs(2 * (sweeps % 1) - 1) if 0.35 < kind < 0.55 else sweeps % 1
    ramp = ramp ** (log_uniform(rng, 0.7, 1.5) if rng.random() < 0.15 else 1)
    x = w.from_cycles(np.cumsum(ramp - 0.5) * (width * rng.choice([-1, 1])))
    if kind > 0.85 and n > 3 * period:
        x = w.unit(x * (sweeps.astype(int) % rng.integers(2, 8) == 1))
    return x, 0


def noise(rng: Rng, n: int, width: float) -> Sent:
    """Noise with the spectrum of a digital signal, and none of its cycles."""
    rolloff = log_uniform(rng, 0.005, 0.1) if rng.random() < 0.35 else rng.uniform(0.1, 1)
    edge = (np.abs(np.fft.fftfreq(n)) / width * (1 + rolloff) - (1 - rolloff) / 2) / rolloff
    gain = np.cos(np.pi / 2 * np.clip(edge, 0, 1)).astype(np.float32)
    return w.unit(scipy.fft.ifft(w.noise(rng, n) * gain)), 0


def pulses(rng: Rng, n: int, width: float) -> Sent:
    """A switching supply or sparks: a comb of lines when regular, a hump when not."""
    period = min(log_uniform(rng, 10, 300) / width, n / 2)
    times = np.arange(rng.random() * period, n, period)
    times += rng.normal(0, period / 3, len(times)) * (rng.random() < 0.4)
    train = np.zeros(n, np.complex64)
    train[times.astype(int) % n] = w.noise(rng, len(times)) if rng.random() < 0.6 else 1
    shape = np.exp(-((2 * np.fft.fftfreq(n) / width) ** int(rng.choice([2, 8]))))
    return w.unit(scipy.fft.ifft(scipy.fft.fft(train) * shape.astype(np.float32))), 0

"""Unit-power complex baseband waveforms. Rates and frequencies are in cycles per sample."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats, Ints, Samples

Rng = np.random.Generator
Sent = tuple[Complexes, float]  # a waveform and its symbol rate, which is 0 where it has none


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def one_of[Choice](rng: Rng, *choices: Choice) -> Choice:
    return choices[int(rng.choice(len(choices)))]


def wander(rng: Rng, n: int, knots: int) -> Floats:
    """Straight lines between so many normal values."""
    return np.interp(np.arange(n), np.linspace(0, n, knots), rng.standard_normal(knots))


def unit(x: Samples) -> Complexes:
    return np.asarray(x / (np.sqrt(np.mean(np.abs(x) ** 2)) or 1), np.complex64)


def noise(rng: Rng, n: int) -> Complexes:
    return rng.standard_normal(2 * n, dtype=np.float32).view(np.complex64) * np.float32(0.5**0.5)


def from_cycles(cycles: Floats) -> Complexes:
    """exp(2 pi j cycles), wrapped first so that single precision is enough."""
    phase = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
    out = np.empty(len(phase), np.complex64)
    out.real, out.imag = np.cos(phase), np.sin(phase)
    return out


def shift(rng: Rng, x: Complexes, freq: float) -> Complexes:
    return x * from_cycles(freq * np.arange(len(x)) + rng.random())


def symbols(rng: Rng, count: int, order: int, preamble: float = 0) -> Ints:
    """Random symbols, of which the share `preamble` repeats one short word, as idle links do."""
    drawn = rng.integers(order, size=count)
    if preamble:
        word = np.repeat([0, order - 1], [(1, 1), (1, 1), (2, 2), (7, 1), (8, 8)][rng.integers(5)])
        if rng.random() < 0.3:
            word = rng.integers(order, size=8 * rng.integers(1, 5))
        drawn[: int(preamble * count)] = np.resize(word, int(preamble * count))
    return drawn


def constellation(order: int) -> Complexes:
    return np.exp(2j * np.pi * np.arange(order) / order)


def linear(rng: Rng, n: int, baud: float, points: Samples, rolloff: float = 0.35) -> Complexes:
    """Symbols drawn from `points`, root-raised-cosine shaped, at any symbol rate."""
    extra = int(rng.integers(1, n // 4))  # keeps the baud off the FFT grid
    size = scipy.fft.next_fast_len(n + extra)
    count = max(4, round(size * baud))
    reach = min(int(count * (1 + rolloff) / 2), (size - 1) // 2)
    k = np.arange(-reach, reach + 1)
    edge = np.clip((np.abs(k) / count - (1 - rolloff) / 2) / rolloff, 0, 1)
    spectrum = np.zeros(size, np.complex64)
    sent = points[symbols(rng, count, len(points))]
    spectrum[k] = scipy.fft.fft(sent)[k % count] * np.cos(np.pi / 2 * edge)
    return unit(np.roll(scipy.fft.ifft(spectrum), rng.integers(size))[:n])


def shaped(
    rng: Rng, n: int, baud: float, levels: Samples, rolloff: float, power: int = 1
) -> Complexes:
    """`symbol_count(n, baud)` levels in root-raised-cosine pulses; `power` 2 drops the root."""
    count = scipy.fft.next_fast_len(len(levels))
    k = np.arange(-count, count)
    edge = np.clip((np.abs(k) / count - (1 - rolloff) / 2) / rolloff, 0, 1)
    spectrum = np.zeros(16 * count, np.complex64)
    spectrum[k] = scipy.fft.fft(levels, count)[k % count] * np.cos(np.pi / 2 * edge) ** power
    fine = scipy.fft.ifft(spectrum) * 16
    clock = (np.arange(n) * baud + rng.random()) * 16
    return np.asarray(np.interp(clock, np.arange(len(fine)), fine), np.complex64)


def psk(rng: Rng, n: int, baud: float, order: int, rolloff: float = 0.35) -> Complexes:
    return linear(rng, n, baud, constellation(order), rolloff)


def held(rng: Rng, n: int, baud: float, levels: Samples, bt: float = 0) -> Samples:
    """Hold each level for one symbol; `bt` above zero adds Gaussian shaping.

    It takes `symbol_count(n, baud)` levels. A sample that spans a transition is the mean over it.
    """
    clock = np.arange(n + 1) * baud + rng.random()
    area = np.interp(clock, np.arange(len(levels) + 1), np.r_[0, np.cumsum(levels)])
    x: Samples = np.diff(area) / baud
    if bt:
        x = scipy.ndimage.gaussian_filter1d(
            x, np.sqrt(np.log(2)) / (2 * np.pi * bt * baud), truncate=3
        )
    return x


def symbol_count(n: int, baud: float) -> int:
    return int(n * baud) + 3


def fsk(rng: Rng, n: int, baud: float, order: int, index: float, bt: float = 0) -> Complexes:
    """Continuous-phase FSK, whose neighbouring tones are `index` symbol rates apart."""
    levels = 2 * symbols(rng, symbol_count(n, baud), order) - (order - 1.0)
    return from_cycles(np.cumsum(held(rng, n, baud, levels, bt).real) * (baud * index / 2))


def ofdm(rng: Rng, n: int, spacing: float, carriers: int = 52) -> Complexes:
    size = round(1 / spacing)
    used = np.r_[1 : carriers // 2 + 1, -carriers // 2 : 0]
    grid = np.zeros((n // size + 1, size), np.complex64)
    grid[:, used] = np.exp(2j * np.pi * rng.integers(4, size=(len(grid), carriers)) / 4)
    symbols = scipy.fft.ifft(grid)
    return unit(np.hstack([symbols[:, -size // 4 :], symbols]).ravel()[:n])


def band_noise(rng: Rng, n: int, width: float) -> Complexes:
    size = scipy.fft.next_fast_len(n)
    return unit(
        scipy.fft.ifft(noise(rng, size) * (np.abs(scipy.fft.fftfreq(size)) < width / 2))[:n]
    )


def sweep(n: int, width: float, period: int) -> Complexes:
    """A linear chirp across `width`, centred on zero, that starts again every `period` samples."""
    return from_cycles(np.cumsum(width * (np.arange(n) % period / period - 0.5)))

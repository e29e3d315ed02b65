"""Carriers, and what broadcasters and two-way radios put on them."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.waveforms import Rng, Sent, log_uniform


def carrier(rng: Rng, n: int, width: float) -> Sent:
    return np.ones(n, np.complex64), 0


def am(rng: Rng, n: int, width: float) -> Sent:
    programme = _programme(rng, n, width / 2).real
    return w.unit(1 + rng.uniform(0.3, 1) * _limited(rng, programme)), 0


def fm(rng: Rng, n: int, width: float) -> Sent:
    """By Carson's rule, its width is twice the sum of its deviation and its highest tone."""
    highest = max(width / 2 / (1 + log_uniform(rng, 0.6, 8)), min(16 / n, width / 4))
    programme = _limited(rng, _programme(rng, n, highest).real)
    kind = rng.random()
    if kind < 0.25:  # a tone under the speech, which opens a squelch
        programme += 0.15 * _tone(rng, n, highest * rng.uniform(0.02, 0.08)).real
    elif kind < 0.45 and highest < width / 8:  # stereo: a pilot, and the difference on twice that
        pilot = _tone(rng, n, 1.27 * highest)
        difference = (pilot**2).real * w.band_noise(rng, n, highest).real * rng.uniform(0, 0.3)
        programme += 0.1 * pilot.real + difference
    return w.from_cycles(np.cumsum(programme, dtype=float) * (width / 2 - highest)), 0


def ssb(rng: Rng, n: int, width: float) -> Sent:
    x = w.shift(rng, w.unit(_speech(rng, n, width)), -width / 2)
    return x.conj() if rng.random() < 0.5 else x, 0


def _programme(rng: Rng, n: int, highest: float) -> Complexes:
    """An analytic signal of speech, music, test tones or a modem's tones."""
    kind = rng.random()
    if kind < 0.45:
        return _speech(rng, n, highest)
    if kind < 0.7:
        return _coloured(rng, w.noise(rng, n), highest)
    if kind < 0.93:
        tones = (
            _tone(rng, n, highest * rng.uniform(0.2, 1)) for _ in range(rng.choice([1, 1, 2, 4]))
        )
        return np.asarray(sum(tones), np.complex64)
    return w.shift(rng, w.fsk(rng, n, highest * 0.4, 2, 0.83), highest * 0.6)


def _speech(rng: Rng, n: int, highest: float) -> Complexes:
    """A buzz whose pitch wanders, under a formant, in syllables with pauses between them."""
    syllables = max(4, int(n * highest / log_uniform(rng, 150, 700)))
    pitch = highest * rng.uniform(0.03, 0.09) * np.exp(0.15 * w.wander(rng, n, syllables))
    buzz = np.diff(np.floor(np.cumsum(pitch)), prepend=0)
    breath = w.noise(rng, n) * (np.sqrt(pitch.mean()) * log_uniform(rng, 0.03, 1))
    loudness = np.maximum(w.wander(rng, n, syllables) + rng.uniform(0.1, 1.5), 0.03)
    return np.asarray(_coloured(rng, buzz + breath, highest) * loudness, np.complex64)


def _coloured(rng: Rng, x: Complexes, highest: float) -> Complexes:
    size = scipy.fft.next_fast_len(len(x))
    tone = scipy.fft.fftfreq(size).astype(np.float32) / max(highest, 4 / size)
    formant = 1 / (1 + ((tone - rng.uniform(0.05, 0.5)) / log_uniform(rng, 0.08, 1)) ** 2)
    gain = formant * ((tone > rng.uniform(0, 0.1)) & (tone <= 1))
    return w.unit(scipy.fft.ifft(scipy.fft.fft(x, size) * gain)[: len(x)])


def _tone(rng: Rng, n: int, frequency: float) -> Complexes:
    return w.shift(rng, np.ones(n, np.complex64), frequency)


def _limited(rng: Rng, programme: Floats) -> Floats:
    """Within ±1, as a transmitter's audio stage keeps it."""
    drive = log_uniform(rng, 1, 3) if rng.random() < 0.5 else 0.3
    limited = np.tanh(drive * programme / (np.abs(programme).max() or 1))
    return np.asarray(limited / np.tanh(drive))

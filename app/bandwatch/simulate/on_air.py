"""Windows as a receiver delivers them: signals that drift, fade and burst, behind its filter."""

import numpy as np
from scipy import fft

from bandwatch.arrays import Complexes, Floats
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.targets import PAPER_MODULATIONS, Scene, Signal, free_carrier
from bandwatch.simulate.transmitters import TRANSMITTERS
from bandwatch.simulate.waveforms import log_uniform

_LEAST_BINS = 48  # a narrower signal has too few symbols in the window to be named
_FAVOURED = dict.fromkeys((*PAPER_MODULATIONS, "OOK"), 3.5) | {"QPSK": 2.5, "MSK": 2.5}
_FAVOURED |= {"FM": 2, "OFDM": 2, "AM": 1.5, "MFSK": 0.6, "PM": 0.6, "SSB": 0.5, "pulses": 0.6}
_ODDS = np.array([_FAVOURED.get(name, 1) for name in TRANSMITTERS])


def band_scene(rng: w.Rng, n: int) -> Scene:
    """A stretch of band with up to five signals, any of which may fill half of it."""
    reach = rng.uniform(0.3, 0.5)
    x = w.noise(rng, n)
    signals: list[Signal] = []
    for _ in range(rng.choice(6, p=[0.06, 0.3, 0.25, 0.2, 0.12, 0.07])):
        width = log_uniform(rng, max(_LEAST_BINS / n, 0.004), 0.55)
        if (carrier := free_carrier(rng, width, signals, reach)) is not None:
            signals.append(_transmit(rng, x, carrier, width))
    if rng.random() < 0.3:  # a floor with humps and dips
        ripple = w.wander(rng, n, int(log_uniform(rng, 4, 60))) * rng.uniform(0.05, 0.3)
        x = fft.ifft(fft.fft(x) * np.exp(ripple).astype(np.float32))
    if rng.random() < 0.6:
        x = receiver_filter(rng, x, 0, reach)
    return Scene(_digitise(rng, x, signals), signals)


def channel_scene(rng: w.Rng, n: int) -> Scene:
    """One signal in a filter made for it: a narrow receiver's output, or a tuned selection."""
    least = _LEAST_BINS / n
    width = (
        rng.uniform(0.2, 0.8) if rng.random() < 0.55 else log_uniform(rng, max(least, 0.02), 0.3)
    )
    reach = width * log_uniform(rng, 0.42, 2.5)
    # An audio passband starts at the edge of its span.
    centre = max(0, 0.5 - reach) * rng.choice([0, rng.uniform(-1, 1), -1], p=[0.65, 0.2, 0.15])
    slack = max(0.05 * width, min(reach, 0.5) - width / 2)
    carrier = centre + rng.uniform(-1, 1) * slack * rng.choice([0, 0.1, 0.5, 1])
    x = w.noise(rng, n)
    signals = [_transmit(rng, x, carrier, width)] if rng.random() < 0.94 else []
    if rng.random() < 0.5:
        return Scene(receiver_filter(rng, _digitise(rng, x, []), centre, reach), signals)
    return Scene(_digitise(rng, receiver_filter(rng, x, centre, reach), signals), signals)


def _transmit(rng: w.Rng, air: Complexes, carrier: float, width: float) -> Signal:
    """Add a signal of any modulation to `air`, which holds noise of unit power."""
    n = len(air)
    name = str(rng.choice(list(TRANSMITTERS), p=_ODDS / _ODDS.sum()))
    if name in ("OOK", "AM", "FM", "noise") and rng.random() < 0.4:
        width = max(width / log_uniform(rng, 1, 20), 12 / n)  # slow clutter, with wide skirts
    x, baud = TRANSMITTERS[name](rng, n, width)
    x = propagated(rng, x, width)
    if rng.random() < 0.35:
        x = x * _bursts(rng, n, least=_LEAST_BINS / (baud or width))
    cycles = carrier * np.arange(n) + rng.random()
    if rng.random() < 0.5:
        cycles += drift(rng, n, most_bins=min(150, 0.12 * width * n))
    snr_db = rng.uniform(0, 22) if rng.random() < 0.7 else rng.uniform(20, 45)
    air += x * w.from_cycles(cycles) * np.float32(np.sqrt(width * 10 ** (snr_db / 10)))
    # No spectral correlation tells QPSK from 8PSK or QAM, so a search for it finds them all.
    return Signal("QPSK" if name == "QAM" else name, carrier, width, baud)


def propagated(rng: w.Rng, x: Complexes, width: float) -> Complexes:
    """At times with an echo, and at times fading."""
    if rng.random() < 0.25:
        x = x + np.roll(x, max(1, round(rng.uniform(0.1, 1.5) / width))) * w.noise(rng, 1) / 4
    if rng.random() < 0.3:
        x = x * (1 + w.wander(rng, len(x), int(rng.integers(2, 8))) * rng.uniform(0.1, 0.5))
    return x


def drift(rng: w.Rng, n: int, most_bins: float) -> Floats:
    """The phase, in cycles, of Doppler shift and of an oscillator that is not quite steady."""
    time = np.linspace(-0.5, 0.5, n)
    doppler = log_uniform(rng, 0.5, most_bins) * rng.choice([-1, 1]) * time**2 / 2
    jitter = np.cumsum(w.wander(rng, n, 24)) / n * log_uniform(rng, 0.1, max(1, most_bins / 15))
    return np.asarray(doppler + jitter)


def _bursts(rng: w.Rng, n: int, least: float) -> Floats:
    """A gate for one packet, or for the slots of a shared channel, open `least` samples or more."""
    duty = min(1, max(log_uniform(rng, 0.1, 1), least / n))
    period = n if rng.random() < 0.65 else n / rng.uniform(2, 12)
    return ((np.arange(n) / period + rng.random()) % 1 < duty).astype(np.float32)


def receiver_filter(rng: w.Rng, x: Complexes, centre: float, reach: float) -> Complexes:
    """A band-pass filter with some tilt and uneven delay, and the noise of the stage after it."""
    n = len(x)
    offset = (fft.fftfreq(n).astype(np.float32) - centre) / reach
    if rng.random() < 0.5:
        gain = np.cos(np.pi / 2 * np.clip((np.abs(offset) - 1) / rng.uniform(0.05, 0.5), 0, 1)) ** 2
    else:
        gain = (1 + np.minimum(np.abs(offset), 8) ** (2 * int(rng.integers(3, 12)))) ** -0.5
    inside, roughness = np.clip(offset, -1.5, 1.5), rng.random() * (rng.random() < 0.5)
    gain = gain * np.exp(roughness * (rng.normal(0, 0.4) * inside + rng.normal(0, 0.3) * inside**2))
    phase = roughness * (rng.normal(0, 0.1) * inside**2 + rng.normal(0, 0.15) * inside**3)
    later_noise = w.noise(rng, n) * log_uniform(rng, 1e-4, 0.4)
    return np.asarray(
        fft.ifft(fft.fft(x) * gain * w.from_cycles(phase)) + later_noise, np.complex64
    )


def _digitise(rng: w.Rng, x: Complexes, signals: list[Signal]) -> Complexes:
    """A converter's faults, which make conjugate features. Its spurs join `signals` as carriers."""
    level = float(np.sqrt(np.mean(np.abs(x) ** 2)))
    if rng.random() < 0.25:
        x = x + x.conj() * w.noise(rng, 1) * log_uniform(rng, 0.003, 0.05)
    if rng.random() < 0.25:
        x = x + w.noise(rng, 1) * min(level, 3) * log_uniform(rng, 0.01, 0.3)
    for _ in range(rng.choice([0, 1, 4], p=[0.8, 0.13, 0.07])):
        signals.append(Signal("CW", rng.uniform(-0.5, 0.5), 0, 0))
        x = x + w.shift(rng, np.ones_like(x), signals[-1].carrier) * log_uniform(rng, 0.02, 0.5)
    if rng.random() < 0.17:
        limit = level * log_uniform(rng, 0.3, 2)
        x = np.clip(x.astype(np.complex64).view(np.float32), -limit, limit).view(np.complex64)
    if rng.random() < 0.05:  # a squelch, or the start of a recording
        x = x * (np.arange(len(x)) > len(x) * rng.uniform(0, 0.3))
    return np.asarray(x, np.complex64)

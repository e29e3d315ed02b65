"""Recordings as a technician makes them: one signal of interest, among whatever else is there.

Frequencies are in cycles per sample, but a capture has a sample rate too, since how far a carrier
drifts and how narrow a signal can be are matters of hertz.
"""

from typing import NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Complexes, Floats
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.on_air import drift, propagated, receiver_filter
from bandwatch.simulate.transmitters import TRANSMITTERS
from bandwatch.simulate.waveforms import Rng, log_uniform

_ODDS = dict.fromkeys(TRANSMITTERS, 1.0) | {"2FSK": 2.2, "OOK": 2, "4FSK": 1.5, "FM": 1.5}
_ODDS |= {"BPSK": 1.3, "OFDM": 1.3, "CW": 0.9, "noise": 1, "chirp": 0.7}
_ODDS |= {"QAM": 0.3, "MFSK": 0.25, "PM": 0.15, "SSB": 0.3, "pulses": 0.2}
_STEADY_ENVELOPE = ("2FSK", "4FSK", "MSK", "OOK", "CW", "FM", "chirp", "MFSK")
_NARROWEST_HZ = {"BPSK": 80, "2FSK": 200, "OOK": 40, "MFSK": 80, "QPSK": 600, "MSK": 200}
_LEAST_SAMPLES, _MOST_SAMPLES = 2_048, 80_000


class Emission(NamedTuple):
    modulation: str
    samples: Complexes  # as received, over noise of power 1
    carrier: float
    width: float
    baud: float


class Capture(NamedTuple):
    samples: Complexes
    sample_rate_hz: float
    emissions: list[Emission]  # the one of interest first


def capture(rng: Rng, modulation: str | None = None) -> Capture:
    name = modulation or _any_modulation(rng)
    kind, is_broad = rng.random(), name in ("OFDM", "noise")
    if kind < (0.3 if is_broad else 0.08 if name == "OOK" else 0.04):
        width = rng.uniform(0.7, 1)
    elif kind < (0.25 if name == "OOK" else 0.5):
        width = rng.uniform(0.12, 0.7)
    else:
        width = log_uniform(rng, 0.004 if name == "OOK" else 0.02, 0.3)
    cycles = log_uniform(rng, 1_500, 40_000) if is_broad else log_uniform(rng, 250, 12_000)
    n = scipy.fft.next_fast_len(int(np.clip(cycles / width, _LEAST_SAMPLES, _MOST_SAMPLES)), True)
    rate_hz = log_uniform(rng, _NARROWEST_HZ.get(name, 2_500), 500e3) / width
    rate_hz = max(rate_hz, n / 6)
    room = max(0.48 - width / 2, 0.01) * rng.choice([0, 0.03, 0.3, 1, 1])
    snr_db = rng.uniform(4, 22) if rng.random() < 0.55 else rng.uniform(20, 50)
    snr_db = snr_db + 9 * (name == "AM") - 12 * rng.random() * (name == "CW")
    emissions = [_emission(rng, name, n, rng.uniform(-room, room), width, snr_db, rate_hz)]
    if name == "noise" and rng.random() < 0.3:
        emissions = []
    power = width * 10 ** (snr_db / 10) if emissions else 1
    emissions += _others(rng, n, emissions, power, rate_hz)
    x = w.noise(rng, n) + sum(each.samples for each in emissions)
    return Capture(_received(rng, x, emissions[0] if emissions else None), rate_hz, emissions)


def _any_modulation(rng: Rng) -> str:
    return str(rng.choice(list(_ODDS), p=np.array(list(_ODDS.values())) / sum(_ODDS.values())))


def _emission(
    rng: Rng, name: str, n: int, carrier: float, width: float, snr_db: float, rate_hz: float
) -> Emission:
    x, baud = TRANSMITTERS[name](rng, n, width)
    if name in _STEADY_ENVELOPE and name != "OOK" and rng.random() < 0.3:
        x = _band_limited(x, width * rng.uniform(0.5, 0.9))
    x = propagated(rng, x, width)
    if rng.random() < (0.15 if name in ("AM", "FM", "noise", "chirp") else 0.5):
        x = x * _bursts(rng, n, 1 / (baud or width), has_slots=name not in ("CW", "AM", "FM"))
    cycles = carrier * np.arange(n) + rng.random()
    if rng.random() < 0.65:
        most_bins = 200 / rate_hz * n if name in ("CW", "AM") else min(600, 0.15 * width * n)
        cycles += drift(rng, n, max(1, most_bins))
    if rng.random() < 0.35:  # an oscillator's own noise, and hum
        cycles += np.cumsum(rng.standard_normal(n)) * log_uniform(rng, 3e-4, 0.012) * width**0.5
        cycles += w.wander(rng, n, int(log_uniform(rng, 10, 200))) * log_uniform(rng, 0.002, 0.04)
    x = x * w.from_cycles(cycles) * np.sqrt(width * 10 ** (snr_db / 10))
    return Emission(name, x.astype(np.complex64), carrier, width, baud)


def _band_limited(x: Complexes, reach: float) -> Complexes:
    gain = (1 + np.minimum(np.abs(scipy.fft.fftfreq(len(x))) / reach, 8) ** 12) ** -0.5
    return np.asarray(scipy.fft.ifft(scipy.fft.fft(x) * gain.astype(np.float32)))


def _bursts(rng: Rng, n: int, symbol_samples: float, *, has_slots: bool) -> Floats:
    """One packet, or the slots of a shared channel, with an amplifier's ramps."""
    length = min(n, max(n * log_uniform(rng, 0.05, 1), 70 * symbol_samples))
    time = np.arange(n) - rng.uniform(0, n - length)
    if has_slots and rng.random() < 0.45:
        length = min(length, log_uniform(rng, 70, 800) * symbol_samples)
        time %= length * rng.choice([1.1, 1.5, 2.2, 2.2, 4, 8, 30])
    ramp = max(1, symbol_samples * rng.uniform(0, 5))
    return np.asarray(np.clip(np.minimum(time, length - time) / ramp, 0, 1), np.float32)


def _others(rng: Rng, n: int, sent: list[Emission], power: float, rate_hz: float) -> list[Emission]:
    """Weaker neighbours, and the receiver's spurs."""
    others: list[Emission] = []
    for _ in range(rng.choice([0, 1, 2, 7], p=[0.7, 0.18, 0.08, 0.04]) if sent else 0):
        width = np.clip(sent[0].width * log_uniform(rng, 0.3, 2), 100 / n, 0.3)
        apart = (width + sent[0].width) / 2 * log_uniform(rng, 1.05, 8) * rng.choice([-1, 1])
        carrier = sent[0].carrier + apart
        is_free = all(abs(carrier - each.carrier) > (width + each.width) / 2 for each in others)
        if abs(carrier) + width / 2 < 0.5 and is_free:
            snr_db = 10 * np.log10(power / width) - rng.uniform(1, 25)
            others.append(_emission(rng, _any_modulation(rng), n, carrier, width, snr_db, rate_hz))
    for _ in range(rng.choice([0, 1, 4], p=[0.7, 0.2, 0.1])):
        carrier, level = rng.uniform(-0.5, 0.5), min(1, power) * log_uniform(rng, 1e-3, 0.1)
        spur = w.shift(rng, np.full(n, level**0.5, np.complex64), carrier)
        others.append(Emission("CW", spur, carrier, 0, 0))
    return others


def _received(rng: Rng, x: Complexes, main: Emission | None) -> Complexes:
    """Through a dongle, and then at times through a channel's filter or a radio's audio stage."""
    n = len(x)
    if rng.random() < 0.3:  # a floor with humps and dips
        ripple = w.wander(rng, n, int(log_uniform(rng, 4, 30))) * rng.uniform(0.03, 0.2)
        x = scipy.fft.ifft(scipy.fft.fft(x) * np.exp(ripple).astype(np.float32))
    if rng.random() < 0.3:
        x = x + x.conj() * w.noise(rng, 1) * log_uniform(rng, 0.003, 0.05)
    if rng.random() < 0.35:
        x = x + w.noise(rng, 1) * log_uniform(rng, 0.02, 0.8)
    if rng.random() < 0.12:  # flicker noise, which makes a hump at the centre
        hump = log_uniform(rng, 0.002, 0.05) / (np.abs(scipy.fft.fftfreq(n)) + 5e-4)
        x = x + scipy.fft.ifft(w.noise(rng, n) * np.sqrt(hump * n).astype(np.float32))
    if rng.random() < 0.12:  # ignition and lightning
        x[rng.integers(n, size=rng.integers(1, 30))] += log_uniform(rng, 5, 40)
    is_steady = main is not None and main.modulation in _STEADY_ENVELOPE
    if rng.random() < (0.3 if is_steady else 0.1):
        power = np.abs(x) ** 2
        limit = np.sqrt(power @ power / power.sum()) * log_uniform(
            rng, 0.1 if is_steady else 0.7, 1.2
        )
        x = np.clip(x.astype(np.complex64).view(np.float32), -limit, limit).view(np.complex64)
    kind = rng.random()
    if main and main.width and kind < 0.45:
        reach = main.width * log_uniform(rng, 0.42, 2.5)
        aside = rng.uniform(-1, 1) * max(0.04 * main.width, reach - main.width / 2)
        x = receiver_filter(rng, x, main.carrier + aside * rng.random(), reach)
    elif kind < 0.7:
        x = receiver_filter(rng, x, 0, rng.uniform(0.36, 0.5))
    if rng.random() < 0.08:  # automatic gain
        smooth = scipy.ndimage.uniform_filter1d(np.abs(x) ** 2, int(n / log_uniform(rng, 3, 12)))
        x = x / np.sqrt(np.maximum(smooth, 0.01 * smooth.max()))
    return np.asarray(x, np.complex64)

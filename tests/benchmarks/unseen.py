"""Kinds of interference that were written after the detector's design was settled.

Each comes with a strength at which it is just visible on the waterfall: it lifts the cells that
it passes through by about 3 dB.
"""

import numpy as np

from bandwatch.simulate import waveforms as w
from tests.benchmarks.ism import MHZ, SLOT, US


def hopper(rng):
    """300 kHz wide, to a new channel every half millisecond."""
    dwell = 500 * US
    hops = rng.uniform(-10, 10, SLOT // dwell + 1).repeat(dwell)[:SLOT] * MHZ
    x = w.psk(rng, SLOT, 0.3 * MHZ, 4) * w.from_cycles(np.cumsum(hops))
    return x, rng.uniform(-10, 10) * MHZ, 20 * MHZ


def radar(rng):
    """Pulses of 20 microseconds that sweep 10 MHz, about once a millisecond."""
    period, pulse = int(rng.uniform(700, 1500) * US), 20 * US
    x = np.zeros(period, np.complex64)
    x[:pulse] = w.sweep(pulse, 10 * MHZ, pulse)
    return np.resize(x, SLOT), rng.uniform(-15, 15) * MHZ, 10 * MHZ


def oven(rng):
    """On for half of a mains cycle, and pulled in frequency as the voltage rises and falls."""
    n = 9000 * US
    pulled = 4 * MHZ * (np.sin(np.linspace(0, np.pi, n)) - 0.5)
    return w.from_cycles(np.cumsum(pulled)), rng.uniform(-18, 18) * MHZ, 4 * MHZ


def comb(rng):
    """Nine harmonics of a switching supply, 2 MHz apart."""
    lines = sum(w.shift(rng, np.ones(SLOT, np.complex64), k * 2 * MHZ) for k in range(-4, 5))
    return w.unit(lines), rng.uniform(-12, 12) * MHZ, 16 * MHZ


def video(rng):
    """An analogue camera: wide FM."""
    swing = w.band_noise(rng, SLOT, 0.05 * MHZ).real * 2 * MHZ
    return w.from_cycles(np.cumsum(swing, dtype=float)), rng.uniform(-15, 15) * MHZ, 6 * MHZ


def drone(rng):
    """A 9 MHz OFDM downlink, in 1 ms bursts every 4 ms."""
    is_on = (np.arange(SLOT) + rng.integers(SLOT)) % (4000 * US) < 1000 * US
    return w.ofdm(rng, SLOT, 0.17 * MHZ) * is_on, rng.uniform(-18, 18) * MHZ, 9 * MHZ


# The share of the band that it covers, over the share of a row for which it is on.
VISIBLE_DB = {hopper: -21, radar: 2, oven: -21, comb: -11, video: -11, drone: -7}

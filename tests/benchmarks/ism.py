"""A simulated indoor 2.4 GHz site at 50 MS/s, with kinds of interference to add to it.

Strengths are the interferer's power while it is on, in dB over the noise of the whole band.
"""

from functools import cache
from itertools import islice

import numpy as np
from scipy import fft

from bandwatch.dsp.block import Block
from bandwatch.simulate import waveforms as w
from bandwatch.sources.labels import Label
from bandwatch.sources.memory import MemorySource

RATE_HZ, CENTER_HZ, SLOT = 50e6, 2.44e9, 1 << 20
MHZ, US = 1e6 / RATE_HZ, round(RATE_HZ / 1e6)
_LONGEST_BURST = 1 << 18


def amplitude(db):
    return np.float32(10 ** (db / 20))


# Each kind gives its waveform, its centre and its width.


def chirp(rng):
    n, width = int(rng.uniform(0.25, 1) * SLOT), rng.uniform(5, 25) * MHZ
    x = w.sweep(n, width, n)
    return x if rng.random() < 0.5 else x.conj(), rng.uniform(-10, 10) * MHZ, width


def link(rng):
    baud = rng.uniform(0.3, 4) * MHZ
    x = w.psk(rng, int(rng.uniform(0.4, 1) * SLOT), baud, 4)
    return x, rng.uniform(-19, 19) * MHZ, 1.35 * baud


def carrier(rng):
    return np.ones(SLOT, np.complex64), rng.uniform(-21, 21) * MHZ, 0.01 * MHZ


def barrage(rng):
    width = rng.uniform(10, 40) * MHZ
    return w.band_noise(rng, SLOT, width), rng.uniform(-3, 3) * MHZ, width


def jammer(rng):
    width = rng.uniform(8, 25) * MHZ
    return w.sweep(SLOT, width, int(rng.uniform(8, 200) * US)), rng.uniform(-9, 9) * MHZ, width


def everywhere(rng):
    return w.noise(rng, SLOT), 0, 1


WEAKEST_DB = {chirp: -20, link: -20, carrier: -25, barrage: -15, jammer: -15}


def draw(kind, rng):
    """An interferer at 0 dB, and its label within a slot."""
    x, centre, width = kind(rng)
    at = int(rng.integers(SLOT - len(x) + 1))
    band = (centre - width / 2) * RATE_HZ, (centre + width / 2) * RATE_HZ
    return w.shift(rng, x, centre), Label(at, at + len(x), "anomaly", band, kind.__name__)


def add(slot, x, label, strength_db):
    mixed = slot.copy()
    mixed[label.start : label.stop] += x * amplitude(strength_db)
    return mixed


def digitise(slot, gain_db=0):
    """Through an 8-bit converter, which starts to clip near +30 dB."""
    counts = slot.view(np.float32) * (3 * amplitude(gain_db))
    return (
        np.clip(np.rint(counts, out=counts), -127, 127, out=counts).astype(np.int8).reshape(-1, 2)
    )


def source_of(slots, labels=()):
    values = slots if isinstance(slots, np.ndarray) else np.concatenate(list(slots))
    source = MemorySource.of(Block(values, 0, 1 / 128), RATE_HZ, CENTER_HZ, "2.4 GHz site")
    source.labels = list(labels)
    return source


@cache
def _stored_noise():
    return w.noise(np.random.default_rng(0), 1 << 24) * np.float32(0.5**0.5)


class Site:
    """Two Wi-Fi cells, Bluetooth, BLE advertising and ZigBee, heard by one imperfect receiver."""

    def __init__(self, seed):
        rng, size = np.random.default_rng([seed, 0]), 1 << 19
        channels = -13 * MHZ, 12 * MHZ
        self.stations = [self._station(rng, size, c) for c in channels for _ in range(4)]
        self.beacons = [
            w.shift(rng, w.psk(rng, size, 11 * MHZ, 2, 0.8), c) * amplitude(rng.uniform(5, 20))
            for c in channels
        ]
        self.bluetooth = w.fsk(rng, size, MHZ, 2, 0.32, 0.5)
        self.advert = w.shift(rng, w.fsk(rng, size, MHZ, 2, 0.5, 0.5), -14 * MHZ)
        zigbee = w.fsk(rng, size, 2 * MHZ, 2, 0.5, 1.0)
        self.zigbee = w.shift(rng, zigbee, rng.choice([0, 20]) * MHZ)
        spur = w.from_cycles(round(rng.uniform(-0.4, 0.4) * SLOT) / SLOT * np.arange(SLOT))
        self.receiver = spur * amplitude(-25) + np.complex64(0.1 + 0.05j)

    @staticmethod
    def _station(rng, size, channel):
        echoes = w.noise(rng, 12) * np.exp(-np.arange(12) / 3)
        mask = 1 / (1 + (fft.fftfreq(size) / (9 * MHZ)) ** 16)
        data = fft.fft(w.ofdm(rng, size, 0.3125 * MHZ)) * fft.fft(echoes, size) * mask
        return w.shift(rng, w.unit(fft.ifft(data)), channel) * amplitude(rng.uniform(2, 22))

    def slots(self, seed):
        """Endless slots of normal air. Two stretches of stored noise make each one's own."""
        rng, noise = np.random.default_rng([seed, 2]), _stored_noise()
        load, headset, spill = 0.0, True, np.zeros(_LONGEST_BURST, np.complex64)
        while True:
            load = 0.9 * load + 0.44 * rng.standard_normal()
            headset ^= rng.random() < 0.03
            air = np.zeros(SLOT + _LONGEST_BURST, np.complex64)
            half = len(noise) // 2
            a, b = rng.integers(half - SLOT, size=2) + np.array([0, half])
            slot = np.add(noise[a : a + SLOT], noise[b : b + SLOT], out=air[:SLOT])
            slot *= amplitude(rng.normal(0, 0.05))
            slot += self.receiver
            air[:_LONGEST_BURST] += spill
            for source, micros, db, offset in self._bursts(rng, load, headset):
                n, at = int(micros * US), rng.integers(SLOT)
                burst = source[(start := rng.integers(len(source) - n)) : start + n] * amplitude(db)
                air[at : at + n] += w.shift(rng, burst, offset) if offset else burst
            spill = air[SLOT:]
            yield slot

    def _bursts(self, rng, load, headset):
        for _ in range(rng.poisson(min(8 * np.exp(0.8 * load), 40))):
            micros = np.exp(rng.uniform(np.log(40), np.log(2500)))
            yield self.stations[rng.integers(8)], micros, rng.normal(0, 1.5), 0
        for beacon in self.beacons:
            if rng.random() < 0.2:
                yield beacon, 1800, rng.normal(0, 1), 0
        for _ in range(rng.poisson(7 if headset else 0.3)):
            micros = rng.choice([366, 366, 366, 1622, 2870])
            yield self.bluetooth, micros, rng.normal(3, 4), rng.integers(-23, 24) * MHZ
        for _ in range(rng.poisson(0.6)):
            yield self.advert, 376, rng.uniform(-8, 10), 0
        if rng.random() < 0.1:
            yield self.zigbee, rng.uniform(600, 4200), rng.normal(2, 2), 0

    def session(self, seed, count, kind=None, strength_db=0, share=0.5, gain_db=lambda index: 0):
        """A labelled recording in which a random share of the slots hold an interferer."""
        rng = np.random.default_rng([seed, 1])
        marked = rng.permutation(count) < (count * share if kind else 0)
        values, labels = np.empty((count, SLOT, 2), np.int8), []
        for index, slot in enumerate(islice(self.slots(seed), count)):
            if marked[index]:
                x, label = draw(kind, rng)
                slot = add(slot, x, label, strength_db)
                first = index * SLOT
                labels.append(
                    Label(first + label.start, first + label.stop, "anomaly", label.offsets_hz)
                )
            values[index] = digitise(slot, gain_db(index))
        return source_of(values.reshape(-1, 2), labels)

"""The demo site: a simulated 868 MHz band with everyday traffic, and interference now and then."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np

from bandwatch.arrays import Complexes
from bandwatch.dsp.block import Block
from bandwatch.simulate import waveforms as w
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.labels import ANOMALY, Label
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment

RATE_HZ, CENTER_HZ = 2.048e6, 868.6e6
_CHUNK = 1 << 16
_NOISE_DBFS = -42.0


class Emitter(NamedTuple):
    make: Callable[[w.Rng, int], Complexes]
    offset_hz: float
    width_hz: float
    seconds: float
    level_db: float  # over the noise of the whole band


def _per_sample(hz: float) -> float:
    return hz / RATE_HZ


def _lora(rng: w.Rng, n: int) -> Complexes:
    period, width = 2048, _per_sample(125e3)
    starts = rng.integers(period, size=n // period + 1).repeat(period)[:n]
    return w.from_cycles(np.cumsum(width * ((np.arange(n) + starts) % period / period - 0.5)))


def _fsk(baud_hz: float, index: float) -> Callable[[w.Rng, int], Complexes]:
    return lambda rng, n: w.fsk(rng, n, _per_sample(baud_hz), 2, index, 1.0)


def _psk(baud_hz: float, order: int) -> Callable[[w.Rng, int], Complexes]:
    return lambda rng, n: w.psk(rng, n, _per_sample(baud_hz), order)


def _hiss(width_hz: float) -> Callable[[w.Rng, int], Complexes]:
    return lambda rng, n: w.band_noise(rng, n, _per_sample(width_hz))


def _sweep(width_hz: float) -> Callable[[w.Rng, int], Complexes]:
    return lambda rng, n: w.sweep(n, _per_sample(width_hz), n)


def _carrier(rng: w.Rng, n: int) -> Complexes:
    return np.ones(n, np.complex64)


# Each with how many times a second it sends.
_TRAFFIC = [
    (Emitter(_lora, -500e3, 125e3, 0.057, 4), 1.4),
    (Emitter(_lora, -300e3, 125e3, 0.041, 10), 1.1),
    (Emitter(_lora, -100e3, 125e3, 0.072, 0), 0.9),
    (Emitter(_fsk(100e3, 1.0), 350e3, 200e3, 0.005, 9), 7.0),  # utility meters
    (Emitter(_fsk(9.6e3, 1.0), 780e3, 20e3, 0.024, 2), 3.0),  # telemetry
]
_ALWAYS_ON = Emitter(_hiss(25e3), -768e3, 25e3, 0.128, -8)
_INTERFERENCE = {
    "BPSK link": Emitter(_psk(48e3, 2), 110e3, 65e3, 0.32, 2),
    "sweep": Emitter(_sweep(1.1e6), 150e3, 1.1e6, 0.16, -8),
    "carrier": Emitter(_carrier, 590e3, 2e3, 0.6, -18),
    "noise jammer": Emitter(_hiss(700e3), 200e3, 700e3, 0.256, -3),
    "FSK link": Emitter(_fsk(19.2e3, 1.0), -650e3, 40e3, 0.25, -3),
}
_EMITTERS = [*(emitter for emitter, _ in _TRAFFIC), _ALWAYS_ON, *_INTERFERENCE.values()]


class Burst(NamedTuple):
    start: int
    stop: int
    emitter: int
    gain: complex


@dataclass(kw_only=True, eq=False)
class DemoSite(SampleSource):
    """Samples are made as they are read, and are the same however they are read."""

    is_looped: ClassVar[bool] = True

    seed: int
    bursts: list[Burst]

    def __post_init__(self) -> None:
        self._edges = np.array([burst[:2] for burst in self.bursts]).T

    def read_block(self, start: int, count: int) -> Block:
        stop = min(start + count, self.sample_count)
        first = start // _CHUNK
        chunks = [
            self._background(chunk) for chunk in range(first, max(first + 1, -(-stop // _CHUNK)))
        ]
        samples = np.concatenate(chunks)[start - first * _CHUNK : stop - first * _CHUNK]
        for index in np.flatnonzero((self._edges[0] < stop) & (self._edges[1] > start)):
            burst = self.bursts[index]
            low, high = max(start, burst.start), min(stop, burst.stop)
            sent = _waveform(burst.emitter)[low - burst.start : high - burst.start]
            samples[low - start : high - start] += sent * np.complex64(burst.gain)
        return Block.of(samples)

    def fingerprint(self) -> str:
        """From what is sent, since the samples' rounding differs from one computer to another."""
        return hashlib.sha256(self._edges.astype("<i8").tobytes()).hexdigest()[:16]

    def _background(self, chunk: int) -> Complexes:
        """Two stretches of stored noise make new noise, far faster than drawing it."""
        rng, noise = np.random.default_rng([self.seed, chunk]), _noise()
        half = len(noise) // 2  # stretches that overlapped would make a comb
        a, b = rng.integers(half - _CHUNK, size=2) + np.array([0, half])
        steady = _waveform(_EMITTERS.index(_ALWAYS_ON))
        at = chunk * _CHUNK % len(steady)
        return noise[a : a + _CHUNK] + noise[b : b + _CHUNK] + steady[at : at + _CHUNK]


def demo_site(
    *, interference: bool = True, seconds: float = 30, seed: int | None = None
) -> DemoSite:
    seed = int(interference) if seed is None else seed
    rng, count = np.random.default_rng(seed), int(seconds * RATE_HZ)
    bursts, labels = [], []

    def send(emitter: Emitter, start: int, spread_db: float) -> Burst:
        gain = 10 ** (rng.normal(0, spread_db) / 20) * np.exp(2j * np.pi * rng.random())
        bursts.append(Burst(start, start + _length(emitter), _EMITTERS.index(emitter), gain))
        return bursts[-1]

    for emitter, per_second in _TRAFFIC:
        start = 0
        while (start := start + int(rng.exponential(RATE_HZ / per_second))) < count:
            start = send(emitter, start, 3).stop
    kinds = list(_INTERFERENCE.items())
    for turn, moment_s in enumerate(np.arange(1.2, seconds - 1, 2.9) if interference else []):
        name, emitter = kinds[turn % len(kinds)]
        burst = send(emitter, int((moment_s + rng.uniform(0, 0.6)) * RATE_HZ), 1)
        band = emitter.offset_hz - emitter.width_hz / 2, emitter.offset_hz + emitter.width_hz / 2
        labels.append(Label(burst.start, burst.stop, ANOMALY, band, f"simulated {name}"))
    return DemoSite(
        name=f"Demo site{'' if interference else ', normal session'} (simulated)",
        sample_rate_hz=RATE_HZ,
        datatype=Datatype.parse("cf32"),
        segments=[Segment(0, count, CENTER_HZ)],
        labels=labels,
        hardware="Bandwatch's simulator; no radio was used",
        seed=seed,
        bursts=bursts,
    )


def _length(emitter: Emitter) -> int:
    return round(emitter.seconds * RATE_HZ)


@cache
def _noise() -> Complexes:
    return w.noise(np.random.default_rng(0), 1 << 20) * np.float32(
        10 ** (_NOISE_DBFS / 20) / 2**0.5
    )


@cache
def _waveform(index: int) -> Complexes:
    emitter, rng = _EMITTERS[index], np.random.default_rng(index)
    samples = w.shift(rng, emitter.make(rng, _length(emitter)), _per_sample(emitter.offset_hz))
    if emitter is not _ALWAYS_ON:  # which repeats without a join
        ramp = np.sin(np.linspace(0, np.pi / 2, 128, dtype=np.float32)) ** 2
        samples[: len(ramp)] *= ramp
        samples[-len(ramp) :] *= ramp[::-1]
    return samples * np.float32(10 ** ((_NOISE_DBFS + emitter.level_db) / 20))

"""Windows with known modulations: the three scenarios on which the attention agent is scored.

I    Real samples. One of BPSK, QPSK, 2FSK and 4FSK on 0.1, 0.2, 0.3 or 0.4 of the sample rate, at
     `snr_db` over the noise of the whole band.
II   As I, with one to three signals in all, each on its own carrier.
III  Complex samples. One to four signals on any carrier, at 0.01 to 0.1 symbols a sample, each
     `snr_db` to 15 dB more over the noise in its own band. A bare carrier, AM, on-off keying and
     MSK are among them, because they too have conjugate features.

Frequencies and rates are in cycles per sample.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Complexes, Samples
from bandwatch.simulate import waveforms as w

WINDOW = 25_600
PAPER_MODULATIONS = ("BPSK", "QPSK", "2FSK", "4FSK")
PAPER_CARRIERS = (0.1, 0.2, 0.3, 0.4)


class Signal(NamedTuple):
    modulation: str
    carrier: float
    width: float
    baud: float


class Scene(NamedTuple):
    samples: Samples
    signals: list[Signal]

    def holds(self, modulation: str) -> bool:
        return any(signal.modulation == modulation for signal in self.signals)


class _Kind(NamedTuple):
    make: Callable[[w.Rng, int, float], Complexes]
    width: float  # in units of the rate that `make` is given
    baud: float = 1


_KINDS = {
    "BPSK": _Kind(lambda r, n, b: w.psk(r, n, b, 2, r.uniform(0.2, 0.6)), 1.4),
    "QPSK": _Kind(lambda r, n, b: w.psk(r, n, b, 4, r.uniform(0.2, 0.6)), 1.4),
    "2FSK": _Kind(lambda r, n, b: w.fsk(r, n, b, 2, w.one_of(r, 0.7, 1.0)), 2.0),
    "4FSK": _Kind(lambda r, n, b: w.fsk(r, n, b / 2, 4, w.one_of(r, 0.7, 1.0)), 2.0, 0.5),
    "MSK": _Kind(lambda r, n, b: w.fsk(r, n, b, 2, 0.5, w.one_of(r, 0, 0.5)), 1.2),
    "OOK": _Kind(lambda r, n, b: w.linear(r, n, b, np.array([0.0, 1.0])), 1.4),
    "AM": _Kind(lambda r, n, b: w.unit(1 + 0.5 * w.band_noise(r, n, b).real), 1.0),
    "CW": _Kind(lambda r, n, b: np.ones(n, np.complex64), 0.2),
    "OFDM": _Kind(lambda r, n, b: w.ofdm(r, n, b / 26), 2.0),
}


def scenes(scenario: str, count: int, seed: int, target: str, snr_db: float) -> Iterator[Scene]:
    """Windows of one scenario, half of which hold the target."""
    rng = np.random.default_rng(seed)
    for present in (rng.permutation(count) < count // 2).tolist():
        yield scene(rng, scenario, target, present, snr_db)


def scene(
    rng: w.Rng, scenario: str, target: str, present: bool, snr_db: float, n: int = WINDOW
) -> Scene:
    if scenario == "III":
        return _baseband(rng, n, target, present, snr_db)
    count = int(rng.integers(1, 4)) if scenario == "II" else 1
    return _passband(rng, n, target, present, snr_db, count)


def free_carrier(rng: w.Rng, width: float, taken: list[Signal], reach: float) -> float | None:
    """A carrier that keeps a signal within ±`reach` and clear of the others, if one turns up."""
    for carrier in rng.uniform(-reach + width / 2, reach - width / 2, 50).tolist():
        if all(abs(carrier - other.carrier) > (width + other.width) / 2 for other in taken):
            return float(carrier)
    return None


def _choose(rng: w.Rng, pool: tuple[str, ...], target: str, present: bool, count: int) -> list[str]:
    others = [name for name in pool if name != target]
    return [target] * present + [str(name) for name in rng.choice(others, count - present)]


def _passband(rng: w.Rng, n: int, target: str, present: bool, snr_db: float, count: int) -> Scene:
    x, signals = rng.standard_normal(n), []
    carriers = rng.permutation(PAPER_CARRIERS).tolist()
    names = _choose(rng, PAPER_MODULATIONS, target, present, count)
    for name, carrier in zip(names, carriers, strict=False):
        kind, rate = _KINDS[name], rng.uniform(0.01, 0.04)
        x += w.shift(rng, kind.make(rng, n, rate), carrier).real * np.sqrt(2 * 10 ** (snr_db / 10))
        signals.append(Signal(name, carrier, kind.width * rate, kind.baud * rate))
    return Scene(x.astype(np.float32), signals)


def _baseband(rng: w.Rng, n: int, target: str, present: bool, snr_db: float) -> Scene:
    x = w.noise(rng, n)
    signals: list[Signal] = []
    for name in _choose(rng, tuple(_KINDS), target, present, int(rng.integers(1, 5))):
        kind, rate = _KINDS[name], 10 ** rng.uniform(-2, -1)
        width = kind.width * rate
        if (carrier := free_carrier(rng, width, signals, 0.47)) is not None:
            power = width * 10 ** (rng.uniform(snr_db, snr_db + 15) / 10)
            x += w.shift(rng, kind.make(rng, n, rate), carrier) * np.float32(np.sqrt(power))
            signals.append(Signal(name, carrier, width, kind.baud * rate))
    return Scene(x, signals)

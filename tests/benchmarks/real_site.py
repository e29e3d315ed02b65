"""Real intruders mixed into a real 433 MHz site. Needs BANDWATCH_CORPUS.

python -m tests.benchmarks.real_site

Two captures in three are the normal session. The rest are used twice over, and half of their slots
get the strongest 50 to 200 ms of another device's capture, at a random frequency.
"""

import os
from pathlib import Path

import numpy as np
import typer
from scipy import ndimage, signal

from bandwatch import api
from bandwatch.dsp.block import Block
from bandwatch.simulate import waveforms as w
from tests.benchmarks.baselines import Scorers, auc, print_table
from tests.benchmarks.sensitivity import RIVALS

RATE_HZ, SLOT, ZERO = 250e3, 1 << 16, 127.4


def read(path):
    return (np.fromfile(path, np.uint8).astype(np.float32) - ZERO).view(np.complex64)


def slots_of(paths):
    return np.vstack([x[: len(x) // SLOT * SLOT].reshape(-1, SLOT) for x in map(read, paths)])


def source_of(slots):
    """Through the 8-bit converter again, or the values alone would give the labels away."""
    counts = np.clip(np.rint(slots.view(np.float32) + ZERO), 0, 255).astype(np.uint8)
    return api.MemorySource.of(Block(counts.reshape(-1, 2), 127.5, 1 / 128), RATE_HZ, 433.92e6)


def burst(rng, path, reach=0.4):
    x, n = read(path), int(rng.uniform(0.05, 0.2) * RATE_HZ)
    energy = np.cumsum(np.abs(x) ** 2, dtype=float)
    x = x[(start := np.argmax(energy[n:] - energy[:-n])) : start + n]
    return w.unit(
        w.shift(rng, x, -np.argmax(np.abs(np.fft.fft(x))) / n + rng.uniform(-reach, reach))
    )


def alone(x):
    """Within 25 kHz of 0 Hz and silent between its pulses, so that it is one transmitter."""
    x = signal.convolve(x, signal.firwin(63, 25e3, fs=RATE_HZ), "same")
    power = ndimage.uniform_filter1d(np.abs(x) ** 2, 50)
    is_on = power > power.max() / 8
    return w.unit(np.trim_zeros(x * ndimage.uniform_filter1d(is_on * 1.0, 25).round(2)))


def events_row(model, clean, intruders, power):
    """The shares of lone bursts that give an event, exactly one, and one at their peak."""
    rng, mixed, bursts = np.random.default_rng(4330), np.tile(clean, (4, 1)), []
    for index in np.flatnonzero(rng.random(len(mixed)) < 0.5):
        x = w.shift(rng, alone(burst(rng, rng.choice(intruders), 0)), rng.uniform(-0.4, 0.4))
        at = rng.integers(SLOT - len(x) + 1)
        mixed[index, at : at + len(x)] += x * np.sqrt(power)
        hz, density = signal.welch(x, RATE_HZ, detrend=False, return_onesided=False)
        bursts.append((index * SLOT + at + np.array([0, len(x)]), 433.92e6 + hz[density.argmax()]))
    events, outcomes = api.scan(source_of(mixed), model).events, []
    for (start, stop), peak_hz in bursts:
        own = sorted(
            (e for e in events if e.start < stop and e.stop > start), key=lambda e: -e.score
        )
        outcomes.append(
            [bool(own), len(own) == 1, bool(own) and abs((own[0].peak_hz or 0) - peak_hz) <= 3e3]
        )
    return np.mean(outcomes, axis=0)


def main(mixes: int = 3):
    corpus = Path(os.environ["BANDWATCH_CORPUS"])
    paths, intruders = (
        sorted((corpus / name).glob("*.cu8")) for name in ("site-433", "intruders-433")
    )
    normal = slots_of(path for index, path in enumerate(paths) if index % 3 != 2)
    noise = np.quantile(np.mean(np.abs(normal.reshape(-1, 2048)) ** 2, axis=1), 0.25)
    session = source_of(normal)
    model = api.train([session])
    score = Scorers(model, api.train([session], method="paper-conv"), session)
    rows = {}
    for strength_db in (-10, 0, 10):
        results = []
        for seed in range(mixes):
            rng, mixed = np.random.default_rng([seed, 433]), np.tile(slots_of(paths[2::3]), (2, 1))
            marked = rng.permutation(len(mixed)) < len(mixed) // 2
            for index in np.flatnonzero(marked):
                x = burst(rng, intruders[rng.integers(len(intruders))])
                at = rng.integers(SLOT - len(x) + 1)
                mixed[index, at : at + len(x)] += x * np.sqrt(noise * 10 ** (strength_db / 10))
            scores = score.of(source_of(mixed))
            slots = [scores[name].reshape(len(mixed), -1).max(1) for name in RIVALS]
            flagged = slots[0] >= model.threshold
            results.append(
                [
                    *(auc(s[~marked], s[marked]) for s in slots),
                    flagged[marked].mean(),
                    flagged[~marked].mean(),
                ]
            )
        rows[f"{strength_db:+} dB"] = np.mean(results, axis=0)
    print_table("Intruder", [*RIVALS, "intruders flagged", "normal flagged"], rows)
    clean = slots_of(paths[2::3])
    rows = {
        f"{db:+} dB": events_row(model, clean, intruders, noise * 10 ** (db / 10)) for db in (0, 10)
    }
    print_table("A lone burst", ["an event", "exactly one", "peak within 3 kHz"], rows)


if __name__ == "__main__":
    typer.run(main)

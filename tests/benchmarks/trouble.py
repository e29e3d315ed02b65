"""Plain interferers on a simulated UHF site, while the receiver or the band is not as it was.

python -m tests.benchmarks.trouble

Each interferer needs an event of its own. Any other event is extra, unless it names the condition.
"""

from itertools import product

import numpy as np
import typer

from bandwatch import api
from bandwatch.anomaly.events.matching import match
from bandwatch.simulate import waveforms as w
from bandwatch.sources.labels import Label
from tests.signals import source_of, tone

RATE_HZ, CENTER_HZ, NOISE = 1e6, 446e6, 10 ** (-45 / 20)
CHANNELS, COUNT = (-0.33, -0.11, 0.27), 3_000_000


def band(rng, count, place, width, over_floor_db):
    level = NOISE * 10 ** (over_floor_db / 20) * width**0.5
    return w.shift(rng, w.band_noise(rng, count, width), place) * np.float32(level)


def site(rng, count, bursts_per_s=20):
    """Noise, a carrier, a wide steady signal and three channels of bursts."""
    x = w.noise(rng, count) * np.float32(NOISE) + tone(count, 0.39, NOISE / 2)
    x += band(rng, count, -0.43, 0.03, 12)
    for _ in range(int(bursts_per_s * count / RATE_HZ)):
        length = rng.integers(5000, 30_000)
        burst = band(rng, length, rng.choice(CHANNELS), 0.025, rng.uniform(22, 32))
        x[rng.integers(count - length) :][:length] += burst
    return x


def interferers(rng):
    """Each one's name, samples, place and width."""
    place = rng.uniform(0.04, 0.16)
    keying = np.append(rng.integers(2, size=99), 1).repeat(2000)
    yield "burst", band(rng, 15_000, place, 0.04, 30), place, 0.04
    yield "pulse", tone(100, place, 5 * NOISE), place, 0.02
    yield "carrier at the centre", tone(500_000, 0, 20 * NOISE), 0, 0.002
    yield "keyed carrier", keying * tone(len(keying), place, 4 * NOISE), place, 0.004
    yield "FSK", w.shift(rng, w.fsk(rng, 200_000, 0.002, 2, 20), place) * 4 * NOISE, place, 0.046
    yield "wide jammer", band(rng, 600_000, 0, 0.76, 18), 0, 0.76


def conditions(rng, gain_db):
    """Each one's name, air and gain."""
    busy = site(rng, COUNT)
    yield "more gain", busy, gain_db
    yield "less gain", busy, -gain_db
    yield "a quiet hour", site(rng, COUNT, 2), gain_db
    yield "a step of gain", busy, gain_db * (np.arange(COUNT) > COUNT // 6)
    yield "a flat jammer", busy + band(rng, COUNT, 0, 1, 5), 0
    yield "clipping", busy, 24


def digitised(samples):
    return source_of(np.clip(samples.astype("c8").view("f4"), -1, 1).view("c8"), RATE_HZ, CENTER_HZ)


def normal_session():
    return digitised(site(np.random.default_rng(0), 15_000_000))


def main(seed: int = 1, gain_db: float = 6):
    model, rng = api.train([normal_session()]), np.random.default_rng(seed)
    cases = list(product(conditions(rng, gain_db), interferers(rng)))
    found = extra = 0
    for (condition, air, db), (name, x, place, width) in cases:
        samples, at = air.copy(), rng.integers(COUNT // 3, 2 * COUNT // 3)
        samples[at : at + len(x)] += x
        source = digitised(samples * 10 ** (db / 20))
        label = Label(
            at,
            at + len(x),
            "anomaly",
            (RATE_HZ * (place - width / 2), RATE_HZ * (place + width / 2)),
        )
        events = api.scan(source, model).events
        matches = match(events, [label], source, model.tuning)
        others = (
            len(events) - matches.condition_count - matches.found_count - ("jammer" in condition)
        )
        found, extra = found + matches.found_count, extra + max(0, others)
        if others or not matches.found_count:
            print(f"{name} with {condition}: found {matches.found_count}, {others} extra")
    print(f"Found {found} of {len(cases)}, with {extra} extra events")


if __name__ == "__main__":
    typer.run(main)

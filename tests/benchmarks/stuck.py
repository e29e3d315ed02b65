"""Transmitters that stick on in the channels of simulated sites.

python -m tests.benchmarks.stuck --seed 50

The baseline is the same model with no knowledge of how long transmissions last.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import typer

from bandwatch import api
from bandwatch.anomaly.features.occupancy import ENDLESS_FRAMES
from bandwatch.simulate import waveforms as w
from tests.benchmarks.baselines import print_table
from tests.signals import source_of

RATE_HZ, CENTER_HZ, NOISE_DBFS, SECONDS = 250e3, 446e6, -40, 60
COUNT, STUCK_S = round(SECONDS * RATE_HZ), (8, 52)
IMAGE = 0.03  # of the amplitude, as a zero-IF receiver leaves
KINDS = {
    "FM": (9e3, lambda rng: w.from_cycles(np.cumsum(w.wander(rng, COUNT, 120_000)) * 0.006)),
    "4FSK": (9e3, lambda rng: w.fsk(rng, COUNT, 4800 / RATE_HZ, 4, 0.27, 1.0)),
    "noise": (30e3, lambda rng: w.band_noise(rng, COUNT, 30e3 / RATE_HZ)),
}


@dataclass
class Channel:
    kind: str
    offset_hz: float
    dbfs: float
    length_s: float  # of a usual transmission
    duty: float
    fades: bool

    @cached_property
    def signal(self):
        rng = np.random.default_rng(round(abs(self.offset_hz)))
        sent = w.shift(rng, KINDS[self.kind][1](rng), self.offset_hz / RATE_HZ)
        if self.fades:
            sent = sent * w.unit(w.wander(rng, COUNT, 200) + 1j * w.wander(rng, COUNT, 200))
        return (sent * 10 ** (self.dbfs / 20)).astype(np.complex64)

    def is_on(self, rng, busier):
        is_on, at_s = np.zeros(COUNT, bool), 0
        while (
            at_s := at_s + rng.exponential(self.length_s * (1 / self.duty - 1) / busier)
        ) < SECONDS:
            start_s, at_s = at_s, at_s + self.length_s * rng.lognormal(0, 0.4)
            is_on[round(start_s * RATE_HZ) : round(at_s * RATE_HZ)] = True
        return is_on


def site(rng, fades):
    offsets_hz = rng.permutation([-85e3, 20e3, 52e3]) + rng.uniform(-2e3, 2e3, 3)
    return [
        Channel(
            kind,
            hz,
            rng.uniform(-38, -20),
            w.log_uniform(rng, 0.1, 0.6),
            rng.uniform(0.1, 0.3),
            fades,
        )
        for kind, hz in zip(KINDS, offsets_hz, strict=True)
    ]


def recording(rng, channels, busier=1, stuck=None):
    air = w.noise(rng, COUNT) * np.float32(10 ** (NOISE_DBFS / 20))
    for channel in channels:
        is_on = channel.is_on(rng, busier)
        is_on[slice(*(round(s * RATE_HZ) for s in STUCK_S))] |= channel is stuck
        air += is_on * np.roll(channel.signal, rng.integers(COUNT))
    return source_of(air + np.float32(IMAGE) * air.conj(), RATE_HZ, CENTER_HZ)


def is_of(event, channel):
    apart_hz = abs(event.center_hz - CENTER_HZ - channel.offset_hz)
    return apart_hz < KINDS[channel.kind][0] / 2 and event.duration_s > np.ptp(STUCK_S) / 2


def main(seed: int = 1, sites: int = 8):
    names = "default", "baseline"
    found, extra, clean, busy = ({name: [] for name in names} for _ in range(4))
    errors = []
    for number, rng in enumerate(np.random.default_rng(seed).spawn(sites)):
        channels = site(rng, fades=number % 2 == 1)
        model = api.train([recording(rng, channels)])
        endless = {"readings/longest": np.full(128, ENDLESS_FRAMES, np.float32)}
        models = dict(
            zip(names, (model, replace(model, weights=model.weights | endless)), strict=True)
        )
        for counts, busier in ((clean, 1), (busy, 3)):
            later = recording(rng, channels, busier)
            for name in names:
                counts[name].append(len(api.scan(later, models[name]).events))
        for channel in channels:
            later = recording(rng, channels, stuck=channel)
            for name in names:
                events = api.scan(later, models[name]).events
                own = next((event for event in events if is_of(event, channel)), None)
                found[name].append(own is not None)
                extra[name].append(len(events) - (own is not None))
                if own and name == "default":
                    end_s, over_db = own.start_s + own.duration_s, own.power_dbfs - channel.dbfs
                    errors.append(np.abs([own.start_s - STUCK_S[0], end_s - STUCK_S[1], over_db]))
    rows = {name: [sum(each[name]) for each in (found, extra, clean, busy)] for name in names}
    heads = [
        f"found, of {3 * sites}",
        "other events",
        "events when clean",
        "when three times as busy",
    ]
    print_table("Detector", heads, rows)
    errors = {"median": np.median(errors, axis=0), "worst": np.max(errors, axis=0)}
    print_table("Error", ["start, s", "end, s", "power, dB"], errors)


if __name__ == "__main__":
    typer.run(main)

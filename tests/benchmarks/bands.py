"""Known interferers on short recordings of real bands, beside a CFAR. Needs BANDWATCH_CORPUS.

python -m tests.benchmarks.bands

The first 60% of a recording is its normal session. Every frame of the rest gets one interferer, at
so many dB over the band's own mean power in the interferer's bandwidth. That is taken as 1/256 of
the rate for a carrier, and 1/128 for a chirp. Every band is declared at 250 kS/s.
"""

import os
from pathlib import Path

import numpy as np
import typer
from scipy import signal

from bandwatch import api
from bandwatch.simulate import waveforms as w
from tests.benchmarks.baselines import PARTS, Scorers, auc, print_table
from tests.signals import FRAME, source_of

RATE_HZ, CENTER_HZ = 250e3, 100e6
KINDS = (
    ("carrier", 0), ("carrier", 10), ("burst", 0), ("burst", 10),
    ("chirp", 6), ("chirp", 15), ("pulse", 18),
)  # fmt: skip
STEADY_DB, STEADY_COUNT, NEAR_HZ = -5, 8, 1500
# Recordings that took no part in development.
UNSEEN = ("formats/HDSDR_20230515_072359Z_15047kHz_AF.wav", "voice-nfm_144.47M_280k.cu8")


class Band:
    def __init__(self, path):
        recording = api.open_recording(path, api.Overrides(RATE_HZ, CENTER_HZ))
        count = recording.sample_count // FRAME
        samples = recording.read_block(0, count * FRAME).samples()
        self.name, self.is_complex = path.stem[:12], recording.is_complex
        self.normal, self.clean = np.split(samples, [int(0.6 * count) * FRAME])
        places, density = signal.welch(
            self.normal, nperseg=256, return_onesided=not self.is_complex
        )
        self._places, self._density = np.sort(places), density[np.argsort(places)]
        is_passed = self._density > np.quantile(density, 0.9) / 100
        self._usable = self._places[
            is_passed & (abs(self._places) > 0.02) & (abs(self._places) < 0.45)
        ]

    def interfered(self, rng, kind, db):
        mixed = self.clean.copy()
        for frame in mixed.reshape(-1, FRAME):
            x = self._interferer(rng, kind) * 10 ** (db / 20)
            at = rng.integers(FRAME - len(x) + 1)
            frame[at : at + len(x)] += self._as_heard(x * signal.windows.tukey(len(x), 0.1))
        return mixed

    def with_carrier(self, rng):
        place = self._place(rng)
        x = self._along(np.full(len(self.clean), place), 1 / 256) * 10 ** (STEADY_DB / 20)
        return self.clean + self._as_heard(x), CENTER_HZ + place * RATE_HZ

    def _interferer(self, rng, kind):
        place = self._place(rng)
        if kind == "carrier":
            return self._along(np.full(FRAME, place), 1 / 256)
        if kind == "chirp":
            path = np.linspace(place, self._place(rng), int(FRAME * rng.uniform(0.6, 1)))
            return self._along(path, 1 / 128)
        if kind == "pulse":
            return self._along(np.full(48, place), 1 / 48) * w.unit(signal.windows.hann(48))
        count, width = int(FRAME * rng.uniform(0.2, 0.5)), rng.uniform(0.015, 0.04)
        return self._along(np.full(count, place), width) * w.band_noise(rng, count, width)

    def _place(self, rng):
        return rng.choice(self._usable) + rng.uniform(-0.5, 0.5) / 256

    def _along(self, path, width):
        power = np.interp(path, self._places, self._density) * width
        return w.from_cycles(np.cumsum(path)) * np.sqrt(power)

    def _as_heard(self, x):
        return x.astype("c8") if self.is_complex else (x.real * 2**0.5).astype("f4")


def source(samples):
    return source_of(samples, RATE_HZ, CENTER_HZ)


def real_bands(unseen=False):
    corpus = Path(os.environ["BANDWATCH_CORPUS"])
    paths = [corpus / name for name in UNSEEN] if unseen else sorted((corpus / "bands").iterdir())
    return map(Band, paths)


def main(seed: int = 1, unseen: bool = False):
    names, aucs, rows = ("default", "CFAR", *PARTS), [], {}
    for band in real_bands(unseen):
        rng, model = np.random.default_rng(seed), api.train([source(band.normal)], seed=seed)
        score = Scorers(model, None, source(band.normal))
        clean = score.of(source(band.clean))
        mixed = [score.of(source(band.interfered(rng, *kind))) for kind in KINDS]
        aucs.append([[auc(clean[name], each[name]) for each in mixed] for name in names])
        found = [
            any(abs(e.center_hz - hz) <= NEAR_HZ for e in api.scan(source(samples), model).events)
            for samples, hz in (band.with_carrier(rng) for _ in range(STEADY_COUNT))
        ]
        false_count = len(api.scan(source(band.clean), model).events)
        rows[band.name] = [*np.mean(aucs[-1][:2], axis=1), np.mean(found), false_count]
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    print_table("Band", ["Default", "CFAR", "Steady carriers found", "Events when clean"], rows)
    means = np.mean(aucs, axis=0)
    table = dict(zip(names, np.column_stack([means, means.mean(1)]), strict=True))
    print_table("Detector", [*(f"{kind} {db:+} dB" for kind, db in KINDS), "Mean"], table)


if __name__ == "__main__":
    typer.run(main)

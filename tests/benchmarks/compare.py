"""Two halves of real recordings, as they are and with a known change. Needs BANDWATCH_CORPUS.

python -m tests.benchmarks.compare [--seed N] [--unseen]

The baseline lists each run of bins whose mean traces differ by 3 dB. Levels are over the band's own
usual level at that place, in the comparison's RBW. Every recording is declared at 250 kS/s,
and at 433.92 MHz.
"""

import os
from pathlib import Path

import numpy as np
import typer
from scipy import ndimage

from bandwatch import api
from bandwatch.simulate import waveforms as w
from bandwatch.sources.grid import to_db
from tests.benchmarks.bands import UNSEEN
from tests.benchmarks.sweep_logs import LOGS, part
from tests.signals import source_of

RATE_HZ, CENTER_HZ, TRIALS = 250e3, 433.92e6, 5
CHANGES = "carrier 3 dB", "carrier 15 dB", "20 bursts 20 dB", "wide 3 dB", "6 dB stronger"


class Samples:
    def __init__(self, *halves):
        self.halves = halves

    def source(self, half, added=0):
        return source_of(self.halves[half] + added, RATE_HZ, CENTER_HZ)

    def changed(self, rng, kind, frequency_hz, power, rbw_hz):
        def wave(half, db):
            count, place = len(self.halves[half]), (frequency_hz - CENTER_HZ) / RATE_HZ
            x = np.ones(count, complex)
            if "wide" in kind:
                spectrum = np.fft.fft(rng.normal(size=count)) * (abs(np.fft.fftfreq(count)) < 0.025)
                x = w.unit(np.fft.ifft(spectrum)) * (0.05 * RATE_HZ / rbw_hz) ** 0.5
            if "bursts" in kind:
                x = np.zeros(count)
                for at in rng.integers(count - 3000, size=20):
                    x[at : at + 3000] = np.hanning(3000) ** 0.5
            x = x * np.exp(2j * np.pi * place * np.arange(count)) * (power * 10 ** (db / 10)) ** 0.5
            return x.astype(np.complex64) if np.iscomplexobj(self.halves[0]) else x.real

        if "stronger" in kind:
            return self.source(0, wave(0, 15)), self.source(1, wave(1, 21))
        return self.source(0), self.source(1, wave(1, float(kind.split()[-2])))


class Sweeps:
    def __init__(self, log):
        self.log, middle = log, log.sample_count // 2
        self.halves = range(middle), range(middle, log.sample_count)

    def source(self, half, added=0):
        rows = self.halves[half]
        power = 10 ** (to_db(self.log.read_sweeps(rows.start, len(rows))["levels"]) / 10)
        return part(self.log, rows, 10 * np.log10(power + added))

    def changed(self, rng, kind, frequency_hz, power, rbw_hz):
        grid = self.log.grid
        apart = abs(grid.low_hz + (grid.swept + 0.5) * grid.bin_hz - frequency_hz) / grid.bin_hz
        shape = power * (apart < (max(2, len(apart) / 40) if "wide" in kind else 0.5))
        if "stronger" in kind:
            return self.source(0, shape * 10**1.5), self.source(1, shape * 10**2.1)
        count = len(self.halves[1])
        is_on = rng.permutation(count)[:, None] < (20 if "bursts" in kind else count)
        return self.source(0), self.source(1, is_on * shape * 10 ** (float(kind.split()[-2]) / 10))


def sites(corpus, unseen):
    def read(path):
        recording = api.open_recording(path, api.Overrides(RATE_HZ, CENTER_HZ))
        return recording.read(0, min(recording.sample_count, 1 << 23))

    paths = [corpus / name for name in UNSEEN] if unseen else sorted((corpus / "bands").iterdir())
    for path in [*paths, *(sorted((corpus / "bpsk").iterdir())[:2] if unseen else ())]:
        yield path.stem[:14], Samples(*np.array_split(read(path), 2))
    captures = [read(path) for path in sorted((corpus / "site-433").glob("*.cu8"))]
    halves = (captures[::2], captures[1::2]) if unseen else (captures[:52], captures[52:])
    yield "site-433", Samples(*map(np.concatenate, halves))
    demos = (api.demo_site(interference=False, seconds=3, seed=2 * unseen + n) for n in (1, 2))
    yield "demo", Samples(*(demo.read(0, demo.sample_count) for demo in demos))
    for name in ["24-1024MHz.csv.gz"] if unseen else LOGS.split():
        yield name[:14], Sweeps(api.open_recording(corpus / "sweeps" / name))


def baseline(comparison):
    sides = comparison.sides
    labels, _ = ndimage.label(abs(np.log10(sides.after.mean_power / sides.before.mean_power)) > 0.3)
    return [sides.frequencies_hz[bins][[0, -1]] for (bins,) in ndimage.find_objects(labels)]


def main(seed: int = 0, unseen: bool = False, verbose: bool = False):
    rows, rng = [], np.random.default_rng(seed)
    for name, site in sites(Path(os.environ["BANDWATCH_CORPUS"]), unseen):
        clean = api.compare(site.source(0), site.source(1))
        sides, row = clean.sides, [name, f"{len(clean.changes)} / {len(baseline(clean))}"]
        usual = np.maximum(*(np.median(side.mean, axis=0) for side in (sides.before, sides.after)))
        is_passed = usual > np.quantile(usual, 0.9) / 1e3
        bins = np.flatnonzero(is_passed)[len(usual) // 20 : -len(usual) // 20]
        extra = 0
        for kind in CHANGES:
            found = np.zeros(2, int)
            for at in rng.choice(bins, TRIALS):
                hz = sides.frequencies_hz[at]
                result = api.compare(*site.changed(rng, kind, hz, usual[at], sides.rbw_hz))
                ours = [c.band_hz for c in result.changes if c.what != "noise floor"]
                hits = [
                    sum(low - sides.rbw_hz <= hz <= high + sides.rbw_hz for low, high in each)
                    for each in (ours, baseline(result))
                ]
                found += np.greater(hits, 0)
                extra += max(0, len(result.changes) - len(clean.changes) - bool(hits[0]))
            row.append(f"{found[0]} / {found[1]}")
        rows.append([*row, str(extra)])
        for change in clean.changes[: 8 * verbose]:
            print(name, clean.describe(change))
    print(f"Ours / the baseline's. Each change is tried {TRIALS} times.")
    for row in (["", "unchanged", *CHANGES, "our extras"], *rows):
        print(*(f"{cell:16}" for cell in row))


if __name__ == "__main__":
    typer.run(main)

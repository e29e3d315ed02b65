"""Known signals added to real sweep logs, beside two plain detectors. Needs BANDWATCH_CORPUS.

python -m tests.benchmarks.sweep_logs

The first 60% of each log is the normal session. In the rest, a signal of five sweeps comes every
twelve: in turn one to three bins raised by 6 dB, and a twentieth of the span raised by 3 dB.
"""

import os
from pathlib import Path

import numpy as np
import typer
from scipy import ndimage

from bandwatch import api
from bandwatch.sources.grid import to_counts, to_db
from bandwatch.sources.stored_spectra import MemorySpectra, timed
from tests.benchmarks.baselines import print_table

LOGS = "fm-band-2h.csv.gz fm-band-coarse.csv one-station.csv 433-444MHz.csv observatory-325MHz.csv"


def part(log, rows, levels_db=None):
    sweeps = log.read_sweeps(rows.start, len(rows))
    if levels_db is not None:
        sweeps["levels"] = to_counts(levels_db)
    rate_hz, segments = timed(sweeps["unix_s"], log.grid, None)
    return MemorySpectra(
        name="part", sample_rate_hz=rate_hz, segments=segments, grid=log.grid, sweeps=sweeps
    )


def with_signals(rng, clean_db, usual_db):
    power, boxes = 10 ** (clean_db / 10), []
    for number, start in enumerate(range(6, len(power) - 5, 12)):
        width, rise_db = (max(4, len(usual_db) // 20), 3) if number % 2 else (rng.integers(1, 4), 6)
        bins = slice(first := rng.integers(len(usual_db) - width), first + width)
        power[start : start + 5, bins] += 10 ** (usual_db[bins] / 10) * (10 ** (rise_db / 10) - 1)
        boxes.append((slice(start, start + 5), bins))
    return 10 * np.log10(power), boxes


def mask(normal_db, levels_db):
    """Max hold plus 3 dB."""
    return boxes_of(levels_db > normal_db.max(axis=0) + 3)


def integrating(normal_db, levels_db):
    """Seven standard deviations, of three sweeps' median at two widths, less each sweep's level."""
    flagged = False
    for width in (1, max(3, normal_db.shape[1] // 32)):
        pooled = []
        for each in (normal_db, levels_db):
            strays = each - np.median(normal_db, axis=0)
            strays = ndimage.median_filter(strays - np.median(strays, axis=1)[:, None], (3, 1))
            pooled.append(ndimage.uniform_filter1d(strays, width))
        flagged |= pooled[1] > np.maximum(7 * pooled[0].std(axis=0), 1.5)
    return boxes_of(flagged)


def boxes_of(flagged):
    return ndimage.find_objects(ndimage.label(flagged, np.ones((3, 3)))[0])


def boxes_of_events(events, grid):
    edges = ([round((hz - grid.low_hz) / grid.bin_hz) for hz in e.band_hz] for e in events)
    return [
        (slice(event.start, event.stop), slice(*np.searchsorted(grid.swept, bins)))
        for event, bins in zip(events, edges, strict=True)
    ]


def is_found(box, boxes):
    """By one that overlaps it, and is at most ten bins or three times as wide."""
    widest = max(10, 3 * (box[1].stop - box[1].start))
    return any(
        all(a.start < b.stop and b.start < a.stop for a, b in zip(box, other, strict=True))
        and other[1].stop - other[1].start <= widest
        for other in boxes
    )


def measure(log, seeds):
    split, levels_db = int(0.6 * log.sample_count), to_db(log.read_sweeps(0, 10**9)["levels"])
    model, rest = api.train([part(log, range(split))]), range(split, log.sample_count)

    def ours(_, tested_db):
        return boxes_of_events(api.scan(part(log, rest, tested_db), model).events, log.grid)

    normal_db, clean_db = levels_db[:split], levels_db[split:]
    usual_db = np.median(normal_db, axis=0)
    mixes = [with_signals(np.random.default_rng(seed), clean_db, usual_db) for seed in seeds]
    recalls = [
        np.mean(
            [
                is_found(box, found)
                for db, boxes in mixes
                for found in [detect(normal_db, db)]
                for box in boxes
            ]
        )
        for detect in (ours, integrating, mask)
    ]
    return [*recalls, *(len(detect(normal_db, clean_db)) for detect in (ours, integrating, mask))]


def main(seed: int = 0, mixes: int = 10):
    folder = Path(os.environ["BANDWATCH_CORPUS"]) / "sweeps"
    seeds = range(seed, seed + mixes)
    rows = {name: measure(api.open_recording(folder / name), seeds) for name in LOGS.split()}
    names = "default", "integrating", "mask"
    print_table("Log", [*(f"{n}: recall" for n in names), *(f"{n}: clean" for n in names)], rows)


if __name__ == "__main__":
    typer.run(main)

"""A simulated site from 400 to 470 MHz, as a sweeping dongle would log it."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.sources.grid import Grid, to_counts
from bandwatch.sources.labels import Label
from bandwatch.sources.stored_spectra import MemorySpectra, timed

_LOW_HZ, _BIN_HZ, _BINS, _HOPS = 400e6, 10e3, 7000, 37
_SWEEP_S, _AVERAGES, _FLOOR_DB = 0.8, 12, -78
_SITE_SEED = 446

# Centre and width in MHz, and dB over the floor.
_STEADY = (
    (403.2, 0.02, 22), (420.5, 1.4, 14), (426.1, 0.025, 38), (426.35, 0.025, 35),
    (453.3, 0.012, 30), (462.6, 4.5, 17), (467.2, 0.012, 27),
)  # fmt: skip
# The same, and then from and to, as shares of the log.
_INTERFERERS = {
    "a faint carrier": (438.7125, 0.005, 5, 0.50, 0.58),
    "a wireless camera": (411.0, 3.0, 3, 0.62, 0.68),
    "a stuck transmitter": (446.1, 0.012, 34, 0.74, 0.84),
    "a faulty amplifier": (456.5, 0.6, 9, 0.90, 0.95),
}


def demo_sweeps(
    *, interference: bool = True, sweep_count: int = 400, seed: int = 0
) -> MemorySpectra:
    """Its interferers are labelled, so that training passes over them."""
    site, rng = np.random.default_rng(_SITE_SEED), np.random.default_rng([seed, interference])
    grid = Grid(
        _LOW_HZ, _BIN_HZ, _BIN_HZ, tuple(pairwise(_BINS * hop // _HOPS for hop in range(_HOPS + 1)))
    )
    power, rows = np.ones((sweep_count, _BINS), np.float32), np.arange(sweep_count)

    def add(center_mhz: float, width_mhz: float, levels: Floats) -> tuple[float, float]:
        half_hz = max(width_mhz * 1e6, _BIN_HZ) / 2
        offset_hz = center_mhz * 1e6 - grid.center_hz
        power[:, np.abs(grid.offsets_hz - offset_hz) <= half_hz] += levels[:, None]
        return offset_hz - half_hz, offset_hz + half_hz

    for center_mhz, width_mhz, level_db in _STEADY:
        fading_db = 0.8 * np.sin(rows / site.uniform(8, 20) + rng.uniform(0, 6))
        add(center_mhz, width_mhz, 10 ** ((level_db + fading_db) / 10))
    for center_mhz in site.choice(np.arange(440, 445, 0.025), 14):  # radios that come and go
        is_on = np.repeat(rng.random(sweep_count) < 0.3, 5)[:sweep_count]
        add(center_mhz, 0.012, is_on * 10 ** (site.uniform(12, 30) / 10))
    labels = []
    for name, (center_mhz, width_mhz, level_db, *shares) in (
        _INTERFERERS.items() if interference else ()
    ):
        start, stop = (round(share * sweep_count) for share in shares)
        band_hz = add(
            center_mhz, width_mhz, ((rows >= start) & (rows < stop)) * 10 ** (level_db / 10)
        )
        labels.append(Label(start, stop, offsets_hz=band_hz, comment=name))

    sweeps = np.zeros(sweep_count, grid.record)
    power *= rng.standard_gamma(_AVERAGES, power.shape, np.float32) / _AVERAGES
    sweeps["levels"] = to_counts(decibels(power) + _FLOOR_DB + np.linspace(1, -1, _BINS))
    rate_hz, segments = timed(rows * _SWEEP_S, grid, datetime(2027, 1, 1, 9, tzinfo=UTC))
    name = "Demo sweep (simulated)" if interference else "Demo sweep, normal (simulated)"
    return MemorySpectra(
        name=name,
        sample_rate_hz=rate_hz,
        segments=segments,
        labels=labels,
        grid=grid,
        sweeps=sweeps,
    )

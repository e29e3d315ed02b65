"""Sweeps as frames, with what no model is needed for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.scores import FRAME_FIELDS
from bandwatch.arrays import Bools
from bandwatch.dsp.spectrogram import Rows
from bandwatch.sources.grid import MISSING, Grid, Sweeps, to_power
from bandwatch.sources.stored_spectra import SpectraSource

_MISSING_SHARE = 0.1  # of its levels, from which a sweep counts as not observed


def sweep_table(source: SpectraSource, run: range, records: Sweeps) -> NDArray[Any]:
    """Of FRAME_FIELDS. `records` end with those of the run, and may begin earlier."""
    table, own = np.zeros(len(run), FRAME_FIELDS), slice(-len(run), None)
    table["start"], table["stop"] = run, np.add(run, 1)
    table["clipped_share"] = records["clipped"][own].max(axis=1)
    table["bad_samples"] = _is_partial(records[own], source.grid) | is_repeat(records)[own]
    for gap in source.gaps(range(max(0, run.start - 1), run.stop)):
        table["follows_gap"][gap.start - run.start] = True
    return table


def sweep_spectra(source: SpectraSource, run: range) -> Rows:
    power = to_power(np.ascontiguousarray(source.read_sweeps(run.start, len(run))["levels"]))
    return Rows(power, power)


def is_repeat(records: Sweeps) -> Bools:
    """(sweeps,): whether it only repeats the one before it."""
    levels = records["levels"]
    return np.append(False, ((levels[1:] == levels[:-1]) | (levels[1:] == MISSING)).all(axis=1))


def _is_partial(records: Sweeps, grid: Grid) -> Bools:
    """(sweeps,): whether it lacks a hop or many levels."""
    is_missing = records["levels"] == MISSING
    lacks_hop = np.logical_and.reduceat(is_missing, grid.seams[:-1], axis=1).any(axis=1)
    return np.asarray(lacks_hop | (is_missing.mean(axis=1) > _MISSING_SHARE))

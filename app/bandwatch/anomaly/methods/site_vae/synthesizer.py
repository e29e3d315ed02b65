"""Practice frames: the site's own, varied, with made-up signals drawn on them.

A made-up signal is a band of random width, strength, length and on-off pattern that may wander.
It is drawn in cells, and knows nothing of any real waveform.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS, Geometry
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import Block
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.simulate.waveforms import Rng, noise

# Signals are marked by their power in a cell over the noise: faint, clear or strong. A site's
# own oddities tend to be of one strength, and this keeps them from dulling the other two.
STRENGTHS_DB = ((-math.inf, 3.0), (0.0, 17.0), (13.0, math.inf))


class Batch(NamedTuple):
    shown: Floats
    clean: Floats  # the same frames without the made-up signals
    marks: Floats  # by frame, strength and patch: a weight where there is a signal, else 0


class Practice:
    """Cells here are power over the normal floor, so that noise is 1."""

    def __init__(self, normal: Floats, continues: Bools, geometry: Geometry, rng: Rng) -> None:
        """`continues` says which frames run on into the next without a break."""
        self._rows, self._continues = normal.reshape(-1, COLUMNS), continues
        self._rng, self._spread = rng, geometry.cell_spread
        self._noise_top = geometry.noise_top
        self._grain = _grain(geometry, rng)

    def batch(self, size: int) -> Batch:
        rng = self._rng
        clean = np.stack([self._varied() for _ in range(size)])
        marks = np.zeros((size, len(STRENGTHS_DB), ROWS // PATCH, COLUMNS // PATCH), np.float32)
        shown = clean.copy()
        for index in range(size):
            for _ in range(rng.integers(5)):
                add = self._add_stray if rng.random() < 0.25 else self._add_signal
                add(shown[index], marks[index])
            if rng.random() < 0.04:  # as a short tail is
                blank = rng.integers(1, ROWS)
                shown[index, blank:] = clean[index, blank:] = 1
                marks[index, :, -(-blank // PATCH) :] = 0
        return Batch(shown, clean, marks)

    def _pick(self) -> Floats:
        rng = self._rng
        frame = rng.integers(len(self._continues))
        first = frame * ROWS + rng.integers(ROWS) * self._continues[frame]
        return self._rows[first : first + ROWS][:: 1 if rng.random() < 0.5 else -1]

    def _varied(self) -> Floats:
        """Normal traffic, perhaps busier or louder: a short session misses the extremes."""
        rng, noise_top = self._rng, self._noise_top
        cells = self._pick() * np.float32(1 + rng.normal(0, 0.01))
        _add_traffic(cells, cells, noise_top, 2 ** rng.normal(0, 0.8) - 1)
        while rng.random() < 0.4:
            _add_traffic(cells, self._pick().copy(), noise_top, 2 ** rng.normal(0, 0.8))
        return cells

    def _add_signal(self, cells: Floats, marks: Floats) -> None:
        rng = self._rng
        length = _log_uniform(rng, 1, 24) if rng.random() < 0.12 else rng.uniform(24, 160)
        length = min(ROWS, round(length))
        width = _log_uniform(rng, 0.1, 1.2 * COLUMNS if rng.random() < 0.5 else 4)
        path, keying = self._path(length, width), self._keying(length)
        swept = np.maximum(1, width + np.abs(np.diff(path)))
        density = keying / swept
        if not density.any():
            return
        density /= density.max()
        area = float(np.sum(density**2 * swept))
        # From what could only just be found, if its shape were known, to far above the traffic.
        faintest = self._spread * max(7 / math.sqrt(area), 0.4)
        strength = _log_uniform(rng, faintest, 100 * faintest if rng.random() < 0.6 else 1e4)
        skirt = _log_uniform(rng, 0.01, 0.5) if rng.random() < 0.5 else 0.0
        first = int(rng.integers(ROWS - length + 1))
        covered = np.zeros(marks.shape[1:], np.float32)
        flicker = self._draw_grain() if rng.random() < 0.5 else self._grain[:0]
        _paint(
            cells, covered, first, path, density * np.float32(strength), width, skirt,
            rng.random() < 0.5, flicker, self._draw_grain(),
        )  # fmt: skip
        _mark(marks, covered, strength, area)

    def _add_stray(self, cells: Floats, marks: Floats) -> None:
        """Move a piece of the site's own traffic to where it does not belong.

        A foreign device is often of the same make as a local one, and differs only in that.
        """
        rng = self._rng
        length = PATCH * rng.integers(5, ROWS // PATCH + 1)
        traffic = np.maximum(self._pick()[:length] - np.float32(self._noise_top), 0)
        spectrum = traffic.mean(axis=0)
        peak_column = int(spectrum.argmax())
        if spectrum[peak_column] < self._noise_top:
            return
        traffic = np.roll(traffic, rng.integers(COLUMNS) - peak_column, axis=1)
        patches = traffic.reshape(length // PATCH, PATCH, -1, PATCH).max(axis=1).max(axis=2)
        core = patches > 0.1 * patches.max()
        strength = _log_uniform(rng, 4 * self._noise_top, 3000)
        first = rng.integers(ROWS // PATCH - len(core) + 1)
        cells[first * PATCH : first * PATCH + length] += traffic * np.float32(
            strength / patches.max()
        )
        covered = np.zeros(marks.shape[1:], np.float32)
        covered[first : first + len(core)] = core
        _mark(marks, covered, strength / 2, PATCH**2 * int(core.sum()) / 2)

    def _path(self, length: int, width: float) -> Floats:
        """The centre, in columns, at the start of each row and at the end of the last."""
        rng, margin = self._rng, min(width, COLUMNS) / 4
        centre = rng.uniform(margin, COLUMNS - margin)
        if rng.random() < 0.55:
            return np.full(length + 1, centre)
        turns = rng.uniform(0, length, 0 if rng.random() < 0.6 else rng.integers(1, 9))
        knots, reach = np.sort([0, length, *turns]), rng.uniform(2, COLUMNS / 2)
        places = np.clip(centre + rng.uniform(-reach, reach, len(knots)), 0, COLUMNS)
        return np.interp(np.arange(length + 1), knots, places)

    def _keying(self, length: int) -> Floats:
        """The share of each row that the signal is on for."""
        rng = self._rng
        if rng.random() < 0.65:
            return np.ones(length)
        period, duty = _log_uniform(rng, 1.2, 30), rng.uniform(0.05, 0.7)
        cycles = np.arange(length + 1) / period + rng.uniform(0, duty)
        time_on = np.floor(cycles) * duty + np.minimum(cycles % 1, duty)
        return np.round(np.diff(time_on) * period, 3)

    def _draw_grain(self) -> Floats:
        first = self._rng.integers(len(self._grain) - ROWS)
        return self._grain[first : first + ROWS]


def _mark(marks: Floats, covered: Floats, strength: float, area_cells: float) -> None:
    # Without a weight, the wide signals would have all the say and the thin ones none.
    weight = np.float32(min(4, 30 / math.sqrt(area_cells)))
    for marked, (low_db, high_db) in zip(marks, STRENGTHS_DB, strict=True):
        if low_db < 10 * math.log10(strength) < high_db:
            np.maximum(marked, covered * weight, out=marked)


def _grain(geometry: Geometry, rng: Rng) -> Floats:
    """Cells of white noise, so that a made-up signal flickers exactly as a real one would."""
    frames = 4
    samples = noise(rng, frames * geometry.frame_samples)
    block = Block.of(samples if geometry.is_complex else samples.real)
    power = spectrogram(block, geometry.resolution, frames * ROWS, geometry.ffts_per_row).mean
    return to_columns(power / power.mean())


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@kernel
def _add_traffic(cells: Floats, other: Floats, noise_top: float, gain: float) -> None:
    top, factor = np.float32(noise_top), np.float32(gain)
    for row in range(ROWS):
        for column in range(COLUMNS):
            cells[row, column] += factor * max(other[row, column] - top, np.float32(0))


@kernel
def _paint(
    cells: Floats,
    covered: Floats,
    first_row: int,
    path: Floats,
    powers: Floats,
    width: float,
    skirt: float,
    steep: bool,
    flicker: Floats,
    grain: Floats,
) -> None:
    """Add a signal to `cells`, and set the patches of `covered` that it passes through."""
    for step in range(len(powers)):
        row, power = first_row + step, powers[step]
        low = min(path[step], path[step + 1]) - width / 2
        high = max(path[step], path[step + 1]) + width / 2
        reach = math.sqrt(20 * skirt * power)
        for column in range(max(0, int(low - reach)), min(COLUMNS, int(high + reach) + 1)):
            inside = max(0, min(high, column + 1) - max(low, column)) / min(1, high - low)
            fall = 1 / (1 + max(low - column - 0.5, column + 0.5 - high, 0)) ** 2
            added = power * max(inside, skirt * fall * (fall if steep else 1))
            if inside > 0.2 and power > 0:
                covered[row // PATCH, column // PATCH] = 1
            if len(flicker):
                added *= flicker[row, column]
            # The signal beats with what is there already, so the two powers do not simply add.
            beat = min(0.7 * (grain[row, column] - 1), 0.9)
            cells[row, column] += added + 2 * beat * math.sqrt(cells[row, column] * added)

"""Training frames: the site's own, varied, with synthetic anomalies drawn on them.

An anomaly is a band of random width, strength, length and on-off pattern that may wander. It is
drawn in cells, and knows nothing of any real waveform. The ranges below are wide on purpose: none
is fitted to a kind of signal.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS, Geometry
from bandwatch.anomaly.features.shapes import FrameCells, RelativeCells
from bandwatch.anomaly.methods.site_vae.painting import crop, log_uniform, noise_texture, paint
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.kernel import kernel
from bandwatch.simulate.waveforms import Rng

# Signals are marked by their power in a cell over the noise: faint, clear or strong. A site's
# own oddities tend to be of one strength, and this keeps them from dulling the other two.
STRENGTHS_DB = ((-math.inf, 3.0), (0.0, 17.0), (13.0, math.inf))

_MOST_ANOMALIES = 3  # in one frame
_BUSY_SHARES = 0.15, 0.4  # of the columns: a quiet site and a busy one, for the pairs below
_MISPLACED_SHARES = 0.42, 0.22  # of the anomalies are the site's own traffic, moved
_BUSY = 4  # times the floor: the mean of a column with traffic worth moving
_TAIL_SHARE = 0.04  # of frames end early, as the last of a segment does

# Normal traffic is varied, since a short session misses the extremes.
_LEVEL_SIGMA, _TRAFFIC_SIGMA_OCTAVES = 0.01, 0.8
_BUSIER_SHARE = 0.4  # the chance of one more frame's traffic on top, again and again

_BRIEF_SHARE, _BRIEF_ROWS, _MOST_ROWS = 0.12, 24, 160  # over ROWS, so that many fill the frame
_LEAST_COLUMNS, _NARROW_COLUMNS, _MOST_COLUMNS = 0.1, 4, 1.2 * COLUMNS
_UPRIGHT_SHARE = 0.55
_STRAIGHT_SHARE, _MOST_TURNS = 0.6, 8  # of those that wander
# Chance alone draws few strong, thin sweeps, and strong traffic would teach the VAE to doubt them.
_SWEEP_SHARES, _SWEEP_STRENGTHS = (0.08, 0.33), (20, 3e4)
_UNKEYED_SHARE, _KEYING_ROWS, _DUTIES = 0.65, (1.2, 30), (0.05, 0.7)
_SKIRTS = 0.01, 0.5  # of the power, one column out
# The faintest anomaly could only just be found if its shape were known. Most lie within 20 dB of
# that, where there is most to learn, and the rest reach far over the traffic.
_MATCHED_SIGMAS, _LEAST_CELL_SIGMAS = 7, 0.4
_FAINT_SHARE, _FAINT_RANGE, _STRONGEST = 0.6, 100, 1e4

_LEAST_MISPLACED_PATCHES = 5  # in time
_MISPLACED_OVER_NOISE, _STRONGEST_MISPLACED = 4, 3000
_CORE_SHARE = 0.1  # of its peak, above which moved traffic is in the mask

# Without a weight, the wide signals would have all the say and the thin ones none.
_UNWEIGHTED_SIDE_CELLS, _MOST_WEIGHT = 30, 4


class Batch(NamedTuple):
    shown: RelativeCells
    clean: RelativeCells  # the same frames without the synthetic signals
    masks: Floats  # (frames, strengths, patch rows, patch columns): a weight on a signal, else 0
    cell_spread: float


class AnomalySynthesizer:
    """Cells here are power over the normal floor, so that noise is 1."""

    def __init__(
        self,
        normal: RelativeCells,
        continues: Bools,
        geometry: Geometry,
        rng: Rng,
        *,
        adds_sweeps: bool = True,
    ) -> None:
        """`continues` says which frames run on into the next without a break."""
        self._rows, self._continues = normal.reshape(-1, COLUMNS), continues
        self._rng, self._spread = rng, geometry.cell_spread
        self._noise_top = geometry.noise_top
        # Each channel is drawn as often as any other, however seldom it is used.
        is_busy = normal.mean(axis=1) > _BUSY
        self._misplaced_share = np.interp(is_busy.mean(), _BUSY_SHARES, _MISPLACED_SHARES)
        self._sweep_share = np.interp(is_busy.mean(), _BUSY_SHARES, _SWEEP_SHARES) * adds_sweeps
        self._rarities = np.cumsum((is_busy / np.maximum(1, is_busy.sum(axis=0))).max(axis=1))
        self._noise_texture = noise_texture(geometry)

    def batch(self, size: int) -> Batch:
        rng = self._rng
        clean = np.stack([self._varied() for _ in range(size)])
        masks = np.zeros((size, len(STRENGTHS_DB), ROWS // PATCH, COLUMNS // PATCH), np.float32)
        shown = clean.copy()
        for index in range(size):
            for _ in range(rng.integers(_MOST_ANOMALIES + 1)):
                is_misplaced = rng.random() < self._misplaced_share
                add = self._add_misplaced_traffic if is_misplaced else self._add_signal
                add(shown[index], masks[index])
            if rng.random() < _TAIL_SHARE:
                blank = rng.integers(1, ROWS)
                shown[index, blank:] = clean[index, blank:] = 1
                masks[index, :, -(-blank // PATCH) :] = 0
        return Batch(shown, clean, masks, self._spread)

    def _pick(self, *, with_traffic: bool = False) -> FrameCells:
        """From any row on, and backward in time as often as forward."""
        rng = self._rng
        frame = rng.integers(len(self._continues))
        if self._rarities[-1] and with_traffic:
            frame = np.searchsorted(self._rarities, rng.random() * self._rarities[-1])
        first = frame * ROWS + rng.integers(ROWS) * self._continues[frame]
        return self._rows[first : first + ROWS][:: 1 if rng.random() < 0.5 else -1]

    def _varied(self) -> FrameCells:
        """Normal traffic, perhaps busier or louder."""
        rng, noise_top = self._rng, self._noise_top
        cells = self._pick() * np.float32(1 + rng.normal(0, _LEVEL_SIGMA))
        _add_traffic(cells, cells, noise_top, 2 ** rng.normal(0, _TRAFFIC_SIGMA_OCTAVES) - 1)
        while rng.random() < _BUSIER_SHARE:
            other = self._pick().copy()
            _add_traffic(cells, other, noise_top, 2 ** rng.normal(0, _TRAFFIC_SIGMA_OCTAVES))
        return cells

    def _add_signal(self, cells: FrameCells, masks: Floats) -> None:
        rng = self._rng
        is_brief = rng.random() < _BRIEF_SHARE
        length = (
            log_uniform(rng, 1, _BRIEF_ROWS) if is_brief else rng.uniform(_BRIEF_ROWS, _MOST_ROWS)
        )
        length = min(ROWS, round(length))
        width = log_uniform(
            rng, _LEAST_COLUMNS, _MOST_COLUMNS if rng.random() < 0.5 else _NARROW_COLUMNS
        )
        is_sweep = rng.random() < self._sweep_share
        if is_sweep:
            width = log_uniform(rng, _LEAST_COLUMNS, _NARROW_COLUMNS / 2)
        path, keying = self._path(length, width, may_stand=not is_sweep), self._keying(length)
        swept = np.maximum(1, width + np.abs(np.diff(path)))
        density = keying / swept
        if not density.any():
            return
        density /= density.max()
        area = float(np.sum(density**2 * swept))
        faintest = self._spread * max(_MATCHED_SIGMAS / math.sqrt(area), _LEAST_CELL_SIGMAS)
        strongest = _FAINT_RANGE * faintest if rng.random() < _FAINT_SHARE else _STRONGEST
        strength = log_uniform(rng, faintest, strongest)
        if is_sweep:
            strength = log_uniform(rng, *_SWEEP_STRENGTHS)
        skirt = log_uniform(rng, *_SKIRTS) if rng.random() < 0.5 else 0.0
        first = int(rng.integers(ROWS - length + 1))
        covered = np.zeros(masks.shape[1:], np.float32)
        flicker = crop(rng, self._noise_texture) if rng.random() < 0.5 else self._noise_texture[:0]
        paint(
            cells, covered, first, path, density * np.float32(strength), width, skirt,
            rng.random() < 0.5, flicker, crop(rng, self._noise_texture),
        )  # fmt: skip
        _add_to_masks(masks, covered, strength, area)

    def _add_misplaced_traffic(self, cells: FrameCells, masks: Floats) -> None:
        """Move a piece of the site's own traffic to where it does not belong.

        A foreign device is often of the same make as a local one, and differs only in that.
        """
        rng = self._rng
        length = PATCH * rng.integers(_LEAST_MISPLACED_PATCHES, ROWS // PATCH + 1)
        traffic = np.maximum(
            self._pick(with_traffic=True)[:length] - np.float32(self._noise_top), 0
        )
        spectrum = traffic.mean(axis=0)
        peak_column = int(spectrum.argmax())
        if spectrum[peak_column] < self._noise_top:
            return
        traffic = np.roll(traffic, rng.integers(COLUMNS) - peak_column, axis=1)
        patches = traffic.reshape(length // PATCH, PATCH, -1, PATCH).max(axis=1).max(axis=2)
        core = patches > _CORE_SHARE * patches.max()
        strength = log_uniform(rng, _MISPLACED_OVER_NOISE * self._noise_top, _STRONGEST_MISPLACED)
        first = rng.integers(ROWS // PATCH - len(core) + 1)
        cells[first * PATCH : first * PATCH + length] += traffic * np.float32(
            strength / patches.max()
        )
        covered = np.zeros(masks.shape[1:], np.float32)
        covered[first : first + len(core)] = core
        _add_to_masks(masks, covered, strength / 2, PATCH**2 * int(core.sum()) / 2)

    def _path(self, length: int, width: float, *, may_stand: bool) -> Floats:
        """(length + 1,): the centre, in columns, as each row starts and as the last ends."""
        rng, margin = self._rng, min(width, COLUMNS) / 4
        centre = rng.uniform(margin, COLUMNS - margin)
        if rng.random() < _UPRIGHT_SHARE and may_stand:
            return np.full(length + 1, centre)
        turn_count = 0 if rng.random() < _STRAIGHT_SHARE else rng.integers(1, _MOST_TURNS + 1)
        turns = rng.uniform(0, length, turn_count)
        knots, reach = np.sort([0, length, *turns]), rng.uniform(2, COLUMNS / 2)
        places = np.clip(centre + rng.uniform(-reach, reach, len(knots)), 0, COLUMNS)
        return np.interp(np.arange(length + 1), knots, places)

    def _keying(self, length: int) -> Floats:
        """(length,): the share of each row that the signal is on for."""
        rng = self._rng
        if rng.random() < _UNKEYED_SHARE:
            return np.ones(length)
        period, duty = log_uniform(rng, *_KEYING_ROWS), rng.uniform(*_DUTIES)
        cycles = np.arange(length + 1) / period + rng.uniform(0, duty)
        time_on = np.floor(cycles) * duty + np.minimum(cycles % 1, duty)
        return np.round(np.diff(time_on) * period, 3)


def _add_to_masks(masks: Floats, covered: Floats, strength: float, area_cells: float) -> None:
    weight = np.float32(min(_MOST_WEIGHT, _UNWEIGHTED_SIDE_CELLS / math.sqrt(area_cells)))
    for marked, (low_db, high_db) in zip(masks, STRENGTHS_DB, strict=True):
        if low_db < 10 * math.log10(strength) < high_db:
            np.maximum(marked, covered * weight, out=marked)


@kernel
def _add_traffic(cells: Floats, other: Floats, noise_top: float, gain: float) -> None:
    top, factor = np.float32(noise_top), np.float32(gain)
    for row in range(ROWS):
        for column in range(COLUMNS):
            cells[row, column] += factor * max(other[row, column] - top, np.float32(0))

"""Finding and measuring the signals that made a frame's score high."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Band, Finding, overlap
from bandwatch.anomaly.features.floor import trust_in_floor
from bandwatch.anomaly.features.frames import Frame
from bandwatch.anomaly.features.geometry import PATCH, ROWS
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import decibels

_MOST_FINDINGS = 12  # of each kind, in one frame
_BRIDGE_PATCHES = 8  # how long traffic may hide a signal


class Locator:
    """Works in rows and bins of one frame, as slices, and gives findings in samples and hertz."""

    def __init__(self, model: Model, frame: Frame, level_db: float, rebuilt: Floats | None) -> None:
        """`rebuilt` is the amplitude over the floor that the VAE holds to be normal traffic."""
        self._model, self._frame, self._level_db = model, frame, np.array([level_db], np.float32)
        self._geometry = model.tuning.geometry
        self._floor = 10 ** ((model.floor.floor_db + self._level_db) / 10)
        self._patch_bins = PATCH * self._geometry.bins_per_column
        self._cells = np.nan_to_num(
            model.floor.relative(frame.cells[None], self._level_db)[0], nan=1
        )
        self._traffic = np.ones_like(self._cells) if rebuilt is None else rebuilt**2

    def findings(
        self,
        floor_db: Floats,
        score_deviation: Callable[[float], float],
        log_odds: Floats,
        score_patches: Callable[[Bools], float],
    ) -> list[Finding]:
        """Steady signals come from the floor, and the rest from the patches that the VAE marks."""
        marked = log_odds.max(axis=0) > min(-1, log_odds.max() - 1)
        steady, passing = [], []
        for bins, score, vanished in self._floor_bands(floor_db.copy(), score_deviation):
            if self._is_side_effect(floor_db, bins):
                passing += [] if vanished else [self._upright(slice(0, ROWS), bins, score)]
            elif vanished:
                steady.append(self._vanished(floor_db, bins, score))
            elif (finding := self._upright(slice(0, ROWS), bins, score)).steady:
                steady.append(finding)
                first = max(0, bins.start // self._patch_bins - 1)
                marked[:, first : bins.stop // self._patch_bins + 2] = False
            else:
                passing.append(finding)
        scored = [(patches, score_patches(patches)) for patches in _tracks(marked)]
        least = min(LOWEST_THRESHOLD, max((score for _, score in scored), default=0))
        least = LOWEST_THRESHOLD if steady or passing else least
        bursts = [self._burst(patches, score) for patches, score in scored if score >= least]
        # A faint burst lifts the floor too, but the VAE knows its outline better.
        unmarked = [f for f in passing if all(overlap(f.band, b.band) <= 0 for b in bursts)]
        return steady + bursts + unmarked

    def strongest_band(self) -> Finding:
        """For a method that scores a frame as a whole: the band that stands highest."""
        excess = np.nan_to_num(self._frame.power / self._floor, nan=1).mean(axis=0) - 1
        return self._upright(slice(0, ROWS), _plateau(excess, int(excess.argmax())), 0)

    def _floor_bands(
        self, floor_db: Floats, score_deviation: Callable[[float], float]
    ) -> Iterator[tuple[slice, float, bool]]:
        normal = self._model.floor
        expected_db = normal.floor_db + self._level_db
        trust = trust_in_floor(self._frame.cells[None], floor_db[None], self._geometry)
        for _ in range(_MOST_FINDINGS):
            deviations = normal.deviations(floor_db[None], self._level_db, trust)[0]
            scale, centre = divmod(int(np.abs(deviations).argmax()), len(floor_db))
            deviation = float(deviations[scale, centre])
            if (score := score_deviation(abs(deviation))) < LOWEST_THRESHOLD:
                return
            sign = np.sign(deviation)
            excess = 10 ** (sign * (floor_db - expected_db) / 10) - 1
            bins = _plateau(excess, centre, normal.width_bins(scale))
            yield bins, score, deviation < 0
            # Its skirts go with it, or they would be found next as signals of their own.
            skirts = _run_around(
                sign * deviations[min(scale, 2)] > 2, (bins.start + bins.stop) // 2
            )
            for taken in (bins, skirts, slice(max(0, centre - 2), centre + 3)):
                floor_db[taken] = expected_db[taken]

    def _is_side_effect(self, floor_db: Floats, bins: slice) -> bool:
        """Under a long burst the floor rests on few rows, and strays far without a cause."""
        usual = np.median(self._cells[:, self._columns(bins, 1)], axis=0).max()
        floor = np.max(10 ** (floor_db[bins] / 10) / self._floor[bins])
        return bool(usual > max(self._geometry.noise_top, 2 * floor))

    def _burst(self, patches: Bools, score: float) -> Finding:
        rows, columns = ndimage.find_objects(patches.astype(np.int8))[0]
        cell_rows = slice(rows.start * PATCH, rows.stop * PATCH)
        box = slice(columns.start * self._patch_bins, columns.stop * self._patch_bins)
        excess = self._spectrum(cell_rows, box, self._clearness(box)) - 1
        reach = self._geometry.bins_per_column
        centre = int(ndimage.uniform_filter1d(excess, 2 * reach).argmax())
        found = _plateau(excess, centre, 2 * reach)
        bins = slice(box.start + found.start, box.start + found.stop)
        middle = patches[rows, (bins.start + bins.stop) // 2 // self._patch_bins]
        if middle.sum() >= 0.7 * patches.any(axis=1).sum():
            return self._upright(cell_rows, bins, score)

        covered = patches[rows].repeat(PATCH, axis=0).repeat(self._patch_bins, axis=1)
        power = np.where(covered, np.nan_to_num(self._frame.power[cell_rows]), 0)
        power = power[covered.any(axis=1)]
        return Finding(
            *self._samples(cell_rows),
            self._band(slice(box.start + reach, box.stop - reach)),
            self._patch_band(patches[rows.start]),
            self._patch_band(patches[rows.stop - 1]),
            False,
            float(decibels(np.median(power.max(axis=1)))),
            float(decibels(np.median((power / self._floor).max(axis=1)))),
            score,
        )

    def _upright(self, rows: slice, bins: slice, score: float) -> Finding:
        """Measure a signal that keeps to one band, passing over the traffic that crosses it."""
        clearness = self._clearness(bins)
        power = np.nan_to_num(self._frame.power[:, bins], nan=0)
        excess = np.where(power[:, 0] > 0, (power / self._floor[bins]).mean(axis=1) - 1, 0)
        clear = clearness**-0.5 < np.maximum(self._geometry.noise_top, excess / 4)
        within = np.arange(ROWS)[rows]
        seen = within[clear[rows]] if clear[rows].any() else within
        # Whether it is there is judged over enough rows to lift it out of the noise.
        noise = 1.4 / np.sqrt(self._geometry.ffts_per_row * power.shape[1])
        middle = float(np.median(excess[seen]))  # which is no guide to a signal that is keyed
        typical = max(middle if middle > noise else float(np.mean(excess[seen])), 1e-6)
        span = int(np.clip((8 * noise / typical) ** 2, 1, len(seen)))
        present = seen[ndimage.uniform_filter1d(excess[seen], span) >= typical / 3]
        if len(present):
            # Rows that traffic hid, beyond the last in which it was seen, are given to it.
            first = rows.start if present[0] == seen[0] else int(present[0])
            last = rows.stop if present[-1] == seen[-1] else int(present[-1]) + 1
            rows, seen = slice(first, last), present
        is_line = power.shape[1] <= 4
        # A tone's power is shared between neighbouring bins; their sum does not depend on how.
        peaks = power[seen].sum(axis=1) / 1.5 if is_line else power[seen].max(axis=1)
        band = self._band(bins)
        return Finding(
            *self._samples(rows),
            band,
            band,
            band,
            rows.stop - rows.start >= 0.9 * ROWS,
            float(decibels(np.quantile(peaks, 0.75))),
            float(decibels(1 + typical)),
            score,
        )

    def _vanished(self, floor_db: Floats, bins: slice, score: float) -> Finding:
        band, expected_db = self._band(bins), self._model.floor.floor_db + self._level_db
        fall_db = min(-0.01, float(np.min(floor_db[bins] - expected_db[bins])))
        start, stop = self._frame.start, self._frame.stop
        return Finding(
            start, stop, band, band, band, True, float(floor_db[bins].max()), fall_db, score
        )

    def _clearness(self, bins: slice) -> Floats:
        """A weight for each row, which is low where normal traffic lies in a band."""
        return np.asarray(
            np.maximum(1, self._traffic[:, self._columns(bins, 0)].max(axis=1)) ** -2.0
        )

    def _columns(self, bins: slice, margin: int) -> slice:
        per_column = self._geometry.bins_per_column
        return slice(
            max(0, bins.start // per_column - margin), -(-bins.stop // per_column) + margin
        )

    def _spectrum(self, rows: slice, bins: slice, weights: Floats) -> Floats:
        relative = np.nan_to_num(self._frame.power[rows, bins] / self._floor[bins], nan=1)
        return np.asarray(weights[rows] @ relative / max(weights[rows].sum(), 1e-30))

    def _samples(self, rows: slice) -> tuple[int, int]:
        frame, row_samples = self._frame, self._geometry.row_samples
        start = min(frame.start + rows.start * row_samples, frame.stop - 1)
        return start, min(frame.start + rows.stop * row_samples, frame.stop)

    def _band(self, bins: slice) -> Band:
        offset_hz = self._model.tuning.offset_hz
        return offset_hz(bins.start - 0.5), offset_hz(bins.stop - 0.5)

    def _patch_band(self, marked: Bools) -> Band:
        columns = np.flatnonzero(marked) * self._patch_bins
        return self._band(slice(int(columns[0]), int(columns[-1]) + self._patch_bins))


def _plateau(excess: Floats, centre: int, span: int = 1) -> slice:
    """The run of bins around `centre` that a signal fills, gaps in a comb included."""
    near = slice(max(0, centre - span // 2), centre + span // 2 + 1)
    noise = 1.05 * float(np.median(np.abs(np.diff(excess)))) if len(excess) > 1 else 0
    if excess[near].max() > max(6 * noise, 3 * excess[near].mean()) and span < 32:
        centre = near.start + int(excess[near].argmax())
        near = slice(centre, centre + 1)
    run = near
    for _ in range(3):
        height = max(float(excess[run].mean()), 1e-6)
        edge = max(height / 10, min(height / 2, 2 * noise))
        limit = max(edge, 3 * noise)
        gains = np.clip(excess - edge, -limit, limit)
        before = np.cumsum(np.append(0, gains[:centre][::-1]))
        after = np.cumsum(np.append(0, gains[centre + 1 :]))
        run = slice(centre - int(before.argmax()), centre + 1 + int(after.argmax()))
    return run


def _run_around(held: Bools, centre: int) -> slice:
    breaks = np.flatnonzero(~held)
    before, after = breaks[breaks < centre], breaks[breaks > centre]
    return slice(before[-1] + 1 if len(before) else 0, after[0] if len(after) else len(held))


def _tracks(marked: Bools) -> list[Bools]:
    """Groups of marked patches. One that carries on where another left off is joined to it."""
    numbers, _ = ndimage.label(marked, np.ones((3, 3)))
    largest = np.argsort(-np.bincount(numbers.ravel())[1:], kind="stable")[: 2 * _MOST_FINDINGS]
    tracks: list[Bools] = []
    for number in sorted(largest):  # labelling goes by row, so this is in order of starting
        patches = numbers == number + 1
        earlier = next((track for track in tracks if _carries_on(track, patches)), None)
        if earlier is None:
            tracks.append(patches)
        else:
            earlier |= patches
    return tracks


def _carries_on(earlier: Bools, later: Bools) -> bool:
    end, start = np.flatnonzero(earlier.any(axis=1))[-1], np.flatnonzero(later.any(axis=1))[0]
    ending, starting = (np.flatnonzero(row)[[0, -1]] for row in (earlier[end], later[start]))
    gap, shift = start - end, -overlap(tuple(ending), tuple(starting))
    return bool(gap >= -2 and (shift <= 0 or (gap <= _BRIDGE_PATCHES and shift <= max(gap, 0) + 4)))

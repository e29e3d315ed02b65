"""Finding the signals that made a frame's score high, in its floor and in the VAE's marks."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.attribution import attribute
from bandwatch.anomaly.features.excess import pedestal, plateau
from bandwatch.anomaly.features.floor import trust_in_floor
from bandwatch.anomaly.features.geometry import PATCH, ROWS
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import run_around
from bandwatch.anomaly.features.shapes import PatchMask
from bandwatch.anomaly.methods.site_vae.reading_marks import reading_marks, with_readings
from bandwatch.anomaly.methods.site_vae.statistics import (
    FLOOR,
    NORMAL_LOG_ODDS,
    STRONG,
    SiteMaps,
    pooled,
)
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, Tail, fuse
from bandwatch.arrays import Bools
from bandwatch.dsp.bands import Band, overlap
from bandwatch.dsp.block import decibels
from bandwatch.dsp.converter import LIMITING_SHARE

_MOST_DETECTIONS = 12  # of each kind, in one frame
_NEAR_BEST_LOG_ODDS = 1  # where no patch is marked outright, those this near the best one are
_BRIDGE_PATCHES = 8  # how long traffic may hide a signal
_ONSET_PATCHES = 2  # by which one piece of a signal may start before the last has ended
_SWEEP_PATCHES = 4  # how far aside it may come out, beyond one patch for each that it was hidden
_SKIRT_SIGMAS = 2
_SKIRT_SCALE = 2  # skirts are followed at no coarser a width than the floor's third
_UPRIGHT_SHARE = 0.7  # of a burst's rows in which its middle is marked, unless it sweeps
_BUSY_RATIO = 2  # a column's median this far over its floor means that it is mostly busy


class Locator:
    def __init__(
        self, meter: FrameMeter, maps: SiteMaps, index: int, tails: Sequence[Tail]
    ) -> None:
        self._meter, self._tails = meter, tails
        self._floor_db, self._log_odds = maps.floors_db[index], maps.log_odds[index]
        self._readings = reading_marks(meter, maps, index, tails)
        self._evidence, self._trespass = maps.evidence[index], maps.trespass[index]

    def detections(self) -> list[Detection]:
        """Steady signals come from the floor, and the rest from the patches that the VAE marks."""
        meter, least_odds = self._meter, self._log_odds.max() - _NEAR_BEST_LOG_ODDS
        marked = self._log_odds.max(axis=0) > min(NORMAL_LOG_ODDS, least_odds)
        steady, passing = [], []
        for bins, score, has_fallen in self._floor_bands():
            is_sound = not self._is_side_effect(bins)
            if has_fallen:
                # In a receiver that is limiting, what seems to have vanished is only pushed down.
                is_limiting = meter.frame.clipped_share > LIMITING_SHARE
                if is_sound and meter.normal_floor.has_signal(bins) and not is_limiting:
                    steady.append(meter.vanished(self._floor_db, bins, score))
            elif (detection := meter.upright(slice(0, ROWS), bins, score)).steady and is_sound:
                steady.append(detection)
                first = max(0, bins.start // self._meter.patch_bins - 1)
                marked[:, first : bins.stop // self._meter.patch_bins + 2] = False
            else:
                passing.append(detection)
        pulses, lines = self._readings
        scored = [(patches, self._score_patches(patches)) for patches in _groups(marked)]
        least = min(LOWEST_THRESHOLD, max((score for _, score in scored), default=0))
        least = LOWEST_THRESHOLD if steady or passing or pulses or lines else least
        bursts = [self._burst(patches, score) for patches, score in scored if score >= least]
        # A faint burst lifts the floor too, but the VAE knows its outline better.
        unmarked = [d for d in passing if all(overlap(d.band_hz, b.band_hz) <= 0 for b in bursts)]
        marks = with_readings(meter, steady + bursts + unmarked, pulses, lines)
        marks = marks or [meter.strongest_band()]
        found = attribute(meter, marks, self._score_box, self._trespass)
        return [each for each in found if not meter.is_moved_line(each)]

    def _score_box(self, rows: slice, bins: slice) -> float:
        """Of a strong signal alone, since a faint one may lie under it."""
        evidence, patches = np.zeros_like(self._evidence[:1]), self._meter.patches(rows, bins)
        evidence[0][patches] = self._evidence[STRONG][patches]
        score = self._tails[STRONG].score(pooled(evidence))
        return float(fuse(score, len(self._tails))[0])

    def _score_patches(self, patches: PatchMask) -> float:
        statistics = pooled(self._evidence * patches)
        scores = [tail.score(each) for tail, each in zip(self._tails, statistics, strict=False)]
        return float(fuse(np.asarray(np.max(scores)), len(self._tails)))

    def _floor_bands(self) -> Iterator[tuple[slice, float, bool]]:
        """The bins of each rise or fall, clearest first, with its score and whether it fell."""
        meter, floor_db = self._meter, self._floor_db.copy()
        normal, expected_db = meter.normal_floor, meter.expected_db
        trust = trust_in_floor(meter.frame.cells[None], floor_db[None], meter.geometry)
        for _ in range(_MOST_DETECTIONS):
            deviations = normal.deviations(floor_db[None], meter.level_db, trust)[0]
            scale, centre = divmod(int(np.abs(deviations).argmax()), len(floor_db))
            deviation = float(deviations[scale, centre])
            score = float(
                fuse(self._tails[FLOOR].score(np.array(abs(deviation))), len(self._tails))
            )
            if score < LOWEST_THRESHOLD:
                return
            sign = np.sign(deviation)
            excess = 10 ** (sign * (floor_db - expected_db) / 10) - 1
            bins = plateau(excess, centre, normal.width_bins(scale))
            yield bins, score, deviation < 0
            # Its skirts go with it, or they would be found next as signals of their own.
            is_raised = sign * deviations[min(scale, _SKIRT_SCALE)] > _SKIRT_SIGMAS
            skirts = run_around(is_raised, (bins.start + bins.stop) // 2)
            main_lobe = slice(max(0, centre - 2), centre + 3)
            under = pedestal(excess, bins)
            for taken in (bins, main_lobe) if under else (bins, skirts, main_lobe):
                floor_db[taken] = expected_db[taken] + sign * decibels(1 + under)

    def _is_side_effect(self, bins: slice) -> bool:
        """Under a long burst the floor rests on few rows, and strays far without a cause."""
        meter = self._meter
        usual = np.median(meter.relative_cells[:, meter.columns(bins, 1)], axis=0).max()
        floor = np.max(10 ** (self._floor_db[bins] / 10) / meter.expected_power[bins])
        return bool(usual > max(meter.geometry.noise_top, _BUSY_RATIO * floor))

    def _burst(self, patches: PatchMask, score: float) -> Detection:
        meter, reach = self._meter, self._meter.geometry.bins_per_column
        rows, columns = (slice(int(at.min()), int(at.max()) + 1) for at in patches.nonzero())
        cell_rows = slice(rows.start * PATCH, rows.stop * PATCH)
        box = slice(columns.start * self._meter.patch_bins, columns.stop * self._meter.patch_bins)
        excess = meter.relative_spectrum(cell_rows, box) - 1
        centre = int(ndimage.uniform_filter1d(excess, 2 * reach).argmax())
        found = plateau(excess, centre, 2 * reach)
        bins = slice(box.start + found.start, box.start + found.stop)
        middle = patches[rows, (bins.start + bins.stop) // 2 // self._meter.patch_bins]
        if middle.sum() >= _UPRIGHT_SHARE * patches.any(axis=1).sum():
            return meter.upright(cell_rows, bins, score)

        covered = patches[rows].repeat(PATCH, axis=0).repeat(self._meter.patch_bins, axis=1)
        power = np.where(covered, np.nan_to_num(meter.frame.power[cell_rows]), 0)
        power = power[covered.any(axis=1)]
        return Detection(
            *meter.samples(cell_rows),
            meter.band_hz(slice(box.start + reach, box.stop - reach)),
            self._marked_band_hz(patches[rows.start]),
            self._marked_band_hz(patches[rows.stop - 1]),
            False,
            float(decibels(np.median(power.max(axis=1)))),
            float(decibels(np.median((power / meter.expected_power).max(axis=1)))),
            score,
        )

    def _marked_band_hz(self, patch_row: Bools) -> Band:
        firsts = np.flatnonzero(patch_row) * self._meter.patch_bins
        return self._meter.band_hz(slice(int(firsts[0]), int(firsts[-1]) + self._meter.patch_bins))


def _groups(marked: PatchMask) -> list[PatchMask]:
    """Connected patches. A group that carries on where another left off is joined to it."""
    numbers, _ = ndimage.label(marked, np.ones((3, 3)))
    largest = np.argsort(-np.bincount(numbers.ravel())[1:], kind="stable")[: 2 * _MOST_DETECTIONS]
    groups: list[PatchMask] = []
    for number in sorted(largest):  # labelling goes by row, so this is in order of starting
        patches = numbers == number + 1
        earlier = next((group for group in groups if _carries_on(group, patches)), None)
        if earlier is None:
            groups.append(patches)
        else:
            earlier |= patches
    return groups


def _carries_on(earlier: PatchMask, later: PatchMask) -> bool:
    end, start = np.flatnonzero(earlier.any(axis=1))[-1], np.flatnonzero(later.any(axis=1))[0]
    ending, starting = (np.flatnonzero(row)[[0, -1]] for row in (earlier[end], later[start]))
    gap, shift = start - end, -overlap(tuple(ending), tuple(starting))
    has_swept = gap <= _BRIDGE_PATCHES and shift <= max(gap, 0) + _SWEEP_PATCHES
    return bool(gap >= -_ONSET_PATCHES and (shift <= 0 or has_swept))

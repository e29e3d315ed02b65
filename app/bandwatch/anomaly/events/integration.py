"""Carriers too faint for any one frame, found by averaging over seconds and minutes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.stuck import StuckTransmitters
from bandwatch.anomaly.features.geometry import LINE_BINS
from bandwatch.anomaly.features.lines import measure_line
from bandwatch.anomaly.features.normal_lines import (
    CLEAR_SPREADS,
    MOVING_BINS,
    RESIDUAL_LIMIT,
    NormalLines,
)
from bandwatch.anomaly.features.occupancy import NormalOccupancy
from bandwatch.anomaly.features.shapes import FloorDb
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.scores import FrameLines, FrameScores
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD
from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.dsp.bands import width
from bandwatch.dsp.converter import DISTORTING_SHARE
from bandwatch.dsp.kernel import kernel

_STEP_S, _LEAST_STEP_FRAMES = 0.25, 4  # between looks
_OCTAVES = 10  # the longest average is 2 ** _OCTAVES steps, some four minutes
_LEAST_STEPS = 3
_MARGIN = 1.15  # on every standard deviation, since real spectra are not quite Gaussian
_HALF_SIGMAS = 2  # that each half of an average must show, or it was a burst
_GONE_LOG_ODDS = 2  # by which a later average must favour its absence, for it to have ended
_MOST_LINES = 32
_MOVED_SHARE = 0.6  # of its height, which a line close by must have lost
_NEIGHBOURS = 64  # on each side
_PLAIN_SCORE = 10  # beyond which a score grows slowly, to stay under those of strong signals

# What is found in single frames is left out, with its sidebands and its image.
_FOUND_DB, _SPLATTERING_DB, _SIDEBAND_WIDTHS, _SIDEBAND_BINS = 6, 13, 1, 8


def leave_out(
    lines: FrameLines, frame: int, found: Detection, tuning: Tuning, *, is_allowed: bool
) -> None:
    """Keep out of the averages whatever a signal that this frame holds may have put in them."""
    residuals, occupancy = lines.residuals[frame], lines.occupancy[frame]
    is_splattering = found.above_normal_db > _SPLATTERING_DB
    if is_splattering and not found.steady:
        residuals[:] = 0
    elif is_allowed or found.above_normal_db > _FOUND_DB:
        residuals[_beside(found, tuning, len(residuals))] = 0
    is_caused = is_splattering | _beside(found, tuning, len(occupancy))
    occupancy[is_caused & (occupancy == 1)] = np.nan


def _beside(found: Detection, tuning: Tuning, count: int) -> Bools:
    """Which of so many places across the band its sidebands and its image reach."""
    offsets_hz = tuning.offset_hz(0) + np.linspace(0, width(tuning.band_hz), count, False)
    reach_hz = (_SIDEBAND_WIDTHS + 0.5) * width(found.band_hz) + _SIDEBAND_BINS * tuning.bin_hz
    middle_hz = sum(found.band_hz) / 2 - (tuning.center_frequency_hz or 0)
    return np.asarray(np.abs(np.abs(offsets_hz) - abs(middle_hz)) < reach_hz)


class Integrator:
    """Takes scores in order, in pieces of any size, and adds detections to them.

    It keeps running sums since a few earlier times, two for each octave of age, so a step costs
    the same however long it has run.
    """

    def __init__(
        self, tuning: Tuning, floor_db: FloorDb, normal: NormalLines, occupancy: NormalOccupancy
    ) -> None:
        self._tuning, self._floor_db, self._normal = tuning, floor_db, normal.envelope
        self._step_frames = max(_LEAST_STEP_FRAMES, round(_STEP_S / tuning.frame_s))
        self._slow_variance = normal.wander**2
        rows, bins = 2 * _OCTAVES, len(normal.wander)
        # Of limited residuals, to detect by; and to measure by, of whole ones and of their number.
        self._sums = np.zeros((3, rows, bins), np.float32)
        self._pending, self._pending_count = np.zeros((3, bins), np.float32), 0
        self._counts, self._starts = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self._stuck = StuckTransmitters(tuning, occupancy, self._step_frames)
        self._steps, self._unbroken_since, self._position = 0, 0, -1

    def add(self, scores: FrameScores) -> FrameScores:
        if scores.lines is None:
            return scores
        detections: list[Detection] = []
        rows = scores.frames[["start", "stop", "level_db", "clipped_share", "follows_gap"]].tolist()
        for row, residuals, floor_db, occupancy in zip(rows, *scores.lines, strict=True):
            start, stop, level_db, clipped_share, follows_gap = row
            if follows_gap or start != self._position:
                self._unbroken_since = start
                self._stuck.start_afresh()
            self._position, is_clipped = stop, clipped_share > DISTORTING_SHARE
            detections += [found for found in scores.detections if start <= found.start < stop]
            detections += self._stuck.add((start, stop), level_db, floor_db, occupancy, is_clipped)
            if not is_clipped and self._take(residuals):
                detections += self._look(start, stop, level_db)
        return FrameScores(scores.frames, detections)

    def _take(self, residuals: Floats) -> bool:
        """Whether that completes a step."""
        self._pending_count += _add_residuals(residuals, self._pending)
        return self._pending_count == self._step_frames

    def _look(self, start: int, stop: int, level_db: float) -> list[Detection]:
        self._sums += self._pending[:, None]
        self._counts += self._pending_count
        self._pending[:], self._pending_count = 0, 0
        found = list(filter(None, map(self._stuck.checked, self._lines(start, stop, level_db))))
        self._steps += 1
        octave = min((self._steps & -self._steps).bit_length(), _OCTAVES) - 1
        row = 2 * octave + (self._steps >> min(octave + 1, _OCTAVES - 1)) % 2
        self._sums[:, row], self._counts[row], self._starts[row] = 0, 0, stop
        return found

    def _lines(self, start: int, stop: int, level_db: float) -> Iterator[Detection]:
        counts = self._counts * (self._counts >= _LEAST_STEPS * self._step_frames)
        sigmas = _highest_sigmas(self._sums[0], counts, self._slow_variance)
        for _ in range(_MOST_LINES):
            place = int(sigmas.argmax())
            if self._score(highest := float(sigmas[place])) < LOWEST_THRESHOLD:
                return
            reach = 2 * len(sigmas) // len(self._floor_db) + 1
            sigmas[max(0, place - reach) : place + reach + 1] = 0
            if (row := self._lasting_row(place, counts)) is None:
                continue
            totals, heard = self._sums[1:, row]
            heights_db = totals / np.maximum(heard, 1) * self._normal.spread_db
            score = self._score(highest / self._unrest(row, place))
            if score >= LOWEST_THRESHOLD and not self._has_moved(heights_db, place):
                origin_hz, expected_db = (
                    self._tuning.center_frequency_hz or 0,
                    self._floor_db + level_db,
                )
                line = measure_line(
                    self._tuning, expected_db, (start, stop), origin_hz, heights_db, place
                )
                since = max(int(self._starts[row]), self._unbroken_since)
                yield replace(line, score=score, since=since)

    def _has_moved(self, heights_db: Floats, place: int) -> bool:
        """Whether it is one of the site's faint lines, which is missing from its own place."""
        reach = MOVING_BINS * len(heights_db) // len(self._floor_db)
        near, normal = slice(max(0, place - reach), place + reach + 1), self._normal
        own_db = (normal.usual_db - np.median(normal.usual_db)) * (
            normal.usual_db < CLEAR_SPREADS * normal.spread_db
        )
        return bool(np.minimum(own_db, -heights_db)[near].max() > _MOVED_SHARE * heights_db[place])

    def _lasting_row(self, place: int, counts: Ints) -> int | None:
        """The sum that shows it best, if it was there throughout that and still is."""
        sums, ages = self._sums[0, :, place], np.maximum(1, self._counts)
        slow = self._slow_variance[place]
        row = int(np.argmax(sums / np.sqrt(ages + ages**2 * slow) * (counts > 0)))
        is_later = ages < ages[row]
        level = sums[row] / ages[row]
        gone_log_odds = level * (level * ages / 2 - sums)
        if not is_later.any() or gone_log_odds[is_later].max() > _GONE_LOG_ODDS:
            return None
        half = int(np.where(is_later, np.abs(ages - ages[row] / 2), np.inf).argmin())
        halves = (sums[half], ages[half]), (sums[row] - sums[half], ages[row] - ages[half])
        return row if all(total > _HALF_SIGMAS * math.sqrt(age) for total, age in halves) else None

    def _unrest(self, row: int, place: int) -> float:
        """By how much more than expected its neighbours have moved too."""
        near = np.arange(max(0, place - _NEIGHBOURS), min(self._sums.shape[2], place + _NEIGHBOURS))
        near, count = near[np.abs(near - place) > LINE_BINS // 2], self._counts[row]
        sigmas = self._sums[0, row, near] / np.sqrt(count + count**2 * self._slow_variance[near])
        return max(1, float(np.sqrt(2 * np.mean(np.clip(sigmas, 0, RESIDUAL_LIMIT) ** 2))))

    def _score(self, sigmas: float) -> float:
        """As a frame's: minus log10 of the chance, in each frame, of so high a line anywhere."""
        trials = len(self._slow_variance) / self._step_frames
        log_chance = float(scipy.special.log_ndtr(-sigmas / _MARGIN)) / math.log(10)
        score = -log_chance - math.log10(trials)
        return min(score, _PLAIN_SCORE + math.log10(max(1, score - _PLAIN_SCORE)))


@kernel
def _add_residuals(residuals: Floats, sums: Floats) -> bool:
    """Gives whether the frame counts. What was left out of it is 0."""
    limited, whole, heard, limit = sums[0], sums[1], sums[2], np.float32(RESIDUAL_LIMIT)
    for i in range(len(residuals)):
        limited[i] += min(max(residuals[i], -limit), limit)
        whole[i] += residuals[i]
        heard[i] += np.float32(residuals[i] != 0)
    return bool(residuals.any())


@kernel
def _highest_sigmas(sums: Floats, counts: Ints, slow_variance: Floats) -> Floats:
    """(bins,): the most standard deviations by which any of the sums is over normal."""
    highest = np.zeros(sums.shape[1], np.float32)
    for row in range(len(sums)):
        count, totals = np.float32(counts[row]), sums[row]
        for i in range(len(highest) * (count > 0)):
            total = max(totals[i], np.float32(0))
            square = total * total / (count + count * count * slow_variance[i])
            highest[i] = square if square > highest[i] else highest[i]
    return np.sqrt(highest)

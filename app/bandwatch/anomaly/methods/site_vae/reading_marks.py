"""What the pulse and line statistics point to in a frame, and adding that to the VAE's marks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.excess import plateau
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.features.lines import measure_line
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import run_around
from bandwatch.anomaly.features.pulses import pulse_box
from bandwatch.anomaly.methods.site_vae.statistics import (
    LINE,
    PULSE,
    SiteMaps,
)
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, Tail, fuse
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import overlap, width

_MOST_PEAKS = 4  # of each reading
_SKIRT_SIGMAS = 2
_PULSE_PATCHES = 4  # in time, that the VAE may mark around a pulse


def reading_marks(
    meter: FrameMeter, maps: SiteMaps, index: int, tails: Sequence[Tail]
) -> tuple[list[Detection], list[Detection]]:
    """The pulses and the lines."""
    if not maps.residuals:
        return [], []
    pulses, lines = (
        _peaks(residuals[index], tails[statistic], len(tails))
        for residuals, statistic in zip(maps.residuals, (PULSE, LINE), strict=True)
    )
    heights_db = maps.line_heights_db[index]
    return (
        [_pulse(meter, place, score) for place, score in pulses],
        [_line(meter, heights_db, place, score) for place, score in lines],
    )


def with_readings(
    meter: FrameMeter, marks: list[Detection], pulses: list[Detection], lines: list[Detection]
) -> list[Detection]:
    brief = _PULSE_PATCHES * PATCH * meter.geometry.row_samples
    for pulse in pulses:
        # Patches are too coarse for a pulse, and cut a wide one into pieces.
        pieces = [mark for mark in marks if mark.length <= brief and _is_beside(mark, pulse)]
        if pieces:
            sharp = (each for each in (pulse, *pieces) if each.length <= pulse.length)
            fullest = max(sharp, key=lambda each: each.power_dbfs or -np.inf)
            score = max(each.score for each in (pulse, *pieces))
            marks = [*(mark for mark in marks if mark not in pieces), replace(fullest, score=score)]
        else:
            marks = _joined(marks, pulse)
    for line in lines:
        marks = _joined(marks, line)
    return marks


def _peaks(residuals: Floats, tail: Tail, statistic_count: int) -> Iterator[tuple[int, float]]:
    """Each place at which a reading is high enough, highest first, with its score."""
    left = residuals.copy()
    for _ in range(_MOST_PEAKS):
        place = int(left.argmax())
        if (score := float(fuse(tail.score(left[place]), statistic_count))) < LOWEST_THRESHOLD:
            return
        yield place, score
        left[run_around(left > _SKIRT_SIGMAS, place)] = 0


def _pulse(meter: FrameMeter, place: int, score: float) -> Detection:
    rows, columns = pulse_box(meter.relative_cells, place)
    reach, excess = meter.geometry.bins_per_column, meter.excess[rows].mean(axis=0)
    near = slice(columns.start * reach, columns.stop * reach)
    centre = near.start + int(ndimage.uniform_filter1d(excess, 2 * reach)[near].argmax())
    return meter.upright(rows, plateau(excess, centre, near.stop - near.start), score)


def _line(meter: FrameMeter, heights_db: Floats, place: int, score: float) -> Detection:
    span, origin_hz = (meter.frame.start, meter.frame.stop), meter.frame.origin_hz
    line = measure_line(meter.tuning, meter.expected_db, span, origin_hz, heights_db, place)
    return replace(line, score=score)


def _joined(marks: list[Detection], other: Detection) -> list[Detection]:
    """A mark that it meets has the better outline, and takes only its score."""
    for index, mark in enumerate(marks):
        if _is_beside(mark, other) and overlap(mark.band_hz, other.band_hz) > 0:
            raised = replace(mark, score=max(mark.score, other.score))
            return [*marks[:index], raised, *marks[index + 1 :]]
    return [*marks, other]


def _is_beside(one: Detection, other: Detection) -> bool:
    """At the same time, and no further apart than the wider is wide."""
    wider_hz = max(width(one.band_hz), width(other.band_hz))
    in_time = overlap((one.start, one.stop), (other.start, other.stop))
    return in_time > 0 and -overlap(one.band_hz, other.band_hz) < wider_hz

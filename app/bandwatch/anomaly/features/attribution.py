"""Giving each thing that a method has marked to the transmitter that caused it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.features.shapes import Spectrogram
from bandwatch.anomaly.features.transmissions import NOISE_TOP, Transmission, find_transmissions
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD
from bandwatch.arrays import Bools, dilated
from bandwatch.dsp.bands import overlap

TRESPASS_SCORE = 6.0  # over any usual threshold

_OVER_TRAFFIC = 3  # a signal with this many times the power of the site's own traffic is foreign
_LEFT_OVER = 0.4  # of a mark's power: with this much beyond every footprint, it is its own signal
_LEAST_LEFT = 0.1  # of its area, to tell that by
_LEAST_CLEAR_ROWS, _SPLATTER_DB = 8, 3  # to read a mark in, and find it lower by for that to stand
_CLIPPED_LEVEL = 1  # of the floor: what clipping can spread beyond its footprint
_LEAST_SIGMAS = 3.5  # over the noise, for a mark to have anything in it
_OWN_SIGNAL_DB = 8  # over a mark that it lies in, from which a signal is another one
_CLIPPING_PRODUCTS_DB = 10  # over the floor: a weaker signal may come of overdriven traffic
_LEVEL_ERROR = 0.4  # of the floor, by which clipping can make a frame's level read low


def attribute(
    meter: FrameMeter,
    marks: Sequence[Detection],
    score_box: Callable[[slice, slice], float],
    trespass: Bools,
) -> list[Detection]:
    """The strong signals, with the scores of the marks that they account for, and the other marks.

    `score_box` gives the method's score for some rows and bins. `trespass`, (COLUMNS,), is where
    any signal is foreign. A signal that scores 0 can still continue an event.
    """
    signals = find_transmissions(meter)
    own = {signal: _own_score(meter, signal, score_box, trespass) for signal in signals}
    # Too much gain makes the site's own traffic clip, which is named as a condition.
    is_overdriven = bool(meter.frame.clipped_share and meter.level_db[0] > DRIFT_DB)
    # Wide traffic covers whatever lies under it, so its footprint proves nothing.
    owners = [signal for signal in signals if own[signal] or is_overdriven or not signal.is_wide]
    if not owners:
        return list(marks)

    footprints, foreign = (
        reduce(np.add, (s.footprint for s in owners)),
        [s for s in owners if own[s]],
    )
    # A foreign signal unsettles the method, which then marks traffic and even bare noise.
    inherited, found = dict.fromkeys(owners, 0.0), []
    for mark in marks:
        if mark.has_vanished or _stands(meter, mark, footprints, is_unsettled=bool(foreign)):
            found.append(_measured_between(meter, mark, owners))
        else:
            owner = _owner(meter, mark, foreign or owners)
            inherited[owner] = max(inherited[owner], mark.score)
    for signal in sorted(owners, key=lambda signal: not inherited[signal]):
        score = max(inherited[signal], own[signal])
        covered = [other.bins for other in signals if other.lies_on(signal)]
        measured = meter.measure(
            signal.rows, signal.is_on, signal.bins, score, signal.tones, covered
        )
        if inherited[signal] or covered or not any(_is_within(measured, other) for other in found):
            found.append(replace(measured, is_familiar=not own[signal]))
    return [each for each in found if not (is_overdriven and _may_be_clipping(each, meter))]


def _own_score(
    meter: FrameMeter,
    signal: Transmission,
    score_box: Callable[[slice, slice], float],
    trespass: Bools,
) -> float:
    """0 if it fills one of the site's channels, or the method takes it for traffic."""
    score, columns = score_box(signal.rows, signal.bins), meter.columns(signal.bins, 0)
    if trespass[meter.columns(signal.tones[0], 0)].any():
        return max(score, TRESPASS_SCORE)
    heard, traffic = (c[signal.is_on, columns].sum() for c in (meter.relative_cells, meter.traffic))
    is_traffic = heard < _OVER_TRAFFIC * traffic or meter.normal_floor.is_channel(columns)
    return 0 if is_traffic or score < LOWEST_THRESHOLD else score


def _stands(
    meter: FrameMeter, mark: Detection, footprints: Spectrogram, *, is_unsettled: bool
) -> bool:
    """Whether it holds power that no footprint accounts for."""
    box = meter.box(mark)
    excess, footprint = meter.excess[box], footprints[box]
    left = excess[(footprint < 1) | (meter.smooth_excess[box] > footprint + NOISE_TOP)]
    if is_unsettled and meter.sigmas(left) < _LEAST_SIGMAS:
        return False
    if left.size == excess.size or mark.sweeps:  # a sweep fills little of its box
        return bool(left.size == excess.size or left.sum() > _LEFT_OVER * excess.sum())
    least = max(_LEFT_OVER * _level(mark), _CLIPPED_LEVEL * bool(meter.rails[box[0]].any()))
    return bool(left.size > _LEAST_LEFT * excess.size and left.mean() > least)


def _measured_between(meter: FrameMeter, mark: Detection, owners: list[Transmission]) -> Detection:
    """Its levels are read where the signals that splatter on it are off, if it is on there."""
    rows, bins = box = meter.box(mark)
    is_clear = np.zeros(ROWS, bool)
    is_clear[rows] = True
    splattering = [signal for signal in owners if signal.footprint[box].max() > NOISE_TOP]
    for signal in splattering:
        is_clear &= ~dilated(signal.is_on)
    if mark.sweeps or mark.has_vanished or not splattering or is_clear.sum() < _LEAST_CLEAR_ROWS:
        return mark
    clear = meter.measure(rows, is_clear, bins, mark.score)
    if _level(clear) < _LEFT_OVER * _level(mark) or clear.peak_dbfs > mark.peak_dbfs - _SPLATTER_DB:
        return mark
    return replace(
        mark, peak_dbfs=clear.peak_dbfs, peak_hz=clear.peak_hz, power_dbfs=clear.power_dbfs
    )


def _owner(meter: FrameMeter, mark: Detection, suspects: list[Transmission]) -> Transmission:
    box = meter.box(mark)
    return max(
        suspects, key=lambda signal: np.minimum(signal.footprint[box], meter.excess[box]).sum()
    )


def _is_within(inner: Detection, outer: Detection) -> bool:
    return (
        overlap((inner.start, inner.stop), (outer.start, outer.stop)) > 0
        and overlap(inner.band_hz, outer.band_hz) > 0
        and inner.above_normal_db < outer.above_normal_db + _OWN_SIGNAL_DB
    )


def _may_be_clipping(found: Detection, meter: FrameMeter) -> bool:
    """A weak signal is believed only if it is also there while nothing clips."""
    rows, bins = meter.box(found)
    clear = meter.excess[rows, bins][~dilated(meter.rails > 0)[rows]]
    is_seen = meter.sigmas(clear - max(_LEFT_OVER * _level(found), _LEVEL_ERROR)) > _LEAST_SIGMAS
    return found.is_familiar or (found.above_normal_db < _CLIPPING_PRODUCTS_DB and not is_seen)


def _level(found: Detection) -> float:
    """As excess over the floor."""
    return float(10 ** (found.above_normal_db / 10) - 1)

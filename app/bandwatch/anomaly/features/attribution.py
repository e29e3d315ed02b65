"""Giving each thing that a method has marked to the transmitter that caused it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.features.measuring import LINE_BINS, FrameMeter
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.features.shapes import PatchMask
from bandwatch.anomaly.features.transmissions import (
    NOISE_TOP,
    Transmission,
    find_transmissions,
    smoothed,
)
from bandwatch.arrays import Bools
from bandwatch.dsp.bands import overlap, width
from bandwatch.dsp.converter import LIMITING_SHARE

_CLIPPING_PRODUCTS_DB = 3  # over the floor: a weaker signal may come of overdriven traffic
_OVER_TRAFFIC = 3  # a cell with this many times the power of the site's own traffic is foreign
_LEFT_OVER = 0.4  # of a mark's level: with this much outside every footprint, it is its own signal
_LEAST_OUTSIDE = 0.1  # of its area, to tell that by
_TOUCHED_BY_FOREIGN, _TOUCHED_BY_TRAFFIC = 0.25, 0.8  # of its patches, which a footprint must reach
_OWNED_SHARE = 0.6  # of its foreign cells, which the footprints must cover
_BESIDE_COLUMNS = 6  # over which the floor judges a row to be quiet
_SAME_WIDTH = 2  # the ratio within which a mark on a signal is of that signal
_OWN_SIGNAL_DB = 8  # over a mark that it lies in, from which a signal is another one
_SPLATTER_SCORE = 7  # that the clicks and skirts of plainly normal traffic can reach
_TRESPASS_SCORE = 6.0  # over any usual threshold


def attribute(
    meter: FrameMeter,
    marks: Sequence[Detection],
    score_box: Callable[[slice, slice], float],
    marked: PatchMask,
    trespass: Bools,
) -> list[Detection]:
    """Marks that strong signals account for become those signals, measured. The rest stand.

    `score_box` gives the method's score for some rows and bins, and `marked` is what its marks
    were drawn around. `trespass`, (COLUMNS,), is where any signal is foreign.
    """
    if (
        meter.frame.clipped_share > LIMITING_SHARE
    ):  # what seems to have vanished is only pushed down
        marks = [mark for mark in marks if mark.above_normal_db > 0]
    if not (signals := find_transmissions(meter)):
        return list(marks)
    # Too much gain makes the site's own traffic clip, which is named as a condition.
    is_overdriven = meter.frame.clipped_share and meter.level_db[0] > DRIFT_DB
    trespassers = [s for s in signals if trespass[meter.columns(s.tones[0], 0)].any()]
    foreign = [s for s in signals if s in trespassers or not any(_signs_of_traffic(meter, s))]
    # Wide traffic covers whatever lies under it, so its footprint proves nothing.
    owners = [s for s in signals if s in foreign or is_overdriven or not s.is_wide]
    if not owners:
        return list(marks)
    footprints = _Footprints(meter, signals, owners, marked)
    scores, standing = dict.fromkeys(owners, 0.0), []
    for mark in marks:
        if (owner := footprints.owner_of(mark, foreign)) is None:
            standing.append(mark)
            continue
        if owner not in foreign:  # a method is unsure of traffic that something foreign is near
            owner = next((s for s in foreign if _is_near(meter, s, mark)), owner)
        if (
            owner in foreign
            or mark.score > _SPLATTER_SCORE
            or not all(_signs_of_traffic(meter, owner))
        ):
            scores[owner] = max(scores[owner], mark.score)

    found, unmarked = standing, list[Detection]()
    for signal, inherited in scores.items():
        own = score_box(signal.rows, signal.bins) if signal in foreign else 0
        if score := max(inherited, own, _TRESPASS_SCORE * (signal in trespassers)):
            measured = meter.measure(signal.rows, signal.is_on, signal.bins, score, signal.tones)
            measured = replace(measured, is_familiar=signal not in foreign)
            (found if inherited else unmarked).append(measured)
    found += [each for each in unmarked if not any(_is_within(each, other) for other in found)]
    return [each for each in found if not (is_overdriven and _may_be_clipping(each, meter))]


class _Footprints:
    def __init__(
        self,
        meter: FrameMeter,
        signals: list[Transmission],
        owners: list[Transmission],
        marked: PatchMask,
    ) -> None:
        self._meter, self._owners, self._excess = meter, owners, smoothed(meter.excess)
        self._of_all = np.sum([signal.footprint for signal in signals], axis=0)
        self._of_owners = np.sum([signal.footprint for signal in owners], axis=0)
        patches = self._of_owners.reshape(len(marked), PATCH, marked.shape[1], -1)
        self._marked, self._touched = marked, ndimage.binary_dilation(patches.max(axis=(1, 3)) > 1)
        traffic = meter.traffic.repeat(meter.geometry.bins_per_column, axis=1)
        self._is_foreign = self._excess > np.maximum(NOISE_TOP, _OVER_TRAFFIC * traffic)

    def owner_of(self, mark: Detection, foreign: list[Transmission]) -> Transmission | None:
        if mark.above_normal_db < 0:
            # Beside a signal that starts or stops, the floor rests on few rows and may read low.
            return next((s for s in foreign if _starts_beside(self._meter, s, mark)), None)
        if same := next((signal for signal in self._owners if self._is_on(mark, signal)), None):
            return same
        box, level = self._meter.box(mark), 10 ** (mark.above_normal_db / 10) - 1
        excess, together = self._excess[box], self._of_owners[box]
        outside = self._of_all[box] < level
        if outside.mean() > _LEAST_OUTSIDE and excess[outside].mean() > _LEFT_OVER * level:
            return None
        cells = next((c for c in (self._is_foreign[box], excess > NOISE_TOP) if c.any()), ~outside)
        if not cells.any() or np.mean(excess[cells] <= together[cells] + NOISE_TOP) < _OWNED_SHARE:
            return None
        blamed = np.argmax([signal.footprint[box][cells] for signal in self._owners], axis=0)
        owner = self._owners[int(np.bincount(blamed).argmax())]
        least = _TOUCHED_BY_FOREIGN if owner in foreign else _TOUCHED_BY_TRAFFIC
        return owner if self._touched_share(box, mark) >= least else None

    def _touched_share(self, box: tuple[slice, slice], mark: Detection) -> float:
        """A faint signal shows in no single cell, but goes on where no footprint reaches."""
        patches = self._meter.patches(*box)
        marked, touched = self._marked[patches], self._touched[patches]
        return float(np.mean(touched[marked] if marked.any() and not mark.steady else touched))

    def _is_on(self, mark: Detection, signal: Transmission) -> bool:
        """Whether it has the band of one of the signal's tones, and the signal much of its time."""
        bands_hz, rows = map(self._meter.band_hz, signal.tones), self._meter.box(mark)[0]
        shared = overlap((rows.start, rows.stop), (signal.rows.start, signal.rows.stop))
        return 3 * shared > rows.stop - rows.start and any(
            _SAME_WIDTH * overlap(band_hz, mark.band_hz) >= max(width(band_hz), width(mark.band_hz))
            for band_hz in bands_hz
        )


def _signs_of_traffic(meter: FrameMeter, signal: Transmission) -> tuple[bool, bool]:
    """Whether the method took it for the site's own, and whether it fills a known channel."""
    columns = meter.columns(signal.bins, 0)
    heard = meter.relative_cells[signal.is_on, columns].sum()
    is_known = heard < _OVER_TRAFFIC * meter.traffic[signal.is_on, columns].sum()
    return bool(is_known), meter.normal_floor.is_channel(columns)


def _starts_beside(meter: FrameMeter, signal: Transmission, mark: Detection) -> bool:
    bins = meter.box(mark)[1]
    apart = -overlap((bins.start, bins.stop), (signal.bins.start, signal.bins.stop))
    return apart <= _BESIDE_COLUMNS * meter.geometry.bins_per_column and not signal.is_on.all()


def _is_near(meter: FrameMeter, signal: Transmission, mark: Detection) -> bool:
    band_hz = meter.band_hz(signal.bins)
    return overlap(band_hz, mark.band_hz) > -width(band_hz) and bool(
        signal.is_on[meter.box(mark)[0]].any()
    )


def _is_within(inner: Detection, outer: Detection) -> bool:
    return (
        overlap((inner.start, inner.stop), (outer.start, outer.stop)) > 0
        and overlap(inner.band_hz, outer.band_hz) > 0
        and inner.above_normal_db < outer.above_normal_db + _OWN_SIGNAL_DB
    )


def _may_be_clipping(found: Detection, meter: FrameMeter) -> bool:
    bins = meter.box(found)[1]
    is_carrier = found.steady and bins.stop - bins.start <= LINE_BINS
    return found.is_familiar or (not is_carrier and found.above_normal_db < _CLIPPING_PRODUCTS_DB)

"""Giving each thing that a method has marked to the transmitter that caused it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import reduce

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.geometry import CLICK_ROWS, PATCH, ROWS
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.features.shapes import PatchMask
from bandwatch.anomaly.features.transmissions import (
    NOISE_TOP,
    Transmission,
    find_transmissions,
)
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD
from bandwatch.arrays import Bools
from bandwatch.dsp.bands import overlap, width

_CLIPPING_PRODUCTS_DB = 10  # over the floor: a weaker signal may come of overdriven traffic
_LEVEL_ERROR = 0.4  # of the floor, by which clipping can make a frame's level read low
_OVER_TRAFFIC = 3  # a cell with this many times the power of the site's own traffic is foreign
_LEFT_OVER = 0.4  # of a mark's level: with this much outside every footprint, it is its own signal
_LEAST_OUTSIDE = 0.1  # of its area, to tell that by
_TOUCHED_BY_FOREIGN, _TOUCHED_BY_TRAFFIC = 0.25, 0.8  # of its patches, which a footprint must reach
_OWNED_SHARE = 0.6  # of its foreign cells, which the footprints must cover
_SAME_WIDTH = 2  # the ratio within which a mark on a signal is of that signal
_OWN_SIGNAL_DB = 8  # over a mark that it lies in, from which a signal is another one
_LEAST_SIGMAS = 3.5  # over the noise, for a mark to have anything in it
_SPLATTER_SCORE = 7  # that the clicks and skirts of plainly normal traffic can reach
TRESPASS_SCORE = 6.0  # over any usual threshold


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
    signals = find_transmissions(meter)
    own = {signal: score_box(signal.rows, signal.bins) for signal in signals}
    standings = {signal: _standing(meter, signal, own[signal], trespass) for signal in signals}
    # Too much gain makes the site's own traffic clip, which is named as a condition.
    is_overdriven = bool(meter.frame.clipped_share and meter.level_db[0] > DRIFT_DB)
    # Wide traffic covers whatever lies under it, so its footprint proves nothing.
    owners = {
        s: each
        for s, each in standings.items()
        if each.is_foreign or is_overdriven or not s.is_wide
    }
    if not owners:
        return list(marks)

    footprints = _Footprints(meter, signals, owners, marked)
    inherited, found = dict.fromkeys(owners, 0.0), []
    for mark in marks:
        if mark.above_normal_db < 0 or (owner := footprints.owner_of(mark)) is None:
            found.append(mark)
        elif owners[owner] is not _Standing.NORMAL or mark.score > _SPLATTER_SCORE:
            inherited[owner] = max(inherited[owner], mark.score)

    for signal in sorted(owners, key=lambda signal: not inherited[signal]):
        standing = owners[signal]
        if score := max(
            inherited[signal],
            own[signal] * standing.is_foreign,
            TRESPASS_SCORE * (standing is _Standing.TRESPASSER),
        ):
            measured = meter.measure(signal.rows, signal.is_on, signal.bins, score, signal.tones)
            if inherited[signal] or not any(_is_within(measured, other) for other in found):
                found.append(replace(measured, is_familiar=not standing.is_foreign))
    return [each for each in found if not (is_overdriven and _may_be_clipping(each, meter))]


class _Standing(IntEnum):
    """By how many signs there are that a signal is the site's own traffic."""

    TRESPASSER = -1  # it is where there never was any
    FOREIGN = 0
    DOUBTFUL = 1
    NORMAL = 2

    @property
    def is_foreign(self) -> bool:
        return self <= _Standing.FOREIGN


def _standing(meter: FrameMeter, signal: Transmission, score: float, trespass: Bools) -> _Standing:
    """One sign is that the method took it for traffic, and the other that it fills a channel."""
    if trespass[meter.columns(signal.tones[0], 0)].any():
        return _Standing.TRESPASSER
    columns = meter.columns(signal.bins, 0)
    rows = signal.rows
    is_sliver = rows.stop <= CLICK_ROWS or rows.start >= ROWS - CLICK_ROWS
    if is_sliver and meter.normal_floor.has_traffic(columns):
        return _Standing.NORMAL  # the end of a burst, which looks like a pulse to this frame
    heard = meter.relative_cells[signal.is_on, columns].sum()
    is_known = heard < _OVER_TRAFFIC * meter.traffic[signal.is_on, columns].sum()
    signs = int(is_known) + meter.normal_floor.is_channel(columns)
    # Hopping traffic shows neither sign, but the method has nothing against it.
    return _Standing(max(signs, score < LOWEST_THRESHOLD))


class _Footprints:
    def __init__(
        self,
        meter: FrameMeter,
        signals: list[Transmission],
        owners: dict[Transmission, _Standing],
        marked: PatchMask,
    ) -> None:
        self._meter, self._owners, self._excess = meter, list(owners), meter.smooth_excess
        self._foreign = [signal for signal, standing in owners.items() if standing.is_foreign]
        self._of_all = reduce(np.add, (signal.footprint for signal in signals))
        self._of_owners = reduce(np.add, (signal.footprint for signal in owners))
        patches = self._of_owners.reshape(len(marked), PATCH, marked.shape[1], -1)
        self._marked, self._touched = (
            marked,
            ndimage.binary_dilation(patches.max(axis=1).max(axis=2) > 1),
        )
        self._traffic = meter.traffic.repeat(meter.geometry.bins_per_column, axis=1)

    def owner_of(self, mark: Detection) -> Transmission | None:
        owner = self._cause_of(mark)
        if owner in self._foreign or not self._foreign:
            return owner
        # A foreign signal unsettles the method, which then marks traffic and even bare noise.
        if owner is None:
            return self._foreign[0] if self._is_empty(mark) else None
        rows = self._meter.box(mark)[0]
        return next((signal for signal in self._foreign if signal.is_on[rows].any()), owner)

    def _cause_of(self, mark: Detection) -> Transmission | None:
        if same := next((signal for signal in self._owners if self._is_on(mark, signal)), None):
            return same
        box, level = self._meter.box(mark), 10 ** (mark.above_normal_db / 10) - 1
        excess, together = self._excess[box], self._of_owners[box]
        outside = self._of_all[box] < level
        if outside.mean() > _LEAST_OUTSIDE and excess[outside].mean() > _LEFT_OVER * level:
            return None
        is_foreign = excess > np.maximum(NOISE_TOP, _OVER_TRAFFIC * self._traffic[box])
        cells = next((c for c in (is_foreign, excess > NOISE_TOP) if c.any()), ~outside)
        if not cells.any() or np.mean(excess[cells] <= together[cells] + NOISE_TOP) < _OWNED_SHARE:
            return None
        blamed = np.argmax([signal.footprint[box][cells] for signal in self._owners], axis=0)
        owner = self._owners[int(np.bincount(blamed).argmax())]
        least = _TOUCHED_BY_FOREIGN if owner in self._foreign else _TOUCHED_BY_TRAFFIC
        return owner if self._touched_share(box, mark) >= least else None

    def _is_empty(self, mark: Detection) -> bool:
        meter, box = self._meter, self._meter.box(mark)
        cells = self._of_all[box] < 1
        if not mark.steady:
            cells &= self._marked.repeat(PATCH, 0).repeat(meter.patch_bins, 1)[box]
        return abs(meter.sigmas(np.minimum(meter.excess[box][cells], NOISE_TOP))) < _LEAST_SIGMAS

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


def _is_within(inner: Detection, outer: Detection) -> bool:
    return (
        overlap((inner.start, inner.stop), (outer.start, outer.stop)) > 0
        and overlap(inner.band_hz, outer.band_hz) > 0
        and inner.above_normal_db < outer.above_normal_db + _OWN_SIGNAL_DB
    )


def _may_be_clipping(found: Detection, meter: FrameMeter) -> bool:
    """A weak signal is believed only if it is also there while nothing clips."""
    rows, bins = meter.box(found)
    clear = meter.excess[rows, bins][~ndimage.binary_dilation(meter.rails > 0)[rows]]
    level = 10 ** (found.above_normal_db / 10) - 1
    is_seen = meter.sigmas(clear - max(_LEFT_OVER * level, _LEVEL_ERROR)) > _LEAST_SIGMAS
    return found.is_familiar or (found.above_normal_db < _CLIPPING_PRODUCTS_DB and not is_seen)

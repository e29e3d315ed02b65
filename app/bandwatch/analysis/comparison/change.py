"""One change between two sides, and how it is measured."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from bandwatch.analysis.comparison.rises import View, is_over
from bandwatch.analysis.comparison.sides import Sides
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.block import decibels

_EDGE_SHARE, _CORE_SHARE = 0.01, 0.25  # of its highest bin's power: its band, and its level
_LINE_BINS = 8  # up to which a signal's level is its highest bin's, and not its average
_LEAST_DRIFT_BINS, _MOVED_SHARE = 4, 1 / 3  # of what it gained, that a place beside it must lose
_PROMINENT_DB = 2.0  # over what lies beside it, from which a side has a signal there
_SAME_SHAPE, _KEYED_DB = 0.8, 6  # a correlation; and by which its bursts stand over the usual peak


class Kind(StrEnum):
    NEW = "new"
    GONE = "gone"
    STRONGER = "stronger"
    WEAKER = "weaker"


class What(StrEnum):
    STEADY = "steady signal"
    INTERMITTENT = "intermittent signal"  # whose levels are its highest
    KEYED = "signal that is steady on one side only"  # whose levels are its means
    FLOOR = "noise floor"


@dataclass(frozen=True)
class Change:
    band_hz: Band
    center_hz: float
    before_db: float
    after_db: float
    change: Kind
    what: What
    on_share: float = 1.0  # of the blocks of its higher side

    @property
    def bandwidth_hz(self) -> float:
        return width(self.band_hz)

    @property
    def change_db(self) -> float:
        return self.after_db - self.before_db

    @property
    def is_rise(self) -> bool:
        return self.change in (Kind.NEW, Kind.STRONGER)


class Rise:
    """A run of bins in which one side is higher."""

    def __init__(
        self, sides: Sides, lower: View, higher: View, run: slice, is_steady: bool
    ) -> None:
        self._sides, self._lower, self._higher, self._is_steady = sides, lower, higher, is_steady
        self._low, self._high = (v.usual if is_steady else v.peak_power for v in (lower, higher))
        added = np.maximum(self._high[run] - self._low[run], np.finfo(np.float32).tiny)
        first, last = np.flatnonzero(added >= _EDGE_SHARE * added.max())[[0, -1]].tolist()
        self._bins, self._added = (
            slice(run.start + first, run.start + last + 1),
            added[first : last + 1],
        )
        self._is_core: Bools = self._added >= _CORE_SHARE * added.max()

    @property
    def has_drifted(self) -> bool:
        """Whether about as much has left the bins beside it as has come into these."""
        top, added = self._bins.start + int(self._added.argmax()), self._added
        reach = max(_LEAST_DRIFT_BINS, self._sides.drift_bins) + int(self._is_core.sum()) // 2
        low, high = (
            each[max(0, top - reach) : top + reach + 1] for each in (self._low, self._high)
        )
        lost = np.where(low > 2 * high, low - high, 0)
        return all(
            _MOVED_SHARE * gained <= gone <= gained / _MOVED_SHARE
            for gained, gone in ((added.sum(), lost.sum()), (added.max(), lost.max()))
        )

    def measured(self) -> Change:
        """With its levels as each side read them."""
        sides, added, frequencies_hz = (
            self._sides,
            self._added,
            self._sides.frequencies_hz[self._bins],
        )
        what = (
            What.INTERMITTENT
            if not self._is_steady
            else What.KEYED
            if self._is_keyed
            else What.STEADY
        )
        before_db, after_db = (
            self._level_db(
                {What.STEADY: side.usual_power, What.KEYED: side.mean_power}.get(
                    what, side.peak_power
                )
            )
            for side in (sides.before, sides.after)
        )
        kinds = (
            (Kind.NEW, Kind.STRONGER)
            if self._higher.side is sides.after
            else (Kind.GONE, Kind.WEAKER)
        )
        is_on = is_over(self._lower, self._higher, 0, self._bins)[:, self._is_core]
        return Change(
            (
                float(frequencies_hz[0] - sides.bin_hz / 2),
                float(frequencies_hz[-1] + sides.bin_hz / 2),
            ),
            float(np.average(frequencies_hz, weights=np.minimum(added, added.max() / 2))),
            before_db,
            after_db,
            kinds[what is What.KEYED or self._was_there],
            what,
            1.0 if self._is_steady else float(is_on.mean(axis=0).max()),
        )

    def _level_db(self, power: Floats) -> float:
        is_line = self._is_core.sum() <= _LINE_BINS
        bins = self._added == self._added.max() if is_line else self._is_core
        return float(decibels(power[self._bins][bins].mean()))

    @property
    def _around(self) -> slice:
        reach = max(_LINE_BINS // 2, len(self._added))
        return slice(max(0, self._bins.start - reach), self._bins.stop + reach)

    @property
    def _was_there(self) -> bool:
        """Whether the lower side has it too, and not merely the skirt of something else."""
        lower, around, bins = self._lower, self._around, self._bins
        beside = [
            part
            for part in (
                lower.usual[around.start : bins.start],
                lower.usual[bins.stop : around.stop],
            )
            if len(part)
        ]
        beside_db = min((float(decibels(np.median(part))) for part in beside), default=-np.inf)
        stands_out = self._level_db(lower.usual) > beside_db + _PROMINENT_DB
        has_it = lower.has_signal & stands_out | lower.has_traffic & (not self._is_steady)
        return bool(has_it[bins][self._is_core].mean() > 1 / 2)

    @property
    def _is_keyed(self) -> bool:
        """Whether the lower side has bursts of the same shape, and so may have the same source."""
        lower, around = self._lower, self._around
        usual_db = np.median(lower.peak_db[:, around], axis=0)
        bursts = np.maximum(lower.peak_power[around] - 10 ** (usual_db / 10), 0)
        steady = np.maximum(self._high[around] - self._low[around], 0)
        core = np.flatnonzero(self._is_core) + self._bins.start - around.start
        is_heard = np.median((lower.ever_db[around] - usual_db)[core]) > _KEYED_DB
        sizes = np.linalg.norm(bursts.astype(float)) * np.linalg.norm(steady.astype(float))
        return bool(is_heard and bursts.astype(float) @ steady > _SAME_SHAPE * sizes)

"""Comparing two stretches, and what must be said along with the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bandwatch.analysis.comparison.change import Change, Kind, What
from bandwatch.analysis.comparison.finding import find_changes
from bandwatch.analysis.comparison.floors import FLOOR_DB, Floors, floors_of, is_gain_known
from bandwatch.analysis.comparison.sides import Sides, Stretch, common_sides
from bandwatch.analysis.comparison.verdict import Verdict
from bandwatch.arrays import Bools
from bandwatch.progress import Progress, silent
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import format_frequency, format_hz, format_seconds, format_tuning

_NAMED_DRIFTS = 5
_UNEVEN_SHARE = 1 / 5  # of the band


@dataclass(frozen=True, eq=False)
class Comparison:
    sides: Sides
    changes: list[Change]  # by frequency
    undecided: list[Change]  # heard on one side alone, which may be chance
    floor_db: tuple[float, float]  # before and after, in the common RBW
    gain_db: float  # by which all levels moved together, which no change includes
    least_db: float  # the weakest steady signal that would be listed
    notices: list[str]

    @property
    def floor_change_db(self) -> float:
        return self.floor_db[1] - self.floor_db[0]

    @property
    def verdict(self) -> str:
        """One sentence, for someone who knows no RF."""
        is_guessed = not is_gain_known(self.sides)
        return str(Verdict(self.changes, self.undecided, self.gain_db, is_guessed, self.frequency))

    @property
    def basis(self) -> str:
        """How long each side was observed, and how weak a signal would have been seen."""
        sides, unit = self.sides, self.sides.unit
        before, after = (format_seconds(side.observed_s) for side in (sides.before, sides.after))
        return (
            f"It was observed for {before} before and {after} after, from "
            f"{' to '.join(map(self.frequency, sides.frequencies_hz[[0, -1]].tolist()))}. On a "
            f"quiet channel, a steady signal of {self.least_db:.0f} {unit} or more would have "
            f"been seen. The noise floor went from {self.floor_db[0]:.1f} to "
            f"{self.floor_db[1]:.1f} {unit} ({self.floor_change_db:+z.1f} dB), in an RBW of "
            f"{format_hz(sides.rbw_hz, digits=3)}."
        )

    def describe(self, change: Change) -> str:
        doubt = " (may be chance)" * (change in self.undecided)
        return (
            f"{change.change.capitalize()}{doubt}: {change.what} at "
            f"{self.frequency(change.center_hz)}, {format_hz(change.bandwidth_hz, digits=3)} wide, "
            f"from {change.before_db:.1f} to {change.after_db:.1f} {self.sides.unit}"
        )

    def frequency(self, frequency_hz: float) -> str:
        return format_frequency(frequency_hz, self.sides.bin_hz / 2)


def compare_stretches(before: Stretch, after: Stretch, progress: Progress = silent) -> Comparison:
    sides = common_sides(before, after, progress)
    floors, is_blind = floors_of(sides), _centres(sides)
    found = find_changes(sides, floors, is_blind)
    changes = found.changes
    if floor := _floor_change(sides, floors):
        changes = [floor, *(each for each in changes if not _is_part_of(floor, each))]
    return Comparison(
        sides,
        sorted(changes, key=lambda each: each.center_hz),
        sorted(found.undecided, key=lambda change: -abs(change.change_db)),
        (floors.before_db, floors.after_db),
        floors.gain_db,
        found.least_db,
        [*_notices(sides, floors.gain_db, is_blind), *_drifts(found.drifted)],
    )


def _floor_change(sides: Sides, floors: Floors) -> Change | None:
    """A floor need not follow the gain, since some of it is the converter's own noise."""
    low_db, high_db = sorted((0, floors.gain_db))
    if low_db - FLOOR_DB < floors.moved_db < high_db + FLOOR_DB:
        return None
    band_hz = float(sides.frequencies_hz[0]), float(sides.frequencies_hz[-1])
    kind = Kind.STRONGER if floors.moved_db > high_db else Kind.WEAKER
    return Change(band_hz, sum(band_hz) / 2, floors.before_db, floors.after_db, kind, What.FLOOR)


def _is_part_of(floor: Change, change: Change) -> bool:
    """A floor seldom moves evenly, and what is left over is wide and no larger."""
    return (
        change.is_rise == floor.is_rise
        and change.bandwidth_hz > _UNEVEN_SHARE * floor.bandwidth_hz
        and abs(change.change_db) < abs(floor.change_db) + FLOOR_DB
    )


def _centres(sides: Sides) -> Bools:
    """(bins,) where a radio's DC offset lies on one side and not the other."""
    stretches = sides.before.stretch, sides.after.stretch
    is_blind = np.zeros(len(sides.frequencies_hz), bool)
    keeping = [
        each for each in stretches if each.source.has_samples and each.source.holds(each.samples)
    ]
    if len(keeping) == 1 or len({each.tuned_hz for each in keeping}) > 1:
        for each in keeping:
            is_blind |= np.abs(sides.frequencies_hz - (each.tuned_hz or 0)) <= sides.rbw_hz
    return is_blind


def _notices(sides: Sides, gain_db: float, is_blind: Bools) -> Iterator[str]:
    before, after = sides.before.stretch, sides.after.stretch
    allowed = f"Changes are listed after allowing {gain_db:+.1f} dB for it."
    if None not in (before.gain_db, after.gain_db) and before.gain_db != after.gain_db:
        yield (
            f"The gain differs: {before.gain_db:g} dB before and {after.gain_db:g} dB after. "
            f"{allowed} For proof, measure both at one gain."
        )
    elif gain_db:
        yield f"The noise and the steady signals moved together, as if the gain differs. {allowed}"
    for each in (before, after):
        segments = each.source.segments_within(each.samples.start, each.samples.stop)
        if len({segment.gain_db for segment in segments}) > 1:
            yield f"The gain was changed during {each.source.name}, which can hide a change."
        if len({segment.center_frequency_hz for segment in segments}) > 1:
            yield f"{each.source.name} retunes. Only {format_tuning(each.tuned_hz)} is compared."
    if not before.is_tuned_as(after, sides.bin_hz):
        was, now = (
            " to ".join(format_hz(hz, digits=6) for hz in s.band_hz) for s in (before, after)
        )
        yield f"The tuning differs: {was} before and {now} after. Their overlap is compared."
    was, now = (format_hz(side.own_rbw_hz, digits=3) for side in (sides.before, sides.after))
    if was != now:
        common = format_hz(sides.rbw_hz, digits=3)
        yield f"The RBW differs: {was} before and {now} after. Both are compared at {common}."
    if before.source.hardware and after.source.hardware not in (None, before.source.hardware):
        yield f"The receiver differs: {before.source.hardware}, and then {after.source.hardware}."
    if before.levels.unit != after.levels.unit:
        yield f"The units differ: {before.levels.unit} before and {after.levels.unit} after."
    detectors = {
        s.source.grid.detector for s in (before, after) if isinstance(s.source, SpectraSource)
    }
    if len(detectors) > 1:
        yield "One was swept with the peak detector, which reads noise higher."
    if is_blind.any():
        yield "The radio's own centre is left out, since its DC offset is on one side only."


def _drifts(drifted: list[Change]) -> Iterator[str]:
    if places := [format_hz(c.center_hz, digits=7) for c in drifted if c.change_db > 0][
        :_NAMED_DRIFTS
    ]:
        yield f"What only drifted in frequency is not listed. It is now at {', '.join(places)}."

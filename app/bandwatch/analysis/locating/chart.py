"""What a map shows: a band's level along the track, bearings, and where they cross."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bandwatch.analysis.locating.bearings import Bearing, Crossing, crossing
from bandwatch.analysis.locating.ground import Ground
from bandwatch.analysis.trends import trends
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import Band
from bandwatch.progress import Progress, silent
from bandwatch.recordings.positions.log import PositionLog
from bandwatch.sources.source import Source
from bandwatch.sources.track import Position, Track
from bandwatch.units import Levels, format_hz

_EVEN_DB = 1.0  # within which no place is the strongest
_LEAST_RAY_M, _RAY_REACH = 200, 1.5  # of the distance to the crossing, or across all that is shown


@dataclass(frozen=True, eq=False)
class Trail:
    """In order of time. Where there was no fix, its places are NaN."""

    times_s: Floats = field(default_factory=lambda: np.zeros(0))
    places_deg: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    levels_db: Floats = field(default_factory=lambda: np.zeros(0))  # NaN where none was measured
    unit: str = "dB"
    band_hz: Band | None = None
    is_dated: bool = True

    @classmethod
    def of_track(cls, track: Track, levels_db: Floats | None = None) -> Self:
        """With a break wherever a fix ran out before the next came."""
        fixes = track.fixes
        times_s, places_deg = fixes["time_s"], np.c_[fixes["latitude_deg"], fixes["longitude_deg"]]
        levels_db = np.full(len(fixes), np.nan) if levels_db is None else levels_db
        late = np.flatnonzero(np.diff(times_s) > fixes["holds_s"][:-1]) + 1
        places_deg, levels_db = (np.insert(v, late, np.nan, 0) for v in (places_deg, levels_db))
        return cls(np.insert(times_s, late, times_s[late]), places_deg, levels_db)

    @classmethod
    def of_log(cls, log: PositionLog) -> Self:
        return replace(cls.of_track(log.track, log.levels_db), is_dated=log.is_dated)

    @classmethod
    def measured(
        cls,
        source: Source,
        samples: range,
        track: Track,
        band_hz: Band | None,
        levels: Levels,
        progress: Progress = silent,
    ) -> Self:
        """The band's mean power, as it would read at the first gain."""
        found = trends(source, samples, band_hz, progress=progress)
        segments = source.segments_within(samples.start, samples.stop)
        began_s = [source.clock_s(max(segment.start, samples.start)) for segment in segments]
        gains_db = np.array([segment.gain_db for segment in segments], float)
        moved_db = np.nan_to_num(gains_db - gains_db[0])
        moved_db = moved_db[np.maximum(np.searchsorted(began_s, found.times_s, "right") - 1, 0)]
        levels_db = levels.shift(found.band_dbfs - moved_db)
        places_deg = track.places_deg(found.times_s)
        low_hz, high_hz = np.clip(found.band_hz, *source.band_hz(samples.start)).tolist()
        band_hz = low_hz, high_hz
        return cls(found.times_s, places_deg, levels_db, levels.unit, band_hz, found.has_clock)

    @property
    def is_placed(self) -> Bools:
        return np.asarray(np.isfinite(self.places_deg[:, 0]))

    @property
    def stretches_deg(self) -> list[Floats]:
        """Each part of it in which the fix was kept."""
        parts = np.split(self.places_deg, np.flatnonzero(~self.is_placed))
        return [kept for part in parts if len(kept := part[np.isfinite(part[:, 0])])]

    @property
    def strongest(self) -> tuple[Position, float] | None:
        levels_db = np.where(self.is_placed, self.levels_db, np.nan)
        if np.isnan(levels_db).all():
            return None
        index = int(np.nanargmax(levels_db))
        return Position(*self.places_deg[index].tolist()), float(levels_db[index])


@dataclass(frozen=True, eq=False)
class Chart:
    trail: Trail = field(default_factory=Trail)
    bearings: Sequence[Bearing] = ()

    @cached_property
    def crossing(self) -> Crossing | None:
        return crossing(self.bearings)

    @cached_property
    def places_deg(self) -> Floats:
        """(places, 2) where the receiver has been."""
        taken = np.reshape([each.position for each in self.bearings], (-1, 2))
        return np.concatenate([self.trail.places_deg[self.trail.is_placed], taken])

    @property
    def ground(self) -> Ground:
        return Ground(Position(*self.places_deg[0].tolist()))

    @property
    def rays_deg(self) -> list[Floats]:
        """For each bearing, its place and a point well along it."""
        ground, rays = self.ground, []
        shown_deg = np.array([self.crossing.position]) if self.crossing else self.places_deg
        for bearing in self.bearings:
            start_m = ground.metres(np.array(bearing.position))
            reach_m = _RAY_REACH * np.linalg.norm(ground.metres(shown_deg) - start_m, axis=1).max()
            length_m = reach_m if self.crossing else max(reach_m, _LEAST_RAY_M)
            rays.append(ground.degrees(np.array([start_m, start_m + length_m * bearing.direction])))
        return rays

    @property
    def findings(self) -> list[str]:
        trail, found = self.trail, []
        if strongest := trail.strongest:
            edges = " to ".join(format_hz(hz, digits=7) for hz in trail.band_hz or ())
            what = f"The power from {edges}" if edges else "The level"
            level = f"{strongest[1]:.1f} {trail.unit}"
            if strongest[1] - np.nanmin(trail.levels_db[trail.is_placed]) < _EVEN_DB:
                found.append(f"{what} was about {level} wherever there was a fix.")
            else:
                found.append(f"{what} was highest, {level}, at {strongest[0]}.")
        if len(lost_db := trail.levels_db[~trail.is_placed & np.isfinite(trail.levels_db)]):
            is_higher = not strongest or lost_db.max() > strongest[1] + _EVEN_DB
            found.append(
                f"{len(lost_db):,} of {np.isfinite(trail.levels_db).sum():,} readings had no fix"
                + f", and the highest of all, {lost_db.max():.1f} {trail.unit}, is among them"
                * bool(is_higher)
                + "."
            )
        if self.crossing:
            found.append(str(self.crossing))
        elif self.bearings:
            found.append("No two bearings cross yet. Take another from well to the side.")
        return found

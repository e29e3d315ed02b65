"""Bearings toward a transmitter, and where they cross."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import scipy

from bandwatch.analysis.locating.ground import Ground
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, overlap
from bandwatch.errors import BandwatchError
from bandwatch.sources.track import Position
from bandwatch.units import format_hz

USUAL_ERROR_DEG = 5.0  # of a small Yagi and a compass, in the open
MOST_BEARINGS = 200

_PLACE_ERROR_M = 3.0  # of the position that a bearing was taken from
_LEAST_APART_M = 10.0
_CONFIDENCE = 0.95
_RAYS, _STEPS = 90, 400  # along which the area's edge is looked for
# Times the distance to the bearings' places: from which an area is open, and how far it is drawn.
_FARTHEST, _OPEN_DRAWN = 100, 3


@dataclass(frozen=True)
class Bearing:
    position: Position
    azimuth_deg: float  # clockwise from true north
    error_deg: float = USUAL_ERROR_DEG  # one standard deviation
    band_hz: Band | None = None  # of the signal that it was taken on, if that is known

    def __post_init__(self) -> None:
        if not (0 <= self.azimuth_deg <= 360 and 0.1 <= self.error_deg <= 45):
            raise BandwatchError("A bearing is 0 to 360°, with an error of 0.1 to 45°.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Such as "75 from 52.37, 4.89", or "75+-10 from …"."""
        angles, _, place = text.lower().replace("+-", "±").partition("from")
        try:
            numbers = [float(each.strip(" °").replace(",", ".")) for each in angles.split("±", 1)]
        except ValueError as error:
            raise BandwatchError(
                f"{text[:60]!r} is not a bearing. Give one such as '75 from 52.3702, 4.8952'."
            ) from error
        return cls(Position.parse(place.strip()), numbers[0], [*numbers, USUAL_ERROR_DEG][1])

    def is_on(self, band_hz: Band | None) -> bool:
        return not (band_hz and self.band_hz) or overlap(band_hz, self.band_hz) > 0

    @property
    def direction(self) -> Floats:
        """East and north."""
        azimuth = math.radians(self.azimuth_deg)
        return np.array([math.sin(azimuth), math.cos(azimuth)])

    def __str__(self) -> str:
        return f"{self.azimuth_deg:g}° ± {self.error_deg:g}° from {self.position}"


@dataclass(frozen=True, eq=False)
class Crossing:
    position: Position
    outline_deg: Floats  # (points, 2) around the area that holds the transmitter 19 times in 20
    reach_m: float  # to the farthest of them; infinite if the bearings may as well be parallel
    band_hz: Band | None  # that the bearings were taken on
    is_in_doubt: bool  # the bearings disagree by more than their errors, so the area is widened

    def __str__(self) -> str:
        within = (
            f"and the transmitter is within {float(f'{self.reach_m:.2g}'):,.0f} m of there (95%)"
            if math.isfinite(self.reach_m)
            else "but leave open how far off it is"
            if self.is_in_doubt
            else "but at so narrow an angle that it may be much further. Take one from the side"
        )
        doubt = " They disagree by more than their errors: one may be of a reflection."
        on = f" on {format_hz(sum(self.band_hz) / 2, digits=6)}" if self.band_hz else ""
        return f"The bearings{on} cross at {self.position}, {within}.{doubt * self.is_in_doubt}"


def bearings_on(bearings: Sequence[Bearing], band_hz: Band | None) -> list[Bearing]:
    """Those on that signal; or else on the latest, since two signals' must never be crossed."""
    band_hz = band_hz or next((each.band_hz for each in bearings[::-1] if each.band_hz), None)
    return [each for each in bearings if each.is_on(band_hz)]


def check_count(bearings: Sequence[Bearing]) -> None:
    if len(bearings) > MOST_BEARINGS:
        raise BandwatchError(f"There can be at most {MOST_BEARINGS} bearings.")


def crossing(bearings: Sequence[Bearing]) -> Crossing | None:
    """The likeliest place. None unless two bearings from different places meet ahead of both."""
    check_count(bearings)
    if len(bearings) < 2:
        return None
    ground = Ground(bearings[0].position)
    places_m = ground.metres(np.array([each.position for each in bearings]))
    directions = np.array([each.direction for each in bearings])
    errors = np.radians([each.error_deg for each in bearings])

    def misses(points_m: Floats) -> Floats:
        """(..., bearings) in standard deviations."""
        toward_m = points_m[..., None, :] - places_m
        angles = np.arctan2(_cross(directions, toward_m), (directions * toward_m).sum(axis=-1))
        ranges_m = np.maximum(np.linalg.norm(toward_m, axis=-1), _PLACE_ERROR_M)
        return np.asarray(angles / np.hypot(errors, _PLACE_ERROR_M / ranges_m))

    def cost(points_m: Floats) -> Floats:
        return np.asarray((misses(points_m) ** 2).sum(axis=-1))

    if not len(meetings_m := _meetings_m(places_m, directions)):
        return None
    best_m = scipy.optimize.least_squares(misses, meetings_m[cost(meetings_m).argmin()]).x
    least, spare = float(cost(best_m)), len(bearings) - 2
    is_in_doubt = bool(spare and least > scipy.stats.chi2.ppf(_CONFIDENCE, spare))
    allowed = least + scipy.stats.chi2.ppf(_CONFIDENCE, 2) * (least / spare if is_in_doubt else 1)
    # The area is no ellipse: it reaches further away from the bearings' places than toward them.
    range_m = float(np.linalg.norm(places_m - best_m, axis=1).max())
    steps_m = np.geomspace(0.1, _FARTHEST * max(range_m, _LEAST_APART_M), _STEPS)
    away_m = best_m - places_m.mean(axis=0)
    angles = np.linspace(0, 2 * np.pi, _RAYS + 1) + math.atan2(away_m[1], away_m[0])
    rays = np.c_[np.cos(angles), np.sin(angles)]
    is_out = np.array([cost(best_m + steps_m[:, None] * ray) > allowed for ray in rays])
    radii_m = np.where(is_out.any(axis=1), steps_m[is_out.argmax(axis=1)], np.inf)
    drawn_m = radii_m if np.isfinite(radii_m).all() else np.minimum(radii_m, _OPEN_DRAWN * range_m)
    outline_m = best_m + drawn_m[:, None] * rays
    position = Position(*ground.degrees(best_m).tolist())
    band_hz = next((each.band_hz for each in bearings if each.band_hz), None)
    return Crossing(position, ground.degrees(outline_m), float(radii_m.max()), band_hz, is_in_doubt)


def _meetings_m(places_m: Floats, directions: Floats) -> Floats:
    """(pairs, 2) where one bearing meets another."""
    one, other = np.transpose(list(combinations(range(len(places_m)), 2)))
    apart_m, sines = places_m[other] - places_m[one], _cross(directions[one], directions[other])
    sines = np.where(np.abs(sines) > 1e-6, sines, np.nan)
    ahead_m = [_cross(apart_m, directions[index]) / sines for index in (other, one)]
    meets = (np.minimum(*ahead_m) > 0) & (np.linalg.norm(apart_m, axis=1) >= _LEAST_APART_M)
    return np.asarray((places_m[one] + ahead_m[0][:, None] * directions[one])[meets])


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])

"""Where a receiver was, against time."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError

GPS_HOLDS_S = 5.0  # for which a receiver's fix stands, if no other follows
FIX = np.dtype([(name, "f8") for name in ("time_s", "latitude_deg", "longitude_deg", "holds_s")])

_FASTEST_DEG_S = 0.003  # an airliner's: no line is drawn to a fix that is further off

_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = rf"([-+]?{_NUMBER})(?:\s*°(?:\s*({_NUMBER})\s*'(?:\s*({_NUMBER})\s*(?:\"|''))?)?)?"
_SPELLINGS = (
    re.compile(rf"{_ANGLE}\s*([NSEW])[\s,;]*{_ANGLE}\s*([NSEW])"),
    re.compile(rf"{_ANGLE}()[\s,;]+{_ANGLE}()"),
)
_PLAIN = str.maketrans("−′’″”º", "-''\"\"°")  # noqa: RUF001


class Position(NamedTuple):
    """On WGS 84."""

    latitude_deg: float
    longitude_deg: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Latitude comes first, unless letters say otherwise."""
        plain = text.translate(_PLAIN).upper().strip(" ()")[:200]
        if "." not in plain and re.search(r"\d,\d.*[\s;].*\d,\d", plain):
            plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
        plain = re.sub(rf"(?<![\d.])(\d+) (\d+) ({_NUMBER})(?= ?[NSEW])", r"\1°\2'\3''", plain)
        plain = re.sub(r"^([NSEW])(.+?)[\s,;]*([NSEW])(.+)$", r"\2\1 \4\3", plain).strip()
        if match := next(filter(None, (each.fullmatch(plain) for each in _SPELLINGS)), None):
            first, second = match.groups()[:4], match.groups()[4:]
            if first[3] in ("E", "W"):
                first, second = second, first
            position = cls(_degrees(*first), _degrees(*second))
            is_half = re.fullmatch(r"[-+]?\d+,\d+", plain)  # one number, with a decimal comma
            if not is_half and position.is_valid and first[3] in "NS" and second[3] in "EW":
                return position
        raise BandwatchError(
            f"{text[:60]!r} is not a position. Give latitude and longitude, such as 52.37, 4.89."
        )

    @property
    def is_valid(self) -> bool:
        return abs(self.latitude_deg) <= 90 and abs(self.longitude_deg) <= 180

    @property
    def geojson(self) -> list[float]:
        return [round(self.longitude_deg, 7), round(self.latitude_deg, 7)]

    def __str__(self) -> str:
        return f"{self.latitude_deg:.6f}, {self.longitude_deg:.6f}"


def _degrees(whole: str, minutes: str | None, seconds: str | None, side: str) -> float:
    parts = float(minutes or 0), float(seconds or 0)
    if max(parts) >= 60:
        return math.nan
    size = abs(float(whole)) + parts[0] / 60 + parts[1] / 3600
    return -size if whole[0] == "-" or side in ("S", "W") else size


class Fix(NamedTuple):
    """With NaN for a place, it says that the fix was lost."""

    time_s: float  # as `Source.clock_s`
    latitude_deg: float = math.nan
    longitude_deg: float = math.nan
    holds_s: float = GPS_HOLDS_S  # the longest wait for the next; infinite if it was typed

    @property
    def position(self) -> Position | None:
        position = Position(self.latitude_deg, self.longitude_deg)
        return position if position.is_valid and any(position) else None  # 0, 0 is a blank


@dataclass(frozen=True, eq=False)
class Track:
    fixes: NDArray[Any] = field(default_factory=lambda: np.zeros(0, FIX))  # in order of time

    @classmethod
    def of(cls, fixes: Iterable[Fix]) -> Self:
        rows = np.array(list(fixes), FIX)
        return cls(rows[rows["time_s"].argsort(kind="stable")])

    @classmethod
    def at_rest(cls, position: Position) -> Self:
        return cls.of([Fix(0, *position, math.inf)])

    def __len__(self) -> int:
        return len(self.fixes)

    def as_fixes(self) -> list[Fix]:
        return [Fix(*row) for row in self.fixes.tolist()]

    def during(self, first_s: float, last_s: float) -> Track:
        """With the fix on either side, which positions at its ends depend on."""
        first, last = np.searchsorted(self.fixes["time_s"], (first_s, last_s), "right")
        return Track(self.fixes[max(0, first - 1) : last + 1])

    def after(self, time_s: float) -> Track:
        return Track(self.fixes[np.searchsorted(self.fixes["time_s"], time_s, "right") :])

    def places_deg(self, times_s: Floats) -> Floats:
        """(times, 2) of latitude and longitude, and NaN where there was no fix."""
        if not len(self):
            return np.full((len(times_s), 2), np.nan)
        begun = np.searchsorted(self.fixes["time_s"], times_s, "right")
        last, coming = self.fixes[np.maximum(begun - 1, 0)], self.fixes[begun % len(self)]
        here, there = (np.c_[f["latitude_deg"], f["longitude_deg"]] for f in (last, coming))
        age_s, step_s = times_s - last["time_s"], coming["time_s"] - last["time_s"]
        is_moving = (step_s > 0) & (step_s <= last["holds_s"]) & np.isfinite(last["holds_s"])
        moves_deg = wrapped_deg(there - here)
        arcs_deg = np.hypot(moves_deg[:, 0], moves_deg[:, 1] * np.cos(np.radians(here[:, 0])))
        is_moving &= arcs_deg <= _FASTEST_DEG_S * np.maximum(step_s, 1)
        shares = np.divide(age_s, step_s, out=np.zeros(len(times_s)), where=is_moving)
        places = here + np.nan_to_num(moves_deg) * shares[:, None]
        is_held = (begun > 0) & (is_moving | (age_s <= GPS_HOLDS_S) | np.isinf(last["holds_s"]))
        return np.where(is_held[:, None], wrapped_deg(places), np.nan)

    def first_places_deg(self, starts_s: Floats, stops_s: Floats) -> Floats:
        """Likewise at each start, or else at the first fix before its stop."""
        places_deg, kept = self.places_deg(starts_s), self.fixes[self.fixes["latitude_deg"] <= 90]
        if len(kept):
            coming = kept[np.minimum(np.searchsorted(kept["time_s"], starts_s), len(kept) - 1)]
            is_within = (starts_s <= coming["time_s"]) & (coming["time_s"] <= stops_s)
            is_late = np.isnan(places_deg[:, 0]) & is_within
            places_deg[is_late] = np.c_[coming["latitude_deg"], coming["longitude_deg"]][is_late]
        return places_deg

    def at(self, time_s: float) -> Position | None:
        return Fix(time_s, *self.places_deg(np.array([time_s]))[0].tolist()).position


def wrapped_deg(angles_deg: Floats) -> Floats:
    return np.asarray(angles_deg - 360 * np.round(angles_deg / 360))

"""Metres east and north of one place."""

import math
from dataclasses import dataclass

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.sources.track import Position, wrapped_deg

_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.694_379_990_14e-3  # WGS 84


@dataclass(frozen=True)
class Ground:
    """Up is true north everywhere. At latitude 50°, lengths 10 km away are 0.2% off."""

    origin: Position

    @property
    def _metres_per_degree(self) -> tuple[float, float]:
        """Of latitude and of longitude."""
        latitude = math.radians(self.origin.latitude_deg)
        flattened = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        across_m = math.radians(_EQUATOR_M) / math.sqrt(flattened)
        return across_m * (1 - _ECCENTRICITY_SQUARED) / flattened, across_m * math.cos(latitude)

    def metres(self, places_deg: Floats) -> Floats:
        """(..., 2) of east and north, from latitude and longitude."""
        return np.asarray(wrapped_deg(places_deg - self.origin) * self._metres_per_degree)[
            ..., ::-1
        ]

    def degrees(self, places_m: Floats) -> Floats:
        return wrapped_deg(places_m[..., ::-1] / self._metres_per_degree + self.origin)

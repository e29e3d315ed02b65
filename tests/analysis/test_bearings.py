"""Where bearings cross, against known transmitters."""

import math

import numpy as np
import pytest
from matplotlib.path import Path

from bandwatch import api
from bandwatch.analysis.locating.bearings import crossing
from bandwatch.analysis.locating.ground import Ground

GROUND = Ground(api.Position(60, 179.999))


def toward(place_m, off_deg=0, error_deg=5):
    """Of a transmitter at the origin."""
    azimuth_deg = (math.degrees(math.atan2(-place_m[0], -place_m[1])) + off_deg) % 360
    return api.Bearing(api.Position(*GROUND.degrees(np.array(place_m))), azimuth_deg, error_deg)


def test_degrees_have_their_lengths_on_wgs_84():
    assert GROUND.metres(np.array([61, -179.001])) == pytest.approx([55_800, 111_412], abs=1)


@pytest.mark.parametrize("count", [2, 4])
def test_the_area_holds_the_transmitter_19_times_in_20(count):
    rng, held = np.random.default_rng(count), []
    for _ in range(120):
        angles = rng.uniform(0, 6.3) + np.linspace(0, rng.uniform(0.6, 2), count)
        places_m = np.c_[np.sin(angles), np.cos(angles)] * rng.uniform(200, 1500, (count, 1))
        if found := crossing([toward(place_m, rng.normal(0, 5)) for place_m in places_m]):
            held.append(Path(GROUND.metres(found.outline_deg)).contains_point((0, 0)))
    assert len(held) > 115
    assert 0.9 <= np.mean(held) <= 0.99


def test_bearings_that_part_or_share_a_place_do_not_cross():
    assert crossing([toward((-100, -500), -30), toward((100, -500), 30)]) is None
    assert crossing([toward((0, -500), -20), toward((3, -500), -40)]) is None


def test_a_narrow_angle_and_a_reflection_are_told():
    assert "may be much further" in str(crossing([toward((-30, -900)), toward((30, -900))]))
    good = [toward((-500, 0)), toward((0, -500)), toward((400, 400))]
    assert not crossing(good).is_in_doubt
    assert "reflection" in str(crossing([*good, toward((500, -100), 50)]))

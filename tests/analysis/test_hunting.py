"""The level that a hunter reads."""

import numpy as np
import pytest

from bandwatch.analysis.hunting import Needle, Reading, read_level
from tests.signals import noise, source_of, tone


@pytest.mark.parametrize("width_hz", [3e3, 12.5e3, 100e3])
def test_a_carrier_and_a_burst_of_3_ms_read_true_beside_a_strong_neighbour(width_hz):
    samples, band_hz = (
        noise(120_000, -70) + tone(120_000, -0.1, 0.3),
        (434.2e6 - width_hz / 2, 434.2e6 + width_hz / 2),
    )
    carrier = tone(120_000, 280 / 2400, 0.01)
    steady = read_level(source_of(samples + carrier, 2.4e6), range(120_000), band_hz, None)
    assert steady.mean_db == pytest.approx(-40, abs=0.2)
    samples[50_000:57_200] += carrier[:7200]
    burst = read_level(source_of(samples, 2.4e6), range(120_000), band_hz, None)
    assert (burst.burst_db, burst.is_overloaded) == (pytest.approx(-40, abs=0.5), False)


def test_a_band_that_the_radio_is_tuned_away_from_has_no_reading():
    assert read_level(source_of(noise(20_000)), range(20_000), (440e6, 440.1e6), None) is None


def test_each_burst_is_held_until_the_next_even_a_weaker_one():
    needle, levels_db, shown = Needle(), np.full(400, -80.0), []
    levels_db[[100, 101, 300]] = -30, -55, -45
    needle.holds_bursts = True
    for tick, level_db in enumerate(levels_db):
        needle.add(Reading(tick / 20, -80, level_db, False))
        shown.append(needle.level_db)
    assert shown == [-80] * 100 + [-30] * 200 + [-45] * 100
    assert (needle.peak_db, needle.age_s) == (-30, pytest.approx(4.95))

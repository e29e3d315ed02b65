from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.dsp.tuning import tune
from bandwatch.sources.source import Segment
from tests.signals import noise, source_of, tone

RATE_HZ, COUNT = 1e6, 400_000
AIR = tone(COUNT, 0.2013, 0.1) + tone(COUNT, 0.23, 0.5) + noise(COUNT, -60)
BAND_HZ = 100.195e6, 100.205e6


def test_a_tone_keeps_its_frequency_and_level_and_its_neighbour_is_gone():
    channel = api.Channel.of(source_of(AIR, RATE_HZ, 100e6), BAND_HZ)
    spectrum = api.spectrum(channel, range(100, channel.sample_count - 100))
    peak = spectrum.mean_power.argmax()
    assert (channel.sample_rate_hz, channel.duration_s) == pytest.approx((20e3, 0.4))
    assert spectrum.frequencies_hz[peak] == pytest.approx(100.2013e6, abs=spectrum.bin_hz)
    assert spectrum.mean_dbfs[peak] == pytest.approx(-20, abs=0.05)
    assert np.delete(spectrum.mean_dbfs, range(peak - 8, peak + 9)).max() < -85


@given(st.integers(0, 8000), st.integers(0, 9000))
def test_any_read_gives_the_samples_that_one_pass_would(start, count):
    whole = tune([AIR], RATE_HZ, (195e3, 205e3), COUNT).samples
    channel = api.Channel.of(source_of(AIR, RATE_HZ, 100e6), BAND_HZ)
    np.testing.assert_allclose(channel.read(start, count), whole[start : start + count], atol=1e-6)


def test_the_end_of_a_hundred_gigabytes_is_read_alone(tmp_path):
    with (tmp_path / "long.cf32").open("wb") as file:
        file.seek(10**11)
        file.write(AIR.tobytes())
    channel = api.Channel.of(api.open_recording(file.name, api.Overrides(RATE_HZ, 100e6)), BAND_HZ)
    assert np.abs(channel.read(channel.sample_count - 4000, 2000)) == pytest.approx(0.1, abs=0.002)


def test_it_follows_the_band_through_retunes_and_has_a_gap_where_it_was_not_heard():
    source = source_of(np.concatenate([AIR, AIR, AIR * tone(COUNT, -0.1, 1)]), RATE_HZ)
    source.segments = [
        Segment(n * COUNT, (n + 1) * COUNT, hz, datetime.fromtimestamp(n * 0.4, UTC))
        for n, hz in enumerate((100e6, 200e6, 100.1e6))
    ]
    channel = api.Channel.of(source, BAND_HZ)
    (gap,) = channel.gaps(range(channel.sample_count))
    assert (gap.duration_s, channel.time_at(gap.start).timestamp()) == pytest.approx((0.4, 0.8))
    for segment in channel.segments:
        spectrum = api.spectrum(channel, range(segment.start, segment.stop))
        found_hz = spectrum.frequencies_hz[spectrum.mean_power.argmax()]
        assert found_hz == pytest.approx(100.2013e6, abs=spectrum.bin_hz)
    with pytest.raises(api.BandwatchError, match="outside the recording"):
        api.Channel.of(source, (150e6, 150.1e6))

import numpy as np
import pytest

from bandwatch import api
from bandwatch.anomaly.events.event import Reason
from bandwatch.anomaly.features.floor import measure_floors_db
from bandwatch.anomaly.features.frames import read_frame
from bandwatch.errors import ModelError
from bandwatch.simulate.waveforms import band_noise, sweep
from tests.signals import FRAME, QUIET_DBFS, noise, quiet_band, source_of, tone

COUNT = 60 * FRAME
LATER = slice(20 * FRAME + 5000, None)
LATER_COUNT = COUNT - LATER.start


@pytest.fixture
def samples():
    return quiet_band(COUNT, seed=7)


@pytest.fixture
def events_of(quiet_model):
    return lambda samples: api.scan(source_of(samples, center_hz=100e6), quiet_model).events


def reasons(events):
    return [event.reason for event in events]


def test_fresh_normal_samples_raise_nothing(events_of):
    assert events_of(quiet_band(500 * FRAME, seed=8)) == []


def test_a_long_carrier_is_one_event_with_its_true_level(events_of, samples):
    samples[LATER] += tone(LATER_COUNT, -0.2013, 10 ** (-30 / 20))
    (event,) = events_of(samples)
    assert event.reason is Reason.CARRIER
    assert event.center_hz == pytest.approx(100e6 - 0.2013 * 250e3, abs=1000)
    assert (event.start, event.stop) == pytest.approx((LATER.start, COUNT), abs=600)
    assert event.peak_dbfs == pytest.approx(-30, abs=1)
    assert event.above_normal_db == pytest.approx(20, abs=3)


def test_a_carrier_too_faint_to_see_is_still_one_event(events_of, samples):
    samples += tone(COUNT, 0.31, 10 ** ((QUIET_DBFS - 18) / 20))
    assert reasons(events_of(samples)) == [Reason.CARRIER]


def test_two_signals_at_once_are_two_events(events_of, samples):
    hiss = band_noise(np.random.default_rng(0), LATER_COUNT, 0.2) * tone(LATER_COUNT, -0.25, 0.02)
    samples[LATER] += hiss + tone(LATER_COUNT, 0.3, 0.02)
    floor, carrier = sorted(events_of(samples), key=lambda event: event.center_hz)
    assert (floor.reason, carrier.reason) == (Reason.FLOOR, Reason.CARRIER)
    assert floor.band_hz == pytest.approx((99.9125e6, 99.9625e6), abs=3e3)
    assert floor.above_normal_db == pytest.approx(
        10 * np.log10(1 + 0.02**2 / 0.2 / 10 ** (QUIET_DBFS / 10)), abs=1
    )


def test_a_sweep_across_frames_is_one_burst(events_of, samples):
    samples[100_000:150_000] += sweep(50_000, 0.4, 50_000) * tone(50_000, -0.2, 0.02)
    (event,) = events_of(samples)
    assert event.reason is Reason.BURST
    assert event.band_hz == pytest.approx((99.9e6, 100e6), abs=12e3)


def test_a_steady_signal_that_disappears_is_an_event(events_of, samples):
    samples[20 * FRAME :] = noise(40 * FRAME, QUIET_DBFS, 9)
    (event,) = events_of(samples)
    assert (event.reason, event.start) == (Reason.VANISHED, 20 * FRAME)
    assert event.center_hz == pytest.approx(100.03125e6, abs=1000)


@pytest.mark.parametrize("drift_db", [2, -2])
@pytest.mark.parametrize("signals_drift_too", [True, False])
def test_slow_drift_raises_nothing(events_of, drift_db, signals_drift_too):
    gain = (10 ** (np.linspace(0, drift_db, COUNT) / 20)).astype("f4")
    samples = noise(COUNT, QUIET_DBFS, 10) * gain + tone(COUNT, 0.125, 0.1) * (
        gain if signals_drift_too else 1
    )
    assert events_of(samples) == []


@pytest.mark.parametrize("gain_db", [8, -8])
def test_a_change_of_gain_is_named_once_and_hides_nothing(events_of, samples, gain_db):
    samples[40 * FRAME :] += tone(20 * FRAME, -0.3, 0.02)
    samples[LATER] *= 10 ** (gain_db / 20)
    assert reasons(events_of(samples)) == [Reason.GAIN, Reason.CARRIER]


@pytest.mark.parametrize("seed", range(6))
def test_agc_is_named_once(events_of, seed):
    gains_db = np.random.default_rng(seed).uniform(-10, 0, COUNT // 40_000 + 1).repeat(40_000)
    samples = quiet_band(COUNT, seed=7 + seed) * (10 ** (gains_db[:COUNT] / 20)).astype("f4")
    assert reasons(events_of(samples)) == [Reason.GAIN]


def test_noise_over_the_whole_band_is_not_taken_for_gain(events_of, samples):
    samples[LATER] += noise(LATER_COUNT, QUIET_DBFS + 6, 11)
    assert reasons(events_of(samples)) == [Reason.FLOOR]


def test_clipping_is_named_once(events_of, samples):
    samples[LATER] *= 9
    clipped = np.clip(samples.view("f4"), -1, 1).view("c8")
    found = reasons(events_of(clipped))
    assert found.count(Reason.CLIPPING) == found.count(Reason.GAIN) == 1
    assert len(found) <= 3


def test_normal_traffic_longer_than_a_frame_is_not_taken_for_floor(demo_model):
    result = api.scan(api.demo_site(interference=False, seed=3), demo_model)
    assert len(result.events) <= 1


def test_teaching_silences_one_signal_and_no_other(quiet_model, samples):
    samples[LATER] += tone(LATER_COUNT, -0.2, 0.03)
    samples[100_000:130_000] += tone(30_000, 0.35, 0.03)
    source = source_of(samples, center_hz=100e6)
    before = api.scan(source, quiet_model)
    other, taught = before.events
    revised = api.teach(before, [taught])
    after = api.scan(source, revised)
    assert revised.profile.revision == 2
    assert [event.band_hz for event in after.events] == [other.band_hz]
    assert not after.flagged[20:].any()
    samples[LATER] += tone(LATER_COUNT, -0.2, 0.3)
    assert len(api.scan(source_of(samples, center_hz=100e6), revised).events) == 2


def test_a_change_of_gain_cannot_be_taught(quiet_model, samples):
    result = api.scan(source_of(samples * 3, center_hz=100e6), quiet_model)
    with pytest.raises(ModelError, match="Train again"):
        api.teach(result, result.events)


def test_a_strong_burst_at_the_centre_leaves_no_line_in_the_floor(quiet_model):
    samples = quiet_band(FRAME, seed=12)
    samples[:2000] += 0.3
    frame = read_frame(source_of(samples), (0, FRAME), quiet_model.tuning.geometry)
    (floor_db,) = measure_floors_db([frame], quiet_model.tuning.geometry)
    assert floor_db[127:130] == pytest.approx([np.median(floor_db)] * 3, abs=1.5)


def test_a_carrier_at_the_centre_is_told_from_the_dc_offset(events_of, samples):
    assert events_of(samples + np.complex64(0.002)) == []
    samples[LATER] += 0.1
    (event,) = events_of(samples)
    assert (event.reason, event.peak_hz) == (Reason.CARRIER, pytest.approx(100e6, abs=200))
    assert (event.start, event.stop) == pytest.approx((LATER.start, COUNT), abs=300)
    assert event.peak_dbfs == pytest.approx(-20, abs=1)


@pytest.mark.parametrize("gain_db", [-6, -3, 3, 6])
def test_another_gain_hides_neither_a_wide_jammer_nor_a_pulse(events_of, samples, gain_db):
    count = 10 * FRAME
    samples[500_000 : 500_000 + count] += 0.05 * band_noise(np.random.default_rng(0), count, 0.76)
    samples[200_000:200_030] += tone(30, -0.3, 0.1)
    gain, pulse, jammer = events_of(samples * np.float32(10 ** (gain_db / 20)))
    assert reasons([gain, pulse, jammer]) == [Reason.GAIN, Reason.BURST, Reason.FLOOR]
    assert gain.above_normal_db == pytest.approx(gain_db, abs=0.7)
    assert (jammer.bandwidth_hz, jammer.duration_s) == pytest.approx((190e3, 0.655), rel=0.05)


def test_a_flat_jammer_is_found_at_less_gain_and_hides_no_burst(quiet_model, samples):
    samples[20 * FRAME : 40 * FRAME] += noise(20 * FRAME, QUIET_DBFS + 6, 11)
    samples[500_000:505_000] += tone(5000, -0.3, 0.05)
    scan = api.scan(source_of(samples * np.float32(0.3), center_hz=100e6), quiet_model)
    assert reasons(scan.events) == [Reason.GAIN, Reason.FLOOR, Reason.BURST]
    assert scan.events[1].above_normal_db == pytest.approx(7, abs=0.5)
    assert "dB under the model's" in scan.caveats[0]
    assert "by up to 7 dB, for 1.31 s from 1.31 s" in scan.caveats[1]


def test_a_recording_of_another_site_says_so_first(quiet_model):
    elsewhere = noise(COUNT, QUIET_DBFS, 3) + tone(COUNT, -0.31, 0.1)
    scan = api.scan(source_of(elsewhere, center_hz=100e6), quiet_model)
    assert "another site or receiver" in scan.notices[0]


@pytest.mark.parametrize(("moved_hz", "count"), [(300, 0), (1500, 0), (20e3, 2)])
def test_a_carrier_of_the_sites_may_drift_but_not_jump(events_of, moved_hz, count):
    samples = noise(COUNT, QUIET_DBFS, 4) + tone(COUNT, 0.125 + moved_hz / 250e3, 0.1)
    assert len([e for e in events_of(samples) if not e.reason.is_condition]) == count


def test_strong_sweeps_are_found_among_strong_traffic(demo_model):
    site, size = api.demo_site(interference=False, seconds=4, seed=6), 4 * FRAME
    samples = site.read(0, site.sample_count).copy()
    for frame in range(3, 120, 10):
        samples[frame * size + 9000 :][:40_000] += 0.02 * sweep(40_000, 0.3, 40_000)
    scan = api.scan(source_of(samples, site.sample_rate_hz, site.center_frequency_hz), demo_model)
    assert scan.flagged[3:120:10].all()

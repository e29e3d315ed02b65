"""From pulses far shorter than a frame to carriers that only seconds of averaging show."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.stuck import StuckTransmitters
from bandwatch.anomaly.features.occupancy import NormalOccupancy, longest_frames, occupied
from bandwatch.anomaly.scores import FrameScores
from bandwatch.simulate.waveforms import from_cycles, fsk
from tests.signals import FRAME, QUIET_DBFS, noise, quiet_band, source_of, tone

RATE_HZ, COUNT = 250e3, 150 * FRAME
FAINT_DBFS = QUIET_DBFS - 33  # 11 dB under the noise in one bin of the waterfall's 256


def scan(samples, model):
    return api.scan(source_of(samples, center_hz=100e6), model)


def with_faint_carrier(first, last):
    samples = quiet_band(COUNT, seed=21)
    samples[first:last] += tone(last - first, -0.2013, 10 ** (FAINT_DBFS / 20))
    return samples


def test_a_carrier_that_flags_no_frame_is_one_event_with_its_frequency_and_level(quiet_model):
    result = scan(with_faint_carrier(0, COUNT), quiet_model)
    (event,) = result.events
    assert not result.flagged.any()
    assert (event.reason, event.peak_hz) == ("new carrier", pytest.approx(99_949_675, abs=60))
    assert event.peak_dbfs == pytest.approx(FAINT_DBFS, abs=1.5)
    assert event.duration_s > 0.9 * COUNT / RATE_HZ


def test_a_faint_carrier_has_about_its_own_start_and_end(quiet_model):
    (event,) = scan(with_faint_carrier(30 * FRAME, 100 * FRAME), quiet_model).events
    assert (event.start / FRAME, event.stop / FRAME) == pytest.approx((30, 100), abs=20)


@settings(max_examples=4)
@given(st.integers(1, 30))
def test_averages_do_not_depend_on_how_the_frames_arrive(quiet_model, batch):
    result = scan(with_faint_carrier(0, COUNT)[: 60 * FRAME], quiet_model)
    pieces = FrameScores.join(list(Detector(quiet_model).stream(result.source, batch=batch)))
    assert (
        [(d.start, d.since) for d in pieces.detections]
        == [(d.start, d.since) for d in result.scores.detections]
        != []
    )


def test_a_strong_burst_leaves_no_carrier_in_the_averages(quiet_model):
    samples = quiet_band(COUNT, seed=22)
    samples[10 * FRAME : 20 * FRAME] += tone(10 * FRAME, -0.3, 0.05)
    (event,) = scan(samples, quiet_model).events
    assert event.stop == pytest.approx(20 * FRAME, abs=300)


def test_a_spur_that_roams_in_the_normal_session_is_no_new_carrier(brief):
    def site(seed, places_hz):
        cycles = np.cumsum(np.repeat(places_hz, 10 * FRAME) / RATE_HZ)
        return noise(len(cycles), QUIET_DBFS, seed) + 0.0012 * from_cycles(cycles)

    model = api.train([source_of(site(1, 40e3 + 130 * np.arange(10)), center_hz=100e6)])
    assert scan(site(2, np.full(8, 40.85e3)), model).events == []


@pytest.mark.parametrize(("under_noise_db", "moved_hz"), [(33, 750), (28, 50), (28, 100)])
def test_a_faint_spur_that_has_moved_is_no_new_carrier(brief, under_noise_db, moved_hz):
    def site(seed, place):
        return noise(COUNT, QUIET_DBFS, seed) + tone(
            COUNT, place, 10 ** ((QUIET_DBFS - under_noise_db) / 20)
        )

    model = api.train([source_of(site(1, 0.2), center_hz=100e6)])
    assert scan(site(2, 0.2 + moved_hz / RATE_HZ), model).events == []


@pytest.mark.parametrize(("length", "amplitude"), [(25, 0.13), (100, 0.045), (2, 0.5)])
def test_every_pulse_is_an_event_at_its_time(quiet_model, length, amplitude):
    samples, rng = quiet_band(60 * FRAME, seed=23), np.random.default_rng(length)
    starts = np.arange(2, 60, 3) * FRAME + rng.integers(100, FRAME - 200, 20)
    for start in starts:
        samples[start : start + length] += tone(length, rng.uniform(-0.4, 0), amplitude)
    events = scan(samples, quiet_model).events
    assert [event.start for event in events] == pytest.approx(starts, abs=300)


@pytest.mark.parametrize("offset", [-60, -25, -12, 0, 20, 60])
def test_a_pulse_between_two_frames_is_one_event(quiet_model, offset):
    samples = quiet_band(6 * FRAME, seed=3)
    samples[2 * FRAME + offset :][:25] += tone(25, -0.3, 0.25)
    (event,) = scan(samples, quiet_model).events
    assert (event.start, event.center_hz) == pytest.approx((2 * FRAME, 99.925e6), abs=3e3)


def test_every_line_of_a_faint_comb_is_found(quiet_model):
    comb = sum(tone(COUNT, -0.45 + 0.04 * n, 10 ** (FAINT_DBFS / 20)) for n in range(11))
    assert len(scan(quiet_band(COUNT, seed=24) + comb, quiet_model).events) == 11


@pytest.mark.parametrize("rows", [1.4, -1.4])
def test_the_sites_own_burst_is_no_pulse_where_a_frame_cuts_off_its_end(demo_model, rows):
    site, size = api.demo_site(interference=False, seconds=1), 1 << 16
    telemetry = next(b for b in api.demo_site().bursts if b.emitter == 4)
    length, join = telemetry.stop - telemetry.start, 5 * size
    start = join + round(rows * 512) - length * (rows > 0)
    site = replace(site, bursts=[telemetry._replace(start=start, stop=start + length, gain=2.0)])
    result = api.scan(site, demo_model)
    assert result.events == []
    assert not result.flagged.any()


def test_a_faint_carrier_beside_a_keyed_one_reads_its_own_level(quiet_model):
    count = 150 * FRAME
    samples = quiet_band(count, seed=4) + tone(count, 0.224, 10 ** ((QUIET_DBFS - 21) / 20))
    samples += tone(count, 0.2, 0.1) * (np.arange(count) % 125_000 < 62_500)
    events = api.scan(source_of(samples, center_hz=100e6), quiet_model).events
    (faint,) = (e for e in events if abs(e.frequency_hz - 100.056e6) < 500 and e.duration_s > 3)
    assert faint.peak_dbfs == pytest.approx(QUIET_DBFS - 21, abs=1.5)


def test_a_carrier_stuck_on_in_a_channel_of_the_site_has_its_true_level_and_start(brief):
    def site(seed):
        is_on = np.arange(COUNT) % (14 * FRAME) < 1.5 * FRAME
        return noise(COUNT, QUIET_DBFS, seed) + is_on * tone(COUNT, 0.1013, 0.1)

    model, samples = api.train([source_of(site(1), center_hz=100e6)]), site(2)
    samples[33 * FRAME : 70 * FRAME] = noise(37 * FRAME, QUIET_DBFS) + tone(37 * FRAME, 0.1013, 0.1)
    event = max(scan(samples, model).events, key=lambda event: event.duration_s)
    assert (event.peak_dbfs, event.power_dbfs) == pytest.approx((-20, -20), abs=0.3)
    assert event.start / FRAME == pytest.approx(33, abs=1)


def test_the_sites_own_link_is_an_event_when_it_sticks_and_not_when_it_is_a_little_long():
    def site(seed, on_frames):
        link = 0.05 * fsk(np.random.default_rng(seed), COUNT, 4800 / RATE_HZ, 4, 0.27, 1.0)
        frames = np.arange(COUNT) / FRAME
        is_on = (frames % 14 < 2.5) | ((frames >= 33) & (frames < 33 + on_frames))
        is_on &= (frames < 60.2) | (frames > 61.4)  # a dropout
        return noise(COUNT, QUIET_DBFS, seed) + (is_on * link * tone(COUNT, 0.1, 1)).astype("c8")

    model = api.train([source_of(site(1, 0), center_hz=100e6)])
    assert scan(site(2, 20), model).events == []
    (event,) = (stuck := scan(site(3, 84), model)).events
    assert (event.start / FRAME, event.stop / FRAME) == pytest.approx((33, 117), abs=4)
    assert event.center_hz == pytest.approx(100.025e6, abs=1e3)
    assert event.power_dbfs == pytest.approx(-26, abs=0.3)
    assert scan(site(4, 84), api.add_emitter(stuck, [event]).model).events == []


@pytest.mark.parametrize(
    ("pattern", "continues", "longest"),
    [("01110011000", "11111111110", 3), ("01111111100", "11101111110", 8), ("0101", "0000", 1e9)],
)
def test_the_longest_transmission_allows_for_breaks_in_the_session(pattern, continues, longest):
    is_occupied = np.zeros((len(pattern), 128), np.float32)
    is_occupied[:, 40] = [each == "1" for each in pattern]
    found = longest_frames(is_occupied, np.array([each == "1" for each in continues]), 0.065)
    assert found == pytest.approx(np.full(128, longest))


def test_a_channel_that_is_mostly_busy_is_set_against_its_noise():
    floors_db, levels_db = np.full((100, 256), -80, np.float32), np.zeros(100, np.float32)
    floors_db[np.arange(100) % 20 < 12, 80:84] = -50
    normal = NormalOccupancy.fit(floors_db, levels_db, np.ones(100, bool), 0.065)
    assert normal.longest_frames[40] == 12
    assert np.flatnonzero(
        occupied(floors_db[:1].clip(None, -65), levels_db[:1], normal.idle_db)
    ).tolist() == [40, 41]


def test_a_line_beside_a_long_transmission_keeps_its_own_place_and_level(quiet_model):
    tuning, floor_db = quiet_model.tuning, np.full(256, -80, np.float32)
    stuck = StuckTransmitters(tuning, NormalOccupancy(floor_db.copy(), np.full(128, 4.0)), 4)
    floor_db[100:112], occupancy = -50, np.isin(np.arange(128), range(50, 56)).astype(np.float32)
    for start in range(0, 8 * FRAME, FRAME):
        stuck.add((start, start + FRAME), 0, floor_db, occupancy, False)
    hz = float(tuning.frequencies_hz[110])
    band_hz = hz - 1e3, hz + 1e3
    line = Detection(0, FRAME, band_hz, band_hz, band_hz, True, -70, 10, 5, hz)
    assert stuck.checked(line) is line
    assert stuck.checked(replace(line, above_normal_db=3)).peak_hz == hz
    assert stuck.checked(replace(line, above_normal_db=0.2)) is None

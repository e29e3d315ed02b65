"""One transmitter is one event, with its own frequency, level and length."""

import numpy as np
import pytest

from bandwatch import api
from bandwatch.simulate import waveforms
from tests.signals import FRAME, noise, quiet_band, source_of, tone

RATE_HZ, START, LENGTH = 250e3, 70_000, 60_000


def events_with(model, burst):
    samples = quiet_band(12 * FRAME, seed=5)
    samples[START : START + len(burst)] += burst
    samples = np.clip(samples.view("f4"), -1, 1).view("c8")
    return api.scan(source_of(samples, center_hz=100e6), model).events


def keying(samples_per_bit, seed=0):
    bits = np.random.default_rng(seed).integers(2, size=LENGTH // samples_per_bit)
    bits[[0, -1]] = 1
    return bits.repeat(samples_per_bit)


def fsk(samples_per_bit, shift):
    return waveforms.from_cycles(np.cumsum(-0.2 + shift * (keying(samples_per_bit) - 0.5)))


@pytest.mark.parametrize("level_dbfs", [-35, -20, -6])
@pytest.mark.parametrize("samples_per_bit", [500, 2500, LENGTH])
def test_keying_gaps_and_skirts_belong_to_their_transmitter(
    quiet_model, samples_per_bit, level_dbfs
):
    burst = keying(samples_per_bit) * tone(LENGTH, -0.2013, 10 ** (level_dbfs / 20))
    (event,) = events_with(quiet_model, burst)
    assert event.peak_hz == pytest.approx(100e6 - 0.2013 * RATE_HZ, abs=200)
    assert (event.start, event.stop) == pytest.approx((START, START + LENGTH), abs=300)
    assert (event.peak_dbfs, event.power_dbfs) == pytest.approx((level_dbfs,) * 2, abs=1)


@pytest.mark.parametrize(("samples_per_bit", "shift"), [(25, 0.2), (100, 0.04), (1000, 0.3)])
def test_both_tones_of_fsk_are_one_event(quiet_model, samples_per_bit, shift):
    (event,) = events_with(quiet_model, 0.1 * fsk(samples_per_bit, shift))
    assert event.center_hz == pytest.approx(100e6 - 0.2 * RATE_HZ, abs=3e3)
    assert event.bandwidth_hz > shift * RATE_HZ
    assert event.power_dbfs == pytest.approx(-20, abs=1)


@pytest.mark.parametrize(("amplitude", "image"), [(0.8, 0.03), (1.6, 0)])
def test_an_image_and_clipping_products_belong_to_their_cause(quiet_model, amplitude, image):
    burst = tone(LENGTH, -0.21, amplitude)
    events = events_with(quiet_model, burst + image * burst.conj())
    (event,) = (event for event in events if not event.reason.is_condition)
    assert event.peak_hz == pytest.approx(100e6 - 0.21 * RATE_HZ, abs=200)


def test_the_sidebands_of_am_are_part_of_it(quiet_model):
    envelope = 1 + 0.5 * np.cos(2 * np.pi * 0.02 * np.arange(LENGTH))
    assert len(events_with(quiet_model, envelope * tone(LENGTH, -0.2, 0.1))) == 1


@pytest.mark.parametrize("second", [1, 0.05, keying(500, seed=1)])
def test_two_transmitters_that_start_and_stop_together_stay_two(quiet_model, second):
    burst = tone(LENGTH, -0.3, 0.1) + second * tone(LENGTH, -0.18, 0.1)
    peaks_hz = sorted(event.peak_hz - 100e6 for event in events_with(quiet_model, burst))
    assert peaks_hz == pytest.approx([-75e3, -45e3], abs=300)


@pytest.mark.parametrize("length", [2500, LENGTH])
def test_a_wide_burst_has_its_own_band_and_power(quiet_model, length):
    burst = waveforms.psk(np.random.default_rng(0), length, 0.1, 4) * tone(length, -0.2, 0.1)
    (event,) = events_with(quiet_model, burst)
    assert (event.bandwidth_hz, event.duration_s) == pytest.approx(
        (29e3, length / RATE_HZ), rel=0.1
    )
    assert event.power_dbfs == pytest.approx(-20, abs=1)


@pytest.mark.parametrize("apart_hz", [6e3, 10e3])
def test_a_stronger_carrier_close_by_does_not_cut_a_weaker_one_short(quiet_model, apart_hz):
    burst = tone(LENGTH, -0.2, 0.03)
    burst[15_000:50_000] += tone(35_000, -0.2 - apart_hz / RATE_HZ, 0.1)
    weaker, stronger = events_with(quiet_model, burst)
    assert (weaker.duration_s, stronger.duration_s) == pytest.approx((0.24, 0.14), rel=0.02)
    assert weaker.peak_hz - stronger.peak_hz == pytest.approx(apart_hz, abs=300)


def test_a_burst_is_found_while_a_carrier_clips_the_receiver(quiet_model):
    burst = tone(LENGTH, 0.08, 1.12)
    burst[20_000:25_000] += tone(5000, -0.33, 0.4)
    events = events_with(quiet_model, burst)
    (found,) = (e for e in events if e.peak_hz == pytest.approx(100e6 - 82.5e3, abs=500))
    assert found.duration_s == pytest.approx(0.02, rel=0.1)


def test_a_carrier_is_one_event_wherever_in_a_frame_it_starts(quiet_model):
    for seed, start in enumerate(range(2 * FRAME + 95, 3 * FRAME, 700)):
        samples = quiet_band(6 * FRAME, seed=seed)
        samples[start:] += tone(len(samples) - start, -0.121, 0.1)
        assert len(api.scan(source_of(samples, center_hz=100e6), quiet_model).events) == 1


@pytest.mark.parametrize("apart_hz", [600, 1500])
def test_a_carrier_on_one_of_the_sites_own_is_one_event_at_its_own_frequency(quiet_model, apart_hz):
    (event,) = events_with(quiet_model, tone(LENGTH, 0.125 + apart_hz / RATE_HZ, 0.6))
    assert event.peak_hz == pytest.approx(100.03125e6 + apart_hz, abs=250)
    assert event.power_dbfs == pytest.approx(-4.4, abs=1)


def test_a_weak_signal_where_an_image_would_be_is_its_own(quiet_model):
    burst = tone(LENGTH, 0.2, 0.6)
    burst[20_000:45_000] += 0.03 * fsk(200, 0.005)[:25_000]
    _, weak = events_with(quiet_model, burst)
    assert (weak.center_hz, weak.duration_s) == pytest.approx((99.95e6, 0.1), rel=1e-5, abs=0.01)


def test_slow_fsk_that_keeps_to_one_tone_for_a_frame_is_one_event(quiet_model):
    tones = np.repeat([0, 1, 0, 1, 1, 1, 1, 1, 1, 0, 1, 0], 5000)
    assert (
        len(events_with(quiet_model, 0.1 * waveforms.from_cycles(np.cumsum(0.12 * tones - 0.3))))
        == 1
    )


def test_the_products_of_a_clipping_carrier_are_no_raised_floor(quiet_model):
    events = events_with(quiet_model, tone(LENGTH, 0.08, 1.4))
    assert [event.reason for event in events] == ["receiver clipping", "new carrier"]


@pytest.mark.parametrize(("amplitude", "weak"), [(1.0, 0.05), (1.26, 0.12)])
def test_a_clipping_carrier_hides_no_weaker_one_and_adds_none(quiet_model, amplitude, weak):
    burst = tone(LENGTH, 0.311, amplitude)
    burst[10_000:55_000] += tone(45_000, -0.183, weak)
    peaks_hz = [e.peak_hz - 100e6 for e in events_with(quiet_model, burst) if e.reason.is_signal]
    assert peaks_hz == pytest.approx([77_750, -45_750], abs=300)


def test_a_slow_sweep_is_one_event(quiet_model):
    burst = waveforms.sweep(2 * LENGTH, 0.1, 2 * LENGTH) * tone(2 * LENGTH, -0.2, 0.1)
    (event,) = events_with(quiet_model, burst)
    assert (event.reason, event.bandwidth_hz) == ("unusual burst", pytest.approx(27e3, rel=0.15))


def test_two_carriers_one_after_the_other_stay_two(quiet_model):
    burst = np.append(tone(LENGTH, -0.1, 0.1), tone(LENGTH, -0.2, 0.04))
    assert [round(event.peak_dbfs) for event in events_with(quiet_model, burst)] == [-20, -28]


def test_the_four_tones_of_4fsk_are_one_event(quiet_model):
    burst = waveforms.fsk(np.random.default_rng(0), LENGTH, 0.004, 4, 8) * tone(LENGTH, -0.2, 0.1)
    assert len(events_with(quiet_model, burst)) == 1


def test_a_real_weather_sensor_at_a_real_site_is_one_event(corpus):
    tuning = api.Overrides(250e3, 433.92e6)
    model = api.train(api.open_session([corpus / "site-433"], tuning))
    sensor = api.open_recording(corpus / "intruders-433/TFA-Twin-Plus-30.3049_gfile002.cu8", tuning)
    # The rest are its own receiver's spurs, which are faint or last as long as the capture.
    events = api.scan(sensor, model).events
    (event,) = (e for e in events if e.duration_s < 0.75 and e.peak_dbfs > -45)
    assert event.peak_hz == pytest.approx(433.9776e6, abs=1e3)
    assert event.duration_s == pytest.approx(0.54, rel=0.1)
    assert event.peak_dbfs == pytest.approx(-10, abs=3)


def jammer(count, center, width, amplitude):
    spectrum = np.fft.fft(noise(count, 0, seed=3))
    spectrum[abs(np.fft.fftfreq(count) - center) > width / 2] = 0
    return (amplitude * waveforms.unit(np.fft.ifft(spectrum))).astype("c8")


def test_carriers_on_a_jammer_neither_hide_it_nor_lend_it_their_level(quiet_model):
    burst = jammer(2 * LENGTH, -0.2, 0.4, 0.15)
    for start in (20_000, 75_000):
        burst[start : start + 25_000] += tone(25_000, -0.14, 0.2)
    wide, *carriers = events_with(quiet_model, burst)
    assert (wide.duration_s, wide.bandwidth_hz) == pytest.approx((0.48, 100e3), rel=0.1)
    assert wide.power_dbfs == pytest.approx(-16.5, abs=1)
    assert [event.peak_dbfs for event in carriers] == pytest.approx([-14] * 2, abs=1)


def test_a_sawtooth_through_the_centre_is_one_event(quiet_model):
    burst = waveforms.sweep(2 * LENGTH, 0.2, 24_000) * tone(2 * LENGTH, -0.03, 0.3)
    assert len(events_with(quiet_model, burst)) == 1

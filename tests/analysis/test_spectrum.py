import numpy as np
import pytest

from bandwatch import api
from bandwatch.analysis.channel_power import measure_channel
from bandwatch.analysis.spectrum import sample_range, spectrum
from bandwatch.analysis.waterfall import colour_levels_db
from bandwatch.dsp.measurements import peaks
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.errors import BandwatchError
from bandwatch.recordings import open_recording
from bandwatch.simulate.waveforms import band_noise
from tests.signals import core, noise, source_of, tone, write_sigmf

KINDS = ["i8", "u8"] + [
    f"{k}_{o}" for k in ("f32", "f64", "i32", "i16", "u32", "u16") for o in ("le", "be")
]
BAND = 433.92e6 - 25e3, 433.92e6 + 25e3


def whole(source, *resolution):
    return spectrum(source, sample_range(source), *resolution)


def noise_band(dbfs=-20):
    return band_noise(np.random.default_rng(0), 1 << 20, 0.16) * np.float32(10 ** (dbfs / 20))


@pytest.mark.parametrize("datatype", [form + kind for form in "cr" for kind in KINDS])
def test_a_half_scale_tone_reads_minus_6_dbfs(tmp_path, datatype):
    meta = write_sigmf(tmp_path / "tone", tone(50_000, 0.12345), datatype)
    result = whole(open_recording(meta))
    peak = result.mean_dbfs.argmax()
    assert result.mean_dbfs[peak] == pytest.approx(-6.02, abs=0.1)
    assert result.max_dbfs[peak] == pytest.approx(-6.02, abs=0.1)
    assert result.frequencies_hz[peak] == pytest.approx(
        433.92e6 + 0.12345 * 250e3, abs=result.bin_hz
    )
    assert (result.frequencies_hz[0] == 433.92e6) == (datatype[0] == "r")


@pytest.mark.parametrize("fft_size", [256, 1024, 16384])
def test_a_tone_reads_the_same_at_any_fft_size(fft_size):
    result = whole(source_of(tone(100_000, -0.2071)), Resolution(fft_size, Window.FLAT_TOP))
    assert result.mean_dbfs.max() == pytest.approx(-6.02, abs=0.05)


@pytest.mark.parametrize("window", Window)
@pytest.mark.parametrize("fft_size", [256, 1024, 16384])
def test_channel_power_does_not_depend_on_resolution(window, fft_size):
    result = whole(source_of(noise_band()), Resolution(fft_size, window))
    assert result.channel_power_dbfs(BAND) == pytest.approx(-20, abs=0.1)


def test_a_noise_band_is_measured():
    source = source_of(noise_band() + noise(1 << 20, -50))
    found = whole(source, Resolution(4096)).measure(BAND, x_db=6)
    assert found.occupied_bandwidth_hz == pytest.approx(0.99 * 40e3, rel=0.005)
    assert found.x_db_bandwidth_hz == pytest.approx(40e3, rel=0.005)
    assert found.noise_density_dbfs_hz == pytest.approx(-50 - 10 * np.log10(250e3), abs=0.1)
    assert np.isnan(whole(source).x_db_bandwidth_hz(BAND, 60))
    assert found.snr_db == pytest.approx(30 + 10 * np.log10(250 / 50), abs=0.1)


def test_occupancy_and_power_against_time():
    samples = noise(1 << 20, -50)
    samples[: 1 << 18] += tone(1 << 18, 0.02)
    source = source_of(samples)
    channel = measure_channel(source, sample_range(source), BAND)
    assert channel.occupancy == pytest.approx(0.25, abs=0.005)
    assert channel.power_dbfs[100] == pytest.approx(-6.02, abs=0.05)
    assert np.median(channel.power_dbfs[500:]) == pytest.approx(-57, abs=0.2)


def test_peaks_come_highest_first_and_ripple_is_passed_over():
    trace = np.array([-90, -40, -42, -41, -90, -88, -90, -20, -90, -60.0])
    assert peaks(trace).tolist() == [7, 1, 9]


def test_a_stretch_holds_nothing_from_outside_it():
    source = source_of(np.concatenate([tone(250_000, 0.1), noise(250_000, -60)]))
    assert spectrum(source, sample_range(source, 1, 1)).max_dbfs.max() < -65


def test_each_side_of_a_retune_has_its_own_axis(tmp_path):
    captures = [core(sample_start=0, frequency=100e6), core(sample_start=25_000, frequency=200e6)]
    samples = np.concatenate([tone(25_000, 0.125), tone(25_000, -0.25)])
    source = open_recording(write_sigmf(tmp_path / "r", samples, captures=captures))
    for start_s, expected_hz in ((0, 100e6 + 31_250), (0.1, 200e6 - 62_500)):
        result = spectrum(source, sample_range(source, start_s))
        assert result.frequencies_hz[result.mean_dbfs.argmax()] == pytest.approx(
            expected_hz, abs=250
        )
        assert result.mean_dbfs.max() == pytest.approx(-6.02, abs=0.05)


def test_bad_samples_are_left_out():
    samples = tone(500_000, 0.1)
    samples[300_000] = np.nan
    assert whole(source_of(samples)).mean_dbfs.max() == pytest.approx(-6.02, abs=0.05)


def test_a_start_past_the_end_is_refused():
    with pytest.raises(BandwatchError, match="4 ms long"):
        sample_range(source_of(noise(1000)), 1)


def band_limited(count, low, high, dbfs, seed):
    """Noise between two shares of the rate, with the density that `dbfs` has over all of it."""
    shares = np.fft.fftfreq(count)
    return np.fft.ifft(np.fft.fft(noise(count, dbfs, seed)) * ((low < shares) & (shares < high)))


def test_noise_is_taken_from_beside_a_signal_and_not_from_a_filters_stopband():
    count = 1 << 18
    samples = band_limited(count, -0.25, 0.25, -50, 0) + band_limited(count, -0.05, 0.05, -12, 1)
    source = source_of(samples + noise(count, -110, 2))
    found = api.measure_channel(source, range(count), (433.9075e6, 433.9325e6)).measurements
    assert found.snr_db == pytest.approx(38, abs=0.5)


def test_a_part_of_a_wide_signal_is_not_taken_for_noise():
    source = source_of(band_limited(1 << 18, 0.1, 0.4, -30, 0) + noise(1 << 18, -50, 1))
    channel = api.measure_channel(source, range(1 << 18), (433.98e6, 433.99e6))
    assert (channel.measurements.snr_db, channel.occupancy) == (pytest.approx(20, abs=0.5), 1)


def test_a_filter_that_barely_fits_its_signal_still_shows_the_noise():
    count = 1 << 19
    samples = band_limited(count, -0.061, 0.061, -42, 0) + band_limited(count, -0.05, 0.05, -12, 1)
    source = source_of(samples + noise(count, -110, 2))
    found = api.measure_channel(source, range(count), (433.9075e6, 433.9325e6)).measurements
    assert found.snr_db == pytest.approx(30, abs=1)


def test_automatic_colours_start_at_the_noise_and_not_in_a_filters_stopband():
    columns_db = np.repeat([-115.0, -53, -18, -53, -115], [200, 200, 224, 200, 200])
    low_db, high_db = colour_levels_db(np.tile(columns_db, (50, 1)))
    assert (low_db, high_db) == (-56, -18)

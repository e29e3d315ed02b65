import numpy as np
import pytest
from scipy import signal

from bandwatch.dsp.block import Block, decibels
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.sources.datatype import Datatype
from tests.signals import noise, tone


@pytest.mark.parametrize(
    ("window", "name"),
    [
        (Window.HANN, "hann"),
        (Window.FLAT_TOP, "flattop"),
        (Window.BLACKMAN_HARRIS, "blackmanharris"),
    ],
)
def test_rows_agree_with_scipy(window, name):
    samples = noise(256 + 99 * 128)
    _, _, expected = signal.spectrogram(
        samples, window=name, nperseg=256, noverlap=128, detrend=False, return_onesided=False,
        scaling="spectrum",
    )  # fmt: skip
    expected = np.fft.fftshift(expected.T, axes=1).reshape(25, 4, 256)
    rows = spectrogram(Block.of(samples), Resolution(256, window, 0.5), 25, peak=True)
    np.testing.assert_allclose(rows.mean, expected.mean(axis=1), rtol=1e-3)
    np.testing.assert_allclose(rows.peak, expected.max(axis=1), rtol=1e-3)


@pytest.mark.parametrize("count", [100, 1023, 1024, 5000])
def test_a_tone_keeps_its_level_however_short(count):
    rows = spectrogram(Block.of(tone(count, 0.125)), Resolution(), 1)
    assert rows.mean.argmax() == 512 + 128
    assert decibels(rows.mean.max()) == pytest.approx(-6.02, abs=0.01)


def test_a_bad_sample_spoils_only_its_own_row():
    samples = noise(8192)
    samples[5000] = np.inf
    rows = spectrogram(Block.of(samples), Resolution(256, overlap=0), 8, peak=True)
    for power in rows:
        assert np.isnan(power).all(axis=1).tolist() == [row == 4 for row in range(8)]
        assert np.isfinite(np.delete(power, 4, axis=0)).all()


def test_unsigned_rails_count_as_clipping_and_do_not_wrap():
    block = Datatype.parse("cu8").decode(np.array([0, 255, 1, 254, 127, 128, 128, 127], np.uint8))
    assert inspect(block).clipped_share == 2 / 8
    assert block.samples()[0] == pytest.approx(-0.996 + 0.996j, abs=1e-3)


def test_floats_past_full_scale_are_not_clipped():
    assert inspect(Block.of(noise(10_000, dbfs=10))).clipped_share == 0


def test_the_dc_offset_is_measured():
    state = inspect(Block.of(noise(100_000) + np.complex64(0.1 - 0.05j)))
    assert state.dc == pytest.approx(0.1 - 0.05j, abs=2e-4)

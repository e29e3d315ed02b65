"""The simulated signals are what they claim to be."""

import numpy as np
import pytest

from bandwatch.simulate import on_air, targets
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.transmitters import TRANSMITTERS

N = 16_384
FREQUENCIES = np.fft.fftfreq(N)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def power_spectrum(x):
    return np.abs(np.fft.fft(x) / len(x)) ** 2


@pytest.mark.parametrize("order", [2, 4])
def test_psk_raised_to_its_order_is_a_carrier(rng, order):
    x = w.shift(rng, w.psk(rng, N, 0.1, order), 0.05)
    assert FREQUENCIES[power_spectrum(x**order).argmax()] == pytest.approx(0.05 * order, abs=1 / N)
    assert power_spectrum(x ** (order // 2)).max() < 0.02


def test_shaped_pulses_stay_within_their_rolloff(rng):
    power = power_spectrum(w.psk(rng, N, 0.1, 4, rolloff=0.3))
    assert power[np.abs(FREQUENCIES) < 0.065].sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("order", [2, 4])
def test_fsk_dwells_on_its_tones(rng, order):
    x = w.fsk(rng, N, 0.02, order, index=0.7)
    levels = np.angle(x[1:] * x[:-1].conj()) / np.pi / (0.02 * 0.7)
    on_tone = [np.mean(np.abs(levels - tone) < 0.01) for tone in range(1 - order, order, 2)]
    assert on_tone == pytest.approx([1 / order] * order, abs=0.07)


def test_a_preamble_repeats_one_word(rng):
    for _ in range(10):
        sent = w.symbols(rng, 1_000, 4, preamble=0.5)
        np.testing.assert_array_equal(sent[:404], sent[96:500])
        assert len(set(sent[500:])) == 4


@pytest.mark.parametrize("name", TRANSMITTERS)
def test_a_transmitter_has_unit_power_mostly_within_its_width(rng, name):
    for _ in range(8):
        power = power_spectrum(TRANSMITTERS[name](rng, N, 0.1)[0])
        assert power.sum() == pytest.approx(1, abs=1e-3)
        assert power[np.abs(FREQUENCIES) < 0.06].sum() > 0.7


@pytest.mark.parametrize("scenario", ["I", "II", "III"])
def test_half_of_a_scenarios_windows_hold_the_target(scenario):
    made = list(targets.scenes(scenario, 20, 1, "QPSK", 5))
    assert sum(scene.holds("QPSK") for scene in made) == 10
    assert {scene.samples.dtype.name for scene in made} == {
        "complex64" if scenario == "III" else "float32"
    }


def test_the_papers_scenario_has_its_stated_snr(rng):
    scene = targets.scene(rng, "I", "BPSK", True, snr_db=5)
    assert 10 * np.log10(scene.samples.var() - 1) == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("make", [on_air.band_scene, on_air.channel_scene])
def test_on_air_scenes_are_finite_and_repeat_with_their_seed(make):
    for seed in range(60):
        first, second = (make(np.random.default_rng(seed), 1_024) for _ in range(2))
        assert np.isfinite(first.samples).all()
        np.testing.assert_array_equal(first.samples, second.samples)

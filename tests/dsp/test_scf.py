"""Spectral correlation against its definition, and against what theory says signals hold."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bandwatch.dsp.scf import Patch, Transform, correlate, plane_patches, plane_value_count
from bandwatch.dsp.scf_plane import scf_plane
from bandwatch.errors import BandwatchError
from bandwatch.simulate import waveforms as w

N, RATE_HZ = 25_600, 1e6
BIN_HZ = RATE_HZ / N
CARRIER_HZ, BAUD = 123_456.0, 51_234.0


def received(make, real=False, seed=0):
    rng = np.random.default_rng(seed)
    x = w.shift(rng, make(rng, N, BAUD / RATE_HZ), CARRIER_HZ / RATE_HZ) + w.noise(rng, N) / 2
    return x.real if real else x


def bpsk(rng, n, baud):
    return w.psk(rng, n, baud, 2, 0.5)


def qpsk(rng, n, baud):
    return w.psk(rng, n, baud, 4, 0.5)


def peak_alphas(x, conjugate):
    return sorted(peak.alpha_hz for peak in scf_plane(x, RATE_HZ, conjugate=conjugate).peaks)


def near(expected_hz):
    return pytest.approx(expected_hz, abs=1.5 * BIN_HZ)


def by_definition(x, f, alpha, conjugate, lag_window):
    """Equations 1 and 2 of the paper: the cyclic autocorrelation, then its Fourier transform."""
    n, reach = np.arange(len(x)), len(lag_window) // 2
    lags = np.arange(-reach, reach + 1)
    other, turned = x if conjugate else x.conj(), x * np.exp(-2j * np.pi * alpha * n)
    cyclic = np.array([np.mean(turned * np.roll(other, lag)) for lag in lags])
    # This centres the two samples on n. The paper prints a minus, which would move f by α.
    cyclic *= np.exp(1j * np.pi * alpha * lags)
    return np.sum(cyclic * lag_window * np.exp(-2j * np.pi * f * lags))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("conjugate", [False, True])
@pytest.mark.parametrize("lower_bin", [1_200, 700])
def test_a_patch_is_the_papers_equations(real, conjugate, lower_bin):
    n, hop = 2_048, 32
    rng = np.random.default_rng(1)
    x = w.shift(rng, bpsk(rng, n, 0.05), 0.14) + w.noise(rng, n) / 3
    x = (x.real if real else x).astype(complex)
    # A finite record needs a lag window, and that is the transform of the smoothing in frequency.
    offsets, lags = np.arange(-hop, hop + 1), np.arange(-n // 2 + 1, n // 2)
    spectrum = Transform(np.fft.fftshift(np.fft.fft(x, norm="ortho")).astype("c8"), -0.5, 1 / n, 0)
    patch = Patch(conjugate, 1_200, lower_bin, hop)
    cells = correlate(spectrum, patch)

    for cell, lag in [(0, 0), (7, -16), (13, 5), (20, 15), (35, -3)]:
        upper, lower = np.array([1_200, lower_bin]) + hop * patch.pairs[:, cell] - n // 2
        alpha = (upper + lower if conjugate else upper - lower) + lag
        shape = np.cos(np.pi * offsets / (2 * hop))
        smoothing = shape * np.cos(np.pi * (offsets - lag) / (2 * hop)).clip(0)
        lag_window = np.exp(-2j * np.pi * np.outer(lags, offsets) / n) @ smoothing / smoothing.sum()
        expected = by_definition(x, (upper - alpha / 2) / n, alpha / n, conjugate, lag_window)
        got = cells.coherence[cell, hop // 2 + lag] * cells.power[cell]
        assert got == pytest.approx(expected, abs=0.005 * cells.power[cell])


def test_the_plane_is_its_patches_and_holds_each_cell_once():
    spectrum = Transform.of(received(bpsk), RATE_HZ)
    patches = plane_patches(spectrum, True)
    cells = [
        (p.upper_bin + a * p.hop, p.lower_bin + b * p.hop) for p in patches for a, b in p.pairs.T
    ]
    assert len(cells) == len(set(cells)) == 64 * 65 // 2
    assert 2 * sum(patch.value_count for patch in patches) == plane_value_count(N)
    highest = max(np.abs(correlate(spectrum, patch).coherence).max() for patch in patches)
    plane = scf_plane(received(bpsk), RATE_HZ, conjugate=True, coherence=True)
    assert plane.image.max() == pytest.approx(min(highest, 1), rel=1e-4)


def test_bpsk_shows_at_its_symbol_rate_and_around_twice_its_carrier():
    assert peak_alphas(received(bpsk), False) == near([BAUD])
    assert peak_alphas(received(bpsk), True) == near(2 * CARRIER_HZ + BAUD * np.array([-1, 0, 1]))


def test_only_the_conjugate_plane_tells_qpsk_from_bpsk():
    assert peak_alphas(received(qpsk), False) == near([BAUD])
    assert peak_alphas(received(qpsk), True) == []


def test_real_bpsk_shows_at_twice_its_carrier_in_the_ordinary_plane():
    expected = [BAUD, *(2 * CARRIER_HZ + BAUD * np.array([-1, 0, 1]))]
    assert peak_alphas(received(bpsk, real=True), False) == near(expected)
    assert peak_alphas(received(qpsk, real=True), False) == near([BAUD])


@pytest.mark.parametrize(("index", "offsets"), [(0.5, [-0.5, 0.5]), (1.0, [-1, 0, 1])])
def test_fsk_shows_at_twice_each_tone(index, offsets):
    x = received(lambda rng, n, baud: w.fsk(rng, n, baud, 2, index))
    highest = scf_plane(x, RATE_HZ, conjugate=True).peaks[: len(offsets)]
    expected = 2 * CARRIER_HZ + BAUD * np.array(offsets)
    assert sorted(peak.alpha_hz for peak in highest) == near(expected)
    assert scf_plane(x, RATE_HZ).peaks[0].alpha_hz == near(BAUD)


@pytest.mark.parametrize("conjugate", [False, True])
def test_noise_has_no_features(conjugate):
    x = w.noise(np.random.default_rng(2), N)
    plane = scf_plane(x, RATE_HZ, conjugate=conjugate, coherence=True)
    assert plane.peaks == []
    assert plane.profile[conjugate | (np.abs(plane.profile_alpha_hz) > 20 * BIN_HZ)].max() < 0.3


def test_the_scf_at_zero_alpha_is_the_power_density():
    plane = scf_plane(0.01 * w.noise(np.random.default_rng(3), N), RATE_HZ)
    at_zero = np.abs(plane.profile_alpha_hz).argmin() * len(plane.image) // len(plane.profile)
    assert plane.image[at_zero].mean() == pytest.approx(1e-4 / RATE_HZ, rel=0.05)


@pytest.mark.parametrize("count", [N, 10_007])
@pytest.mark.parametrize("rows", [64, 512])
def test_a_thin_feature_survives_shrinking_and_lies_where_the_axes_say(count, rows):
    plane = scf_plane(received(bpsk)[:count], RATE_HZ, conjugate=True, rows=rows)
    assert plane.image.max() == plane.profile.max()
    row, column = np.unravel_index(plane.image.argmax(), plane.image.shape)
    row_hz = np.ptp(plane.alpha_hz) / len(plane.image)
    assert plane.alpha_hz[0] + (row + 0.5) * row_hz == pytest.approx(2 * CARRIER_HZ, abs=row_hz)
    assert abs(np.interp(column + 1, (0, plane.image.shape[1]), plane.frequency_hz)) < BAUD / 2


def test_the_symbol_rate_feature_lies_on_the_carrier():
    (peak,) = scf_plane(received(qpsk), RATE_HZ).peaks
    assert peak.frequency_hz == pytest.approx(CARRIER_HZ, abs=RATE_HZ / 64)


@pytest.mark.parametrize("scale", [1e-20, 1e15])
def test_coherence_does_not_depend_on_level(scale):
    x = received(bpsk)[:4_096]
    plain, scaled = (scf_plane(y, RATE_HZ, coherence=True) for y in (x, x * np.float32(scale)))
    np.testing.assert_allclose(scaled.image, plain.image, atol=1e-4)


def test_silence_is_an_empty_plane_and_a_bad_sample_is_passed_over():
    plane = scf_plane(np.zeros(4_096, np.complex64), RATE_HZ, coherence=True)
    assert not plane.image.any()
    x = received(qpsk)
    x[[5, 9_000]] = np.nan, np.inf
    assert peak_alphas(x, False) == near([BAUD])


def test_too_few_samples_are_refused():
    with pytest.raises(BandwatchError, match="1,024 samples or more"):
        scf_plane(np.ones(1_000, np.complex64), RATE_HZ)


def test_threads_do_not_share_buffers():
    windows = [received(bpsk, seed=seed)[:8_192] for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda x: scf_plane(x, RATE_HZ).image, windows))
    np.testing.assert_array_equal(together, [scf_plane(x, RATE_HZ).image for x in windows])

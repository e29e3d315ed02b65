"""Tuning and decimating: known tones in, their known levels and phases out."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.dsp.reblock import reblock
from bandwatch.dsp.tuning import tune
from bandwatch.errors import BandwatchError
from bandwatch.simulate import waveforms as w

RATE_HZ, N = 2.4e6, 500_000
BAND_HZ = (300e3, 315e3)


def tone(frequency_hz, n=N):
    return w.from_cycles(frequency_hz / RATE_HZ * np.arange(n))


@pytest.mark.parametrize(
    ("band_hz", "real"),
    [(BAND_HZ, False), (BAND_HZ, True), ((-1.1e6, -0.2e6), False), ((-1.2e6, 1.2e6), False)],
)
def test_a_tone_keeps_its_amplitude_frequency_and_phase(band_hz, real):
    frequency_hz = np.interp(0.93, (0, 1), band_hz)
    x = 0.5 * tone(frequency_hz)
    tuned = tune([x.real if real else x], RATE_HZ, band_hz, N)
    time_s = np.arange(len(tuned.samples)) / tuned.sample_rate_hz
    expected = 0.5 * np.exp(2j * np.pi * (frequency_hz - tuned.center_hz) * time_s)
    # Where the mixer starts is arbitrary, but its phase must run on without a step.
    turned = (tuned.samples / expected)[100:-100]
    np.testing.assert_allclose(turned, turned[0] / abs(turned[0]), atol=2e-3)
    assert tuned.samples.dtype == np.complex64
    assert tuned.center_hz == pytest.approx(np.mean(band_hz), abs=0.02 * np.ptp(band_hz))


@pytest.mark.parametrize("frequency_hz", [291e3, 324e3, 340e3, -307e3])
def test_a_neighbour_is_rejected(frequency_hz):
    tuned = tune([tone(frequency_hz)], RATE_HZ, BAND_HZ, N)
    assert np.abs(tuned.samples[100:-100]).max() < 10 ** (-60 / 20)


def test_the_rate_suits_the_band_unless_too_few_samples_would_remain():
    assert tune([tone(0)], RATE_HZ, BAND_HZ, N).sample_rate_hz == 30e3
    short = tune([tone(0)], RATE_HZ, BAND_HZ, 50_000)
    assert 4_096 <= len(short.samples) == -(-50_000 // short.decimation) < 8_192


@pytest.mark.parametrize("size", [999, 65_536])
def test_the_result_does_not_depend_on_the_block_size(size):
    x = w.noise(np.random.default_rng(0), N)
    whole, cut = (tune(blocks, RATE_HZ, BAND_HZ, N) for blocks in ([x], reblock([x], size)))
    np.testing.assert_array_equal(cut.samples, whole.samples)


def test_an_endless_source_is_read_only_as_far_as_needed():
    drawn, block = count(), tone(0, 10_000)
    tuned = tune((block for _ in drawn), RATE_HZ, BAND_HZ, 10**12, max_samples=5_000)
    assert len(tuned.samples) == 5_000
    assert next(drawn) == 5_000 * tuned.decimation // len(block)


def test_a_bad_sample_does_not_spoil_the_rest():
    x = tone(307e3)
    x[1_000] = np.nan
    assert np.median(np.abs(tune([x], RATE_HZ, BAND_HZ, N).samples)) == pytest.approx(1, abs=1e-3)
    assert np.isnan(x[1_000])


def test_an_empty_selection_gives_no_samples():
    assert len(tune([], RATE_HZ, (1e3, 1e3), 0).samples) == 0


def test_a_band_outside_the_span_is_refused():
    with pytest.raises(BandwatchError, match="outside the recording"):
        tune([tone(0)], RATE_HZ, (433.9e6, 434e6), N)


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(1, 30))
def test_reblocking_keeps_every_sample_in_order(lengths, size):
    x = np.arange(sum(lengths), dtype=np.float32)
    pieces = list(reblock(np.split(x, np.cumsum(lengths, dtype=int)), size))
    assert [value for piece in pieces for value in piece] == x.tolist()
    assert all(len(piece) == size for piece in pieces[:-1])


def test_a_damaged_sample_is_passed_over():
    samples = w.from_cycles(0.1 * np.arange(1 << 16)).astype("c8")
    samples[30_000] = 1e30
    tuned = tune([samples], 1e6, (90e3, 110e3), len(samples))
    assert np.abs(tuned.samples[100:-100]) == pytest.approx(1, abs=0.1)

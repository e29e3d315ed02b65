import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.analysis.waterfall import waterfall
from bandwatch.dsp.block import decibels
from bandwatch.dsp.resolution import Resolution
from bandwatch.sources.source import Segment
from tests.signals import noise, source_of, tone

COUNT = 1 << 22
QUIET = noise(COUNT, -60)


@given(st.integers(0, COUNT - 1024), st.sampled_from([1 << 14, 1 << 18, 1 << 21]))
def test_zooming_out_never_hides_a_short_burst(at, row_samples):
    samples = QUIET.copy()
    samples[at : at + 1024] += tone(1024, 0.25)
    rows = waterfall(source_of(samples).spectra(Resolution()), 0, row_samples, COUNT // row_samples)
    levels = decibels(rows.peak[:, 768])
    assert levels.max() > -8
    assert at // row_samples <= levels.argmax() <= (at + 1024) // row_samples


def test_no_fft_crosses_a_gap():
    source = source_of(np.concatenate([tone(10_000, 0.25), np.zeros(10_000, "c8")]))
    source.segments = [Segment(0, 10_000), Segment(10_000, 20_000)]
    rows = waterfall(source.spectra(Resolution()), 0, 512, 39)
    np.testing.assert_allclose(decibels(rows.peak[:20, 768]), -6.02, atol=0.01)
    assert not rows.peak[20:].any()


def test_rows_past_the_end_are_blank():
    spectra = source_of(QUIET[:21_000]).spectra(Resolution())
    for rows in (waterfall(spectra, 0, 8192, 5), spectra.preview(0, 8192, 5)):
        assert np.isfinite(rows.mean[:, 0]).tolist() == [True, True, True, False, False]

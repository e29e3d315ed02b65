"""A source of spectra alone goes through the same measurements and pictures as samples do."""

from datetime import UTC, datetime

import numpy as np
import pytest

from bandwatch import api
from bandwatch.analysis.waterfall import sketch
from bandwatch.dsp.block import decibels
from bandwatch.sources.grid import MISSING
from tests.signals import sweeps


def test_mean_peak_and_channel_measurements_are_in_its_own_units():
    source = sweeps()
    spectrum = api.spectrum(source, api.sample_range(source))
    assert spectrum.frequencies_hz[spectrum.mean_power.argmax()] == 446e6
    assert (spectrum.mean_dbfs.max(), spectrum.max_dbfs.max()) == pytest.approx(
        (-43, -40), abs=0.02
    )
    channel = api.measure_channel(source, range(600), (445.95e6, 446.05e6))
    assert channel.occupancy == 0.5
    assert channel.measurements.noise_density_dbfs_hz == pytest.approx(-130, abs=0.1)


def test_a_picture_keeps_one_bright_row_and_passes_over_blank_ones():
    source = sweeps()
    source.sweeps["levels"][7, 100], source.sweeps["levels"][8] = 0, MISSING
    rows, row_samples, _ = sketch(source.spectra(api.Resolution()), range(600), 30)
    assert (row_samples, decibels(rows.peak[0, 100])) == (20, 0)
    assert rows.mean[0, 100] == pytest.approx(1 / 19, rel=1e-3)


def test_rows_keep_their_times_across_a_pause():
    times_s, began = np.r_[0:10, 70:80] + 5.0, datetime(2027, 1, 1, tzinfo=UTC)
    source = api.MemorySpectra.of(np.zeros((20, 16)), np.arange(16), times_s, began)
    assert [(source.time_at(row) - began).total_seconds() for row in range(20)] == [*(times_s - 5)]
    assert [gap.duration_s for gap in source.gaps(range(20))] == [60]


def test_what_needs_samples_says_so(demo_model):
    with pytest.raises(api.BandwatchError, match="holds spectra only"):
        api.identify(sweeps(4), range(9))
    with pytest.raises(api.BandwatchError, match="Sweeps is at 399"):
        api.scan(sweeps(4), demo_model)


@pytest.mark.parametrize(
    ("shape", "frequencies_hz", "times_s", "cause"),
    [
        ((3, 20), np.arange(21), [0, 1, 2], "a column for each"),
        ((3, 20), np.arange(20) ** 2, [0, 1, 2], "evenly rising"),
        ((3, 20), np.arange(20), [0, 2, 1], "in order of time"),
    ],
)
def test_rows_that_make_no_spectra_are_refused(shape, frequencies_hz, times_s, cause):
    with pytest.raises(api.BandwatchError, match=cause):
        api.MemorySpectra.of(np.zeros(shape), frequencies_hz, times_s)

import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.events.stage import EventStage
from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.scores import SCORES, FrameScores
from bandwatch.errors import ModelError
from bandwatch.sources.source import Segment
from tests.signals import FRAME, core, encode, quiet_band, source_of, tone, write_sigmf


def scan(samples, model):
    return api.scan(source_of(samples, center_hz=100e6), model)


@pytest.mark.parametrize(
    ("rate_hz", "samples"), [(50e6, 1 << 20), (2.4e6, 1 << 16), (250e3, 1 << 14), (8e3, 1 << 14)]
)
def test_the_frame_follows_the_rate(rate_hz, samples):
    assert Geometry.for_rate(rate_hz, True).frame_samples == samples


def test_the_two_scores_are_the_papers_equations(quiet_model):
    result = scan(quiet_band(FRAME, seed=1), quiet_model)
    seen = Detector(quiet_model).maps(result.source, (0, FRAME))
    error = np.abs(seen.amplitude - seen.rebuilt)
    assert result.frames["noise_attention"][0] == pytest.approx(
        np.sum(error / seen.amplitude), rel=1e-4
    )
    assert result.frames["reconstruction_error"][0] == pytest.approx(np.sum(error), rel=1e-4)


@settings(max_examples=6)
@given(st.integers(1, 40))
def test_scores_and_events_do_not_depend_on_the_block_size(demo_model, batch):
    source = api.demo_site(seconds=3)
    whole = api.scan(source, demo_model)
    stage = EventStage(demo_model, demo_model.threshold)
    parts = list(Detector(demo_model).stream(source, batch=batch))
    events = [event for part in parts for event in stage.add(part)] + stage.open_events()
    for name in SCORES:
        np.testing.assert_allclose(
            FrameScores.join(parts).frames[name], whole.frames[name], rtol=1e-3, atol=1e-4
        )
    assert (
        sorted((e.start, e.stop, e.band_hz) for e in events)
        == [(e.start, e.stop, e.band_hz) for e in whole.events]
        != []
    )


@settings(max_examples=25)
@given(st.integers(0, 3), st.integers(1, FRAME))
def test_every_sample_is_scanned_and_a_tail_is_no_anomaly(quiet_model, frames, tail):
    count = frames * FRAME + tail
    result = scan(quiet_band(count, seed=2), quiet_model)
    assert result.frames["start"].tolist() == list(range(0, count, FRAME))
    assert result.frames["stop"][-1] == count
    assert np.isfinite(result.frames["score"]).all()
    assert not result.flagged.any()


def test_a_burst_in_a_short_tail_is_found(quiet_model):
    samples = quiet_band(2 * FRAME + 4000, seed=3)
    samples[-3000:] += tone(3000, -0.2, 0.1)
    assert scan(samples, quiet_model).flagged.tolist() == [False, False, True]


def test_bad_samples_are_a_gap_and_harm_nothing_else(quiet_model):
    samples = quiet_band(6 * FRAME, seed=4)
    clean = scan(samples, quiet_model)
    samples[FRAME + 500], samples[3 * FRAME : 4 * FRAME] = np.inf, np.nan
    result = scan(samples, quiet_model)
    assert all(np.isfinite(result.frames[name]).all() for name in SCORES)
    assert result.events == []
    assert "NaN, Inf" in result.notices[0]
    np.testing.assert_allclose(
        result.frames["score"][[0, 2, 4, 5]], clean.frames["score"][[0, 2, 4, 5]], atol=1e-4
    )


def test_digital_silence_is_not_observed(quiet_model):
    result = scan(np.zeros(20 * FRAME, "c8"), quiet_model)
    assert all(np.isfinite(result.frames[name]).all() for name in SCORES)
    assert (result.events, result.coverage.observed_s) == ([], 0)


@pytest.mark.parametrize("zero", [127.4, 128])
def test_the_zero_of_unsigned_samples_is_no_anomaly(quiet_model, tmp_path, zero):
    counts = np.rint(quiet_band(20 * FRAME, seed=5).view("f4") * 128 + zero)
    counts.astype("u1").tofile(tmp_path / "x_100M_250k.cu8")
    assert api.scan(api.open_recording(tmp_path / "x_100M_250k.cu8"), quiet_model).events == []


def test_only_the_parts_at_the_models_tuning_are_scanned(quiet_model, tmp_path):
    starts = [0, 20_000, 50_000]
    captures = [
        core(sample_start=s, frequency=f)
        for s, f in zip(starts, [100e6, 200e6, 100e6], strict=True)
    ]
    result = api.scan(
        api.open_recording(write_sigmf(tmp_path / "r", quiet_band(70_000), captures=captures)),
        quiet_model,
    )
    assert result.frames[["start", "stop"]].tolist() == [
        (0, FRAME),
        (FRAME, 20_000),
        (50_000, 66_384),
        (66_384, 70_000),
    ]
    assert "120 ms of it is at another tuning" in result.notices[0]


def test_a_burst_beyond_sample_2_to_the_32_is_found_at_its_time(quiet_model, tmp_path):
    first, samples = (1 << 32) + 12_345, quiet_band(4 * FRAME, seed=6)
    samples[20_000:28_000] += tone(8000, -0.2, 0.1)
    captures = [core(sample_start=0, frequency=1e6), core(sample_start=first, frequency=100e6)]
    meta = write_sigmf(tmp_path / "r", b"", "ci8", captures=captures)
    with (tmp_path / "r.sigmf-data").open("r+b") as file:
        os.pwrite(file.fileno(), encode(samples, "ci8"), 2 * first)
    (event,) = api.scan(api.open_recording(meta), quiet_model).events
    assert (event.start, event.stop) == pytest.approx((first + 20_000, first + 28_000), abs=600)


@pytest.mark.parametrize(
    ("rate_hz", "center_hz"), [(256e3, 100e6), (250e3, 100.002e6), (250e3, None)]
)
def test_another_rate_or_tuning_is_refused(quiet_model, rate_hz, center_hz):
    with pytest.raises(
        ModelError, match=r"trained at 100 MHz, 250 kS/s, and .* (Train|--frequency)"
    ):
        api.scan(source_of(quiet_band(FRAME), rate_hz, center_hz), quiet_model)


def test_a_tuning_within_a_bin_or_equally_unknown_is_accepted(quiet_model):
    source = source_of(quiet_band(FRAME), 250e3, 100.0009e6)
    assert len(api.scan(source, quiet_model).frames) == 1
    profile = replace(
        quiet_model.profile, tuning=replace(quiet_model.tuning, center_frequency_hz=None)
    )
    source.segments = [Segment(0, FRAME)]
    assert len(api.scan(source, replace(quiet_model, profile=profile)).frames) == 1


def test_ten_times_the_samples_take_no_more_memory(demo_model):
    peaks = []
    for seconds in (2, 2, 20):  # the first warms the caches
        source = api.demo_site(interference=False, seconds=seconds)
        tracemalloc.start()
        api.scan(source, demo_model)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]

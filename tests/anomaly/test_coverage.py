"""Time that was not examined is never passed off as clear."""

from html import unescape

import numpy as np
import pytest

from bandwatch import api
from bandwatch.analysis.time_scale import TimeScale
from bandwatch.anomaly.coverage import Coverage
from bandwatch.cli import main
from bandwatch.sources.lapse import Cause
from tests.signals import FRAME, core, quiet_band, source_of, tone, write_sigmf


def captures(starts, **each):
    return [
        core(sample_start=start, **{"frequency": 100e6} | {k: v[index] for k, v in each.items()})
        for index, start in enumerate(starts)
    ]


@pytest.mark.parametrize(
    ("samples", "datatype", "capture_samples"),
    [
        (np.zeros(8 * FRAME, "c8"), "ci8", 8 * FRAME),
        (np.zeros(8 * FRAME, "c8"), "cu8", 8 * FRAME),
        (np.full(8 * FRAME, np.nan, "c8"), "cf32_le", 8 * FRAME),
        (quiet_band(8 * FRAME), "cf32_le", 100),
        (quiet_band(8 * FRAME), "cf32_le", 2048),
    ],
    ids=["zeros", "unsigned zeros", "NaN", "under one FFT", "under half a frame"],
)
def test_with_nothing_observed_no_output_gives_the_all_clear(
    tmp_path, capsys, quiet_model, samples, datatype, capture_samples
):
    parts = captures(range(0, len(samples), capture_samples))
    path = write_sigmf(tmp_path / "r", samples, datatype, captures=parts)
    api.save_model(quiet_model, tmp_path / "model")
    main(["scan", str(path), "-m", str(tmp_path / "model"), "--report", str(tmp_path / "r.html")])
    page = unescape((tmp_path / "r.html").read_text())
    assert "0.0% observed" in capsys.readouterr().out
    assert "No anomalies" not in page
    assert "0.0% of 524 ms" in page


def test_each_kind_of_lapse_is_counted_once(tmp_path, quiet_model):
    samples = quiet_band(20 * FRAME)
    samples[2 * FRAME : 3 * FRAME + FRAME // 2] = 0
    samples[5 * FRAME : 6 * FRAME] = np.nan
    parts = captures(
        [0, 10 * FRAME, 14 * FRAME, 14 * FRAME + 1000],
        frequency=[100e6, 200e6, 100e6, 100e6],
        global_index=[0, 10 * FRAME, 14 * FRAME + 500_000, 14 * FRAME + 501_000],
    )
    scan = api.scan(
        api.open_recording(write_sigmf(tmp_path / "r", samples, captures=parts)), quiet_model
    )
    frame_s = FRAME / 250e3
    assert scan.coverage.missed_s == pytest.approx(
        {
            Cause.DEAD: (2.5 + 2 / 128) * frame_s,  # with the two rows in which zeros end
            Cause.ELSEWHERE: 4 * frame_s,
            Cause.UNKNOWN: 2,
            Cause.SHORT: 0.004,
        }
    )
    assert scan.coverage.elapsed_s == pytest.approx(20 * frame_s + 2)


def test_captures_that_count_as_observed_show_a_steady_carrier(tmp_path, quiet_model):
    samples = quiet_band(8 * FRAME, seed=3) + tone(8 * FRAME, -0.3, 0.02)
    parts = captures(range(0, len(samples), FRAME // 2))
    scan = api.scan(
        api.open_recording(write_sigmf(tmp_path / "r", samples, captures=parts)), quiet_model
    )
    assert (scan.coverage.share, scan.flagged.all()) == (1, True)


def test_a_share_is_never_rounded_up_to_all():
    assert Coverage(86_400, {Cause.OVERFLOW: 0.1}).percent == "99.9%"
    assert Coverage(86_400).percent == "100.0%"


@pytest.mark.parametrize(("second", "is_to_scale"), [("10:00:03", True), ("12:00:00", False)])
def test_a_time_axis_gives_gaps_a_width_and_true_times(tmp_path, second, is_to_scale):
    parts = captures([0, 250_000], datetime=["2027-01-01T10:00:00Z", f"2027-01-01T{second}Z"])
    source = api.open_recording(write_sigmf(tmp_path / "r", quiet_band(500_000), captures=parts))
    gaps = list(source.gaps(range(500_000)))
    scale = TimeScale(source, range(500_000), gaps)
    ((left, right),) = scale.extents(gaps)
    assert (scale.is_to_scale, left, scale.length - right) == pytest.approx((is_to_scale, 1, 1))
    assert scale.samples_at([0.5, left + 0.1, right + 0.5])[0].tolist() == [
        125_000,
        250_000,
        375_000,
    ]
    for position in np.linspace(0, scale.length, 17):
        by_clock_s = (scale.time_at(position) - source.time_at(0)).total_seconds()
        assert by_clock_s == pytest.approx(scale.elapsed_s(position), abs=1e-4)
    assert scale.elapsed_s(scale.length) == pytest.approx(gaps[0].duration_s + 2)


@pytest.mark.parametrize(("filling", "count"), [(np.nan, 1), (0, 3000), (0, 50_000)])
def test_dead_samples_raise_no_event_in_a_receiver_with_a_dc_offset(quiet_model, filling, count):
    samples = quiet_band(12 * FRAME, seed=1) + np.complex64(0.002)
    samples[70_050 : 70_050 + count] = filling
    scan = api.scan(source_of(samples, center_hz=100e6), quiet_model)
    assert scan.events == []
    assert scan.coverage.missed_s[Cause.DEAD] == pytest.approx(count / 250e3, abs=0.003)

"""Limit lines, with a model and without."""

import csv
from html import unescape

import numpy as np
import pytest

from bandwatch import api
from bandwatch.cli import main
from bandwatch.recordings.trace_sheet import Trace, read_trace, write_trace
from tests.signals import FRAME, noise, quiet_band, source_of, tone, write_sigmf


def with_burst(samples, offset_hz=30.1e3, dbfs=-20, first=100_000, count=25_000):
    samples[first : first + count] += tone(count, offset_hz / 250e3, 10 ** (dbfs / 20))
    return samples


@pytest.mark.parametrize("offset_hz", [30e3, 30.06e3, 30.12e3])
@pytest.mark.parametrize(("limit_dbfs", "count"), [(-20.3, 1), (-19.7, 0)])
def test_a_level_is_crossed_by_what_is_just_over_it(offset_hz, limit_dbfs, count):
    source = source_of(with_burst(noise(20 * FRAME, -50), offset_hz))
    events = api.scan(source, None, limit=api.limit_line(limit_dbfs)).events
    assert len(events) == count
    for event in events:
        assert (event.start_s, event.duration_s) == pytest.approx((0.4, 0.1), abs=0.005)
        assert event.peak_hz == pytest.approx(433.92e6 + offset_hz, abs=300)
        assert (event.peak_dbfs, event.above_normal_db) == pytest.approx((-20, 0.3), abs=0.15)


def test_a_notch_narrower_than_a_bin_still_counts(tmp_path):
    points = [(433.8, 0), (433.95009, 0), (433.9501, -40), (433.95011, 0), (434, 0)]
    rows = "".join(f"{mhz},{dbfs}\n" for mhz, dbfs in points)
    (tmp_path / "notch.csv").write_text(f"frequency_mhz,level_dbfs\n{rows}")
    source = source_of(with_burst(noise(20 * FRAME, -50)))
    (event,) = api.scan(source, None, limit=api.limit_line(tmp_path / "notch.csv")).events
    assert event.above_normal_db == pytest.approx(20, abs=0.5)


def test_the_dc_offset_is_no_crossing_and_a_carrier_at_the_centre_is():
    limit = api.limit_line(-50)
    assert api.scan(source_of(noise(4 * FRAME) + 0.002), None, limit=limit).events == []
    (offset,) = api.scan(source_of(noise(4 * FRAME) + 0.02), None, limit=limit).events
    assert (offset.reason.is_condition, offset.stop) == (True, 4 * FRAME)
    assert offset.above_normal_db == pytest.approx(16, abs=0.1)
    assert len(api.scan(source_of(noise(4 * FRAME) + 0.3), None, limit=limit).events) == 1


def test_with_a_model_a_normal_signal_crosses_too_and_is_judged_apart(quiet_model, tmp_path):
    captures = [{"core:sample_start": 0, "core:frequency": 100e6}]
    write_sigmf(tmp_path / "r", with_burst(quiet_band(20 * FRAME, 3), -60e3), captures=captures)
    job = api.open_job(tmp_path / "r.sigmf-meta")
    job.save_scan(api.scan(job.source, quiet_model, limit=api.limit_line(-30)))
    steady, *others = sorted(job.survey.events, key=lambda event: (event.start > 0, event.reason))
    assert (steady.reason, steady.stop) == ("over the limit", 20 * FRAME)
    assert [event.reason == "over the limit" for event in others].count(True) == 1
    assert len(others) == 2
    job.judge([e for e in others if e.reason != "over the limit"], api.Verdict.DISMISSED)
    again = api.reopen(tmp_path / "r.sigmf-meta")
    crossings = again.scan.at(99).events
    assert [again.notes.review(event).verdict for event in crossings] == ["not judged"] * 2
    assert str(again.scan.limit) == "-30.0 dBFS"


def test_a_reference_with_a_margin_passes_the_site_and_catches_a_stranger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sigmf(tmp_path / "a", quiet_band(20 * FRAME))
    write_sigmf(tmp_path / "b", with_burst(quiet_band(20 * FRAME, 1), -60e3, -33))
    assert main(["spectrum", "a.sigmf-meta", "--csv", "ref.csv"]) == 0
    assert (
        main(["scan", "b.sigmf-meta", "--limit", "ref.csv", "--margin", "6", "--report", "r.html"])
        == 0
    )
    with (tmp_path / "r-events.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["reason"], float(row["peak_hz"])) == (
        "over the limit",
        pytest.approx(433.86e6, abs=400),
    )
    assert "The limit (ref.csv +6 dB) was crossed 1 time" in unescape(
        (tmp_path / "r.html").read_text()
    )


@pytest.mark.parametrize(
    "text",
    [
        "frequency_hz,level_dbm\n433900000,-70.5\n433940000,-70.5\n433940000,-40\n434000000,-40\n",
        "Mask 7\n\nFreq (MHz);Limit [dBm]\n433,9;-70,5\n433,94;-70,5\n\n433,94;-40\n434;-40\n",
        "LEVEL dBm\tFREQUENCY\n-40\t434M\n-40\t433.94 MHz\n-70.5\t433940k\n-70.5\t433.9M",
    ],
)
def test_points_are_read_as_people_write_them(tmp_path, text):
    (tmp_path / "l.csv").write_text(text)
    limit = api.limit_line(tmp_path / "l.csv", levels=api.Levels(-30))
    at_hz = np.array([433.8e6, 433.92e6, 433.95e6])
    assert limit.levels_at(at_hz).tolist() == [np.inf, -40.5, -10]
    with pytest.raises(api.BandwatchError, match=r"in dBm.*Give a calibration"):
        api.limit_line(tmp_path / "l.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("frequency,level\n433,-40\n435,-40", "none of Samples lies there"),
        ("frequency_mhz,level\n433,-40\n435,-40\n434,-30", "out of order"),
        ("frequency_mhz,limit_dBuV/m\n433,40\n435,40", "in dBuV/m"),
        ("frequency_mhz,level\n433,-40\n435,high", "Line 3"),
        ("433,-40\n435,-40", "needs a header"),
    ],
)
def test_a_limit_that_cannot_be_meant_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "l.csv").write_text(text)
    with pytest.raises(api.BandwatchError, match=words):
        api.scan(source_of(noise(FRAME)), None, limit=api.limit_line(tmp_path / "l.csv"))


def test_a_reference_comes_back_with_how_it_was_measured(tmp_path):
    frequencies_hz = 433.92e6 + api.Resolution(512).offsets_hz(250e3, True)
    kept = Trace("Average", frequencies_hz, np.full(512, -70.0), "dBFS", "mean", 1.5 * 250e3 / 512)
    write_trace(kept, tmp_path / "r.csv")
    limit = api.limit_line(read_trace(tmp_path / "r.csv"), 3)
    assert (limit.resolution(250e3), limit.detector) == (api.Resolution(512), "mean")
    assert set(limit.levels_dbfs) == {-67}


def test_a_sweep_log_is_checked_without_a_model():
    levels_db = np.full((30, 200), -80.0) + np.random.default_rng(0).normal(0, 1, (30, 200))
    levels_db[10:15, 50:53] = -42
    log = api.MemorySpectra.of(levels_db, 4e8 + 1e4 * np.arange(200), range(30))
    (event,) = api.scan(log, None, limit=api.limit_line(-50)).events
    assert (event.start, event.stop, event.center_hz) == (10, 15, 400.51e6)
    assert event.above_normal_db == pytest.approx(8)
    with pytest.raises(api.BandwatchError, match="no model and no limit"):
        api.scan(log, None)

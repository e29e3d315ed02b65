import csv
import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

import numpy as np
import pypdf
import pytest
import sigmf

from bandwatch import api
from bandwatch.job.scanning import frame_maps
from bandwatch.progress import silent
from bandwatch.reports import evidence
from bandwatch.reports.content import Report
from bandwatch.reports.drawing import drawn_spectra
from bandwatch.reports.fonts import fonts_for
from bandwatch.reports.map import place_of, where
from bandwatch.reports.set_up import set_up
from bandwatch.sources.track import Fix, Track
from bandwatch.survey.notes import Place, Review, Verdict
from tests.signals import FRAME, QUIET_DBFS, noise, quiet_band, source_of

MARKUP = "<b>Żółć</b> & <img src=x>"


@pytest.fixture(scope="module")
def scan(demo_model):
    return api.scan(api.demo_site(seconds=9), demo_model)


@pytest.fixture
def survey(scan):
    survey = api.survey(scan, api.Details(operator=MARKUP, calibration_db=-20))
    survey.notes.reviews.add(Place.of(scan.events[0]), Review(Verdict.CONFIRMED, "=cmd|" + MARKUP))
    return survey


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_page_is_self_contained_and_keeps_text_as_text(survey, tmp_path):
    api.report([survey], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Interference from 1 emitter was confirmed" in page
    assert "BPSK (" in page
    assert page.count("&lt;b&gt;Żółć&lt;/b&gt; &amp;") == 2
    assert set(re.findall(r'(?:src|href)="(.{14})', page)) == {"data:image/png"}
    assert "dBm = dBFS -20.00 dB" in page
    assert not re.search(r"\d dBFS", page)
    first = table(tmp_path / "r-events.csv")[0]
    assert (first["note"], first["verdict"]) == ("'=cmd|" + MARKUP, "confirmed")
    assert float(first["peak_dbm"]) == pytest.approx(float(first["peak_dbfs"]) - 20, abs=0.011)


def test_the_pdfs_first_page_says_what_was_found(survey, tmp_path):
    api.report([survey], tmp_path / "r.pdf")
    pages = pypdf.PdfReader(tmp_path / "r.pdf").pages
    assert all(text in pages[0].extract_text() for text in ("was confirmed", "868.710 MHz", MARKUP))
    assert sum(len(page.images) for page in pages) == 5


def test_a_clean_session_says_so(demo_model, tmp_path):
    api.report(
        [api.survey(api.scan(api.demo_site(interference=False, seconds=2), demo_model))],
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "No anomalies were found in 2 s" in page
    assert "uncalibrated" in page
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


def test_ten_thousand_events_make_a_short_report_and_a_whole_table(scan, tmp_path, monkeypatch):
    monkeypatch.setattr("bandwatch.job.naming.MOST_NAMED", 5)
    events = [
        replace(
            scan.events[0],
            number=n,
            start=n * 1000,
            stop=n * 1000 + 900,
            clearest=n * 1000,
            band_hz=(hz, hz + 1000),
        )
        for n in range(10_000)
        for hz in [n % 200 * 10e3 + 867.6e6]
    ]
    api.report([api.survey(replace(scan, events=events))], tmp_path / "r.pdf")
    assert len(pypdf.PdfReader(tmp_path / "r.pdf").pages) < 15
    assert len(table(tmp_path / "r-events.csv")) == 10_000


def test_events_as_json_and_as_sigmf(survey, tmp_path):
    api.write_events([survey], tmp_path / "e.json")
    assert json.loads((tmp_path / "e.json").read_text())[0]["center_hz"] == pytest.approx(
        868.71e6, abs=2e3
    )
    api.write_events([survey], tmp_path / "e.sigmf-meta")
    document = json.loads((tmp_path / "e.sigmf-meta").read_text())
    sigmf.validate.validate(document)
    assert [note["core:label"] for note in document["annotations"]] == ["detection"] * 3


def test_the_confirmed_come_first_in_full_and_the_dismissed_last(scan, tmp_path, monkeypatch):
    monkeypatch.setattr("bandwatch.job.naming.MOST_NAMED", 1)
    events = [
        replace(scan.events[0], number=n, band_hz=(hz, hz + 1e3), above_normal_db=40 - n)
        for n in range(30)
        for hz in [867.7e6 + n * 50e3]
    ]
    survey = api.survey(replace(scan, events=events))
    survey.notes.reviews.add(Place.of(events[27]), Review(Verdict.CONFIRMED, "The lift's drive"))
    survey.notes.reviews.add(Place.of(events[0]), Review(Verdict.DISMISSED, "Our own beacon"))
    survey.notes.emitter_names.add(Place.of(events[27]), "Lift")
    api.report([survey], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    places = ["confirmed in", "1. Lift at 869.05", "The lift&#39;s drive", "not been judged</h2>"]
    places += ["Appendix", "Our own beacon"]
    assert sorted(places, key=page.index) == places
    assert table(tmp_path / "r-events.csv")[27]["emitter"] == "1"


def test_what_limits_a_finding_is_on_the_first_page_with_a_picture(quiet_model, tmp_path):
    samples = quiet_band(40 * FRAME, seed=1) * np.float32(10)
    samples[10 * FRAME : 20 * FRAME] = 0
    survey = api.survey(api.scan(source_of(samples, center_hz=100e6), quiet_model))
    api.report([survey], tmp_path / "r.pdf")
    first = pypdf.PdfReader(tmp_path / "r.pdf").pages[0]
    assert all(words in first.extract_text() for words in ("What limits", "20 dB over", "75"))
    assert len(first.images) >= 1


@pytest.mark.parametrize("has_fonts", [True, False])
def test_any_script_prints_or_its_missing_font_is_named(tmp_path, monkeypatch, has_fonts):
    if not has_fonts:
        monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    elif fonts_for("屋顶옥상छतหลังคา").missing_scripts:
        pytest.skip("needs fonts for Chinese, Korean, Hindi and Thai")
    details = api.Details(site="屋顶 옥상", operator="छत หลังคา", notes='#read("x") $ שלום')
    source = source_of(quiet_band(FRAME))
    notices = api.report_measurements([source], tmp_path / "r.pdf", details)
    page = pypdf.PdfReader(tmp_path / "r.pdf").pages[0]
    assert '#read("x") $' in page.extract_text()
    if has_fonts:
        assert (notices, "屋顶 옥상" in page.extract_text()) == ([], True)
    else:
        assert "no font for Chinese characters, Devanagari, Korean, Thai" in notices[0]


def opening(surveys):
    _, lead = islice(Report(surveys, (), "events.csv", ()).blocks(silent), 2)
    return lead.text


def test_the_finding_claims_a_limit_only_where_it_was_checked(quiet_model):
    source = source_of(quiet_band(4 * FRAME, seed=1), center_hz=100e6)
    checked, unchecked = (
        api.survey(api.scan(source, quiet_model, limit=limit))
        for limit in (api.limit_line(-3), None)
    )
    assert opening([checked]).endswith("was not crossed.")
    for session in ([checked, unchecked], [unchecked, checked]):
        assert opening(session).endswith("not crossed. It was checked in only 1 of 2 recordings.")


def test_the_finding_counts_what_was_ignored(survey):
    survey.notes.ignored_bands.append(survey.scan.source.band_hz())
    assert opening([survey]).endswith("This leaves out 3 events in ignored bands.")


def test_a_log_with_no_clock_has_the_same_times_in_words_and_in_the_table():
    levels_db = np.full((20, 100), -90.0)
    levels_db[15:, 50] = -40
    times_s = np.r_[0:10, 110:120]
    log = api.MemorySpectra.of(levels_db, 400e6 + 10e3 * np.arange(100), times_s)
    scan = api.scan(log, None, limit=api.limit_line(-60))
    assert scan.start_s(scan.events[0]) == 115
    assert "first heard at 115.000 s" in opening([api.survey(scan)])


def test_a_comparison_names_a_missing_font_too(tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    comparison = api.compare(*(source_of(quiet_band(4 * FRAME, seed)) for seed in (1, 2)))
    (notice,) = api.report_comparison(comparison, tmp_path / "r.pdf", api.Details(site="옥상"))
    assert "no font for Korean" in notice


def test_bearings_from_two_recordings_are_crossed_once(scan):
    surveys = [api.survey(scan), api.survey(replace(scan))]
    for survey, bearing in zip(surveys, ("45 from 52, 4", "315 from 52, 4.01"), strict=True):
        survey.notes.bearings.append(api.Bearing.parse(bearing))
    _, text, _ = where(surveys, 4)
    assert "52.003" in str(text)
    assert "4.005" in str(text)


def test_a_recording_is_not_cleared_by_the_model_that_learned_from_it(quiet_model):
    survey = api.survey(api.scan(source_of(quiet_band(100 * FRAME), center_hz=100e6), quiet_model))
    assert "cannot say whether there was interference" in opening([survey])
    assert survey.tally.endswith("this is the model's own normal")
    assert "learned from this recording" in survey.scan.notices[0]
    other = api.survey(api.scan(source_of(quiet_band(FRAME, 1), center_hz=100e6), quiet_model))
    assert opening([other, survey]).startswith("The model learned what is normal from 1 of these 2")


def test_a_line_at_the_centre_that_is_over_the_limit_is_no_all_clear():
    source = source_of(noise(4 * FRAME) + 0.08, center_hz=100e6)
    survey = api.survey(api.scan(source, None, limit=api.limit_line(-40)))
    assert "could not be checked at the tuned frequency" in opening([survey])
    assert "18 dB over the limit" in survey.scan.notices[0]


def test_a_gap_in_a_log_begins_when_a_sweep_was_due_and_is_never_painted_over(monkeypatch):
    levels_db, times_s = np.random.default_rng(0).normal(-90, 1, (40, 100)), 10.0 * np.arange(40)
    levels_db[10:30, 50], times_s[20:] = -40, times_s[20:] + 2400
    began = datetime(2027, 1, 1, tzinfo=UTC)
    log = api.MemorySpectra.of(levels_db, 1e8 + 1e4 * np.arange(100), times_s, began)
    survey = api.survey(api.scan(log, None, limit=api.limit_line(-60)))
    *_, lapses = set_up([survey], survey.scan.coverage)
    assert lapses.rows[0][:2] == ["2027-01-01 00:03:20.000 UTC", "40.0 min"]
    monkeypatch.setattr(evidence, "png", lambda figure: figure.axes[0].get_xlim())
    spans_s = [evidence.evidence(survey, event, None, None) for event in survey.events]
    assert spans_s == [(60, 200), (2600, 2740)]


def test_a_signal_that_vanished_is_drawn_against_normal(quiet_model, monkeypatch):
    scan = api.scan(source_of(noise(8 * FRAME, QUIET_DBFS), center_hz=100e6), quiet_model)
    event = next(event for event in scan.events if event.reason == "signal vanished")
    pictures = frame_maps(scan.source, quiet_model, scan.frame_at(event.clearest))
    monkeypatch.setattr(evidence, "png", lambda figure: figure.axes[1].get_title())
    assert evidence.evidence(api.survey(scan), event, pictures, None) == "Against normal"


def test_the_distance_moved_is_that_of_the_recording_and_not_to_the_next_fix(quiet_model):
    source = source_of(quiet_band(250_000, 5), center_hz=100e6)
    began_s = source.clock_s(0)
    source.track = Track.of(Fix(began_s + 2 * n - 0.5, 52 + 0.0009 * n, 5) for n in range(3))
    assert place_of(api.survey(api.scan(source, quiet_model))).endswith("moving over 50 m")


def test_a_runs_whole_band_is_drawn_from_its_history_alone(long_run):
    scan = api.reopen(long_run).scan
    spectra = drawn_spectra(scan.source, scan.model.tuning.geometry.resolution, scan.samples)
    assert spectra.hop_samples == scan.source.archive.row_samples

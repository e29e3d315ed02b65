import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from bandwatch import api
from bandwatch.anomaly.events.emitters import group, period_s
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import shifted
from bandwatch.errors import BandwatchError
from bandwatch.job.opening import open_jobs
from bandwatch.simulate import waveforms
from bandwatch.store import frame_blocks
from bandwatch.store.job_file import JobFile
from bandwatch.survey.notes import Notes, Place, Review, Verdict, summarise
from tests.signals import FRAME, noise, quiet_band, source_of, tone, write_sigmf


def burst(number, start, centre_hz, width_hz=10e3):
    band = centre_hz - width_hz / 2, centre_hz + width_hz / 2
    return Event(number, start, start + 5000, band, -40, 20, 9, Reason.BURST, start, 1e6)


def test_a_thousand_bursts_are_one_emitter_with_its_interval():
    rng = np.random.default_rng(0)
    events = [
        burst(n, n * 250_000, 131e3 + rng.normal(0, 300), rng.uniform(10e3, 13e3))
        for n in range(1000)
    ]
    others = [burst(1000, 5, 160e3), burst(1001, 9, 131e3, 100e3)]
    many, *rest = group([*events, *others], 1000)
    assert (len(many.events), period_s([e.start_s for e in many.events]), len(rest)) == (
        1000,
        0.25,
        2,
    )


def test_a_review_follows_its_event_when_the_box_shifts():
    notes, event = Notes(), burst(0, (1 << 21) - 10, 50e3)
    notes.reviews.add(Place.of(event), Review(Verdict.CONFIRMED, "door"))
    assert notes.review(replace(event, number=7, start=event.start + 400)).note == "door"
    assert notes.review(burst(0, event.start, 90e3)) == notes.review(burst(0, 0, 50e3)) == Review()


@pytest.fixture
def saved(quiet_model, tmp_path):
    samples = quiet_band(20 * FRAME, seed=1)
    samples[50_000:90_000] += tone(40_000, -0.2, 0.05) + tone(40_000, 0.3, 0.05)
    meta = write_sigmf(tmp_path / "r", samples, captures=[{"core:frequency": 100e6}])
    scan = api.scan(api.open_recording(meta), quiet_model)
    job = JobFile.beside(tmp_path / "r.sigmf-data", 100e6)
    job.save_scan(scan)
    return meta, scan, job


def test_a_job_comes_back_whole(saved):
    meta, scan, job = saved
    kept, ignored = scan.events
    job.add_reviews(
        [
            (Place.of(kept), Review(Verdict.DISMISSED)),
            (Place.of(kept), Review(Verdict.CONFIRMED, "'; DROP TABLE")),
        ]
    )
    job.set_ignored_bands([ignored.band_hz])
    job.set_details(api.Details(site="Roof", calibration_db=-20))
    survey = api.reopen(meta)
    assert (survey.scan.events, survey.events, survey.levels.unit) == (scan.events, [kept], "dBm")
    assert survey.notes.review(kept) == Review(Verdict.CONFIRMED, "'; DROP TABLE")
    np.testing.assert_array_equal(survey.scan.frames, scan.frames)
    assert survey.scan.scores.detections == scan.scores.detections


def test_a_scan_of_other_samples_is_not_brought_back(saved):
    meta, _, _ = saved
    meta.with_suffix(".sigmf-data").write_bytes(quiet_band(20 * FRAME, seed=2).tobytes())
    with pytest.raises(BandwatchError, match="no saved scan"):
        api.reopen(meta)


def test_a_later_or_damaged_job_file_is_refused_and_left_alone(saved):
    meta, _, job = saved
    sqlite3.connect(job.path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(BandwatchError, match="later Bandwatch"):
        api.reopen(meta)
    job.path.write_bytes(b"not a database" * 100)
    with pytest.raises(BandwatchError, match="move the file away"):
        api.reopen(meta)
    assert job.path.stat().st_size == 1400


def test_a_verdict_that_cannot_be_saved_is_not_made(saved):
    meta, scan, file = saved
    file.path.write_bytes(b"not a database" * 100)
    (job,) = open_jobs([meta], api.Overrides()).jobs
    job.take_scan(scan)
    with pytest.raises(BandwatchError, match="Cannot use the job file"):
        job.judge(scan.events, Verdict.CONFIRMED)
    assert job.notes.review(scan.events[0]) == Review()


def test_a_narrow_signal_in_a_wide_recording_is_identified():
    count = 1 << 20
    bpsk = waveforms.psk(np.random.default_rng(0), count, 10e3 / 2.4e6, 2)
    source = source_of(bpsk * tone(count, 0.21, 0.004) + noise(count), 2.4e6, 915e6)
    found = api.identify(source, range(count), (915.497e6, 915.511e6))
    assert found.modulation == "BPSK"
    assert found.symbol_rate_hz == pytest.approx(10e3, rel=0.02)
    with pytest.raises(BandwatchError, match="2,048 samples or more"):
        api.identify(source, range(2000))


def test_a_review_stays_with_a_long_event_whose_start_moves():
    notes, event = Notes(), replace(burst(0, 0, 50e3), stop=10**9)
    notes.reviews.add(Place.of(event), Review(Verdict.CONFIRMED))
    assert notes.review(replace(event, start=10**7)).verdict is Verdict.CONFIRMED


def test_a_new_recording_of_the_same_name_starts_a_new_job(saved):
    meta, _, job = saved
    job.set_details(api.Details(calibration_db=-20))
    data = meta.with_suffix(".sigmf-data")
    data.write_bytes(quiet_band(20 * FRAME, seed=2).tobytes())
    assert JobFile.beside(data, 100e6).notes().details == api.Details()
    assert job.notes().details.calibration_db == -20


def test_a_job_in_a_read_only_folder_can_still_be_added_to(saved, tmp_path, monkeypatch):
    meta, scan, job = saved
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(tmp_path)))
    JobFile.beside(scan.source.path, 100e6).set_details(api.Details(site="Roof"))
    assert (api.reopen(meta).events, api.reopen(meta).notes.details.site) == (scan.events, "Roof")
    assert job.notes().details.site == ""


def test_a_stretch_is_read_without_the_rest(saved, monkeypatch):
    _, scan, job = saved
    monkeypatch.setattr(frame_blocks, "BLOCK_FRAMES", 2)
    job.save_scan(scan)
    with closing(sqlite3.connect(job.path)) as database, database:
        database.execute(
            "UPDATE frames SET rows = x'00' WHERE start NOT IN (?, ?)", (2 * FRAME, 4 * FRAME)
        )
    stretch = range(3 * FRAME + 5, 5 * FRAME)
    scores = job.scores(stretch)
    assert scores.frames["start"].tolist() == [3 * FRAME, 4 * FRAME]
    assert scores.detections == [
        d for d in scan.scores.detections if 3 * FRAME <= d.start < 5 * FRAME
    ]
    assert (len(scores.detections), job.events(stretch), job.events(range(FRAME))) == (
        4,
        scan.events,
        [],
    )


def test_notes_follow_a_recording_whose_frequency_is_corrected(saved):
    meta, scan, _ = saved
    job = api.open_job(meta)
    job.judge(scan.events[:1], api.Verdict.CONFIRMED)
    job.ignore(scan.events[1].band_hz)
    assert job.survey.events == scan.events[:1]
    notes = api.open_job(meta, api.Overrides(center_frequency_hz=433e6)).notes
    first, second = (replace(e, band_hz=shifted(e.band_hz, 333e6)) for e in scan.events)
    assert (notes.review(first).verdict, notes.ignores(second)) == (Verdict.CONFIRMED, True)


def test_importing_bandwatch_leaves_torchs_threads_alone():
    script = (
        "import torch; torch.set_num_threads(3); import bandwatch.api, bandwatch.live.watcher, "
        "bandwatch.anomaly.training.fitting, bandwatch.glimpse.agent; "
        "print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"3\n"


@pytest.mark.parametrize(
    "work",
    [
        "api.spectrum(api.MemorySource.of(numpy.ones(1 << 22, 'c8'), 1e6), range(1 << 22))",
        "from bandwatch.gui import application as a; app = a.make_application(); a.open_window()",
    ],
)
def test_no_thread_starts_before_the_import_over_which_two_could_deadlock(work):
    script = (
        "import os, sys, threading, numpy; from bandwatch import api; "
        "threading.Thread.start = lambda _: os._exit(7 * ('scipy.linalg' in sys.modules)); "
    )
    assert subprocess.call([sys.executable, "-c", script + work]) == 7


def test_a_job_takes_only_its_own_scan_and_bands(tmp_path, quiet_model):
    samples = quiet_band(10 * FRAME, seed=3) + tone(10 * FRAME, -0.2, 0.05)
    write_sigmf(tmp_path / "today", samples)
    job = api.open_job(tmp_path / "today.sigmf-meta", api.Overrides(center_frequency_hz=100e6))
    with pytest.raises(BandwatchError, match="not of today"):
        job.save_scan(api.scan(source_of(samples, center_hz=100e6), quiet_model))
    job.save_scan(api.scan(job.source, quiet_model))
    with pytest.raises(BandwatchError, match="absolute hertz"):
        job.ignore((30e3, 50e3))
    with pytest.raises(BandwatchError, match="confirmed, dismissed"):
        job.judge(job.survey.events, "confirm")
    job.judge(job.survey.events, "confirmed")
    again = api.reopen(tmp_path / "today.sigmf-meta", api.Overrides(center_frequency_hz=100e6))
    api.write_events([again], str(tmp_path / "events.csv"))
    assert "confirmed" in (tmp_path / "events.csv").read_text()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: api.report([], "report.html"),
        lambda: api.report([], "report.docx"),
        lambda: api.record("driver=none", "night", -1),
        lambda: api.MemorySource.of(np.zeros((9, 2)), 1e6),
        lambda: api.MemorySource.of(np.zeros(9), 0),
        lambda: api.Channel.of(source_of(noise(99)), (0, 1e3), range(5, 5)),
    ],
)
def test_a_bad_value_is_refused(mistake):
    with pytest.raises(BandwatchError):
        mistake()


def test_emitters_are_named_merged_and_split_and_conditions_are_none(tmp_path, quiet_model):
    samples = quiet_band(60 * FRAME, seed=4)
    for index, cycles in enumerate([-0.2, -0.2, -0.2, 0.3, 0.3]):
        samples[index * 150_000 + 9000 :][:5000] += tone(5000, cycles, 0.05)
    write_sigmf(tmp_path / "today", samples * np.float32(2))
    place = tmp_path / "today.sigmf-meta", api.Overrides(center_frequency_hz=100e6)
    job = api.open_job(*place)
    job.save_scan(api.scan(job.source, quiet_model))
    assert job.survey.tally == "5 events from 2 emitters; gain change or AGC"

    def outline(survey):
        return [(emitter.name, len(emitter.events)) for emitter in survey.emitters]

    first, second = job.survey.emitters
    job.assign(first.events[2:], "Gate")
    assert outline(job.survey) == [("", 2), ("Gate", 1), ("", 2)]
    job.assign(second.events, "Gate")
    assert outline(api.reopen(*place)) == [("", 2), ("Gate", 3)]


@pytest.mark.parametrize(
    ("verdict", "summary"),
    [("confirmed", "confirmed (1 of 2)"), ("dismissed", "1 dismissed, 1 not judged")],
)
def test_an_emitter_stays_confirmed_after_an_outage(tmp_path, quiet_model, verdict, summary):
    samples = quiet_band(20 * FRAME, seed=5) + tone(20 * FRAME, -0.2, 0.05)
    samples[8 * FRAME : 12 * FRAME] = 0
    meta = write_sigmf(tmp_path / "r", samples, captures=[{"core:frequency": 100e6}])
    job = api.open_job(meta)
    job.save_scan(api.scan(job.source, quiet_model))
    (emitter,) = job.survey.emitters
    job.judge(emitter.events[:1], verdict, "Pump")
    assert summarise(map(job.notes.review, emitter.events)) == (summary, "Pump")

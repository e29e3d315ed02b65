import csv
import hashlib
import json
import os
import re
import resource
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pytest
import sigmf

from bandwatch import api
from bandwatch.anomaly.model_file import model_hash
from bandwatch.anomaly.scores import SCORES
from bandwatch.cli import main
from bandwatch.live.update import WatchPlan
from bandwatch.live.watcher import run_watch
from bandwatch.radio.recorder import Recorder
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import new_run
from tests.radio.bench import children, processes, wait_for

UNLIMITED = resource.RLIM_INFINITY


@pytest.fixture
def monitor(radio, spawn, tmp_path, quiet_model):
    """Returns once the watch has scored something."""
    api.save_model(quiet_model, tmp_path / "model")

    def start(*options):
        device = radio.arguments + ",tone=0.1"
        process = spawn("monitor", "--device", device, "-m", "model", "-o", "run", *options)
        assert process.stderr.readline().startswith("Watching Test radio at 100 MHz")
        job = JobFile(tmp_path / "run/job.bandwatch")
        wait_for(lambda: (watched := job.watched()) and watched.coverage.observed_s, 60)
        return process

    return start


def wait_for_samples(stem):
    data = stem.with_suffix(".sigmf-data")
    wait_for(lambda: data.exists() and data.stat().st_size > 50_000)


def test_devices_lists_radios(driver, capsys):
    assert main(["devices", "--driver", "test"]) == 0
    assert capsys.readouterr().out == "driver=test\tTest radio\n"


def test_duration_is_exact_at_the_rate_read_back(radio, tmp_path, capsys):
    command = ["record", "--device", radio.arguments, "--rate", "1000.4k", "--duration", "0.25"]
    assert main([*command, "-o", str(tmp_path / "r")]) == 0
    assert api.open_recording(tmp_path / "r").sample_count == 250_000
    assert main([*command, "-o", str(tmp_path / "r")]) == 1
    assert "never overwritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]
)
def test_a_recording_opens_however_it_is_stopped(radio, spawn, tmp_path, number, status):
    process = spawn("record", "--device", radio.arguments, "-o", "r")
    wait_for_samples(tmp_path / "r")
    process.send_signal(number)
    assert process.wait(10) == status
    sigmf.fromfile(str(tmp_path / "r")).validate()
    assert api.open_recording(tmp_path / "r").sample_count > 25_000


def test_a_full_disk_keeps_what_was_written(radio, spawn, tmp_path):
    process = spawn("record", "--device", radio.arguments, "-o", "r")
    wait_for_samples(tmp_path / "r")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1_000_001, 1_000_001))
    assert process.wait(15) == 1
    assert "What was written so far is kept" in process.stderr.read()
    recording = api.open_recording(tmp_path / "r")
    assert (recording.sample_count, recording.notices) == (500_000, [])


def test_a_recording_that_ends_with_the_radio_lost_says_so_when_it_is_scanned(
    radio, spawn, tmp_path, quiet_model
):
    process = spawn("record", "--device", radio.arguments, "-o", "r", "--duration", "4")
    wait_for_samples(tmp_path / "r")
    radio.order("hang")
    assert process.wait(30) == 1
    assert re.search(
        r"Radio lost when the recording ended. It holds .* of 4 s", process.stderr.read()
    )
    scan = api.scan(api.open_recording(tmp_path / "r"), quiet_model)
    assert scan.coverage.elapsed_s == pytest.approx(4, abs=0.01)
    assert 0.1 < scan.coverage.observed_s < 3
    assert "The radio was still lost at the end." in scan.caveats


@pytest.mark.parametrize("order", ["", "hang"])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_outlives_a_killed_parent(radio, spawn, tmp_path, order, kill):
    named_memory = set(Path("/dev/shm").iterdir())
    process = spawn("record", "--device", radio.arguments, "-o", "r", start_new_session=True)
    wait_for_samples(tmp_path / "r")
    radio.order(order)
    time.sleep(0.2)
    (child,) = children(process.pid)
    kill(process.pid, signal.SIGKILL)
    wait_for(lambda: child not in processes())
    assert not [
        path for path in set(Path("/dev/shm").iterdir()) - named_memory if "sem" not in path.name
    ]


def test_a_radio_that_dies_is_time_not_observed_in_every_output(radio, monitor, tmp_path, capsys):
    process = monitor("--duration", "12")
    radio.order("timeouts")
    died_at = time.time()
    assert process.wait(40) == 1
    assert main(["info", str(tmp_path / "run"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    began_at = api.reopen(tmp_path / "run").scan.watched.began.timestamp()
    assert facts["elapsed_s"] == pytest.approx(12, abs=0.01)
    assert facts["observed_s"] == pytest.approx(died_at - began_at, abs=0.2)
    assert facts["unobserved_s"] == {"outage": pytest.approx(12 - facts["observed_s"], abs=0.01)}

    assert main(["report", str(tmp_path / "run"), "-o", str(tmp_path / "r.html")]) == 0
    page, share = unescape((tmp_path / "r.html").read_text()), f"{facts['observed_s'] / 12:.1%}"
    assert f"was observed ({share} of 12 s)." in page
    assert "No anomalies were found" not in page
    assert f"{share} observed" in process.stderr.read()


def test_watches_that_start_together_each_get_their_own_run(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(new_run, [tmp_path / "run"] * 16))
    assert len({job.path for job in jobs}) == 16


def fill_disk(process):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, UNLIMITED))


def read_until(stream, *phrases):
    text = ""
    while not all(phrase in text for phrase in phrases):
        line = stream.readline()
        assert line, text
        text += line
    return text


def test_what_a_full_disk_refuses_is_written_once_there_is_room(radio, monitor, tmp_path):
    process = monitor()
    fill_disk(process)
    radio.order("carrier")
    assert "new carrier" in process.stdout.readline()
    radio.order("")
    read_until(process.stderr, "are in memory only", "Clips cannot be written")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))
    read_until(process.stderr, "The log is written again", "clips that were held back are written")
    process.terminate()
    assert process.wait(15) == 0
    survey = api.reopen(tmp_path / "run")
    frames, (event,) = survey.scan.frames, survey.events
    np.testing.assert_array_equal(frames["start"][1:], frames["stop"][:-1])
    clip = api.open_recording(tmp_path / "run/clips" / survey.notes.clips[event.number].name)
    assert clip.time_at(clip.labels[0].start).timestamp() == pytest.approx(
        survey.scan.source.time_at(event.start).timestamp(), abs=1e-5
    )


def test_a_watch_that_ends_on_a_full_disk_says_what_is_not_kept(radio, monitor):
    process = monitor()
    fill_disk(process)
    radio.order("carrier")
    assert "new carrier" in process.stdout.readline()
    process.terminate()
    assert process.wait(15) == 1
    said = process.stderr.read()
    assert "1 clip could not be kept" in said
    assert "the scores and 1 event after that are not kept" in said


def test_a_log_that_its_own_disk_refuses_to_the_end_is_put_elsewhere(
    radio, start_receiver, tmp_path, quiet_model, monkeypatch
):
    history, job = start_receiver(radio.arguments + ",tone=0.1").history, new_run(tmp_path / "run")
    log = JobFile.log

    def refuse(self, *arguments):
        if self == job:
            raise api.BandwatchError("the disk is full")
        log(self, *arguments)

    monkeypatch.setattr(JobFile, "log", refuse)
    with pytest.raises(api.BandwatchError, match="The whole log") as raised:
        list(run_watch(history, quiet_model, job, WatchPlan(9, duration_s=1), lambda: False))
    rescued = api.reopen(str(raised.value).rpartition(" is in ")[2].rstrip("."))
    assert rescued.scan.frames["stop"][-1] == 250_000


def test_monitor_outlives_an_unplugging_and_its_folder_gives_a_report(radio, monitor, tmp_path):
    process = monitor()
    radio.order("error")
    assert process.stderr.readline().startswith("Radio lost")
    radio.order("")
    assert process.stderr.readline().startswith("Radio is back")
    time.sleep(0.7)
    radio.order("carrier")
    assert "new carrier at 99.92" in process.stdout.readline()
    time.sleep(0.5)
    process.terminate()
    assert process.wait(15) == 0

    with (tmp_path / "run/events.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["reason"], float(row["peak_dbfs"])) == ("new carrier", pytest.approx(-12, abs=0.3))
    clip = api.open_recording(tmp_path / "run/clips" / row["clip"])
    assert clip.labels[0].text == "detection"
    assert clip.labels[0].start > 50_000
    assert main(["report", str(tmp_path / "run"), "-o", str(tmp_path / "r.html")]) == 0
    assert hashlib.sha256(clip.path.read_bytes()).hexdigest() in (tmp_path / "r.html").read_text()


def test_a_recording_scans_as_it_did_live_and_a_spent_budget_stops_only_clips(
    radio, start_receiver, tmp_path, quiet_model
):
    receiver = start_receiver(radio.arguments + ",tone=0.1")
    history, job = receiver.history, new_run(tmp_path / "run")
    recorder = Recorder(history, tmp_path / "r", 0)
    radio.order("overflow")
    wait_for(lambda: history.written > 300_000)
    radio.order("carrier")
    wait_for(lambda: history.written > 500_000)
    receiver.stop()
    plan = WatchPlan(quiet_model.threshold, clip_budget_bytes=1000)
    updates = list(run_watch(history, quiet_model, job, plan, lambda: False))
    recorder.stop()
    recorder.finished.result(10)

    live = api.reopen(tmp_path / "run").scan
    later = api.scan(api.open_recording(tmp_path / "r"), quiet_model)
    assert len(later.source.segments) == 2
    np.testing.assert_array_equal(live.frames[["start", "stop"]], later.frames[["start", "stop"]])
    for name in SCORES:
        np.testing.assert_allclose(live.frames[name], later.frames[name], rtol=1e-3, atol=1e-3)
    (watched,), (scanned,) = live.events, later.events
    assert watched.reason == "new carrier"
    assert (watched.start, watched.stop) == (scanned.start, scanned.stop)
    for name in ("center_hz", "bandwidth_hz", "peak_hz", "peak_dbfs", "power_dbfs", "score"):
        assert getattr(watched, name) == pytest.approx(getattr(scanned, name), abs=0.1)
    assert any("budget" in notice for update in updates for notice in update.notices)
    assert not (tmp_path / "run/clips").exists()
    assert new_run(tmp_path / "run").path.parent.name == "run-2"


def watch_in_thread(radio, model, folder, **options):
    stop, device = threading.Event(), radio.arguments + ",tone=0.1"
    future = ThreadPoolExecutor(1).submit(api.watch, device, model, folder, stop=stop, **options)
    job = JobFile(folder / "job.bandwatch")
    wait_for(lambda: (watched := job.watched()) and watched.coverage.observed_s, 60)
    return job, lambda: stop.set() or future.result(30)


def test_a_run_keeps_each_revision_with_the_frames_that_it_scored(radio, quiet_model, tmp_path):
    job, finish = watch_in_thread(radio, quiet_model, tmp_path / "run")
    radio.order("carrier")
    wait_for(job.events)
    scan = api.reopen(job.path).scan
    job.set_model(api.teach(scan, scan.events))
    wait_for(lambda: job.scores().frames["score"][-1] < 3)
    survey = finish()
    scan = survey.scan
    (first, second), (event,) = scan.revisions, scan.events
    assert [scan.model_at(sample).profile.revision for sample in (first, second - 1, second)] == [
        1,
        1,
        2,
    ]
    assert event.stop == second
    api.report([survey], tmp_path / "r.html")
    assert all(
        model_hash(m) in (tmp_path / "r.html").read_text() for m in (quiet_model, scan.model)
    )


def test_every_100_microsecond_pulse_is_an_event(radio, quiet_model, tmp_path):
    job, finish = watch_in_thread(radio, quiet_model, tmp_path / "run")
    for count in range(1, 6):
        radio.order("pulse")
        wait_for(lambda count=count: len(job.events()) == count)
        radio.order("")
        time.sleep(0.3)
    events = finish().events
    assert [event.center_hz for event in events] == pytest.approx([99.925e6] * 5, abs=5e3)


def test_a_locked_job_file_does_not_hold_up_detection(radio, quiet_model, tmp_path):
    heard = []
    job, finish = watch_in_thread(
        radio, quiet_model, tmp_path / "run", on_event=lambda event, time: heard.append(event)
    )
    with closing(sqlite3.connect(job.path)) as database:
        database.execute("BEGIN EXCLUSIVE")
        radio.order("carrier")
        wait_for(lambda: heard)
    assert (
        [event.reason for event in heard] == [e.reason for e in finish().events] == ["new carrier"]
    )


def test_the_report_of_a_watch_that_was_killed_opens_with_that(monitor, tmp_path):
    process = monitor()
    process.kill()
    process.wait()
    api.report([api.reopen(tmp_path / "run")], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "The log is incomplete" in page
    assert "No anomalies were found" not in page


def test_a_pause_of_the_whole_computer_is_not_blamed_on_the_radio(monitor, tmp_path):
    process = monitor()
    for number, then_s in ((signal.SIGSTOP, 2.5), (signal.SIGCONT, 1.5)):
        for pid in (process.pid, *children(process.pid)):
            os.kill(pid, number)
        time.sleep(then_s)
    process.terminate()
    assert process.wait(15) == 0
    assert "Radio lost" not in process.stderr.read()


def test_another_gain_is_told_and_an_event_ends_at_a_gap(radio, quiet_model, tmp_path):
    provenance, notices = quiet_model.profile.provenance, []
    provenance = replace(provenance, origin=replace(provenance.origin, gain_db=30))
    model = replace(quiet_model, profile=replace(quiet_model.profile, provenance=provenance))
    settings = api.RadioSettings(gain_db=10)
    job, finish = watch_in_thread(
        radio, model, tmp_path / "run", settings=settings, on_notice=notices.append
    )
    radio.order("carrier")
    began_at = time.time()
    wait_for(job.events)
    radio.order("silent")
    time.sleep(1)
    radio.order("carrier")
    time.sleep(1)
    radio.order("")
    ended_at = time.time()
    time.sleep(0.5)
    scan = finish().scan
    before, after = scan.events
    assert scan.start_s(after) - scan.start_s(before) - before.duration_s == pytest.approx(
        1, abs=0.3
    )
    assert scan.start_s(after) + after.duration_s - scan.start_s(before) == pytest.approx(
        ended_at - began_at, abs=0.2
    )
    assert (
        notices[1]
        == scan.caveats[0]
        == "A gain of 10 dB is not the model's 30 dB. Levels are compensated, but the receiver "
        "may hear less."
    )

import csv
import hashlib
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import sigmf

from bandwatch import api
from bandwatch.anomaly.readings import SCORES
from bandwatch.cli import main
from bandwatch.live.update import new_run
from bandwatch.live.watch import watch
from bandwatch.radio.device import Settings
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from tests.radio.bench import wait_for


@pytest.fixture
def spawn(tmp_path):
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "bandwatch", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def wait_for_samples(stem):
    data = stem.with_suffix(".sigmf-data")
    wait_for(lambda: data.exists() and data.stat().st_size > 50_000)


def test_devices_lists_radios(driver, capsys):
    assert main(["devices", "--driver", "test"]) == 0
    assert capsys.readouterr().out == "driver=test\tTest radio\n"


def test_duration_is_counted_in_samples_at_the_rate_read_back(radio, tmp_path, capsys):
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


def test_a_driver_that_hangs_is_a_lost_radio(radio, spawn, tmp_path):
    process = spawn("record", "--device", radio.arguments, "-o", "r")
    wait_for_samples(tmp_path / "r")
    radio.order("hang")
    assert process.wait(15) == 1
    assert process.stderr.read().startswith("bandwatch: Radio lost after")
    assert api.open_recording(tmp_path / "r").sample_count > 25_000


def test_monitor_outlives_an_unplugging_and_its_folder_gives_a_report(
    radio, spawn, tmp_path, quiet_model
):
    api.save_model(quiet_model, tmp_path / "model")
    process = spawn(
        "monitor", "--device", radio.arguments + ",tone=0.1", "-m", "model", "-o", "run"
    )
    assert process.stderr.readline().startswith("Watching 100 MHz")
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
    radio, tmp_path, quiet_model
):
    receiver = Receiver(radio.arguments + ",tone=0.1", Settings(), 32 << 20)
    receiver.wait_until_started()
    history, job = receiver.history, new_run(tmp_path / "run")
    recorder = Recorder(receiver, tmp_path / "r", 0)

    def play_the_script():
        radio.order("overflow" if history.written < 200_000 else "carrier")
        return history.written > 400_000 and receiver.stop()

    options = {"threshold": quiet_model.threshold, "clip_budget_bytes": 1000, "start": 0}
    updates = list(watch(history, quiet_model, job, play_the_script, **options))
    recorder.stop()
    recorder.finished.result(10)

    live = api.reopen(tmp_path / "run").scan
    later = api.scan(api.open_recording(tmp_path / "r"), quiet_model)
    assert len(later.source.segments) == 2
    np.testing.assert_array_equal(live.frames[["start", "stop"]], later.frames[["start", "stop"]])
    for name in SCORES:
        np.testing.assert_allclose(live.frames[name], later.frames[name], rtol=1e-3, atol=1e-3)
    assert [event.reason for event in live.events] == ["new carrier"]
    assert any("budget" in notice for update in updates for notice in update.notices)
    assert not (tmp_path / "run/clips").exists()
    assert new_run(tmp_path / "run").path.parent.name == "run-2"

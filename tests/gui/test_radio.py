"""The window on the test radio."""

import re
import subprocess
import sys

import numpy as np
import pytest

from bandwatch import api
from bandwatch.dsp.block import decibels
from bandwatch.gui.scope.tiles import rows_between
from bandwatch.gui.selection import Selection
from bandwatch.sources.lapse import Cause
from tests.radio.bench import children, processes, wait_for
from tests.signals import noise, write_sigmf


@pytest.fixture
def user(launch, radio, tmp_path):
    user = launch(tmp_path / "nothing")
    user.workspace.settings.runs_folder, user.workspace.settings.history_mb = str(tmp_path), 32
    user.tool("Radio")
    user.window.radio.device.setEditText(radio.arguments + ",tone=0.1")
    user.press(user.window.radio.start_button)
    user.wait_for_source("Test radio")
    return user


def test_controls_show_what_was_read_back(user):
    controls, live = user.window.radio.controls, user.window.controllers.radio
    assert list(controls.gains) == ["LNA", "VGA"]
    user.enter(controls.hertz["frequency_hz"], "100.050003M")
    user.wait(lambda: controls.hertz["frequency_hz"].text() == "100.05 MHz")
    user.wait(lambda: user.window.scope.waterfall.getAxis("bottom").origin == 100.05e6)
    controls.gains["VGA"].setValue(7)
    user.wait(lambda: controls.gains["VGA"].value() == 8)
    user.enter(controls.hertz["sample_rate_hz"], "500k")
    user.wait_to_hear("cannot take a sample rate")
    user.enter(controls.hertz["sample_rate_hz"], "1.0004M")
    user.wait(lambda: user.workspace.source.sample_rate_hz == 1e6)
    receiver = live.receiver
    user.window.radio.controls.ppm.setValue(2)
    user.wait(lambda: receiver.settings.correction_ppm == 2)
    assert live.receiver is receiver
    assert (live.receiver.settings.frequency_hz, live.receiver.settings.gains_db["VGA"]) == (
        100.05e6,
        8,
    )


def test_a_100_microsecond_pulse_shows_even_through_short_reads_and_gaps(user, radio):
    radio.order("overflow")
    user.wait(lambda: "200 ms (driver overflow)" in user.window.status.coverage.toolTip())
    radio.order("short")
    user.qtbot.wait(300)
    radio.order("pulse")

    def highest_db():
        rows = rows_between(user.window.scope.waterfall.picture.shown, user.workspace.visible)
        return decibels(rows.peak[:, 190:220].mean(axis=1)).max() if rows else -np.inf

    user.wait(lambda: highest_db() > -47)


def test_history_can_be_scrolled_and_saved_while_capture_goes_on(user, tmp_path):
    user.wait(lambda: user.workspace.now_s > 0.5)
    user.tool("Play")
    paused_s = user.workspace.now_s
    user.wait(lambda: user.workspace.source.duration_s > paused_s + 0.3)
    assert user.workspace.now_s == paused_s
    user.press(user.window.radio.save_button)
    user.wait_to_hear("Saved")
    assert api.open_session([tmp_path])[0].duration_s > paused_s


@pytest.mark.parametrize("fault", ["timeouts", "abort"])
def test_a_lost_radio_is_shown_and_the_recording_goes_on(user, radio, tmp_path, fault):
    user.tool("Record")
    user.wait(lambda: user.window.controllers.radio.recording.recorder.sample_count)
    radio.order(fault)
    user.wait_to_hear("Radio lost")
    marks = user.window.scope.timeline.missed
    user.wait(lambda: [lapse.cause for lapse in marks.lapses] == [Cause.OUTAGE])
    radio.order("")
    user.wait_to_hear("is back")
    user.tool("Record")
    user.wait_to_hear("Saved")
    (recording,) = api.open_session([tmp_path])
    assert [segment.gap for segment in recording.segments] == [None, Cause.OUTAGE]


def watch(user, model):
    user.workspace.set_model(model)
    user.press(user.window.radio.watch_button)
    user.wait(lambda: len(user.workspace.job.scores.frames) > 5)


def test_a_watch_goes_on_behind_a_file(user, radio, quiet_model, tmp_path):
    watch(user, quiet_model)
    user.chosen = write_sigmf(tmp_path / "other", noise(50_000))
    user.tool("Open")
    user.wait_for_source("other.sigmf-meta")
    radio.order("carrier")
    user.wait(lambda: "1 event from 1 emitter" in user.window.radio_bar.label.text())
    assert user.window.events.rows.rowCount() == 0
    user.press(user.window.radio_bar.back)
    user.wait_for_events(1)
    assert (user.workspace.source.name, user.workspace.model) == ("Test radio", quiet_model)
    assert user.window.radio_bar.isHidden()


@pytest.mark.parametrize("act", ["Quit", "Stop the radio", "Change the rate"])
def test_whatever_would_end_a_recording_asks_first(user, act):
    window, live = user.window, user.window.controllers.radio
    user.tool("Record")
    for answer in ("Cancel", act):
        if act == "Change the rate":
            user.enter(window.radio.controls.hertz["sample_rate_hz"], "1M")
        else:
            window.close() if act == "Quit" else user.press(window.radio.start_button)
        assert (live.work, window.isVisible()) == ("recording", True)
        user.press(next(b for b in user.dialog().buttons() if b.text().endswith(answer)))
    assert (live.work, window.isVisible()) == ("", act != "Quit")


def test_a_run_opens_again_with_its_verdict_and_clip(user, radio, quiet_model, launch, tmp_path):
    watch(user, quiet_model)
    radio.order("carrier")
    user.wait_for_events(1)
    user.wait(lambda: user.workspace.job.notes.clips)
    user.menu("Next event")
    user.menu("Dismiss")
    user.wait(lambda: "This watch: 1 dismissed in" in user.window.detector.expectation.text())
    user.menu("Confirm")
    user.wait(lambda: "none dismissed" in user.window.detector.expectation.text())
    folder = user.workspace.job.file.path.parent
    user.window.quit()

    later = launch(folder)
    later.wait_for_events(1)
    (row,) = later.window.events.rows.rows
    assert (row.verdict, row.event.center_hz) == ("confirmed", pytest.approx(99.925e6, abs=1e3))
    later.chosen = tmp_path / "run.html"
    later.tool("Export report")
    later.dialog().accept()
    later.wait_to_hear("Saved")
    assert "SHA-256" in later.chosen.read_text("utf-8")


def test_a_stretch_of_a_watch_is_added_to_normal_and_the_watch_takes_it_up(
    user, radio, quiet_model
):
    watch(user, quiet_model)
    radio.order("carrier")
    user.wait_for_events(1)
    job = user.workspace.job
    start = job.survey.events[0].start
    user.wait(lambda: job.source.sample_count > start + 300_000)
    user.workspace.select(Selection(range(start + 20_000, start + 280_000), is_drawn=True))
    user.menu("Add to normal")
    user.press(user.dialog().add)
    user.wait(lambda: job.model.profile.revision == 2 and job.scores.frames["score"][-9:].max() < 3)
    user.menu("Undo add to normal")
    user.wait(lambda: job.scores.frames["score"][-9:].min() > 9)
    with pytest.raises(api.BandwatchError, match="nothing to undo"):
        user.window.controllers.undoer.undo()


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_window_whose_driver_hangs_ends_and_leaves_no_process(radio, ending):
    script = f"""
import signal
from pathlib import Path
from PyQt6.QtWidgets import QApplication
from bandwatch.gui.application import open_window
from bandwatch.radio.settings import RadioSettings

application = QApplication([])
window = open_window([Path("nothing")])
signal.signal(signal.SIGTERM, lambda *_: window.quit())
window.controllers.radio.tuned.connect(lambda: Path("{radio.control}").write_text("hang"))
window.controllers.radio.tuned.connect(lambda: print("started", flush=True))
window.controllers.radio.start("{radio.arguments}", RadioSettings())
application.exec()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        started = children(process.pid)
        getattr(process, ending)()
        assert process.wait(30) == (0 if ending == "terminate" else -9)
    assert started
    wait_for(lambda: not started & set(processes()))


def test_a_frozen_display_says_so_and_a_recording_shows_its_time_and_size(user):
    window = user.window
    user.tool("Record")
    user.wait(
        lambda: re.search(
            r"Recording: 0 min 0\d s, (?!0\.0)[\d.]+ MB", window.radio_bar.label.text()
        )
    )
    frozen = window.scope.waterfall.notices.frozen
    assert not frozen.isVisible()
    user.tool("Play")
    user.wait(lambda: frozen.isVisible() and "Frozen" in frozen.toPlainText())

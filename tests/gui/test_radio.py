"""The window on the test radio."""

import subprocess
import sys

import numpy as np
import pytest

from bandwatch import api
from bandwatch.dsp.block import decibels
from bandwatch.gui.tiles import rows_between
from tests.radio.bench import UNPLUGGED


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
    controls, live = user.window.radio.controls, user.window.live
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
    user.wait(lambda: "50,000 samples lost, 1 gaps" in user.window.status.facts.text())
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


@pytest.mark.parametrize("fault", UNPLUGGED)
def test_a_lost_radio_is_shown_and_recording_resumes(user, radio, tmp_path, fault):
    user.tool("Record")
    user.wait(lambda: user.window.live.recorder.writer.sample_count)
    radio.order(fault)
    user.wait_to_hear("Radio lost")
    radio.order("")
    user.wait_to_hear("is back")
    user.wait(lambda: user.window.live.recorder.writer.sample_count)
    user.tool("Record")
    user.wait_to_hear("Saved")
    assert [recording.notices for recording in api.open_session([tmp_path])] == [[], []]


def test_one_click_learns_and_watches_and_the_run_opens_again(user, radio, launch, tmp_path):
    user.workspace.settings.listen_s = 7
    user.press(user.window.radio.learn_button)
    user.wait(lambda: len(user.workspace.document.readings.frames) > 5, 240)
    assert user.workspace.source.lost_samples == 0
    radio.order("carrier")
    user.wait_for_events(1)
    user.wait(lambda: user.workspace.document.notes.clips)
    user.menu("Next event")
    user.menu("Confirm")
    folder = user.workspace.document.job.path.parent
    user.window.close()

    later = launch(folder)
    later.wait_for_events(1)
    (row,) = later.window.events.rows.rows
    assert (row.verdict, row.event.center_hz) == ("confirmed", pytest.approx(99.925e6, abs=1e3))
    later.chosen = tmp_path / "run.html"
    later.tool("Export report")
    later.dialog().accept()
    later.wait_to_hear("Saved")
    assert "SHA-256" in later.chosen.read_text("utf-8")


def test_a_driver_that_hangs_does_not_stop_the_window_closing(radio):
    script = f"""
from PyQt6.QtWidgets import QApplication
from bandwatch.gui.application import open_window
from bandwatch.radio.device import Settings
from pathlib import Path

application = QApplication([])
window = open_window([Path("nothing")])
window.live.tuned.connect(lambda: Path("{radio.control}").write_text("hang"))
window.workspace.said.connect(lambda text, _: "Radio lost" in text and window.close())
window.live.start("{radio.arguments}", Settings())
application.exec()
print("closed")
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stdout) == (0, "closed\n")

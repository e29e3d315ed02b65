"""The main job by clicking, on Debian's drivers over stand-ins for their USB libraries."""

import time

import pytest
from PyQt6.QtCore import Qt

from bandwatch import api
from bandwatch.sources.lapse import Cause

LABELS = {"rtlsdr": "RTL2832U", "hackrf": "HackRF", "airspy": "AirSpy"}


@pytest.fixture
def choose(air, launch, tmp_path):
    def choose(name):
        user = launch(tmp_path / "nothing")
        user.workspace.settings.runs_folder, panel = str(tmp_path), user.window.radio
        user.tool("Radio")
        user.wait(lambda: panel.device.count() == 3)
        panel.device.setCurrentIndex(
            panel.device.findText(LABELS[name], Qt.MatchFlag.MatchContains)
        )
        return user, panel

    return choose


def start(user):
    user.press(user.window.radio.start_button)
    user.wait(lambda: user.window.radio.controls)
    return user.window.radio.controls


def test_settings_are_made_before_start_and_remembered(air, choose):
    user, panel = choose("hackrf")
    fields = panel.start_controls
    for field, text in {
        fields.frequency: "2440M",
        fields.rate: "25M",
        fields.gain: "76 dB",
    }.items():
        user.enter(field, text)
    user.press(panel.start_button)
    user.wait_to_hear("Choose from 1 MS/s to 20 MS/s")
    user.enter(fields.rate, "2.4M")
    controls = start(user)
    assert [box.currentText() for box in controls.gains.values()] == ["14 dB", "24 dB", "38 dB"]
    assert (air.told("frequency"), air.told("bias tee")) == ("frequency 2440000000", "bias tee 0")
    controls.bias_tee.click()
    user.wait(lambda: air.told("bias tee") == "bias tee 1")
    user.qtbot.keyClick(controls.gains["LNA"], Qt.Key.Key_Down)
    user.wait(lambda: user.window.controllers.radio.receiver.settings.gain_db == 84)
    user.qtbot.wait(100)
    user.window.quit()

    user, panel = choose("hackrf")
    assert panel.start_controls.frequency.placeholderText() == "2.44 GHz"
    assert not start(user).bias_tee.isChecked()
    assert (air.told("rate"), air.told("gain")) == (
        "rate 2400000",
        "gain LNA 32 VGA 38 AMP 14 = 84",
    )


def test_the_main_job(air, choose, tmp_path):
    """The other two drivers do it from the command line."""
    user, panel = choose("rtlsdr")
    frequency, workspace = start(user).hertz["frequency_hz"], user.workspace
    workspace.settings.listen_s = 4
    user.press(panel.learn_button)
    user.wait(lambda: len(workspace.job.scores.frames) > 30, 240)

    air.carrier.touch()
    added_at = time.time()
    user.wait_for_events(1)
    air.carrier.unlink()
    user.enter(frequency, "868.3M")
    user.wait(lambda: "Nothing is observed until" in user.window.radio_bar.label.text())
    user.wait(lambda: Cause.ELSEWHERE in workspace.job.coverage.missed_s)
    user.enter(frequency, "434M")
    user.qtbot.wait(1000)
    air.unplugged.touch()
    user.wait_to_hear("Radio lost")
    air.unplugged.unlink()
    user.wait_to_hear("Radio is back")
    user.qtbot.wait(500)
    user.press(panel.watch_button)
    user.wait(lambda: workspace.job.watched.is_over and not workspace.tasks.is_busy())

    survey = api.reopen(workspace.job.file.path)
    # A driver's overflow splits an event, and four seconds of learning do not rule out a false one.
    assert len(survey.events) <= 2, survey.events
    coverage, bin_hz = survey.scan.coverage, survey.scan.model.tuning.bin_hz
    event = next(e for e in survey.events if abs(e.center_hz - air.CARRIER_HZ) <= bin_hz)
    assert survey.scan.source.time_at(event.start).timestamp() == pytest.approx(added_at, abs=0.1)
    assert coverage.elapsed_s == pytest.approx(survey.scan.watched.elapsed_s, abs=0.05)
    shown = {lapse.cause for lapse in user.window.scope.timeline.missed.lapses}
    assert shown >= {Cause.SETTLING, Cause.ELSEWHERE, Cause.OUTAGE}
    user.wait(lambda: coverage.summary in user.window.status.coverage.text())
    user.chosen = tmp_path / "run.html"
    user.tool("Export report")
    user.dialog().accept()
    user.wait_to_hear("Saved")
    assert f"of observation ({coverage.percent} of" in user.chosen.read_text("utf-8")

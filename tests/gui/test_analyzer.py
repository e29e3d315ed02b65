"""The window with no model: opening files, and the instruments."""

import csv
import os
from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QLabel
from scipy.io import wavfile

from bandwatch import api
from bandwatch.gui.selection import Selection
from bandwatch.gui.settings import config_folder
from bandwatch.job.job import Job
from bandwatch.recordings.band_plan import read_band_plan
from bandwatch.shipped import shipped
from tests.audio.server import tone_in
from tests.audio.test_demodulation import modulated
from tests.gui.user import LEFT, NONE
from tests.signals import core, encode, noise, sweeps, tone, write_sigmf

COUNT = 500_000
TWO_TONES = tone(COUNT, 0.1013) + tone(COUNT, -0.3, 0.05) + noise(COUNT, -60)


@pytest.fixture
def user(launch, tmp_path):
    user = launch(write_sigmf(tmp_path / "tones", TWO_TONES))
    user.wait_for_source("tones.sigmf-meta")
    user.wait_for_picture()
    return user


def test_markers_read_true_levels_in_dbfs_and_dbm(user):
    display, markers = user.window.display, user.window.scope.markers
    display.window_kind.setCurrentText("Flat-top")
    display.detector.setCurrentText("RMS")
    user.wait_for_picture()
    user.menu("Peak search")
    assert markers.readout.toPlainText() == "433.9454 MHz   -6.02 dBFS"
    markers.delta()
    user.menu("Next peak")
    assert markers.readout.toPlainText().endswith("-20.00 dB")
    display.offset.setValue(-30)
    user.wait(lambda: "-56.02 dBm" in markers.readout.toPlainText())


def test_traces_of_the_last_fft_size_are_never_given_out(user):
    spectrum, workspace = user.window.scope.spectrum, user.workspace
    assert spectrum.levels_db()
    finer = replace(workspace.display.resolution, fft_size=8192)
    workspace.display = replace(workspace.display, resolution=finer)  # before any view is told
    assert spectrum.traces() == {}
    workspace.restyle()
    user.wait(lambda: len(spectrum.traces().get("average_dbfs", ())) == 8192)


def test_a_dragged_selection_is_measured(user):
    user.window.docks.reveal("Measure")
    user.drag((15e3, 0.5), (35e3, 1.5))
    values = user.window.measure.values
    user.wait(lambda: values["Channel power"].text() == "-6.02 dBFS")
    assert values["Occupancy"].text() == "100.0%"
    density, unit = values["Noise density"].text().split()
    assert (float(density), unit) == (pytest.approx(-113.98, abs=0.15), "dBFS/Hz")


def test_a_plot_is_saved_as_a_picture_and_as_traces(user, tmp_path):
    spectrum = user.window.scope.spectrum
    user.window.scope.bar.persistence.setChecked(True)
    user.wait(spectrum.traces)
    user.chosen = tmp_path / "plot.png"
    spectrum.save_picture()
    assert user.chosen.read_bytes().startswith(b"\x89PNG")
    user.chosen = tmp_path / "traces.csv"
    spectrum.save_traces()
    with user.chosen.open() as file:
        peak = max(csv.DictReader(file), key=lambda row: float(row["average_dbfs"]))
    assert float(peak["frequency_hz"]) == pytest.approx(433.9453e6, abs=250)


def test_a_file_that_does_not_say_is_asked_about_once(launch, tmp_path):
    (tmp_path / "capture.bin").write_bytes(encode(TWO_TONES, "ci16_le"))
    user = launch(tmp_path / "capture.bin")
    dialog = user.dialog()
    dialog.datatype.setCurrentText("cf32")
    user.wait(lambda: "no sense as floats" in dialog.status.text())
    dialog.datatype.setCurrentText("cs16")
    user.wait(lambda: dialog.status.text() == "Give the sample rate.")
    assert not dialog.ok.isEnabled()
    user.qtbot.keyClicks(dialog.rate, "250k")
    user.wait(dialog.ok.isEnabled)
    user.press(dialog.ok)
    user.wait_for_source("capture.bin")
    assert api.open_recording(tmp_path / "capture.bin").duration_s == 2


def test_an_answer_about_one_name_is_not_forced_on_another(launch, tmp_path):
    for name in ("a_1_433mhz_250k", "b_2_433mhz_250k", "c_3_868mhz_250k"):
        (tmp_path / f"{name}.cs16").write_bytes(encode(TWO_TONES, "ci16_le"))
    user = launch(tmp_path)
    dialog = user.dialog()
    user.wait(lambda: "1.433 MHz or 433 MHz" in dialog.status.text())
    user.qtbot.keyClicks(dialog.frequency, "433M")
    user.wait(dialog.ok.isEnabled)
    user.press(dialog.ok)
    user.wait_to_hear("3.868 MHz or 868 MHz")
    assert [job.source.center_frequency_hz for job in user.workspace.jobs] == [433e6] * 2


def test_a_label_that_could_not_be_saved_is_not_shown(user):
    user.workspace.source.path.unlink()
    user.workspace.select(Selection(range(1000, 90_000)))
    user.window.controllers.labeller.label_selection()
    user.wait_to_hear("Cannot save the labels")
    assert user.workspace.source.labels == []


def test_a_dropped_file_opens_and_a_bad_one_is_a_plain_message(user, tmp_path):
    def drop(path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path))])
        user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, NONE))

    (tmp_path / "<b>bad.wav").write_bytes(b"not audio")
    drop(tmp_path / "<b>bad.wav")
    user.wait_to_hear("<b>bad.wav: it does not start as a WAV file does")
    assert user.window.banner.label.textFormat() == Qt.TextFormat.PlainText
    drop(write_sigmf(tmp_path / "other", TWO_TONES, captures=[core(sample_start=0)]))
    user.wait_for_source("other.sigmf-meta")
    assert "tuning unknown" in user.window.scope.waterfall.getAxis("bottom").labelText


def test_errors_become_messages(user):
    user.tool("Scan")
    user.wait_to_hear("no model yet")
    user.workspace.select(Selection(range(9000), is_drawn=True))
    user.tool("Train")
    user.wait_to_hear("too short to learn from")
    user.workspace.selected.connect(lambda: 1 / 0)
    user.menu("Clear selection")
    user.wait_to_hear("ZeroDivisionError")
    os.truncate(user.workspace.source.path, 8)
    user.window.display.rbw.setCurrentIndex(1)
    user.wait_to_hear("has shrunk")


def test_a_retune_shows_only_the_rows_of_the_axiss_tuning(launch, tmp_path):
    captures = [
        core(sample_start=0, frequency=100e6),
        core(sample_start=COUNT // 2, frequency=200e6),
    ]
    user = launch(write_sigmf(tmp_path / "r", TWO_TONES, captures=captures))
    user.wait_for_source("r.sigmf-meta")
    user.wait_for_picture()
    view = user.window.scope.waterfall
    image = view.picture.item
    drawn_s = image.mapToParent(QPointF(0, np.flatnonzero(image.image.any(axis=1))[0])).y()
    assert (view.getAxis("bottom").origin, drawn_s) == (200e6, pytest.approx(1, abs=0.02))


def test_the_timeline_sees_a_burst_that_a_preview_would_miss(launch, tmp_path):
    meta = write_sigmf(tmp_path / "long", b"", "ci8", rate_hz=50e6)
    with meta.with_suffix(".sigmf-data").open("r+b") as file:
        file.truncate(400_000_000)
        os.pwrite(file.fileno(), encode(tone(5000, 0.25), "ci8"), 2 * 123_456_789)
    user = launch(meta)
    user.wait_for_source(meta.name)
    user.menu("Show everything")
    user.wait_for_picture()
    image = user.window.scope.waterfall.picture.item
    row, column = np.unravel_index(image.image.argmax(), image.image.shape)
    brightest = image.mapToParent(QPointF(column, row))
    assert (brightest.x(), brightest.y()) == pytest.approx((12.5e6, 2.469), rel=0.02)
    assert image.image.shape[0] <= user.window.scope.waterfall.height() + 128


def test_the_theme_is_remembered_and_damaged_settings_are_kept(user, launch):
    user.menu("Light or dark theme")
    user.window.close()
    second = launch(user.workspace.source.path)
    assert second.window.palette().window().color().lightness() > 200
    second.window.close()
    (config_folder() / "settings.json").write_text("{")
    assert "settings.damaged" in launch(user.workspace.source.path).window.banner.label.text()


def test_the_window_fits_a_small_screen(user):
    size = user.window.minimumSizeHint()
    assert size.width() <= 1366
    assert size.height() <= 720


def test_the_shipped_band_plan_is_read():
    assert (433.05e6, 434.79e6, "433 MHz short-range devices") in read_band_plan(
        shipped("resources/band-plan.csv")
    )


def test_every_toolbar_button_has_an_icon(user):
    buttons = [action for action in user.window.menus.toolbar.actions() if action.toolTip()]
    assert len(buttons) == 9
    assert not any(action.icon().isNull() for action in buttons)


def test_bringing_up_a_panel_leaves_the_keys_with_the_waterfall(user):
    user.window.events.filter.setFocus()
    user.menu("Display panel")
    assert user.window.focusWidget() is user.window.scope.waterfall


def test_the_status_bar_gives_no_rate_while_nothing_is_open(launch, tmp_path):
    user = launch(tmp_path / "missing.sigmf-meta")
    user.wait(user.window.banner.isVisible)
    assert not user.window.statusBar().facts.isVisible()


def test_a_source_of_spectra_alone_is_shown_marked_and_measured(launch, tmp_path):
    user = launch(tmp_path / "nothing")
    window = user.window
    user.workspace.open([Job(sweeps())])
    user.menu("Show everything")
    user.wait_for_picture()
    user.wait(window.scope.spectrum.traces)  # of a sweep, they are read in the background
    user.menu("Peak search")
    traces = window.scope.spectrum.traces()
    assert traces["frequency_hz"][traces["live_dbfs"].argmax()] == 446e6
    assert (traces["live_dbfs"].max(), traces["average_dbfs"].max()) == pytest.approx(
        (-40, -43), abs=0.1
    )
    window.docks.reveal("Measure")
    user.drag((9e6, 700), (13e6, 1100))
    user.wait(lambda: "-40.00 dBFS at 446.00 MHz" in window.measure.values["Peak"].text())


def test_a_signal_is_heard_in_the_mode_of_its_name_and_saved_with_no_sound_device(launch, tmp_path):
    write_sigmf(tmp_path / "r", modulated("am", 250e3) + noise(250_000, -70))
    user = launch(tmp_path / "r.sigmf-meta")
    user.wait_for_source("r.sigmf-meta")
    user.tool("Listen")
    user.wait_to_hear("Select an event")
    user.workspace.limit = lambda levels: api.limit_line(-40)
    user.tool("Scan")
    user.wait_for_events(1)
    user.wait(lambda: not user.workspace.tasks.is_busy())
    job, bar = user.workspace.job, user.window.listen_bar
    job.keep_modulation(job.survey.events[0], "OOK (90%)")
    user.window.events.step(1)
    user.tool("Listen")
    user.wait_to_hear("No sound device")
    assert (bar.mode.currentText(), bar.carrier.value()) == (
        "AM",
        pytest.approx(433.9812e6, abs=300),
    )
    (volume,) = (label for label in bar.findChildren(QLabel) if label.text() == "Volume")
    assert volume.sizeHint().width() <= volume.width() < bar.volume.x() - volume.x()
    user.chosen = tmp_path / "heard.wav"
    user.press(bar.save)
    user.wait_to_hear("Saved")
    tone_hz, sinad_db = tone_in(wavfile.read(user.chosen)[1][9600:-4800])
    assert (tone_hz, sinad_db > 40) == (pytest.approx(1000, abs=2), True)


def test_a_tall_window_has_two_panels_and_can_shrink_to_one(user):
    window = user.window
    window.resize(1920, 1040)
    user.wait(lambda: window.detector.isVisible() and window.modulation.isVisible(), 5)
    window.resize(1366, 740)
    user.wait(lambda: window.detector.isVisible() and not window.modulation.isVisible(), 5)
    user.wait(lambda: window.height() < 800, 5)

"""The window on sweeps: the demo, a very wide log, and a real driver."""

import numpy as np
import pytest
from PyQt6.QtCore import QPoint

from bandwatch import api
from bandwatch.gui.widgets.plots import Plot
from bandwatch.job.job import Job


def test_the_demo_sweep_is_learned_scanned_and_reported(launch, tmp_path):
    user = launch()
    user.menu("Open the demo sweep")
    user.tool("Train")
    user.wait_for_events(4)
    user.wait(lambda: "normal" in user.window.scope.spectrum.levels_db())
    user.window.events.step(1)
    user.wait(lambda: user.window.detector.frame.pictures)
    frame, source = user.window.detector.frame, user.workspace.source
    assert f"at {source.place_s(frame.pictures.start):.3f} s" in frame.caption.text()
    assert all(plot.box.viewRange()[0][1] <= plot.width() for plot in frame.findChildren(Plot))
    user.chosen = tmp_path / "report.pdf"
    user.window.controllers.exporter.export_report(api.Details())
    user.wait_to_hear("Saved")
    assert len((tmp_path / "report-events.csv").read_text().splitlines()) == 5


def test_one_bin_among_500_000_shows_and_is_measured_at_any_zoom(launch):
    levels_db = np.full((40, 500_000), -90.0)
    levels_db[20, 312_345] = -30
    user = launch()
    user.workspace.open(
        [Job(api.MemorySpectra.of(levels_db, 1e8 + 1e3 * np.arange(500_000), range(40)))]
    )
    scope, picture = user.window.scope, user.window.scope.waterfall.picture
    for band_hz in (user.workspace.source.span_hz, (62.3e6, 62.4e6)):
        scope.waterfall.box.setXRange(*band_hz, padding=0)
        user.wait_for_picture()
        (tile,) = picture.shown
        assert tile.rows.peak.shape[1] <= 4096
        assert np.nanmax(tile.rows.peak) == pytest.approx(1e-3)
        user.wait(scope.spectrum.levels_db)
        scope.markers.peak()
        assert scope.markers.readout.toPlainText() == "412.345 MHz   -30.00 dBFS"


def test_sweep_park_record_and_go_back(air, launch, monkeypatch):
    monkeypatch.setenv("AIR_SIGNALS", "436e6:1.5")
    user = launch()
    panel, radio, scope = user.window.radio, user.window.controllers.radio, user.window.scope
    panel.device.setEditText("driver=rtlsdr")
    controls = panel.sweep_controls
    controls.way.setCurrentText("Ranges")
    controls.ranges.setText("430M-437M")
    controls.button.click()
    user.wait(lambda: user.workspace.source.is_live and scope.spectrum.overloads.hops == [3])
    assert panel.controls.hertz["frequency_hz"].isHidden()
    sweep, path = radio.job, radio.saver.writer.path
    scope.markers.offset_hz = air.TONE_HZ - user.workspace.origin_hz
    user.menu("Tune to the marker")
    user.wait(lambda: user.workspace.source.has_samples and user.workspace.source.is_live)
    assert radio.receiver.settings.frequency_hz == air.TONE_HZ - 300e3
    user.menu("Record")
    user.wait(lambda: radio.recording.recorder.sample_count)
    user.menu("Back to the sweep")
    count = sweep.source.sample_count
    user.wait(lambda: user.workspace.job is sweep and sweep.source.sample_count > count + 2)
    assert "elsewhere" in sweep.coverage.missed_s
    user.wait(lambda: api.open_recording(path).sample_count > count)

    point = user.point(air.TONE_HZ - user.workspace.origin_hz, user.workspace.now_s - 1)
    user.press_twice(scope.waterfall.viewport(), point)
    user.wait(lambda: radio.parked and radio.is_running)
    assert radio.receiver.settings.frequency_hz == pytest.approx(air.TONE_HZ - 300e3, abs=30e3)


def test_the_fields_of_a_sweep_are_tall_enough_to_read(air, launch):
    user = launch()
    user.tool("Radio")
    controls = user.window.radio.sweep_controls
    user.wait(controls.start.isVisible)
    assert controls.start.height() >= controls.start.fontMetrics().height()


def test_a_fixed_tuning_steps_by_key_and_by_dragging_the_axis(air, launch):
    user = launch()
    radio, view = user.window.controllers.radio, user.window.scope.waterfall
    radio.start("driver=rtlsdr", api.RadioSettings(434e6, 2.4e6))
    user.wait(lambda: radio.is_running)
    user.menu("Tune up")
    user.wait(lambda: radio.receiver.settings.frequency_hz == 434.6e6)
    start, end = (QPoint(user.point(hz, 0).x(), view.height() - 20) for hz in (0, 500e3))
    user.drag_between(start, end)
    user.wait(lambda: radio.receiver.settings.frequency_hz == pytest.approx(434.1e6, abs=10e3))


def test_parking_leaves_a_sweep_its_watch_its_holds_and_its_zoom(air, launch):
    user = launch()
    radio, scope, workspace = user.window.controllers.radio, user.window.scope, user.workspace
    workspace.limit = lambda levels: api.limit_line(-30)
    radio.sweep("driver=rtlsdr", api.SweepRequest([(433e6, 436e6)], 25e3), api.RadioSettings())
    user.wait(lambda: radio.is_running and workspace.source.sample_count)
    sweep = radio.job
    user.tool("Scan")
    scope.bar.boxes["max_hold"].setChecked(True)
    at = np.abs(workspace.spectra.frequencies_hz(0) - air.CARRIER_HZ) < 30e3
    air.carrier.touch()
    user.wait_for_events(2)
    air.carrier.unlink()
    user.wait(lambda: scope.spectrum.levels_db()["live"][at].max() < -40)
    scope.waterfall.box.setXRange(-1e6, 0, padding=0)
    radio.park((air.TONE_HZ, air.TONE_HZ))
    user.wait(lambda: workspace.source.has_samples and workspace.source.is_live)
    user.tool("Train")
    user.wait_to_hear("This would end the watch of the sweep")
    user.wait(lambda: "elsewhere" in sweep.coverage.missed_s)
    assert not sweep.watched.is_radio_lost
    user.menu("Back to the sweep")
    user.menu("Save the last seconds")
    user.wait_to_hear("Sweeps are saved already")
    assert radio.is_watching
    assert scope.spectrum.levels_db()["max_hold"][at].max() == pytest.approx(-20, abs=1)
    assert scope.waterfall.box.viewRange()[0] == [-1e6, 0]

"""The Hunt view and the Measure panel, on a real driver."""

import numpy as np
import pytest

from bandwatch import api
from bandwatch.gui.selection import Selection
from tests.gps import NO_FIX, gga, terminal
from tests.signals import noise, write_sigmf


def start(launch, gain_db):
    user = launch()
    radio = user.window.controllers.radio
    radio.start("driver=rtlsdr", api.RadioSettings(434e6, 2.4e6, gain_db=gain_db))
    user.wait(lambda: radio.is_running and user.workspace.source.sample_count)
    return user, radio


def test_the_reading_is_the_same_after_a_step_of_gain_and_goes_when_the_radio_does(
    air, launch, monkeypatch
):
    monkeypatch.setenv("AIR_HALF_AT_DB", "30")
    user, _ = start(launch, 40)
    view, dial = user.window.hunt, user.window.hunt.dial
    user.window.scope.markers.offset_hz = air.TONE_HZ - 434e6
    user.tool("Hunt")
    user.wait(lambda: "OVERLOAD" in dial.warning)
    for gain_db in (32.8, 22.9):
        user.press(view.less)
        user.wait(lambda gain_db=gain_db: f"The gain is {gain_db} dB" in view.caption.text())
        count = len(view.needle.readings)
        user.wait(lambda count=count: len(view.needle.readings) > count + 2)
        user.wait(lambda: not dial.warning and dial.level_db == pytest.approx(4.2, abs=0.2))
    assert "The gain is 22.9 dB; levels are as at 40.2 dB." in view.caption.text()
    assert view.controls.values["pitch_hz"] == pytest.approx(200 * 16**dial.share)
    air.unplugged.touch()
    user.wait(lambda: (dial.level_db, dial.warning) == (None, "NO READING"))
    assert view.controls.values["pitch_hz"] == 0
    (curve,) = view.graph.listDataItems()
    air.unplugged.unlink()
    user.wait(lambda: dial.level_db is not None)
    times_s, levels_db = curve.getData()
    last_break = np.flatnonzero(np.isnan(levels_db))[-1]
    assert times_s[last_break] - times_s[last_break - 1] > 1


def test_the_measure_panel_follows_a_playing_radio(air, launch):
    user, _ = start(launch, 30)
    user.menu("Measure panel")
    user.workspace.select(Selection(range(1000, 50_000), (434.19e6, 434.21e6)))
    power = user.window.measure.values["Channel power"]
    user.wait(lambda: power.text().startswith("-5"))
    user.menu("Play")
    air.carrier.touch()
    user.wait(lambda: power.text().startswith(("-20.0", "-19.9")))


def test_a_walk_is_mapped_and_its_bearings_cross(air, launch, tmp_path):
    user, radio = start(launch, 30)
    user.menu("Map panel")
    panel, positioner = user.window.map, user.window.controllers.positioner
    user.window.scope.markers.offset_hz = air.TONE_HZ - 434e6
    user.press(panel.follow)
    with terminal() as port:
        panel.here.port.setCurrentText(port.port)
        user.press(panel.here.switch)
        port.line = gga(0, 0, 10)
        user.wait(lambda: panel.chart.trail.strongest)
        assert panel.chart.trail.strongest == ((0, 10), pytest.approx(-6.02, abs=0.2))
        panel.azimuth.setValue(45)
        user.press(panel.add)
        port.line = NO_FIX
        user.wait(lambda: not panel.here.position.text())
        user.press(panel.here.switch)
    user.enter(panel.here.position, "0.0, 10.01")
    assert positioner.position == (0, 10.01)
    panel.azimuth.setValue(315)
    user.press(panel.add)
    assert "cross at 0.005034, 10.005000" in panel.caption.text()
    for offset_hz, is_same in ((-500e3, False), (air.TONE_HZ - 434e6 + 1e3, True)):
        user.window.scope.markers.offset_hz = offset_hz
        user.press(panel.follow)
        assert ("cross at" in panel.caption.text()) == is_same
        assert ([0, 10] in panel.chart.trail.places_deg.tolist()) == is_same
    radio.recording.switch(True)
    recorder = radio.recording.recorder
    user.wait(lambda: recorder.recorded_s > 0.5)
    radio.recording.switch(False)
    user.wait_to_hear("Saved")
    saved = api.open_recording(recorder.writers[0].meta_path)
    assert saved.position_at(saved.sample_count - 1) == (0, 10.01)


def take_bearing(user, place, azimuth_deg):
    panel = user.window.map
    user.enter(panel.here.position, place)
    panel.azimuth.setValue(azimuth_deg)
    user.press(panel.add)


def test_the_bearings_of_a_sessions_recordings_cross(launch, tmp_path):
    user = launch(*(write_sigmf(tmp_path / name, noise(1 << 14)) for name in ("east", "west")))
    user.wait(lambda: len(user.workspace.jobs) == 2)
    user.menu("Map panel")
    panel, (east, west) = user.window.map, user.workspace.jobs
    take_bearing(user, "0.0, 10.01", 315)
    user.workspace.show(west)
    assert not panel.remove.isEnabled()
    take_bearing(user, "0.0, 10.0", 45)
    assert "cross at 0.005034, 10.005000" in panel.caption.text()
    user.workspace.show(east)
    user.press(panel.remove)
    assert [each.azimuth_deg for each in panel.chart.bearings] == [45]


def test_a_radios_bearings_outlast_a_look_at_a_file_and_parking(air, launch, tmp_path):
    user, radio = start(launch, 30)
    user.menu("Map panel")
    take_bearing(user, "0.0, 10.0", 45)
    user.window.controllers.opener.open([write_sigmf(tmp_path / "r", noise(1 << 14))])
    user.wait_for_source("r.sigmf-meta")
    assert user.window.map.chart.bearings == []
    radio.sweep("driver=rtlsdr", api.SweepRequest([(433e6, 436e6)], 25e3), api.RadioSettings())
    user.wait(lambda: radio.is_running)
    radio.park((air.TONE_HZ, air.TONE_HZ))
    user.wait(lambda: radio.is_running)
    take_bearing(user, "0.0, 10.01", 315)
    user.menu("Back to the sweep")
    assert [each.azimuth_deg for each in user.window.map.chart.bearings] == [45, 315]

"""The window on a long run, on limits and on a comparison."""

import shutil

import numpy as np
import pytest

from bandwatch import api
from bandwatch.dsp.block import decibels
from bandwatch.gui.scope.tiles import rows_between
from bandwatch.gui.selection import Selection
from tests import week
from tests.signals import noise, tone, write_sigmf


def highest_dbfs(user, offset_hz):
    user.wait_for_picture()
    rows = rows_between(user.window.scope.waterfall.picture.shown, user.workspace.visible)
    return decibels(rows.peak[:, abs(user.workspace.spectra.offsets_hz - offset_hz) < 3e3].max())


def test_a_long_run_is_zoomed_from_all_of_it_to_seconds(launch, long_run, tmp_path):
    user = launch(shutil.copytree(long_run, tmp_path / "run"))
    window, night_hz = user.window, week.NIGHT_HZ - week.CENTER_HZ
    user.wait_for_events(42)
    assert highest_dbfs(user, night_hz) == pytest.approx(-35, abs=0.5)
    axis = window.scope.waterfall.getAxis("left")
    ((step_s, ticks),) = axis.tickValues(0, user.workspace.now_s, 200)
    assert axis.tickStrings(ticks, 1, step_s) == ["Mon 2", "00:30", "01:30"]
    assert ticks[-1] == pytest.approx(5400 - 72, abs=1)  # 01:00 was in the outage

    user.menu("History panel")
    window.events.table.selectRow(41)
    user.workspace.view(user.workspace.now_s + 1, 3)
    assert highest_dbfs(user, night_hz) == pytest.approx(-35, abs=0.5)
    user.wait(lambda: len(window.scope.waterfall.frames.visible()) > 100)
    user.wait(lambda: window.history.activity.by_hour and window.history.band.trends)
    assert window.history.activity.by_hour[0][:2] == pytest.approx([0, 298], abs=30)
    user.wait(lambda: window.history.band.trends.band_hz[1] < week.NIGHT_HZ + 5e3)
    place = week.BEGAN.timestamp() + 100, week.INTRUDER_HZ / 1e6
    assert window.history.occupancy.describe(*place) == "434.3 MHz, from Mon 00:00: 100% busy"


def test_a_watch_by_a_limit_alerts_outlasts_its_samples_and_is_offered_next_time(launch, air):
    user, alerts = launch(), []
    radio, workspace = user.window.controllers.radio, user.workspace
    radio.notifier.alerted.connect(lambda title, text: alerts.append(title))
    workspace.settings.history_mb, workspace.settings.clip_budget_mb = 16, 0
    radio.start("driver=rtlsdr", api.RadioSettings(434e6, 2.4e6))
    user.wait(lambda: radio.is_running and workspace.source.sample_count)
    user.menu("Limit at a level")
    user.dialog().accept()
    user.tool("Scan")
    user.wait_for_events(1)
    air.carrier.touch()
    user.wait_for_events(2)
    air.carrier.unlink()
    heard = workspace.source.sample_count
    user.wait(lambda: workspace.source.oldest > heard + 2.4e6)
    user.menu("Play")
    user.menu("Show everything")
    assert highest_dbfs(user, 200e3) == pytest.approx(-20.5, abs=1)
    air.unplugged.touch()
    user.wait(lambda: alerts == ["1 new emitter", "Radio lost"])
    folder = workspace.job.file.path.parent
    user.window.quit()

    user = launch()
    assert user.workspace.settings.recent == [str(folder.resolve())]
    user.press(user.window.banner.offer)
    user.wait_for_source(folder.name)
    user.wait_for_events(2)
    assert highest_dbfs(user, 200e3) == pytest.approx(-20.5, abs=1)
    assert user.window.scope.lines.limit.isVisible()


def test_a_reference_makes_a_limit_and_two_stretches_are_compared(launch, tmp_path):
    samples = noise(1 << 21)
    samples[1 << 20 :] += tone(1 << 20, 0.2, 0.01)
    write_sigmf(tmp_path / "r", samples)
    user = launch(tmp_path / "r.sigmf-meta")
    user.wait_for_source("r.sigmf-meta")
    panel, workspace = user.window.compare, user.workspace
    user.menu("Compare panel")
    workspace.select(Selection(range(10**6), is_drawn=True))
    user.wait_for_picture()
    user.press(panel.before.shown)
    user.menu("Max hold trace")
    user.chosen = tmp_path / "reference.csv"
    user.menu("Save the reference")
    user.wait_to_hear("Saved")
    user.menu("Clear the reference")
    user.menu("Load a reference")
    user.wait(user.window.scope.lines.reference.isVisible)
    user.menu("Limit over the reference")
    user.dialog().accept()
    user.wait_for_events(1)
    assert workspace.job.survey.events[0].start == pytest.approx(1 << 20, abs=1500)

    workspace.select(Selection(range(1 << 20, 1 << 21), is_drawn=True))
    user.press(panel.after.shown)
    user.wait(lambda: panel.verdict.text() == "A new signal has appeared at 433.9700 MHz.")
    assert np.max(panel.plots.difference.traces()["change_db"]) == pytest.approx(25.3, abs=0.5)
    user.chosen = tmp_path / "proof.pdf"
    user.press(panel.export)
    user.give_details(operator="Ada", position="52.37, 4.89", notes="On the roof")
    user.wait_to_hear("Saved")
    assert user.chosen.read_bytes().startswith(b"%PDF")
    assert workspace.settings.details == api.Details(operator="Ada")

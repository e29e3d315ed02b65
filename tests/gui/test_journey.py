"""The main job, by clicking."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QInputDialog

from bandwatch import api
from bandwatch.job.library import keep_model
from bandwatch.sources.labels import Label
from tests.gui.user import LEFT, NONE
from tests.signals import FRAME, core, quiet_band, tone, write_sigmf

TUNED = [core(sample_start=0, frequency=100e6)]


@pytest.fixture
def day(tmp_path):
    """Four seconds, with a labelled carrier at 1 s and an unlabelled one at 2.8 s."""
    samples = quiet_band(1_000_000, seed=1)
    samples[250_000:400_000] += tone(150_000, -0.2, 0.03)
    samples[700_000:800_000] += tone(100_000, 0.3, 0.03)
    note = core(sample_start=250_000, sample_count=150_000, label="anomaly")
    return write_sigmf(tmp_path / "day", samples, captures=TUNED, annotations=[note])


@pytest.fixture
def scanned(launch, day, quiet_model, tmp_path):
    user = launch(day)
    user.wait_for_source(day.name)
    user.chosen = tmp_path / "model"
    api.save_model(quiet_model, user.chosen)
    user.menu("Load model")
    user.wait(lambda: user.workspace.model)
    user.tool("Scan")
    user.wait_for_events(2)
    return user


def test_first_launch_shows_the_demo_at_work_without_a_click(launch):
    user = launch()
    window, began_s = user.window, user.workspace.now_s
    user.wait(lambda: window.detector.roc.evaluation and window.detector.frame.pictures)
    assert "simulated" in window.windowTitle()
    assert user.workspace.now_s != began_s
    assert "click Train" in window.banner.label.text()
    first_frame = window.detector.frame.pictures.start
    user.wait(lambda: (shown := window.detector.frame.pictures) and shown.start != first_frame)
    area = window.detector.roc.plot.box.sceneBoundingRect()
    assert area.width() == pytest.approx(area.height(), abs=4)
    assert window.detector.roc.evaluation.rocs["score"].auc > 0.98
    user.wait(lambda: len(window.scope.timeline.flagged.getData()[0]))
    user.wait(
        lambda: window.events.rows.rows and window.events.rows.rows[0].modulation.startswith("BPSK")
    )

    window.docks.reveal("Modulation")
    user.wait(lambda: window.modulation.verdict.text().startswith("The event at 86"))
    user.menu("Next event")
    user.wait(
        lambda: (
            "48 kHz, the symbol rate" in window.modulation.verdict.text()
            and not user.workspace.is_playing
        )
    )
    user.press(window.modulation.replay_button)
    assert len(window.modulation.plane.path.glimpses) == 1
    user.wait(lambda: len(window.modulation.plane.path.glimpses) == 5)
    window.modulation.target.setCurrentText("BPSK")
    user.press(window.modulation.find_button)
    user.wait(lambda: len(window.scope.timeline.hits.getData()[0]))
    starts_s = {int(hit.start_sample / 2.048e6) for hit in user.workspace.hits[user.workspace.job]}
    assert {1, 16} <= starts_s


def test_open_train_scan_inspect_and_export(launch, day, tmp_path):
    user = launch(write_sigmf(tmp_path / "normal", quiet_band(110 * FRAME), captures=TUNED))
    window, detector = user.window, user.window.detector
    user.wait_for_source("normal.sigmf-meta")
    user.tool("Train")
    user.wait(lambda: detector.loss.losses)
    user.press(window.status.cancel)
    user.wait(lambda: not user.workspace.tasks.is_busy("train"))
    assert user.workspace.model is None

    user.tool("Train")
    user.wait(lambda: user.workspace.job.survey, 240)
    assert sum(detector.loss.losses[-20:]) < sum(detector.loss.losses[:20])
    assert user.workspace.job.survey.events == []

    user.chosen = day
    user.tool("Open")
    user.wait_for_source(day.name)
    user.tool("Scan")
    user.wait(lambda: detector.roc.evaluation)
    assert detector.roc.evaluation.rocs["score"].auc > 0.85  # one of the carriers is unlabelled
    user.click_waterfall(100e3, 0.5)
    user.wait(lambda: detector.frame.pictures and detector.frame.pictures.start == 7 * FRAME)

    user.chosen = tmp_path / "report.html"
    user.tool("Export report")
    dialog = user.dialog()
    user.enter(dialog.lines["site"], "Roof <1>")
    user.wait_to_hear("Saved")
    assert "Roof &lt;1&gt;" in user.chosen.read_text("utf-8")
    with (tmp_path / "report-frames.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 62


def test_the_thresholds_point_moves_with_the_sensitivity(scanned):
    detector = scanned.window.detector
    scanned.wait(lambda: detector.roc.evaluation)
    before = detector.roc.plot.point.getData()[1][0]
    scanned.window.controllers.scanner.set_threshold(60)
    assert detector.roc.plot.point.getData()[1][0] < before == 1
    scanned.wait_for_events(0)
    detector.sensitivity.setValue(0)
    scanned.wait_for_events(2)
    scanned.wait(
        lambda: "Threshold 4.7: at most 6,600 false events an hour" in detector.expectation.text()
    )


def test_labels_are_drawn_saved_graded_and_undone(scanned, day):
    roc = scanned.window.detector.roc
    scanned.drag((60e3, 2.8), (90e3, 3.2), Qt.KeyboardModifier.ShiftModifier)
    scanned.wait(lambda: roc.evaluation and roc.evaluation.label_count == 2)
    assert roc.evaluation.false_event_count == 0
    scanned.wait(lambda: len(api.open_recording(day).labels) == 2)
    drawn = api.open_recording(day).labels[1]
    assert (drawn.start, drawn.stop, *drawn.offsets_hz) == pytest.approx(
        (7e5, 8e5, 60e3, 90e3), rel=0.02
    )
    scanned.menu("Delete label")
    scanned.wait(lambda: api.open_recording(day).labels == [Label(250_000, 400_000)])
    scanned.menu("Undo")
    scanned.wait(lambda: api.open_recording(day).labels[1:] == [drawn])


def test_verdicts_teaching_and_ignored_bands_come_back(scanned, launch, day):
    events = scanned.window.events
    scanned.qtbot.keyClick(events.table, Qt.Key.Key_Down)
    assert scanned.workspace.selection.event.start_s == pytest.approx(1, abs=0.01)
    scanned.press(events.buttons[0])
    scanned.wait(lambda: events.rows.rows[0].verdict == "confirmed")
    scanned.qtbot.keyClicks(events.filter, "100.07")
    scanned.wait_for_events(1)
    scanned.menu("Next event")
    scanned.menu("This is normal here")
    scanned.press(scanned.dialog().add)
    scanned.wait(lambda: scanned.workspace.model.profile.revision == 2)
    events.filter.clear()
    scanned.wait(lambda: (survey := scanned.workspace.job.survey) and len(survey.events) == 1)
    scanned.window.close()

    again = launch(day)
    again.wait_for_events(1)
    assert again.window.events.rows.rows[0].verdict == "confirmed"
    assert again.workspace.settings.recent == [str(day)]
    again.menu("Next event")
    again.menu("Ignore selected band")
    again.wait_for_events(0)
    assert "1 in ignored bands" in again.window.events.count.text()


def test_the_attention_overlay_covers_the_flagged_frames(scanned):
    scanned.window.detector.overlay.setChecked(True)
    scanned.wait(scanned.window.scope.waterfall.notices.legend.isVisible)
    flagged = scanned.workspace.job.survey.scan.flagged.sum()
    images = scanned.window.scope.waterfall.overlay.images
    scanned.wait(lambda: len(images) == flagged)
    outlined = [(each.image > 0).mean(axis=0) > 0.1 for each in images.values()]
    assert np.median(np.sum(outlined, axis=1)) == 2  # a line on each side of the carrier


def test_nothing_of_one_file_stays_on_screen_with_the_next(launch, quiet_model, tmp_path):
    paths = []
    for hour in (9, 10):
        samples = quiet_band(20 * FRAME) + tone(20 * FRAME, 0.2, 0.03 * (hour == 9))
        start = core(sample_start=0, frequency=100e6, datetime=f"2026-03-01T{hour:02}:00:00Z")
        paths.append(write_sigmf(tmp_path / str(hour), samples, captures=[start]))
    user = launch(paths[0])
    user.wait_for_source(paths[0].name)
    user.workspace.set_model(quiet_model)
    user.tool("Scan")
    user.wait_for_events(1)
    scope, axis = user.window.scope, user.window.scope.waterfall.plotItem.getAxis("left")
    user.wait(lambda: np.any(scope.scores.flagged.getData()[1]) and axis._texts)
    ticks, user.chosen = set(axis._texts.values()), paths[1]
    user.tool("Open")
    user.wait_for_source(paths[1].name)
    user.wait(lambda: not ticks & set(axis._texts.values()), 5)
    user.wait(lambda: not np.any(scope.scores.flagged.getData()[1]), 5)


def test_an_event_is_heard_and_reported_as_it_was_measured(scanned):
    window, scope = scanned.window, scanned.workspace
    window.events.step(1)
    event = scope.selection.event
    assert event.frequency_hz == pytest.approx(99.95e6, abs=20)
    scanned.tool("Listen")
    assert window.listen_bar.carrier.value() == pytest.approx(99.95e6, abs=20)
    window.docks.reveal("Measure")
    scanned.wait(lambda: "RBW" in window.measure.caption.text())
    caption = window.measure.caption.text()
    scanned.press(window.measure.keep)
    scanned.wait(lambda: scope.selection.label and window.measure.caption.text() == caption, 5)


def test_an_event_is_exported_as_sigmf(scanned, tmp_path):
    scanned.click_waterfall(-50e3, 1.3)
    scanned.chosen = tmp_path / "event.sigmf-meta"
    scanned.menu("Export selected samples")
    scanned.wait_to_hear("Saved")
    assert api.open_recording(scanned.chosen).duration_s == pytest.approx(0.6, abs=0.01)


def test_modulations_are_saved_and_the_demos_model_goes_with_the_demo(
    scanned, launch, day, tmp_path
):
    scanned.wait(lambda: all(row.modulation for row in scanned.window.events.rows.rows))
    names = [row.modulation for row in scanned.window.events.rows.rows]
    scanned.window.quit()
    survey = api.reopen(day)
    assert [survey.notes.modulations.at(event) for event in survey.events] == names

    (tmp_path / "model").unlink()
    user = launch()
    user.wait(lambda: user.workspace.model)
    user.chosen = write_sigmf(tmp_path / "other", quiet_band(FRAME))
    user.tool("Open")
    user.wait_for_source("other.sigmf-meta")
    assert user.workspace.model is None


def test_the_windows_process_never_imports_torch(radio, quiet_model, day, tmp_path):
    api.save_model(quiet_model, tmp_path / "model")
    command = [sys.executable, "-m", "tests.gui.without_torch", radio.arguments, day, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.stdout == "torch imported: False\n", result.stderr


def test_two_rows_given_one_name_merge_and_another_model_takes_the_roc_away(
    scanned, demo_model, monkeypatch
):
    events, roc = scanned.window.events, scanned.window.detector.roc
    for index, modifier in enumerate([NONE, Qt.KeyboardModifier.ControlModifier]):
        place = events.table.visualRect(events.rows.index(index, 0)).center()
        scanned.qtbot.mouseClick(events.table.viewport(), LEFT, modifier, place)
    monkeypatch.setattr(QInputDialog, "getItem", lambda *arguments: ("<b>Gate", True))
    scanned.menu("Name, merge or split emitters")
    scanned.wait_for_events(1)
    assert events.rows.index(0, 4).data() == "<b>Gate"
    scanned.wait(lambda: roc.evaluation)
    scanned.workspace.set_model(demo_model)
    assert roc.evaluation is None


def test_a_stretch_is_added_to_normal_only_when_asked_and_can_be_undone(scanned):
    workspace = scanned.workspace
    scanned.window.controllers.reviewer.judge(
        {workspace.job: workspace.job.survey.events[1:]}, "confirmed"
    )
    scanned.drag((60e3, 2.7), (90e3, 3.3))
    scanned.menu("Add to normal")
    dialog = scanned.dialog()
    assert "1 event would go, and 1 would stay. You have confirmed 1" in dialog.summary.text()
    assert "new carrier at 100.075" in dialog.events.item(0).text()
    assert workspace.model.profile.revision == 1
    scanned.press(dialog.add)
    scanned.wait_for_events(1)
    assert [each.profile.revision for each in api.list_models()] == [2]

    scanned.menu("Undo")
    scanned.wait_for_events(2)
    assert workspace.model.profile.revision == 1
    assert api.list_models() == []
    scanned.wait(lambda: scanned.window.events.rows.rows[1].verdict == "confirmed")
    scanned.menu("Undo")
    scanned.wait(lambda: scanned.window.events.rows.rows[1].verdict == "not judged")
    assert len(workspace.source.labels) == 1


def test_the_kept_model_that_fits_is_offered_and_listed(launch, day, quiet_model, demo_model):
    for model in (quiet_model, demo_model):
        keep_model(model)
    user = launch(day)
    offer = user.window.detector.offer
    user.wait(lambda: not offer.isHidden())
    user.press(offer)
    user.wait_for_events(2)
    user.wait(offer.isHidden)
    user.menu("Models")
    table = user.dialog().table
    rows = [[table.topLevelItem(row).text(column) for column in (1, 5)] for row in range(2)]
    assert rows == [["100 MHz, 250 kS/s", "yes"], ["868.6 MHz, 2.048 MS/s", ""]]


def test_another_recording_is_added_and_what_would_go_here_is_shown(scanned, tmp_path):
    samples = quiet_band(20 * FRAME, seed=3) + tone(20 * FRAME, 0.3, 0.03)
    scanned.chosen = write_sigmf(tmp_path / "night", samples, captures=TUNED)
    scanned.menu("Add other recordings to normal")
    dialog = scanned.dialog()
    names = [dialog.events.item(row).text().split()[0] for row in range(dialog.events.count())]
    assert names == ["night.sigmf-meta", "day.sigmf-meta"]
    dialog.reject()
    assert (scanned.workspace.model.profile.revision, api.list_models()) == (1, [])


def test_what_was_not_scanned_is_counted_and_has_no_legend(launch, day, quiet_model):
    other = write_sigmf(day.with_name("other"), quiet_band(4 * FRAME))  # at another tuning
    user = launch(day, other)
    user.wait(lambda: len(user.workspace.jobs) == 2)
    user.workspace.set_model(quiet_model)
    user.window.detector.overlay.setChecked(True)
    user.tool("Scan")
    user.wait(lambda: user.window.events.count.text().endswith("in 1 of 2 recordings"))
    legend = user.window.scope.waterfall.notices.legend
    user.wait(legend.isVisible)
    user.workspace.show(user.workspace.jobs[1])
    user.wait(lambda: not legend.isVisible())


def test_one_table_covers_a_folder_and_a_verdict_reaches_each_recording(launch, day, quiet_model):
    samples = quiet_band(30 * FRAME, seed=2)
    samples[100_000:250_000] += tone(150_000, -0.2, 0.03)
    night = write_sigmf(day.with_name("night"), samples, captures=TUNED)
    user = launch(day.parent)
    user.wait(lambda: len(user.workspace.jobs) == 2)
    user.workspace.set_model(quiet_model)
    user.tool("Scan")
    events = user.window.events
    user.wait(lambda: events.count.text() == "3 events from 2 emitters, in 2 recordings")
    assert events.table.viewport().height() // events.table.rowHeight(0) > 5
    assert events.table.columnViewportPosition(5) < events.table.viewport().width()

    user.menu("Next event")
    first = user.workspace.source.name
    user.menu("Next repeat")
    assert {first, user.workspace.source.name} == {"day.sigmf-data", "night.sigmf-data"}
    user.menu("Confirm")
    user.wait(lambda: events.rows.rows[0].verdict == "confirmed")
    user.wait(lambda: not user.workspace.tasks.is_busy())
    saved = [api.reopen(path) for path in (day, night)]
    assert [each.notes.review(each.events[0]).verdict for each in saved] == ["confirmed"] * 2
    user.menu("This is normal here")
    assert "2 events would go, and 1 would stay" in user.dialog().summary.text()


def test_a_measurement_is_reported_with_no_model(launch, day, tmp_path):
    user = launch(day)
    user.wait_for_source(day.name)
    user.menu("Survey layout")
    docks = user.window.docks.by_title
    assert (docks["Measure"].isHidden(), docks["Detector"].isHidden()) == (False, True)
    user.wait_for_picture()
    user.drag((-60e3, 1.1), (-40e3, 1.5))
    user.window.docks.reveal("Measure")
    user.press(user.window.measure.keep)
    user.chosen = tmp_path / "measured.html"
    user.tool("Export report")
    user.give_details(operator="Ada", position="52.37, 4.89", notes="On the roof")
    user.wait_to_hear("Saved")
    page = user.chosen.read_text("utf-8")
    assert all(text in page for text in ("-30.4", "CW (", "cannot say whether", "On the roof"))

    user.window.controllers.opener.open([write_sigmf(tmp_path / "next", quiet_band(FRAME))])
    user.wait_for_source("next.sigmf-meta")
    user.tool("Export report")
    assert user.dialog().details() == api.Details(operator="Ada")

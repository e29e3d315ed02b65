"""Random actions on every kind of source. None may raise, or leave a readout of something else."""

import random
import shutil

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QInputDialog

from bandwatch.dsp.resolution import Resolution
from bandwatch.gui.docks import LAYOUTS
from bandwatch.radio.settings import RadioSettings
from tests.signals import FRAME, core, noise, quiet_band, tone, write_sigmf

COMMANDS = [
    *(f"{name} layout" for name in LAYOUTS),
    *(
        f"{name} panel"
        for name in ("Modulation", "Measure", "Detector", "History", "Map", "Compare")
    ),
    *("Play", "Earlier", "Later", "Go to the start", "Go to the end", "Zoom in", "Zoom out"),
    *("Zoom to selection", "Show everything", "Peak search", "Next peak", "Clear selection"),
    *("Scan", "Next event", "Previous event", "Next repeat", "Confirm", "Dismiss", "Add a note"),
    *("Name, merge or split emitters", "Ignore selected band", "Stop ignoring bands"),
    *("Label as anomaly", "Delete label", "Undo", "Undo", "Redo", "Tune up", "Tune to the marker"),
    *("Max hold trace", "Clear the reference", "Local time", "Light or dark theme", "Record"),
]


@pytest.fixture
def sources(tmp_path, long_run):
    samples, tuned = quiet_band(20 * FRAME, seed=1), core(sample_start=0, frequency=100e6)
    samples[100_000:200_000] += tone(100_000, -0.2, 0.03)
    (folder := tmp_path / "session").mkdir()
    retuning = [tuned, core(sample_start=150_000, frequency=101e6)]
    rows = (
        f"2026-01-01, 00:00:{second:02}, 88000000, 89000000, 250000, 10, -50, -30, -51, -49"
        for second in range(60)
    )
    (log := tmp_path / "log.csv").write_text("\n".join(rows) + "\n")
    return [
        write_sigmf(folder / "day", samples, captures=[tuned]),
        write_sigmf(folder / "retuning", samples, captures=retuning),
        folder,
        write_sigmf(tmp_path / "real", samples.real.copy(), "rf32_le", rate_hz=48e3),
        write_sigmf(tmp_path / "tiny", noise(300)),
        write_sigmf(tmp_path / "silent", np.zeros(50_000, np.complex64)),
        log,
        long_run,
    ]


@pytest.mark.parametrize("seed", [1])
def test_random_actions_raise_nothing_and_leave_no_stale_readout(
    launch, sources, radio, quiet_model, tmp_path, monkeypatch, seed
):
    for name in ("getText", "getItem"):
        monkeypatch.setattr(QInputDialog, name, lambda *_, **__: ("<i>x", True))
    copy = shutil.copytree(sources.pop(), tmp_path / "run")  # other tests read the run too
    rng, user = random.Random(seed), launch(sources[0])
    window, workspace, controllers = user.window, user.workspace, user.window.controllers
    workspace.settings.runs_folder, workspace.settings.history_mb = str(tmp_path), 16

    def somewhere():
        return rng.uniform(
            *workspace.source.span_hz
        ), workspace.now_s - rng.random() * workspace.span_s

    def command():
        user.menu(rng.choice(COMMANDS))

    actions = [
        *[command] * 8,
        lambda: user.drag(somewhere(), somewhere()),
        lambda: user.drag(somewhere(), somewhere(), Qt.KeyboardModifier.ShiftModifier),
        lambda: user.click_waterfall(*somewhere()),
        lambda: workspace.restyle(resolution=Resolution(rng.choice([64, 1024, 8192]))),
        lambda: rng.choice([window.scope.bar.persistence, window.detector.overlay]).toggle(),
        lambda: workspace.show(rng.choice(workspace.jobs)),
    ]
    for path in [*rng.sample([*sources, copy], len(sources) + 1), None, sources[0]]:
        before = workspace.jobs
        if path:
            controllers.opener.open([path])
        else:
            controllers.radio.start(radio.arguments, RadioSettings(100e6, 250e3))
        user.wait(lambda before=before: workspace.jobs is not before)
        assert_nothing_stale(user)
        workspace.set_model(quiet_model)
        user.menu("Scan")
        for _ in range(18):
            rng.choice(actions)()
            user.qtbot.wait(rng.choice([0, 10, 60]))
            for dialog in window.findChildren(QDialog):
                dialog.reject()
        workspace.select(None)
        window.scope.pause()
        user.qtbot.wait(150)
        assert_nothing_stale(user)


def assert_nothing_stale(user):
    """With nothing selected."""
    window, workspace = user.window, user.workspace
    assert [text for text in user.messages if "went wrong" in text] == []
    assert not any(label.text() for label in window.measure.values.values())
    assert window.windowTitle().startswith(workspace.source.name)
    notes = [id(job.notes) for job in workspace.jobs]
    assert all(id(row.survey.notes) in notes for row in window.events.rows.rows)
    traces = window.scope.spectrum.levels_db().values()
    assert all(len(trace) == workspace.spectra.bin_count for trace in traces)
    if not workspace.is_playing:
        assert window.modulation.modulation is None or not window.modulation.isVisible()
    if window.detector.frame.pictures:
        assert workspace.job.model

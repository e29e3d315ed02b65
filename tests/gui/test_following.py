"""How often a panel asks while a source plays, on a simulated clock."""

from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QWidget

from bandwatch.gui.widgets import following


def rests_s(qtbot, monkeypatch, answers_s, is_live):
    """Between each answer and the next question. At `None` there is nothing to ask."""
    clock = SimpleNamespace(now_s=0.0, busy_until_s=0.0)
    monkeypatch.setattr(following, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    workspace = SimpleNamespace(
        is_playing=True,
        source=SimpleNamespace(is_live=is_live),
        tasks=SimpleNamespace(is_busy=lambda key: clock.now_s < clock.busy_until_s),
    )
    panel, rests, answers = QWidget(), [], iter(answers_s)
    qtbot.addWidget(panel)

    def ask():
        rests.append(clock.now_s - clock.busy_until_s)
        clock.busy_until_s = clock.now_s + (next(answers, None) or 0)

    following.follow_playing(panel, workspace, "key", ask)
    panel.show()
    for clock.now_s in np.arange(0, 60, 0.1):
        panel.findChild(QTimer).timeout.emit()
    return rests[1 : len(answers_s) + 1]


@pytest.mark.parametrize("is_live", [False, True])
def test_a_workers_loading_brings_no_long_rest(qtbot, monkeypatch, is_live):
    assert max(rests_s(qtbot, monkeypatch, [None, None, 6], is_live)) < 0.5


def test_work_that_is_always_slow_leaves_a_radios_battery_alone(qtbot, monkeypatch):
    assert min(rests_s(qtbot, monkeypatch, [0.25] * 4, is_live=True)[1:]) >= 8

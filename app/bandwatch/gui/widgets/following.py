"""Keeping a panel up with a playing source, without spending a laptop's battery on it."""

import time
from collections.abc import Callable

from PyQt6.QtWidgets import QWidget

from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.workspace import Workspace

_POLL_MS, _LEAST_REST_S, _MOST_REST_S = 100, 0.3, 8.0
_RESTS = {False: 2, True: 50}  # in the times that an answer takes: for a file, and a radio


def follow_playing(panel: QWidget, workspace: Workspace, key: str, ask: Callable[[], None]) -> None:
    """Call `ask`, which starts a task of that key, again and again while the panel is on show."""
    asked_s: float | None = None
    due_s, last_took_s = 0.0, 0.0

    def poll() -> None:
        nonlocal asked_s, due_s, last_took_s
        now_s = time.monotonic()
        if not (workspace.is_playing and panel.isVisible()) or workspace.tasks.is_busy(key):
            return
        if asked_s is not None:
            # One slow answer was the worker loading, or waiting its turn. Two are the work's cost.
            took_s = now_s - asked_s - _POLL_MS / 2000
            rest_s = min(took_s, last_took_s) * _RESTS[workspace.source.is_live]
            asked_s, last_took_s = None, took_s
            due_s = now_s + min(max(rest_s, _LEAST_REST_S), _MOST_REST_S)
        if now_s >= due_s:
            ask()
            asked_s = now_s if workspace.tasks.is_busy(key) else None
            due_s = now_s + _LEAST_REST_S

    timer(panel, _POLL_MS, poll).start()

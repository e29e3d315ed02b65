import gc
import sys
import threading

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog

from bandwatch.gui.application import open_window
from tests.gui.user import User


@pytest.fixture
def launch(qtbot, monkeypatch):
    """Opens the real window. Only the system's file dialogs are answered for the user."""
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    gc.disable()  # as the application does: a collection on another thread could destroy a widget
    users = []

    def launch(*paths):
        window = open_window(paths)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1366, 740)
        user = User(qtbot, window)
        for name, answer in {
            "getOpenFileNames": lambda *_: ([str(user.chosen)], ""),
            "getOpenFileName": lambda *_: (str(user.chosen), ""),
            "getSaveFileName": lambda *_: (str(user.chosen), ""),
        }.items():
            monkeypatch.setattr(QFileDialog, name, answer)
        users.append(user)
        return user

    yield launch
    for user in users:
        user.window.quit()
        user.window.deleteLater()
    qtbot.wait(10)
    gc.enable()
    gc.collect()
    assert [text for user in users for text in user.messages if "went wrong" in text] == []

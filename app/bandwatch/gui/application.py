"""Starting the window, and keeping it alive whatever goes wrong inside."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QApplication

from bandwatch.gui.background.request import describe
from bandwatch.gui.settings import load_settings
from bandwatch.gui.theme import Style
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.window import MainWindow
from bandwatch.parallel import prepare_for_threads
from bandwatch.recordings import Overrides
from bandwatch.shipped import shipped

_TURN_S = 2e-5  # with the GIL, where Python's own is 5 ms
_COLLECT_MS, _COLLECTIONS_PER_FULL = 1000, 30
_MOST_NEW_OBJECTS = 100_000  # that a collection looks at, in about 20 ms


def run(paths: Sequence[Path], overrides: Overrides) -> int:
    application = make_application()
    application.setDesktopFileName("bandwatch")
    application.setWindowIcon(QIcon(str(shipped("resources/bandwatch.svg"))))
    window = open_window(paths, overrides)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.quit))
    keep_responsive(window)
    return application.exec()


def make_application() -> QApplication:
    # Qt would share out each large fill among threads, and then wait for them on busy cores.
    os.environ.setdefault("QT_NO_GUI_THREADPOOL", "1")
    return QApplication(["bandwatch"])


def open_window(paths: Sequence[Path] = (), overrides: Overrides | None = None) -> MainWindow:
    QApplication.setStyle(Style())
    settings, notice = load_settings()
    window = MainWindow(settings)
    workspace = window.workspace
    # An exception that escaped a slot would otherwise abort the process.
    sys.excepthook = lambda kind, error, trace: workspace.fail(describe(error))
    threading.excepthook = lambda failure: workspace.fail(
        describe(failure.exc_value or SystemExit())
    )
    window.show_as_last_time()
    QApplication.processEvents()  # it is drawn before the first picture's imports hold it up
    prepare_for_threads()
    if paths:
        window.controllers.opener.open(paths, overrides)
    else:
        window.controllers.opener.open_demo()
        window.say_what_next()
    if notice:
        workspace.fail(notice)
    # It is not needed for the first picture.
    QTimer.singleShot(0, window.scope.band_plan.load)
    return window


def keep_responsive(window: MainWindow) -> None:
    """Share the interpreter in short turns, and collect garbage only on the GUI thread.

    Qt gives up the GIL many times in each repaint, and waits a whole turn to get it back. A
    collection on another thread could destroy a widget there.
    """
    sys.setswitchinterval(_TURN_S)
    gc.freeze()
    gc.disable()
    timer(window, _COLLECT_MS, _collect).start()


def _collect() -> None:
    """A flood of new objects is passed over for good, as looking at them all would stall."""
    if gc.get_count()[0] > _MOST_NEW_OBJECTS:
        gc.freeze()
    gc.collect(2 if gc.get_count()[1] > _COLLECTIONS_PER_FULL else 0)

"""Opening the real window for a benchmark, and watching how it keeps up."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

from PyQt6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from bandwatch.gui.application import keep_responsive, make_application, open_window
from bandwatch.gui.widgets.basic import timer


def resident_mb(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


class Watcher(QObject):
    """Counts the waterfall's repaints, and the longest time that the GUI thread was away."""

    def __init__(self, paths):
        self.application = make_application()
        super().__init__()
        self.window = open_window(paths)
        self.workspace = self.window.workspace
        keep_responsive(self.window)
        self.workspace.said.connect(
            lambda text, is_error: is_error and print("  !", text, file=sys.stderr)
        )
        self.window.scope.waterfall.viewport().installEventFilter(self)
        self.paints, self._longest_s, self._beat_at = 0, 0, time.perf_counter()
        self._heart = timer(self, 5, self._beat)
        self._heart.setTimerType(Qt.TimerType.PreciseTimer)
        self._heart.start()

    def eventFilter(self, watched, event):
        self.paints += event.type() == QEvent.Type.Paint
        return False

    def until(self, condition, timeout_s=300):
        """Run the window until then, and say how long that took."""
        began = time.perf_counter()
        while not condition():
            assert time.perf_counter() - began < timeout_s
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return time.perf_counter() - began

    def run(self, seconds, each_turn=lambda: None):
        end = time.perf_counter() + seconds
        self.until(lambda: each_turn() or time.perf_counter() > end, seconds + 10)

    def wait(self, seconds):
        """Without the watching, which itself takes the processor's time."""
        self._heart.stop()
        QTimer.singleShot(round(1000 * seconds), (loop := QEventLoop()).quit)
        loop.exec()
        self._heart.start()

    @contextmanager
    def measuring(self, what):
        self.paints, self._longest_s = 0, 0
        began = self._beat_at = time.perf_counter()
        yield
        took_s = time.perf_counter() - began
        print(
            f"{what}: {took_s:.2f} s, {self.paints / took_s:.0f} frames a second, longest stall "
            f"{1000 * self._longest_s:.0f} ms",
            flush=True,
        )

    def _beat(self):
        now = time.perf_counter()
        self._longest_s, self._beat_at = max(self._longest_s, now - self._beat_at), now

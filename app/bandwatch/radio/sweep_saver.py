"""Saving a radio's sweeps to a log as they arrive, on a thread of its own."""

import math
import queue
import threading
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.radio.history import OverrunError
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.recordings.sweeps.log_file import LogHeader
from bandwatch.recordings.sweeps.writer import SweepWriter

_POLL_S, _RETRY_S = 0.02, 1.0


class SweepSaver:
    """What a full disk refuses waits in the history, and is written once there is room."""

    def __init__(
        self,
        history: SweepHistory,
        path: Path,
        start: int = 0,
        until_s: float = math.inf,
        most_bytes: float = math.inf,
    ) -> None:
        header = LogHeader(
            history.grid, history.hardware, history.segments[-1].gain_db, first=start
        )
        self.writer, self._history = SweepWriter(path, header), history
        self._next, self._until_s = start, until_s
        self._end = start + most_bytes / history.grid.record.itemsize
        self.fault = ""  # why it cannot write, while it cannot
        self.notices: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sweep saver", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Once all that has arrived is written."""
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopping.wait(_RETRY_S if self.fault else _POLL_S)
            try:
                self._save()
            except OverrunError:
                self.fault = f"{self.writer.path.name} ends here: sweeps left the history unsaved."
                self.notices.put(self.fault)
                return
            except BandwatchError as error:
                if not self.fault:
                    self.notices.put(f"{error} Sweeps are held in memory until there is room.")
                self.fault = str(error)
            else:
                self.fault = ""
            if self._next + 1 > self._end:
                self.notices.put(
                    f"The disk budget is spent, and {self.writer.path.name} ends here. Events and "
                    "the spectrum of each second are still logged."
                )
                return

    def _save(self) -> None:
        history = self._history
        history.refresh()
        stop = int(min(history.sample_count, self._end))
        while stop > max(1, self._next) and history.elapsed_s(stop - 1) >= self._until_s:
            stop -= 1
        while self._next < stop:
            count = min(stop - self._next, history.batch_sweeps)
            self.writer.add(history.read_sweeps(self._next, count))
            self._next += count

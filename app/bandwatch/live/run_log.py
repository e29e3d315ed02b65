"""Writing a watch's job file on a thread of its own, and holding back what a full disk refuses."""

import math
import queue
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import platformdirs

from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores
from bandwatch.errors import BandwatchError
from bandwatch.files import failure_reason
from bandwatch.live.holding import Holder
from bandwatch.live.update import Update, WatchPlan
from bandwatch.radio.history import Live
from bandwatch.sources.archive import ArchiveRows
from bandwatch.store.job_file import RUN_FILE, JobFile, LogEntry
from bandwatch.units import counted, format_utc

_WRITE_EVERY_S = 1.0  # scores, and events that only grew; a new event is written at once
_RETRY_SHARE = 0.05  # of the time, which is the most that trying a full disk again may take


class RunLog(Holder):
    """The job file is also how a watch is steered: this reads back what the user has put there."""

    def __init__(self, job: JobFile, history: Live, model: Model, plan: WatchPlan) -> None:
        super().__init__(
            lambda reason: (
                f"The log cannot be written ({reason}). The watch goes on, but events "
                f"and scores since {format_utc(self._written_until)} are in memory only. They "
                "will be written as soon as there is room."
            ),
            "The log is written again, with all that was held back.",
        )
        job.begin_scan(history, model, plan.threshold, plan.limit)
        self.model, self.threshold, self.ignored_bands = model, plan.threshold, job.ignored_bands()
        self._job, self._history, self._model_hash = job, history, job.model_hash()
        self._updates: queue.SimpleQueue[tuple[Update, Model, list[ArchiveRows]]] = (
            queue.SimpleQueue()
        )
        self._unwritten, self._written_segments = LogEntry(), 0
        self._written_until = datetime.now(UTC)
        # From the last fix before the watch, which may be a typed one.
        earlier = history.track.fixes["time_s"][history.track.fixes["time_s"] <= time.time()]
        self._fixed_until_s = float(earlier[-2]) if len(earlier) > 1 else -math.inf
        self._is_due, self._is_closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="run log", daemon=True)
        self._thread.start()

    def add(self, update: Update, model: Model, spectra: list[ArchiveRows]) -> None:
        """`model` is the revision that scored the update's frames."""
        self._updates.put((update, model, spectra))
        if (update.new or not self._written_segments) and not self.is_held_back:
            self._is_due.set()

    def close(self) -> None:
        """If the disk is still full, the whole log is put elsewhere, and an error says where."""
        self._is_closing = True
        self._is_due.set()
        self._thread.join()
        try:
            self._write(self._job)
        except BandwatchError as error:
            raise BandwatchError(
                f"The log in {self._job.path.parent} stops at {format_utc(self._written_until)}, "
                f"as it cannot be written ({failure_reason(error)}). {self._rescue()}"
            ) from error

    def _run(self) -> None:
        pause_s = _WRITE_EVERY_S
        while not self._is_closing:
            self._is_due.wait(pause_s)
            self._is_due.clear()
            began_s = time.monotonic()
            self._try(lambda: self._write(self._job))
            with suppress(BandwatchError):  # they are read again in a moment
                self._take_orders()
            took_s = time.monotonic() - began_s if self.is_held_back else 0
            pause_s = max(_WRITE_EVERY_S, took_s / _RETRY_SHARE)

    def _write(self, job: JobFile) -> None:
        held = self._unwritten
        while not self._updates.empty():
            update, model, spectra = self._updates.get()
            held.spectra += spectra
            held.scores.append((model, update.scores))
            update.apply_to(held.events)
            held.withdrawn.update(update.withdrawn)
            held.clips |= update.clips
            held.watched = update.watched
        if held.watched is None:
            return
        held.scores = [
            (model, FrameScores.join([scores for _, scores in parts]))
            for model, parts in groupby(held.scores, key=lambda part: part[0])
        ]
        first = max(0, self._written_segments - 1)  # the last may have grown
        held.segments = list(self._history.segments[first:])
        held.fixes += self._history.track.after(self._fixed_until_s).as_fixes()
        self._fixed_until_s = held.fixes[-1].time_s if held.fixes else self._fixed_until_s
        job.log(held)
        self._written_segments = first + len(held.segments)
        self._unwritten, self._written_until = LogEntry(), held.watched.ended

    def _take_orders(self) -> None:
        self.threshold = self._job.threshold() or self.threshold
        self.ignored_bands = self._job.ignored_bands()
        if (model_hash := self._job.model_hash()) not in (self._model_hash, None):
            self.model, self._model_hash = self._job.model(model_hash), model_hash

    def _rescue(self) -> str:
        for root in (platformdirs.user_data_path("bandwatch"), Path(tempfile.gettempdir())):
            folder = None
            try:
                root.mkdir(parents=True, exist_ok=True)
                folder = Path(tempfile.mkdtemp(prefix="bandwatch-run-", dir=root))
                self._write(JobFile(shutil.copyfile(self._job.path, folder / RUN_FILE)))
            except BandwatchError, OSError:
                if folder:
                    shutil.rmtree(folder, ignore_errors=True)
            else:
                return f"The whole log, without clips, is in {folder}."
        events = counted(len(self._unwritten.events), "event")
        return f"No other disk had room, so the scores and {events} after that are not kept."

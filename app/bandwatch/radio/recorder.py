"""Recording a radio to SigMF, on a thread that follows its history."""

import math
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path

from bandwatch.radio.history import History, OverrunError
from bandwatch.recordings.header import MAX_ANNOTATIONS
from bandwatch.recordings.writing import Writer, pair

MAX_CAPTURES = MAX_ANNOTATIONS // 2  # in one file, so that it always opens

_POLL_S = 0.02
_STEP_SAMPLES = 1 << 20


class Recorder:
    """An outage is a gap in the recording, and so are samples that a slow disk misses."""

    def __init__(
        self, history: History, stem: Path | str, start: int, duration_s: float = math.inf
    ) -> None:
        """`duration_s` is by the host's clock, gaps included."""
        self.writers = [Writer(stem, history)]
        self.finished: Future[None] = Future()  # done once the recording is closed
        self._history, self._next = history, start
        self._began_s = history.now_s if history.is_lost else history.elapsed_s(start)
        self._until_s = self._began_s + duration_s
        threading.Thread(target=self._run, name="recorder").start()

    @property
    def sample_count(self) -> int:
        return sum(writer.sample_count for writer in self.writers)

    @property
    def recorded_s(self) -> float:
        return self.sample_count / self._history.sample_rate_hz

    @property
    def elapsed_s(self) -> float:
        return max(0.0, min(self._history.present_s, self._until_s) - self._began_s)

    def stop(self) -> None:
        self._until_s = min(self._until_s, self._history.now_s)

    def _run(self) -> None:
        try:
            try:
                self._follow()
            finally:
                self.writers[-1].close(self._final_outage_s())
        except Exception as error:
            self.finished.set_exception(error)
        else:
            self.finished.set_result(None)

    def _final_outage_s(self) -> float:
        history = self._history
        ended_s = min(self._until_s, history.now_s)
        awaited_s = ended_s - history.end_s(history.sample_at(ended_s))
        return awaited_s if awaited_s > 1 / history.sample_rate_hz else 0.0

    def _follow(self) -> None:
        history = self._history
        while True:
            is_over = history.has_reached(self._until_s)
            while span := next(history.spans(self._next, history.sample_at(self._until_s)), None):
                if self.writers[-1].capture_count >= MAX_CAPTURES:
                    self._begin_next_file()
                self._next = min(span[1], span[0] + _STEP_SAMPLES)
                with suppress(OverrunError):
                    self.writers[-1].copy(span[0], self._next)
            if is_over:
                return
            time.sleep(_POLL_S)

    def _begin_next_file(self) -> None:
        stems = (f"{self.writers[0].meta_path.with_suffix('')}-{number}" for number in count(2))
        stem = next(stem for stem in stems if not any(path.exists() for path in pair(stem)))
        self.writers[-1].close()
        self.writers.append(Writer(stem, self._history))

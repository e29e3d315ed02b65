"""Recording a radio to SigMF, on a thread that follows its history."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from bandwatch.errors import RadioError
from bandwatch.radio.history import OverrunError
from bandwatch.radio.receiver import Receiver
from bandwatch.recordings.writing import Writer

_POLL_S = 0.02
_STEP_SAMPLES = 1 << 20


class Recorder:
    """A slow disk cannot hold up the radio: samples that it misses are a gap in the recording."""

    def __init__(
        self, receiver: Receiver, stem: Path | str, start: int, sample_count: int | None = None
    ) -> None:
        self.writer = Writer(stem, receiver.history)
        self.finished: Future[None] = Future()  # done once the recording is closed
        self._receiver, self._next, self._limit = receiver, start, sample_count or 1 << 62
        self._stopping = threading.Event()
        threading.Thread(target=self._run, name="recorder").start()

    @property
    def duration_s(self) -> float:
        return self.writer.sample_count / self._receiver.history.sample_rate_hz

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        try:
            with self.writer:
                self._follow()
        except Exception as error:
            self.finished.set_exception(error)
        else:
            self.finished.set_result(None)

    def _follow(self) -> None:
        history = self._receiver.history
        while True:
            is_lost, is_stopping = self._receiver.is_lost, self._stopping.is_set()
            history.refresh()
            self._catch_up(history.sample_count)
            if is_stopping or self.writer.sample_count >= self._limit:
                return
            if is_lost:
                raise RadioError(
                    f"Radio lost after {self.duration_s:.1f} s; {self.writer.meta_path.name} holds "
                    "all up to then. Check its cable."
                )
            self._stopping.wait(_POLL_S)

    def _catch_up(self, end: int) -> None:
        while self.writer.sample_count < self._limit:
            span = next(self._receiver.history.spans(self._next, end), None)
            if span is None:
                return
            wanted = min(_STEP_SAMPLES, self._limit - self.writer.sample_count)
            self._next = min(span[1], span[0] + wanted)
            with suppress(OverrunError):
                self.writer.copy(span[0], self._next)

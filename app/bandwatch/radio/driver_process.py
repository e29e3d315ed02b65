"""The parent's hold on the process in which drivers run, so that one can abort or hang safely."""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO, Any, Self

from bandwatch.errors import RadioError

FLAG = "--driver-process"  # which `python -m bandwatch` and the bundle both take

_POLL_S = 0.02
_CLOSING_S = 1.5  # by when the process ends itself, unless it is stopped


class DriverFaultError(RadioError):
    """The driver aborted or hung, and its process is of no more use."""


class DriverProcess:
    """Not multiprocessing's, which would run the user's script again, and share its output."""

    def __init__(self, stopping: threading.Event | None = None) -> None:
        """A call gives up once `stopping` is set."""
        module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "bandwatch"]
        self._process = subprocess.Popen(
            [sys.executable, *module, FLAG],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self._stopping = stopping or threading.Event()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.printed: deque[str] = deque(maxlen=50)  # whole once the process is closed
        self._readers = [
            threading.Thread(target=target, args=(pipe,), daemon=True)
            for target, pipe in (
                (self._read_answers, self._process.stdout),
                (self._read_printed, self._process.stderr),
            )
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSING_S)
        self._process.kill()
        for reader in self._readers:
            reader.join(_CLOSING_S)
        self._process.poll()

    def call(self, request: str, *arguments: Any, timeout_s: float) -> Any:
        """Make one of `Capture`'s requests."""
        assert self._process.stdin is not None
        with suppress(OSError):  # if it has ended, the answer says so
            pickle.dump((request, arguments), self._process.stdin)
            self._process.stdin.flush()
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s and not self._stopping.is_set():
            with suppress(queue.Empty):
                return self._next_answer(_POLL_S)
        raise DriverFaultError("The radio's driver does not answer. Plug the radio in again.")

    def check(self, wait_s: float) -> None:
        """Wait a moment, and raise whatever has gone wrong unasked."""
        with suppress(queue.Empty):
            self._next_answer(wait_s)

    def _next_answer(self, wait_s: float) -> Any:
        answer = self._answers.get(timeout=wait_s)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _read_answers(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(DriverFaultError("The radio's driver crashed."))

    def _read_printed(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(1000):
                self.printed.append(line.decode(errors="replace").strip())
                logging.getLogger("SoapySDR").info("%s", self.printed[-1])

"""The far side of background work. It runs in threads and spawned processes, and knows no Qt."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from bandwatch.errors import BandwatchError

_PROGRESS_EVERY_S = 0.05


class Message(NamedTuple):
    number: int  # of the job
    kind: str  # progress, partial, done, failed or cancelled
    content: Any = None


class CancelledError(Exception):
    pass


class Channel:
    """Every task takes one of these first, to report on itself and to learn that it should stop."""

    def __init__(
        self, number: int, send: Callable[[Message], None], is_cancelled: Callable[[], bool]
    ) -> None:
        self._number, self._send, self.is_cancelled = number, send, is_cancelled
        self._reported_at = 0.0

    def progress(self, stage: str, share: float) -> None:
        if self.is_cancelled():
            raise CancelledError
        if time.monotonic() - self._reported_at > _PROGRESS_EVERY_S:
            self._reported_at = time.monotonic()
            self._send(Message(self._number, "progress", (stage, share)))

    def partial(self, content: Any) -> None:
        self._send(Message(self._number, "partial", content))

    def run(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            self._send(Message(self._number, "done", task(self, *arguments)))
        except CancelledError:
            self._send(Message(self._number, "cancelled"))
        except Exception as error:
            self._send(Message(self._number, "failed", describe(error)))


def describe(error: BaseException) -> str:
    if isinstance(error, BandwatchError):
        return str(error)
    logging.getLogger("bandwatch").error("Unexpected error", exc_info=error)
    return f"Something went wrong that should not have ({type(error).__name__}: {error})."


def serve(connection: Connection, cancelled: Any) -> None:
    """Run tasks one after another. `cancelled` is a shared integer that names a job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window decides when this ends
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from bandwatch.gui.background import (
        requests as tasks,
    )  # and torch with it, in this process only

    def run(number: int, name: str, arguments: tuple[Any, ...]) -> None:
        channel = Channel(number, connection.send, lambda: cancelled.value == number)
        channel.run(getattr(tasks, name), arguments)

    with suppress(EOFError, BrokenPipeError):
        while True:
            run(*connection.recv())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)

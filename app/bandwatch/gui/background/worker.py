"""A worker process, from both of its ends."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from bandwatch.gui.background.request import Context, Kind, Message, Request, describe


class Worker:
    """It starts when it is first needed, and again if it dies. A thread tends it."""

    def __init__(self, post: Callable[[Message], None]) -> None:
        self._post = post
        self._context = multiprocessing.get_context("spawn")
        self._cancelled: Any = None  # a shared integer that names a task
        self._tender = ThreadPoolExecutor(1)
        self._running: int | None = None
        self._link: tuple[BaseProcess, Connection] | None = None

    def submit(
        self, number: int, request: Request[Any, Any], is_stopping: Callable[[], bool]
    ) -> None:
        self._tender.submit(self._run, number, request, is_stopping)

    def interrupt(self, number: int) -> None:
        if number == self._running and self._cancelled is not None:
            self._cancelled.value = number

    def close(self, grace_s: float) -> None:
        self._tender.shutdown(wait=False, cancel_futures=True)
        deadline = time.monotonic() + grace_s
        while self._running and time.monotonic() < deadline:
            time.sleep(0.01)
        while self._running or self._link:
            if link := self._link:
                link[0].terminate()
                self._link = None
            time.sleep(0.005)

    def _run(
        self, number: int, request: Request[Any, Any], is_stopping: Callable[[], bool]
    ) -> None:
        self._running = number
        try:
            connection = None if is_stopping() else self._connect()
            if connection is None or is_stopping():
                self._post(Message(number, Kind.CANCELLED))
                return
            connection.send((number, request))
            while not (message := connection.recv()).is_last:
                self._post(message)
            self._post(message)
        except EOFError, OSError:
            self._link = None
            self._post(Message(number, Kind.FAILED, request.if_it_dies))
        except Exception as error:
            self._post(Message(number, Kind.FAILED, describe(error)))
        finally:
            self._running = None

    def _connect(self) -> Connection:
        if self._link is None:
            self._cancelled = self._context.RawValue("q", 0)
            ours, theirs = self._context.Pipe()
            process = self._context.Process(
                target=_serve, args=(theirs, self._cancelled), daemon=True
            )
            process.start()
            theirs.close()
            self._link = process, ours
            return ours
        return self._link[1]


def _serve(connection: Connection, cancelled: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window decides when this ends
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"  # torch reads it on import; the other core is the window's

    def run(number: int, request: Request[Any, Any]) -> None:
        Context[Any](number, connection.send, lambda: cancelled.value == number).carry_out(request)

    with suppress(EOFError, BrokenPipeError):
        while True:
            run(*connection.recv())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)

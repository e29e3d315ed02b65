"""Background work, as the window sees it. Every callback comes on the GUI thread."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from itertools import count
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.gui.background import worker
from bandwatch.gui.background.worker import Channel, Message

_WATCH_GRACE_S = 15  # to score its last frames, and write its log and clips


class Lane(Enum):
    """Jobs in one lane take turns, except in THREAD and DRIVER. The last three are processes."""

    THREAD = "thread"
    DISK = "disk"  # saves, in the order asked for, and finished before the window closes
    DRIVER = "driver"  # on a thread that nothing waits for, since a search for radios can be long
    LONG = "long"
    QUICK = "quick"
    WATCH = "watch"


def _ignore(content: Any) -> None:
    pass


@dataclass(eq=False)
class Job:
    task: Callable[..., Any] | str  # for a process, the name of a function in `tasks`
    arguments: tuple[Any, ...] = ()
    on_done: Callable[[Any], None] = _ignore
    on_partial: Callable[[Any], None] = _ignore
    on_error: Callable[[str], None] | None = None  # without one, the user is told
    on_end: Callable[[], None] | None = None  # however it ended
    title: str = ""  # a job with one shows its progress, and can be cancelled by the user
    key: str = ""  # a new job with the same key cancels this one
    share: float = 0.0
    is_cancelled: bool = False
    is_stopping: bool = False
    number: int = field(default_factory=count(1).__next__)


class Jobs(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(str)
    _arrived = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: dict[int, Job] = {}
        self._threads = {Lane.THREAD: ThreadPoolExecutor(4), Lane.DISK: ThreadPoolExecutor(1)}
        self._processes = {
            lane: _Process(self._post) for lane in (Lane.LONG, Lane.QUICK, Lane.WATCH)
        }
        self._is_closed = False
        self._arrived.connect(self._deliver)

    @property
    def shown(self) -> Job | None:
        return next(
            (job for job in self._jobs.values() if job.title and not job.is_cancelled), None
        )

    def is_busy(self, key: str | None = None) -> bool:
        return any(key in (None, job.key) and not job.is_cancelled for job in self._jobs.values())

    def start(self, lane: Lane, job: Job) -> Job:
        if self._is_closed:
            return job
        if job.key:
            self.cancel(job.key)
        self._jobs[job.number] = job
        if isinstance(job.task, str):
            self._processes[lane].submit(job)
        else:
            channel = Channel(job.number, self._post, lambda: job.is_cancelled)
            work = partial(channel.run, job.task, job.arguments)
            if lane is Lane.DRIVER:
                threading.Thread(target=work, daemon=True).start()
            else:
                self._threads[lane].submit(work)
        if job.title:
            self.changed.emit()
        return job

    def save(self, write: Callable[[], Any]) -> None:
        self.start(Lane.DISK, Job(lambda _: write()))

    def cancel(self, *keys: str) -> None:
        for job in [job for job in self._jobs.values() if job.key in keys]:
            self.cancel_job(job)

    def cancel_job(self, job: Job) -> None:
        job.is_cancelled = True
        self.stop(job)
        if job.title:
            self.changed.emit()

    def stop(self, job: Job) -> None:
        """Ask a job to wind up, and still hear what it has to say."""
        job.is_stopping = True
        for process in self._processes.values():
            process.interrupt(job)

    def close(self) -> None:
        self._is_closed = True
        for job in self._jobs.values():
            if job.key:
                self.cancel_job(job)
        self._threads[Lane.THREAD].shutdown(wait=False, cancel_futures=True)
        self._threads[Lane.DISK].shutdown()
        for lane, process in self._processes.items():
            process.close(grace_s=_WATCH_GRACE_S if lane is Lane.WATCH else 0)

    def _post(self, message: Message) -> None:
        if not self._is_closed:
            self._arrived.emit(message)

    def _deliver(self, message: Message) -> None:
        job, (_, kind, content) = self._jobs.get(message.number), message
        if job is None or self._is_closed:
            return
        is_over = kind not in ("progress", "partial")
        if is_over:
            del self._jobs[job.number]
        try:
            if job.is_cancelled:
                pass
            elif kind == "progress":
                job.title, job.share = content if job.title else ("", 0)
            elif kind == "partial":
                job.on_partial(content)
            elif kind == "done":
                job.on_done(content)
            elif kind == "failed":
                (job.on_error or self.failed.emit)(content)
        finally:
            if is_over and job.on_end:
                job.on_end()
            if job.title and kind != "partial":
                self.changed.emit()


class _Process:
    """A worker that starts when it is first needed, and again if it dies. A thread tends it."""

    def __init__(self, post: Callable[[Message], None]) -> None:
        self._post = post
        self._context = multiprocessing.get_context("spawn")
        self._cancelled: Any = None
        self._tender = ThreadPoolExecutor(1)
        self._running: Job | None = None
        self._link: tuple[BaseProcess, Connection] | None = None

    def submit(self, job: Job) -> None:
        self._tender.submit(self._run, job)

    def interrupt(self, job: Job) -> None:
        if job is self._running and self._cancelled is not None:
            self._cancelled.value = job.number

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

    def _run(self, job: Job) -> None:
        self._running = job
        try:
            connection = None if job.is_stopping else self._connect()
            if connection is None or job.is_stopping:
                self._post(Message(job.number, "cancelled"))
                return
            connection.send((job.number, job.task, job.arguments))
            while (message := connection.recv()).kind in ("progress", "partial"):
                self._post(message)
            self._post(message)
        except (EOFError, OSError):
            self._link = None
            self._post(
                Message(
                    job.number,
                    "failed",
                    "The work stopped short, perhaps for lack of memory. Try it again.",
                )
            )
        except Exception as error:
            self._post(Message(job.number, "failed", worker.describe(error)))
        finally:
            self._running = None

    def _connect(self) -> Connection:
        if self._link is None:
            self._cancelled = self._context.RawValue("q", 0)
            ours, theirs = self._context.Pipe()
            process = self._context.Process(
                target=worker.serve, args=(theirs, self._cancelled), daemon=True
            )
            process.start()
            theirs.close()
            self._link = process, ours
            return ours
        return self._link[1]

"""Background work, as the window sees it. Every callback comes on the GUI thread."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.gui.background.request import Context, Kind, Lane, Message, Request
from bandwatch.gui.background.requests import Save
from bandwatch.gui.background.worker import Worker

_WATCH_GRACE_S = 15  # to score its last frames, and write its log and clips


def ignore(*content: Any) -> None:
    pass


@dataclass(eq=False)
class Task:
    """A request that has been started, and whom to tell of it."""

    request: Request[Any, Any]
    on_done: Callable[[Any], Any]
    on_part: Callable[[Any], Any]
    on_error: Callable[[str], Any]
    on_end: Callable[[], Any]
    title: str
    key: str
    share: float = 0.0
    is_cancelled: bool = False
    is_stopping: bool = False
    number: int = field(default_factory=count(1).__next__)


class Tasks(QObject):
    changed = pyqtSignal()
    failed = pyqtSignal(str)
    _arrived = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tasks: dict[int, Task] = {}
        self._threads = {Lane.THREAD: ThreadPoolExecutor(4), Lane.DISK: ThreadPoolExecutor(1)}
        lanes = Lane.LONG, Lane.AGENT, Lane.PICTURES, Lane.WATCH, Lane.SOUND
        self._workers = {lane: Worker(self._post) for lane in lanes}
        self._is_closed = False
        self._arrived.connect(self._deliver)

    @property
    def shown(self) -> Task | None:
        return next((t for t in self._tasks.values() if t.title and not t.is_cancelled), None)

    def is_busy(self, key: str | None = None) -> bool:
        return any(key in (None, t.key) and not t.is_cancelled for t in self._tasks.values())

    def start[Result, Part](
        self,
        request: Request[Result, Part],
        on_done: Callable[[Result], Any] = ignore,
        *,
        on_part: Callable[[Part], Any] = ignore,
        on_error: Callable[[str], Any] | None = None,
        on_end: Callable[[], Any] = ignore,
        title: str = "",
        key: str = "",
    ) -> Task:
        """Without `on_error` the user is told. `on_end` is called however it ends.

        A task with a title shows its progress, and can be cancelled by the user. One with a key
        cancels any other of that key.
        """
        task = Task(request, on_done, on_part, on_error or self.failed.emit, on_end, title, key)
        if self._is_closed:
            return task
        if key:
            self.cancel(key)
        self._tasks[task.number] = task
        context = Context[Part](task.number, self._post, lambda: task.is_cancelled)
        work = partial(context.carry_out, request)
        if request.lane in self._workers:
            self._workers[request.lane].submit(task.number, request, lambda: task.is_stopping)
        elif request.lane in self._threads:
            self._threads[request.lane].submit(work)
        else:
            threading.Thread(target=work, daemon=True).start()
        if title:
            self.changed.emit()
        return task

    def save[Result](
        self, write: Callable[[], Result], on_done: Callable[[Result], Any] = ignore
    ) -> None:
        self.start(Save(write), on_done)

    def cancel(self, *keys: str) -> None:
        for task in [task for task in self._tasks.values() if task.key in keys]:
            self.cancel_task(task)

    def cancel_task(self, task: Task) -> None:
        task.is_cancelled = True
        self.stop(task)
        if task.title:
            self.changed.emit()

    def stop(self, task: Task) -> None:
        """Ask a task to wind up, and still hear what it has to say."""
        task.is_stopping = True
        for worker in self._workers.values():
            worker.interrupt(task.number)

    def close(self) -> None:
        self._is_closed = True
        for task in self._tasks.values():
            if task.key:
                self.cancel_task(task)
        self._threads[Lane.THREAD].shutdown(wait=False, cancel_futures=True)
        self._threads[Lane.DISK].shutdown()
        for lane, worker in self._workers.items():
            worker.close(grace_s=_WATCH_GRACE_S if lane is Lane.WATCH else 0)

    def _post(self, message: Message) -> None:
        if not self._is_closed:
            self._arrived.emit(message)

    def _deliver(self, message: Message) -> None:
        task, (_, kind, content) = self._tasks.get(message.number), message
        if task is None or self._is_closed:
            return
        if message.is_last:
            del self._tasks[task.number]
        listeners = {Kind.PART: task.on_part, Kind.DONE: task.on_done, Kind.FAILED: task.on_error}
        try:
            if kind is Kind.PROGRESS and task.title:
                task.title, task.share = content
            elif kind in listeners and not task.is_cancelled:
                listeners[kind](content)
        finally:
            if message.is_last:
                task.on_end()
            if task.title and kind is not Kind.PART:
                self.changed.emit()

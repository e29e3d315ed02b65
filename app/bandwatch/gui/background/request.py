"""What a piece of background work is. It knows no Qt, as it may be sent to another process."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from bandwatch.errors import BandwatchError

_PROGRESS_EVERY_S = 0.05


class Lane(Enum):
    """Requests in one lane take turns, except in THREAD and SEARCH."""

    THREAD = auto()
    DISK = auto()  # saves, in the order asked for, and finished before the window closes
    SEARCH = auto()  # on a thread that nothing waits for, since a search for radios can be long
    # Each of these is a process, which keeps torch out of the window's.
    LONG = auto()
    AGENT = auto()
    PICTURES = auto()  # apart from the agent, which takes seconds to load
    WATCH = auto()
    SOUND = auto()


class Kind(Enum):
    PROGRESS = auto()
    PART = auto()
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class Message(NamedTuple):
    number: int  # of the task
    kind: Kind
    content: Any = None

    @property
    def is_last(self) -> bool:
        return self.kind not in (Kind.PROGRESS, Kind.PART)


class CancelledError(Exception):
    pass


class Context[Part]:
    """How running work reports on itself, and learns that it should stop."""

    def __init__(
        self, number: int, post: Callable[[Message], None], is_cancelled: Callable[[], bool]
    ) -> None:
        self._number, self._post, self.is_cancelled = number, post, is_cancelled
        self._reported_at = 0.0

    def check(self) -> None:
        """End the work here if it has been cancelled."""
        if self.is_cancelled():
            raise CancelledError

    def progress(self, stage: str, share: float) -> None:
        self.check()
        if time.monotonic() - self._reported_at > _PROGRESS_EVERY_S:
            self._reported_at = time.monotonic()
            self._post(Message(self._number, Kind.PROGRESS, (stage, share)))

    def send(self, part: Part) -> None:
        self._post(Message(self._number, Kind.PART, part))

    def carry_out(self, request: Request[Any, Part]) -> None:
        try:
            self._post(Message(self._number, Kind.DONE, request.run(self)))
        except CancelledError:
            self._post(Message(self._number, Kind.CANCELLED))
        except Exception as error:
            self._post(Message(self._number, Kind.FAILED, describe(error)))


class Request[Result, Part](ABC):
    """A frozen dataclass of all that the work needs, taken when it was asked for."""

    lane: ClassVar[Lane] = Lane.THREAD
    if_it_dies: ClassVar[str] = "The work stopped short, perhaps for lack of memory. Try it again."

    @abstractmethod
    def run(self, context: Context[Part]) -> Result: ...


def describe(error: BaseException) -> str:
    if isinstance(error, BandwatchError):
        return str(error)
    logging.getLogger("bandwatch").error("Unexpected error", exc_info=error)
    return f"Something went wrong that should not have ({type(error).__name__}: {error})."

"""Holding back what a full disk refuses, and saying so once."""

import queue
from collections.abc import Callable

from bandwatch.errors import BandwatchError
from bandwatch.files import failure_reason


class Holder:
    def __init__(self, refused: Callable[[str], str], recovered: str) -> None:
        """These are its two notices. `refused` is given the reason."""
        self.notices: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.is_held_back = False
        self._refused, self._recovered = refused, recovered

    def _try(self, write: Callable[[], None]) -> None:
        was_held_back = self.is_held_back
        try:
            write()
        except (BandwatchError, OSError) as error:
            self.is_held_back = True
            if not was_held_back:
                self.notices.put(self._refused(failure_reason(error)))
        else:
            self.is_held_back = False
            if was_held_back:
                self.notices.put(self._recovered)

"""Running the user's own command for each piece of news, without holding up the watch."""

import json
import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from bandwatch.errors import BandwatchError
from bandwatch.live.alerts import QUIET_S, News
from bandwatch.units import counted

TIMEOUT_S, MOST_WAITING = 30, 1000
_CLOSING_S = 5  # for those that still wait when the watch ends


class Hook:
    """One at a time, in order, with the news as JSON on standard input. No shell is involved."""

    def __init__(self, command: Sequence[str]) -> None:
        if isinstance(command, str) or not command:
            raise BandwatchError("Give the command as a program and its arguments.")
        if not shutil.which(command[0]):
            raise BandwatchError(
                f"'{command[0]}' is not a program that can be run. Check its name."
            )
        self._command, self.notices = list(command), queue.SimpleQueue[str]()
        self._waiting = queue.SimpleQueue[News | None]()
        self._running: subprocess.Popen[bytes] | None = None
        self._is_closed, self._failed_count, self._told_s = False, 0, -float(QUIET_S)
        self._thread = threading.Thread(target=self._run, name="hook", daemon=True)
        self._thread.start()

    def add(self, news: News) -> None:
        """When too many wait, repeats of a known emitter go first."""
        is_repeat = news.event and not news.is_new_emitter
        if self._waiting.qsize() < MOST_WAITING * (1 if is_repeat else 2):
            self._waiting.put(news)
        else:
            self._fail("cannot keep up")

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(_CLOSING_S)
        self._is_closed = True
        if self._thread.is_alive():
            self._failed_count += self._waiting.qsize()
            if running := self._running:
                running.kill()
        if self._failed_count:
            missed = counted(self._failed_count, "event")
            self.notices.put(f"The command failed for {missed} in all. They are in the log.")

    def _run(self) -> None:
        while (news := self._waiting.get()) and not self._is_closed:
            try:
                # Its output must not get among the watch's own lines.
                with subprocess.Popen(
                    self._command, stdin=subprocess.PIPE, stdout=sys.__stderr__
                ) as self._running:
                    try:
                        line = f"{json.dumps(news.as_dict())}\n".encode()
                        self._running.communicate(line, TIMEOUT_S)
                    finally:
                        self._running.kill()
                if self._running.returncode and not self._is_closed:
                    self._fail(f"ended with status {self._running.returncode}")
            except subprocess.TimeoutExpired:
                self._fail(f"was stopped after {TIMEOUT_S} s")
            except OSError as error:
                self._fail(f"cannot be run ({error.strerror})")

    def _fail(self, how: str) -> None:
        self._failed_count += 1
        if time.monotonic() - self._told_s >= QUIET_S:
            self._told_s = time.monotonic()
            self.notices.put(f"The command {self._command[0]} {how}. The watch goes on.")

"""Saving a short recording of each event, within a budget."""

import queue
import shutil
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bandwatch.anomaly.events.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.live.clip_budget import ClipBudget
from bandwatch.live.holding import Holder
from bandwatch.parallel import drain
from bandwatch.radio.history import History, OverrunError
from bandwatch.recordings.writing import export_samples, pair
from bandwatch.sources.memory import MemorySource
from bandwatch.survey.notes import Clip
from bandwatch.units import counted

HELD_BYTES = 256_000_000  # of clips that wait in memory for room on the disk

_LONGEST_S, _LARGEST_BYTES = 5.0, 64 << 20
_MARGIN = 0.1  # of the longest clip, before an event and after it
_LOG_ROOM_BYTES = 1 << 20  # clips leave this much of the disk to the log, which matters more
_RETRY_S = 1.0


@dataclass(frozen=True)
class _Copied:
    """A clip's samples, out of the history's way."""

    event: Event
    samples: range
    source: MemorySource

    @property
    def size_bytes(self) -> int:
        return self.source.block.values.nbytes


class Clipper(Holder):
    """Writes on its own thread, so that a slow disk does not hold up detection."""

    def __init__(self, history: History, folder: Path, budget_bytes: int, bin_hz: float) -> None:
        super().__init__(
            lambda reason: (
                f"Clips cannot be written ({reason}). Up to {HELD_BYTES // 10**6} MB "
                "of them are held in memory until there is room."
            ),
            "The clips that were held back are written.",
        )
        self._history, self._folder = history, folder
        self._budget = ClipBudget(budget_bytes, bin_hz, self.notices.put)
        by_size = _LARGEST_BYTES // history.datatype.sample_bytes
        self._longest = min(
            round(_LONGEST_S * history.sample_rate_hz), by_size, history.capacity // 3
        )
        self._waiting: dict[int, Event] = {}  # for their samples
        self._due: queue.SimpleQueue[tuple[Event, range] | None] = queue.SimpleQueue()
        self._unwritten: deque[_Copied] = deque()
        self._saved: queue.SimpleQueue[tuple[int, Clip]] = queue.SimpleQueue()
        self._dropped_count = 0
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def note(self, event: Event, *, is_new: bool) -> None:
        if is_new or event.number in self._waiting:
            self._waiting[event.number] = event

    def poll(self, position: int, *, final: bool = False) -> dict[int, Clip]:
        """Start the clips whose samples are all in, and give those that have been saved."""
        margin = int(_MARGIN * self._longest)
        for event in list(self._waiting.values()):
            segment = self._history.segment_at(event.start)
            start = max(event.start - margin, segment.start)
            stop = min(event.stop + margin, start + self._longest)
            if stop <= position or final or self._history.is_lost:
                del self._waiting[event.number]
                samples = range(start, min(stop, segment.stop))
                if self._budget.grants(event, len(samples) * self._history.datatype.sample_bytes):
                    self._due.put((event, samples))
        if final:
            self._due.put(None)
            self._thread.join()
        return dict(drain(self._saved))

    def _run(self) -> None:
        while True:
            with suppress(queue.Empty):
                if (due := self._due.get(timeout=_RETRY_S)) is None:
                    break
                self._copy(*due)
            self._try(self._write_all)
        self._try(self._write_all)
        if lost := len(self._unwritten) + self._dropped_count:
            self.notices.put(f"For want of disk, {counted(lost, 'clip')} could not be kept.")

    def _copy(self, event: Event, samples: range) -> None:
        samples = range(max(samples.start, self._history.oldest), samples.stop)
        try:
            if not samples:
                raise OverrunError
            copied = _Copied(event, samples, MemorySource.copy_of(self._history, samples))
        except OverrunError:
            self.notices.put("A clip was not kept, as its samples had left the history.")
            return
        if sum(each.size_bytes for each in (*self._unwritten, copied)) <= HELD_BYTES:
            self._unwritten.append(copied)
            return
        if not self._dropped_count:
            self.notices.put(
                "Memory for clips is full too. New events get none until there is room."
            )
        self._dropped_count += 1

    def _write_all(self) -> None:
        while self._unwritten:
            self._write(self._unwritten[0])
            self._unwritten.popleft()

    def _write(self, copied: _Copied) -> None:
        event, samples, source = copied.event, copied.samples, copied.source
        self._folder.mkdir(exist_ok=True)
        if shutil.disk_usage(self._folder).free < copied.size_bytes + _LOG_ROOM_BYTES:
            raise BandwatchError("the disk is full")
        name = f"{self._history.time_at(event.start):%Y%m%dT%H%M%SZ}-{event.number}"
        found = event.as_label(self._history)
        label = replace(found, start=found.start - samples.start, stop=found.stop - samples.start)
        try:
            writer = export_samples(
                source, range(len(samples)), self._folder / name, labels=[label]
            )
        except BandwatchError:
            for path in pair(self._folder / name):  # half a clip would be in the way of the whole
                path.unlink(missing_ok=True)
            raise
        self._saved.put((event.number, Clip(name, writer.sha256, samples.start, samples.stop)))

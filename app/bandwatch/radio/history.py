"""A radio's recent samples, as a source that any thread or process can read.

One thread writes. Readers take no lock: they copy, and then check that the writer has not come
round to what they copied.
"""

import math
import shutil
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.block import Block
from bandwatch.errors import RecordingError
from bandwatch.recordings.datatype import Datatype
from bandwatch.recordings.source import Segment, Source

DEFAULT_BYTES = 512 << 20
LONGEST_READ = 1 << 18  # samples that the writer may be filling at any moment

_MARKS = 1 << 16
_MARK = np.dtype([("start", "i8"), ("hz", "f8"), ("time", "f8"), ("gain", "f8"), ("lost", "i8")])
_HEAD_BYTES = 64 + _MARKS * _MARK.itemsize


class OverrunError(RecordingError):
    def __init__(self) -> None:
        super().__init__("Those samples have left the history. Choose a more recent stretch.")


@dataclass(kw_only=True, eq=False)
class History(Source):
    """Samples are numbered from the first received. `refresh` brings `segments` up to date."""

    memory: SharedMemory
    capacity: int  # in samples

    @classmethod
    def create(cls, name: str, sample_rate_hz: float, datatype: Datatype, size_bytes: int) -> Self:
        if Path("/dev/shm").is_dir():  # Linux grants more than it has, and kills on first use
            size_bytes = min(size_bytes, shutil.disk_usage("/dev/shm").free * 3 // 4)
        capacity = max(size_bytes // datatype.sample_bytes, 8 * LONGEST_READ)
        memory = SharedMemory(create=True, size=_HEAD_BYTES + capacity * datatype.sample_bytes)
        history = cls(
            name=name,
            hardware=name,
            sample_rate_hz=sample_rate_hz,
            datatype=datatype,
            segments=[Segment(0, 0)],
            memory=memory,
            capacity=capacity,
        )
        weakref.finalize(history, memory.unlink)
        return history

    def __post_init__(self) -> None:
        self._lock, self._marks_seen = threading.Lock(), 0
        self._known: list[Segment] = []

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {
                "_lock": None,
                "_known": list(self._known),
                "segments": list(self.segments),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @property
    def written(self) -> int:
        return int(self._counts()[0])

    @property
    def oldest(self) -> int:
        return max(0, self.written + LONGEST_READ - self.capacity)

    @property
    def capacity_s(self) -> float:
        return self.capacity / self.sample_rate_hz

    def refresh(self) -> None:
        with self._lock:
            written, mark_count = self._counts().tolist()
            known = self._known
            for index in range(max(self._marks_seen, mark_count - _MARKS), mark_count):
                start, hz, time, gain, lost = self._marks()[index % _MARKS].tolist()
                if start >= written:  # its first samples are not in yet
                    break
                if known:
                    known[-1] = replace(known[-1], stop=start)
                began = datetime.fromtimestamp(time, UTC)
                known.append(Segment(start, written, _known(hz), began, _known(gain), lost))
                self._marks_seen = index + 1
            if known:
                known[-1] = replace(known[-1], stop=written)
                self.segments = known

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        # A reader needs a little time, so the very oldest samples are not offered.
        safe = self.oldest and self.oldest + self.capacity // 16
        return super().spans(max(start, safe), stop)

    def read_block(self, start: int, count: int) -> Block:
        count = max(0, min(count, self.sample_count - start))
        ring, size = self._ring(), self.datatype.sample_bytes
        first = start % self.capacity * size
        stored = np.concatenate(
            [ring[first : first + count * size], ring[: max(0, first + count * size - len(ring))]]
        )
        if start < self.oldest:
            raise OverrunError
        return self.datatype.decode(stored)

    def room(self) -> NDArray[Any]:
        """Where the writer puts its next samples."""
        size = self.datatype.sample_bytes
        first = self.written % self.capacity * size
        return self.datatype.decode(self._ring()[first : first + LONGEST_READ * size]).values

    def commit(self, count: int, begins: Segment | None) -> None:
        """Publish samples, which begin a new segment if there was a gap or a change before them."""
        counts = self._counts()
        if begins is not None and begins.start_time:
            hz, gain_db = (
                math.nan if v is None else v for v in (begins.center_frequency_hz, begins.gain_db)
            )
            mark = counts[0], hz, begins.start_time.timestamp(), gain_db, begins.lost_before
            self._marks()[counts[1] % _MARKS] = mark
            counts[1] += 1
        counts[0] += count

    # Views are made afresh each time, because memory that has one cannot be closed.

    def _counts(self) -> NDArray[np.int64]:
        return np.ndarray(2, np.int64, self.memory.buf)

    def _marks(self) -> NDArray[Any]:
        return np.ndarray(_MARKS, _MARK, self.memory.buf, 64)

    def _ring(self) -> NDArray[np.uint8]:
        return np.ndarray(
            self.capacity * self.datatype.sample_bytes, np.uint8, self.memory.buf, _HEAD_BYTES
        )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value

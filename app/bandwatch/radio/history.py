"""A radio's recent samples, as a source that any thread or process can read.

One process writes. Readers take no lock: they copy, and then check that the writer has not come
round to what they copied.
"""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.block import Block
from bandwatch.errors import RecordingError
from bandwatch.radio.clock import steady_s
from bandwatch.radio.shared_memory import SharedMemory
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment, Source
from bandwatch.sources.track import FIX, Fix, Track

DEFAULT_BYTES = 512 << 20
LONGEST_BLOCK = 1 << 18  # samples
LOST_AFTER_S = 2.0

_CAUSES = list(Cause)
_MARKS, _FIXES = 1 << 16, 1 << 12
_MARK = np.dtype(
    [(name, "i8") for name in ("start", "lost", "cause")]
    + [(name, "f8") for name in ("hz", "gain_db", "unix_s", "delay_s")]
)
# Times are on the steady clock, and 0 until there is one.
_STATE = np.dtype(
    [(name, "i8") for name in ("written", "marks", "fixes", "is_lost", "is_lent")]
    + [(name, "f8") for name in ("first_s", "alive_s", "dead_s", "closed_s")]
)
_FIXES_OFFSET = _STATE.itemsize + _MARKS * _MARK.itemsize


class OverrunError(RecordingError):
    def __init__(self) -> None:
        super().__init__("Those samples have left the history. Choose a more recent stretch.")


class Mark(NamedTuple):
    """The start of a segment, as the writer knows it."""

    steady_s: float
    unix_offset_s: float
    center_frequency_hz: float | None = None
    gain_db: float | None = None
    gap: Cause = Cause.OUTAGE
    gap_s: float = 0.0


@dataclass(kw_only=True, eq=False)
class Live(Source):
    """Samples are numbered from the first received. `refresh` brings `segments` up to date."""

    is_live: ClassVar[bool] = True
    ring_offset: ClassVar[int] = _FIXES_OFFSET + _FIXES * FIX.itemsize

    memory: SharedMemory
    capacity: int  # in samples
    longest_block: int  # that the writer may be filling at any moment

    def __post_init__(self) -> None:
        self._lock, self._marks_seen = threading.Lock(), 0
        self._known: list[Segment] = []
        buffer = self.memory.buffer
        self._state: NDArray[Any] = np.ndarray((), _STATE, buffer)
        self._marks: NDArray[Any] = np.ndarray(_MARKS, _MARK, buffer, _STATE.itemsize)
        self._fixes: NDArray[Any] = np.ndarray(_FIXES, FIX, buffer, _FIXES_OFFSET)
        self._fixes_seen, self._ring = 0, self._map_ring()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            public = {name: value for name, value in vars(self).items() if name[0] != "_"}
            return public | {"segments": list(self._known), "_marks_seen": self._marks_seen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()
        self._known, self._marks_seen = state["segments"], state["_marks_seen"]
        self.segments = self._known or [Segment(0, 0)]

    @property
    def written(self) -> int:
        return int(self._state["written"])

    @property
    def oldest(self) -> int:
        """The first sample on offer. A reader needs a little time, so the very oldest are not."""
        intact = self._oldest_intact
        return intact and intact + self.capacity // 16

    @property
    def capacity_s(self) -> float:
        return self.capacity / self.sample_rate_hz

    @property
    def is_closed(self) -> bool:
        return bool(self._state["closed_s"])

    @property
    def is_lost(self) -> bool:
        return bool(self._state["is_lost"])

    @is_lost.setter
    def is_lost(self, is_lost: bool) -> None:
        self._state["is_lost"] = is_lost

    @property
    def is_lent(self) -> bool:
        """Whether it is lost only because its radio is parked elsewhere."""
        return bool(self._state["is_lent"]) and self.is_lost

    @is_lent.setter
    def is_lent(self, is_lent: bool) -> None:
        self._state["is_lent"] = is_lent

    @property
    def alive_s(self) -> float:
        """When the radio last gave live samples, on the steady clock."""
        return float(self._state["alive_s"])

    @property
    def has_dead_samples(self) -> bool:
        """Whether the radio has lately sent zeros, NaN or repeats."""
        return steady_s() - float(self._state["dead_s"]) < LOST_AFTER_S

    @property
    def age_s(self) -> float:
        """Seconds since the first sample, by the host's clock."""
        return steady_s() - float(self._state["first_s"])

    @property
    def now_s(self) -> float:
        """Its age, but at most until it was closed."""
        if self.is_closed and not self.is_lost:
            return self.end_s(self.sample_count)
        return self._steady_now_s() - float(self._state["first_s"])

    @property
    def present_s(self) -> float:
        """How far time is accounted for: samples on their way are not yet counted as missing."""
        return self.now_s if self.is_lost else self.end_s(self.sample_count)

    @property
    def outage_s(self) -> float:
        return self.present_s - self.end_s(self.sample_count)

    def has_reached(self, elapsed_s: float) -> bool:
        """Whether all that will ever be known of the time up to then is in."""
        is_over = self.is_closed or (self.is_lost and self.now_s >= elapsed_s)
        self.refresh()
        return is_over or self.end_s(self.sample_count) >= elapsed_s

    def refresh(self) -> None:
        with self._lock:
            written, mark_count, known = self.written, int(self._state["marks"]), self._known
            for index in range(max(self._marks_seen, mark_count - _MARKS), mark_count):
                start, lost, cause, hz, gain_db, unix_s, delay_s = self._marks[
                    index % _MARKS
                ].item()
                if start >= written:  # its first samples are not in yet
                    break
                if known:
                    known[-1] = replace(known[-1], stop=start)
                began, gap = datetime.fromtimestamp(unix_s, UTC), _CAUSES[cause] if start else None
                known.append(
                    Segment(start, written, _known(hz), began, _known(gain_db), lost, gap, delay_s)
                )
                self._marks_seen = index + 1
            if known:
                known[-1] = replace(known[-1], stop=written)
                self.segments = known
            if (fix_count := int(self._state["fixes"])) != self._fixes_seen:
                # The oldest place is left alone, since the next fix may be on its way into it.
                fixes = self._fixes[np.arange(max(0, fix_count - _FIXES + 1), fix_count) % _FIXES]
                self.track, self._fixes_seen = Track(np.sort(fixes, order="time_s")), fix_count

    def add_fix(self, fix: Fix) -> None:
        """From one thread, which need not be the writer of samples."""
        self._fixes[self._state["fixes"] % _FIXES] = fix
        self._state["fixes"] += 1

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        return super().spans(max(start, self.oldest), stop)

    def append(self, values: NDArray[Any], mark: Mark | None = None) -> None:
        """Publish up to `longest_block` samples, which begin a new segment if they have a mark."""
        written = self.written
        head, wrapped = self._places(written, len(values))
        head[:], wrapped[:] = values[: len(head)], values[len(head) :]
        if mark:
            self._add_mark(written, mark)
        self._state["written"] = written + len(values)

    def silence_before_s(self, steady_time_s: float) -> float:
        """How long before that time the last sample was taken, or 0 if there is none."""
        self.refresh()
        last_s = float(self._state["first_s"]) + self.end_s(self.sample_count)
        return max(0.0, steady_time_s - last_s) if self.written else 0.0

    def note_life(self) -> None:
        self._state["alive_s"] = steady_s()

    def note_dead_samples(self) -> None:
        self._state["dead_s"] = steady_s()

    def close(self) -> None:
        """No more samples will come. Those that are here can still be read."""
        self._state["closed_s"] = self._steady_now_s()

    @property
    def _oldest_intact(self) -> int:
        return max(0, self.written + self.longest_block - self.capacity)

    @abstractmethod
    def _map_ring(self) -> NDArray[Any]:
        """With a row for each sample."""

    def _copy(self, start: int, count: int) -> NDArray[Any]:
        count = max(0, min(count, self.sample_count - start))
        values = np.concatenate(self._places(start, count))
        if start < self._oldest_intact:
            raise OverrunError
        return values

    def _steady_now_s(self) -> float:
        return float(self._state["closed_s"]) or steady_s()

    def _places(self, start: int, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Where these samples lie in the ring: up to its end, and then from its start."""
        ring, first = self._ring, start % self.capacity
        return ring[first : first + count], ring[: max(0, first + count - self.capacity)]

    def _add_mark(self, start: int, mark: Mark) -> None:
        if not start:
            self._state["first_s"] = mark.steady_s
        self._marks[self._state["marks"] % _MARKS] = (
            start,
            round(mark.gap_s * self.sample_rate_hz),
            _CAUSES.index(mark.gap),
            *(math.nan if v is None else v for v in (mark.center_frequency_hz, mark.gain_db)),
            mark.steady_s + mark.unix_offset_s,
            mark.steady_s - self._state["first_s"] - start / self.sample_rate_hz,
        )
        self._state["marks"] += 1


@dataclass(kw_only=True, eq=False)
class History(Live, SampleSource):
    @classmethod
    def create(cls, name: str, sample_rate_hz: float, datatype: Datatype, size_bytes: int) -> Self:
        capacity = max(size_bytes // datatype.sample_bytes, 8 * LONGEST_BLOCK)
        return cls(
            name=name,
            hardware=name,
            sample_rate_hz=sample_rate_hz,
            datatype=datatype,
            segments=[Segment(0, 0)],
            memory=SharedMemory(cls.ring_offset + capacity * datatype.sample_bytes),
            capacity=capacity,
            longest_block=LONGEST_BLOCK,
        )

    def read_block(self, start: int, count: int) -> Block:
        return replace(self.datatype.decode(np.zeros(0, np.uint8)), values=self._copy(start, count))

    def _map_ring(self) -> NDArray[Any]:
        size = self.capacity * self.datatype.sample_bytes
        return self.datatype.decode(
            np.ndarray(size, np.uint8, self.memory.buffer, self.ring_offset)
        ).values


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value

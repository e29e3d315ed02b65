"""What files, radios and the simulator have in common."""

import hashlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bandwatch.arrays import Samples
from bandwatch.dsp.block import Block
from bandwatch.recordings.datatype import Datatype
from bandwatch.recordings.labels import Label


@dataclass(frozen=True)
class Segment:
    """Samples taken without a break at one tuning. A gap or a retune starts the next segment."""

    start: int
    stop: int
    center_frequency_hz: float | None = None
    start_time: datetime | None = None
    gain_db: float | None = None
    lost_before: int = 0  # samples known to be missing between the last segment and this one

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def origin_hz(self) -> float:
        """What to add to an offset for display: with no known centre, axes show the offset."""
        return self.center_frequency_hz or 0.0


@dataclass(kw_only=True, eq=False)
class Source(ABC):
    """Samples that can be read at any position, from any thread."""

    name: str
    sample_rate_hz: float
    datatype: Datatype
    segments: Sequence[Segment]
    labels: Sequence[Label] = ()
    notices: list[str] = field(default_factory=list)  # what the user should know about it
    path: Path | None = None
    hardware: str | None = None
    dbm_offset_db: float | None = None  # dBm = dBFS + this, where the source is calibrated

    @abstractmethod
    def read_block(self, start: int, count: int) -> Block:
        """Read `count` samples as they are stored, or fewer at the end of the source."""

    def read(self, start: int, count: int) -> Samples:
        return self.read_block(start, count).samples()

    def blocks(self, start: int, stop: int, size: int = 1 << 20) -> Iterator[Block]:
        for first in range(start, stop, size):
            yield self.read_block(first, min(size, stop - first))

    def fingerprint(self) -> str:
        """Tells the same samples again under another name, from a few places in them."""
        digest = hashlib.sha256(str(self.sample_count).encode())
        for start in range(0, self.sample_count, max(1, self.sample_count // 16)):
            for first, last in self.spans(start, start + 4096):
                digest.update(self.read_block(first, last - first).values.tobytes())
        return digest.hexdigest()[:16]

    @property
    def is_complex(self) -> bool:
        return self.datatype.is_complex

    @property
    def sample_count(self) -> int:
        return self.segments[-1].stop

    @property
    def duration_s(self) -> float:
        return self.sample_count / self.sample_rate_hz

    @property
    def center_frequency_hz(self) -> float | None:
        """The first segment's tuning."""
        return self.segments[0].center_frequency_hz

    @property
    def gain_db(self) -> float | None:
        return self.segments[0].gain_db

    @property
    def lost_samples(self) -> int:
        return sum(segment.lost_before for segment in self.segments)

    @property
    def observed_share(self) -> float:
        return self.duration_s / (self.elapsed_s(range(self.sample_count)) or 1)

    def elapsed_s(self, samples: range) -> float:
        """The time from the first of these samples to the last, with the gaps that are known."""
        first, last = self.time_at(samples.start), self.time_at(samples.stop)
        lost = sum(s.lost_before for s in self.segments_within(samples.start, samples.stop)[1:])
        by_clock_s = (last - first).total_seconds() if first and last else 0
        return max((len(samples) + lost) / self.sample_rate_hz, by_clock_s)

    def segment_at(self, sample: int) -> Segment:
        return self.segments[self._segment_index(sample)]

    def segments_within(self, start: int, stop: int) -> Sequence[Segment]:
        return self.segments[self._segment_index(start) : self._segment_index(stop - 1) + 1]

    def _segment_index(self, sample: int) -> int:
        return max(0, bisect_right(self.segments, sample, key=lambda segment: segment.start) - 1)

    def spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The parts of a range that can be read, cut where segments meet."""
        while start < stop and (end := min(stop, self.segment_at(start).stop)) > start:
            yield start, end
            start = end

    def time_at(self, sample: int) -> datetime | None:
        segment = self.segment_at(sample)
        if segment.start_time is None:
            return None
        elapsed = timedelta(seconds=(sample - segment.start) / self.sample_rate_hz)
        return segment.start_time.astimezone(UTC) + elapsed

    @property
    def span_hz(self) -> tuple[float, float]:
        """The lowest and highest offset from the tuned frequency."""
        return -self.sample_rate_hz / 2 * self.is_complex, self.sample_rate_hz / 2

    def band_hz(self, sample: int = 0) -> tuple[float, float]:
        """The lowest and highest frequency observed at that moment."""
        origin_hz, (low_hz, high_hz) = self.segment_at(sample).origin_hz, self.span_hz
        return origin_hz + low_hz, origin_hz + high_hz

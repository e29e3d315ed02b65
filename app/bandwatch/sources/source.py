"""What every source has, whether of samples or of spectra: times, tunings, labels and spectra."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows
from bandwatch.sources.archive import Archive
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Cause, Lapse
from bandwatch.sources.track import Fix, Position, Track

_TIME_ROUNDING_S = 0.001  # recorders commonly write milliseconds


@dataclass(frozen=True)
class Segment:
    """Samples taken without a break at one tuning. A gap or a retune starts the next segment."""

    start: int
    stop: int
    center_frequency_hz: float | None = None
    start_time: datetime | None = None
    gain_db: float | None = None
    lost_before: int = 0  # samples known to be missing between the last segment and this one
    # These two follow from the others or explain them, and do not make it another segment.
    gap: Cause | None = field(default=None, compare=False)  # why it begins, if its recorder said
    delay_s: float = field(default=0.0, compare=False)  # all the time missing before it

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def origin_hz(self) -> float:
        """What to add to an offset for display: with no known centre, axes show the offset."""
        return self.center_frequency_hz or 0.0


@dataclass(kw_only=True, eq=False)
class Source(ABC):
    """Positions in time count its samples. Its flags say what it can do."""

    has_samples: ClassVar[bool] = False  # or else it has spectra alone
    is_live: ClassVar[bool] = False  # it grows, and forgets its oldest
    is_looped: ClassVar[bool] = False  # it is meant to be played round and round

    name: str
    sample_rate_hz: float
    segments: Sequence[Segment]
    labels: Sequence[Label] = ()
    notices: list[str] = field(default_factory=list)  # what the user should know about it
    path: Path | None = None
    hardware: str | None = None
    level_unit: str = "dBFS"  # or "dB", for another program's log
    dbm_offset_db: float | None = None  # dBm = dBFS + this, where the source is calibrated
    archive: Archive | None = None  # of a watch
    track: Track = field(default_factory=Track)

    @abstractmethod
    def spectra(self, resolution: Resolution) -> Spectra:
        """Its spectra, at that resolution if it has the choice."""

    @property
    @abstractmethod
    def span_hz(self) -> Band:
        """The lowest and highest offset from the tuned frequency."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Tells the same samples again under another name, from a few places in them."""

    @property
    def can_scan(self) -> bool:
        """Whether it has all of its samples."""
        return True

    @property
    def finer_bins(self) -> float:
        """Of which each bin of its spectra holds the highest."""
        return 1.0

    @property
    def oldest(self) -> int:
        """The first sample that is still on offer."""
        return 0

    @property
    def outage_s(self) -> float:
        """How long after its last sample its radio was, or has been, listened to in vain."""
        return 0.0

    def refresh(self) -> None:  # noqa: B027 (only a live source has anything to do)
        """Take in what has arrived."""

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

    def elapsed_s(self, sample: int) -> float:
        """The time from the first sample to this one, gaps included. It never steps."""
        return sample / self.sample_rate_hz + self.segment_at(sample).delay_s

    def place_s(self, sample: int) -> float:
        """As tables and labels give it. Among samples, gaps are left out."""
        return sample / self.sample_rate_hz

    def sample_for(self, place_s: float) -> int:
        return round(place_s * self.sample_rate_hz)

    def end_s(self, stop: int) -> float:
        """When the samples before `stop` end, which is ahead of any gap there."""
        return stop / self.sample_rate_hz + self.segment_at(stop - 1).delay_s

    def sample_at(self, elapsed_s: float) -> int:
        """How many samples had been taken by then."""
        rate_hz = self.sample_rate_hz
        begun = bisect_right(self.segments, elapsed_s, key=lambda s: s.start / rate_hz + s.delay_s)
        segment = self.segments[max(0, begun - 1)]
        return round(min(max(0, (elapsed_s - segment.delay_s) * rate_hz), segment.stop))

    def gaps(self, samples: range) -> Iterator[Lapse]:
        """Those between the first of these samples and the last."""
        for earlier, segment in pairwise(self.segments_within(samples.start, samples.stop)):
            gap_s = segment.delay_s - earlier.delay_s
            if segment.gap:  # its delay also takes up the crystal's drift
                gap_s = segment.lost_before / self.sample_rate_hz
            if gap_s > 0:
                yield Lapse(segment.start, segment.start, gap_s, segment.gap or Cause.UNKNOWN)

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

    def holds(self, samples: range) -> bool:
        """Whether all of them can be read."""
        spans = self.spans(samples.start, samples.stop)
        return sum(last - first for first, last in spans) == len(samples)

    def time_at(self, sample: float) -> datetime | None:
        segment = self.segment_at(int(sample))
        if segment.start_time is None:
            return None
        elapsed = timedelta(seconds=(sample - segment.start) / self.sample_rate_hz)
        return segment.start_time.astimezone(UTC) + elapsed

    def clock_s(self, sample: int) -> float:
        """Unix time, or the time from its start if it has no clock."""
        return time.timestamp() if (time := self.time_at(sample)) else self.elapsed_s(sample)

    def position_at(self, sample: int) -> Position | None:
        return self.track.at(self.clock_s(sample)) if len(self.track) else None

    def position_during(self, start: int, stop: int) -> Position | None:
        """The first that it had."""
        if not len(self.track):
            return None
        times_s = (np.array([self.clock_s(sample)]) for sample in (start, stop))
        return Fix(0, *self.track.first_places_deg(*times_s)[0].tolist()).position

    def track_of(self, samples: range) -> Track:
        return self.track.during(self.clock_s(samples.start), self.clock_s(samples.stop))

    def band_hz(self, sample: int = 0) -> Band:
        """The lowest and highest frequency observed at that moment."""
        origin_hz, (low_hz, high_hz) = self.segment_at(sample).origin_hz, self.span_hz
        return origin_hz + low_hz, origin_hz + high_hz


class Spectra(ABC):
    """A source as rows of power, which is all that displays and measurements take.

    A row's time is that of its first sample in `source`.
    """

    source: Source
    hop_samples: int  # from one row to the next, at the finest
    window_samples: int  # that the finest row is made from
    block_samples: int  # the most to ask for at once

    @property
    @abstractmethod
    def offsets_hz(self) -> Floats:
        """(bins,) from the tuned frequency, ascending and evenly spaced."""

    @property
    @abstractmethod
    def rbw_hz(self) -> float: ...

    @abstractmethod
    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        """One unbroken block as rows of equal length, using nothing from outside `within`."""

    @abstractmethod
    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        """Rows from a little of each: as quick for an hour as a second, but a burst can hide."""

    def parts(self, start: int, stop: int, row_samples: int) -> Iterator[Part]:
        """Whom to ask for each stretch that can be read, to make rows of that length."""
        return ((self, first, last) for first, last in self.source.spans(start, stop))

    def work(self, start: int, row_samples: int, row_count: int) -> float:
        """The blocks that those rows would take."""
        parts = self.parts(start, start + row_samples * row_count, row_samples)
        return sum((last - first) / part.block_samples for part, first, last in parts)

    def zoomed(self, bins: range) -> Spectra:
        """Only these bins, each the highest of its step, if they are too many to draw."""
        return self

    @property
    def bin_count(self) -> int:
        return len(self.offsets_hz)

    @property
    def bin_hz(self) -> float:
        return float(np.diff(self.offsets_hz[:2])[0])

    def frequencies_hz(self, sample: int) -> Floats:
        """(bins,) absolute, at the tuning of that moment."""
        return self.source.segment_at(sample).origin_hz + self.offsets_hz


Part = tuple[Spectra, int, int]  # with a first sample, and the one after the last


def with_delays(segments: Sequence[Segment], sample_rate_hz: float) -> list[Segment]:
    """Work out the gaps from counts of lost samples, and else from the segments' times."""
    timed, delay_s, origin_s = [], 0.0, None
    for segment in segments:
        delay_s += segment.lost_before / sample_rate_hz
        if segment.start_time:
            clock_s = segment.start_time.timestamp() - segment.start / sample_rate_hz
            # Where a gap is counted, the clock may have stepped.
            if origin_s is None or segment.gap:
                origin_s = clock_s - delay_s
            elif clock_s - origin_s > delay_s + _TIME_ROUNDING_S:
                delay_s = clock_s - origin_s
        timed.append(replace(segment, delay_s=delay_s))
    return timed

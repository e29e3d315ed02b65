"""What a format's parser finds out about a file."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from bandwatch.sources.datatype import Datatype
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Cause
from bandwatch.sources.track import Track

MAX_METADATA_BYTES = 64 << 20
MAX_ANNOTATIONS = 200_000
MAX_ARCHIVE_MEMBERS = 1000
MAX_UNIX_S = 1e10
YEARS = range(1901, 9000)  # that a date in a name or in metadata can be meant as


class Extent(NamedTuple):
    """A run of sample bytes."""

    path: Path
    offset: int
    size: int

    @classmethod
    def whole(cls, path: Path, skip: int = 0) -> Extent:
        return cls(path, skip, max(0, path.stat().st_size - skip))


class Capture(NamedTuple):
    """The start of a segment."""

    start: int = 0
    center_frequency_hz: float | None = None
    time: datetime | None = None
    gain_db: float | None = None
    lost_before: int = 0
    gap: Cause | None = None


@dataclass
class Header:
    container: str
    extents: list[Extent]
    datatype: Datatype | None = None
    sample_rate_hz: float | None = None
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    channel_count: int = 1
    labels: list[Label] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    hardware: str | None = None
    dbm_offset_db: float | None = None
    track: Track = field(default_factory=Track)
    outage_s: float = 0.0  # for which its radio had been lost when it ended
    document: dict[str, Any] = field(default_factory=dict)  # SigMF metadata, as it stands
    may_hold_pairs: bool = False  # what it calls real numbers can be I and Q in turn
    frequency_wraps: bool = False  # it is stored in 32 bits
    doubt: str = ""  # why its datatype must be confirmed

    def claim(self, extent: Extent) -> None:
        """Add the samples that a header promises, as far as the file has them."""
        size = min(extent.size, Extent.whole(extent.path, extent.offset).size)
        if size < extent.size:
            self.notices.append("The file is shorter than its header says. What it has was read.")
        self.extents.append(extent._replace(size=size))


@dataclass(frozen=True)
class Overrides:
    """What the user, or a file's name, says about it. None leaves a value to the next in line."""

    sample_rate_hz: float | None = None
    center_frequency_hz: float | None = None
    datatype: str | None = None
    swap_iq: bool | None = None
    channel: int | None = None  # from 0
    start_time: datetime | None = None

    def updated(self, other: Overrides) -> Overrides:
        return replace(self, **{k: v for k, v in vars(other).items() if v is not None})


def utc(unix_seconds: float | None) -> datetime | None:
    plausible = unix_seconds is not None and 0 < unix_seconds < MAX_UNIX_S
    return datetime.fromtimestamp(unix_seconds, UTC) if unix_seconds and plausible else None

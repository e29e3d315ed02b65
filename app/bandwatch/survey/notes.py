"""What the technician adds to a scan."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from bandwatch.analysis.locating.bearings import Bearing
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import Band, overlap, width
from bandwatch.errors import BandwatchError
from bandwatch.sources.source import Source
from bandwatch.sources.track import Position, Track
from bandwatch.units import Levels

_BUCKET_RATIO = 8
_REACH_BUCKETS = 16  # a brief place further than this into a long event says nothing of it
# An event is in a place if they share this much of the shorter time, and of the wider band.
_SAME_TIME, _SAME_BAND = 1 / 2, 1 / 3


class Verdict(StrEnum):
    OPEN = "not judged"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    NORMAL = "normal here"

    @property
    def is_cleared(self) -> bool:
        return self in (Verdict.DISMISSED, Verdict.NORMAL)

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise BandwatchError(f"A verdict is one of: {', '.join(cls)}.")


@dataclass(frozen=True)
class Review:
    verdict: Verdict = Verdict.OPEN
    note: str = ""

    def updated(self, verdict: Verdict | None, note: str | None) -> Review:
        return Review(Verdict(verdict or self.verdict), self.note if note is None else note)


@dataclass(frozen=True)
class Details:
    """What a report says about the job and the set-up that no recording knows."""

    operator: str = ""
    site: str = ""
    position: str = ""
    receiver: str = ""
    antenna: str = ""
    notes: str = ""
    calibration_db: float | None = None  # dBm = dBFS + this

    def updated(self, other: Details) -> Details:
        """With every value that the other one has."""
        return replace(self, **{k: v for k, v in vars(other).items() if v not in ("", None)})

    def calibrated_as(self, other: Details) -> Details:
        """A calibration holds for one receiver at one gain, so it never goes from job to job."""
        return replace(self, calibration_db=other.calibration_db)

    def track(self, source: Source) -> Track:
        """The source's own, or else `position` if that is coordinates."""
        with suppress(BandwatchError):
            if self.position and not len(source.track):
                return Track.at_rest(Position.parse(self.position))
        return source.track

    def levels(self, source: Source) -> Levels:
        """By the user's calibration, or else by the recording's own."""
        offset_db = source.dbm_offset_db if self.calibration_db is None else self.calibration_db
        return Levels(offset_db, source.level_unit)


@dataclass(frozen=True)
class Clip:
    name: str
    sha256: str
    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class Place:
    """Where an event was. What is noted there outlives a new threshold or a new model."""

    start: int
    stop: int
    band_hz: Band
    reason: Reason

    @classmethod
    def of(cls, event: Event) -> Self:
        return cls(event.start, event.stop, event.band_hz, event.reason)

    def holds(self, event: Event) -> bool:
        shortest = min(self.stop - self.start, event.stop - event.start)
        widest_hz = max(width(self.band_hz), event.bandwidth_hz)
        # Conditions span the band, and a crossing lies on its signal's own event.
        is_told_by_kind = any(
            r.is_condition or r is Reason.LIMIT for r in (self.reason, event.reason)
        )
        return (
            overlap((self.start, self.stop), (event.start, event.stop)) > _SAME_TIME * shortest
            and overlap(self.band_hz, event.band_hz) > _SAME_BAND * widest_hz
            and (self.reason == event.reason or not is_told_by_kind)
        )


class ByPlace[Noted]:
    """A later entry for a place stands in for an earlier one."""

    def __init__(self) -> None:
        self._entries: list[tuple[Place, Noted]] = []
        # Indices in that list: by a bucket's size, which no place in it exceeds, and its number.
        self._buckets: dict[int, dict[int, list[int]]] = {}

    def add(self, place: Place, noted: Noted) -> None:
        size = _BUCKET_RATIO ** math.ceil(math.log(max(1, place.stop - place.start), _BUCKET_RATIO))
        self._entries.append((place, noted))
        bucket = self._buckets.setdefault(size, {}).setdefault(place.start // size, [])
        bucket.append(len(self._entries) - 1)

    def latest(self) -> Iterable[Noted]:
        """One for each place that something was noted of."""
        return {
            (place.start, place.reason, place.band_hz): noted for place, noted in self._entries
        }.values()

    def at(self, event: Event) -> Noted | None:
        if not self._entries:
            return None
        near = [
            index
            for size, buckets in list(self._buckets.items())
            for first in [event.start // size]
            for number in range(first - 1, min(event.stop // size, first + _REACH_BUCKETS) + 1)
            for index in buckets.get(number, ())
        ]
        held = (self._entries[index] for index in sorted(near, reverse=True))
        return next((noted for place, noted in held if place.holds(event)), None) if near else None


@dataclass
class Notes:
    details: Details = field(default_factory=Details)
    ignored_bands: list[Band] = field(default_factory=list)  # in absolute hertz
    clips: dict[int, Clip] = field(default_factory=dict)  # by event number
    reviews: ByPlace[Review] = field(default_factory=ByPlace)
    modulations: ByPlace[str] = field(default_factory=ByPlace)  # empty where none could be told
    emitter_names: ByPlace[str] = field(default_factory=ByPlace)  # empty to stay without one
    bearings: list[Bearing] = field(default_factory=list)

    def review(self, event: Event) -> Review:
        return self.reviews.at(event) or _UNREVIEWED

    def ignores(self, event: Event) -> bool:
        return any(
            overlap(band, event.band_hz) >= event.bandwidth_hz / 2 for band in self.ignored_bands
        )


_UNREVIEWED = Review()


def summarise(reviews: Iterable[Review]) -> tuple[str, str]:
    """The verdict and the note for a group of events."""
    counts = Counter(reviews)
    verdicts: Counter[Verdict] = Counter()
    for review, count in counts.items():
        verdicts[review.verdict] += count
    note = "\n".join(dict.fromkeys(review.note for review in counts if review.note))
    # A repeat, or the same signal after an outage, does not reopen what was confirmed.
    if verdicts.keys() == {Verdict.CONFIRMED, Verdict.OPEN}:
        return f"confirmed ({verdicts[Verdict.CONFIRMED]:,} of {verdicts.total():,})", note
    parts = [f"{count:,} " * (len(verdicts) > 1) + verdict for verdict, count in verdicts.items()]
    return ", ".join(parts), note

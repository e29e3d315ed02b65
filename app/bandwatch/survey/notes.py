"""What the technician adds to a scan."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from bandwatch.anomaly.events.detection import Band, overlap
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.sources.source import Source
from bandwatch.units import Levels

_BUCKET_SAMPLES = 1 << 21  # two of the longest frames


class Verdict(StrEnum):
    OPEN = "not judged"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    NORMAL = "normal here"


@dataclass(frozen=True)
class Review:
    verdict: Verdict = Verdict.OPEN
    note: str = ""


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

    def updated(self, other: "Details") -> "Details":
        """With every value that the other one has."""
        return replace(self, **{k: v for k, v in vars(other).items() if v not in ("", None)})

    def levels(self, source: Source) -> Levels:
        """By the user's calibration, or else by the recording's own."""
        return Levels(source.dbm_offset_db if self.calibration_db is None else self.calibration_db)


@dataclass(frozen=True)
class Clip:
    name: str
    sha256: str
    start: int
    stop: int


@dataclass
class Notes:
    """A review belongs to a time and a band, so it outlives a new threshold or a new model."""

    details: Details = field(default_factory=Details)
    ignored_bands: list[Band] = field(default_factory=list)
    clips: dict[int, Clip] = field(default_factory=dict)  # by event number
    _reviews: list[tuple[Event, Review]] = field(default_factory=list)
    # Places in that list, by where a short event starts. Long ones are few, and are under None.
    _near: dict[int | None, list[int]] = field(default_factory=lambda: defaultdict(list))

    def add_review(self, event: Event, review: Review) -> None:
        """It takes the place of any earlier one."""
        is_long = event.stop - event.start > _BUCKET_SAMPLES
        self._reviews.append((event, review))
        self._near[None if is_long else event.start // _BUCKET_SAMPLES].append(
            len(self._reviews) - 1
        )

    def review(self, event: Event) -> Review:
        if not self._reviews:
            return _UNREVIEWED
        bucket = event.start // _BUCKET_SAMPLES
        places = (
            i for key in (None, bucket - 1, bucket, bucket + 1) for i in self._near.get(key, ())
        )
        latest = max((i for i in places if _is_same(self._reviews[i][0], event)), default=None)
        return _UNREVIEWED if latest is None else self._reviews[latest][1]

    def ignores(self, event: Event) -> bool:
        return any(
            overlap(band, event.band) >= event.bandwidth_hz / 2 for band in self.ignored_bands
        )


_UNREVIEWED = Review()


def summarise(reviews: Iterable[Review]) -> tuple[str, str]:
    """The verdict and the note for a group of events."""
    counts = Counter(reviews)
    verdicts: Counter[Verdict] = Counter()
    for review, count in counts.items():
        verdicts[review.verdict] += count
    parts = [f"{count:,} " * (len(verdicts) > 1) + verdict for verdict, count in verdicts.items()]
    return ", ".join(parts), "\n".join(dict.fromkeys(r.note for r in counts if r.note))


def _is_same(a: Event, b: Event) -> bool:
    if a.stop <= b.start or b.stop <= a.start:
        return False
    of_receiver = {a.reason, b.reason} & {Reason.GAIN, Reason.CLIPPING}
    shortest = min(a.stop - a.start, b.stop - b.start)
    return (
        (a.reason == b.reason or not of_receiver)
        and overlap((a.start, a.stop), (b.start, b.stop)) > shortest / 2
        and overlap(a.band, b.band) > max(a.bandwidth_hz, b.bandwidth_hz) / 3
    )

"""How much of a recording or a watch was really examined. "Nothing found" claims no more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.sources.lapse import Cause, Lapse
from bandwatch.sources.source import Source
from bandwatch.units import format_seconds


@dataclass(frozen=True)
class Coverage:
    observed_s: float = 0.0
    missed_s: dict[Cause, float] = field(default_factory=dict)

    @classmethod
    def of(cls, lapses: Iterable[Lapse], sample_count: int, sample_rate_hz: float) -> Self:
        """Of so many samples, and the gaps among them."""
        missed_s = defaultdict[Cause, float](float)
        for lapse in lapses:
            missed_s[lapse.cause] += lapse.duration_s
            sample_count -= lapse.stop - lapse.start
        return cls(sample_count / sample_rate_hz, dict(missed_s))

    def __add__(self, other: Coverage) -> Coverage:
        missed_s = {
            cause: self.missed_s.get(cause, 0) + other.missed_s.get(cause, 0)
            for cause in self.missed_s | other.missed_s
        }
        return Coverage(self.observed_s + other.observed_s, missed_s)

    @property
    def elapsed_s(self) -> float:
        return self.observed_s + sum(self.missed_s.values())

    @property
    def share(self) -> float:
        return self.observed_s / self.elapsed_s if self.observed_s else 0.0

    @property
    def percent(self) -> str:
        """Never rounded up to 100.0%."""
        return f"{min(self.share, 0.999) if self.missed_s else self.share:.1%}"

    @property
    def summary(self) -> str:
        observed, elapsed = map(format_seconds, (self.observed_s, self.elapsed_s))
        return f"{self.percent} observed ({observed} of {elapsed})"

    @property
    def reasons(self) -> str:
        """Empty if nothing was missed."""
        longest_first = sorted(self.missed_s.items(), key=lambda item: -item[1])
        parts = (f"{format_seconds(s)} ({cause.description})" for cause, s in longest_first)
        return f"Not observed: {'; '.join(parts)}." if longest_first else ""


@dataclass(frozen=True)
class Watched:
    """The time that a watch spans, which may begin and end with no samples."""

    start: int
    stop: int
    began_s: float  # on the scale of `Source.elapsed_s`
    ended_s: float
    began: datetime
    ended: datetime
    lead_s: float  # before its first sample
    tail_s: float  # after its last
    coverage: Coverage
    is_radio_lost: bool
    is_over: bool = False
    tail_cause: Cause = Cause.OUTAGE

    @property
    def elapsed_s(self) -> float:
        """By the host's clock, which a radio's crystal may outrun."""
        return max(self.ended_s - self.began_s, self.coverage.observed_s)


def unscored(
    source: Source, samples: range, frames: NDArray[Any], tuning: Tuning
) -> Iterator[Lapse]:
    """The samples that are there and were not examined. `frames` are those that lie among them."""
    rate_hz = source.sample_rate_hz
    starts, stops = (
        np.append(samples.start, frames["stop"]),
        np.append(frames["start"], samples.stop),
    )
    for start, stop in np.column_stack([starts, stops])[starts < stops].tolist():
        for segment in source.segments_within(start, stop):
            first, last = max(start, segment.start), min(stop, segment.stop)
            cause = Cause.BEHIND if tuning.fits(source, segment) else Cause.ELSEWHERE
            yield Lapse(first, last, (last - first) / rate_hz, cause)
    # In under half a frame the floor cannot be measured, and a steady signal would pass unseen.
    least = tuning.geometry.frame_samples // 2
    doubtful = (frames["bad_samples"] > 0) | (frames["stop"] - frames["start"] < least)
    for start, stop, bad in frames[["start", "stop", "bad_samples"]][doubtful].tolist():
        if len(source.segment_at(start)) < least:
            yield Lapse(start, stop, (stop - start) / rate_hz, Cause.SHORT)
        elif bad:  # where in the frame they lie is not kept
            yield Lapse(start, start + bad, bad / rate_hz, Cause.DEAD)


def outage(sample: int, duration_s: float, cause: Cause = Cause.OUTAGE) -> list[Lapse]:
    """The time at either end of a watch in which there were no samples, if there was any."""
    return [Lapse(sample, sample, duration_s, cause)] if duration_s > 0 else []


def merged(lapses: Iterable[Lapse]) -> list[Lapse]:
    """In order, with neighbours of one cause joined."""
    joined: list[Lapse] = []
    for lapse in sorted(lapses, key=lambda lapse: lapse[:2]):
        last = joined[-1] if joined else None
        if (
            last
            and last.cause is lapse.cause
            and last.start < last.stop == lapse.start < lapse.stop
        ):
            joined[-1] = last._replace(
                stop=lapse.stop, duration_s=last.duration_s + lapse.duration_s
            )
        else:
            joined.append(lapse)
    return joined

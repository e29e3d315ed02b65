"""Time that was not observed, and why."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    """The values are stored in job files and in SigMF captures."""

    OUTAGE = "outage"
    OVERFLOW = "overflow"
    DROPPED = "dropped"
    DEAD = "dead"
    SETTLING = "settling"
    BEHIND = "behind"
    ELSEWHERE = "elsewhere"
    SHORT = "short"
    UNKNOWN = "unknown"
    CLOCK = "clock"  # nothing is missing: the time was set right

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    Cause.OUTAGE: "radio lost",
    Cause.OVERFLOW: "driver overflow",
    Cause.DROPPED: "samples lost on the way",
    Cause.DEAD: "zeros, NaN or a repeated buffer",
    Cause.SETTLING: "settling after a change",
    Cause.BEHIND: "computer fell behind",
    Cause.ELSEWHERE: "tuned elsewhere",
    Cause.SHORT: "captures too short to score",
    Cause.UNKNOWN: "missing from the recording",
    Cause.CLOCK: "clock correction",
}


class Lapse(NamedTuple):
    """A gap has no samples of its own: it lies just before sample `start`, and `stop == start`."""

    start: int
    stop: int
    duration_s: float
    cause: Cause

"""What a detector says about frames, as plain data."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.events.detection import Finding
from bandwatch.arrays import Floats

SCORES = ("score", "noise_attention", "reconstruction_error")
FRAME_FIELDS = np.dtype(
    [(name, np.int64) for name in ("start", "stop")]
    + [(name, np.float32) for name in SCORES]
    + [(name, np.float32) for name in ("level_db", "level_score", "headroom_db", "clipped_share")]
    + [("bad_samples", np.int32)]
)


@dataclass(frozen=True)
class Readings:
    """A row for each frame, and the findings of any that a threshold could flag, both in order."""

    frames: NDArray[Any] = field(default_factory=lambda: np.zeros(0, FRAME_FIELDS))
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        frames = np.concatenate([cls().frames, *(part.frames for part in parts)])
        return cls(frames, [finding for part in parts for finding in part.findings])


class Pictures(NamedTuple):
    """One frame as the VAE saw it, with rows in time and columns in frequency."""

    start: int
    stop: int
    amplitude: Floats
    rebuilt: Floats
    attention: Floats  # the terms of equation 9
    weighted_attention: Floats  # the same, where the VAE holds that a signal is foreign


def frames_within(frames: NDArray[Any], samples: range) -> NDArray[Any]:
    # np.searchsorted would copy the whole strided column first.
    first = bisect_right(frames["stop"], samples.start)
    return frames[first : bisect_left(frames["start"], samples.stop)]

"""What a detector says about frames, as plain data."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.events.detection import Detection
from bandwatch.arrays import Floats

SCORES = ("score", "noise_attention", "reconstruction_error")
FRAME_FIELDS = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("score", np.float32),  # minus log10 of the chance of such a frame in the normal session
        ("noise_attention", np.float32),  # the paper's equation 9
        ("reconstruction_error", np.float32),  # and its equation 10
        ("level_db", np.float32),  # of the whole band, over normal
        ("gain_db", np.float32),  # of the site's steady signals, likewise; NaN if it has none
        ("unlike_share", np.float32),  # of the band, in which the floor has not its normal shape
        ("clipped_share", np.float32),  # of the I and Q values
        ("bad_samples", np.int32),
        ("follows_gap", np.bool_),
    ]
)

MOST_WATCH_ROWS = 1 << 16  # that are held of a watch, beyond which a row stands for several frames


class FrameLines(NamedTuple):
    """What averages over many frames are made from."""

    residuals: Floats  # (frames, line bins)
    floors_db: Floats  # (frames, bins)
    occupancy: Floats  # (frames, COLUMNS), 1 or 0, and NaN where it is left out


@dataclass(frozen=True)
class FrameScores:
    """A row for each frame, and the detections of any that a threshold could flag, in order."""

    frames: NDArray[Any] = field(default_factory=lambda: np.zeros(0, FRAME_FIELDS))
    detections: list[Detection] = field(default_factory=list)
    lines: FrameLines | None = None  # only until they are integrated

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        frames = np.concatenate([cls().frames, *(part.frames for part in parts)])
        return cls(frames, [detection for part in parts for detection in part.detections])

    def within(self, samples: range) -> FrameScores:
        """Of the frames that share a sample with these."""
        frames = frames_within(self.frames, samples)
        if not len(frames):
            return FrameScores()
        # Detections are in order of their frames, which is all that a search for these needs.
        first, last = (
            bisect_left(self.detections, sample, key=lambda detection: detection.start)
            for sample in (frames["start"][0], frames["stop"][-1])
        )
        return FrameScores(frames, self.detections[first:last])


class GrowingScores:
    """Appending costs the same after a day as after a second."""

    def __init__(self, scores: FrameScores | None = None) -> None:
        self._table: NDArray[Any] = np.zeros(0, FRAME_FIELDS)
        self._count, self._condensed_at = 0, MOST_WATCH_ROWS
        self._detections: list[Detection] = []
        self.add(scores or FrameScores())

    @property
    def frames(self) -> NDArray[Any]:
        return self._table[: self._count]

    def add(self, scores: FrameScores) -> None:
        count = self._count + len(scores.frames)
        if count > len(self._table):
            self._table = np.concatenate([self._table, np.zeros(count, FRAME_FIELDS)])
        self._table[self._count : count], self._count = scores.frames, count
        self._detections += scores.detections

    def condense(self) -> None:
        """If there are too many rows, join the older half into fewer, without their detections."""
        if self._count < self._condensed_at:
            return
        older, newer = np.split(self.frames, [self._count - MOST_WATCH_ROWS // 2])
        span = int(older["stop"][-1] - older["start"][0])
        older = condensed(older, 1 << (4 * span // MOST_WATCH_ROWS).bit_length())
        self._table = np.concatenate([older, newer])
        self._count = len(self._table)
        self._condensed_at = max(MOST_WATCH_ROWS, self._count + MOST_WATCH_ROWS // 4)
        self._detections = [d for d in self._detections if d.start >= newer["start"][0]]

    def snapshot(self) -> FrameScores:
        return FrameScores(self.frames, list(self._detections))


class FrameMaps(NamedTuple):
    """One frame as the VAE saw it. Each map is (rows in time, columns in frequency)."""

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


def frame_holding(frames: NDArray[Any], sample: int, frame_samples: int) -> tuple[int, int] | None:
    """Its first sample and the one after its last, even within a row that is condensed."""
    for start, stop in frames_within(frames, range(sample, sample + 1))[["start", "stop"]].tolist():
        first = sample - (sample - start) % frame_samples
        return first, min(stop, first + frame_samples)
    return None


def condensed(frames: NDArray[Any], row_samples: int) -> NDArray[Any]:
    """Rows of up to that length, each with the highest scores of its frames.

    None reaches across a break or takes in a bad frame, so they show the same time as observed.
    """
    if not len(frames):
        return frames
    starts, is_bad = frames["start"], frames["bad_samples"] > 0
    is_first = frames["follows_gap"] | is_bad | (np.diff(starts // row_samples, prepend=-1) > 0)
    is_first[1:] |= is_bad[:-1] | (starts[1:] != frames["stop"][:-1])
    firsts = np.flatnonzero(is_first)
    rows, clipped = frames[firsts], frames["clipped_share"] * (frames["stop"] - starts)
    for name in ("stop", *SCORES):
        rows[name] = np.maximum.reduceat(frames[name], firsts)
    rows["clipped_share"] = np.add.reduceat(clipped, firsts) / (rows["stop"] - rows["start"])
    return rows

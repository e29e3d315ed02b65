"""Frame scores as they are stored: blocks of rows, each with the names and types of its columns."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.scores import FRAME_FIELDS, FrameScores

BLOCK_FRAMES = 4096  # at most: the least that is read for a stretch is a block at each end


def describe(layout: np.dtype[Any]) -> str:
    return json.dumps(layout.descr)


def pack(scores: FrameScores) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Each block's first sample, the one after its last, its rows and its detections."""
    for first in range(0, len(scores.frames), BLOCK_FRAMES):
        frames = scores.frames[first : first + BLOCK_FRAMES]
        start, stop = int(frames["start"][0]), int(frames["stop"][-1])
        detections = scores.within(range(start, stop)).detections
        yield start, stop, frames.tobytes(), msgspec.msgpack.encode(detections)


def unpack(columns: str, rows: bytes, detections: bytes) -> FrameScores:
    """Columns go by name. One that the block lacks is NaN, or 0 for a count."""
    stored = np.frombuffer(rows, _layout(columns))
    frames = stored
    if stored.dtype != FRAME_FIELDS:
        frames = np.zeros(len(stored), FRAME_FIELDS)
        for name in FRAME_FIELDS.names or ():
            blank = np.nan if FRAME_FIELDS[name].kind == "f" else 0
            frames[name] = stored[name] if name in (stored.dtype.names or ()) else blank
    return FrameScores(frames, msgspec.msgpack.decode(detections, type=list[Detection]))


@lru_cache(maxsize=8)
def _layout(columns: str) -> np.dtype[Any]:
    return np.dtype([(name, kind) for name, kind in json.loads(columns)])

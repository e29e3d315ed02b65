"""Listening to a radio for a while, to gather a normal session."""

import time
from collections.abc import Iterator

from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.model import Origin
from bandwatch.anomaly.sweeps.fitting import MIN_SWEEPS
from bandwatch.anomaly.training.normal_session import (
    MAX_FRAMES,
    MIN_FRAMES,
    RUN_FRAMES,
    NormalSession,
    gather,
    require_enough,
    shortenings,
)
from bandwatch.live.following import Follower
from bandwatch.progress import Progress
from bandwatch.radio.history import History
from bandwatch.radio.sweep_history import SweepHistory

_POLL_S = 0.02
_PATIENCE_SHARE, _PATIENCE_S = 1.5, 10  # of and beyond the time asked for, to make up for gaps


def listen(history: History, seconds: float, progress: Progress) -> NormalSession:
    """Frames are read as they arrive, so the time may be far longer than the history."""
    history.refresh()
    segment = history.segments[-1]
    choices = shortenings(Tuning.of(history, segment))
    tuning = next((each for each in choices if seconds / each.frame_s >= MIN_FRAMES), choices[-1])
    count = int(seconds / tuning.frame_s)
    require_enough(count, tuning, "")
    stride = -(-count // MAX_FRAMES)

    def places() -> Iterator[tuple[History, int]]:
        follower, heard = Follower(history, tuning, history.sample_count), 0
        deadline = time.monotonic() + _PATIENCE_SHARE * seconds + _PATIENCE_S
        while heard < count and time.monotonic() < deadline:
            progress("Listening", heard / count)
            history.refresh()
            spans = follower.take(1, history.sample_count)
            time.sleep(0 if spans else _POLL_S)
            if spans and spans[0][1] - spans[0][0] == tuning.geometry.frame_samples:
                if heard // RUN_FRAMES % stride == 0:
                    yield history, spans[0][0]
                heard += 1

    origin = Origin((f"{history.name}, live",), (), segment.gain_db, ())
    return gather(tuning, places(), min(count, MAX_FRAMES), lambda share: None, origin)


def wait_for_sweeps(history: SweepHistory, seconds: float, progress: Progress) -> tuple[int, int]:
    """The sweeps of so long from now, or as many more as training needs and the history holds."""
    history.refresh()
    start, count = history.sample_count, max(MIN_SWEEPS, round(seconds * history.sample_rate_hz))
    count = min(count, history.capacity * 3 // 4)
    deadline = time.monotonic() + _PATIENCE_SHARE * count / history.sample_rate_hz + _PATIENCE_S
    while history.sample_count < start + count and time.monotonic() < deadline:
        progress(f"Listening for {count:,} sweeps", (history.sample_count - start) / count)
        time.sleep(_POLL_S)
        history.refresh()
    return start, history.sample_count

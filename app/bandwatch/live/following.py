"""Cutting a radio's samples into frames as they arrive."""

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.model import Tuning
from bandwatch.radio.history import History


def frame_boundary(history: History, sample: int, frame_samples: int) -> int:
    """The last one at or before a sample. A recording that starts there scans as it did live."""
    return sample - (sample - history.segment_at(sample).start) % frame_samples


class Follower:
    """Gives the frames that a scan of a recording would, apart from any that it fell behind."""

    def __init__(self, history: History, tuning: Tuning, start: int) -> None:
        self._history, self._tuning, self.position = history, tuning, start

    def take(self, most: int, end: int, *, to_end: bool = False) -> list[Span]:
        """Frames before sample `end`. A short one comes once its segment is over, or `to_end`."""
        history, size = self._history, self._tuning.geometry.frame_samples
        spans = list[Span]()
        while len(spans) < most and (held := next(history.spans(self.position, end), None)):
            start, stop = held
            if start != frame_boundary(history, start, size):
                start = min(stop, frame_boundary(history, start, size) + size)
            if not self._tuning.fits(history, history.segment_at(held[0])) or start == stop:
                self.position = stop
            elif start + size <= stop or stop < end or to_end:
                self.position = min(stop, start + size)
                spans.append((start, self.position))
            else:
                break
        return spans

"""Taking a radio's frames as they arrive."""

from itertools import islice

from bandwatch.anomaly.features.frames import Span, frame_spans
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.radio.history import Live


class Follower:
    """Gives the frames that a scan of a recording would, apart from any that it fell behind."""

    def __init__(self, history: Live, tuning: Tuning, start: int) -> None:
        self._history, self._tuning, self.position = history, tuning, start

    def take(self, most: int, end: int, *, to_end: bool = False) -> list[Span]:
        """Frames before sample `end`. A short one comes once its segment is over, or `to_end`."""
        size = self._tuning.geometry.frame_samples
        if not to_end:  # what a frame's end cuts short is looked at again across the join
            end = min(end, self._history.sample_count - size // 2)
        spans = list(
            islice(frame_spans(self._history, self._tuning, range(self.position, end)), most)
        )
        if spans and spans[-1][1] == end and end - spans[-1][0] < size and not to_end:
            self.position = spans.pop()[0]  # it may yet grow
        else:
            self.position = spans[-1][1] if len(spans) == most else max(self.position, end)
        return spans

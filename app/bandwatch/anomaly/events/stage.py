"""From scores to events. All that needs a memory of earlier frames happens here."""

from itertools import count, takewhile

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.events.receiver_state import FrameState, ReceiverState
from bandwatch.anomaly.events.tracking import Track
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores
from bandwatch.dsp.bands import overlap


class EventStage:
    """Takes scores in order, in pieces of any size, and can list the events so far at any time.

    A detection below the threshold cannot raise an event, but can be part of one.
    """

    def __init__(self, model: Model, threshold: float) -> None:
        self._tuning, self.threshold = model.tuning, threshold
        self._numbers = count()
        self._receiver = ReceiverState(model, self._numbers)
        self._open: list[Track] = []
        self._closed: list[tuple[int, Event]] = []  # each with the sample at which it closed

    def add(self, scores: FrameScores) -> None:
        pending, taken = scores.detections, 0
        for row in scores.frames[list(FrameState._fields)].tolist():
            frame, first = FrameState(*row), taken
            while taken < len(pending) and pending[taken].start < frame.stop:
                taken += 1
            for detection in self._receiver.sift(frame, pending[first:taken], self.threshold):
                self._follow(detection)
            if self._open:
                ended = [
                    t for t in self._open if t.expires(self._tuning, self.threshold) < frame.stop
                ]
                self._closed += [(frame.stop, event) for event in self._events(ended)]
                self._open = [track for track in self._open if track not in ended]

    def events(self, since: int = 0) -> list[Event]:
        """The events so far. Those that were over before sample `since` may be left out."""
        recent = takewhile(lambda closed: closed[0] >= since, reversed(self._closed))
        signals = [event for _, event in recent] + self._events(self._open)
        signals = [event for event in signals if not self._receiver.explains(event)]
        return sorted(signals + self._receiver.events(), key=lambda e: (e.start, e.band_hz))

    def _follow(self, detection: Detection) -> None:
        takers = [t for t in self._open if t.takes(detection, self._tuning, self.threshold)]
        if takers:
            max(takers, key=lambda track: overlap(track.latest.exit_hz, detection.entry_hz)).add(
                detection
            )
        else:
            self._open.append(Track.of(next(self._numbers), detection))

    def _events(self, tracks: list[Track]) -> list[Event]:
        raised = (track for track in tracks if track.best.score >= self.threshold)
        return [track.event(self._tuning) for track in raised]

"""From scores to events, for files and radios alike."""

import math
from itertools import count

from bandwatch.anomaly.events.crossings import Crossings
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.events.receiver_state import FrameState, ReceiverState
from bandwatch.anomaly.events.tracking import Track
from bandwatch.anomaly.features.geometry import CLICK_ROWS
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores
from bandwatch.dsp.bands import width

_STEP_MARGIN_DB = 5  # by which noise in the few rows beyond a step can read higher than the step
_WHOLE_BAND_SHARE = 0.9
_PLAINLY_ALIKE = 0.5


class EventStage:
    """Takes scores in order, in pieces of any size. It holds only the events that are still open.

    A detection below the threshold cannot raise an event, but can be part of one.
    """

    def __init__(self, model: Model, threshold: float) -> None:
        self._tuning, self.threshold = model.tuning, threshold
        self._step_db, self._numbers = model.profile.baseline.step_db, count()
        self._receiver = ReceiverState(model, self._numbers)
        self._crossings = Crossings(model.tuning, self._numbers)
        # A step of gain switches the site's steady signals, which then click.
        self._click_samples = CLICK_ROWS * model.tuning.geometry.row_samples
        self._lines_hz = model.tuning.band_hz[0] + model.tuning.bin_hz * model.floor.lines
        self._tracks: list[Track] = []
        self._previous: FrameState | None = None

    def add(self, scores: FrameScores) -> list[Event]:
        """The events that these frames have closed, which will never change."""
        pending, taken, closed = scores.detections, 0, []
        for row in scores.frames[list(FrameState._fields)].tolist():
            frame, first, previous = FrameState(*row), taken, self._previous
            while taken < len(pending) and pending[taken].start < frame.stop:
                taken += 1
            if 2 * frame.bad_samples > frame.stop - frame.start and first == taken:
                continue  # it was not observed, and so leaves a gap
            detections, self._previous = pending[first:taken], frame
            if previous and (frame.follows_gap or frame.start != previous.stop):
                closed += self._close(math.inf)
                previous = None
            self._receiver.add(frame, self.threshold)
            for found in (found for found in detections if found.is_crossing):
                self._crossings.add(found, self.threshold)
            detections = [found for found in detections if not found.is_crossing]
            if previous and abs(frame.level_db - previous.level_db) > self._step_db:
                detections = self._without_step(previous, frame, detections)
            self._follow(detections)
            closed += self._close(frame.stop)
        return closed

    def open_events(self) -> list[Event]:
        others = self._receiver.open_events() + self._crossings.open_events()
        return self._events(self._tracks) + others

    def _follow(self, detections: list[Detection]) -> None:
        """Each joins the nearest track, and makes one of those that it is plainly more of."""
        for found in sorted(detections, key=lambda found: (found.start, -found.energy)):
            distances = {track: track.distance(found, self.threshold) for track in self._tracks}
            near = sorted((t for t in distances if distances[t] < 1), key=distances.__getitem__)
            if not near:
                self._tracks.append(Track.of(next(self._numbers), found, self._tuning))
                continue
            for piece in (track for track in near[1:] if distances[track] < _PLAINLY_ALIKE):
                near[0].join(piece)
                self._tracks.remove(piece)
            near[0].join(Track.of(near[0].number, found, self._tuning))

    def _without_step(
        self, previous: FrameState, frame: FrameState, detections: list[Detection]
    ) -> list[Detection]:
        """A frame has one level, that of its quieter part. The rest of it looks like a burst.

        That is the step itself, in this frame or the last. Anything stronger and foreign stands.
        """
        most_db = abs(frame.level_db - previous.level_db) + _STEP_MARGIN_DB

        def is_step(found: Detection) -> bool:
            is_everywhere = width(found.band_hz) > _WHOLE_BAND_SHARE * width(self._tuning.band_hz)
            limit_db = most_db * (2 if found.sweeps or is_everywhere else 1)
            is_click = found.stop - found.start <= self._click_samples and any(
                abs(sum(found.band_hz) / 2 - hz) <= 2 * width(found.band_hz)
                for hz in self._lines_hz
            )
            return found.is_familiar or is_click or abs(found.above_normal_db) < limit_db

        self._tracks = [t for t in self._tracks if t.start < previous.start or not is_step(t.best)]
        return [found for found in detections if not is_step(found)]

    def _close(self, sample: float) -> list[Event]:
        ended = [track for track in self._tracks if track.expires(self.threshold) < sample]
        self._tracks = [track for track in self._tracks if track not in ended]
        others = self._receiver.take_finished(sample) + self._crossings.take_finished(sample)
        return self._events(ended) + others

    def _events(self, tracks: list[Track]) -> list[Event]:
        return [
            track.event(self.threshold) for track in tracks if track.best.score >= self.threshold
        ]


def events_of(model: Model, scores: FrameScores, threshold: float) -> list[Event]:
    stage = EventStage(model, threshold)
    events = stage.add(scores) + stage.open_events()
    return sorted(events, key=lambda event: (event.start, event.band_hz, event.number))

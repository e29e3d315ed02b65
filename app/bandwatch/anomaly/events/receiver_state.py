"""What moves the whole band at once: a change of gain, a jammer wider than it, clipping.

Each would flag every frame and distort the site's own traffic. It is named once, and the detections
that it explains are set aside.
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.model import Model
from bandwatch.dsp.bands import width
from bandwatch.dsp.block import decibels

_LEAST_STEP_DB, _STEP_SPREADS = 0.5, 2  # a step is twice the level's normal range, or this at least
_FOLLOWING = 0.2  # of each frame's level that the running level takes up
_LEVEL_MARGIN = 1  # over the threshold, since the level's score is of one statistic of several
_PAUSE_SHARE = 8  # an episode outlasts a pause of an eighth of its length
_ONSET_FRAMES = 2  # in which one strong signal cannot yet be told from a lasting change
_JUDGED_FRAMES, _REMEMBERED_FRAMES = 16, 256  # fewer say too little about the site's traffic
_WHOLE_BAND_SHARE = 0.7  # a detection this wide is the change of level itself
_DISTORTED_DB = 4.0  # of headroom lost, from which traffic no longer looks itself
_PEAK_SIGMAS = 9  # what the highest of a frame's cells reaches in noise, with its long tail
_TELLING_DB = 2  # the least that the site's signals must be able to move, to tell gain by
_LEAST_CLIPPED_SHARE, _OVER_NORMAL_CLIPPING = 1e-3, 5


class FrameState(NamedTuple):
    """The fields of a frame's scores that are used here."""

    start: int
    stop: int
    score: float
    level_db: float
    level_score: float
    headroom_db: float
    clipped_share: float


@dataclass(eq=False)
class _Episode:
    """A run of frames whose whole band lies at one level away from normal."""

    number: int
    start: int
    stop: int
    level_db: float
    score: float = 0
    clipped: bool = False
    headrooms_db: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_FRAMES))

    @property
    def lasts(self) -> bool:
        return len(self.headrooms_db) > _ONSET_FRAMES

    @property
    def is_brief_rise(self) -> bool:
        return self.level_db > 0 and len(self.headrooms_db) < _JUDGED_FRAMES


class ReceiverState:
    def __init__(self, model: Model, numbers: Iterator[int]) -> None:
        self._model, self._numbers = model, numbers
        self._normal, self._band_hz = model.profile.baseline, model.tuning.band_hz
        self._step_db = max(_LEAST_STEP_DB, _STEP_SPREADS * self._normal.level_spread_db)
        self._baseline_db: float | None = None
        self._previous_db = 0.0
        self._steps: list[tuple[int, float]] = []  # where the level jumped, and how far
        self._episodes: list[_Episode] = []
        self._gain: Event | None = None  # the finished falls in level, of which AGC makes many
        self._unsettled: list[_Episode] = []  # the other finished episodes
        self._clipping: _Episode | None = None

    def sift(
        self, frame: FrameState, detections: list[Detection], threshold: float
    ) -> list[Detection]:
        """Take note of the next frame, and give back the detections that stand."""
        usual_share = _OVER_NORMAL_CLIPPING * self._normal.clipped_share
        overloaded = frame.clipped_share > max(_LEAST_CLIPPED_SHARE, usual_share)
        episode = self._follow_level(frame, overloaded, threshold)
        if self._steps and self._steps[-1][0] == frame.start:
            # Across a step, a steady signal's floor is that of the lower side.
            detections = [found for found in detections if found.above_normal_db > 0]
        if overloaded and frame.score >= threshold:
            self._clipping = self._clipping or self._begin(frame)
            self._clipping.stop = frame.stop
            self._clipping.score = max(self._clipping.score, frame.score)
        if episode and detections:
            detections = [
                found
                for found in detections
                if width(found.band_hz) < _WHOLE_BAND_SHARE * width(self._band_hz)
            ]
            if episode.lasts and self._distorts(episode):
                detections = [f for f in detections if f.steady and f.above_normal_db > 0]
        if overloaded and detections:  # the strongest is the cause, and the rest its products
            detections = [max(detections, key=lambda found: found.peak_dbfs)]
        return detections

    def events(self) -> list[Event]:
        """An event for each time that the floor rose, and one each for gain and for clipping."""
        episodes = self._unsettled + self._episodes[-1:]
        brief = [episode for episode in episodes if episode.is_brief_rise]
        brief_reason = self._reason(brief) if brief else Reason.LEVEL
        rises: list[Event] = []
        gain = self._gain
        for episode in episodes:
            reason = brief_reason if episode.is_brief_rise else self._reason([episode])
            event = self._event(episode, reason)
            if reason is Reason.GAIN:
                gain = _merged(gain, event) if gain else event
            elif rises and event.start <= rises[-1].stop:
                rises[-1] = _merged(rises[-1], event)
            else:
                rises.append(event)
        clipping = self._clipping and self._event(self._clipping, Reason.CLIPPING)
        return rises + [event for event in (gain, clipping) if event]

    def explains(self, event: Event) -> bool:
        """Whether a brief event is only a step in level, or the onset of a lasting change."""
        frame = self._model.tuning.geometry.frame_samples
        if event.stop - event.start > _ONSET_FRAMES * frame:
            return False
        # A step falls inside one of the two frames between which it shows.
        first = bisect_left(self._steps, (event.stop - frame, 0))
        last = bisect_right(self._steps, (event.start + frame, math.inf))
        # A wide event is measured by its highest bins, where noise alone stands well up.
        margin_db = _DISTORTED_DB * (2 if width(event.band_hz) > width(self._band_hz) / 2 else 1)
        if any(
            abs(event.above_normal_db) < size_db + margin_db
            for _, size_db in self._steps[first:last]
        ):
            return True
        first = bisect_left(
            self._episodes, event.stop - _ONSET_FRAMES * frame, key=lambda e: e.start
        )
        last = bisect_right(self._episodes, event.start + frame, key=lambda e: e.start)
        return any(e.lasts and self._distorts(e) for e in self._episodes[first:last])

    def _follow_level(
        self, frame: FrameState, overloaded: bool, threshold: float
    ) -> _Episode | None:
        level_db = frame.level_db
        if self._baseline_db is None:
            self._baseline_db = self._previous_db = level_db
        jump_db, self._previous_db = abs(level_db - self._previous_db), level_db
        if jump_db > self._step_db:
            self._steps.append((frame.start, jump_db))
        moved = abs(level_db) > DRIFT_DB or abs(level_db - self._baseline_db) > self._step_db
        if not moved or frame.level_score < threshold + _LEVEL_MARGIN:
            self._baseline_db += _FOLLOWING * (level_db - self._baseline_db)
            return None
        if not self._episodes or not self._continues(self._episodes[-1], frame):
            for finished in self._episodes[-1:]:
                self._settle(finished)
            self._episodes.append(self._begin(frame))
        episode = self._episodes[-1]
        episode.stop, episode.score = frame.stop, max(episode.score, frame.score, threshold)
        episode.level_db += _FOLLOWING * (level_db - episode.level_db)
        episode.clipped |= overloaded
        episode.headrooms_db.append(frame.headroom_db)
        return episode

    def _settle(self, episode: _Episode) -> None:
        if episode.level_db >= 0:
            self._unsettled.append(episode)
        else:
            event = self._event(episode, Reason.GAIN)
            self._gain = _merged(self._gain, event) if self._gain else event

    def _begin(self, frame: FrameState) -> _Episode:
        return _Episode(next(self._numbers), frame.start, frame.stop, frame.level_db)

    def _continues(self, episode: _Episode, frame: FrameState) -> bool:
        is_level = abs(frame.level_db - episode.level_db) <= max(self._step_db, DRIFT_DB)
        return (
            is_level
            and frame.start - episode.stop <= (episode.stop - episode.start) // _PAUSE_SHARE
        )

    def _distorts(self, episode: _Episode) -> bool:
        """Traffic that has been squashed, or has sunk toward the floor, no longer looks itself."""
        return episode.clipped or self._headroom_lost_db([episode]) > _DISTORTED_DB

    def _headroom_lost_db(self, episodes: list[_Episode]) -> float:
        """By the upper quartile, as the baseline's is."""
        headrooms_db = sorted(value for episode in episodes for value in episode.headrooms_db)
        return self._normal.headroom_db - headrooms_db[3 * len(headrooms_db) // 4]

    def _reason(self, episodes: list[_Episode]) -> Reason:
        """Gain lifts the site's own signals along with the floor, and a jammer does not."""
        rise_db = median(episode.level_db for episode in episodes)
        if rise_db < 0:
            return Reason.GAIN
        noise_db = float(decibels(1 + _PEAK_SIGMAS * self._model.tuning.geometry.cell_spread))
        telling_db = min(rise_db, self._normal.headroom_db - noise_db)
        if telling_db < _TELLING_DB:
            return Reason.LEVEL
        allowed_db = telling_db / 2
        if not any(episode.clipped for episode in episodes):
            allowed_db = min(allowed_db, _DISTORTED_DB)
        return Reason.FLOOR if self._headroom_lost_db(episodes) > allowed_db else Reason.GAIN

    def _event(self, episode: _Episode, reason: Reason) -> Event:
        floor_dbfs = self._model.floor.median_db + episode.level_db
        return Event(
            episode.number,
            episode.start,
            episode.stop,
            self._band_hz,
            0.0 if reason is Reason.CLIPPING else floor_dbfs,
            episode.level_db,
            episode.score,
            reason,
            episode.start,
            self._model.tuning.sample_rate_hz,
        )


def _merged(*events: Event) -> Event:
    return replace(
        max(events, key=lambda event: abs(event.above_normal_db)),
        number=min(event.number for event in events),
        start=min(event.start for event in events),
        stop=max(event.stop for event in events),
        score=max(event.score for event in events),
    )

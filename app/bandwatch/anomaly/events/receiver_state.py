"""What moves the whole band at once: a change of gain, a jammer wider than it, clipping.

The detector has already compensated for each. Here they are only named, once for each episode.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.features.normal_floor import DRIFT_DB
from bandwatch.anomaly.model import Model
from bandwatch.dsp.block import decibels
from bandwatch.dsp.converter import CLIPPING_PRODUCT, DISTORTING_SHARE

_FOLLOWING = 0.2  # of each frame's level that the running level takes up
_LEAST_CLIPPED_SHARE, _OVER_NORMAL_CLIPPING = 1e-3, 5
_CONDITION_PAUSE_S = 10.0  # gain and clipping come and go with AGC and traffic, as one episode
_AGC_CHANGES = 2
_JAMMER_PAUSE_SHARE = 1 / 8  # of its length so far


class FrameState(NamedTuple):
    """The fields of a frame's scores that events depend on."""

    start: int
    stop: int
    score: float
    level_db: float
    gain_db: float
    clipped_share: float
    bad_samples: int
    follows_gap: bool


class _Levels(NamedTuple):
    noise_db: float
    signals_db: float  # the site's steady ones, or NaN


class ReceiverState:
    def __init__(self, model: Model, numbers: Iterator[int]) -> None:
        self._model, self._numbers, self._normal = model, numbers, model.profile.baseline
        self._drift_db = max(DRIFT_DB, self._normal.step_db)
        # Without a jammer: as of the last change of gain, and as they have drifted since.
        self._set = _Levels(0, 0)
        self._recent: _Levels | None = None
        self._gain_changes = 0  # in this episode
        self._open: dict[Reason, Event] = {}

    def add(self, frame: FrameState, threshold: float) -> None:
        usual_share = _OVER_NORMAL_CLIPPING * self._normal.clipped_share
        if frame.clipped_share > max(_LEAST_CLIPPED_SHARE, usual_share):
            self._note(Reason.CLIPPING, frame, 0, threshold)
        good_samples = frame.stop - frame.start - frame.bad_samples
        if self._is_limited(frame) or 2 * good_samples < self._model.tuning.geometry.frame_samples:
            self._note_gain(frame, threshold)  # its level is no guide, so the gain is as it was
            return
        set_db, rise_db = self._set.noise_db, self._follow(_Levels(frame.level_db, frame.gain_db))
        self._gain_changes *= Reason.GAIN in self._open
        self._gain_changes += self._set.noise_db != set_db
        rise = self._open.get(Reason.FLOOR)
        if rise and self._set.noise_db > set_db and rise.stop - rise.start <= good_samples:
            del self._open[Reason.FLOOR]  # it was this step of gain, caught halfway
        if rise_db:
            reason = Reason.LEVEL if math.isnan(frame.gain_db) else Reason.FLOOR
            self._note(reason, frame, rise_db, threshold)
        self._note_gain(frame, threshold)

    def take_finished(self, sample: float) -> list[Event]:
        """Those that nothing from this sample on can continue."""
        ended = [event for event in self._open.values() if self._expires(event) < sample]
        return [self._open.pop(event.reason) for event in ended]

    def open_events(self) -> list[Event]:
        return list(self._open.values())

    def _is_limited(self, frame: FrameState) -> bool:
        """Whether a strong signal has pushed the floor down, or covered it with its products."""
        floor_dbfs = self._model.floor.power_dbfs + frame.level_db
        return frame.clipped_share > DISTORTING_SHARE and floor_dbfs < _products_dbfs(frame)

    def _follow(self, now: _Levels) -> float:
        """Take up a change of gain, and give the rise in the noise that gain does not explain."""
        step_db, recent = self._normal.step_db, self._recent or self._set
        has_stepped = self._recent and abs(now.noise_db - recent.noise_db) > step_db
        if not has_stepped and abs(now.noise_db - self._set.noise_db) <= self._drift_db:
            following = _FOLLOWING if self._recent else 1
            self._recent = _Levels(
                *(old + following * (new - old) for old, new in zip(recent, now, strict=True))
            )
            return 0
        before = recent if has_stepped else self._set
        change_db, gain_db = now.noise_db - before.noise_db, now.signals_db - before.signals_db
        if math.isnan(gain_db):  # a rise is then gain only if it is back to normal, or under AGC
            is_gain = abs(now.noise_db) <= step_db or self._gain_changes >= _AGC_CHANGES
            gain_db = change_db if is_gain else 0
        if change_db < 0 or change_db - gain_db < min(DRIFT_DB, change_db / 2):
            # The frame with the step in it reads its noise and its signals at different times.
            self._recent = (
                _Levels(now.noise_db, before.signals_db + change_db) if self._recent else now
            )
            self._set = self._recent if abs(now.noise_db) > step_db else _Levels(0, 0)
            return 0
        if self._recent is None and gain_db > self._drift_db:  # both, from the very start
            before = self._set = _Levels(gain_db, gain_db)
        self._recent = before
        return now.noise_db - before.noise_db

    def _note_gain(self, frame: FrameState, threshold: float) -> None:
        if self._set.noise_db:
            self._note(Reason.GAIN, frame, self._set.noise_db, threshold)

    def _note(self, reason: Reason, frame: FrameState, change_db: float, threshold: float) -> None:
        floor_dbfs = self._model.floor.median_db + frame.level_db
        event = Event(
            0,
            frame.start,
            frame.stop,
            self._model.tuning.band_hz,
            0.0 if reason is Reason.CLIPPING else floor_dbfs,
            change_db,
            threshold if reason.is_condition else max(frame.score, threshold),
            reason,
            frame.start,
            self._model.tuning.sample_rate_hz,
            power_dbfs=_products_dbfs(frame) if reason is Reason.CLIPPING else None,
        )
        earlier = self._open.get(reason) or replace(event, number=next(self._numbers))
        furthest = max(
            earlier, event, key=lambda each: each.power_dbfs or abs(each.above_normal_db)
        )
        self._open[reason] = replace(
            furthest, number=earlier.number, start=earlier.start, stop=frame.stop
        )

    def _expires(self, event: Event) -> float:
        longest = _CONDITION_PAUSE_S * event.sample_rate_hz
        pause = (
            longest
            if event.reason.is_condition
            else _JAMMER_PAUSE_SHARE * (event.stop - event.start)
        )
        return event.stop + min(pause, longest)


def _products_dbfs(frame: FrameState) -> float:
    """The most power that its clipping can have made."""
    return float(decibels(CLIPPING_PRODUCT * frame.clipped_share))

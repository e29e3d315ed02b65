"""Scanning a radio as its samples arrive, and logging what is found."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bandwatch.anomaly.detectors import BATCH_FRAMES, detector_for
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.events.stage import EventStage
from bandwatch.anomaly.features.frames import frame_start
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores
from bandwatch.live.clips import Clipper
from bandwatch.live.following import Follower
from bandwatch.live.metering import Meter
from bandwatch.live.run_log import RunLog
from bandwatch.live.sweep_keeper import SweepKeeper
from bandwatch.live.update import Update, WatchPlan
from bandwatch.parallel import drain
from bandwatch.radio.history import History, Live, OverrunError
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import CLIPS_FOLDER, SWEEP_LOG
from bandwatch.survey.notes import Notes

_POLL_S = 0.01
_TELL_EVERY_S = 0.25  # even with nothing to score, since time goes on
_CATCH_UP_S = 2.0  # once it is time to end; what is still unscored then was not observed


def run_watch(
    history: Live, model: Model, job: JobFile, plan: WatchPlan, should_stop: Callable[[], bool]
) -> Iterator[Update]:
    """Watch for the planned time, or until told to stop or the radio is stopped."""
    watcher = _Watcher(history, model, job, plan)
    until_s, told_at_s = plan.began_s + plan.duration_s, 0.0
    try:
        while not history.has_reached(until_s):
            if should_stop():
                until_s = min(until_s, history.now_s)
            is_due = time.monotonic() - told_at_s > _TELL_EVERY_S
            if update := watcher.step(until_s, tell=is_due):
                told_at_s = time.monotonic()
                yield update
            else:
                time.sleep(_POLL_S)
        until_s, deadline_s = min(until_s, history.now_s), time.monotonic() + _CATCH_UP_S
        while time.monotonic() < deadline_s and (update := watcher.step(until_s, to_end=True)):
            yield update
        yield watcher.finish(until_s)
    finally:
        watcher.log.close()


class _Watcher:
    def __init__(self, history: Live, model: Model, job: JobFile, plan: WatchPlan) -> None:
        self._history, self._detector = history, detector_for(model)
        history.refresh()
        start, began_s = history.sample_at(plan.began_s), plan.began_s
        if began_s <= history.end_s(start) + 1 / history.sample_rate_hz:  # so not in a gap
            start = frame_start(history, start, model.tuning.geometry)
            began_s = history.elapsed_s(start)
        self._follower = Follower(history, model.tuning, start)
        self._meter = Meter(history, model.tuning, start, began_s)
        self._integrate = self._detector.integrator()
        self._stage = EventStage(model.timed_by(history), plan.threshold)
        self.log = RunLog(job, history, model, plan.threshold)
        self.keeper = _keeper(history, job.path.parent, start, plan)
        self._open: dict[int, Event] = {}

    def step(self, until_s: float, *, to_end: bool = False, tell: bool = False) -> Update | None:
        """Score a batch of frames. With none, there is an update only if asked to `tell`."""
        history, follower = self._history, self._follower
        if self.log.model is not self._detector.model:
            self._detector = detector_for(self.log.model)
            self._integrate = self._detector.integrator()
        history.refresh()
        spans = follower.take(BATCH_FRAMES, history.sample_at(until_s), to_end=to_end)
        scores = FrameScores()
        with suppress(OverrunError):  # it shows as time that was not observed
            scores = self._detector.score_spans(history, spans) if spans else scores
        scores = self._integrate(scores)
        self._meter.add(scores.frames, follower.position)
        if not (spans or tell):
            return None
        is_waiting = history.is_lost and not spans
        return self._tell(scores, min(until_s, history.now_s) if is_waiting else None)

    def finish(self, until_s: float) -> Update:
        self._meter.add(FrameScores().frames, self._history.sample_at(until_s))
        return self._tell(FrameScores(), until_s, is_over=True)

    def _tell(self, scores: FrameScores, until_s: float | None, *, is_over: bool = False) -> Update:
        log, clipper = self.log, self.keeper
        self._stage.threshold = log.threshold
        new, grown, withdrawn = self._revise(scores) if len(scores.frames) else ([], [], [])
        notes = Notes(ignored_bands=log.ignored_bands)
        for event in new + grown:
            if not notes.ignores(event):
                clipper.note(event)
        update = Update(
            self._meter.watched(until_s, is_over=is_over),
            log.threshold,
            scores,
            new,
            grown,
            withdrawn,
            clipper.poll(self._follower.position, final=is_over),
            [*drain(log.notices), *drain(clipper.notices)],
            log.is_held_back or clipper.is_held_back,
        )
        log.add(update, self._detector.model)
        return update

    def _revise(self, scores: FrameScores) -> tuple[list[Event], list[Event], list[int]]:
        closed, still_open = self._stage.add(scores), self._stage.open_events()
        before, now = self._open, {event.number: event for event in closed + still_open}
        self._open = {event.number: event for event in still_open}
        return (
            [event for number, event in now.items() if number not in before],
            [event for number, event in now.items() if before.get(number, event) != event],
            [number for number in before if number not in now],
        )


def _keeper(history: Live, folder: Path, start: int, plan: WatchPlan) -> Clipper | SweepKeeper:
    """Of samples a run keeps clips, and of sweeps all."""
    if isinstance(history, SweepHistory):
        return SweepKeeper(history, folder / SWEEP_LOG, start)
    assert isinstance(history, History)
    return Clipper(history, folder / CLIPS_FOLDER, plan.clip_budget_bytes)

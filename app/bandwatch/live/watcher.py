"""Scanning a radio as its samples arrive, and logging what is found."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bandwatch.analysis.archiving import RowMaker
from bandwatch.anomaly.detectors import BATCH_FRAMES, detector_for
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.events.stage import EventStage
from bandwatch.anomaly.features.frames import Span, frame_start
from bandwatch.anomaly.limits.checking import LimitChecker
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
from bandwatch.sources.archive import ArchiveRows
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import CLIPS_FOLDER, SWEEP_LOG
from bandwatch.survey.notes import Notes

_STEP_S = 0.2  # several frames at once cost under half as much each as one at a time
_TELL_EVERY_S = 0.25  # even with nothing to score, since time goes on
_CATCH_UP_S = 2.0  # once it is time to end; what is still unscored then was not observed
# In its first frame a carrier looks like a burst. By the fourth, an event is called what it is.
_SETTLED_FRAMES = 4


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
            next_s = time.monotonic() + _STEP_S
            if update := watcher.step(until_s, tell=is_due):
                told_at_s = time.monotonic()
                yield update
            if not (update and len(update.scores.frames) == BATCH_FRAMES):
                time.sleep(max(0, next_s - time.monotonic()))
        until_s, deadline_s = min(until_s, history.now_s), time.monotonic() + _CATCH_UP_S
        while time.monotonic() < deadline_s and (update := watcher.step(until_s, to_end=True)):
            yield update
        yield watcher.finish(until_s)
    finally:
        watcher.keeper.poll(0, final=True)  # ends its thread, if the watch was cut short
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
        self._checker = plan.limit and LimitChecker(plan.limit, model, history)
        self._rows = RowMaker(job.archive(model.tuning, history.sample_rate_hz).row_samples)
        self.log = RunLog(job, history, model, plan)
        self.keeper = _keeper(history, job.path.parent, start, plan, model)
        self._open: dict[int, Event] = {}
        self._unsettled: dict[int, Event] = {}
        self._settling = 0 if model.grid else _SETTLED_FRAMES * model.tuning.geometry.frame_samples

    def step(self, until_s: float, *, to_end: bool = False, tell: bool = False) -> Update | None:
        """Score a batch of frames. With none, there is an update only if asked to `tell`."""
        history, follower = self._history, self._follower
        if self.log.model is not self._detector.model:
            self._detector = detector_for(self.log.model)
            self._integrate = self._detector.integrator()
        history.refresh()
        spans = follower.take(BATCH_FRAMES, history.sample_at(until_s), to_end=to_end)
        scores, rows = FrameScores(), list[ArchiveRows]()
        with suppress(OverrunError):  # it shows as time that was not observed
            scores, rows = self._score(spans) if spans else (scores, rows)
        self._meter.add(scores.frames, follower.position)
        if not (spans or tell):
            return None
        is_waiting = history.is_lost and not spans
        return self._tell(scores, rows, min(until_s, history.now_s) if is_waiting else None)

    def finish(self, until_s: float) -> Update:
        self._meter.add(FrameScores().frames, self._history.sample_at(until_s))
        return self._tell(FrameScores(), self._rows.finish(), until_s, is_over=True)

    def _score(self, spans: list[Span]) -> tuple[FrameScores, list[ArchiveRows]]:
        scores, spectra = self._detector.watch(self._history, spans)
        scores, frames = self._integrate(scores), scores.frames
        scores = self._checker.with_crossings(scores) if self._checker else scores
        heard = frames["stop"] - frames["start"] - frames["bad_samples"]
        return scores, self._rows.add(frames["start"], heard, spectra)

    def _tell(
        self,
        scores: FrameScores,
        rows: list[ArchiveRows],
        until_s: float | None,
        *,
        is_over: bool = False,
    ) -> Update:
        log, clipper = self.log, self.keeper
        self._stage.threshold = log.threshold
        new, grown, withdrawn = self._revise(scores) if len(scores.frames) else ([], [], [])
        notes = Notes(ignored_bands=log.ignored_bands)
        for event in new + grown:
            if not notes.ignores(event):
                clipper.note(event, is_new=event in new)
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
        log.add(update, self._detector.model, rows)
        return replace(update, settled=[e for e in self._settle(update) if not notes.ignores(e)])

    def _settle(self, update: Update) -> list[Event]:
        waiting, watched = self._unsettled, update.watched
        replace(update, grown=[e for e in update.grown if e.number in waiting]).apply_to(waiting)
        before = math.inf if watched.tail_s or watched.is_over else watched.stop - self._settling
        return [waiting.pop(e.number) for e in list(waiting.values()) if e.start < before]

    def _revise(self, scores: FrameScores) -> tuple[list[Event], list[Event], list[int]]:
        closed, still_open = self._stage.add(scores), self._stage.open_events()
        before, now = self._open, {event.number: event for event in closed + still_open}
        self._open = {event.number: event for event in still_open}
        return (
            [event for number, event in now.items() if number not in before],
            [event for number, event in now.items() if before.get(number, event) != event],
            [number for number in before if number not in now],
        )


def _keeper(
    history: Live, folder: Path, start: int, plan: WatchPlan, model: Model
) -> Clipper | SweepKeeper:
    """Of samples a run keeps clips, and of sweeps all that its budget allows."""
    if isinstance(history, SweepHistory):
        return SweepKeeper(history, folder / SWEEP_LOG, start, plan.clip_budget_bytes)
    assert isinstance(history, History)
    return Clipper(history, folder / CLIPS_FOLDER, plan.clip_budget_bytes, model.tuning.bin_hz)

"""Watching a radio with a model, and keeping the run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import GrowingScores
from bandwatch.errors import ModelError
from bandwatch.job.job import Job
from bandwatch.job.opening import open_scanned
from bandwatch.job.parking import Parker
from bandwatch.job.receiving import OnNotice, planned_s, receiving
from bandwatch.job.sweeping import sweeping
from bandwatch.live.update import DEFAULT_CLIP_BUDGET_BYTES, Update, WatchPlan
from bandwatch.radio.history import Live
from bandwatch.radio.hops import SweepRequest
from bandwatch.radio.receiver import Supervisor
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.sweeper import Sweeper
from bandwatch.reports.tables import write_events
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import new_run
from bandwatch.survey.notes import Notes
from bandwatch.survey.survey import Survey

# In its first frame a carrier looks like a burst. By the fourth, an event is called what it is.
_SETTLED_FRAMES = 4


def open_watch(history: Live, model: Model, folder: Path, notes: Notes) -> JobFile:
    """Claim a run for the radio as it is tuned now, with the details and ignored bands so far."""
    if not model.tuning.fits(history, history.segments[-1]):
        raise ModelError(
            f"The model was trained at {model.tuning}. Tune there, or learn what is normal here."
        )
    file = new_run(folder)
    file.set_details(notes.details)
    file.set_ignored_bands(notes.ignored_bands)
    return file


def updates(
    history: Live, model: Model, file: JobFile, plan: WatchPlan, should_stop: Callable[[], bool]
) -> Iterator[Update]:
    from bandwatch.live.watcher import run_watch

    return run_watch(history, model, file, plan, should_stop)


class WatchMirror:
    """Keeps a radio's job in step with its watch, which may be running in another process."""

    def __init__(self, job: Job, history: Live, model: Model, file: JobFile) -> None:
        job.file, job.notes = file, Notes(job.notes.details, job.notes.ignored_bands)
        job.begin_scan(model, GrowingScores())
        self.job, self._history, self._scores, self.notes = job, history, job.scores, job.notes
        self._events: dict[int, Event] = {}

    @property
    def is_current(self) -> bool:
        """Until another watch begins on the same radio."""
        return self.job.scores is self._scores

    def add(self, update: Update) -> None:
        self._scores.add(update.scores)
        self.notes.clips |= update.clips
        update.apply_to(self._events)
        if self.is_current:
            self.job.watched = update.watched

    def scan(self, update: Update) -> Scan:
        """As of the latest update."""
        assert self.job.model is not None
        scores, events = self._scores.snapshot(), list(self._events.values())
        return Scan(self._history, self.job.model, scores, update.threshold, events, update.watched)


def watch(
    device: str,
    model: Model,
    folder: Path | str,
    duration_s: float | None = None,
    settings: RadioSettings | None = None,
    *,
    threshold: float | None = None,
    clip_budget_bytes: int = DEFAULT_CLIP_BUDGET_BYTES,
    park: bool = False,
    stop: threading.Event | None = None,
    on_event: Callable[[Event, datetime], None] = lambda event, time: None,
    on_notice: OnNotice = lambda notice: None,
) -> Survey:
    """Watch a radio at the model's tuning and gain, for so long or until `stop` is set.

    The run is kept in `folder`, with `events.csv`. `on_event` hears of each event as it begins.
    A model of sweeps makes it sweep, and with `park` it stops on a new event to keep a clip.
    """
    settings, stop, tuning = settings or RadioSettings(), stop or threading.Event(), model.tuning
    if park and not model.grid:
        raise ModelError("Only a sweep can park, and this model is of a fixed tuning.")
    plan = WatchPlan(threshold or model.threshold, 0, planned_s(duration_s), clip_budget_bytes)
    with _radio_for(model, device, settings, stop) as receiver:
        history, untold = receiver.history, dict[int, Event]()
        file = open_watch(history, model, Path(folder), Notes())
        on_notice(f"Watching {receiver.describe()}; the log is in {file.path.parent}.")
        parker = None
        if isinstance(receiver, Sweeper):
            on_notice(receiver.history.sweep_note)
            parker = Parker(receiver, file, clip_budget_bytes * park)
        if caveat := model.gain_caveat([receiver.settings.gain_db]):
            on_notice(caveat)
        for update in updates(history, model, file, plan, stop.is_set):
            for notice in (*receiver.news(), *update.notices):
                on_notice(notice)
            for event in _settled(
                untold, update, 0 if model.grid else tuning.geometry.frame_samples
            ):
                on_event(event, history.time_at(event.start) or update.watched.ended)
                if parker and (said := parker.visit(event)):
                    on_notice(said)
    survey = open_scanned(file.path).survey
    assert survey is not None
    write_events([survey], file.path.with_name("events.csv"))
    return survey


def _radio_for(
    model: Model, device: str, asked: RadioSettings, stop: threading.Event
) -> AbstractContextManager[Supervisor[Any]]:
    learned, tuning = RadioSettings(gain_db=model.profile.provenance.origin.gain_db), model.tuning
    if model.grid:
        return sweeping(device, SweepRequest.like(model.grid), asked, stop, learned)
    frequency_hz = asked.frequency_hz or tuning.center_frequency_hz
    rate_hz = asked.sample_rate_hz or tuning.sample_rate_hz
    return receiving(
        device, replace(asked, frequency_hz=frequency_hz, sample_rate_hz=rate_hz), stop, learned
    )


def _settled(untold: dict[int, Event], update: Update, frame_samples: int) -> list[Event]:
    """Take the events that are ready to be told out of those that wait."""
    replace(update, grown=[e for e in update.grown if e.number in untold]).apply_to(untold)
    watched = update.watched
    before = watched.stop - _SETTLED_FRAMES * frame_samples
    ready = [n for n, e in untold.items() if e.start < before or watched.tail_s or watched.is_over]
    return [untold.pop(number) for number in ready]

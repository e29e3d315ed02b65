"""Watching a radio with a model, and keeping the run."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.limits.checking import LimitChecker
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import GrowingScores
from bandwatch.errors import ModelError, RadioError
from bandwatch.job.job import Job
from bandwatch.job.locating import Locator, locating
from bandwatch.job.opening import reopen
from bandwatch.job.parking import Parker
from bandwatch.job.receiving import OnNotice, planned_s, receiving
from bandwatch.job.scanning import require_either
from bandwatch.job.sweeping import sweeping
from bandwatch.live.alerts import News, Reporter
from bandwatch.live.clip_budget import ClipBudget
from bandwatch.live.hook import Hook
from bandwatch.live.update import DEFAULT_CLIP_BUDGET_BYTES, Update, WatchPlan
from bandwatch.parallel import drain
from bandwatch.radio.history import Live
from bandwatch.radio.hops import SweepRequest
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.supervisor import Supervisor
from bandwatch.radio.sweeper import Sweeper
from bandwatch.reports.tables import write_events
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import new_run
from bandwatch.survey.notes import Details, Notes
from bandwatch.survey.survey import Survey

_POLL_S, _FIRST_SAMPLES_S = 0.02, 10


def open_watch(
    history: Live, model: Model, folder: Path, notes: Notes, limit: LimitLine | None = None
) -> JobFile:
    """Claim a run for the radio as it is tuned now, with the details and ignored bands so far."""
    if not model.tuning.fits(history, history.segments[-1]):
        raise ModelError(
            f"The model was trained at {model.tuning}. Tune there, or learn what is normal here."
        )
    if limit:
        LimitChecker(limit, model, history)  # which refuses one that lies elsewhere
    file = new_run(folder)
    file.set_details(notes.details)
    file.set_ignored_bands(notes.ignored_bands)
    file.set_bearings(notes.bearings)
    return file


def updates(
    history: Live, model: Model, file: JobFile, plan: WatchPlan, should_stop: Callable[[], bool]
) -> Iterator[Update]:
    from bandwatch.live.watcher import run_watch

    return run_watch(history, model, file, plan, should_stop)


class WatchMirror:
    """Keeps a radio's job in step with its watch, which may be running in another process."""

    def __init__(
        self, job: Job, history: Live, model: Model, file: JobFile, limit: LimitLine | None
    ) -> None:
        kept = job.notes
        job.file, job.notes = file, Notes(kept.details, kept.ignored_bands, bearings=kept.bearings)
        job.begin_scan(model, GrowingScores(), limit)
        history.archive, self._file = file.archive(model.tuning, history.sample_rate_hz), file
        self.job, self._history, self._scores, self.notes = job, history, job.scores, job.notes
        self._events: dict[int, Event] = {}

    @property
    def is_current(self) -> bool:
        """Until another watch begins on the same radio."""
        return self.job.scores is self._scores

    @property
    def event_count(self) -> int:
        return len(self._events)

    def add(self, update: Update) -> None:
        self._scores.add(update.scores)
        self._scores.condense()
        self.notes.clips |= update.clips
        update.apply_to(self._events)
        if self.is_current:
            self.job.watched = update.watched

    def scan(self, update: Update) -> Scan:
        """As of the latest update."""
        assert self.job.model is not None
        scores, events = self._scores.snapshot(), list(self._events.values())
        scan = Scan(self._history, self.job.model, scores, update.threshold, events, update.watched)
        return replace(scan, limit=self.job.limit, stored=self._file.scores)


def watch(
    device: str,
    model: Model | None,
    folder: Path | str,
    duration_s: float | None = None,
    settings: RadioSettings | None = None,
    *,
    threshold: float | None = None,
    limit: LimitLine | None = None,
    sweep: SweepRequest | None = None,
    details: Details | None = None,
    locator: Locator | None = None,
    clip_budget_bytes: int = DEFAULT_CLIP_BUDGET_BYTES,
    park: bool = False,
    command: Sequence[str] = (),
    stop: threading.Event | None = None,
    on_event: Callable[[Event, datetime], None] = lambda event, time: None,
    on_news: Callable[[News], None] = lambda news: None,
    on_notice: OnNotice = lambda notice: None,
) -> Survey:
    """Watch a radio at the model's tuning and gain, for so long or until `stop` is set.

    The run is kept in `folder`, with `events.csv`. `on_event` hears of each event as it begins;
    `on_news` and `command` hear of those and of a lost radio. A model of sweeps makes it sweep, and
    with `park` it stops on a new event to keep a clip. With a `limit` the model may be None, and
    `settings` or `sweep` then say where to listen.
    """
    settings, stop = settings or RadioSettings(), stop or threading.Event()
    notes, length_s = Notes(details or Details()), planned_s(duration_s)
    if model and sweep:
        raise ModelError("A model is watched where it learned. Leave out the range to sweep.")
    if park and not (sweep or (model and model.grid)):
        raise ModelError("Only a sweep can park, and this is a fixed tuning.")
    require_either(model, limit)
    with ExitStack() as stack:
        hook = _hook(command, stack, on_notice)
        receiver = stack.enter_context(_radio_for(model, sweep, device, settings, stop))
        history = receiver.history
        gps_news = stack.enter_context(locating(history, locator))
        model = model or blank_model(history, stop)
        budget_bytes = clip_budget_bytes // (1 + park)  # between the sweeps and the clips
        plan = WatchPlan(threshold or model.threshold, 0, length_s, budget_bytes, limit)
        file = open_watch(history, model, Path(folder), notes, limit)
        on_notice(f"Watching {receiver.describe()}; the log is in {file.path.parent}.")
        parker, bin_hz = None, model.tuning.bin_hz
        if isinstance(receiver, Sweeper):
            on_notice(receiver.history.sweep_note)
            budget = ClipBudget(budget_bytes, bin_hz, on_notice)
            parker = Parker(receiver, file, budget) if park else None
        if caveat := model.gain_caveat([receiver.settings.gain_db]):
            on_notice(caveat)
        reporter = Reporter(history, bin_hz, notes.details.levels(history))
        for update in updates(history, model, file, plan, stop.is_set):
            for notice in (
                *receiver.news(),
                *gps_news(),
                *update.notices,
                *(drain(hook.notices) if hook else ()),
            ):
                on_notice(notice)
            for news in reporter.news(update):
                on_news(news)
                if hook:
                    hook.add(news)
                if news.event:
                    on_event(news.event, news.time)
                if news.event and parker and (said := parker.visit(news.event)):
                    on_notice(said)
    survey = reopen(file.path)
    write_events([survey], file.path.with_name("events.csv"))
    return survey


def blank_model(history: Live, stop: threading.Event | None = None) -> Model:
    """Of the radio's present tuning, which its first samples bring."""
    deadline_s = time.monotonic() + _FIRST_SAMPLES_S
    while stop and history.has_samples and not history.written:
        if stop.wait(_POLL_S) or time.monotonic() > deadline_s:
            raise RadioError("The radio has sent no samples. Check its cable.")
    history.refresh()
    return Model.blank(history, history.sample_count)


def _hook(command: Sequence[str], stack: ExitStack, on_notice: OnNotice) -> Hook | None:
    if not command:
        return None
    hook = Hook(command)
    stack.callback(lambda: list(map(on_notice, drain(hook.notices))))
    stack.callback(hook.close)
    return hook


def _radio_for(
    model: Model | None,
    sweep: SweepRequest | None,
    device: str,
    asked: RadioSettings,
    stop: threading.Event,
) -> AbstractContextManager[Supervisor[Any]]:
    if model is None:
        return sweeping(device, sweep, asked, stop) if sweep else receiving(device, asked, stop)
    learned, tuning = RadioSettings(gain_db=model.profile.provenance.origin.gain_db), model.tuning
    if model.grid:
        return sweeping(device, SweepRequest.like(model.grid), asked, stop, learned)
    frequency_hz = asked.frequency_hz or tuning.center_frequency_hz
    rate_hz = asked.sample_rate_hz or tuning.sample_rate_hz
    return receiving(
        device, replace(asked, frequency_hz=frequency_hz, sample_rate_hz=rate_hz), stop, learned
    )

"""Running a radio from the window: receiving, sweeping, learning and watching."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from bandwatch.anomaly.model import Model
from bandwatch.dsp.bands import Band
from bandwatch.errors import ModelError, RadioError
from bandwatch.gui.background.request import describe
from bandwatch.gui.background.requests import Learn, PrepareToWatch, Watch
from bandwatch.gui.background.tasks import Task, ignore
from bandwatch.gui.controllers.models import Models
from bandwatch.gui.controllers.recording import RecordingController
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.controllers.watch_feed import WatchFeed
from bandwatch.gui.widgets.basic import confirm, timer
from bandwatch.gui.widgets.notifier import Notifier
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.job.watching import WatchMirror, open_watch
from bandwatch.live.update import WatchPlan
from bandwatch.radio.history import History
from bandwatch.radio.hops import SweepRequest, checked_ranges
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.remembered import recall, remember
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.radio.sweep_saver import SweepSaver
from bandwatch.radio.sweeper import Sweeper
from bandwatch.recordings.sweeps import log_file
from bandwatch.sources.source import Segment, Source


class RadioController(QObject):
    """Nothing here waits for the radio. What it has to say is picked up on a timer."""

    changed = pyqtSignal()  # started, stopped, lost, recording or watching
    tuned = pyqtSignal()  # there are new values read back
    retuned = pyqtSignal()  # from the plots, which should then show the present

    def __init__(
        self, window: QWidget, workspace: Workspace, models: Models, scanner: Scanner
    ) -> None:
        super().__init__(workspace)
        self._window, self._workspace = window, workspace
        self._models, self._scanner = models, scanner
        self.recording = RecordingController(workspace, lambda: self.is_running)
        self.recording.changed.connect(self.changed)
        self.receiver: Receiver | Sweeper | None = None
        self._stopped: Receiver | Sweeper | None = None  # it may still hold the radio
        self.notifier = Notifier(window, workspace.settings)
        self.saver: SweepSaver | None = None
        self.parked: tuple[Sweeper, Job] | None = None  # the sweep that has lent its radio
        self.job: Job | None = None  # the radio's, whether or not it is on show
        self.feed: WatchFeed | None = None  # of the running watch
        self._watch: Task | None = None
        self._watched_job: Job | None = None  # of a sweep and its parked radio, the one at work
        self._learned_job: Job | None = None
        self._learning: Task | None = None
        self._awaited: list[tuple[Future[Any], Callable[[Future[Any]], None]]] = []
        timer(self, 50, self._poll).start()
        workspace.opened.connect(self._on_opened)

    @property
    def is_running(self) -> bool:
        return self.job is not None

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    @property
    def work(self) -> str:
        """What would be cut short if the radio stopped, such as "watching and recording"."""
        going = {
            "learning": self._learning,
            "watching": self._watch,
            "recording": self.recording.recorder,
        }
        return " and ".join(name for name, work in going.items() if work)

    @property
    def caveats(self) -> list[str]:
        """Whatever keeps a watch from doing its work, for as long as it does."""
        receiver, model = self.receiver, self.job and self.job.model
        if self.parked:
            unwatched = " Nothing is observed meanwhile." * self.is_watching
            return [f"The radio is parked. Press B to go back to the sweep.{unwatched}"]
        if not (receiver and model and self.feed):
            return [self.saver.fault] if self.saver and self.saver.fault else []
        history, settings, caveats = receiver.history, receiver.settings, []
        if receiver.fault:
            caveats.append("Nothing is observed while the radio is lost.")
        if not model.tuning.fits(history, Segment(0, 0, settings.frequency_hz)):
            caveats.append(f"Nothing is observed until the radio is back at {model.tuning}.")
        if caveat := model.gain_caveat([settings.gain_db]):
            caveats.append(caveat)
        if self.feed.is_held_back:
            caveats.append("The disk is full: part of the run is in memory only.")
        return caveats

    def start(self, arguments: str, asked: RadioSettings) -> None:
        self._start(arguments, asked, lambda identity: [recall(identity)])

    def sweep(self, arguments: str, request: SweepRequest, asked: RadioSettings) -> None:
        """`asked` gives the gain and the like. Those of a running radio carry over."""
        checked_ranges(request)
        earlier = [self.receiver.chosen] if self.receiver and self.is_running else []

        def begin() -> None:
            self.stop()
            size = self._workspace.settings.history_mb << 20
            self._await(
                Sweeper(
                    arguments,
                    request,
                    asked,
                    lambda name: [*earlier, recall(name)],
                    size,
                    self._stopped,
                )
            )

        self.unless_at_work("Sweep", begin)

    def park(self, band_hz: Band) -> None:
        sweeper, job = self._running(), self.job
        assert isinstance(sweeper, Sweeper)
        assert job is not None
        asked, size = sweeper.parking(band_hz), self._workspace.settings.history_mb << 20

        def begin(lent: Future[None]) -> None:
            if self.parked and self.parked[0] is sweeper:
                self._await(Receiver(sweeper.arguments, asked, lambda _: [sweeper.chosen], size))

        self.parked, self.receiver, self.job = (sweeper, job), None, None
        self._awaited.append((sweeper.lend(), begin))
        self.changed.emit()

    def go_back(self) -> None:
        if self.parked is None:
            raise RadioError(
                "The radio is not parked. Double-click a signal in a sweep to park it."
            )
        self.recording.switch(False)
        (sweeper, self.job), fixed, self.parked = self.parked, self.receiver, None
        self.receiver, self.recording.history = sweeper, None
        if self._watched_job is not self.job:
            self.stop_watching()
        if self._learned_job is not self.job:
            self._stop_learning()
        self._workspace.tasks.save(fixed.stop if fixed else ignore, lambda _: sweeper.take_back())
        self.show()
        self.changed.emit()
        self.tuned.emit()

    def stop(self) -> None:
        self._end_watch()
        if self.parked:
            self.parked[0].stop(wait_s=0)
        self._stop_saving()
        self.parked = None
        self.recording.switch(False)
        self._stop_learning()
        if self.receiver:
            self.receiver.stop(wait_s=0)
            self._stopped = self.receiver
        self.receiver = self.job = None
        self.changed.emit()

    def close(self) -> None:
        self.stop()
        if self._stopped:
            self._stopped.stop()

    def unless_at_work(self, act: str, then: Callable[[], Any]) -> None:
        """Ask first, if `act` would end a watch or a recording."""
        if not self.work:
            then()
            return
        text = f"Bandwatch is {self.work}, and this would end it."
        if self.feed and self.feed.is_held_back:
            text += (
                " The disk is full, and part of the run is in memory only: make room first,"
                " or its log goes to your data folder."
            )
        confirm(self._window, text, act, then)

    def show(self) -> None:
        if self.job and self._workspace.job is not self.job:
            self._workspace.open([self.job])

    def apply(self, asked: RadioSettings) -> None:
        receiver = self._running()
        chosen = receiver.chosen
        if isinstance(receiver, Sweeper) and (asked.agc or asked.frequency_hz):
            self.tuned.emit()
            raise RadioError("A sweep tunes for itself, at a fixed gain. Double-click to park it.")
        if asked.sample_rate_hz in (None, chosen.sample_rate_hz, receiver.settings.sample_rate_hz):
            self._awaited.append((receiver.change(asked), self._on_tuned))
            return
        self.tuned.emit()  # the field shows the present rate until there is another
        receiver.abilities.choose(asked, [chosen])
        if isinstance(receiver, Sweeper):
            self.sweep(receiver.arguments, receiver.request, asked)
            return
        restart = partial(self._start, receiver.arguments, asked, lambda identity: [chosen])
        self.unless_at_work("Change the rate", restart)

    def learn(self) -> None:
        """Listen, train and then watch, all while the waterfall runs."""
        self._leave_the_sweep_watched()
        history, site = self._running().history, self.job.notes.details.site if self.job else ""
        request = Learn(history, self._workspace.settings.listen_s, site)

        def ended() -> None:
            if self._learning is task:
                self._learning = None
                self.changed.emit()

        self.show()
        self._learned_job = self.job
        self._workspace.tasks.start(PrepareToWatch())
        task = self._learning = self._models.start_training(request, self._begin_watch, ended)
        self.changed.emit()

    def watch(self) -> None:
        self._running()
        self._leave_the_sweep_watched()
        self.show()
        workspace, job = self._workspace, self.job
        assert job is not None
        if not (workspace.model or workspace.limit):
            raise ModelError("There is no model yet. Click Learn normal, or set a limit.")
        model, limit = workspace.checks_for(job)
        if (
            self.is_watching
            and job.model
            and (job.model.profile, job.limit) == (model.profile, limit)
        ):
            workspace.say("The radio is being watched already.")
        else:
            self._begin_watch(model)

    def stop_watching(self) -> None:
        if self._watch and self._watched_job:
            self._end_watch()
            self._save_sweeps(self._watched_job.source)

    def _start(
        self, arguments: str, asked: RadioSettings, earlier: Callable[[str], list[RadioSettings]]
    ) -> None:
        self.stop()
        size = self._workspace.settings.history_mb << 20
        self._await(Receiver(arguments, asked, earlier, size, after=self._stopped))

    def _await(self, receiver: Receiver | Sweeper) -> None:
        self.receiver = receiver
        self._awaited.append((receiver.started, partial(self._on_started, receiver)))
        self.changed.emit()

    def _begin_watch(self, model: Model) -> None:
        workspace, history, job = self._workspace, self._running().history, self.job
        assert job is not None
        limit = workspace.limit(job.notes.details.levels(history)) if workspace.limit else None
        file = open_watch(
            history, model, self._workspace.settings.new_path("run"), job.notes, limit
        )
        self._end_watch()
        if isinstance(history, SweepHistory):
            self._stop_saving()  # the run keeps them from here on, within its budget
        workspace.settings.remember(file.path.parent)
        workspace.settings.last_run = str(file.path.parent)
        workspace.tasks.save(workspace.settings.save)  # now, as a night can end in a power cut
        self._watched_job = job
        threshold = model.threshold_for(workspace.false_events_per_hour)
        budget_bytes = workspace.settings.clip_budget_mb * 10**6
        plan = WatchPlan(threshold, history.present_s, clip_budget_bytes=budget_bytes, limit=limit)
        feed = self.feed = WatchFeed(
            workspace, self._scanner, self.notifier, WatchMirror(job, history, model, file, limit)
        )
        task = self._watch = workspace.tasks.start(
            Watch(history, model, file, plan),
            on_part=feed.add,
            on_end=lambda: self.stop_watching() if self._watch is task else None,
        )
        workspace.surveyed.emit()
        workspace.say(f"This run is kept in {file.path.parent}")
        self.changed.emit()

    def _end_watch(self) -> None:
        if self._watch:
            self._workspace.tasks.stop(self._watch)
            self._watch = self.feed = None
            self.changed.emit()

    def _save_sweeps(self, history: Source, start: int | None = None) -> None:
        if isinstance(history, SweepHistory) and not history.is_closed:
            path = Path(f"{self._workspace.settings.new_path('sweep')}{log_file.SUFFIX}")
            self.saver = SweepSaver(history, path, history.sample_count if start is None else start)
            self._workspace.say(f"{history.sweep_note} Sweeps are saved in {path}")

    def _stop_saving(self) -> None:
        if self.saver:
            self._workspace.tasks.save(self.saver.stop)
        self.saver = None

    def _stop_learning(self) -> None:
        if self._learning:
            self._workspace.tasks.cancel_task(self._learning)
        self._learning = None

    def _leave_the_sweep_watched(self) -> None:
        if self.parked and self.job is not self._watched_job and self.is_watching:
            raise RadioError(
                "This would end the watch of the sweep. Press B to go back to it, or click Stop "
                "watching first."
            )

    def _running(self) -> Receiver | Sweeper:
        if self.receiver is None or not self.is_running:
            raise RadioError("Start a radio first, in the Radio panel.")
        return self.receiver

    def _poll(self) -> None:
        for entry in [entry for entry in self._awaited if entry[0].done()]:
            self._awaited.remove(entry)
            entry[1](entry[0])
        if (receiver := self.receiver) and self.is_running:
            receiver.history.refresh()
            for news in receiver.news():
                self._workspace.said.emit(news, bool(receiver.fault))
                self.tuned.emit()
                self.changed.emit()

    def _on_started(self, receiver: Receiver | Sweeper, started: Future[None]) -> None:
        if receiver is not self.receiver:
            return
        if error := started.exception():
            (self.go_back if self.parked else self.stop)()
            self._workspace.fail(describe(error))
            return
        history = receiver.history
        self._stopped, self.job = None, Job(history)
        self.recording.history = history if isinstance(history, History) else None
        self._workspace.settings.radio = receiver.arguments
        self.show()
        self._on_tuned(started)
        self.changed.emit()
        self._save_sweeps(history, 0)

    def _on_tuned(self, answer: Future[Any]) -> None:
        if error := answer.exception():
            self._workspace.fail(describe(error))
        if (receiver := self.receiver) and self.job:
            if isinstance(receiver, Receiver):
                identity = receiver.abilities.identity
                self._workspace.tasks.save(partial(remember, identity, receiver.chosen))
            self.tuned.emit()
            self.changed.emit()

    def _on_opened(self) -> None:
        """A radio that is only being looked at gives way to a file. One at work goes on."""
        shown = self.job, self.parked and self.parked[1]
        if self.is_running and self._workspace.job not in shown and not self.work:
            self.stop()
        if not self.is_running and self._workspace.source is not self.recording.history:
            self.recording.history = None
        self.changed.emit()

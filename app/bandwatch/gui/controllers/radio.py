"""Running a radio from the window: receiving, learning, watching and recording."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.model import Model
from bandwatch.errors import ModelError, RadioError
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.background.worker import Channel, describe
from bandwatch.gui.controllers.scanning import Detection
from bandwatch.gui.controllers.watch_feed import LiveLog
from bandwatch.gui.document import Document, GrowingReadings
from bandwatch.gui.widgets.basic import confirm, timer
from bandwatch.gui.workspace import Workspace
from bandwatch.live.following import frame_boundary
from bandwatch.live.update import WatchPlan, new_run
from bandwatch.radio.history import History
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from bandwatch.radio.remembered import recall, remember
from bandwatch.radio.settings import RadioSettings
from bandwatch.recordings.writing import export_samples
from bandwatch.sources.source import Segment
from bandwatch.survey.notes import Notes
from bandwatch.units import format_seconds

_SAVED_S = 10


class Live(QObject):
    """Nothing here waits for the radio. What it has to say is picked up on a timer."""

    changed = pyqtSignal()  # started, stopped, lost, recording or watching
    tuned = pyqtSignal()  # there are new values read back

    def __init__(self, window: QWidget, workspace: Workspace, detection: Detection) -> None:
        super().__init__(workspace)
        self._window, self._workspace, self._detection = window, workspace, detection
        self.receiver: Receiver | None = None
        self._stopped: Receiver | None = None  # which may not have let go of the radio yet
        self.recorder: Recorder | None = None
        self.document: Document | None = None  # the radio's, whether or not it is on show
        self.log: LiveLog | None = None  # of the running watch
        self._watch: Job | None = None
        self._learning: Job | None = None
        self._awaited: list[tuple[Future[Any], Callable[[Future[Any]], None]]] = []
        timer(self, 50, self._poll).start()
        workspace.opened.connect(self._on_opened)

    @property
    def is_running(self) -> bool:
        return self.document is not None

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    @property
    def work(self) -> str:
        """What would be cut short if the radio stopped, such as "watching and recording"."""
        going = {"learning": self._learning, "watching": self._watch, "recording": self.recorder}
        return " and ".join(name for name, work in going.items() if work)

    def start(self, arguments: str, asked: RadioSettings) -> None:
        self._start(arguments, asked, lambda identity: [recall(identity)])

    def stop(self) -> None:
        self.stop_watching()
        self.record(False)
        if self._learning:
            self._workspace.jobs.cancel_job(self._learning)
        if self.receiver:
            self.receiver.stop(wait_s=0)
            self._stopped = self.receiver
        self.receiver = self.document = self._learning = None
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
        if self.log and self.log.is_held_back:
            text += " The disk is full, and part of the run is in memory only: make room first."
        confirm(self._window, text, act, then)

    def show(self) -> None:
        if self.document and self._workspace.document is not self.document:
            self._workspace.open([self.document])

    def apply(self, asked: RadioSettings) -> None:
        receiver = self._running()
        chosen = receiver.chosen
        if asked.sample_rate_hz in (None, chosen.sample_rate_hz, receiver.settings.sample_rate_hz):
            self._awaited.append((receiver.change(asked), self._on_tuned))
            return
        self.tuned.emit()  # the field shows the present rate until there is another
        receiver.abilities.choose(asked, [chosen])
        restart = partial(self._start, receiver.arguments, asked, lambda identity: [chosen])
        self.unless_at_work("Change the rate", restart)

    def learn(self) -> None:
        """Listen, train and then watch, all while the waterfall runs."""
        arguments = self._running().history, self._workspace.settings.listen_s

        def done(model: Model) -> None:
            self._detection.adopt(model)
            self._begin_watch(model)

        def ended() -> None:
            if self._learning is job:
                self._learning = None
                self.changed.emit()

        self.show()
        self._workspace.jobs.start(Lane.WATCH, Job("warm_up"))
        job = self._learning = Job("learn", arguments, done, on_end=ended)
        self._detection.start_training(job)
        self.changed.emit()

    def watch(self) -> None:
        self._running()
        self.show()
        model = self._workspace.model
        if model is None:
            raise ModelError("There is no model yet. Click Learn normal.")
        if self.is_watching and self.document and self.document.model is model:
            self._workspace.say("The radio is being watched already.")
        else:
            self._begin_watch(model)

    def stop_watching(self) -> None:
        if self._watch:
            self._workspace.jobs.stop(self._watch)
            self._watch = self.log = None
            self.changed.emit()

    def record(self, is_on: bool) -> None:
        try:
            if self.recorder:
                self.recorder.stop()
            self.recorder = None
            if is_on:
                history = self._running().history
                start = history.sample_count
                start = start if history.is_lost else _aligned(history, start)
                recorder = self.recorder = Recorder(history, self._new_path("recording"), start)
                self._awaited.append((recorder.finished, partial(self._on_recorded, recorder)))
        finally:
            self.changed.emit()

    def save_last_seconds(self) -> None:
        history = self.receiver.history if self.receiver and self.document else None
        source, stem = history or self._workspace.source, self._new_path("clip")
        if not isinstance(source, History):
            raise RadioError("Start a radio first, in the Radio panel.")
        count = min(round(_SAVED_S * source.sample_rate_hz), source.capacity * 7 // 8)
        samples = range(_aligned(source, max(0, source.sample_count - count)), source.sample_count)

        def write(channel: Channel) -> Path:
            return export_samples(source, samples, stem, channel.progress).meta_path

        job = Job(write, on_done=lambda path: self._workspace.say(f"Saved {path}"), title="Saving")
        self._workspace.jobs.start(Lane.THREAD, job)

    def _start(
        self, arguments: str, asked: RadioSettings, earlier: Callable[[str], list[RadioSettings]]
    ) -> None:
        self.stop()
        size = self._workspace.settings.history_mb << 20
        receiver = self.receiver = Receiver(arguments, asked, earlier, size, after=self._stopped)
        self._awaited.append((receiver.started, partial(self._on_started, receiver)))
        self.changed.emit()

    def _begin_watch(self, model: Model) -> None:
        workspace, history, document = self._workspace, self._running().history, self.document
        assert document is not None
        if not model.tuning.fits(history, history.segments[-1]):
            raise ModelError(
                f"The model was trained at {model.tuning}. Tune there, or click Learn normal."
            )
        job = new_run(self._new_path("run"))
        self.stop_watching()
        threshold = model.threshold_for(workspace.false_events_per_hour)
        # An ignored band is an offset from one tuning, and would hide something else at another.
        is_retuned = document.model is not None and document.model.tuning != model.tuning
        bands = [] if is_retuned else document.notes.ignored_bands
        document.job, document.notes = job, Notes(document.notes.details, bands)
        document.begin_scan(model, GrowingReadings())
        workspace.jobs.save(partial(job.set_ignored_bands, document.notes.ignored_bands))
        workspace.jobs.save(partial(job.set_details, document.notes.details))
        log = self.log = LiveLog(workspace, self._detection, document)
        budget_bytes = workspace.settings.clip_budget_mb * 10**6
        plan = WatchPlan(threshold, history.present_s, clip_budget_bytes=budget_bytes)
        started = self._watch = Job("watch", (history, model, job, plan), on_partial=log.add)
        started.on_end = lambda: self.stop_watching() if self._watch is started else None
        workspace.jobs.start(Lane.WATCH, started)
        workspace.surveyed.emit()
        workspace.say(f"Watching. Events and clips go to {job.path.parent}")
        self.changed.emit()

    def _running(self) -> Receiver:
        if self.receiver is None or not self.is_running:
            raise RadioError("Start a radio first, in the Radio panel.")
        return self.receiver

    def _new_path(self, kind: str) -> Path:
        folder = Path(self._workspace.settings.runs_folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RadioError(
                f"Cannot write in {folder}: {error.strerror}. Choose another folder."
            ) from error
        return folder / (f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-5] + "Z")

    def _poll(self) -> None:
        for entry in [entry for entry in self._awaited if entry[0].done()]:
            self._awaited.remove(entry)
            entry[1](entry[0])
        if (receiver := self.receiver) and self.is_running:
            receiver.history.refresh()
            for news in receiver.news():
                self._workspace.said.emit(news, bool(receiver.fault))
                self.changed.emit()

    def _on_started(self, receiver: Receiver, started: Future[None]) -> None:
        if receiver is not self.receiver:
            return
        if error := started.exception():
            self.stop()
            self._workspace.fail(describe(error))
            return
        self._stopped, self.document = None, Document(receiver.history)
        self._workspace.settings.radio = receiver.arguments
        self.show()
        self._on_tuned(started)
        self.changed.emit()

    def _on_tuned(self, answer: Future[Any]) -> None:
        if error := answer.exception():
            self._workspace.fail(describe(error))
        if (receiver := self.receiver) and self.document:
            self._workspace.jobs.save(
                partial(remember, receiver.abilities.identity, receiver.chosen)
            )
            self.tuned.emit()
            model, segment = self.document.model, Segment(0, 0, receiver.settings.frequency_hz)
            if self.is_watching and model and not error:
                fits = model.tuning.fits(receiver.history, segment)
                away = f"Nothing is observed until the radio is back at {model.tuning}."
                self._workspace.say("" if fits else away)

    def _on_recorded(self, recorder: Recorder, finished: Future[None]) -> None:
        if recorder is self.recorder:
            self.record(False)
        if error := finished.exception():
            self._workspace.fail(f"The recording has stopped. {describe(error)}")
        elif recorder.sample_count:
            held = f"{format_seconds(recorder.recorded_s)} of {format_seconds(recorder.elapsed_s)}"
            self._workspace.say(f"Saved {recorder.writers[0].meta_path} ({held})")
        else:
            self._workspace.fail("Nothing was recorded, as the radio sent no samples.")

    def _on_opened(self) -> None:
        """A radio that is only being looked at gives way to a file. One at work goes on."""
        if self.is_running and self._workspace.document is not self.document and not self.work:
            self.stop()
        self.changed.emit()


def _aligned(history: History, sample: int) -> int:
    geometry = Geometry.for_rate(history.sample_rate_hz, history.is_complex)
    return frame_boundary(history, sample, geometry.frame_samples)

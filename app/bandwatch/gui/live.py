"""Running a radio from the window: receiving, learning, watching and recording."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.anomaly.geometry import Geometry
from bandwatch.anomaly.model import Model
from bandwatch.errors import ModelError, RadioError
from bandwatch.gui.detection import Detection
from bandwatch.gui.document import Document, GrowingReadings
from bandwatch.gui.jobs import Job, Lane
from bandwatch.gui.live_log import LiveLog
from bandwatch.gui.widgets import timer
from bandwatch.gui.worker import Channel, describe
from bandwatch.gui.workspace import Workspace
from bandwatch.job.notes import Notes
from bandwatch.live.following import frame_boundary
from bandwatch.live.update import new_run
from bandwatch.radio.device import Settings
from bandwatch.radio.history import History
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from bandwatch.recordings.source import Segment
from bandwatch.recordings.writing import export_samples

_SAVED_S = 10


class Live(QObject):
    """Nothing here waits for the radio. What it has to say is picked up on a timer."""

    changed = pyqtSignal()  # started, stopped, lost, recording or watching
    tuned = pyqtSignal()  # there are new values read back

    def __init__(self, workspace: Workspace, detection: Detection) -> None:
        super().__init__(workspace)
        self._workspace, self._detection = workspace, detection
        self.receiver: Receiver | None = None
        self._stopped: Receiver | None = None  # which may not have let go of the radio yet
        self.recorder: Recorder | None = None
        self.is_lost = self._resumes_recording = False
        self._document: Document | None = None
        self._watch: Job | None = None
        self._awaited: list[tuple[Future[Any], Callable[[Future[Any]], None]]] = []
        timer(self, 50, self._poll).start()
        workspace.opened.connect(self._on_opened)

    @property
    def is_running(self) -> bool:
        return self._document is not None

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    def start(self, arguments: str, settings: Settings) -> None:
        self.stop()
        size = self._workspace.settings.history_mb << 20
        receiver = self.receiver = Receiver(arguments, settings, size, after=self._stopped)
        self._awaited.append((receiver.started, partial(self._on_started, receiver)))
        self.changed.emit()

    def stop(self) -> None:
        self.stop_watching()
        self.record(False)
        if self._document:
            self._workspace.jobs.cancel("train")
        if self.receiver:
            self.receiver.stop(wait_s=0)
            self._stopped = self.receiver
        self.receiver, self._document, self.is_lost = None, None, False
        self.changed.emit()

    def close(self) -> None:
        self.stop()
        if self._stopped:
            self._stopped.stop(wait_s=0.5)

    def apply(self, settings: Settings) -> None:
        receiver = self._running()
        if settings.sample_rate_hz not in (
            receiver.wanted.sample_rate_hz,
            receiver.settings.sample_rate_hz,
        ):
            receiver.abilities.check(settings)
            self.start(receiver.arguments, settings)
        else:
            self._awaited.append((receiver.change(settings), self._on_tuned))

    def learn(self) -> None:
        """Listen, train and then watch, all while the waterfall runs."""
        arguments = self._running().history, self._workspace.settings.listen_s

        def done(model: Model) -> None:
            self._detection.adopt(model)
            self.watch()

        self._workspace.jobs.start(Lane.WATCH, Job("warm_up"))
        self._detection.start_training(Job("learn", arguments, done))

    def watch(self) -> None:
        workspace, model, history = self._workspace, self._workspace.model, self._running().history
        if model is None:
            raise ModelError("There is no model yet. Click Learn normal.")
        if not model.tuning.fits(history, history.segments[-1]):
            raise ModelError(
                f"The model was trained at {model.tuning}. Tune there, or click Learn normal."
            )
        self.stop_watching()
        document = workspace.document
        job = new_run(self._new_path("run"))
        threshold = model.threshold_for(workspace.false_events_per_hour)
        # An ignored band is an offset from one tuning, and would hide something else at another.
        is_retuned = document.model is not None and document.model.tuning != model.tuning
        bands = [] if is_retuned else document.notes.ignored_bands
        document.job, document.notes = job, Notes(document.notes.details, bands)
        document.begin_scan(model, GrowingReadings())
        workspace.jobs.save(partial(job.set_ignored_bands, document.notes.ignored_bands))
        workspace.jobs.save(partial(job.set_details, document.notes.details))
        log = LiveLog(workspace, self._detection, document)
        arguments = history, model, job, threshold, workspace.settings.clip_budget_mb * 10**6
        started = self._watch = Job("watch", arguments, on_partial=log.add, key=f"watch {job.path}")
        started.on_end = lambda: self.stop_watching() if self._watch is started else log.publish()
        workspace.jobs.start(Lane.WATCH, started)
        log.publish()
        workspace.say(f"Watching. Events and clips go to {job.path.parent}")
        self.changed.emit()

    def stop_watching(self) -> None:
        if self._watch:
            self._workspace.jobs.stop(self._watch)
            self._watch = None
            self.changed.emit()

    def record(self, is_on: bool) -> None:
        self._resumes_recording = False
        try:
            if self.recorder:
                self.recorder.stop()
            self.recorder = None
            if is_on:
                receiver = self._running()
                history = receiver.history
                recorder = Recorder(
                    receiver, self._new_path("recording"), _aligned(history, history.sample_count)
                )
                self.recorder = recorder
                self._awaited.append((recorder.finished, partial(self._on_recorded, recorder)))
        finally:
            self.changed.emit()

    def save_last_seconds(self) -> None:
        history, stem = self._workspace.source, self._new_path("clip")
        if not isinstance(history, History):
            raise RadioError("Start a radio first, in the Radio panel.")
        count = min(round(_SAVED_S * history.sample_rate_hz), history.capacity * 7 // 8)
        samples = range(
            _aligned(history, max(0, history.sample_count - count)), history.sample_count
        )

        def write(channel: Channel) -> Path:
            return export_samples(history, samples, stem, channel.progress).meta_path

        job = Job(write, on_done=lambda path: self._workspace.say(f"Saved {path}"), title="Saving")
        self._workspace.jobs.start(Lane.THREAD, job)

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
        if self.receiver and self.is_running and self.receiver.is_lost != self.is_lost:
            self.is_lost = not self.is_lost
            if self.is_lost:
                self._workspace.fail(
                    "Radio lost. Check its cable; capture resumes when it returns."
                )
            else:
                self._workspace.say("The radio is back.")
                if self._resumes_recording:
                    self.record(True)
            self.changed.emit()

    def _on_started(self, receiver: Receiver, started: Future[None]) -> None:
        if receiver is not self.receiver:
            return
        if error := started.exception():
            self.stop()
            self._workspace.fail(describe(error))
            return
        self._stopped = None
        receiver.history.refresh()
        self._document = Document(receiver.history)
        self._workspace.settings.radio = receiver.arguments
        self._workspace.open([self._document])
        self._on_tuned(started)
        self.changed.emit()

    def _on_tuned(self, answer: Future[Any]) -> None:
        if error := answer.exception():
            self._workspace.fail(describe(error))
        if self.receiver and self.is_running:
            self._workspace.settings.radio_settings[self.receiver.arguments] = self.receiver.wanted
            self.tuned.emit()
            model, tuned_hz = self._workspace.document.model, self.receiver.settings.frequency_hz
            segment = Segment(0, 0, tuned_hz)
            if self.is_watching and model and not model.tuning.fits(self.receiver.history, segment):
                self._workspace.say(f"Nothing is scored until the radio is back at {model.tuning}.")

    def _on_recorded(self, recorder: Recorder, finished: Future[None]) -> None:
        error = finished.exception()
        if recorder is self.recorder:
            self.record(False)
            self._resumes_recording = isinstance(error, RadioError)
        if error:
            self._workspace.fail(describe(error))
        else:
            self._workspace.say(f"Saved {recorder.writer.meta_path}")

    def _on_opened(self) -> None:
        if self.is_running and self._workspace.document is not self._document:
            self.stop()


def _aligned(history: History, sample: int) -> int:
    geometry = Geometry.for_rate(history.sample_rate_hz, history.is_complex)
    return frame_boundary(history, sample, geometry.frame_samples)

"""Training, scanning and the threshold."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

import platformdirs
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import load_model, save_model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import Readings
from bandwatch.errors import BandwatchError, ModelError
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.background.worker import Channel
from bandwatch.gui.document import Document, GrowingReadings
from bandwatch.gui.widgets.basic import ask_where_to_save, throttled
from bandwatch.gui.workspace import Workspace
from bandwatch.shipped import shipped
from bandwatch.simulate.demo import DemoSite
from bandwatch.store.run import RunSource
from bandwatch.survey.survey import Survey

_KIND = {".safetensors": "Bandwatch model"}
_IDENTIFIED_EMITTERS = 24


class Detection(QObject):
    training_began = pyqtSignal()
    training_ended = pyqtSignal()
    loss_reported = pyqtSignal(float)

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace, self._jobs = window, workspace, workspace.jobs
        self._apply_threshold = throttled(self, 120, self._resurvey_all)
        workspace.opened.connect(self._on_opened)
        workspace.surveyed.connect(self._identify_next)

    def train(self) -> None:
        """On the stretch that the user has dragged out, or else on the whole session."""
        workspace, selection = self._workspace, self._workspace.selection
        self._require_samples()
        sources, span = [document.source for document in workspace.documents], None
        if selection and selection.is_drawn:
            sources, span = [workspace.source], (selection.samples.start, selection.samples.stop)

        def done(model: Model) -> None:
            self.adopt(model)
            if sources[0] in [document.source for document in workspace.documents]:
                self.scan()

        hint = " Only the selection was used; Esc clears it." if span else ""
        arguments = sources, span, workspace.settings.anomaly_labels
        self.start_training(
            Job("train", arguments, done, on_error=lambda text: workspace.fail(text + hint))
        )

    def start_training(self, job: Job) -> None:
        job.title, job.key = "Preparing to train", "train"
        on_end = job.on_end

        def ended() -> None:
            self.training_ended.emit()
            if on_end:
                on_end()

        job.on_partial, job.on_end = self.loss_reported.emit, ended
        self._jobs.start(Lane.LONG, job)
        self._workspace.say("")
        self.training_began.emit()

    def adopt(self, model: Model) -> None:
        """Make a new model the current one. It is saved without being asked, under a new name."""
        workspace = self._workspace
        name = re.sub(r"\W+", "-", Path(model.profile.provenance.origin.names[0]).stem)[:40]
        path = (
            _models_folder()
            / f"{name}-{datetime.now():%Y%m%d-%H%M%S}-r{model.profile.revision}.safetensors"
        )
        workspace.settings.model = str(path)
        self._jobs.save(partial(path.parent.mkdir, parents=True, exist_ok=True))
        self._jobs.save(partial(save_model, model, path))
        workspace.set_model(model)
        workspace.say(" ".join(model.notices))

    def scan(self) -> None:
        workspace, model = self._workspace, self._workspace.model
        self._require_samples()
        if model is None:
            raise ModelError("There is no model yet. Open a normal session and click Train.")
        model.check(workspace.source)
        others = [d for d in workspace.documents if d is not workspace.document]
        self._scan([workspace.document, *others], model)

    def set_sensitivity(self, false_events_per_hour: float) -> None:
        self._workspace.false_events_per_hour = false_events_per_hour
        self._workspace.scored.emit()
        self._apply_threshold()

    def set_threshold(self, threshold: float) -> None:
        if model := self._workspace.document.model:
            self.set_sensitivity(model.false_events_per_hour(min(max(threshold, 0), 20)))

    def ask_to_load(self) -> None:
        kinds = "Bandwatch model (*.safetensors);;All files (*)"
        name, _ = QFileDialog.getOpenFileName(
            self._window, "Load model", str(_models_folder()), kinds
        )
        if name:
            self.load(Path(name))

    def load(self, path: Path) -> None:
        def done(model: Model) -> None:
            self._workspace.settings.model = str(path)
            self._workspace.set_model(model)

        self._jobs.start(Lane.THREAD, Job(lambda _: load_model(path), on_done=done, key="load"))

    def ask_to_save(self) -> None:
        if (model := self._workspace.model) is None:
            raise ModelError("There is no model yet. Open a normal session and click Train.")
        if path := ask_where_to_save(self._window, "Save model", Path("site.safetensors"), _KIND):
            self._jobs.save(lambda: save_model(model, path))

    def publish(
        self, document: Document, make_scan: Callable[[], Scan], *, save: bool = False
    ) -> None:
        """Merge and group a document's events off the GUI thread, and then show them."""
        notes, readings = document.notes, document.readings
        # A new threshold numbers a recording's events afresh, and a live log's never change.
        modulations = document.modulations if document.is_live else {}

        def prepare(channel: Channel) -> Survey:
            return Survey(make_scan(), notes, modulations).prepared()

        def done(survey: Survey) -> None:
            if document.readings is not readings:  # another scan has begun since
                return
            document.survey, document.modulations = survey, modulations
            if save and (job := document.job):
                self._jobs.save(lambda: job.save_scan(survey.scan))
            if document is self._workspace.document:
                self._workspace.surveyed.emit()

        self._jobs.start(Lane.THREAD, Job(prepare, on_done=done, key=f"survey {id(document)}"))

    def is_publishing(self, document: Document) -> bool:
        return self._jobs.is_busy(f"survey {id(document)}")

    def _require_samples(self) -> None:
        if isinstance(self._workspace.source, RunSource):
            raise BandwatchError(
                "A run keeps only clips of its samples. Open a clip to scan it again."
            )

    def _scan(self, documents: list[Document], model: Model) -> None:
        document, workspace, growing = documents[0], self._workspace, GrowingReadings()

        def add(readings: Readings) -> None:
            if document.readings is not growing:  # the last scan stays until this one has results
                document.begin_scan(model, growing)
                workspace.surveyed.emit()
            growing.add(readings)
            workspace.scored.emit()

        def go_on() -> None:
            if documents[1:]:
                self._scan(documents[1:], model)

        def done(_: None) -> None:
            self._resurvey(document)
            if notices := Scan(document.source, model, document.readings.snapshot(), 0, []).notices:
                workspace.say(" ".join(notices))
            go_on()

        def failed(message: str) -> None:
            workspace.fail(message)
            go_on()

        job = Job(
            "scan",
            (document.source, model),
            done,
            add,
            failed,
            title="Preparing to scan",
            key="scan",
        )
        self._jobs.start(Lane.LONG, job)

    def _resurvey(self, document: Document) -> None:
        if model := document.model:
            threshold = model.threshold_for(self._workspace.false_events_per_hour)
            scan = partial(Scan.of, document.source, model, document.readings.snapshot(), threshold)
            self.publish(document, scan, save=True)

    def _resurvey_all(self) -> None:
        """A live log is not rewritten: there, a new threshold holds from now on."""
        for document in self._workspace.documents:
            if document.is_live and document.job and document.model:
                threshold = document.model.threshold_for(self._workspace.false_events_per_hour)
                self._jobs.save(partial(document.job.set_threshold, threshold))
            elif document.survey and not isinstance(document.source, RunSource):
                self._resurvey(document)

    def _on_opened(self) -> None:
        workspace, document = self._workspace, self._workspace.document
        has_own = workspace.model is not None and not _is_demo(workspace.model)
        if isinstance(document.source, DemoSite) and not document.model:
            workspace.set_model(load_model(shipped("models/demo-site.safetensors")))
            self.scan()
        elif document.survey and not (
            has_own and workspace.model and workspace.model.tuning.segments(document.source)
        ):
            workspace.set_model(document.model)
        elif not has_own:
            workspace.set_model(None)
            if Path(workspace.settings.model).is_file():
                self.load(Path(workspace.settings.model))
        if document.survey and document.model:
            workspace.false_events_per_hour = document.model.false_events_per_hour(
                document.survey.scan.threshold
            )

    def _identify_next(self) -> None:
        """One emitter at a time, and only so many, so that nothing else waits for it."""
        document = self._workspace.document
        if document.survey is None or self._jobs.is_busy("identify"):
            return
        known, emitters = document.modulations, document.survey.emitters
        emitters = (
            emitters[-_IDENTIFIED_EMITTERS:]
            if document.is_live
            else emitters[:_IDENTIFIED_EMITTERS]
        )
        for emitter in emitters:
            if not any(event.number in known for event in emitter.events):
                number = emitter.clearest.number

                def done(summary: str, number: int = number) -> None:
                    known[number] = summary
                    self._workspace.surveyed.emit()

                job = Job(
                    "identify",
                    (document.source, emitter.clearest),
                    done,
                    on_error=lambda _: done(""),
                    key="identify",
                )
                self._jobs.start(Lane.QUICK, job)
                return


def _is_demo(model: Model) -> bool:
    return model.profile.provenance.origin.names[0].startswith("Demo site")


def _models_folder() -> Path:
    return platformdirs.user_data_path("bandwatch") / "models"

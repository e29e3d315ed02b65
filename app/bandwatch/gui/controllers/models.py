"""Which model is in use: training one, loading one, or taking the one that a job comes with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import save_model
from bandwatch.errors import ModelError
from bandwatch.gui.background.request import Request
from bandwatch.gui.background.requests import LoadModel, Train
from bandwatch.gui.background.tasks import Task, ignore
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.job.scanning import scannable
from bandwatch.job.training import keep_model, models_folder

_KIND = {".safetensors": "Bandwatch model"}


class Models(QObject):
    training_began = pyqtSignal()
    training_ended = pyqtSignal()
    loss_reported = pyqtSignal(float)

    def __init__(self, window: QWidget, workspace: Workspace, scanner: Scanner) -> None:
        super().__init__(window)
        self._window, self._workspace, self._scanner = window, workspace, scanner
        self._lent: Model | None = None  # by a source that comes with one, and gone with it
        workspace.opened.connect(self._on_opened)

    def train(self) -> None:
        """On the stretch that the user has dragged out, or else on the whole session."""
        workspace, selection = self._workspace, self._workspace.selection
        sources, span = tuple(scannable(job.source) for job in workspace.jobs), None
        if selection and selection.is_drawn:
            sources = (scannable(workspace.source),)
            span = selection.samples.start, selection.samples.stop

        def scan_if_still_open(model: Model) -> None:
            if sources[0] in [job.source for job in workspace.jobs]:
                self._scanner.scan()

        request = Train(sources, span, tuple(workspace.settings.anomaly_labels))
        hint = " Only the selection was used; Esc clears it." if span else ""
        self.start_training(request, scan_if_still_open, hint=hint)

    def start_training(
        self,
        request: Request[Model, float],
        then: Callable[[Model], None],
        on_end: Callable[[], None] = ignore,
        hint: str = "",
    ) -> Task:
        """`hint` follows any error."""

        def done(model: Model) -> None:
            self.adopt(model)
            then(model)

        def ended() -> None:
            self.training_ended.emit()
            on_end()

        task = self._workspace.tasks.start(
            request,
            done,
            on_part=self.loss_reported.emit,
            on_error=lambda text: self._workspace.fail(text + hint),
            on_end=ended,
            title="Preparing to train",
            key="train",
        )
        self._workspace.say("")
        self.training_began.emit()
        return task

    def adopt(self, model: Model) -> None:
        """Make a new model the current one. It is saved without being asked."""
        workspace = self._workspace

        def keep() -> None:
            workspace.settings.model = str(keep_model(model))

        workspace.tasks.save(keep)
        workspace.set_model(model)
        workspace.say(" ".join(model.notices))

    def ask_to_load(self) -> None:
        kinds = "Bandwatch model (*.safetensors);;All files (*)"
        name, _ = QFileDialog.getOpenFileName(
            self._window, "Load model", str(models_folder()), kinds
        )
        if name:
            self.load(Path(name))

    def load(self, path: Path) -> None:
        def done(model: Model) -> None:
            self._workspace.settings.model = str(path)
            self._workspace.set_model(model)

        self._workspace.tasks.start(LoadModel(path), done, key="load")

    def ask_to_save(self) -> None:
        if (model := self._workspace.model) is None:
            raise ModelError("There is no model yet. Open a normal session and click Train.")
        if path := ask_where_to_save(self._window, "Save model", Path("site.safetensors"), _KIND):
            self._workspace.tasks.save(partial(save_model, model, path))

    def _on_opened(self) -> None:
        """The user's own model stays, unless it does not fit and the job has one that does."""
        workspace, job = self._workspace, self._workspace.job
        own = None if workspace.model is self._lent else workspace.model
        if job.model and job.is_unscanned:
            workspace.tasks.cancel("load")
            self._lent = job.model
            workspace.set_model(job.model)
            self._scanner.scan()
        elif job.model and not (own and own.fits(job.source)):
            workspace.set_model(job.model)
        elif own is None:
            workspace.set_model(None)
            if Path(workspace.settings.model).is_file():
                self.load(Path(workspace.settings.model))

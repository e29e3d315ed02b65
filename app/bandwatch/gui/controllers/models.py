"""Which model is in use: training one, loading one, or taking the one that a job comes with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QWidget

from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import save_model
from bandwatch.gui.background.request import Request
from bandwatch.gui.background.requests import ListModels, LoadModel, Train
from bandwatch.gui.background.tasks import Task, ignore
from bandwatch.gui.controllers.library_dialog import LibraryDialog
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.job.library import KeptModel, keep_model, models_folder
from bandwatch.job.scanning import scannable

_KIND = {".safetensors": "Bandwatch model"}


class Models(QObject):
    training_began = pyqtSignal()
    training_ended = pyqtSignal()
    offered = pyqtSignal()
    loss_reported = pyqtSignal(float)

    def __init__(self, window: QWidget, workspace: Workspace, scanner: Scanner) -> None:
        super().__init__(window)
        self._window, self._workspace, self._scanner = window, workspace, scanner
        self._lent: Model | None = None  # by a source that comes with one, and gone with it
        self.offer: KeptModel | None = None  # that fits what is open, where the one in use does not
        self._paths: WeakKeyDictionary[Model, Path] = WeakKeyDictionary()
        workspace.opened.connect(self._on_opened)
        for signal in (workspace.opened, workspace.model_changed):
            signal.connect(self.look_for_offer)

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

        labels, site = tuple(workspace.settings.anomaly_labels), workspace.job.notes.details.site
        request = Train(sources, span, labels, site)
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
            self._paths[model] = keep_model(model)
            workspace.settings.model = str(self._paths[model])

        workspace.tasks.save(keep)
        workspace.set_model(model)
        workspace.say(" ".join(model.notices))

    def take_back(self, earlier: Model) -> None:
        """Return to an earlier revision. The later one leaves the list, or it would be offered."""
        workspace, later = self._workspace, self._workspace.model

        def forget() -> None:
            if later and (path := self._paths.pop(later, None)):
                path.unlink(missing_ok=True)
            self._paths[earlier] = self._paths.get(earlier) or keep_model(earlier)
            workspace.settings.model = str(self._paths[earlier])

        workspace.tasks.save(forget)
        workspace.set_model(earlier)

    def look_for_offer(self) -> None:
        workspace = self._workspace

        def listed(kept: list[KeptModel]) -> None:
            source, before = workspace.source, self.offer
            fitting = (each for each in kept if source.can_scan and each.fits(source))
            self.offer = None if workspace.model_for(source) else next(fitting, None)
            if self.offer != before:
                self.offered.emit()

        if not workspace.is_blank:
            workspace.tasks.start(ListModels(), listed, key="offer")

    def take_offer(self) -> None:
        if self.offer:
            self.load(self.offer.path, then_scan=not self._workspace.source.is_live)

    def show_library(self) -> None:
        def show(kept: list[KeptModel]) -> None:
            LibraryDialog(self._window, kept, self._workspace.source, self.load).open()

        self._workspace.tasks.start(ListModels(), show)

    def ask_to_load(self) -> None:
        kinds = "Bandwatch model (*.safetensors);;All files (*)"
        name, _ = QFileDialog.getOpenFileName(
            self._window, "Load model", str(models_folder()), kinds
        )
        if name:
            self.load(Path(name))

    def load(self, path: Path, *, then_scan: bool = False) -> None:
        def done(model: Model) -> None:
            self._workspace.settings.model = str(path)
            self._paths[model] = path
            self._workspace.set_model(model)
            if then_scan:
                self._scanner.scan()

        self._workspace.tasks.start(LoadModel(path), done, key="load")

    def ask_to_save(self) -> None:
        model = self._workspace.required_model()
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

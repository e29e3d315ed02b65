"""The Compare panel: choose a before and an after, and read what changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QHBoxLayout, QListWidget, QWidget

from bandwatch.analysis.comparison.change import Change, What
from bandwatch.analysis.comparison.comparison import Comparison
from bandwatch.analysis.comparison.sides import Stretch
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.background.requests import ExportComparison
from bandwatch.gui.controllers.exporting import DetailsDialog
from bandwatch.gui.panels.compare.plots import ComparisonPlots
from bandwatch.gui.widgets.basic import ask_where_to_save, button, column, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.job import comparing
from bandwatch.recordings.outputs import check_outputs
from bandwatch.survey.notes import Details
from bandwatch.units import format_seconds

_EMPTY = "Choose a before and an after. It needs no model."
_LISTED = 500


@dataclass(frozen=True)
class _OpenSide(Request[Stretch, None]):
    path: Path

    def run(self, context: Context[None]) -> Stretch:
        return comparing.stretch(self.path, progress=context.progress)


@dataclass(frozen=True)
class _Compare(Request[Comparison, None]):
    before: Stretch
    after: Stretch

    def run(self, context: Context[None]) -> Comparison:
        return comparing.compare(self.before, self.after, context.progress)


class _SideChooser:
    def __init__(
        self, panel: QWidget, workspace: Workspace, title: str, chosen: Callable[[], None]
    ) -> None:
        self._panel, self._workspace, self._title, self._chosen = panel, workspace, title, chosen
        self.stretch: Stretch | None = None
        self.label = text_label(f"{title}: not chosen")
        tip = "What is open, or the stretch of it that you dragged out."
        self.shown = button("This", self._take_what_is_shown, tip)
        self.file = button("File…", self._ask_for_file, "A recording or a sweep log.")
        self.run = button("Run…", self._ask_for_run, "The folder of a watch.")

    def row(self) -> QHBoxLayout:
        layout = row(self.label, self.shown, self.file, self.run)
        layout.setStretch(0, 1)
        return layout

    def _take_what_is_shown(self) -> None:
        workspace, job, selection = self._workspace, self._workspace.job, self._workspace.selection
        if job.source.is_live and not job.source.archive:
            raise BandwatchError("A radio's samples do not last. Record it or watch it first.")
        samples = selection.samples if selection and selection.is_drawn else job.samples
        self._take(Stretch(job.source, samples, workspace.levels))

    def _ask_for_file(self) -> None:
        self._open(QFileDialog.getOpenFileName(self._panel, self._title, self._folder())[0])

    def _ask_for_run(self) -> None:
        folder = self._workspace.settings.runs_folder
        self._open(QFileDialog.getExistingDirectory(self._panel, self._title, folder))

    def _folder(self) -> str:
        path = self._workspace.source.path
        return str(path.parent) if path else self._workspace.settings.runs_folder

    def _open(self, name: str) -> None:
        if name:
            request = _OpenSide(Path(name))
            self._workspace.tasks.start(request, self._take, title="Opening", key=self._title)

    def _take(self, stretch: Stretch) -> None:
        self.stretch, name = stretch, stretch.source.name
        self.label.setText(f"{self._title}: {format_seconds(stretch.duration_s)} of {name}")
        self._chosen()


class ComparePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.comparison: Comparison | None = None
        self.before = _SideChooser(self, workspace, "Before", self._compare)
        self.after = _SideChooser(self, workspace, "After", self._compare)
        self.verdict, self.plots = text_label(_EMPTY), ComparisonPlots(workspace)
        self.changes, self._listed = QListWidget(), list[Change]()
        self.changes.setWordWrap(True)
        self.changes.setMinimumHeight(60)
        self.changes.currentRowChanged.connect(self._zoom)
        self.export = button("Export…", self._ask_to_export, "A report, or the changes as CSV.")
        self.export.setEnabled(False)
        outcome = row(self.verdict, self.export)
        outcome.setStretch(0, 1)
        layout = column(
            self.before.row(), self.after.row(), outcome, self.plots, self.changes, margin=6
        )
        layout.setStretchFactor(self.plots, 5)
        layout.setStretchFactor(self.changes, 2)
        self.setLayout(layout)

    def save(self, details: Details) -> None:
        kinds, workspace = {".html": "Web page", ".pdf": "PDF", ".csv": "CSV"}, self._workspace
        workspace.settings.remember_details(details)
        path = ask_where_to_save(self, "Export", Path("before-and-after.html"), kinds)
        if path and self.comparison:
            check_outputs(
                [path],
                [side.stretch.source.path for side in (self.before, self.after) if side.stretch],
            )
            request = ExportComparison(self.comparison, path, details)
            workspace.tasks.start(
                request,
                lambda notices: workspace.say(" ".join([f"Saved {path}", *notices])),
                title="Exporting",
            )

    def _compare(self) -> None:
        if self.before.stretch and self.after.stretch:
            self._show(None, "Comparing…")
            self._workspace.tasks.start(
                _Compare(self.before.stretch, self.after.stretch),
                self._show,
                on_error=partial(self._show, None),
                title="Comparing",
                key="compare",
            )

    def _show(self, comparison: Comparison | None, text: str = "") -> None:
        self.comparison, self._listed = comparison, []
        self.verdict.setText(comparison.verdict if comparison else text)
        self.export.setEnabled(comparison is not None)
        self.plots.take(comparison)
        self.changes.clear()
        if comparison:
            self._listed = [*comparison.changes, *comparison.undecided][:_LISTED]
            self.changes.addItems(comparison.describe(change) for change in self._listed)
            self.changes.addItems([*comparison.notices, comparison.basis])
            self._workspace.say(" ".join(comparison.notices))

    def _zoom(self, index: int) -> None:
        if 0 <= index < len(self._listed):
            change = self._listed[index]
            self.plots.zoom(change.band_hz, 3, shows_peaks=change.what is What.INTERMITTENT)
        elif index > 0:
            self.plots.take(self.comparison)

    def _ask_to_export(self) -> None:
        assert self.comparison is not None
        dialog = DetailsDialog(self, self._workspace.settings.details, self.comparison.sides.unit)
        dialog.accepted.connect(lambda: self.save(dialog.details()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

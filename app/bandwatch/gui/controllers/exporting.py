"""Exporting the report, events and samples."""

from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from bandwatch.errors import BandwatchError
from bandwatch.gui.background.request import Request
from bandwatch.gui.background.requests import ExportEvents, ExportReport, ExportSamples
from bandwatch.gui.widgets.basic import ask_where_to_save, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.job.exporting import Findings
from bandwatch.sources.samples import samples_of
from bandwatch.survey.notes import Details

_LINES = ("operator", "site", "position", "receiver", "antenna")


class DetailsDialog(QDialog):
    """What the report says about the job. All of it is optional."""

    def __init__(self, parent: QWidget, details: Details, calibration: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export report")
        self.setMinimumWidth(460)
        self._details, form = details, QFormLayout(self)
        self.lines = {name: QLineEdit(getattr(details, name)) for name in _LINES}
        for name, line in self.lines.items():
            form.addRow(name.capitalize(), line)
        self._notes = QPlainTextEdit(details.notes)
        self._notes.setTabChangesFocus(True)
        form.addRow("Notes", self._notes)
        form.addRow("Levels", text_label(calibration, faint=True))
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)

    def details(self) -> Details:
        lines = {name: line.text().strip() for name, line in self.lines.items()}
        return Details(
            **lines,
            notes=self._notes.toPlainText().strip(),
            calibration_db=self._details.calibration_db,
        )


class Exporter:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace

    def ask_for_report(self) -> None:
        workspace = self._workspace
        self._findings()
        details = workspace.settings.details.updated(workspace.job.notes.details)
        is_calibrated = workspace.levels.offset_db is not None
        levels = (
            "dBm"
            if is_calibrated
            else "dBFS, uncalibrated. Set a calibration in the Display panel."
        )
        dialog = DetailsDialog(self._window, details, levels)
        dialog.accepted.connect(lambda: self.export_report(dialog.details()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def ask_for_events(self) -> None:
        findings = self._findings()
        findings.require_events()
        kinds = {".csv": "CSV", ".json": "JSON", ".sigmf-meta": "SigMF annotations"}
        suggestion = self._suggest("events.csv")
        if path := ask_where_to_save(self._window, "Export events", suggestion, kinds):
            self._start(ExportEvents(findings, path))

    def ask_for_samples(self) -> None:
        selection, source = self._workspace.selection, samples_of(self._workspace.source)
        if selection is None:
            raise BandwatchError("Select an event, or drag on the waterfall, first.")
        labels = (selection.event.as_label(source),) if selection.event else ()
        name = self._suggest(f"{selection.samples.start / source.sample_rate_hz:.3f}s.sigmf-meta")
        if path := ask_where_to_save(
            self._window, "Export samples", name, {".sigmf-meta": "SigMF"}
        ):
            self._start(ExportSamples(source, selection.samples, path, labels), f"samples {path}")

    def export_report(self, details: Details) -> None:
        workspace, kinds = self._workspace, {".html": "Web page", ".pdf": "PDF"}
        workspace.settings.remember_details(details)
        path = ask_where_to_save(self._window, "Export report", self._suggest("report.html"), kinds)
        if path is None:
            return
        for job in workspace.jobs:
            workspace.tasks.save(partial(job.describe, details.calibrated_as(job.notes.details)))
        labels = tuple(workspace.settings.anomaly_labels)
        workspace.tasks.start(
            ExportReport(self._findings(), path, details, labels),
            lambda notices: workspace.say(" ".join([f"Saved {path}", *notices])),
            title="Exporting",
        )

    def _start(self, request: Request[Path, None], key: str = "") -> None:
        say = self._workspace.say
        self._workspace.tasks.start(
            request, lambda path: say(f"Saved {path}"), title="Exporting", key=key
        )

    def _findings(self) -> Findings:
        if self._workspace.tasks.is_busy("scan"):
            raise BandwatchError("The scan is still running. Export when it has finished.")
        if self._workspace.is_blank:
            raise BandwatchError("There is nothing to export yet. Open a recording or a radio.")
        return Findings.of(self._workspace.jobs)

    def _suggest(self, ending: str) -> Path:
        job = self._workspace.job
        if path := job.source.path:
            return path.with_name(f"{path.stem}-{ending}")
        return job.file.path.with_name(ending) if job.file else Path(f"bandwatch-{ending}")

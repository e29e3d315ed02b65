"""Exporting the report, events and samples."""

from dataclasses import replace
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
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.background.worker import Channel
from bandwatch.gui.widgets.basic import ask_where_to_save, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.recordings.writing import export_samples
from bandwatch.reports.tables import write_events
from bandwatch.survey.notes import Details
from bandwatch.survey.survey import Survey

_LINES = ("operator", "site", "position", "receiver", "antenna")


class DetailsDialog(QDialog):
    """What the report says about the job. All of it is optional, and is remembered."""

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
        self._surveys()
        details = workspace.settings.details.updated(workspace.document.notes.details)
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
        surveys = self._surveys()
        kinds = {".csv": "CSV", ".json": "JSON", ".sigmf-meta": "SigMF annotations"}
        if path := ask_where_to_save(
            self._window, "Export events", self._suggest("events.csv"), kinds
        ):
            self._start(Lane.DISK, Job(lambda _: write_events(surveys, path)), path)

    def ask_for_samples(self) -> None:
        selection, source = self._workspace.selection, self._workspace.source
        if selection is None:
            raise BandwatchError("Select an event, or drag on the waterfall, first.")
        labels = [selection.event.as_label()] if selection.event else []
        suggestion = self._suggest(
            f"{selection.samples.start / source.sample_rate_hz:.3f}s.sigmf-meta"
        )
        if path := ask_where_to_save(
            self._window, "Export samples", suggestion, {".sigmf-meta": "SigMF"}
        ):

            def write(channel: Channel) -> None:
                export_samples(source, selection.samples, path, channel.progress, labels)

            self._start(Lane.THREAD, Job(write, key=f"samples {path}"), path)

    def export_report(self, details: Details) -> None:
        workspace, document = self._workspace, self._workspace.document
        # A calibration holds for one receiver at one gain, so it is never carried to the next job.
        workspace.settings.details = replace(details, calibration_db=None)
        kinds = {".html": "Web page", ".pdf": "PDF"}
        path = ask_where_to_save(self._window, "Export report", self._suggest("report.html"), kinds)
        if path is None:
            return
        for each in workspace.documents:
            each.notes.details = replace(details, calibration_db=each.notes.details.calibration_db)
            if each.job:
                workspace.jobs.save(partial(each.job.set_details, each.notes.details))
        labels = workspace.settings.anomaly_labels
        unscanned = [each.source.name for each in workspace.documents if not each.survey]
        job = Job("report", (self._surveys(), path, labels, unscanned))
        if document.is_live:
            job = Job("report_run", (document.job, document.notes.details, path, labels))
        self._start(Lane.LONG, job, path)

    def _start(self, lane: Lane, job: Job, path: Path) -> None:
        job.title, job.on_done = "Exporting", lambda _: self._workspace.say(f"Saved {path}")
        self._workspace.jobs.start(lane, job)

    def _surveys(self) -> list[Survey]:
        surveys = [document.survey for document in self._workspace.documents if document.survey]
        if self._workspace.jobs.is_busy("scan"):
            raise BandwatchError("The scan is still running. Export when it has finished.")
        if not surveys:
            raise BandwatchError(
                "There is nothing to export yet. Click Train, or Scan if you have a model."
            )
        return surveys

    def _suggest(self, ending: str) -> Path:
        document = self._workspace.document
        if path := document.source.path:
            return path.with_name(f"{path.stem}-{ending}")
        return document.job.path.with_name(ending) if document.job else Path(f"bandwatch-{ending}")

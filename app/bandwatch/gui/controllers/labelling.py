"""Drawing, editing and deleting labels. Each change is saved at once, and can be undone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QInputDialog, QWidget

from bandwatch.errors import BandwatchError
from bandwatch.gui.background.requests import ImportLabels, Save
from bandwatch.gui.controllers.undoing import Undoer
from bandwatch.gui.selection import Selection
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.recordings.label_sheet import export_labels
from bandwatch.sources.labels import Label
from bandwatch.units import counted, format_seconds


class Labeller:
    def __init__(self, window: QWidget, workspace: Workspace, undoer: Undoer) -> None:
        self._window, self._workspace, self._undoer = window, workspace, undoer

    def label_selection(self, text: str = "") -> None:
        selection, source = self._workspace.selection, self._workspace.source
        if selection is None:
            raise BandwatchError("Drag on the waterfall to select what to label.")
        samples, text = selection.samples, text or self._workspace.settings.anomaly_labels[0]
        label = Label(samples.start, samples.stop, text, selection.offsets_hz(source))
        self._change(
            f"the new label {self._at(label)}", {self._workspace.job: [*source.labels, label]}
        )
        self._workspace.select(Selection.of_label(label, source))

    def rename(self) -> None:
        label = self._selected()
        text, accepted = QInputDialog.getText(self._window, "Label", "Its name:", text=label.text)
        if accepted:
            self._swap("renaming", label, replace(label, text=text.strip(), edited=True))

    def fit_to_selection(self) -> None:
        """Give the label that the selection overlaps most the selection's time and band."""
        selection = self._workspace.selection
        samples = selection.samples if selection else range(0)
        shared = {
            min(b.stop, samples.stop) - max(b.start, samples.start): b
            for b in self._workspace.source.labels
        }
        if selection is None or max(shared, default=0) <= 0:
            raise BandwatchError("Drag the new outline over a label first.")
        label = shared[max(shared)]
        offsets_hz = selection.offsets_hz(self._workspace.source)
        moved = replace(
            label, start=samples.start, stop=samples.stop, offsets_hz=offsets_hz, edited=True
        )
        self._swap("resizing", label, moved)

    def delete(self) -> None:
        self._swap("deleting", self._selected(), None)

    def ask_for_names(self) -> None:
        settings = self._workspace.settings
        prompt = "Labels that mark an anomaly, with commas between:"
        text, accepted = QInputDialog.getText(
            self._window, "Anomaly labels", prompt, text=", ".join(settings.anomaly_labels)
        )
        if accepted and (names := [name.strip() for name in text.split(",") if name.strip()]):
            settings.anomaly_labels = names
            self._workspace.labelled.emit()

    def ask_to_import(self) -> None:
        kinds = "Spreadsheet (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, "Import labels", "", kinds)
        jobs = self._workspace.jobs
        sources = tuple(job.source for job in jobs)

        def done(imported: list[list[Label]]) -> None:
            changed = {
                job: [*job.source.labels, *new]
                for job, labels in zip(jobs, imported, strict=True)
                for present in [set(job.source.labels)]
                if (new := [label for label in labels if label not in present])
            }
            if changed:
                self._change("the import of labels", changed)
            self._workspace.say(
                " ".join(
                    [f"Read {counted(sum(map(len, imported)), 'label')}.", *sources[0].notices]
                )
            )

        if name:
            self._workspace.tasks.start(ImportLabels(Path(name), sources), done)

    def ask_to_export(self) -> None:
        source = self._workspace.source
        if path := ask_where_to_save(
            self._window, "Export labels", Path("labels.csv"), {".csv": "CSV"}
        ):
            self._workspace.tasks.save(lambda: export_labels(path, source))

    def _selected(self) -> Label:
        selection = self._workspace.selection
        if selection is None or selection.label is None:
            raise BandwatchError("Click a label's dashed outline on the waterfall first.")
        return selection.label

    def _swap(self, what: str, old: Label, new: Label | None) -> None:
        job = self._workspace.job
        labels = [new if label is old else label for label in job.source.labels]
        self._change(
            f"{what} the label {self._at(old)}", {job: [label for label in labels if label]}
        )
        self._workspace.select(Selection.of_label(new, job.source) if new else None)

    def _at(self, label: Label) -> str:
        return f"at {format_seconds(self._workspace.source.place_s(label.start))}"

    def _change(self, what: str, labels: Mapping[Job, Sequence[Label]]) -> None:
        def set_all(each: Mapping[Job, Sequence[Label]]) -> None:
            for job, own in each.items():
                self._set(job, own)

        before = {job: job.source.labels for job in labels}
        self._undoer.do(what, partial(set_all, labels), partial(set_all, before))

    def _set(self, job: Job, labels: Sequence[Label]) -> None:
        source, workspace = job.source, self._workspace
        source.labels, chosen = labels, workspace.selection and workspace.selection.label
        if chosen and job is workspace.job and chosen not in labels:
            workspace.select(None)
        workspace.labelled.emit()

        def done(path: Path | None) -> None:
            if path and source.path and path.parent != source.path.parent:
                workspace.say(
                    f"The recording's folder cannot be written, so its labels are kept in {path}."
                )
            elif path is None:
                workspace.say("Labels here are saved only with the samples that you export.")

        def failed(message: str) -> None:
            source.labels = job.saved_labels
            self._undoer.clear()
            workspace.select(None)
            workspace.labelled.emit()
            workspace.fail(message)

        workspace.tasks.start(Save(partial(job.save_labels, labels)), done, on_error=failed)

"""Drawing, editing and deleting labels. Each change is saved at once, and can be undone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PyQt6.QtGui import QUndoCommand, QUndoStack
from PyQt6.QtWidgets import QFileDialog, QInputDialog, QWidget

from bandwatch.errors import BandwatchError
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.document import Selection
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.recordings.annotating import save_labels
from bandwatch.recordings.label_sheet import export_labels, import_labels
from bandwatch.recordings.recording import Recording
from bandwatch.simulate.demo import DemoSite
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source
from bandwatch.units import counted


class _Change(QUndoCommand):
    def __init__(self, text: str, apply: Callable[[], None], revert: Callable[[], None]) -> None:
        super().__init__(text)
        self._apply, self._revert = apply, revert

    def redo(self) -> None:
        self._apply()

    def undo(self) -> None:
        self._revert()


class Labeller:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace
        self.history = QUndoStack(window)
        workspace.opened.connect(self.history.clear)

    def label_selection(self) -> None:
        selection, source = self._workspace.selection, self._workspace.source
        if selection is None:
            raise BandwatchError("Drag on the waterfall to select what to label.")
        samples, text = selection.samples, self._workspace.settings.anomaly_labels[0]
        label = Label(samples.start, samples.stop, text, selection.band)
        self._change("label", source, [*source.labels, label])
        self._workspace.select(Selection(samples, selection.band, label=label))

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
        moved = replace(
            label, start=samples.start, stop=samples.stop, offsets_hz=selection.band, edited=True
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
        kinds = "Spreadsheet (*.csv *.tsv *.txt);;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, "Import labels", "", kinds)
        sources = [document.source for document in self._workspace.documents]

        def done(imported: list[list[Label]]) -> None:
            self.history.beginMacro("import")
            for source, labels in zip(sources, imported, strict=True):
                present = set(source.labels)
                if new := [label for label in labels if label not in present]:
                    self._change("import", source, [*source.labels, *new])
            self.history.endMacro()
            self._workspace.say(
                " ".join(
                    [f"Read {counted(sum(map(len, imported)), 'label')}.", *sources[0].notices]
                )
            )

        if name:
            self._workspace.jobs.start(
                Lane.THREAD, Job(lambda _: import_labels(name, sources), on_done=done)
            )

    def ask_to_export(self) -> None:
        source = self._workspace.source
        if path := ask_where_to_save(
            self._window, "Export labels", Path("labels.csv"), {".csv": "CSV"}
        ):
            self._workspace.jobs.save(lambda: export_labels(path, source))

    def _selected(self) -> Label:
        selection = self._workspace.selection
        if selection is None or selection.label is None:
            raise BandwatchError("Click a label's dashed outline on the waterfall first.")
        return selection.label

    def _swap(self, what: str, old: Label, new: Label | None) -> None:
        source = self._workspace.source
        labels = [new if label is old else label for label in source.labels]
        self._change(what, source, [label for label in labels if label])
        self._workspace.select(
            Selection(range(new.start, new.stop), new.offsets_hz, label=new) if new else None
        )

    def _change(self, what: str, source: Source, labels: Sequence[Label]) -> None:
        before = source.labels
        self.history.push(
            _Change(what, lambda: self._set(source, labels), lambda: self._set(source, before))
        )

    def _set(self, source: Source, labels: Sequence[Label]) -> None:
        source.labels, workspace = labels, self._workspace
        workspace.labelled.emit()
        if isinstance(source, Recording):
            beside = source.path.parent

            def done(path: Path) -> None:
                if path.parent != beside:
                    workspace.say(
                        "The recording's folder cannot be written, so its labels are kept in "
                        f"{path}."
                    )

            workspace.jobs.start(
                Lane.DISK, Job(lambda _: save_labels(source, labels), on_done=done)
            )
        elif not isinstance(source, DemoSite):
            workspace.say(
                "A radio's labels are saved with the samples that you export, and not otherwise."
            )

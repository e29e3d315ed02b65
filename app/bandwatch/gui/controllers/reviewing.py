"""Verdicts, notes, ignored bands and teaching."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QInputDialog, QWidget

from bandwatch.anomaly.events.detection import Band
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.allow_rules import teach
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.controllers.scanning import Detection
from bandwatch.gui.workspace import Workspace
from bandwatch.store.run import RunSource
from bandwatch.survey.notes import Verdict


class Reviewer:
    def __init__(self, window: QWidget, workspace: Workspace, detection: Detection) -> None:
        self._window, self._workspace, self._detection = window, workspace, detection

    def judge(self, events: Sequence[Event], verdict: Verdict) -> None:
        self._review(events, verdict=verdict)

    def ask_for_note(self, events: Sequence[Event]) -> None:
        before = self._workspace.document.notes.review(events[0]).note
        note, accepted = QInputDialog.getText(self._window, "Note", "For the report:", text=before)
        if accepted:
            self._review(events, note=note)

    def call_normal(self, events: Sequence[Event]) -> None:
        """Teach the model, which makes a new revision of it, and put that to work."""
        workspace, document = self._workspace, self._workspace.document
        assert document.survey is not None
        assert document.model is not None
        scan = replace(document.survey.scan, model=document.model)

        def done(model: Model) -> None:
            if document is not workspace.document:
                return
            self.judge(events, Verdict.NORMAL)
            self._detection.adopt(model)
            if document.is_live and document.job:
                document.model = model
                workspace.jobs.save(partial(document.job.set_model, model))
            elif not isinstance(document.source, RunSource):
                self._detection.scan()
            workspace.say(
                f"The model, now revision {model.profile.revision}, passes over that signal."
            )

        workspace.jobs.start(Lane.THREAD, Job(lambda _: teach(scan, events), on_done=done))

    def ignore_selected_band(self) -> None:
        selection = self._workspace.selection
        if selection is None or selection.band is None:
            raise BandwatchError("Select an event, or drag across a band on the waterfall, first.")
        low_hz, high_hz = selection.band
        margin_hz = 0.25 * (high_hz - low_hz) if selection.event else 0
        band = low_hz - margin_hz, high_hz + margin_hz
        self._ignore(lambda bands: [*bands, band])

    def ignore_nothing(self) -> None:
        self._ignore(lambda bands: [])

    def _ignore(self, change: Callable[[list[Band]], list[Band]]) -> None:
        """For each recording of the session that is at this tuning."""
        for document in self._workspace.documents:
            if document.source.center_frequency_hz != self._workspace.source.center_frequency_hz:
                continue
            bands = document.notes.ignored_bands = change(document.notes.ignored_bands)
            if document.job:
                self._workspace.jobs.save(partial(document.job.set_ignored_bands, bands))
            if document.survey:
                self._detection.publish(document, partial(replace, document.survey.scan))
        self._workspace.surveyed.emit()

    def _review(self, events: Sequence[Event], **changes: Any) -> None:
        notes, job = self._workspace.document.notes, self._workspace.document.job

        def record(_: object) -> None:
            reviews = [(event, replace(notes.review(event), **changes)) for event in events]
            for event, review in reviews:
                notes.add_review(event, review)
            if job:
                job.add_reviews(reviews)

        self._workspace.jobs.start(Lane.DISK, Job(record, on_end=self._workspace.surveyed.emit))

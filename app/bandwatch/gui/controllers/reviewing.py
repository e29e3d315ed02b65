"""Verdicts, notes, ignored bands and "Normal here"."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QInputDialog, QWidget

from bandwatch.anomaly.events.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.gui.controllers.adding import Adder
from bandwatch.gui.workspace import Workspace
from bandwatch.survey.notes import Verdict


class Reviewer:
    def __init__(self, window: QWidget, workspace: Workspace, adder: Adder) -> None:
        self._window, self._workspace = window, workspace
        self._adder = adder

    def judge(self, events: Sequence[Event], verdict: Verdict) -> None:
        self._change(partial(self._workspace.job.judge, events, verdict))

    def ask_for_note(self, events: Sequence[Event]) -> None:
        job = self._workspace.job
        before = job.notes.review(events[0]).note
        note, accepted = QInputDialog.getText(self._window, "Note", "For the report:", text=before)
        if accepted:
            self._change(partial(job.judge, events, note=note))

    def ask_for_name(self, events: Sequence[Event]) -> None:
        job, surveys = self._workspace.job, (job.survey for job in self._workspace.jobs)
        names = {emitter.name for survey in surveys if survey for emitter in survey.emitters}
        choices = sorted({"", *names})
        current = job.notes.emitter_names.at(events[0]) or ""
        name, accepted = QInputDialog.getItem(
            self._window,
            "Emitter",
            "A new name, or one to merge with:",
            choices,
            choices.index(current) if current in choices else 0,
        )
        if accepted:
            self._change(partial(job.assign, events, name))

    def call_normal(self, events: Sequence[Event]) -> None:
        self._adder.add_emitter(events)

    def ignore_selected_band(self) -> None:
        selection = self._workspace.selection
        if selection is None or selection.band_hz is None:
            raise BandwatchError("Select an event, or drag across a band on the waterfall, first.")
        band_hz, is_event = selection.band_hz, bool(selection.event)
        for job in (job for job in self._workspace.jobs if job.is_tuned_to(band_hz)):
            self._change(partial(job.ignore, band_hz, with_margin=is_event))

    def ignore_nothing(self) -> None:
        for job in self._workspace.jobs:
            self._change(job.ignore_nothing)

    def _change(self, change: Callable[[], Any]) -> None:
        self._workspace.tasks.save(change, lambda _: self._workspace.surveyed.emit())

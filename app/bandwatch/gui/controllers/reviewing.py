"""Verdicts, notes, names, ignored bands and "Normal here". Each can be undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby

from PyQt6.QtWidgets import QInputDialog, QWidget

from bandwatch.anomaly.events.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.gui.controllers.adding import Adder
from bandwatch.gui.controllers.undoing import Undoer
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.survey.notes import Verdict
from bandwatch.units import counted

Chosen = Mapping[Job, Sequence[Event]]  # an emitter may be in several recordings
Step = Callable[[], object]


class Reviewer:
    def __init__(self, window: QWidget, workspace: Workspace, adder: Adder, undoer: Undoer) -> None:
        self._window, self._workspace = window, workspace
        self._adder, self._undoer = adder, undoer

    def judge(
        self, chosen: Chosen, verdict: Verdict | None = None, note: str | None = None
    ) -> None:
        def change(job: Job) -> Step:
            before = [(event, job.notes.review(event)) for event in chosen[job]]
            job.judge(chosen[job], verdict, note)
            return partial(job.set_reviews, before)

        self._change(f"the {'verdict' if verdict else 'note'} on {_count(chosen)}", chosen, change)

    def ask_for_note(self, chosen: Chosen) -> None:
        job, events = next(iter(chosen.items()))
        before = job.notes.review(events[0]).note
        note, accepted = QInputDialog.getText(self._window, "Note", "For the report:", text=before)
        if accepted:
            self.judge(chosen, note=note)

    def ask_for_name(self, chosen: Chosen, among: Chosen) -> None:
        """`among` are all the events of their emitters."""
        surveys, (first, events) = self._workspace.surveys.values(), next(iter(chosen.items()))
        choices = sorted({"", *(emitter.name for each in surveys for emitter in each.emitters)})
        current = first.notes.emitter_names.at(events[0]) or ""
        name, accepted = QInputDialog.getItem(
            self._window,
            "Emitter",
            "A new name, or one to merge with:",
            choices,
            choices.index(current) if current in choices else 0,
        )

        def change(job: Job) -> Step:
            def name_of(event: Event) -> str:
                return job.notes.emitter_names.at(event) or ""

            own = chosen.get(job, [])
            before = [(was, [*alike]) for was, alike in groupby(sorted(own, key=name_of), name_of)]
            job.assign(own, name, among[job])

            def revert() -> None:
                for was, alike in before:
                    job.assign(alike, was)

            return revert

        if accepted:
            self._change(f"the name of {_count(chosen)}", among, change)

    def call_normal(self, chosen: Chosen) -> None:
        """By its events in the recording on show. The rule then holds for all."""
        job = self._workspace.job if self._workspace.job in chosen else next(iter(chosen))
        self._adder.add_emitter(job, chosen[job])

    def ignore_selected_band(self) -> None:
        selection = self._workspace.selection
        if selection is None or selection.band_hz is None:
            raise BandwatchError("Select an event, or drag across a band on the waterfall, first.")
        band_hz, is_event = selection.band_hz, bool(selection.event)
        jobs = [job for job in self._workspace.jobs if job.is_tuned_to(band_hz)]
        self._ignore("ignoring a band", jobs, lambda job: job.ignore(band_hz, with_margin=is_event))

    def ignore_nothing(self) -> None:
        self._ignore("ceasing to ignore bands", self._workspace.jobs, Job.ignore_nothing)

    def _ignore(self, what: str, jobs: Iterable[Job], act: Callable[[Job], None]) -> None:
        def change(job: Job) -> Step:
            before = job.notes.ignored_bands
            act(job)
            return partial(job.set_ignored, before)

        self._change(what, jobs, change)

    def _change(self, what: str, jobs: Iterable[Job], change: Callable[[Job], Step]) -> None:
        """`change` runs on the disk's thread, and gives the step that takes it back."""
        reverts = list[Step]()

        def apply() -> None:
            reverts.extend(map(change, jobs))

        def revert() -> None:
            while reverts:
                reverts.pop()()

        self._undoer.do(what, partial(self._save, apply), partial(self._save, revert))

    def _save(self, step: Step) -> None:
        self._workspace.tasks.save(step, lambda _: self._workspace.surveyed.emit())


def _count(chosen: Chosen) -> str:
    return counted(sum(map(len, chosen.values())), "event")

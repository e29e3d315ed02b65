"""Adding to normal: what would go is shown first, and each revision can be undone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QListWidget, QWidget

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.requests import AddEmitter, AddToNormal, Open
from bandwatch.gui.controllers.models import Models
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.controllers.undoing import Undoer
from bandwatch.gui.widgets.basic import column, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.job.adding import Proposal
from bandwatch.job.job import Job
from bandwatch.job.opening import Opened
from bandwatch.job.scanning import scannable
from bandwatch.recordings import Overrides
from bandwatch.sources.source import Source
from bandwatch.survey.notes import Verdict
from bandwatch.units import counted

_LISTED_EVENTS = 500


@dataclass(frozen=True)
class _Step:
    before: Model
    after: Model
    job: Job
    verdicts: list[tuple[Event, Verdict]] = field(default_factory=list)  # as they were


class Adder:
    def __init__(
        self,
        window: QWidget,
        workspace: Workspace,
        models: Models,
        scanner: Scanner,
        undoer: Undoer,
    ) -> None:
        self._window, self._workspace = window, workspace
        self._models, self._scanner, self._undoer = models, scanner, undoer
        self._steps: list[_Step] = []

    def add_what_is_open(self) -> None:
        """The stretch that the user has dragged out, or else the recording on show."""
        source, selection = self._workspace.source, self._workspace.selection
        if selection and selection.is_drawn:
            span = selection.samples.start, selection.samples.stop
            self._propose("the stretch that you selected, over the whole band", [source], span)
        elif source.is_live:
            raise BandwatchError("Drag out a stretch of the waterfall that is normal, first.")
        else:
            self._propose(f"everything in {source.name}", [source], None)

    def ask_for_recordings(self) -> None:
        self._workspace.required_model()
        names, _ = QFileDialog.getOpenFileNames(self._window, "Add recordings to normal")

        def opened(found: Opened) -> None:
            if not found.jobs or len(found.jobs) < len(names):
                raise BandwatchError("Not all of those can be read as they are. Open them first.")
            sources = [job.source for job in found.jobs]
            self._propose("everything in " + counted(len(sources), "recording"), sources, None)

        if names:
            request = Open(tuple(map(Path, names)), Overrides(), None)
            self._workspace.tasks.start(request, opened, title="Opening")

    def add_emitter(self, job: Job, events: Sequence[Event]) -> None:
        scan = job.latest_scan()
        verdicts = [(event, job.notes.review(event).verdict) for event in events]
        show = partial(self._show, "this signal", scan.model, job, verdicts)
        others = (each for each in self._workspace.jobs if each is not job and each.survey)
        check = tuple(each.latest_scan() for each in others if scan.model.fits(each.source))
        self._workspace.tasks.start(AddEmitter(scan, tuple(events), check), show, key="add")

    def undo(self) -> None:
        self._take_back()
        self._undoer.forget(self._take_back)

    def _take_back(self) -> None:
        if not self._steps or self._steps[-1].after is not self._workspace.model:
            raise BandwatchError(
                "Nothing has been added to this model since it was loaded. Detect > Models lists "
                "earlier revisions."
            )
        step = self._steps.pop()

        def restore() -> None:
            for event, verdict in step.verdicts:
                step.job.judge([event], verdict)
            step.job.revise(step.before)

        self._models.take_back(step.before)
        said = f"The model is back at revision {step.before.profile.revision}."
        self._workspace.tasks.save(restore, lambda _: self._follow(step.job, said))

    def _propose(self, what: str, sources: list[Source], span: tuple[int, int] | None) -> None:
        workspace, model = self._workspace, self._workspace.required_model()
        scanned = (job for job in workspace.jobs if job.survey and job.source.can_scan)
        request = AddToNormal(
            model,
            tuple(map(scannable, sources)),
            span,
            tuple(job.latest_scan() for job in scanned if model.fits(job.source)),
            tuple(workspace.settings.anomaly_labels),
        )
        show = partial(self._show, what, model, workspace.job, [])
        workspace.tasks.start(request, show, title="Preparing to add", key="add")

    def _show(
        self,
        what: str,
        before: Model,
        job: Job,
        verdicts: list[tuple[Event, Verdict]],
        proposal: Proposal,
    ) -> None:
        def accept() -> None:
            if self._workspace.model not in (before, job.model):
                raise BandwatchError("The model has changed since. Add it to normal again.")

            def revise() -> None:
                job.judge([event for event, _ in verdicts], Verdict.NORMAL)
                job.revise(proposal.model)

            self._steps.append(_Step(before, proposal.model, job, verdicts))
            self._models.adopt(proposal.model)
            said = (
                f"Added to normal: the model is now revision {proposal.model.profile.revision}. "
                "Undo takes it back."
            )
            self._workspace.tasks.save(revise, lambda _: self._follow(job, said))

        add = partial(self._undoer.do, f"adding {what} to normal", accept, self._take_back)
        jobs = {each.source.name: each for each in self._workspace.jobs}
        ProposalDialog(self._window, what, proposal, jobs, add).open()

    def _follow(self, job: Job, said: str) -> None:
        self._workspace.surveyed.emit()
        source, model = job.source, self._workspace.required_model()
        if (
            job is self._workspace.job
            and source.can_scan
            and not source.is_live
            and model.fits(source)
        ):
            self._scanner.scan()
        self._workspace.say(said)


class ProposalDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        what: str,
        proposal: Proposal,
        jobs: dict[str, Job],
        accept: Callable[[], None],
    ) -> None:
        """`jobs` are those that are open, by name, for their verdicts."""
        super().__init__(parent)
        self.setWindowTitle("Add to normal")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        confirmed, lines = list[str](), list[str]()
        for change in proposal.changes:
            job = jobs.get(change.name)
            for event in change.gone:
                is_confirmed = job and job.notes.review(event).verdict is Verdict.CONFIRMED
                (confirmed if is_confirmed else lines).append(proposal.describe(change, event))
        warning = f" You have confirmed {len(confirmed):,} of those that go." * bool(confirmed)
        self.summary = text_label(
            f"Add {what} to normal? {proposal.summary}{warning}"
            + " These go:" * bool(proposal.gone)
        )
        self.events = QListWidget()
        self.events.setWordWrap(True)
        self.events.addItems(
            [*(f"Confirmed: {each}" for each in confirmed), *lines][:_LISTED_EVENTS]
        )
        self.events.setVisible(bool(proposal.gone))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.add = buttons.addButton("Add to normal", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(accept)
        self.setLayout(column(self.summary, self.events, buttons, margin=12))
        self.setMinimumWidth(115 * self.fontMetrics().averageCharWidth())

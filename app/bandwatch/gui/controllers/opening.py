"""Choosing what to open, and asking what a file does not say of itself."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QFileDialog, QWidget

from bandwatch.anomaly.scan import Scan
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.requests import Open, ReadEvents
from bandwatch.gui.controllers.format_dialog import FormatDialog
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.job.opening import Opened, correct, demo_job, demo_sweep_job
from bandwatch.recordings import Overrides
from bandwatch.recordings.folders import SAMPLE_SUFFIXES
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.questions import Question
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.unpacking import COMPRESSED_SUFFIXES
from bandwatch.store.job_file import SUFFIX
from bandwatch.survey.survey import Survey

_PICTURE_MS = 250
_SUFFIXES = {*SAMPLE_SUFFIXES, *COMPRESSED_SUFFIXES, sigmf.META, SUFFIX} - {sigmf.DATA}
_PATTERNS = " ".join(f"*{suffix}" for suffix in sorted(_SUFFIXES))


class Opener:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace

    def ask_for_files(self) -> None:
        kinds = f"All files (*);;Recordings, by their names ({_PATTERNS})"
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open", self._last_folder(), kinds)
        self.open([Path(name) for name in names])

    def ask_for_folder(self) -> None:
        title = "Open a folder of recordings, or an earlier run"
        if name := QFileDialog.getExistingDirectory(self._window, title, self._last_folder()):
            self.open([Path(name)])

    def open_demo(self) -> None:
        self._workspace.open([demo_job()])

    def open_demo_sweep(self) -> None:
        self._workspace.open([demo_sweep_job()])
        self._workspace.say("This site is simulated. Click Train to learn it and see what changes.")

    def open(
        self,
        paths: Sequence[Path],
        given: Overrides | None = None,
        answers: Overrides | None = None,
    ) -> None:
        if paths:
            request = Open(tuple(paths), given or Overrides(), answers)
            show = partial(self._show, request)
            self._workspace.tasks.start(request, show, title="Opening", key="open")

    def correct_details(self) -> None:
        """Let the user overrule what the open file says of itself."""
        if not isinstance(recording := self._workspace.job.recording, Recording):
            raise BandwatchError("Only a recording of samples has such details. Open one first.")
        known = Overrides(
            recording.sample_rate_hz,
            recording.center_frequency_hz,
            str(recording.stored),
            recording.swap_iq,
            recording.channel,
        )

        def apply(answers: Overrides) -> None:
            path = recording.path
            self._workspace.tasks.save(partial(correct, path, answers), lambda _: self.open([path]))

        self._ask(Question(recording.path, known, recording.origins), apply)

    def _ask(self, question: Question, then: Callable[[Overrides], None]) -> None:
        dialog = FormatDialog(self._window, self._workspace, question)
        dialog.accepted.connect(lambda: then(dialog.answers()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _show(self, request: Open, opened: Opened) -> None:
        workspace = self._workspace
        if question := opened.question:
            again = partial(self.open, request.paths, request.given)
            self._ask(question, again)
        if opened.jobs:
            workspace.settings.remember(request.paths[0])
            if Path(workspace.settings.last_run).resolve() == request.paths[0].resolve():
                workspace.settings.last_run = ""
            workspace.open(opened.jobs)
        if opened.eventless:
            self._read_events(opened.jobs[0], opened.eventless)
        if opened.problems:
            first, *others = opened.problems
            workspace.fail(f"{first} {len(others)} more could not be opened." if others else first)

    def _read_events(self, job: Job, scan: Scan) -> None:
        def show(survey: Survey) -> None:
            job.survey = survey
            if job is self._workspace.job:
                self._workspace.announce()
                self._workspace.surveyed.emit()

        def read() -> None:
            if job is self._workspace.job:
                self._workspace.tasks.start(ReadEvents(job, scan), show, title="Reading events")

        # Grouping them would hold up the first picture.
        QTimer.singleShot(_PICTURE_MS if scan.is_condensed else 0, read)

    def _last_folder(self) -> str:
        recent = self._workspace.settings.recent
        return str(Path(recent[0]).parent) if recent else ""

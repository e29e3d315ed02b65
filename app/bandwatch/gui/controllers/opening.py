"""Opening recordings, sessions, earlier runs and the demo site."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QWidget

from bandwatch.errors import BandwatchError
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.background.worker import Channel
from bandwatch.gui.controllers.format_dialog import FormatDialog
from bandwatch.gui.document import Document, GrowingReadings
from bandwatch.gui.workspace import Workspace
from bandwatch.recordings import Overrides, open_recording
from bandwatch.recordings.annotating import save_answers
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.opening import MissingDetailError
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.session import SAMPLE_SUFFIXES, session_paths
from bandwatch.simulate.demo import demo_site
from bandwatch.store.job_file import SUFFIX, JobFile
from bandwatch.store.run import is_run, open_run, stored_scan
from bandwatch.survey.survey import Survey

_PATTERNS = " ".join(f"*{s}" for s in sorted(SAMPLE_SUFFIXES - {sigmf.DATA} | {sigmf.META, SUFFIX}))


@dataclass
class _Opened:
    documents: list[Document] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    question: MissingDetailError | None = None


class Opener:
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace

    def ask_for_files(self) -> None:
        kinds = f"Recordings ({_PATTERNS});;All files (*)"
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open", self._last_folder(), kinds)
        self.open([Path(name) for name in names])

    def ask_for_folder(self) -> None:
        title = "Open a folder of recordings, or an earlier run"
        if name := QFileDialog.getExistingDirectory(self._window, title, self._last_folder()):
            self.open([Path(name)])

    def open_demo(self) -> None:
        self._workspace.open([Document(demo_site())])

    def open(
        self,
        paths: Sequence[Path],
        given: Overrides | None = None,
        answers: Overrides | None = None,
    ) -> None:
        """`given` holds for every file, and `answers` for those that cannot do without."""
        if paths:
            job = Job(
                _load,
                (paths, given or Overrides(), answers),
                lambda opened: self._show(paths, given, opened),
                title="Opening",
                key="open",
            )
            self._workspace.jobs.start(Lane.THREAD, job)

    def correct_details(self) -> None:
        """Let the user overrule what the open file says of itself."""
        recording = self._workspace.source
        if not isinstance(recording, Recording):
            raise BandwatchError("Only a file's details can be changed. Open a recording first.")
        known = Overrides(
            recording.sample_rate_hz,
            recording.center_frequency_hz,
            str(recording.stored),
            recording.swap_iq,
            recording.channel,
        )

        def apply(answers: Overrides) -> None:
            job = Job(_correct, (recording.path, answers), lambda _: self.open([recording.path]))
            self._workspace.jobs.start(Lane.DISK, job)

        self._ask(recording.path, known, recording.origins, apply)

    def _ask(
        self,
        path: Path,
        known: Overrides,
        origins: dict[str, str],
        then: Callable[[Overrides], None],
    ) -> None:
        dialog = FormatDialog(self._window, self._workspace, path, known, origins)
        dialog.accepted.connect(lambda: then(dialog.answers()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _show(self, paths: Sequence[Path], given: Overrides | None, opened: _Opened) -> None:
        workspace = self._workspace
        if question := opened.question:
            self._ask(
                question.path,
                question.known,
                question.origins,
                lambda answers: self.open(paths, given, answers),
            )
            return
        if opened.documents:
            workspace.settings.remember(paths[0])
            workspace.open(opened.documents)
        if opened.problems:
            more = f" {len(opened.problems) - 1} more could not be opened." * (
                len(opened.problems) > 1
            )
            workspace.fail(opened.problems[0] + more)

    def _last_folder(self) -> str:
        return (
            str(Path(self._workspace.settings.recent[0]).parent)
            if self._workspace.settings.recent
            else ""
        )


def _load(
    channel: Channel, paths: Sequence[Path], given: Overrides, answers: Overrides | None
) -> _Opened:
    if is_run(paths[0]):
        survey, job = open_run(paths[0])
        return _Opened([_with_survey(Document(survey.scan.source, job, survey.notes), survey)])
    opened = _Opened()
    members = session_paths(
        path.with_suffix("") if path.suffix == SUFFIX else path for path in paths
    )
    for index, path in enumerate(members):
        channel.progress("Opening", index / len(members))
        try:
            opened.documents.append(_document(_open(path, given, answers)))
        except MissingDetailError as error:
            if answers is None:
                return _Opened(question=error)
            opened.problems.append(str(error))
        except BandwatchError as error:
            opened.problems.append(str(error))
    return opened


def _open(path: Path, given: Overrides, answers: Overrides | None) -> Recording:
    try:
        return open_recording(path, given)
    except MissingDetailError as error:
        if answers is None:
            raise
        known = {name: value for name, value in vars(answers).items() if value is not None}
        return _correct(None, path, replace(error.known, **known))


def _correct(channel: Channel | None, path: Path, answers: Overrides) -> Recording:
    recording = open_recording(path, answers)
    save_answers(recording, answers)
    return recording


def _document(recording: Recording) -> Document:
    job = JobFile.beside(recording.path)
    try:
        document, scan = Document(recording, job, job.notes()), stored_scan(recording, job)
    except BandwatchError as error:  # the samples are still worth seeing
        recording.notices.append(f"{error} Until then, verdicts and notes are not saved.")
        return Document(recording)
    return _with_survey(document, Survey(scan, document.notes)) if scan else document


def _with_survey(document: Document, survey: Survey) -> Document:
    document.model, document.readings = survey.scan.model, GrowingReadings(survey.scan.readings)
    document.survey, document.modulations = survey.prepared(), survey.modulations
    return document

"""Scanning what is open, following the threshold, and naming the emitters that are found."""

from functools import partial

from PyQt6.QtCore import QObject

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.scores import FrameScores, GrowingScores
from bandwatch.gui.background.requests import (
    FindUnnamed,
    GroupEvents,
    MakeEvents,
    NameEvent,
    Save,
    Score,
)
from bandwatch.gui.widgets.basic import throttled
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.job.scanning import scannable
from bandwatch.survey.survey import Survey

_HIGHEST_THRESHOLD = 60


class Scanner(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._tasks = workspace, workspace.tasks
        self._apply_threshold = throttled(self, 120, self._follow_threshold)
        self._is_naming = False
        self._wants_names: Job | None = None  # that asked meanwhile
        workspace.opened.connect(self._take_saved_threshold)
        workspace.surveyed.connect(lambda: self.name_next(workspace.job))

    def scan(self) -> None:
        workspace = self._workspace
        source, (model, _) = scannable(workspace.source), workspace.checks_for(workspace.job)
        model.check(source)
        others = [job for job in workspace.jobs if job is not workspace.job]
        self._scan([workspace.job, *others])

    def set_sensitivity(self, false_events_per_hour: float) -> None:
        self._workspace.false_events_per_hour = false_events_per_hour
        self._workspace.scored.emit()
        self._apply_threshold()

    def set_threshold(self, threshold: float) -> None:
        if model := self._workspace.job.model:
            allowed = min(max(threshold, 0), _HIGHEST_THRESHOLD)
            self.set_sensitivity(model.false_events_per_hour(allowed))

    def survey(self, job: Job, request: MakeEvents | GroupEvents, *, tell: bool = False) -> None:
        """Group a job's events off the GUI thread and show them; with `tell`, the notices too."""
        workspace, scores = self._workspace, job.scores

        def done(survey: Survey) -> None:
            if job.scores is not scores:  # another scan has begun since
                return
            job.survey = survey
            self._tasks.save(partial(job.write_scan, survey.scan))
            # The demo, which is looped, has a welcome in the banner.
            if tell and survey.scan.notices and not job.source.is_looped:
                workspace.say(" ".join(survey.scan.notices))
            if job in workspace.jobs:
                workspace.surveyed.emit()
            self.name_next(job)

        self._tasks.start(request, done, key=f"survey {id(job)}")

    def is_surveying(self, job: Job) -> bool:
        return self._tasks.is_busy(f"survey {id(job)}")

    def name_next(self, job: Job) -> None:
        """One emitter of its session at a time, so that the user's questions never wait long."""
        workspace = self._workspace
        surveys = workspace.surveys if job in workspace.jobs else {job: job.survey}
        if self._is_naming or job.survey is None:
            self._wants_names = job if self._is_naming else None
            return

        def name(found: tuple[Survey, Event] | None) -> None:
            if found is None:
                self._is_naming, wanting, self._wants_names = False, self._wants_names, None
                if wanting:
                    self.name_next(wanting)
                return
            owner, event = next(each for each, own in surveys.items() if own is found[0]), found[1]

            def keep(name: str) -> None:
                self._tasks.start(Save(partial(owner.keep_modulation, event, name)), on_end=go_on)

            self._tasks.start(NameEvent(owner.source, event), keep, on_error=lambda _: keep(""))

        def go_on() -> None:
            self._is_naming = False
            workspace.surveyed.emit()
            if job.source.is_live:  # whose samples will not wait until it is on show again
                self.name_next(job)

        self._is_naming = True
        request = FindUnnamed(tuple(filter(None, surveys.values())))
        self._tasks.start(request, name, on_error=lambda _: name(None))

    def _scan(self, jobs: list[Job]) -> None:
        job, workspace, growing = jobs[0], self._workspace, GrowingScores()
        model, limit = workspace.checks_for(job)

        def add(scores: FrameScores) -> None:
            if job.scores is not growing:  # the last scan stays until this one has results
                job.begin_scan(model, growing, limit)
                workspace.surveyed.emit()
            growing.add(scores)
            workspace.scored.emit()

        def go_on() -> None:
            if jobs[1:]:
                self._scan(jobs[1:])

        def done(_: None) -> None:
            self._make_events(job, tell=True)
            go_on()

        def failed(message: str) -> None:
            workspace.fail(message)
            go_on()

        request, title = Score(job.source, model, limit), "Preparing to scan"
        self._tasks.start(request, done, on_part=add, on_error=failed, title=title, key="scan")

    def _make_events(self, job: Job, *, tell: bool = False) -> None:
        if model := job.model:
            threshold = model.threshold_for(self._workspace.false_events_per_hour)
            request = MakeEvents(
                job.source, model, job.scores.snapshot(), threshold, job.limit, job.notes
            )
            self.survey(job, request, tell=tell)

    def _follow_threshold(self) -> None:
        for job in self._workspace.jobs:
            if job.source.is_live:
                self._tasks.save(partial(job.steer, self._workspace.false_events_per_hour))
            elif job.survey and job.source.can_scan:
                self._make_events(job)

    def _take_saved_threshold(self) -> None:
        if survey := self._workspace.job.survey:
            scan = survey.scan
            self._workspace.false_events_per_hour = scan.model.false_events_per_hour(scan.threshold)

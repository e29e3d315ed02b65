"""Writing the report and its tables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bandwatch.errors import BandwatchError
from bandwatch.job.job import Job
from bandwatch.job.naming import name_emitters
from bandwatch.job.opening import open_scanned
from bandwatch.progress import Progress, silent
from bandwatch.recordings.formats.signatures import read_head
from bandwatch.recordings.outputs import check_outputs
from bandwatch.recordings.sidecar import shown
from bandwatch.reports.tables import (
    EVENT_COLUMNS,
    FRAME_COLUMNS,
    check_events_name,
    write_events,
    write_frames,
)
from bandwatch.sources.labels import ANOMALY
from bandwatch.survey.notes import Details
from bandwatch.survey.survey import Survey

_KNOWN_BY_COLUMNS = 16  # which every release has written


def check_report_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm", ".pdf"):
        raise BandwatchError(
            f"A report is HTML or PDF. Name it {path.stem}.html or {path.stem}.pdf."
        )


def report_outputs(path: Path, events_path: Path | None = None) -> list[Path]:
    """The report and its table of events."""
    check_report_name(path)
    return [path, events_path or _beside(path, "events", EVENT_COLUMNS)]


def report(
    surveys: Sequence[Survey],
    path: Path | str,
    events_path: Path | str | None = None,
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
    unscanned: Sequence[str] = (),
) -> None:
    """Write HTML, or PDF if the name ends so, and every event to a table beside it.

    `unscanned` names the recordings of the session that the report has to leave out.
    """
    from bandwatch.reports.report import write_report

    path, table = report_outputs(Path(path), Path(events_path) if events_path else None)
    check_outputs([path, table])
    if not surveys:
        raise BandwatchError("There is nothing to report on. Give a list of surveys.")
    check_events_name(table, len(surveys))
    name_emitters(surveys, progress)
    write_report(surveys, path, shown(table.name), anomaly_labels, progress, unscanned)
    if events_path or table.exists() or any(survey.events for survey in surveys):
        write_events(surveys, table)


@dataclass(frozen=True)
class Findings:
    """What a session's jobs have to export, in a form that another process can take."""

    surveys: tuple[Survey, ...]
    runs: tuple[Path, ...]  # of radios, whose history has moved on: pictures come from the clips
    unscanned: tuple[str, ...]

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> Self:
        if not any(job.survey for job in jobs):
            raise BandwatchError(
                "There is nothing to export yet. Click Train, or Scan if you have a model."
            )
        return cls(
            tuple(job.survey for job in jobs if job.survey and not job.source.is_live),
            tuple(job.file.path for job in jobs if job.file and job.source.is_live),
            tuple(job.source.name for job in jobs if not job.survey),
        )

    def write_events(self, path: Path) -> None:
        write_events(self._all_surveys(), path)

    def write_report(
        self, path: Path, details: Details, anomaly_labels: Collection[str], progress: Progress
    ) -> None:
        """With its events and each frame's scores beside it."""
        surveys, frames = self._all_surveys(), _beside(path, "frames", FRAME_COLUMNS)
        check_outputs([frames])
        for survey in surveys:
            survey.notes.details = details.calibrated_as(survey.notes.details)
        report(surveys, path, None, anomaly_labels, progress, self.unscanned)
        write_frames([survey.scan for survey in surveys], frames)

    def _all_surveys(self) -> list[Survey]:
        reopened = (open_scanned(path).survey for path in self.runs)
        return [*self.surveys, *filter(None, reopened)]


def _beside(report_path: Path, table: str, columns: Sequence[str]) -> Path:
    """Nobody chose this name, so it replaces only an earlier table of its kind."""
    path = report_path.with_name(f"{report_path.stem}-{table}.csv")
    start = ",".join(columns[:_KNOWN_BY_COLUMNS]).encode()
    if path.is_file() and not read_head(path).startswith(start):
        raise BandwatchError(
            f"The report's table would replace {path.name}, which is something else. Give the "
            "report another name."
        )
    return path

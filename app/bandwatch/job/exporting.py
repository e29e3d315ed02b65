"""Writing the report and its tables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bandwatch.errors import BandwatchError
from bandwatch.job.job import Job
from bandwatch.job.naming import name_emitters
from bandwatch.job.opening import reopen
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
from bandwatch.sources.source import Source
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
) -> list[str]:
    """Write HTML, or PDF if the name ends so, and every event to a table beside it.

    `unscanned` names the recordings of the session that the report has to leave out. It gives
    any notices, such as of a font that is missing.
    """
    from bandwatch.reports.content import Report
    from bandwatch.reports.report import write_blocks

    path, table = report_outputs(Path(path), Path(events_path) if events_path else None)
    check_outputs([path, table])
    if not surveys:
        raise BandwatchError("There is nothing to report on. Give a list of surveys.")
    check_events_name(table, len(surveys))
    name_emitters(surveys, progress)
    content = Report(surveys, anomaly_labels, shown(table.name), unscanned)
    notices = write_blocks(content.blocks(progress), path)
    if events_path or table.exists() or any(survey.events for survey in surveys):
        write_events(surveys, table)
    return notices


def report_measurements(
    sources: Sequence[Source],
    path: Path | str,
    details: Details | None = None,
    progress: Progress = silent,
) -> list[str]:
    """With no model: of what is labelled "measurement", or else of each one's strongest signal."""
    from bandwatch.reports.measurements import unscanned_report
    from bandwatch.reports.report import write_blocks

    check_report_name(path := Path(path))
    check_outputs([path], [source.path for source in sources])
    if not sources:
        raise BandwatchError("There is nothing to report on. Give a list of recordings.")
    return write_blocks(unscanned_report(sources, details or Details(), progress), path)


@dataclass(frozen=True)
class Findings:
    """What a session's jobs have to export, in a form that another process can take."""

    surveys: tuple[Survey, ...]
    runs: tuple[Path, ...]  # of radios, whose history has moved on: pictures come from the clips
    unscanned: tuple[Source, ...]

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> Self:
        return cls(
            tuple(job.survey for job in jobs if job.survey and not job.source.is_live),
            tuple(job.file.path for job in jobs if job.file and job.source.is_live),
            tuple(job.source for job in jobs if not job.survey),
        )

    def require_events(self) -> None:
        if not (self.surveys or self.runs):
            raise BandwatchError(
                "There are no events yet. Click Train, or Scan if you have a model."
            )

    def write_events(self, path: Path) -> None:
        write_events(self._all_surveys(), path)

    def write_report(
        self, path: Path, details: Details, anomaly_labels: Collection[str], progress: Progress
    ) -> list[str]:
        """With its events and each frame's scores beside it, if anything was scanned."""
        if not (self.surveys or self.runs):
            return report_measurements(self.unscanned, path, details, progress)
        surveys, frames = self._all_surveys(), _beside(path, "frames", FRAME_COLUMNS)
        check_outputs([frames])
        for survey in surveys:
            survey.notes.details = details.calibrated_as(survey.notes.details)
        left_out = [source.name for source in self.unscanned]
        notices = report(surveys, path, None, anomaly_labels, progress, left_out)
        write_frames([survey.scan for survey in surveys], frames)
        return notices

    def _all_surveys(self) -> list[Survey]:
        return [*self.surveys, *map(reopen, self.runs)]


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

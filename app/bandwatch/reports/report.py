"""Writing a report."""

from collections.abc import Collection, Sequence
from pathlib import Path

import matplotlib

from bandwatch.files import replacing
from bandwatch.progress import Progress, silent
from bandwatch.reports import figures, html, pdf, tables
from bandwatch.reports.content import Report
from bandwatch.sources.labels import ANOMALY
from bandwatch.survey.survey import Survey


def write_report(
    surveys: Sequence[Survey],
    path: Path,
    events_path: Path | None = None,
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
    unscanned: Sequence[str] = (),
) -> None:
    """PDF if the name ends so, else HTML. Any events go in full into a table beside it."""
    if events_path is None and any(survey.events for survey in surveys):
        events_path = path.with_name(f"{path.stem}-events.csv")
    report = Report(surveys, anomaly_labels, events_path.name if events_path else "", unscanned)
    with matplotlib.rc_context(figures.STYLE):  # type: ignore[arg-type]
        blocks = list(report.blocks(progress))
    content = (pdf if path.suffix.lower() == ".pdf" else html).render(blocks)
    with replacing(path) as draft:
        draft.write_bytes(content)
    if events_path:
        tables.write_events(surveys, events_path)

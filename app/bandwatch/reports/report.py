"""Writing a report."""

from collections.abc import Collection, Sequence
from pathlib import Path

import matplotlib

from bandwatch.files import replacing
from bandwatch.progress import Progress, silent
from bandwatch.reports import figures, html, pdf
from bandwatch.reports.content import Report
from bandwatch.sources.labels import ANOMALY
from bandwatch.survey.survey import Survey


def write_report(
    surveys: Sequence[Survey],
    path: Path,
    table_name: str,
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
    unscanned: Sequence[str] = (),
) -> None:
    """PDF if the name ends so, else HTML. It refers to `table_name` for the events in full."""
    report = Report(surveys, anomaly_labels, table_name, unscanned)
    with matplotlib.rc_context(figures.STYLE):  # type: ignore[arg-type]
        blocks = list(report.blocks(progress))
    content = (pdf if path.suffix.lower() == ".pdf" else html).render(blocks)
    with replacing(path) as draft:
        draft.write_bytes(content)

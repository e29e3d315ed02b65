"""Writing a report."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import matplotlib

from bandwatch.files import replacing
from bandwatch.progress import Progress, silent
from bandwatch.reports import drawing, html, pdf
from bandwatch.reports.content import Report
from bandwatch.reports.document import Element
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
    """It refers to `table_name` for the events in full."""
    write_blocks(Report(surveys, anomaly_labels, table_name, unscanned).blocks(progress), path)


def write_blocks(drawn: Iterator[Element], path: Path) -> None:
    """PDF if the name ends so, else HTML. Their pictures are drawn as they are taken."""
    with matplotlib.rc_context(drawing.STYLE):  # type: ignore[arg-type]
        blocks = list(drawn)
    content = (pdf if path.suffix.lower() == ".pdf" else html).render(blocks)
    with replacing(path) as draft:
        draft.write_bytes(content)

"""The command that compares before and after."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import Csv, Reading, Reporting, Seconds, Start

_Side = Annotated[Path, typer.Argument(help="A recording, a sweep log or a run's folder.")]
_LISTED_UNDECIDED = 5


def compare(
    before: _Side,
    after: _Side,
    csv: Csv = None,
    report: Annotated[Path | None, typer.Option(help="Where to write it: .html or .pdf.")] = None,
    before_start: Start = 0,
    before_duration: Seconds = None,
    after_start: Start = 0,
    after_duration: Seconds = None,
    *,
    reporting: Reporting,
    reading: Reading,
) -> None:
    """List what is new, gone, stronger or weaker, and how the floor moved. It needs no model."""
    from bandwatch.job import comparing
    from bandwatch.job.exporting import check_report_name
    from bandwatch.reports.tables import write_changes

    if report:
        check_report_name(report)
    check_outputs([csv, report], [before, after])
    with progress_bar() as progress:
        earlier, later = (
            comparing.stretch(
                *place,
                overrides=reading.overrides(),
                calibration_db=reporting.calibration,
                progress=progress,
            )
            for place in (
                (before, before_start, before_duration),
                (after, after_start, after_duration),
            )
        )
        comparison = comparing.compare(earlier, later, progress)
    notify(comparison.notices)
    print(comparison.verdict, comparison.basis, sep="\n")
    for change in (*comparison.changes, *comparison.undecided[:_LISTED_UNDECIDED]):
        print(comparison.describe(change))
    if csv:
        write_changes(comparison, csv)
    if report:
        notify(comparing.report_comparison(comparison, report, reporting.details()), report.name)

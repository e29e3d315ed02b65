"""Comparing two recordings, runs, sweep logs or stretches of them, and writing the result."""

from dataclasses import replace
from pathlib import Path

from bandwatch.analysis.comparison.comparison import Comparison, compare_stretches
from bandwatch.analysis.comparison.sides import Stretch
from bandwatch.analysis.spectrum import sample_range
from bandwatch.job.exporting import check_report_name
from bandwatch.job.opening import open_with_levels
from bandwatch.progress import Progress, silent
from bandwatch.recordings import Overrides
from bandwatch.recordings.outputs import check_outputs
from bandwatch.sources.source import Source
from bandwatch.survey.notes import Details

Comparable = Stretch | Source | Path | str


def stretch(
    given: Comparable,
    start_s: float = 0,
    duration_s: float | None = None,
    *,
    overrides: Overrides | None = None,
    calibration_db: float | None = None,
    progress: Progress = silent,
) -> Stretch:
    """Of a source, or of the recording, sweep log or run at a path."""
    if isinstance(given, Stretch):
        return given
    if isinstance(given, Source):
        source, levels = given, Details(calibration_db=calibration_db).levels(given)
    else:
        overrides = overrides or Overrides()
        source, levels = open_with_levels(Path(given), overrides, progress, calibration_db)
    return Stretch(source, sample_range(source, start_s, duration_s), levels)


def compare(before: Comparable, after: Comparable, progress: Progress = silent) -> Comparison:
    """What is new, gone, stronger or weaker, beyond what each side's own variation explains."""
    sides = [stretch(each, progress=progress) for each in (before, after)]
    comparison = compare_stretches(sides[0], sides[1], progress)
    own = [f"{side.source.name}: {notice}" for side in sides for notice in side.source.notices]
    return replace(comparison, notices=[*comparison.notices, *dict.fromkeys(own)])


def report_comparison(
    comparison: Comparison, path: Path | str, details: Details | None = None
) -> list[str]:
    """HTML, or PDF if the name ends so. It gives any notices, such as of a missing font."""
    from bandwatch.reports.before_after import before_and_after
    from bandwatch.reports.report import write_blocks

    check_report_name(path := Path(path))
    check_outputs([path])
    return write_blocks(before_and_after(comparison, details or Details()), path)

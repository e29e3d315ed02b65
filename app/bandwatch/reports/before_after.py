"""The before-and-after report."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from bandwatch.analysis.comparison.change import Change, What
from bandwatch.analysis.comparison.comparison import Comparison
from bandwatch.analysis.comparison.sides import Side
from bandwatch.analysis.trends import with_breaks
from bandwatch.analysis.waterfall import shrink
from bandwatch.dsp.block import decibels
from bandwatch.reports.document import Element, Facts, Heading, Picture, Table, Text
from bandwatch.reports.drawing import BLUE, GREEN, GREY, ORANGE, RED, frequency_axis, png
from bandwatch.reports.wording import MOST_NOTICES, job_facts, written_by
from bandwatch.survey.notes import Details
from bandwatch.units import format_hz, format_seconds, format_utc

_LISTED, _LISTED_UNDECIDED, _MOST_POINTS = 200, 20, 2000
_METHOD = (
    "Each side is cut into blocks of time. A signal is listed only if its level differs by more "
    "than it varies from block to block on either side, so ordinary traffic that comes and goes is "
    "not. A steady signal is given by its usual level, and an intermittent one by its highest. "
    "Nothing is claimed of other times or other frequencies."
)


def before_and_after(comparison: Comparison, details: Details) -> Iterator[Element]:
    sides = comparison.sides
    yield Heading("Before and after" + f": {details.site}" * bool(details.site), 1)
    yield Text(comparison.verdict, is_lead=True)
    yield Text(comparison.basis)
    yield from map(Text, comparison.notices[:MOST_NOTICES])
    yield Picture(
        _traces(comparison),
        "Mean and highest levels on each side, and the difference of the means. Green "
        "marks a signal that has gone or is weaker, and red one that is new or stronger.",
    )
    if comparison.changes:
        yield Heading("Changes")
        yield from _table(comparison, comparison.changes, _LISTED)
    if comparison.undecided:
        yield Heading("Undecided")
        yield Text(
            "These were heard on one side only, but so few times that it may be chance. Observe "
            "for longer to be sure of them."
        )
        yield from _table(comparison, comparison.undecided, _LISTED_UNDECIDED)
    yield Heading("Job and method")
    facts = {"Before": _described(sides.before), "After": _described(sides.after)}
    yield Facts(job_facts(details) | facts | {"Written by": written_by()})
    yield Text(_METHOD)


def _described(side: Side) -> str:
    source, samples, gain_db = side.stretch.source, side.stretch.samples, side.stretch.gain_db
    began, ended = source.time_at(samples.start), source.time_at(samples.stop - 1)
    when = (
        f"{format_utc(began)} to {format_utc(ended)}"
        if began and ended
        else f"from {format_seconds(source.place_s(samples.start))} in"
    )
    gain = "gain not recorded" if gain_db is None else f"gain {gain_db:g} dB"
    parts = f"{format_seconds(side.observed_s)} observed, {when}", source.hardware, gain
    return f"{source.name}: {'; '.join(filter(None, parts))}"


def _table(comparison: Comparison, changes: Sequence[Change], most: int) -> Iterator[Element]:
    largest, unit = (
        sorted(changes, key=lambda each: -abs(each.change_db))[:most],
        comparison.sides.unit,
    )
    rows = [
        [
            each.change,
            comparison.frequency(each.center_hz),
            format_hz(each.bandwidth_hz, digits=3),
            each.what,
            *(f"{db:.1f} {unit}" for db in (each.before_db, each.after_db)),
            f"{each.change_db:+.1f} dB",
        ]
        for each in largest
    ]
    header = ["Change", "Frequency", "Width", "What", "Before", "After", "By"]
    yield Table(header, rows, [1, 1.4, 1, 1.3, 1.2, 1.2, 1])
    if len(changes) > most:
        yield Text(f"These are the {most} largest of {len(changes):,}.")


def _traces(comparison: Comparison) -> bytes:
    sides, figure = comparison.sides, Figure(figsize=(9, 4.8), layout="constrained")
    traces, difference = figure.subplots(2, sharex=True, height_ratios=(2.2, 1))
    scale, label = frequency_axis(sides.frequencies_hz, sides.before.stretch.tuned_hz)
    factor = -(-len(sides.frequencies_hz) // _MOST_POINTS)
    across, means_db = sides.frequencies_hz[::factor] / scale, []
    for name, side, colour in (("Before", sides.before, ORANGE), ("After", sides.after, BLUE)):
        means_db.append(decibels(shrink(side.mean_power, factor, 0)))
        peak_db = decibels(shrink(side.peak_power, factor, 0))
        traces.plot(*with_breaks(across, means_db[-1]), colour, linewidth=0.8, label=name)
        traces.plot(
            *with_breaks(across, peak_db), colour, linewidth=0.5, alpha=0.35, label="highest"
        )
    difference.plot(*with_breaks(across, means_db[1] - means_db[0]), GREY, linewidth=0.8)
    least = 0.003 * np.ptp(across)
    for each in (each for each in comparison.changes[:_LISTED] if each.what is not What.FLOOR):
        colour = RED if each.is_rise else GREEN
        for axes in (traces, difference):
            low, high = np.divide(each.band_hz, scale)
            axes.axvspan(low - least, high + least, color=colour, alpha=0.15, linewidth=0)
    traces.set(ylabel=sides.unit, xmargin=0)
    traces.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 0.98))
    difference.set(xlabel=label, ylabel="After less before (dB)", xmargin=0)
    return png(figure)

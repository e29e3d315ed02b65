"""What a report says of a long watch: its trends, its occupancy and its emitters' times of day."""

from collections.abc import Iterator, Sequence
from datetime import UTC

import numpy as np
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

from bandwatch.analysis.trends import HOUR_S, Trends, trends, with_breaks
from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.dsp.measurements import BUSY_DB
from bandwatch.reports.document import Element, Heading, Picture
from bandwatch.reports.drawing import BLUE, GREY, UNOBSERVED, clock_axis, frequency_axis, png
from bandwatch.reports.wording import Wording
from bandwatch.survey.activity import Activity
from bandwatch.survey.survey import Survey, ranked_emitters
from bandwatch.units import format_hz

_LEAST_HOURS = 2  # for pictures that go by the hour
_MOST_EMITTERS = 12


def history(survey: Survey) -> Iterator[Element]:
    scan, wording = survey.scan, Wording([survey])
    is_long = scan.coverage.elapsed_s >= _LEAST_HOURS * HOUR_S and scan.period[0] is not None
    is_kept = scan.source.archive or (is_long and not scan.source.has_samples)
    if not (is_kept and scan.coverage.observed_s):
        return
    emitters = ranked_emitters([survey])[:_MOST_EMITTERS]
    found = trends(
        scan.source, scan.samples, emitters[0].clearest.band_hz if emitters else None, UTC
    )
    band = wording.band(found.band_hz)
    caption = f"The noise floor, and the level from {band}" + " (emitter 1)" * bool(emitters) + "."
    if is_long:
        caption += (
            f" Below, for each hour and {format_hz(np.diff(found.channels_hz)[0])} channel, the "
            f"share of the time that it stood {BUSY_DB} dB over the noise. Grey was not observed."
        )
    yield Heading("Over time")
    yield Picture(_trends(found, survey, by_hour=is_long), caption)
    if is_long and emitters:
        yield Picture(
            _activity(survey, emitters, wording),
            "When each emitter is on the air, against its own busiest hour. Grey was not observed.",
        )


def _trends(found: Trends, survey: Survey, *, by_hour: bool) -> bytes:
    figure, levels = Figure(figsize=(9, 3.4 + 3 * by_hour), layout="constrained"), survey.levels
    floor, band, *rest = figure.subplots(
        2 + by_hour, sharex=True, height_ratios=(1, 1, 2)[: 2 + by_hour]
    )
    for axes, values, colour, name in (
        (floor, found.floor_dbfs_hz, BLUE, "Noise floor"),
        (band, found.band_peak_dbfs, GREY, "Highest bin"),
        (band, found.band_dbfs, BLUE, "Mean power"),
    ):
        axes.plot(
            *with_breaks(found.times_s, levels.shift(values)), colour, linewidth=0.7, label=name
        )
        axes.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.94))
        axes.set_xmargin(0)
    low_db, high_db = floor.get_ylim()
    floor.set(ylabel=f"{levels.unit}/Hz", ylim=(low_db - 2, high_db + 2))
    band.set(ylabel=levels.unit)
    for axes in rest:
        scale, label = frequency_axis(
            found.channels_hz, survey.scan.model.tuning.center_frequency_hz
        )
        hours_s = found.first_hour_s + HOUR_S * np.arange(len(found.occupancy) + 1)
        mesh = axes.pcolormesh(
            hours_s,
            found.channels_hz / scale,
            100 * found.occupancy.T,
            norm=SymLogNorm(0.1, vmin=0, vmax=100),
            cmap="magma",
        )
        axes.set(ylabel=label, facecolor=UNOBSERVED)
        figure.colorbar(mesh, ax=axes, label="Occupancy (%)", pad=0.01, format="%g")
    clock_axis(figure.axes[1 + by_hour], found.times_s[0], found.times_s[-1] + 1e-3)
    return png(figure)


def _activity(survey: Survey, emitters: Sequence[Emitter], wording: Wording) -> bytes:
    activity = Activity(survey.scan, UTC)
    shares = np.array([activity.of(emitter.events)[1] for emitter in emitters])
    figure = Figure(figsize=(9, 0.8 + 0.22 * len(emitters)), layout="constrained")
    axes = figure.subplots()
    busiest = np.fmax.reduce(shares, axis=1, keepdims=True, initial=1e-12)
    axes.pcolormesh(shares / busiest, cmap="Blues", vmin=0, vmax=1, edgecolors="w", linewidth=0.5)
    names = [f"{n}. {wording.frequency(e.centers_hz[0])}" for n, e in enumerate(emitters, 1)]
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xticks=range(0, 25, 2), xlabel="Hour of the day (UTC)", facecolor="#b8bec7")
    axes.invert_yaxis()
    return png(figure)

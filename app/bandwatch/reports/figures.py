"""The report's pictures. Time runs across and frequency up, to suit a page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bandwatch.analysis.time_scale import TimeScale
from bandwatch.analysis.waterfall import shrink, sketch
from bandwatch.anomaly.evaluation import SCORE_TITLES, Evaluation
from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.block import decibels
from bandwatch.reports.drawing import (
    BLUE,
    BOX,
    GREEN,
    GREY,
    ORANGE,
    RED,
    draw_lapses,
    draw_waterfall,
    drawn_spectra,
    frequency_axis,
    png,
    swept,
    time_axis,
)
from bandwatch.survey.modulation import Modulation
from bandwatch.survey.survey import Survey
from bandwatch.units import hertz_unit

_MOST_BOXES, _OVERVIEW_ROWS, _SCORE_POINTS = 1000, 900, 1800


def overview(survey: Survey) -> tuple[bytes, bool]:
    """The waterfall, the scores and the spectrum; and whether every sample went into them."""
    scan, levels = survey.scan, survey.levels
    source, tuning = scan.source, scan.model.tuning
    spectra = drawn_spectra(source, tuning.geometry.resolution, scan.samples)
    samples, axis = scan.samples, TimeScale(source, scan.samples, scan.lapses)
    rows, row_samples, is_complete = sketch(spectra, samples, _OVERVIEW_ROWS)
    middles = samples.start + (np.arange(len(rows.mean)) + 0.5) * row_samples
    elsewhere = [not tuning.fits(source, source.segment_at(int(middle))) for middle in middles]
    rows.mean[elsewhere] = rows.peak[elsewhere] = np.nan
    peak = axis.spread(rows.peak, samples.start, row_samples)
    peak = shrink(peak, -(-len(peak) // _OVERVIEW_ROWS), 0)

    figure = Figure(figsize=(9, 5.6), layout="constrained")
    heights = 5, 1.6 if scan.model.is_learned else 0.01, 2.4
    waterfall, scores, spectrum = figure.subplots(3, height_ratios=heights)
    frequencies_hz = (tuning.center_frequency_hz or 0) + spectra.offsets_hz
    scale, label = frequency_axis(frequencies_hz, tuning.center_frequency_hz)
    image = draw_waterfall(
        waterfall, levels.shift(decibels(peak)), (0, axis.length), frequencies_hz / scale
    )
    figure.colorbar(image, ax=waterfall, label=levels.unit, pad=0.01, aspect=30)
    waterfall.set(ylabel=label)
    boxed = survey.events if len(survey.events) <= _MOST_BOXES else []  # more would hide the rest
    boxed = boxed or [each.clearest for each in survey.emitters[:_MOST_BOXES]]
    times_s = [(axis.position(e.start), axis.position(e.stop, ending=True)) for e in boxed]
    draw_boxes(waterfall, boxed, times_s, scale)

    factor = -(-len(scan.frames) // _SCORE_POINTS)
    scores.plot(
        axis.position(scan.frames["start"][::factor]),
        shrink(scan.frames["score"], factor, 0),
        color=BLUE,
        linewidth=0.7,
        drawstyle="steps-post",
    )
    scores.axhline(scan.threshold, color=ORANGE, linestyle="--", linewidth=0.8)
    scores.set(ylabel="Score")
    for axes in (waterfall, scores):
        draw_lapses(axes, scan.lapses, axis)
        time_axis(axes, scan, axis)
    if scan.model.is_learned:
        waterfall.set_xlabel("")
    scores.set_ylim(bottom=0)

    seen = np.isfinite(rows.mean[:, 0])
    traces = []
    if scan.model.is_learned:
        traces.append(("Normal floor", decibels(scan.model.normal_power(spectra)), GREEN))
    else:
        scores.remove()
    if scan.limit:
        limit_db = scan.limit.levels_in(frequencies_hz)
        traces.append(("Limit", np.where(limit_db < np.inf, limit_db, np.nan), RED))
    if seen.any():
        traces[:0] = [
            ("Peak", decibels(rows.peak[seen].max(0)), GREY),
            ("Mean", decibels(rows.mean[seen].mean(0)), BLUE),
        ]
    for name, trace_dbfs, colour in traces:
        spectrum.plot(
            frequencies_hz / scale,
            levels.shift(swept(trace_dbfs)),
            color=colour,
            linewidth=0.8,
            label=name,
        )
    spectrum.set(xlabel=label, ylabel=levels.unit, xmargin=0)
    spectrum.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 0.97))
    return png(figure), is_complete


def roc(evaluation: Evaluation) -> bytes:
    figure = Figure(figsize=(9, 3.2))
    axes = figure.add_axes((0.07, 0.15, 0.5, 0.81))
    for (name, curve), colour in zip(evaluation.rocs.items(), (BLUE, GREEN, GREY), strict=True):
        axes.plot(
            *curve.outline(),
            color=colour,
            label=f"{SCORE_TITLES[name]}: AUC {curve.auc:.3f}",
        )
    axes.plot(
        *evaluation.rocs["score"].point(evaluation.threshold), "o", color=ORANGE, label="Threshold"
    )
    axes.set(xlabel="Share of normal frames flagged", ylabel="Share of anomalous frames flagged")
    axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    return png(figure)


def draw_boxes(
    axes: Axes, events: Sequence[Event], times_s: Sequence[tuple[Any, Any]], scale: float
) -> None:
    pad = 0.012 * np.ptp(axes.get_ylim())  # so that a box does not cover a thin carrier
    boxes = [
        Rectangle(
            (start_s, e.band_hz[0] / scale - pad),
            stop_s - start_s,
            e.bandwidth_hz / scale + 2 * pad,
        )
        for e, (start_s, stop_s) in zip(events, times_s, strict=True)
    ]
    axes.add_collection(
        PatchCollection(boxes, facecolor="none", edgecolor=BOX, linewidth=1), autolim=False
    )


def draw_plane(axes: Axes, modulation: Modulation) -> None:
    plane = modulation.plane
    scale, unit = hertz_unit(float(np.abs(plane.alpha_hz).max()))
    extent = np.array([*plane.frequency_hz, *plane.alpha_hz]) / scale
    image = shrink(plane.image, -(-len(plane.image) // 200), 0)
    axes.imshow(
        image, "magma", origin="lower", aspect="auto", extent=tuple(extent), interpolation="nearest"
    )
    path = []
    for number, glimpse in enumerate(modulation.search.glimpses, 1):
        (left, right), (low, high) = np.divide([glimpse.frequency_hz, glimpse.alpha_hz], scale)
        style = "-" if glimpse.conjugate == modulation.conjugate else ":"
        axes.add_patch(
            Rectangle(
                (left, low),
                right - left,
                high - low,
                fill=False,
                color="w",
                linewidth=0.7,
                linestyle=style,
            )
        )
        path.append((left + (right - left) * number / 6, high))
        axes.annotate(
            str(number),
            path[-1],
            color="w",
            fontsize=8,
            ha="center",
            va="top",
            xytext=(0, -2),
            textcoords="offset points",
        )
    axes.plot(*np.transpose(path), color="#56b4e9", linewidth=0.7)
    axes.set(
        title=f"{'Conjugate' if modulation.conjugate else 'Ordinary'} coherence, glimpses",
        xlabel=f"Offset ({unit})",
        ylabel=f"Cycle frequency ({unit})",
        xlim=extent[:2],
        ylim=extent[2:],
    )

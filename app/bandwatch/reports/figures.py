"""The report's pictures. Time runs across and frequency up, to suit a page."""

from collections.abc import Sequence
from functools import partial
from operator import add
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bandwatch.analysis.time_scale import TimeScale
from bandwatch.analysis.waterfall import shrink, sketch
from bandwatch.anomaly.evaluation import SCORE_TITLES, Evaluation
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.scores import FrameMaps
from bandwatch.dsp.block import decibels
from bandwatch.dsp.resolution import Resolution
from bandwatch.reports.drawing import (
    BLUE,
    BOX,
    GREEN,
    GREY,
    ORANGE,
    RED,
    clock_axis,
    draw_lapses,
    draw_waterfall,
    drawn_spectra,
    frequency_axis,
    png,
    swept,
    time_axis,
)
from bandwatch.sources.archived_spectra import shown_spectra
from bandwatch.survey.modulation import Modulation
from bandwatch.survey.survey import Survey
from bandwatch.units import hertz_unit

_MOST_BOXES, _OVERVIEW_ROWS, _SCORE_POINTS = 1000, 900, 1800
_CLOSE_UP_FRAMES, _CLOSE_UP_ROWS, _LEAST_REACH_BINS = 16, 160, 24
_LEAST_MARGIN, _ARCHIVED_MARGIN = 4, 32  # sweeps; and rows of an archive, which stand for a frame


def overview(survey: Survey) -> tuple[bytes, bool]:
    """The waterfall, the scores and the spectrum; and whether every sample went into them."""
    scan, levels = survey.scan, survey.levels
    source, tuning = scan.source, scan.model.tuning
    spectra = drawn_spectra(source, tuning.geometry.resolution)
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
    _draw_boxes(waterfall, boxed, times_s, scale)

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


def emitter(
    survey: Survey, event: Event, pictures: FrameMaps | None, modulation: Modulation | None
) -> bytes:
    source, tuning = survey.scan.source, survey.scan.model.tuning
    figure = Figure(figsize=(9, 2.7))
    close_up, attention, plane = figure.subplots(1, 3)
    figure.subplots_adjust(0.085, 0.17, 0.985, 0.9, wspace=0.42)
    frame, segment = tuning.geometry.frame_samples, source.segment_at(event.start)
    if source.archive and not source.holds(range(event.start, event.start + 1)):
        frame = _ARCHIVED_MARGIN * source.archive.row_samples  # it has no clip
    length = min(event.stop - event.start, _CLOSE_UP_FRAMES * frame)
    margin = max(length // 3, frame // 4, _LEAST_MARGIN)
    first, stop = (segment.start, segment.stop) if source.has_samples else (0, source.sample_count)
    shown = range(max(first, event.start - margin), min(stop, event.start + length + margin))
    spectra = shown_spectra(source, Resolution(tuning.geometry.fft_size))
    frequencies_hz = spectra.frequencies_hz(event.start)
    scale, label = frequency_axis(frequencies_hz, tuning.center_frequency_hz)
    reach_hz = max(event.bandwidth_hz, _LEAST_REACH_BINS * tuning.bin_hz)
    near = np.abs(frequencies_hz - event.center_hz) < 1.5 * reach_hz
    rows, row_samples, _ = sketch(spectra, shown, _CLOSE_UP_ROWS)
    start_s = survey.scan.start_s(event) if survey.scan.watched else source.elapsed_s(event.start)

    def seconds(sample: int) -> float:
        return start_s + source.elapsed_s(sample) - source.elapsed_s(event.start)

    # A sample is an instant, but a sweep lasts until the next.
    last_s = 0 if source.has_samples else 1 / source.sample_rate_hz
    times_s = seconds(shown.start), seconds(shown.stop - 1) + last_s
    draw_waterfall(
        close_up,
        decibels((rows.mean if source.holds(shown) else rows.peak)[:, near]),
        times_s,
        frequencies_hz[near] / scale,
    )
    _draw_boxes(close_up, [event], [(start_s, seconds(event.stop - 1) + last_s)], scale)
    close_up.set(title="Close-up", xlabel="Time (s)", ylabel=label, xlim=times_s)

    if not source.has_samples:
        during = rows.mean[(event.start - shown.start) // row_samples :]
        during, limit = during[: -(-length // row_samples), near], survey.scan.limit
        normal = survey.scan.model.normal_power(spectra)[near]
        if limit and event.reason is Reason.LIMIT:
            normal = 10 ** (limit.levels_at(frequencies_hz[near]) / 10)
        for name, power, colour in (
            (event.reason.yardstick.capitalize(), normal, GREEN),
            ("Then", np.nanmean(during, 0), BLUE),
        ):
            levels = survey.levels.shift(swept(decibels(power)))
            attention.plot(frequencies_hz[near] / scale, levels, colour, linewidth=0.8, label=name)
        attention.set(
            title=f"Against {event.reason.yardstick}",
            xlabel=label,
            ylabel=survey.levels.unit,
            xmargin=0,
        )
        attention.legend()
    elif pictures:
        times_s = seconds(pictures.start), seconds(pictures.start) + tuning.frame_s
        extent = *times_s, frequencies_hz[0] / scale, frequencies_hz[-1] / scale
        attention.imshow(
            pictures.weighted_attention.T,
            "magma",
            origin="lower",
            aspect="auto",
            extent=extent,
            vmin=0,
            vmax=1,
        )
        attention.set(title="Noise attention, clearest frame", xlabel="Time (s)", ylabel=label)
    if survey.scan.watched and (began := source.time_at(event.start)):
        origin_s = began.timestamp() - start_s
        for axes in (close_up, attention)[: 1 + bool(pictures and source.has_samples)]:
            first_s, last_s = np.add(axes.get_xlim(), origin_s)
            clock_axis(axes, first_s, last_s, partial(add, -origin_s), most=3)
    if modulation:
        draw_plane(plane, modulation)
    for axes, content in (
        (close_up, True),
        (attention, pictures or not source.has_samples),
        (plane, modulation),
    ):
        axes.locator_params("y" if survey.scan.watched else "both", nbins=4)
        axes.set_visible(bool(content))
    return png(figure)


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


def _draw_boxes(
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

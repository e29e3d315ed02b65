"""Levels, widths and modulations of chosen signals, which need no model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from bandwatch.analysis.channel_power import ChannelPower, measure_channel, wide_enough
from bandwatch.analysis.spectrum import MEASURING
from bandwatch.analysis.waterfall import shrink, sketch
from bandwatch.dsp.bands import Band, shifted, width
from bandwatch.dsp.block import decibels
from bandwatch.errors import BandwatchError
from bandwatch.progress import Progress
from bandwatch.reports import drawing
from bandwatch.reports.document import Element, Facts, Heading, Picture, Text
from bandwatch.reports.figures import draw_plane
from bandwatch.reports.wording import MOST_NOTICES, calibration, job_facts, written_by
from bandwatch.sources import labels
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source
from bandwatch.survey import modulation
from bandwatch.survey.notes import Details
from bandwatch.survey.suggesting import clues_of_signal, suggestions
from bandwatch.units import Levels, counted, format_frequency, format_hz, format_seconds, format_utc

_MOST_MEASUREMENTS, _MOST_OVERVIEWS, _OVERVIEW_ROWS = 100, 3, 600
_X_DB = 26
_SKIRTS = 1.5  # of the band that holds most of a signal's power

Chosen = tuple[Source, Levels]


def unscanned_report(
    sources: Sequence[Source], details: Details, progress: Progress
) -> Iterator[Element]:
    """Of what is labelled as a measurement, or else of each one's strongest signal."""
    first, chosen = sources[0], [(source, details.levels(source)) for source in sources]
    is_labelled = any(labels.measurements(source.labels) for source in sources)
    subject = "the chosen signals" if is_labelled else "the strongest signal"
    yield Heading("Spectrum measurements" + f": {details.site}" * bool(details.site), 1)
    yield Text(
        f"Measurements of {subject} in {counted(len(sources), 'recording')}. Nothing was compared "
        "with a model or a limit, so this report cannot say whether there was interference.",
        is_lead=True,
    )
    began = first.time_at(0)
    facts = {
        "Recording": first.name + f" and {len(sources) - 1} more" * (len(sources) > 1),
        "When": format_utc(began) if began else "not recorded",
        "Length": format_seconds(sum(source.duration_s for source in sources)),
        "Calibration": calibration(first, details),
        "Written by": written_by(),
    }
    yield Facts(job_facts(details) | facts)
    notices = [f"{source.name}: {notice}" for source in sources for notice in source.notices]
    yield from map(Text, notices[:MOST_NOTICES])
    for source, levels in chosen[:_MOST_OVERVIEWS]:
        yield Picture(_overview(source, levels), f"{source.name}: its waterfall and its spectrum.")
    yield from measurements(chosen, progress, or_strongest=not is_labelled)


def measurements(
    chosen: Sequence[Chosen], progress: Progress, *, or_strongest: bool = False
) -> Iterator[Element]:
    wanted = [
        (source, levels, label)
        for source, levels in chosen
        for label in [*labels.measurements(source.labels), *[None] * or_strongest]
    ]
    if wanted:
        yield Heading("Measurements")
    for number, (source, levels, label) in enumerate(wanted[:_MOST_MEASUREMENTS], 1):
        progress("Measuring", number / len(wanted))
        try:
            yield from list(_measurement(f"M{number}", source, levels, label or _strongest(source)))
        except BandwatchError as error:
            yield Text(f"M{number}, in {source.name}, could not be measured. {error}")
    if more := len(wanted[_MOST_MEASUREMENTS:]):
        yield Text(f"{more:,} more are left out.")


def _strongest(source: Source) -> Label:
    offsets_hz = None
    if source.has_samples and (found := modulation.identify(source)).bandwidth_hz:
        reach_hz = _SKIRTS * found.bandwidth_hz / 2
        offsets_hz = shifted(
            (-reach_hz, reach_hz), found.frequency_hz - source.segment_at(0).origin_hz
        )
    return Label(0, source.sample_count, labels.MEASUREMENT, offsets_hz)


def _measurement(number: str, source: Source, levels: Levels, label: Label) -> Iterator[Element]:
    samples, segment = range(label.start, label.stop), source.segment_at(label.start)
    band_hz = shifted(label.offsets_hz or source.span_hz, segment.origin_hz)
    channel = measure_channel(source, samples, wide := wide_enough(band_hz, source), x_db=_X_DB)
    time, spectrum, found = source.time_at(label.start), channel.spectrum, None
    when = format_utc(time) if time else f"{format_seconds(source.place_s(label.start))} in"
    length = format_seconds(len(samples) / source.sample_rate_hz)
    facts = {
        "Note": label.comment,
        "Of": f"{source.name}, from {when}, for {length}",
        "Band": f"{format_hz(width(wide), digits=4)}; RBW {format_hz(spectrum.rbw_hz, digits=3)}",
        **{k.replace("x dB", f"{_X_DB} dB"): v for k, v in channel.readings(levels).items()},
    }
    with suppress(BandwatchError):  # a sweep has no samples, and a glimpse needs a few thousand
        found = modulation.examine(source, modulation.Question(samples, band_hz))
        clues = clues_of_signal(found.identification, segment.center_frequency_hz is not None)
        facts["Modulation"] = found.identification.account
        facts["Likely source"] = "\n".join(suggestions(clues))
    name = label.text.strip()[len(labels.MEASUREMENT) :].strip(" :-") or "Signal"
    yield Heading(f"{number}. {name} at {format_frequency(sum(band_hz) / 2, spectrum.bin_hz)}", 3)
    yield Facts({name: value for name, value in facts.items() if value})
    yield from map(Text, spectrum.notices)
    picture = _picture(channel, wide, levels, segment.center_frequency_hz, found)
    yield Picture(picture, f"{number}: the band that was measured is shaded.")


def _picture(
    channel: ChannelPower,
    band_hz: Band,
    levels: Levels,
    center_hz: float | None,
    found: modulation.Modulation | None,
) -> bytes:
    figure, spectrum = Figure(figsize=(9, 2.5), layout="constrained"), channel.spectrum
    traces, power, *plane = figure.subplots(1, 2 + bool(found))
    scale, label = drawing.frequency_axis(spectrum.frequencies_hz, center_hz)
    near = np.abs(spectrum.frequencies_hz - sum(band_hz) / 2) < 1.5 * width(band_hz)
    for trace_db, colour in ((spectrum.max_dbfs, drawing.GREY), (spectrum.mean_dbfs, drawing.BLUE)):
        shown_db = levels.shift(drawing.swept(trace_db[near]))
        traces.plot(spectrum.frequencies_hz[near] / scale, shown_db, colour, linewidth=0.8)
    traces.axvspan(*np.divide(band_hz, scale), color=drawing.BLUE, alpha=0.1, linewidth=0)
    traces.set(title="Peak and mean", xlabel=label, ylabel=levels.unit, xmargin=0)
    power.plot(channel.times_s, levels.shift(channel.power_dbfs), drawing.BLUE, linewidth=0.7)
    power.set(title="Power in the band", xlabel="Time (s)", ylabel=levels.unit, xmargin=0)
    if found:
        draw_plane(plane[0], found)
    for axes in figure.axes:
        axes.locator_params(nbins=4)
    return drawing.png(figure)


def _overview(source: Source, levels: Levels) -> bytes:
    samples = range(source.sample_count)
    spectra = drawing.drawn_spectra(source, MEASURING, samples)
    rows, frequencies_hz = (
        sketch(spectra, samples, _OVERVIEW_ROWS).rows,
        spectra.frequencies_hz(0),
    )
    scale, label = drawing.frequency_axis(frequencies_hz, source.segment_at(0).center_frequency_hz)
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    waterfall, traces = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    peak_db = levels.shift(decibels(rows.peak))
    drawing.draw_waterfall(waterfall, peak_db, (0, source.duration_s), frequencies_hz / scale)
    waterfall.set(xlabel="Time from the start (s)", ylabel=label)
    if (is_seen := np.isfinite(rows.mean[:, 0])).any():
        highest, mean = shrink(rows.peak, len(rows.peak), 0)[0], rows.mean[is_seen].mean(axis=0)
        for power, colour in ((highest, drawing.GREY), (mean, drawing.BLUE)):
            shown_db = levels.shift(drawing.swept(decibels(power)))
            traces.plot(shown_db, frequencies_hz / scale, colour, linewidth=0.7)
    traces.set(xlabel=f"Peak and mean ({levels.unit})", ymargin=0)
    return drawing.png(figure)

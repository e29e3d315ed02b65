"""What a report says of where the receiver was, and where the transmitter is."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from bandwatch.analysis.locating.bearings import MOST_BEARINGS, Bearing, bearings_on
from bandwatch.analysis.locating.chart import Chart, Trail
from bandwatch.anomaly.scan import Scan
from bandwatch.errors import BandwatchError
from bandwatch.reports.document import Element, Heading, Picture, Text
from bandwatch.reports.drawing import BLUE, GREY, ORANGE, png
from bandwatch.survey.survey import Survey, ranked_emitters

_STILL_M = 20  # within which a receiver that stays put seems to wander


def place_of(survey: Survey) -> str:
    """Empty if the source has no fix."""
    chart = Chart(_trail(survey.scan))
    if not len(chart.places_deg):
        return ""
    across_m = _across_m(chart)
    moved = f", and moving over {across_m:,.0f} m" if across_m > _STILL_M else ""
    return f"{chart.ground.origin}{moved}"


def where(surveys: Sequence[Survey], most: int) -> Iterator[Element]:
    """Of so many recordings at most. The bearings on one signal are crossed once, from them all."""
    left = list(dict.fromkeys(each for survey in surveys for each in survey.notes.bearings))
    for survey in sorted(surveys, key=lambda each: not each.notes.bearings)[:most]:
        own = [each for each in bearings_on(survey.notes.bearings, None) if each in left]
        others = [each for each in left if own and each not in own]
        bearings = bearings_on(
            [*others, *own], next((b.band_hz for b in own[::-1] if b.band_hz), None)
        )
        left = [each for each in left if each not in bearings]
        yield from _where(survey, bearings[-MOST_BEARINGS:])


def _where(survey: Survey, bearings: list[Bearing]) -> Iterator[Element]:
    scan = survey.scan
    chart = Chart(_trail(scan), bearings)
    if not (chart.bearings or (len(chart.places_deg) and _across_m(chart) > _STILL_M)):
        return
    emitters = ranked_emitters([survey])
    bands_hz = [*(each.band_hz for each in bearings), *(e.clearest.band_hz for e in emitters[:1])]
    band_hz = next(filter(None, bands_hz), None)
    with suppress(BandwatchError):  # with nothing observed, there is still the track
        if len(chart.trail.times_s):
            trail = Trail.measured(scan.source, scan.samples, survey.track, band_hz, survey.levels)
            chart = Chart(trail, chart.bearings) if trail.is_placed.any() else chart
    yield Heading("Where")
    yield Text(" ".join(chart.findings))
    listed = f" Bearings: {'; '.join(map(str, bearings))}." * bool(bearings)
    yield Picture(picture(chart), f"Metres from {chart.ground.origin}; north is up.{listed}")


def picture(chart: Chart) -> bytes:
    figure, ground, trail = (
        Figure(figsize=(9, 5.5), layout="constrained"),
        chart.ground,
        chart.trail,
    )
    axes, places_m = figure.subplots(), ground.metres(trail.places_deg)
    axes.plot(*places_m.T, color=GREY, linewidth=0.7, marker=".", markersize=2, zorder=1)
    if trail.strongest:
        order = np.argsort(trail.levels_db)  # so that the strongest lie on top
        east_m, north_m = places_m[order].T
        dots = axes.scatter(east_m, north_m, c=trail.levels_db[order], s=14, zorder=2)
        figure.colorbar(dots, label=trail.unit, pad=0.01)
    for ray in chart.rays_deg:
        axes.plot(*ground.metres(ray).T, color=BLUE, linewidth=1, marker="^", markevery=[0])
    if crossing := chart.crossing:
        axes.fill(*ground.metres(crossing.outline_deg).T, color=ORANGE, alpha=0.2)
        axes.plot(*ground.metres(np.array(crossing.position)), "x", color=ORANGE, markersize=9)
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.set_aspect("equal", "datalim")
    axes.grid(alpha=0.3)
    return png(figure)


def _trail(scan: Scan) -> Trail:
    """Its ends are where the receiver was as the scan began and ended, and not the next fixes."""
    source, samples = scan.source, scan.samples
    track, ends_s = source.track_of(samples), [*map(source.clock_s, (samples.start, samples.stop))]
    trail = Trail.of_track(track)
    for end, end_s, place_deg in zip(
        (0, -1), ends_s, track.places_deg(np.array(ends_s)), strict=True
    ):
        if np.isfinite(place_deg).all() and not ends_s[0] <= trail.times_s[end] <= ends_s[1]:
            trail.times_s[end], trail.places_deg[end] = end_s, place_deg
    return trail


def _across_m(chart: Chart) -> float:
    return float(np.hypot(*np.ptp(chart.ground.metres(chart.places_deg), axis=0)))

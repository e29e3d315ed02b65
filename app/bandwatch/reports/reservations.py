"""Whatever limits a report's finding, in words and as a picture, for its first page."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from bandwatch.analysis.time_scale import TimeScale
from bandwatch.analysis.waterfall import shrink
from bandwatch.anomaly.coverage import Coverage
from bandwatch.anomaly.scan import Scan
from bandwatch.dsp.converter import DISTORTING_SHARE
from bandwatch.reports.document import Element, Heading, Picture, Text
from bandwatch.reports.drawing import BLUE, GREEN, ORANGE, draw_lapses, png, time_axis

_KIND_LETTERS = 10  # cautions that begin alike are of one kind
_NAMED_RECORDINGS, _POINTS = 10, 900


def caveats(scans: Sequence[Scan]) -> list[str]:
    """The first of each kind, since a session's are much alike. A mismatch leads."""
    kinds: dict[str, list[tuple[str, str]]] = {}
    for scan in sorted(scans, key=lambda scan: not scan.is_mismatched):
        for caveat in scan.caveats:
            kinds.setdefault(caveat[:_KIND_LETTERS], []).append((scan.source.name, caveat))
    return [
        f"{name}{f' and {len(others)} more' * bool(others)}: " * (len(scans) > 1) + caveat
        for (name, caveat), *others in kinds.values()
    ]


def reservations(
    scans: Sequence[Scan], coverage: Coverage, unscanned: Sequence[str]
) -> Iterator[Element]:
    sentences = [*caveats(scans), *filter(None, [coverage.reasons])]
    if unscanned:
        listed = ", ".join(unscanned[:_NAMED_RECORDINGS]) + ", …" * bool(
            unscanned[_NAMED_RECORDINGS:]
        )
        sentences.append(f"Not scanned: {listed}.")
    if not sentences:
        return
    yield Heading("What limits this finding", 3)
    yield from map(Text, sentences)
    worst = max(scans, key=lambda s: (s.is_mismatched, len(s.caveats), -s.coverage.share))
    if (worst.caveats or worst.lapses) and worst.coverage.elapsed_s:
        yield Picture(
            _picture(worst),
            f"{worst.source.name}: the noise floor against the model's, and when it clipped "
            "(orange) or was not observed (red stripes).",
        )


def _picture(scan: Scan) -> bytes:
    figure, frames = Figure(figsize=(9, 1.6), layout="constrained"), scan.frames
    axes, axis = figure.subplots(), TimeScale(scan.source, scan.samples, scan.lapses)
    axes.axhline(0, color=GREEN, linewidth=0.8)
    if len(frames):
        factor = -(-len(frames) // _POINTS)
        starts = axis.position(frames["start"][::factor])
        axes.plot(
            starts, frames["level_db"][::factor], color=BLUE, linewidth=0.8, drawstyle="steps-post"
        )
        is_clipped = shrink(frames["clipped_share"], factor, 0) > DISTORTING_SHARE
        widths = np.maximum(np.diff(starts, append=axis.length), axis.length / _POINTS)
        spans = list(zip(starts[is_clipped], widths[is_clipped], strict=True))
        place = axes.get_xaxis_transform()
        axes.broken_barh(spans, (0.85, 0.15), color=ORANGE, transform=place)
    low_db, high_db = axes.get_ylim()
    axes.set(ylabel="Floor (dB)", ylim=(min(low_db, -3), 1.25 * max(high_db, 3)))
    draw_lapses(axes, scan.lapses, axis)
    time_axis(axes, scan, axis)
    return png(figure)

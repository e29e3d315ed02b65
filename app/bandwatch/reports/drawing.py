"""What the reports' pictures have in common."""

import io
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import add

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from bandwatch.analysis.clock_ticks import clock_ticks, tick_text
from bandwatch.analysis.time_scale import TimeScale
from bandwatch.analysis.waterfall import SILENT_DB, colour_levels_db, shrink
from bandwatch.anomaly.scan import Scan
from bandwatch.arrays import Floats
from bandwatch.dsp.resolution import Resolution
from bandwatch.sources.archived_spectra import measured_spectra
from bandwatch.sources.lapse import Lapse
from bandwatch.sources.source import Source, Spectra
from bandwatch.units import hertz_unit, rounded_time

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#7a8594"
BOX, RED, UNOBSERVED = "#ff7f50", "#c0392b", "#e8ebef"
_MOST_BINS, _WATERFALL_PIXELS = 2000, 340  # of a trace; and in height
_SHORTENED = "; gaps are drawn shorter than they were"
STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def swept(trace_db: Floats) -> Floats:
    """With a break where there is no power at all."""
    return np.where(trace_db > SILENT_DB, trace_db, np.nan)


def drawn_spectra(source: Source, resolution: Resolution, samples: range) -> Spectra:
    """In no more bins than a page can show, and of one kind, or a run's floor would step."""
    spectra = measured_spectra(source, resolution, samples)
    return spectra.zoomed(range(0, spectra.bin_count, -(-spectra.bin_count // _MOST_BINS)))


def frequency_axis(frequencies_hz: Floats, center_hz: float | None) -> tuple[float, str]:
    scale, unit = hertz_unit(float(np.abs(frequencies_hz).max()))
    return scale, f"{'Offset' if center_hz is None else 'Frequency'} ({unit})"


def clock_axis(
    axes: Axes,
    first_s: float,
    last_s: float,
    place: Callable[[float], float] = float,
    most: int = 8,
) -> None:
    """Ticks at round times of UTC. `place` gives where on the axis a Unix time lies."""
    step_s, ticks_s = clock_ticks(first_s, last_s, most, UTC)
    texts = [tick_text(datetime.fromtimestamp(tick_s, UTC), step_s) for tick_s in ticks_s]
    axes.set_xticks([place(tick_s) for tick_s in ticks_s], texts)
    axes.set_xlabel(f"UTC, from {datetime.fromtimestamp(first_s, UTC):%Y-%m-%d}")


def png(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(
        output, format="png", dpi=125, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
    )
    return output.getvalue()


def draw_waterfall(
    axes: Axes, power_db: Floats, times_s: tuple[float, float], frequencies: Floats
) -> AxesImage:
    half_bin = (frequencies[1] - frequencies[0]) / 2
    low_db, high_db = colour_levels_db(power_db)
    axes.set_facecolor(UNOBSERVED)
    return axes.imshow(
        shrink(power_db, -(-power_db.shape[1] // _WATERFALL_PIXELS), 1).T,
        "viridis",
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(*times_s, frequencies[0] - half_bin, frequencies[-1] + half_bin),
        vmin=low_db,
        vmax=high_db,
    )


def draw_lapses(axes: Axes, lapses: Sequence[Lapse], axis: TimeScale) -> None:
    """To the nearest thousandth of the axis, so that any number of them costs the same."""
    step = axis.length / 1000
    extents = np.unique(np.round(axis.extents(lapses) / step), axis=0) * step
    boxes = [Rectangle((left, 0), right - left, 1) for left, right in extents]
    stripes = PatchCollection(boxes, facecolor="#fbeaea", edgecolor=RED, hatch="///", linewidth=0.6)
    stripes.set(transform=axes.get_xaxis_transform(), zorder=3)
    axes.add_collection(stripes, autolim=False)


def clock_start(scan: Scan) -> datetime | None:
    """A run or a sweep log is drawn in clock time, and samples in seconds from their start."""
    return scan.period[0] if scan.watched or not scan.source.has_samples else None


def time_axis(axes: Axes, scan: Scan, axis: TimeScale) -> None:
    began = clock_start(scan)
    axes.set_xlim(0, axis.length or 1)
    if began and axis.is_to_scale:
        origin_s = began.timestamp()
        clock_axis(axes, origin_s, origin_s + axis.length, partial(add, -origin_s))
    elif began:
        utc = began.astimezone(UTC)
        axes.xaxis.set_major_formatter(
            lambda at, _: f"{rounded_time(utc + timedelta(seconds=axis.elapsed_s(at))):%H:%M:%S}"
        )
        axes.set_xlabel(f"UTC, from {utc:%Y-%m-%d}{_SHORTENED}")
    elif axis.is_to_scale:
        axes.set_xlabel("Time from the start (s)")
    else:
        axes.xaxis.set_major_formatter(lambda at, _: f"{axis.elapsed_s(at):,.1f}")
        axes.set_xlabel(f"Time from the start (s){_SHORTENED}")

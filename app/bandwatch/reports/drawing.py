"""What the reports' pictures have in common."""

import io
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandwatch.analysis.clock_ticks import clock_ticks, tick_text
from bandwatch.arrays import Floats
from bandwatch.units import hertz_unit

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#7a8594"
BOX, RED = "#ff7f50", "#c0392b"
STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def swept(trace_db: Floats) -> Floats:
    """With a break where there is no power at all."""
    return np.where(trace_db > -190, trace_db, np.nan)


def frequency_axis(frequencies_hz: Floats, center_hz: float | None) -> tuple[float, str]:
    scale, unit = hertz_unit(float(np.abs(frequencies_hz).max()))
    return scale, f"{'Offset' if center_hz is None else 'Frequency'} ({unit})"


def clock_axis(
    axes: Axes, first_s: float, last_s: float, place: Callable[[float], float] = float
) -> None:
    """Ticks at round times of UTC. `place` gives where on the axis a Unix time lies."""
    step_s, ticks_s = clock_ticks(first_s, last_s, 8, UTC)
    texts = [tick_text(datetime.fromtimestamp(tick_s, UTC), step_s) for tick_s in ticks_s]
    axes.set_xticks([place(tick_s) for tick_s in ticks_s], texts)
    axes.set_xlabel(f"UTC, from {datetime.fromtimestamp(first_s, UTC):%Y-%m-%d}")


def png(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(
        output, format="png", dpi=125, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
    )
    return output.getvalue()

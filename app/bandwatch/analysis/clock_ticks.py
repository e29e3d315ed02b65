"""Round times for an axis, from microseconds to weeks."""

import math
from datetime import datetime, tzinfo

from bandwatch.units import DAY_S

_STEPS_S = (
    *(digit * 10.0**power for power in range(-6, 1) for digit in (1, 2, 5)),
    *(unit_s * count for unit_s in (1, 60) for count in (10, 15, 30)),
    *(60 * minutes for minutes in (1, 2, 5)),
    *(3600 * hours for hours in (1, 2, 3, 6, 12)),
    *(DAY_S * days for days in (1, 2, 7, 28, 364)),
)


def clock_step_s(span_s: float, most: float) -> float:
    return min((s for s in _STEPS_S if s * most >= span_s), default=_STEPS_S[-1])


def clock_ticks(
    first_s: float, last_s: float, most: float, zone: tzinfo | None
) -> tuple[float, list[float]]:
    """The step, and the Unix times that are whole steps by that zone, or by local time."""
    step_s = clock_step_s(last_s - first_s, most)
    offsets_s = {_offset_s(first_s, zone), _offset_s(last_s, zone)}  # two, as summer time begins
    return step_s, sorted(
        tick_s
        for offset_s in offsets_s
        for count in range(
            math.ceil((first_s + offset_s) / step_s), int((last_s + offset_s) // step_s) + 1
        )
        if _offset_s(tick_s := count * step_s - offset_s, zone) == offset_s
    )


def tick_text(time: datetime, step_s: float) -> str:
    """As much of it as fits an axis. Midnight is named by its day."""
    decimals = max(0, math.ceil(-math.log10(step_s) - 1e-9))
    if step_s >= 60:
        return f"{time:%H:%M}" if time.hour or time.minute else f"{time:%a} {time.day}"
    whole = f"{time:%H:%M:%S.%f}"[: 9 + decimals].rstrip(".")
    return whole[0 if decimals < 2 else 3 if decimals < 5 else 6 :]


def _offset_s(unix_s: float, zone: tzinfo | None) -> float:
    offset = datetime.fromtimestamp(unix_s, zone).astimezone(zone).utcoffset()
    return offset.total_seconds() if offset else 0.0

"""Axes for frequency and for time."""

import math
from datetime import datetime

import pyqtgraph as pg

from bandwatch.analysis.clock_ticks import clock_ticks, tick_text
from bandwatch.dsp.bands import Band
from bandwatch.gui.workspace import Workspace
from bandwatch.units import hertz_unit

_TICK_PIXELS = {"left": 45, "bottom": 80}
_LONGEST_AXIS_S = 1e9
_SLACK_PARTS, _SEARCH_STEPS = 2000, 16  # of an axis, within which a time's place is looked for


class FrequencyAxis(pg.AxisItem):  # type: ignore[misc]
    """Plots hold offsets, which stay exact; ticks fall on round values of offset plus origin."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self.origin, self._hertz = 0.0, 1.0
        self.setStyle(maxTickLevel=1, maxTextLevel=0)

    def tune(self, center_hz: float | None, span_hz: Band) -> str:
        """Give the title that the axis now needs."""
        self._hertz, unit = hertz_unit(abs(center_hz or 0) + span_hz[1])
        if (center_hz or 0) != self.origin:
            self.origin, self.picture = center_hz or 0, None
            self.update()
        return (
            f"Frequency ({unit})" if center_hz is not None else f"Offset ({unit}); tuning unknown"
        )

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        levels = super().tickValues(low + self.origin, high + self.origin, size)
        return [(step, [tick - self.origin for tick in ticks]) for step, ticks in levels]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        decimals = _decimals(spacing / self._hertz)
        return [f"{(self.origin + offset_hz) / self._hertz:z.{decimals}f}" for offset_hz in values]


class ClockAxis(pg.AxisItem):  # type: ignore[misc]
    """Ticks at round times of the chosen zone, or at round seconds where there is no clock.

    Its positions are Unix times, unless a subclass maps them.
    """

    def __init__(self, side: str, workspace: Workspace) -> None:
        super().__init__(side)
        self.workspace, self.has_clock, self._texts = workspace, True, dict[float, str]()
        self.setStyle(maxTickLevel=1, maxTextLevel=0)
        workspace.restyled.connect(self.renew)
        workspace.opened.connect(self.renew)  # the range may be the same, and the clock another

    def renew(self) -> None:
        self.picture = None
        self.update()

    def unix_s(self, position: float) -> float | None:
        return position if self.has_clock else None

    def position(self, unix_s: float, low: float, high: float) -> float | None:
        """None if that time is not on the axis."""
        return unix_s

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = max(0, min(low, high)), max(low, high)
        first_s, last_s, zone = self.unix_s(low), self.unix_s(high), self.workspace.zone
        self._texts = {}
        if first_s is None or last_s is None or not 0 < last_s - first_s < _LONGEST_AXIS_S:
            return list(super().tickValues(low, high, size))
        spacing = _TICK_PIXELS[self.orientation]
        step_s, ticks_s = clock_ticks(first_s, last_s, max(2, size / spacing), zone)
        for tick_s in ticks_s:
            if (position := self.position(tick_s, low, high)) is not None:
                time = datetime.fromtimestamp(tick_s + min(step_s, 1) / 20, zone)
                self._texts[position] = tick_text(time, step_s)
        return [(step_s, list(self._texts))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._texts.get(value, f"{value:z.{_decimals(spacing)}f}") for value in values]


class TimeAxis(ClockAxis):
    """Its positions are seconds among the source's samples, which leaves gaps out."""

    def follow(self) -> str:
        """Give the title that the axis now needs."""
        workspace = self.workspace
        time = workspace.source.time_at(workspace.focus)
        return (
            f"{workspace.zone_name}, {time.astimezone(workspace.zone):%Y-%m-%d}"
            if time
            else "Time (s)"
        )

    def time_at(self, position: float) -> datetime | None:
        source = self.workspace.source
        return source.time_at(position * source.sample_rate_hz)

    def unix_s(self, position: float) -> float | None:
        return time.timestamp() if (time := self.time_at(position)) else None

    def position(self, unix_s: float, low: float, high: float) -> float | None:
        """The clock runs at the pace of the axis, but for its jumps."""
        slack_s, position = (high - low) / _SLACK_PARTS, low
        for _ in range(_SEARCH_STEPS):
            early_s = unix_s - (self.unix_s(position) or 0)
            if abs(early_s) <= slack_s:
                return position + early_s
            low, high = (position, high) if early_s > 0 else (low, position)
            position = position + early_s if low < position + early_s < high else (low + high) / 2
        return None


def _decimals(step: float) -> int:
    return max(0, math.ceil(-math.log10(step) - 1e-9))

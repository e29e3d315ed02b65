"""The plots of the History panel."""

from datetime import datetime

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt

from bandwatch.analysis.trends import HOUR_S, Trends, with_breaks
from bandwatch.arrays import Floats
from bandwatch.gui import theme
from bandwatch.gui.widgets.axes import ClockAxis
from bandwatch.gui.widgets.plots import Plot, paint, place
from bandwatch.gui.workspace import Workspace
from bandwatch.units import format_hz, hertz_unit

_AXIS_PIXELS = 58
_LEAST_OCCUPANCY = 1e-4  # that has a colour of its own, on a logarithmic scale


class _OverTime(Plot):
    def __init__(self, workspace: Workspace) -> None:
        axis = ClockAxis("bottom", workspace)
        super().__init__(workspace, axisItems={"bottom": axis})
        self._axis = axis
        self.plotItem.getAxis("left").setWidth(_AXIS_PIXELS)
        self.plotItem.getAxis("left").setStyle(maxTickLevel=0)
        self.box.setMouseEnabled(False, False)
        self.trends: Trends | None = None

    def take(self, trends: Trends | None) -> None:
        self.trends, self._axis.has_clock = trends, trends is None or trends.has_clock
        self._axis.renew()


class LevelPlot(_OverTime):
    def __init__(self, workspace: Workspace, colours: dict[str, str], per: str = "") -> None:
        """`colours` is by the name of a field of `Trends`."""
        super().__init__(workspace)
        self.curves, self._per = {name: self.curve(c) for name, c in colours.items()}, per

    def take(self, trends: Trends | None) -> None:
        super().take(trends)
        self.name_axis("left", self.workspace.levels.unit + self._per)
        for curve in self.curves.values():
            curve.clear()
        if columns := self.traces():
            times_s, *levels_db = columns.values()
            for curve, values in zip(self.curves.values(), levels_db, strict=True):
                curve.setData(*with_breaks(times_s, values), connect="finite")
            heights = np.min(levels_db) - 2, np.max(levels_db) + 2
            self.box.setRange(xRange=(times_s[0], times_s[-1] + 1e-3), yRange=heights, padding=0)

    def traces(self) -> dict[str, Floats]:
        if self.trends is None:
            return {}
        levels = self.workspace.levels
        return {"time_s": self.trends.times_s} | {
            name.replace("dbfs", levels.unit.lower()): levels.shift(getattr(self.trends, name))
            for name in self.curves
        }


class OccupancyPlot(_OverTime):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._image, self._hertz = self.image(), 1.0
        self.scene().sigMouseMoved.connect(
            lambda at: self.setToolTip(self.describe(*self.under(at)))
        )

    def take(self, trends: Trends | None) -> None:
        super().take(trends)
        self._image.clear()
        if trends:
            self._hertz, unit = hertz_unit(float(np.abs(trends.channels_hz).max()))
            shares = np.log10(np.maximum(trends.occupancy.T, _LEAST_OCCUPANCY))
            paint(
                self._image, theme.to_indices(shares, np.log10(_LEAST_OCCUPANCY) - 0.3, 0), "magma"
            )
            hours_s = trends.first_hour_s, trends.first_hour_s + HOUR_S * len(trends.occupancy)
            band = (trends.channels_hz[[0, -1]] / self._hertz).tolist()
            place(self._image, hours_s, band)
            self.box.setRange(xRange=hours_s, yRange=band, padding=0)
            self.name_axis("left", unit)

    def describe(self, time_s: float, frequency: float) -> str:
        if (trends := self.trends) is None:
            return ""
        hour = int((time_s - trends.first_hour_s) // HOUR_S)
        channel = int(np.searchsorted(trends.channels_hz, frequency * self._hertz)) - 1
        if not (0 <= hour < len(trends.occupancy) and 0 <= channel < trends.occupancy.shape[1]):
            return ""
        share, edges_hz = trends.occupancy[hour, channel], trends.channels_hz[channel:][:2]
        began = datetime.fromtimestamp(trends.first_hour_s + hour * HOUR_S, self.workspace.zone)
        when = f"from {began:%a %H:%M}" if trends.has_clock else f"in hour {hour + 1}"
        busy = "not observed" if np.isnan(share) else f"{100 * share:.3g}% busy"
        return f"{format_hz(float(edges_hz.mean()))}, {when}: {busy}"

    def traces(self) -> dict[str, Floats]:
        if (trends := self.trends) is None:
            return {}
        hours, channels = np.nonzero(np.isfinite(trends.occupancy))
        return {
            "hour_start_s": trends.first_hour_s + HOUR_S * hours.astype(float),
            "channel_hz": (trends.channels_hz[channels] + trends.channels_hz[channels + 1]) / 2,
            "occupancy": trends.occupancy[hours, channels].round(5),
        }


class ActivityPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.plotItem.getAxis("left").setWidth(_AXIS_PIXELS)
        self.plotItem.getAxis("left").setStyle(maxTickLevel=0)
        self.plotItem.getAxis("bottom").setTicks([[(h, f"{h:02}") for h in range(0, 25, 3)]])
        self.box.setMouseEnabled(False, False)
        self._bars = self.add(pg.BarGraphItem(x0=[0], width=0.9, height=[0], brush=theme.EVENT))
        unseen = pg.mkBrush(theme.LAPSE)
        unseen.setStyle(Qt.BrushStyle.BDiagPattern)
        self._unseen = self.add(
            pg.BarGraphItem(x0=[0], width=1, height=[0], brush=unseen, pen=None)
        )
        self.by_hour: tuple[Floats, Floats] | None = None

    def take(self, by_hour: tuple[Floats, Floats] | None) -> None:
        """Events an hour, and the share of the time. A steady signal is shown by the second."""
        self.by_hour = by_hour
        rates, shares = by_hour or np.zeros((2, 24))
        is_steady = np.nan_to_num(shares).max() > 1 / 4
        heights = 100 * shares if is_steady else rates
        top = 1.05 * max(float(np.nan_to_num(heights).max()), 1e-3 if by_hour else 1)
        self._bars.setOpts(x0=np.arange(24) + 0.05, height=np.nan_to_num(heights))
        self._unseen.setOpts(x0=np.arange(24), height=top * np.isnan(heights))
        self.name_axis("left", "% on" if is_steady else "An hour")
        self.box.setRange(xRange=(0, 24), yRange=(0, top), padding=0)

    def traces(self) -> dict[str, Floats]:
        if self.by_hour is None:
            return {}
        rates, shares = self.by_hour
        return {"hour": np.arange(24.0), "events_per_hour": rates, "share_on": shares}

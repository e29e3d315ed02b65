"""Two sides' traces overlaid, and their difference."""

import numpy as np
from PyQt6.QtWidgets import QWidget

from bandwatch.analysis.comparison.comparison import Comparison
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, shifted
from bandwatch.dsp.block import decibels
from bandwatch.gui.widgets.axes import FrequencyAxis
from bandwatch.gui.widgets.basic import column
from bandwatch.gui.widgets.plots import Plot
from bandwatch.gui.widgets.thinning import Thinning
from bandwatch.gui.workspace import Workspace

_AXIS_PIXELS = 50


class _Traces(Plot):
    columns: dict[str, Floats]

    def traces(self) -> dict[str, Floats]:
        return self.columns


class ComparisonPlots(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._axis = FrequencyAxis()
        self.levels = _Traces(workspace)
        self.difference = _Traces(workspace, axisItems={"bottom": self._axis})
        self.levels.plotItem.hideAxis("bottom")
        self.levels.setToolTip("The wheel zooms.")
        self.difference.box.setXLink(self.levels.box)
        self._curves = self.levels.curve("orange"), self.levels.curve("blue")
        legend = self.levels.plotItem.addLegend(offset=(-2, 2), colCount=2, verSpacing=-8)
        for curve, name in zip(self._curves, ("Before", "After"), strict=True):
            legend.addItem(curve, name)
        self._change = self.difference.curve("text")
        layout = column(self.levels, self.difference)
        layout.setSpacing(0)
        for plot in (self.levels, self.difference):
            plot.columns = {}
            plot.plotItem.getAxis("left").setWidth(_AXIS_PIXELS)
            plot.plotItem.getAxis("left").setStyle(maxTickLevel=0)
            plot.box.setMouseEnabled(y=False)
            layout.setStretchFactor(plot, 1)
        self.setLayout(layout)
        self._comparison: Comparison | None = None
        self._shows_peaks = False
        self.levels.box.sigXRangeChanged.connect(self._draw)

    def take(self, comparison: Comparison | None) -> None:
        self._comparison, self._shows_peaks = comparison, False
        if comparison:
            frequencies_hz, tuned_hz = (
                comparison.sides.frequencies_hz,
                comparison.sides.before.stretch.tuned_hz,
            )
            band_hz = float(frequencies_hz[0]), float(frequencies_hz[-1])
            self.difference.name_axis(
                "bottom", self._axis.tune(tuned_hz, shifted(band_hz, -(tuned_hz or 0)))
            )
            self.zoom(band_hz, 0, shows_peaks=False)
        self._draw()

    def zoom(self, band_hz: Band, padding: float, *, shows_peaks: bool) -> None:
        self._shows_peaks = shows_peaks
        self.levels.box.setXRange(*shifted(band_hz, -self._axis.origin), padding=padding)
        self._draw()

    def _draw(self) -> None:
        if self._comparison is None:
            self.levels.columns = self.difference.columns = {}
            for curve in (*self._curves, self._change):
                curve.clear()
            return
        sides = self._comparison.sides
        before_db, after_db = (
            decibels(side.peak_power if self._shows_peaks else side.mean_power)
            for side in (sides.before, sides.after)
        )
        self.levels.columns = self.difference.columns = {
            "frequency_hz": sides.frequencies_hz,
            "before_db": before_db,
            "after_db": after_db,
            "change_db": after_db - before_db,
        }
        offsets_hz = sides.frequencies_hz - self._axis.origin
        thinning = Thinning(offsets_hz, self.levels.box.viewRange()[0], self.width())
        shown_db = thinning.of(before_db), thinning.of(after_db)
        change_db = shown_db[1] - shown_db[0]
        for curve, values in zip(
            (*self._curves, self._change), (*shown_db, change_db), strict=True
        ):
            curve.setData(thinning.offsets_hz, values)
        self.levels.box.setYRange(float(np.min(shown_db)), float(np.max(shown_db)) + 1)
        self.difference.box.setYRange(
            float(change_db.min(initial=-3)), float(change_db.max(initial=3))
        )
        self.levels.name_axis("left", "Peak" if self._shows_peaks else sides.unit)
        self.difference.name_axis("left", "dB")

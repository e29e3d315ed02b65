"""The spectrum's marker, with its readout."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt

from bandwatch.analysis.waterfall import shrink
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, shifted
from bandwatch.dsp.measurements import peaks
from bandwatch.errors import BandwatchError
from bandwatch.gui.scope.spectrum_view import SpectrumView
from bandwatch.units import format_frequency, format_hz

_SEARCHED_BINS = 8192
_CHANNEL_HZ = 12.5e3
_RIDDEN_TRACES = "live", "average", "max_hold", "min_hold", "normal"


class Markers:
    """A marker that rides on the first trace that is on, and a fixed reference for its delta."""

    def __init__(self, view: SpectrumView) -> None:
        self._view, self._workspace = view, view.workspace
        self.offset_hz: float | None = None
        self._reference: tuple[float, float] | None = None
        self._points = view.add(pg.ScatterPlotItem(symbol="d", size=11), "orange")
        self.readout = pg.TextItem(anchor=(1, 0))
        self.readout.setParentItem(view.box)
        view.redrawn.connect(self._draw)
        view.scene().sigMouseClicked.connect(self._click)
        self._workspace.opened.connect(self.clear)

    def peak(self) -> None:
        self._go_to_peak_below(np.inf)

    def next_peak(self) -> None:
        reading = self._reading()
        self._go_to_peak_below(reading[1] if reading else np.inf)

    def delta(self) -> None:
        self._reference = None if self._reference else self._reading()
        self._draw()

    def clear(self) -> None:
        self.offset_hz = self._reference = None
        self._draw()

    def chosen_band(self) -> Band:
        """The selection's, or else a channel around the marker."""
        workspace = self._workspace
        if workspace.selection and workspace.selection.band_hz:
            return workspace.selection.band_hz
        if self.offset_hz is None:
            raise BandwatchError(
                "Select an event, drag over a signal or put the marker on one first."
            )
        return shifted((-_CHANNEL_HZ / 2, _CHANNEL_HZ / 2), workspace.origin_hz + self.offset_hz)

    def _trace(self) -> Floats | None:
        levels = self._view.levels_db()
        return next((levels[name] for name in _RIDDEN_TRACES if name in levels), None)

    def _reading(self) -> tuple[float, float] | None:
        if self.offset_hz is None or (trace := self._trace()) is None:
            return None
        offsets_hz = self._view.offsets_hz()
        index = np.abs(offsets_hz - self.offset_hz).argmin()
        return float(offsets_hz[index]), float(trace[index])

    def _go_to_peak_below(self, ceiling_db: float) -> None:
        if (trace := self._trace()) is None:
            return
        offsets_hz, (low_hz, high_hz) = self._view.offsets_hz(), self._view.box.viewRange()[0]
        # Among more bins than could be told apart on screen, the highest of each run stands for it.
        step = int(np.ptp(np.searchsorted(offsets_hz, (low_hz, high_hz)))) // _SEARCHED_BINS + 1
        first = max(0, int(np.searchsorted(offsets_hz, low_hz)) - _SEARCHED_BINS)
        near = trace[first : first + (step + 2) * _SEARCHED_BINS]
        tops = (
            first + run * step + int(near[run * step :][:step].argmax())
            for run in peaks(shrink(near, step, 0))
        )
        lower = (i for i in tops if trace[i] < ceiling_db and low_hz <= offsets_hz[i] <= high_hz)
        if (index := next(lower, None)) is not None:
            self.offset_hz = float(offsets_hz[index])
        self._draw()

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.offset_hz = self._view.under(event.scenePos())[0]
            self._draw()
            if event.double():
                self._view.aimed.emit((self._workspace.origin_hz + self.offset_hz,) * 2)

    def _draw(self) -> None:
        reading, workspace, text = self._reading(), self._workspace, ""
        if reading is None and not self.readout.isVisible():
            return
        if reading:
            bin_hz = workspace.spectra.bin_hz
            frequency = format_frequency(workspace.origin_hz + reading[0], bin_hz)
            text = f"{frequency}   {reading[1]:.2f} {workspace.levels.unit}"
            if self._reference:
                apart_hz, over_db = np.subtract(reading, self._reference)
                text += f"\nΔ {format_hz(apart_hz, digits=5)}   {over_db:+.2f} dB"
        self._points.setData(pos=[point for point in (reading, self._reference) if point])
        self.readout.setText(text, workspace.theme.orange)
        self.readout.setPos(self._view.box.width(), 0)
        self.readout.setVisible(bool(text))

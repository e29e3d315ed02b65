"""A plot that follows the theme and can be saved."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QPointF, QRectF, QSize
from PyQt6.QtGui import QContextMenuEvent
from PyQt6.QtWidgets import QMenu

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError
from bandwatch.gui.theme import Theme, colour_table
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.recordings.spreadsheet import write_sheet

LEFT_AXIS_PIXELS, BOTTOM_AXIS_PIXELS = 92, 38


class _Curve(pg.PlotCurveItem):  # type: ignore[misc]
    def clear(self) -> None:
        """pyqtgraph's own leaves the old line on screen."""
        super().clear()
        self.update()


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, workspace: Workspace, **options: Any) -> None:
        super().__init__(enableMenu=False, **options)
        self.workspace = workspace
        self.box = self.plotItem.vb
        self.box.disableAutoRange()
        self.plotItem.hideButtons()
        self.plotItem.getAxis("left").setStyle(hideOverlappingLabels=True)  # or its ends cut them
        self.setMinimumSize(40, 30)
        self._pens: list[tuple[Any, str, dict[str, Any]]] = []
        self._theme: Theme | None = None
        workspace.restyled.connect(self.follow_theme)
        self.follow_theme()

    def sizeHint(self) -> QSize:
        return QSize(120, 90)  # pyqtgraph asks for 600 x 480, which would crowd out the panels

    def add(self, item: Any, colour: str = "", **style: Any) -> Any:
        """Add an item whose pen, if a `colour` of the theme is named, follows the theme."""
        self.box.addItem(item, ignoreBounds=True)
        if colour:
            self._pens.append((item, colour, style))
            self._paint_pen(*self._pens[-1])
        return item

    def curve(self, colour: str, **style: Any) -> pg.PlotCurveItem:
        return self.add(_Curve(connect="finite"), colour, **style)

    def image(self) -> pg.ImageItem:
        return self.add(pg.ImageItem(axisOrder="row-major"))

    def name_axis(self, side: str, title: str) -> None:
        axis = self.plotItem.getAxis(side)
        if axis.labelText != title:
            axis.enableAutoSIPrefix(False)
            axis.setLabel(title)

    def under(self, scene_position: QPointF) -> tuple[float, float]:
        point = self.box.mapSceneToView(scene_position)
        return point.x(), point.y()

    def traces(self) -> dict[str, Floats]:
        """The columns that "Save traces" writes."""
        return {}

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Save picture…", self.save_picture)
        if self.traces():
            menu.addAction("Save traces as CSV…", self.save_traces)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        self.fill_menu(menu)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(event.globalPos())

    def save_picture(self) -> None:
        picture = self.grab()
        path = ask_where_to_save(self, "Save picture", Path("plot.png"), {".png": "PNG"})
        if path and not picture.save(str(path)):
            raise BandwatchError(f"Cannot write {path}. Choose another place.")

    def save_traces(self) -> None:
        columns = {name: values.tolist() for name, values in self.traces().items()}
        if path := ask_where_to_save(self, "Save traces", Path("traces.csv"), {".csv": "CSV"}):
            write_sheet(path, list(columns), zip_longest(*columns.values()))

    def follow_theme(self) -> None:
        theme = self.workspace.theme
        if theme is self._theme:
            return
        self._theme = theme
        self.setBackground(theme.base)
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).setPen(theme.line)
            self.plotItem.getAxis(side).setTextPen(theme.faint)
        for entry in self._pens:
            self._paint_pen(*entry)

    def _paint_pen(self, item: Any, colour: str, style: dict[str, Any]) -> None:
        value = getattr(self.workspace.theme, colour)
        item.setPen(pg.mkPen(value, **style))
        if isinstance(item, pg.ScatterPlotItem):
            item.setBrush(value)


def paint(image: pg.ImageItem, indices: NDArray[np.uint8], colour_map: str) -> None:
    """Bytes and a 256-colour table are pyqtgraph's fastest path."""
    image.setImage(indices, autoLevels=False, levels=None, lut=colour_table(colour_map))


def place(image: pg.ImageItem, across: Sequence[float], up: Sequence[float]) -> None:
    image.setRect(QRectF(across[0], up[0], across[1] - across[0], up[1] - up[0]))

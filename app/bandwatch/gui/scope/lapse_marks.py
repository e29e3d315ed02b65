"""Time that was not observed, drawn over the timeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter

from bandwatch.analysis.time_scale import TimeScale
from bandwatch.gui import theme
from bandwatch.sources.lapse import Lapse
from bandwatch.units import format_seconds

_THINNEST_PIXELS = 2


class LapseMarks(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lapses: Sequence[Lapse] = ()
        self._extents, self._length = np.zeros((0, 2)), 1.0

    def set_lapses(self, lapses: Sequence[Lapse], scale: TimeScale) -> None:
        self.prepareGeometryChange()
        self.lapses, self._extents, self._length = lapses, scale.extents(lapses), scale.length
        self.update()

    def describe(self, position: float) -> str:
        slack = _THINNEST_PIXELS * self.pixelWidth()
        left, right = self._extents.T
        near = np.flatnonzero((left - slack <= position) & (position <= right + slack))
        return "\n".join(f"Not observed: {_caption(self.lapses[index])}" for index in near[:5])

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self._length, 1)

    def paint(self, painter: QPainter, *options: Any) -> None:
        """In pixels, so that stripes and text keep their shape and no lapse is too thin to see."""
        whole = painter.transform().mapRect(self.boundingRect())
        painter.resetTransform()
        pixels = whole.left() + self._extents * (whole.width() / max(self._length, 1e-9))
        _, drawn = np.unique(pixels.round(), axis=0, return_index=True)
        stripes = QBrush(QColor(theme.LAPSE), Qt.BrushStyle.BDiagPattern)
        for index in drawn.tolist():
            left, right = pixels[index]
            box = QRectF(left, whole.top(), max(right - left, _THINNEST_PIXELS), whole.height())
            is_thin = box.width() < 3 * _THINNEST_PIXELS
            painter.fillRect(box, QColor(theme.LAPSE if is_thin else theme.LAPSE_GROUND))
            painter.fillRect(box, stripes)
            caption = _caption(self.lapses[index])
            place = painter.boundingRect(box, Qt.AlignmentFlag.AlignCenter, f" {caption} ")
            if place.width() < box.width():
                painter.fillRect(place, QColor(theme.LAPSE_GROUND))
                painter.setPen(QColor(theme.SELECTION))
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, caption)


def _caption(lapse: Lapse) -> str:
    return f"{format_seconds(lapse.duration_s)}, {lapse.cause.description}"

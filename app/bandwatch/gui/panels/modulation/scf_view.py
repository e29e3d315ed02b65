"""The spectral correlation plane with the agent's path over it, and its profile."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPolygonF

from bandwatch.analysis.waterfall import shrink
from bandwatch.arrays import Floats
from bandwatch.dsp.scf_plane import Plane
from bandwatch.glimpse import Glimpse
from bandwatch.gui import theme
from bandwatch.gui.widgets.plots import Plot, paint, place
from bandwatch.gui.workspace import Workspace
from bandwatch.units import format_hz

_PATH, _BADGE = "#56b4e9", 7  # a badge's radius, in pixels


class GlimpsePath(pg.GraphicsObject):  # type: ignore[misc]
    """Numbered boxes joined by arrows. A dotted box was a look at the other plane."""

    def __init__(self) -> None:
        super().__init__()
        self.glimpses: tuple[Glimpse, ...] = ()
        self.conjugate = False

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        transform, dimmed = painter.transform(), QPainterPath()
        painter.resetTransform()
        boxes = [
            transform.mapRect(
                QRectF(
                    QPointF(g.frequency_hz[0], g.alpha_hz[0]),
                    QPointF(g.frequency_hz[1], g.alpha_hz[1]),
                )
            )
            for g in self.glimpses
        ]
        boxes = [box.adjusted(-3, -3, 3, 3) for box in boxes]  # some are thinner than a pixel
        dimmed.addRect(area := transform.mapRect(self.boundingRect()).normalized())
        for box, glimpse in zip(boxes, self.glimpses, strict=True):
            if glimpse.conjugate == self.conjugate:
                lit = QPainterPath()
                lit.addRect(box)
                dimmed = dimmed.subtracted(lit)
        if boxes:
            painter.fillPath(dimmed, QColor(0, 0, 0, 60))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        badges: list[QPointF] = []
        for box, glimpse in zip(boxes, self.glimpses, strict=True):
            style = (
                Qt.PenStyle.SolidLine
                if glimpse.conjugate == self.conjugate
                else Qt.PenStyle.DotLine
            )
            painter.setPen(pg.mkPen(QColor(255, 255, 255, 150), style=style))
            painter.drawRect(box)
            # Features lie within a box and mostly along its middle, so its corner hides none.
            badge = QPointF(
                np.clip(box.left(), area.left() + _BADGE, area.right() - _BADGE),
                np.clip(box.top() - _BADGE / 2, area.top() + _BADGE, area.bottom() - _BADGE),
            )
            while any(QLineF(badge, other).length() < 3.5 * _BADGE for other in badges):
                badge += QPointF(1.2 * _BADGE, 0)  # the same place, looked at again
            badges.append(badge)
        for start, end in pairwise(badges):
            _draw_arrow(painter, QLineF(start, end))
        for number, badge in enumerate(badges, 1):
            disc = QRectF(badge - QPointF(_BADGE, _BADGE), badge + QPointF(_BADGE, _BADGE))
            painter.setPen(pg.mkPen("k"))
            painter.setBrush(QColor(_PATH))
            painter.drawEllipse(disc)
            painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, str(number))


def _draw_arrow(painter: QPainter, line: QLineF) -> None:
    line.setLength(line.length() - _BADGE)
    painter.setPen(pg.mkPen(_PATH))
    painter.setBrush(QColor(_PATH))
    painter.drawLine(line)
    barbs = [line.p2() + QLineF.fromPolar(7, line.angle() + turn).p2() for turn in (155, -155)]
    painter.drawPolygon(QPolygonF([line.p2(), *barbs]))


class PlaneView(Plot):
    pointed = pyqtSignal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.plotItem.setLabel("left", "Cycle frequency", units="Hz")
        self.plotItem.setLabel("bottom", "Offset", units="Hz")
        self._image, self.path = self.image(), self.add(GlimpsePath())
        self.plane: Plane | None = None
        self.scene().sigMouseMoved.connect(self._point)
        self.box.sigResized.connect(self._draw)

    def show_plane(self, plane: Plane | None) -> None:
        self.plane = plane
        self._draw()
        if plane:
            low_hz, high_hz = plane.alpha_hz  # with room on top for the badges
            alphas_hz = low_hz, high_hz + (high_hz - low_hz) / 16
            self.box.setRange(xRange=plane.frequency_hz, yRange=alphas_hz, padding=0.01)

    def _draw(self) -> None:
        if (plane := self.plane) is None:
            self._image.clear()
            return
        rows, columns = plane.image.shape
        values = shrink(plane.image, -(-rows // max(1, int(self.box.height()))), 0)
        values = np.sqrt(shrink(values, -(-columns // max(1, int(self.box.width()))), 1))
        paint(self._image, theme.to_indices(values, 0, float(values.max())), "magma")
        place(self._image, plane.frequency_hz, plane.alpha_hz)

    def _point(self, position: QPointF) -> None:
        if (plane := self.plane) is None:
            return
        offset_hz, alpha_hz = self.under(position)
        axes = zip(
            (alpha_hz, offset_hz),
            (plane.alpha_hz, plane.frequency_hz),
            plane.image.shape,
            strict=True,
        )
        row, column = (int((hz - low) / (high - low) * size // 1) for hz, (low, high), size in axes)
        if 0 <= row < len(plane.image) and 0 <= column < plane.image.shape[1]:
            self.pointed.emit(
                f"f {format_hz(offset_hz, digits=4)}, α {format_hz(alpha_hz, digits=4)}: "
                f"{plane.image[row, column]:.3g}"
            )


class ProfileView(Plot):
    """The highest value at each cycle frequency, beside the plane and on its axis."""

    def __init__(self, workspace: Workspace, plane_view: PlaneView) -> None:
        super().__init__(workspace)
        self._plane_view = plane_view
        self.setFixedWidth(100)
        self.setToolTip(
            "Peaks fall at the symbol rate, and in the conjugate plane around twice the carrier."
        )
        self.plotItem.hideAxis("left")
        self.name_axis("bottom", "Profile")
        self.plotItem.getAxis("bottom").setTicks([[(0, " ")]])
        self.box.setYLink(plane_view.box)
        self.box.setMouseEnabled(x=False)
        self._curve, self.peaks = self.curve("blue"), self.add(pg.ScatterPlotItem(size=5), "orange")
        self._captions = [self.add(pg.TextItem(anchor=(1, 0.5))) for _ in range(3)]

    def show_plane(self, plane: Plane | None) -> None:
        peaks = plane.peaks if plane else []
        self.peaks.setData(pos=[(peak.value, peak.alpha_hz) for peak in peaks])
        for caption in self._captions:
            caption.hide()
        if plane is None:
            self._curve.clear()
            return
        factor, top = len(plane.profile) // 600 + 1, float(plane.profile.max()) or 1
        self._curve.setData(shrink(plane.profile, factor, 0), plane.profile_alpha_hz[::factor])
        self.box.setXRange(0, 3 * top, padding=0)
        apart_hz, taken = np.ptp(plane.alpha_hz) / 12, list[float]()
        for peak in peaks:
            if len(taken) < len(self._captions) and all(
                abs(peak.alpha_hz - hz) > apart_hz for hz in taken
            ):
                caption = self._captions[len(taken)]
                caption.setText(format_hz(peak.alpha_hz, digits=3), self.workspace.theme.orange)
                caption.setPos(3 * top, peak.alpha_hz)
                caption.show()
                taken.append(peak.alpha_hz)

    def traces(self) -> dict[str, Floats]:
        plane = self._plane_view.plane
        return (
            {"cycle_frequency_hz": plane.profile_alpha_hz, "value": plane.profile} if plane else {}
        )

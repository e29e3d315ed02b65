"""The strip that says who a band is for, from a small file that the user can edit."""

from PyQt6.QtCore import QFileSystemWatcher, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from bandwatch.gui.own_tables import edit_table
from bandwatch.gui.scope.waterfall_view import WaterfallView
from bandwatch.recordings.band_plan import BAND_PLAN, Allocation, own_band_plan


class BandPlanStrip(QWidget):
    def __init__(self, waterfall: WaterfallView) -> None:
        super().__init__()
        self._waterfall, self._workspace = waterfall, waterfall.workspace
        self.plan: list[Allocation] = []
        self._tuned_hz: float | None = None
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self.load)
        self.setFixedHeight(self.fontMetrics().height() + 2)
        self.setToolTip("The band plan. Change it with View > Edit band plan.")
        waterfall.box.sigXRangeChanged.connect(lambda *_: self.update())
        self._workspace.viewed.connect(self._follow_tuning)

    def load(self) -> None:
        self._watcher.addPath(str(BAND_PLAN.path))  # again, as editors replace the file
        self.plan = own_band_plan()
        self.update()

    def edit(self) -> None:
        edit_table(self._workspace, BAND_PLAN)
        self.load()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        theme, box, painter = self._workspace.theme, self._waterfall.box, QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.base))
        if self._tuned_hz is None:
            return
        (low_hz, high_hz), area = box.viewRange()[0], box.sceneBoundingRect()
        strip = QRectF(area.left(), 0, area.width(), self.height() - 1)
        scale = area.width() / (high_hz - low_hz)
        places = []
        for band in self.plan:
            left = area.left() + (band.low_hz - self._tuned_hz - low_hz) * scale
            place = QRectF(left, 0, (band.high_hz - band.low_hz) * scale, strip.height()) & strip
            if place.width() >= 1:
                painter.setPen(QColor(theme.line))
                painter.setBrush(QColor(theme.raised))
                painter.drawRect(place)
                places.append((band.name, place))
        painter.setPen(QColor(theme.faint))
        for index, (name, place) in enumerate(places):
            for _, over in places[index + 1 :]:  # a name keeps to the side that is left of its band
                if over.intersects(place):
                    sides = QRectF(place), QRectF(place)
                    sides[0].setRight(over.left())
                    sides[1].setLeft(over.right())
                    place = max(sides, key=QRectF.width)
            room = int(place.width()) - 4
            shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, room)
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, shown)

    def _follow_tuning(self) -> None:
        tuned_hz = self._workspace.source.segment_at(self._workspace.focus).center_frequency_hz
        if tuned_hz != self._tuned_hz:
            self._tuned_hz = tuned_hz
            self.update()

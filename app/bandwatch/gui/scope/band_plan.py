"""The strip that says who a band is for, from a small file that the user can edit."""

import shutil
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QFileSystemWatcher, QRectF, Qt, QUrl
from PyQt6.QtGui import QColor, QDesktopServices, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from bandwatch.errors import BandwatchError
from bandwatch.gui.scope.waterfall_view import WaterfallView
from bandwatch.gui.settings import config_folder
from bandwatch.recordings.spreadsheet import Sheet
from bandwatch.shipped import shipped

_COLUMNS = ["low_mhz", "high_mhz", "name"]


class Allocation(NamedTuple):
    low_hz: float
    high_hz: float
    name: str


def read_band_plan(path: Path) -> list[Allocation]:
    """Widest first, so that a channel is drawn over the band that holds it."""
    line, plan = 1, []
    try:
        sheet = Sheet.read(path, lambda cells: set(_COLUMNS) <= {cell.lower() for cell in cells})
        if sheet is None:
            raise BandwatchError(f"it needs the header {','.join(_COLUMNS)}.")
        places = [[cell.lower() for cell in sheet.header].index(name) for name in _COLUMNS]
        for line, cells in sheet.rows:  # noqa: B007 (the error below names it)
            low, high, name = (cells[place] for place in places)
            plan.append(Allocation(sheet.number(low) * 1e6, sheet.number(high) * 1e6, name))
    except (ValueError, IndexError) as error:
        raise BandwatchError(
            f"Line {line} of {path} needs two numbers in MHz and a name."
        ) from error
    except (BandwatchError, OSError) as error:
        raise BandwatchError(f"Cannot read the band plan {path}: {error}") from error
    return sorted(plan, key=lambda band: band.low_hz - band.high_hz)


class BandPlanStrip(QWidget):
    def __init__(self, waterfall: WaterfallView) -> None:
        super().__init__()
        self._waterfall, self._workspace = waterfall, waterfall.workspace
        self._own = config_folder() / "band-plan.csv"
        self.plan: list[Allocation] = []
        self._tuned_hz: float | None = None
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self.load)
        self.setFixedHeight(self.fontMetrics().height() + 2)
        self.setToolTip("The band plan. Change it with View > Edit band plan.")
        waterfall.box.sigXRangeChanged.connect(lambda *_: self.update())
        self._workspace.viewed.connect(self._follow_tuning)

    def load(self) -> None:
        if is_own := self._own.exists():
            self._watcher.addPath(str(self._own))  # again, as editors replace the file
        self.plan = read_band_plan(self._own if is_own else shipped("resources/band-plan.csv"))
        self.update()

    def edit(self) -> None:
        if not self._own.exists():
            self._own.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shipped("resources/band-plan.csv"), self._own)
        self._workspace.say(f"The band plan is {self._own}. The strip follows it as you save.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._own)))
        self.load()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        theme, box, painter = self._workspace.theme, self._waterfall.box, QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.base))
        if self._tuned_hz is None:
            return
        (low_hz, high_hz), area = box.viewRange()[0], box.sceneBoundingRect()
        strip = QRectF(area.left(), 0, area.width(), self.height() - 1)
        scale = area.width() / (high_hz - low_hz)
        for band in self.plan:
            left = area.left() + (band.low_hz - self._tuned_hz - low_hz) * scale
            place = QRectF(left, 0, (band.high_hz - band.low_hz) * scale, strip.height()) & strip
            if place.width() >= 1:
                painter.setPen(QColor(theme.line))
                painter.setBrush(QColor(theme.raised))
                painter.drawRect(place)
                painter.setPen(QColor(theme.faint))
                name = self.fontMetrics().elidedText(
                    band.name, Qt.TextElideMode.ElideRight, int(place.width()) - 4
                )
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, name)

    def _follow_tuning(self) -> None:
        tuned_hz = self._workspace.source.segment_at(self._workspace.focus).center_frequency_hz
        if tuned_hz != self._tuned_hz:
            self._tuned_hz = tuned_hz
            self.update()

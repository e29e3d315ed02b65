"""A level as a number and a bar, black on white and as large as there is room for."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

SPAN_DB, _STEP_DB = 60, 10
_PAPER, _INK, _RULE, _BAR, _ALARM = "white", "black", "#8a8a8a", "#0046c8", "#c80000"


class Dial(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.level_db: float | None = None
        self.peak_db, self.top_db = -float("inf"), 0.0
        self.unit = self.warning = ""
        self.setMinimumHeight(200)

    @property
    def share(self) -> float:
        """Of the bar."""
        return 0 if self.level_db is None else self._share(self.level_db)

    def take(self, level_db: float | None, peak_db: float, warning: str) -> None:
        """The scale moves only when the level would leave it."""
        self.level_db, self.peak_db, self.warning = level_db, peak_db, warning
        if level_db is not None and not self.top_db - SPAN_DB + 2 < level_db < self.top_db - 2:
            self.top_db = (level_db + SPAN_DB / 2) // _STEP_DB * _STEP_DB + _STEP_DB
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, width, height = QPainter(self), self.width(), self.height()
        painter.fillRect(self.rect(), QColor(_PAPER))

        def write(text: str, box: QRectF, colour: str = _INK) -> None:
            font = painter.font()
            font.setBold(True)
            font.setPixelSize(
                max(8, int(min(0.9 * box.height(), 1.5 * box.width() / max(5, len(text)))))
            )
            painter.setFont(font)
            painter.setPen(QColor(colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

        number = "–" if self.level_db is None else f"{self.level_db:.1f}"
        write(number, QRectF(0, 0.12 * height, 0.72 * width, 0.54 * height))
        write(self.unit, QRectF(0.72 * width, 0.22 * height, 0.26 * width, 0.16 * height))
        if has_peak := self.peak_db > -float("inf"):
            write(
                f"peak {self.peak_db:.1f}",
                QRectF(0.72 * width, 0.42 * height, 0.26 * width, 0.16 * height),
            )
        if self.warning:
            painter.fillRect(strip := QRectF(0, 0, width, 0.13 * height), QColor(_ALARM))
            write(self.warning, strip, _PAPER)
        bar = QRectF(0.04 * width, 0.68 * height, 0.92 * width, 0.22 * height)
        painter.fillRect(
            QRectF(bar.x(), bar.y(), self.share * bar.width(), bar.height()), QColor(_BAR)
        )
        for level_db in range(int(self.top_db) - SPAN_DB, int(self.top_db) + 1, _STEP_DB):
            x = bar.x() + self._share(level_db) * bar.width()
            painter.fillRect(QRectF(x - 1, bar.y(), 2, bar.height()), QColor(_RULE))
            write(
                str(level_db), QRectF(x - 0.04 * width, bar.bottom(), 0.08 * width, 0.09 * height)
            )
        painter.drawRect(bar)
        if has_peak:
            x = bar.x() + self._share(self.peak_db) * bar.width()
            painter.fillRect(QRectF(x - 4, bar.y() - 6, 8, bar.height() + 6), QColor(_ALARM))

    def _share(self, level_db: float) -> float:
        return min(max(1 + (level_db - self.top_db) / SPAN_DB, 0), 1)

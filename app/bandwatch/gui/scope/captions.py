"""Words beside the marks on the waterfall, kept whole and clear of one another."""

from collections.abc import Sequence
from enum import Enum, auto

from PyQt6.QtCore import QPointF, QRectF, QSizeF, Qt
from PyQt6.QtGui import QColor, QPainter

_SPACE_PIXELS, _SIDE_SPACE_PIXELS = 2, 6


class Side(Enum):
    ABOVE = auto()
    BELOW = auto()
    RIGHT = auto()
    LEFT = auto()


class Captions:
    """For one painting, in pixels. The first to be written has the first choice of place."""

    def __init__(self, painter: QPainter, view: QRectF) -> None:
        self._painter, self._view = painter, view
        self.written: list[tuple[str, QRectF]] = []

    def write(self, text: str, colour: str, mark: QRectF, sides: Sequence[Side]) -> None:
        """On the first side with room, or else over the mark. With no room at all, it is left out.

        A caption that was moved further would be taken for another mark's.
        """
        if (mark := mark & self._view).isEmpty() or not text:
            return
        size = QSizeF(self._painter.fontMetrics().size(Qt.TextFlag.TextSingleLine, text))
        beside = [_beside(mark, size, side) for side in sides]
        for place in (*filter(self._view.contains, beside), *map(self._into_view, beside)):
            if not any(place.intersects(taken) for _, taken in self.written):
                self.written.append((text, place))
                self._painter.setPen(QColor(colour))
                self._painter.drawText(place, Qt.TextFlag.TextSingleLine, text)
                return

    def _into_view(self, place: QRectF) -> QRectF:
        view = self._view
        left = max(view.left(), min(place.left(), view.right() - place.width()))
        top = max(view.top(), min(place.top(), view.bottom() - place.height()))
        return QRectF(QPointF(left, top), place.size())


def _beside(mark: QRectF, size: QSizeF, side: Side) -> QRectF:
    corners = {
        Side.ABOVE: (mark.left() + _SPACE_PIXELS, mark.top() - _SPACE_PIXELS - size.height()),
        Side.BELOW: (mark.left() + _SPACE_PIXELS, mark.bottom() + _SPACE_PIXELS),
        Side.RIGHT: (mark.right() + _SIDE_SPACE_PIXELS, mark.top()),
        Side.LEFT: (mark.left() - _SIDE_SPACE_PIXELS - size.width(), mark.top()),
    }
    return QRectF(QPointF(*corners[side]), size)

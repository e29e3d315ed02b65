"""A dark theme, and a light one for sunlight. Hues are from Okabe and Ito's colour-blind set."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PyQt6.QtWidgets import QApplication, QProxyStyle, QStyle, QStyleOption, QWidget

from bandwatch.shipped import shipped

COLOUR_MAPS = ("viridis", "cividis", "inferno", "magma")
# Drawn over a colour map, so the same in both themes.
EVENT, CLEARED, LABEL, SELECTION = "#ff8a4c", "#aab2bd", "#e6a8d7", "#ffffff"
LAPSE, LAPSE_GROUND = "#e5484d", "#3a1518"


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    raised: str
    line: str
    text: str
    faint: str
    blue: str
    orange: str
    green: str
    yellow: str
    purple: str


THEMES = {
    "dark": Theme(
        window="#1d232b", base="#12161c", raised="#2a323d", line="#39434f",
        text="#e3e8ee", faint="#97a3b2",
        blue="#56b4e9", orange="#ff8a4c", green="#2fc49b", yellow="#e8d95a", purple="#d99bc0",
    ),
    "light": Theme(
        window="#f1f3f6", base="#ffffff", raised="#e2e6ec", line="#bcc4cf",
        text="#141a22", faint="#4f5b6a",
        blue="#0063a0", orange="#c24d00", green="#00795a", yellow="#8f6b00", purple="#a0437a",
    ),
}  # fmt: skip

_TAB_SPACE_PIXELS = 10


class Style(QProxyStyle):
    """Fusion, with an outline for check boxes, which it draws black on black in a dark palette."""

    def __init__(self) -> None:
        super().__init__("Fusion")

    def pixelMetric(
        self,
        metric: QStyle.PixelMetric,
        option: QStyleOption | None = None,
        widget: QWidget | None = None,
    ) -> int:
        """Narrower tabs, so that all of the panels' names fit."""
        if metric == QStyle.PixelMetric.PM_TabBarTabHSpace:
            return _TAB_SPACE_PIXELS
        return super().pixelMetric(metric, option, widget)

    def drawPrimitive(
        self,
        element: QStyle.PrimitiveElement,
        option: QStyleOption | None,
        painter: QPainter | None,
        widget: QWidget | None = None,
    ) -> None:
        super().drawPrimitive(element, option, painter, widget)
        if element == QStyle.PrimitiveElement.PE_IndicatorCheckBox and option and painter:
            painter.save()
            painter.setPen(option.palette.placeholderText().color())
            painter.drawRect(option.rect.adjusted(0, 0, -1, -1))
            painter.restore()


def apply(theme: Theme) -> None:
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.raised), QColor(theme.window))
    colours = {
        theme.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.base: (role.Base, role.HighlightedText),
        theme.window: (role.AlternateBase,),
        theme.raised: (role.ToolTipBase,),
        theme.faint: (role.PlaceholderText,),
        theme.blue: (role.Highlight, role.Accent, role.Link),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint).darker(130))
    QApplication.setPalette(palette)


def tint(widget: QWidget, colour: str) -> None:
    palette = QPalette()
    palette.setColor(QPalette.ColorRole.WindowText, QColor(colour))
    widget.setPalette(palette)


@cache
def icon(name: str, colour: str) -> QIcon:
    drawing = shipped(f"resources/icons/{name}.svg").read_bytes()
    picture = QPixmap()
    picture.loadFromData(drawing.replace(b"currentColor", colour.encode()), "SVG")
    return QIcon(picture)


@cache
def colour_table(name: str) -> NDArray[np.uint8]:
    """256 colours. The first is transparent, and stands for no samples."""
    table: NDArray[np.uint8] = pg.colormap.get(name).getLookupTable(nPts=256, alpha=True)
    table[0] = 0
    return table


def to_indices(values: NDArray[np.floating], low: float, high: float) -> NDArray[np.uint8]:
    scaled = np.clip((values - low) * np.float32(254 / max(high - low, 1e-30)) + 1, 1, 255)
    return np.ascontiguousarray(np.fmax(scaled, 0), np.uint8)

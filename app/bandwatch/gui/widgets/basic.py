"""Small parts that several panels use."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QPalette
from PyQt6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from bandwatch.errors import BandwatchError
from bandwatch.recordings.outputs import check_outputs
from bandwatch.units import format_hz, parse_hz


def text_label(
    text: str = "", *, faint: bool = False, wrap: bool = True, tight: bool = False
) -> QLabel:
    """Always plain text: a file's name or a note is never taken for markup.

    A label that does not wrap is cut short when there is no room, unless it is `tight`.
    """
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap and not tight)
    label.setMinimumWidth(0 if wrap or tight else 1)
    if faint:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def button(text: str, on_click: Callable[[], Any], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setMinimumWidth(made.fontMetrics().horizontalAdvance(text) + 16)
    made.clicked.connect(lambda: on_click())
    return made


def check_box(
    text: str, checked: bool, on_toggle: Callable[[bool], Any], tip: str = ""
) -> QCheckBox:
    made = QCheckBox(text)
    made.setChecked(checked)
    made.setToolTip(tip)
    made.toggled.connect(on_toggle)
    return made


def combo_box(
    choices: dict[str, Any], current: Any, on_choice: Callable[[Any], Any], tip: str = ""
) -> QComboBox:
    made, values = QComboBox(), list(choices.values())
    made.addItems(choices)
    made.setCurrentIndex(values.index(current) if current in values else 0)
    made.setToolTip(tip)
    made.currentIndexChanged.connect(lambda index: on_choice(values[index]))
    return made


def row(*parts: QWidget | QLayout | None) -> QHBoxLayout:
    """None is a stretch."""
    return _fill(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    layout = _fill(QVBoxLayout(), parts)
    layout.setContentsMargins(margin, margin, margin, margin)
    return layout


def _fill[Box: QBoxLayout](layout: Box, parts: Iterable[QWidget | QLayout | None]) -> Box:
    layout.setSpacing(5)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def timer(
    parent: QObject, interval_ms: int, on_timeout: Callable[[], Any], *, once: bool = False
) -> QTimer:
    made = QTimer(parent)
    made.setInterval(interval_ms)
    made.setSingleShot(once)
    made.timeout.connect(on_timeout)
    return made


def throttled(parent: QObject, interval_ms: int, work: Callable[[], Any]) -> Callable[[], None]:
    """However often the result is called, `work` follows once in each interval."""
    pending = timer(parent, interval_ms, work, once=True)
    return lambda: None if pending.isActive() else pending.start()


def confirm(parent: QWidget, text: str, act: str, then: Callable[[], Any]) -> None:
    """Ask without stopping the window. Enter and Esc both leave things as they are."""
    box = QMessageBox(QMessageBox.Icon.Question, "Bandwatch", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    go_on = box.addButton(act, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.finished.connect(lambda: then() if box.clickedButton() is go_on else None)
    box.finished.connect(box.deleteLater)
    box.open()


def ask_where_to_save(
    parent: QWidget, title: str, suggestion: Path, kinds: dict[str, str]
) -> Path | None:
    """`kinds` gives each suffix its name. A name without one gets that of the chosen kind."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(suggestion), ";;".join(filters))
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in kinds:
        path = Path(name + filters.get(chosen, next(iter(kinds))))
        if path.exists():  # the dialog asked about another name, or not at all
            raise BandwatchError(f"{path.name} exists. Choose it by its full name to replace it.")
    check_outputs([], model=path)  # the dialog has asked, and only a model has a model's suffix
    return path


class HertzField(QLineEdit):
    """Takes 433.92M. Empty is None."""

    entered = pyqtSignal()

    def __init__(self, value: float | None = None, hint: str = "", unit: str = "Hz") -> None:
        super().__init__()
        self._unit = unit
        self.setPlaceholderText(hint)
        self.set_value(value)
        self.editingFinished.connect(self._finish)

    def value(self) -> float | None:
        return parse_hz(self.text()) if self.text().strip() else None

    def set_value(self, value: float | None) -> None:
        self.setText("" if value is None else format_hz(value, self._unit, 12))

    def suggest(self, value: float | None, otherwise: str) -> None:
        self.setPlaceholderText(format_hz(value, self._unit, 12) if value else otherwise)

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit()

"""Where the panels lie around the scope, for each of the technician's tasks."""

from typing import NamedTuple

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from bandwatch.gui.widgets.basic import column

_EVENTS = "Events"
_PANEL_PIXELS = 300  # low enough that a window of two panels can shrink to where it has one
_TALL_PIXELS = 960  # from this height there is room for two panels, one over the other
_RIGHT, _BOTTOM = Qt.DockWidgetArea.RightDockWidgetArea, Qt.DockWidgetArea.BottomDockWidgetArea


class Layout(NamedTuple):
    """Two sets of tabs, which are one set on a small screen. The first of each is in front."""

    upper: tuple[str, ...]
    lower: tuple[str, ...]
    has_events: bool = True


LAYOUTS = {
    "Detect": Layout(("Detector", "Radio"), ("Modulation", "Measure")),
    "Survey": Layout(("Radio", "Display"), ("Measure", "Modulation"), has_events=False),
    "Watch": Layout(("History", "Detector"), ("Radio", "Modulation")),
    "Locate": Layout(("Map", "Radio"), ("Measure", "Modulation")),
    "Prove": Layout(("Compare", "History"), ("Measure",)),
}
_FIRST_LAYOUT = LAYOUTS["Detect"]


class Docks:
    def __init__(
        self, window: QMainWindow, panels: dict[str, QWidget], keyboard_home: QWidget
    ) -> None:
        self._window, self._keyboard_home, self._layout = window, keyboard_home, _FIRST_LAYOUT
        self._was_tall = self._is_tall
        self.by_title = {title: self._dock(title, panel) for title, panel in panels.items()}
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(window.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        window.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)

    def arrange(self, name: str) -> None:
        """A name that is unknown, as from edited settings, gives the first layout."""
        self._layout = LAYOUTS.get(name, _FIRST_LAYOUT)
        self._place()

    def follow_height(self) -> None:
        """Two panels become one on a laptop's own screen, and two again on a larger one."""
        if self._is_tall != self._was_tall:
            self._place()

    def resize(self) -> None:
        window, docks = self._window, [self.by_title[title] for title in self._leaders()]
        window.resizeDocks(
            docks[:1], [max(460, window.width() * 3 // 10)], Qt.Orientation.Horizontal
        )
        window.resizeDocks(
            docks,
            [window.height() * share // 100 for share in (53, 47)][: len(docks)],
            Qt.Orientation.Vertical,
        )
        height = max(13 * window.fontMetrics().height(), window.height() * 2 // 9)
        window.resizeDocks([self.by_title[_EVENTS]], [height], Qt.Orientation.Vertical)

    def reveal(self, title: str) -> None:
        # Left alone, a covered panel hands its focus to the next field, which swallows the keys.
        self._keyboard_home.setFocus()
        self.by_title[title].show()
        self.by_title[title].raise_()

    @property
    def _is_tall(self) -> bool:
        return self._window.height() >= _TALL_PIXELS

    def _place(self) -> None:
        """Panels that are no part of the layout wait, hidden, among its upper tabs."""
        window, docks, layout = self._window, self.by_title, self._layout
        self._was_tall, leaders = self._is_tall, self._leaders()
        self._keyboard_home.setFocus()
        for dock in docks.values():
            window.removeDockWidget(dock)
            dock.setFloating(False)
        # None is shown until it is among its tabs, or the window would grow to hold them all.
        for title in dict.fromkeys([*leaders, *layout.upper, *layout.lower, *docks]):
            window.addDockWidget(_BOTTOM if title == _EVENTS else _RIGHT, docks[title])
            if title not in (*leaders, _EVENTS):
                window.tabifyDockWidget(docks[leaders[-(title in layout.lower)]], docks[title])
        for title in [*layout.upper, *layout.lower, *[_EVENTS] * layout.has_events]:
            docks[title].show()
        for title in leaders:
            docks[title].raise_()
        for dock in docks.values():
            self._title_if_needed(dock)
        self.resize()

    def _leaders(self) -> list[str]:
        """The panels that start out in front."""
        return [self._layout.upper[0], *self._layout.lower[: self._is_tall]]

    def _dock(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        holder = QWidget()
        holder.setLayout(column(panel))
        holder.setAutoFillBackground(True)  # or the grip of a hidden panel's splitter shows through
        if title != _EVENTS:
            holder.setMinimumHeight(_PANEL_PIXELS)
        dock.setWidget(holder)
        # A dock behind another's tab still counts as shown; its panel should rest until raised.
        dock.visibilityChanged.connect(panel.setVisible)
        dock.visibilityChanged.connect(lambda: self._title_if_needed(dock))
        return dock

    def _title_if_needed(self, dock: QDockWidget) -> None:
        """A tab or a header names a panel already, and a small screen has no line to spare."""
        is_tabbed = any(not each.isHidden() for each in self._window.tabifiedDockWidgets(dock))
        is_named = (is_tabbed or dock.objectName() == _EVENTS) and not dock.isFloating()
        if is_named != (dock.titleBarWidget() is not None):
            blank = QWidget()
            blank.setLayout(column())
            dock.setTitleBarWidget(blank if is_named else None)

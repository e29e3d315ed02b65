"""Where the panels lie around the scope."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from bandwatch.gui.widgets.basic import column

_PANEL_PIXELS = 380
_TALL_PIXELS = 1100  # from this height there is room for three panels at once


class Docks:
    def __init__(
        self, window: QMainWindow, panels: dict[str, QWidget], keyboard_home: QWidget
    ) -> None:
        self._window, self._keyboard_home = window, keyboard_home
        self.by_title = {title: self._dock(title, panel) for title, panel in panels.items()}
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDockOptions(window.dockOptions() | QMainWindow.DockOption.GroupedDragging)

    def arrange(self) -> None:
        window, docks, leaders = self._window, self.by_title, self._leaders()
        for dock in [*leaders, *(dock for dock in docks.values() if dock not in leaders)]:
            window.removeDockWidget(dock)
            dock.setFloating(False)
            window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
            dock.show()
            if dock not in leaders:
                window.tabifyDockWidget(
                    leaders[-2] if dock is docks["Measure"] else leaders[0], dock
                )
        for dock in leaders:
            dock.raise_()
        self.resize()

    def resize(self) -> None:
        window, docks = self._window, self._leaders()
        window.resizeDocks(docks[:1], [max(450, window.width() // 4)], Qt.Orientation.Horizontal)
        window.resizeDocks(docks, [420] * (len(docks) - 1) + [230], Qt.Orientation.Vertical)

    def reveal(self, title: str) -> None:
        # Left alone, a covered panel hands its focus to the next field, which swallows the keys.
        self._keyboard_home.setFocus()
        self.by_title[title].show()
        self.by_title[title].raise_()

    def _leaders(self) -> list[QDockWidget]:
        """The panels that start out in front."""
        middle = ["Modulation"] if self._window.height() >= _TALL_PIXELS else []
        return [self.by_title[title] for title in ("Detector", *middle, "Events")]

    def _dock(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        holder = QWidget()
        holder.setLayout(column(panel))
        if title != "Events":
            holder.setMinimumHeight(_PANEL_PIXELS)
        dock.setWidget(holder)
        # A dock behind another's tab still counts as shown; its panel should rest until raised.
        dock.visibilityChanged.connect(panel.setVisible)
        dock.visibilityChanged.connect(lambda: self._title_unless_tabbed(dock))
        return dock

    def _title_unless_tabbed(self, dock: QDockWidget) -> None:
        """A tab names a panel already, and a small screen has no line to spare."""
        is_tabbed = bool(self._window.tabifiedDockWidgets(dock)) and not dock.isFloating()
        if is_tabbed != (dock.titleBarWidget() is not None):
            blank = QWidget()
            blank.setLayout(column())
            dock.setTitleBarWidget(blank if is_tabbed else None)

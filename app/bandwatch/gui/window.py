"""The main window, which only wires the parts together."""

from pathlib import Path

from PyQt6.QtCore import QByteArray, QMargins, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from bandwatch.gui import theme
from bandwatch.gui.bars.radio import LiveBar
from bandwatch.gui.bars.status import Banner, StatusBar
from bandwatch.gui.controllers.exporting import Exporter
from bandwatch.gui.controllers.labelling import Labeller
from bandwatch.gui.controllers.opening import Opener
from bandwatch.gui.controllers.radio import Live
from bandwatch.gui.controllers.reviewing import Reviewer
from bandwatch.gui.controllers.scanning import Detection
from bandwatch.gui.document import Document
from bandwatch.gui.menus import Menus
from bandwatch.gui.panels.detector.panel import DetectorPanel
from bandwatch.gui.panels.display import DisplayPanel
from bandwatch.gui.panels.events.panel import EventsPanel
from bandwatch.gui.panels.measure import MeasurePanel
from bandwatch.gui.panels.modulation.panel import ModulationPanel
from bandwatch.gui.panels.radio.panel import RadioPanel
from bandwatch.gui.scope.scope import Scope
from bandwatch.gui.settings import Settings
from bandwatch.gui.widgets.basic import column, scrolling
from bandwatch.gui.workspace import Workspace

_RIGHT = Qt.DockWidgetArea.RightDockWidgetArea
_PANEL_PIXELS = 380
_TALL_PIXELS = 1100  # from this height there is room for three panels at once


class MainWindow(QMainWindow):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self, settings, Document.blank())
        theme.apply(workspace.theme)
        self.scope = Scope(workspace)
        self.banner = Banner(workspace)
        self.status = StatusBar(workspace)
        self.opener, self.exporter = Opener(self, workspace), Exporter(self, workspace)
        self.labeller, self.detection = Labeller(self, workspace), Detection(self, workspace)
        self.reviewer = Reviewer(self, workspace, self.detection)
        self.live = Live(self, workspace, self.detection)
        self.live_bar = LiveBar(workspace, self.live)
        self._may_close = False
        self.detector = DetectorPanel(workspace, self.detection)
        self.events = EventsPanel(workspace, self.reviewer)
        self.modulation, self.measure = ModulationPanel(workspace), MeasurePanel(workspace)
        self.display = DisplayPanel(workspace, self.scope)
        self.radio = RadioPanel(workspace, self.live)
        panels = {
            "Detector": self.detector,
            "Modulation": self.modulation,
            "Measure": self.measure,
            "Display": scrolling(self.display),
            "Radio": scrolling(self.radio),
            "Events": self.events,
        }
        self.docks = {title: self._dock(title, panel) for title, panel in panels.items()}
        self.menus = Menus(self)

        middle, layout = QWidget(), column(self.live_bar, self.banner, self.scope)
        layout.setSpacing(0)
        layout.setStretchFactor(self.scope, 1)
        middle.setLayout(layout)
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setDockOptions(self.dockOptions() | QMainWindow.DockOption.GroupedDragging)
        self.setAcceptDrops(True)
        self.scope.waterfall.label_drawn.connect(self.labeller.label_selection)
        self.scope.waterfall.pointed.connect(self.status.point)
        self.detection.training_began.connect(lambda: self.reveal("Detector"))
        self.scope.scores.threshold_dragged.connect(self.detection.set_threshold)
        workspace.show(workspace.document)

    def show_as_last_time(self) -> None:
        settings, screen = self.workspace.settings, self.screen()
        if not self.restoreGeometry(QByteArray(settings.geometry)) and screen:
            self.resize(screen.availableSize().shrunkBy(QMargins(0, 0, 0, 30)))
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.arrange()
        self.show()
        self.scope.waterfall.setFocus()
        if not self.restoreState(QByteArray(settings.docks)):
            QTimer.singleShot(0, self._size_docks)  # which holds only once they are laid out

    def arrange(self) -> None:
        docks, leaders = self.docks, self._leaders()
        for dock in [*leaders, *(dock for dock in docks.values() if dock not in leaders)]:
            self.removeDockWidget(dock)
            dock.setFloating(False)
            self.addDockWidget(_RIGHT, dock)
            dock.show()
            if dock not in leaders:
                self.tabifyDockWidget(leaders[-2] if dock is docks["Measure"] else leaders[0], dock)
        for dock in leaders:
            dock.raise_()
        self._size_docks()

    def reveal(self, title: str) -> None:
        # Left alone, a covered panel hands its focus to the next field, which swallows the keys.
        self.scope.waterfall.setFocus()
        self.docks[title].show()
        self.docks[title].raise_()

    def switch_theme(self) -> None:
        settings = self.workspace.settings
        settings.theme = "light" if settings.theme == "dark" else "dark"
        theme.apply(self.workspace.theme)
        self.workspace.restyle()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event:
            self.opener.open(_dropped_paths(event))

    def quit(self) -> None:
        """Close without asking."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and self.live.work and not self._may_close:
            event.ignore()
            self.live.unless_at_work("Quit", self.quit)
            return
        settings = self.workspace.settings
        settings.geometry, settings.docks = self.saveGeometry().data(), self.saveState().data()
        self.scope.stop()
        self.live.close()
        self.workspace.jobs.save(settings.save)
        self.workspace.jobs.close()

    def _size_docks(self) -> None:
        docks = self._leaders()
        self.resizeDocks(docks[:1], [max(450, self.width() // 4)], Qt.Orientation.Horizontal)
        self.resizeDocks(docks, [420] * (len(docks) - 1) + [230], Qt.Orientation.Vertical)

    def _leaders(self) -> list[QDockWidget]:
        """The panels that start out in front."""
        is_tall = self.height() >= _TALL_PIXELS
        return [self.docks[title] for title in ("Detector", *["Modulation"] * is_tall, "Events")]

    def _dock(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        holder = QWidget()
        holder.setLayout(column(panel))
        if panel is not self.events:
            holder.setMinimumHeight(_PANEL_PIXELS)
        dock.setWidget(holder)
        # A dock behind another's tab still counts as shown; its panel should rest until raised.
        dock.visibilityChanged.connect(panel.setVisible)
        dock.visibilityChanged.connect(lambda: self._title_unless_tabbed(dock))
        return dock

    def _title_unless_tabbed(self, dock: QDockWidget) -> None:
        """A tab names a panel already, and a small screen has no line to spare."""
        is_tabbed = bool(self.tabifiedDockWidgets(dock)) and not dock.isFloating()
        if is_tabbed != (dock.titleBarWidget() is not None):
            blank = QWidget()
            blank.setLayout(column())
            dock.setTitleBarWidget(blank if is_tabbed else None)


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]

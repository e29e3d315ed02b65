"""The main window, which only wires the parts together."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QByteArray, QMargins, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PyQt6.QtWidgets import QMainWindow, QWidget

from bandwatch.gui import theme
from bandwatch.gui.bars.listen import ListenBar
from bandwatch.gui.bars.radio import RadioBar
from bandwatch.gui.bars.status import Banner, StatusBar
from bandwatch.gui.controllers import Controllers
from bandwatch.gui.docks import Docks
from bandwatch.gui.hunt.view import HuntView
from bandwatch.gui.menus import Menus
from bandwatch.gui.panels.compare.panel import ComparePanel
from bandwatch.gui.panels.detector.panel import DetectorPanel
from bandwatch.gui.panels.display import DisplayPanel
from bandwatch.gui.panels.events.panel import EventsPanel
from bandwatch.gui.panels.history.panel import HistoryPanel
from bandwatch.gui.panels.map.panel import MapPanel
from bandwatch.gui.panels.measure import MeasurePanel
from bandwatch.gui.panels.modulation.panel import ModulationPanel
from bandwatch.gui.panels.radio.panel import RadioPanel
from bandwatch.gui.scope.scope import Scope
from bandwatch.gui.settings import Preferences
from bandwatch.gui.widgets.basic import column, scrolling
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.labels import MEASUREMENT
from bandwatch.store.run import is_run

_WELCOME = (
    "This site is simulated, and the boxes are its interference: click one. For your own site, "
    "open a recording of it as it normally is, or click Radio. Then click Train."
)


class MainWindow(QMainWindow):
    def __init__(self, settings: Preferences) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self, settings)
        theme.apply(workspace.theme)
        self.scope, self.banner, self.status = (
            Scope(workspace),
            Banner(workspace),
            StatusBar(workspace),
        )
        self.controllers = controllers = Controllers(self, workspace)
        self.radio_bar = RadioBar(workspace, controllers.radio)
        self.listen_bar = ListenBar(workspace, self.scope.markers)
        self.hunt = HuntView(self, workspace, controllers.radio)
        self.detector = DetectorPanel(workspace, controllers.models, controllers.scanner)
        self.events = EventsPanel(workspace, controllers.reviewer)
        self.modulation, self.measure = (
            ModulationPanel(workspace),
            MeasurePanel(workspace, partial(controllers.labeller.label_selection, MEASUREMENT)),
        )
        self.display = DisplayPanel(workspace, self.scope)
        self.radio = RadioPanel(workspace, controllers.radio)
        self.history, self.compare = HistoryPanel(workspace), ComparePanel(workspace)
        self.map = MapPanel(workspace, controllers.positioner, self.scope.markers.chosen_band)
        self.hunt.began.connect(self.map.map)
        panels = {
            "Detector": self.detector,
            "Modulation": self.modulation,
            "Measure": self.measure,
            "Display": scrolling(self.display),
            "Radio": scrolling(self.radio),
            "Events": self.events,
            "History": self.history,
            "Compare": self.compare,
            "Map": self.map,
        }
        self.docks = Docks(self, panels, self.scope.waterfall)
        self.menus = Menus(
            self,
            workspace,
            controllers,
            self.scope,
            self.events,
            self.listen_bar,
            self.hunt,
            self.docks,
        )
        self._may_close = False

        middle, layout = QWidget(), column(self.radio_bar, self.banner, self.listen_bar, self.scope)
        layout.setSpacing(0)
        layout.setStretchFactor(self.scope, 1)
        middle.setLayout(layout)
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.scope.waterfall.label_drawn.connect(controllers.labeller.label_selection)
        self.scope.waterfall.pointed.connect(self.status.point)
        for aimed in (self.scope.waterfall.aimed, self.scope.spectrum.aimed, self.events.aimed):
            aimed.connect(controllers.tuner.point_at)
        self.scope.waterfall.axis_dragged.connect(controllers.tuner.move)
        controllers.radio.retuned.connect(lambda: self.scope.play(True))
        self.scope.scores.threshold_dragged.connect(controllers.scanner.set_threshold)
        controllers.models.training_began.connect(lambda: self.docks.reveal("Detector"))
        workspace.show(workspace.job)

    def show_as_last_time(self) -> None:
        settings, screen = self.workspace.settings, self.screen()
        if not self.restoreGeometry(QByteArray(settings.geometry)) and screen:
            self.resize(screen.availableSize().shrunkBy(QMargins(0, 0, 0, 30)))
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.docks.arrange(settings.layout)
        is_restored = self.restoreState(QByteArray(settings.docks))
        self.show()
        self.scope.waterfall.setFocus()
        if not is_restored:
            QTimer.singleShot(0, self.docks.resize)  # which holds only once they are laid out

    def say_what_next(self) -> None:
        """The last run, until it has been opened; or to a newcomer, how to begin."""
        settings = self.workspace.settings
        last_run = settings.last_run
        if last_run and is_run(folder := Path(last_run)):
            reopen = partial(self.controllers.opener.open, [folder])
            self.banner.suggest(f"Your last run is {folder.name}.", "Open it", reopen)
        elif not (settings.recent or settings.radio):
            self.banner.suggest(_WELCOME, "Open…", self.controllers.opener.ask_for_files)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        QTimer.singleShot(0, self.docks.follow_height)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event:
            self.controllers.opener.open(_dropped_paths(event))

    def quit(self) -> None:
        """Close without asking."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and self.controllers.radio.work and not self._may_close:
            event.ignore()
            self.controllers.radio.unless_at_work("Quit", self.quit)
            return
        settings = self.workspace.settings
        settings.geometry, settings.docks = self.saveGeometry().data(), self.saveState().data()
        self.scope.stop()
        self.controllers.positioner.stop_gps()
        self.controllers.radio.close()
        self.workspace.tasks.save(settings.save)
        self.workspace.tasks.close()


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]

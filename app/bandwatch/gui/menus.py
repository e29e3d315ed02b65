"""The menus and the toolbar: every command, with its shortcut."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import (
    QComboBox,
    QMainWindow,
    QMenu,
    QMenuBar,
    QMessageBox,
    QSizePolicy,
    QToolBar,
    QWidget,
)

from bandwatch.gui import theme
from bandwatch.gui.bars.listen import ListenBar
from bandwatch.gui.controllers import Controllers
from bandwatch.gui.docks import LAYOUTS, Docks
from bandwatch.gui.hunt.view import HuntView
from bandwatch.gui.own_tables import edit_table
from bandwatch.gui.panels.events.panel import EventsPanel
from bandwatch.gui.scope.scope import Scope
from bandwatch.gui.scope.spectrum_view import TRACES
from bandwatch.gui.widgets.basic import text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.survey.likely_sources import LIKELY_SOURCES

_MOUSE_HELP = """On the waterfall:
Drag: select a time and a band. Straight up or down selects a time alone.
Shift and drag: label an anomaly.
Ctrl and drag, middle drag, or drag on an axis: pan.
Wheel: zoom in time. With Ctrl: in frequency. With Shift: scroll.
Click: select an event, a label or a frame.
Double click, on a running radio or sweep: tune to that signal.
Drag the frequency axis of a running radio, unzoomed: retune.
Right click, on any plot: save it as a picture or as CSV."""


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        workspace: Workspace,
        controllers: Controllers,
        scope: Scope,
        events: EventsPanel,
        listen_bar: ListenBar,
        hunt: HuntView,
        docks: Docks,
    ) -> None:
        self._window, self._workspace, self._controllers = window, workspace, controllers
        self._scope, self._events_panel, self._docks = scope, events, docks
        self._listen_bar, self._hunt_view = listen_bar, hunt
        self.actions: dict[str, QAction] = {}
        self._icons: dict[QAction, str] = {}
        self._bar = QMenuBar()
        window.setMenuBar(self._bar)
        menus = (
            self._file,
            self._edit,
            self._view,
            self._tune,
            self._detect,
            self._limit,
            self._events,
        )
        for build in (*menus, self._help):
            build()
        self._build_toolbar()
        self._scope.waterfall.selection_actions = [
            self.actions[name]
            for name in (
                "Zoom to selection",
                "Listen",
                "Hunt",
                "Label as anomaly",
                "Rename label",
                "Delete label",
                "Add to normal",
                "Ignore selected band",
                "Export selected samples",
            )
        ]
        self._scope.played.connect(self._follow_state)
        self._controllers.radio.changed.connect(self._follow_state)
        self._workspace.opened.connect(self._follow_session)
        self._workspace.restyled.connect(self._draw_icons)
        self._draw_icons()

    def _draw_icons(self) -> None:
        for action, name in self._icons.items():
            action.setIcon(theme.icon(name, self._workspace.theme.text))

    def _menu(self, title: str) -> QMenu:
        menu = QMenu(title, self._bar)
        self._bar.addMenu(menu)
        return menu

    def _add(self, menu: QMenu, text: str, run: Callable[[], Any], keys: str = "") -> QAction:
        action = self.actions[text.rstrip("…")] = QAction(text, self._window)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.triggered.connect(lambda: run())
        menu.addAction(action)
        return action

    def _file(self) -> None:
        opener, exporter = self._controllers.opener, self._controllers.exporter
        labeller, recording = self._controllers.labeller, self._controllers.radio.recording
        menu = self._menu("&File")
        add = partial(self._add, menu)
        add("Open…", opener.ask_for_files, "Ctrl+O")
        add("Open folder or earlier run…", opener.ask_for_folder, "Ctrl+Shift+O")
        self.recent = QMenu("Open recent", menu)
        self.recent.aboutToShow.connect(self._list_recent)
        menu.addMenu(self.recent)
        add("Open the demo site", opener.open_demo)
        add("Open the demo sweep", opener.open_demo_sweep)
        add("Recording details…", opener.correct_details, "Ctrl+I")
        menu.addSeparator()
        add("Radio", partial(self._docks.reveal, "Radio"), "Ctrl+D")
        add("Record", lambda: recording.switch(recording.recorder is None), "Ctrl+R").setCheckable(
            True
        )
        add("Save the last seconds", recording.save_last_seconds, "Ctrl+L")
        menu.addSeparator()
        add("Export report…", exporter.ask_for_report, "Ctrl+E")
        add("Export events…", exporter.ask_for_events)
        add("Export selected samples…", exporter.ask_for_samples, "Ctrl+Shift+E")
        add("Import labels…", labeller.ask_to_import)
        add("Export labels…", labeller.ask_to_export)
        menu.addSeparator()
        add("Quit", self._window.close, "Ctrl+Q")

    def _edit(self) -> None:
        labeller, menu = self._controllers.labeller, self._menu("&Edit")
        add = partial(self._add, menu)
        add("Undo", self._controllers.undoer.undo, "Ctrl+Z")
        add("Redo", self._controllers.undoer.redo, "Ctrl+Shift+Z; Ctrl+Y")
        menu.addSeparator()
        add("Label as anomaly", labeller.label_selection, "L")
        add("Rename label…", labeller.rename, "F2")
        add("Fit label to selection", labeller.fit_to_selection, "Shift+L")
        add("Delete label", labeller.delete, "Del")
        add("Choose anomaly labels…", labeller.ask_for_names)
        menu.addSeparator()
        add("Clear selection", partial(self._workspace.select, None), "Esc")

    def _view(self) -> None:
        scope, menu = self._scope, self._menu("&View")
        add = partial(self._add, menu)
        add("Play", lambda: scope.play(not self._workspace.is_playing), "Space")
        add("Earlier", partial(scope.scroll_by, -0.8), "PgDown")
        add("Later", partial(scope.scroll_by, 0.8), "PgUp")
        add("Go to the start", partial(scope.scroll_by, -1e12), "Home")
        add("Go to the end", partial(scope.scroll_by, 1e12), "End")
        add("Zoom in", partial(scope.waterfall.zoom_time, 0.5), "Ctrl++; Ctrl+=")
        add("Zoom out", partial(scope.waterfall.zoom_time, 2), "Ctrl+-")
        add("Zoom to selection", scope.waterfall.zoom_to_selection, "Z")
        add("Show everything", scope.waterfall.show_everything, "Ctrl+0")
        menu.addSeparator()
        add("Peak search", scope.markers.peak, "K")
        add("Next peak", scope.markers.next_peak, "J")
        menu.addSeparator()
        for number, title in enumerate(self._docks.by_title, 1):
            add(f"{title} panel", partial(self._docks.reveal, title), f"Ctrl+{number}")
        layouts = QMenu("Layout", menu)
        menu.addMenu(layouts)
        for name in LAYOUTS:
            self._add(layouts, f"{name} layout", partial(self._lay_out, name))
        menu.addSeparator()
        local = add("Local time", self._workspace.switch_clock)
        local.setCheckable(True)
        local.setChecked(self._workspace.settings.is_local_time)
        add("Light or dark theme", self._workspace.switch_theme, "Ctrl+Shift+T")
        add("Edit band plan", scope.band_plan.edit)
        add("Edit likely sources", partial(edit_table, self._workspace, LIKELY_SOURCES))

    def _tune(self) -> None:
        tuner, add = self._controllers.tuner, partial(self._add, self._menu("&Tune"))
        add("Tune to the marker", lambda: tuner.go_to_offset(self._scope.markers.offset_hz), "M")
        add("Tune down", partial(tuner.step, -1), "[")
        add("Tune up", partial(tuner.step, 1), "]")
        add("Back to the sweep", self._controllers.radio.go_back, "B")
        add("Listen", self._listen_bar.listen, "A")
        add("Hunt", self._hunt, "H")

    def _detect(self) -> None:
        models, scanner = self._controllers.models, self._controllers.scanner
        radio, menu = self._controllers.radio, self._menu("&Detect")
        add = partial(self._add, menu)
        add("Train", lambda: (radio.learn if self._is_live else models.train)(), "Ctrl+T")
        add("Scan", lambda: (radio.watch if self._is_live else scanner.scan)(), "F5")
        menu.addSeparator()
        adder = self._controllers.adder
        add("Add to normal…", adder.add_what_is_open)
        add("Add other recordings to normal…", adder.ask_for_recordings)
        add("Undo add to normal", adder.undo)
        menu.addSeparator()
        add("Models…", models.show_library, "Ctrl+M")
        add("Load model…", models.ask_to_load)
        add("Save model as…", models.ask_to_save, "Ctrl+S")

    def _limit(self) -> None:
        limits, menu = self._controllers.limits, self._menu("&Limit")
        add, kept = partial(self._add, menu), QMenu("Keep as the reference", menu)
        menu.addMenu(kept)

        def keep(name: str) -> None:
            limits.keep(self._scope.spectrum.trace(name))

        for name, (title, _) in TRACES.items():
            self._add(kept, f"{title} trace", partial(keep, name))
        add("Save the reference…", limits.ask_to_save)
        add("Load a reference…", limits.ask_to_load)
        add("Clear the reference", partial(limits.keep, None))
        menu.addSeparator()
        add("Limit at a level…", limits.ask_for_level)
        add("Limit over the reference…", limits.ask_for_margin)
        add("Limit from a sheet of points…", limits.ask_for_points)
        add("No limit", limits.remove)

    def _events(self) -> None:
        events, reviewer, menu = (
            self._events_panel,
            self._controllers.reviewer,
            self._menu("E&vents"),
        )
        add = partial(self._add, menu)
        add("Next event", partial(events.step, 1), "N")
        add("Previous event", partial(events.step, -1), "P")
        add("Next repeat", partial(events.step_repeat, 1), "Shift+N")
        add("Previous repeat", partial(events.step_repeat, -1), "Shift+P")
        menu.addSeparator()
        add("Confirm", events.confirm, "C")
        add("Dismiss", events.dismiss, "D")
        add("Take back the verdict", events.reopen, "U")
        add("Add a note…", events.note, "T")
        add("Name, merge or split emitters…", events.name)
        add("This is normal here", events.call_normal)
        menu.addSeparator()
        add("Ignore selected band", reviewer.ignore_selected_band)
        add("Stop ignoring bands", reviewer.ignore_nothing)

    def _help(self) -> None:
        add = partial(self._add, self._menu("&Help"))
        tell = partial(QMessageBox.about, self._window)
        add("Using the mouse", partial(tell, "Using the mouse", _MOUSE_HELP), "F1")
        add(
            "About",
            lambda: tell(
                "About", f"Bandwatch {version('bandwatch')}, free software under the GNU GPL 3.0."
            ),
        )

    def _build_toolbar(self) -> None:
        self.toolbar = bar = QToolBar("Toolbar")
        bar.setObjectName("toolbar")
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        buttons = {
            "Open": ("open", "Open a recording, or drop one on the window."),
            "Radio": ("radio", "Find and start a radio."),
            "Play": ("play", "Play or pause (Space). A radio goes on capturing while paused."),
            "Record": ("record", "Record the radio to SigMF."),
            "Listen": ("listen", "Hear the selected signal, or the one at the marker (A)."),
            "Hunt": ("hunt", "Follow that signal's level, to walk to its transmitter (H)."),
            "Train": (
                "train",
                "Learn what is normal from what is open, or from the stretch that you dragged out.",
            ),
            "Scan": ("scan", "Score every frame against the model, and list the events."),
            "Export report": (
                "report",
                "Write the report as HTML or PDF, with CSV tables.",
            ),
        }
        for name, (icon, tip) in buttons.items():
            action = self.actions[name]
            self._icons[action] = icon
            action.setToolTip(tip)
            action.setIconText(name.split()[0])
            if name in ("Train", "Export report"):
                bar.addSeparator()
            bar.addAction(action)
        self.session = QComboBox()
        self.session.setToolTip(
            "The recordings of this session. Train, Scan and Export take them all."
        )
        self.session.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.session.setMaximumWidth(300)
        self.session.activated.connect(
            lambda index: self._workspace.show(self._workspace.jobs[index])
        )
        self._session_action = bar.addWidget(self.session)
        spacer, self.layout = QWidget(), QComboBox()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.layout.addItems(LAYOUTS)
        self.layout.setCurrentText(self._workspace.settings.layout)
        self.layout.setToolTip("The panels for a task. The View menu has every panel.")
        self.layout.textActivated.connect(self._lay_out)
        for widget in (spacer, text_label("Layout ", tight=True), self.layout):
            bar.addWidget(widget)
        self._window.addToolBar(bar)

    def _lay_out(self, name: str) -> None:
        self._workspace.settings.layout = name
        self.layout.setCurrentText(name)
        self._docks.arrange(name)

    @property
    def _is_live(self) -> bool:
        return self._workspace.job.source.is_live

    def _hunt(self) -> None:
        self._hunt_view.hunt(self._scope.markers.chosen_band())
        self._scope.play(True)

    def _list_recent(self) -> None:
        self.recent.clear()
        for name in self._workspace.settings.recent:
            self.recent.addAction(
                name.replace("&", "&&"), partial(self._controllers.opener.open, [Path(name)])
            )

    def _follow_state(self) -> None:
        play, radio, is_playing = (
            self.actions["Play"],
            self._controllers.radio,
            self._workspace.is_playing,
        )
        play.setText("Pause" if is_playing else "Play")
        play.setIconText("Pause" if is_playing else "Play")
        self._icons[play] = "pause" if is_playing else "play"
        self._draw_icons()
        self.actions["Record"].setEnabled(radio.is_running)
        self.actions["Record"].setChecked(radio.recording.recorder is not None)
        self.actions["Record"].setIconText("Recording" if radio.recording.recorder else "Record")

    def _follow_session(self) -> None:
        jobs = self._workspace.jobs
        with QSignalBlocker(self.session):
            self.session.clear()
            self.session.addItems(job.source.name for job in jobs)
            self.session.setCurrentIndex(jobs.index(self._workspace.job))
        if self._session_action:
            self._session_action.setVisible(len(jobs) > 1)
        self._window.setWindowTitle(f"{self._workspace.source.name} – Bandwatch")

"""The Radio panel: finding and starting a radio, and the work done with it on site."""

from dataclasses import replace
from functools import partial

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QSpinBox, QWidget

from bandwatch.errors import RadioError
from bandwatch.gui.background.requests import FindRadios
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.controllers.recording import SAVED_S
from bandwatch.gui.panels.radio.controls import RadioControls, StartControls
from bandwatch.gui.panels.radio.sweep_controls import SweepControls
from bandwatch.gui.widgets.basic import button, check_box, column, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.live.alerts import QUIET_S
from bandwatch.radio.arguments import NETWORK_DRIVERS, USB_DRIVERS
from bandwatch.radio.discovery import Discovery
from bandwatch.radio.hops import SweepRequest
from bandwatch.radio.remembered import recall
from bandwatch.radio.settings import RadioSettings
from bandwatch.units import counted, format_seconds


class RadioPanel(QWidget):
    def __init__(self, workspace: Workspace, radio: RadioController) -> None:
        super().__init__()
        self._workspace, self._radio, settings = workspace, radio, workspace.settings
        self._found: dict[str, str] | None = None  # arguments, by label
        self._outcome = "Choose a radio and click Start."
        self.controls: RadioControls | None = None
        self.start_controls = StartControls()
        self.sweep_controls = SweepControls(self._sweep)
        self.device = QComboBox()
        self.device.setEditable(True)
        self.device.setEditText(settings.radio)
        self.device.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.device.setToolTip("Choose a radio, or type SoapySDR arguments such as driver=rtlsdr.")
        self._network = check_box(
            "Search the network too",
            False,
            lambda _: None,
            "For USRP, Pluto and SoapyRemote, whose search broadcasts.",
        )
        self.start_button = button("Start", self._start_or_stop)
        self.status = text_label(faint=True)
        self.learn_button = button(
            "Learn normal", radio.learn, "Listen for this long, train on it, and start watching."
        )
        self.watch_button = button(
            "Stop watching",
            self._watch_or_stop,
            "Score the radio with the present model, and log events.",
        )
        self.save_button = button(
            "Save the last seconds",
            radio.recording.save_last_seconds,
            f"Up to {SAVED_S} s of history, as SigMF.",
        )
        self._folder = button("Folder…", self._choose_folder)
        self._slot, storage = column(self.start_controls), QFormLayout()
        storage.addRow(
            "History",
            self._setting(
                "history_mb",
                (32, 65_536),
                " MB",
                "How far back you can scroll. It holds from the next start.",
            ),
        )
        storage.addRow(
            "Disk for clips",
            self._setting(
                "clip_budget_mb",
                (0, 10**7),
                " MB",
                "When it is spent, events are still logged. Nothing is deleted.",
            ),
        )
        tip = f"For a new emitter or a lost radio, at most once in {QUIET_S} s."
        alerts = row(
            text_label("Alerts", tight=True),
            check_box("Sound", settings.sound, partial(setattr, settings, "sound"), tip),
            check_box(
                "Desktop notification",
                settings.notifies,
                partial(setattr, settings, "notifies"),
                tip,
            ),
            None,
        )
        chooser = row(self.device, button("Find", self.search), self.start_button)
        chooser.setStretch(0, 1)
        listen = self._setting("listen_s", (3, 3600), " s", "A minute is a good start.")
        parts = (
            row(self.learn_button, listen, self.watch_button),
            self.sweep_controls,
            self._slot,
            row(self.save_button, self._folder),
        )
        self.setLayout(
            column(chooser, self.status, *parts, storage, alerts, self._network, None, margin=6)
        )
        self.device.currentTextChanged.connect(self._suggest)
        radio.changed.connect(self._follow)
        radio.tuned.connect(self._show_settings)
        self._follow()

    def showEvent(self, event: QShowEvent | None) -> None:
        if self._found is None:
            self.search()

    def search(self) -> None:
        self._found = self._found or {}
        drivers = USB_DRIVERS + (NETWORK_DRIVERS if self._network.isChecked() else ())
        self.status.setText("Searching…")
        tasks = self._workspace.tasks
        tasks.start(FindRadios(drivers), self._list, on_error=self.status.setText, key="radios")

    def _list(self, discovery: Discovery) -> None:
        radios, typed = discovery.radios, self._arguments()
        self._found = dict(radios)
        found = f"Found {counted(len(radios), 'radio')}. Click Start."
        nothing = "No radio was found. Plug one in and click Find, or type driver=NAME above."
        sentences = [found, *discovery.notices] if radios else discovery.notices
        self._outcome = " ".join(sentences) or nothing
        self.device.clear()
        self.device.addItems(self._found)
        labels = {arguments: label for label, arguments in radios}
        # A radio that is in use may not be listed, and what the user has just typed must stay.
        is_stale = typed == self._workspace.settings.radio and radios and not self._radio.receiver
        if typed in labels or (typed and not is_stale):
            self.device.setCurrentText(labels.get(typed, typed))
        self._follow()

    def _arguments(self) -> str:
        text = self.device.currentText().strip()
        return (self._found or {}).get(text, text)

    def _required_arguments(self) -> str:
        if not (arguments := self._arguments()):
            raise RadioError("Choose a radio, or type its driver, such as driver=rtlsdr.")
        return arguments

    def _suggest(self) -> None:
        try:
            self.start_controls.suggest(recall(self._arguments()))
        except RadioError:  # no driver is named yet
            self.start_controls.suggest(RadioSettings())

    def _start_or_stop(self) -> None:
        if self._radio.receiver or self._radio.parked:
            self._radio.unless_at_work("Stop the radio", self._radio.stop)
        else:
            self._radio.start(self._required_arguments(), self.start_controls.asked())

    def _sweep(self, request: SweepRequest) -> None:
        arguments = self._required_arguments()
        asked = RadioSettings() if self._radio.is_running else self.start_controls.asked()
        self._radio.sweep(arguments, request, replace(asked, frequency_hz=None))

    def _watch_or_stop(self) -> None:
        (self._radio.stop_watching if self._radio.is_watching else self._radio.watch)()

    def _setting(self, name: str, limits: tuple[int, int], unit: str, tip: str) -> QSpinBox:
        box, settings = QSpinBox(), self._workspace.settings
        box.setRange(*limits)
        box.setValue(getattr(settings, name))
        box.setSuffix(unit)
        box.setToolTip(tip)
        box.valueChanged.connect(partial(setattr, settings, name))
        return box

    def _choose_folder(self) -> None:
        settings = self._workspace.settings
        chosen = QFileDialog.getExistingDirectory(
            self, "Folder for recordings and runs", settings.runs_folder
        )
        settings.runs_folder = chosen or settings.runs_folder

    def _show_settings(self) -> None:
        radio, receiver = self._radio, self._radio.receiver
        assert receiver is not None
        if self.controls is None:
            self.controls = RadioControls(receiver.abilities, radio.apply)
            self.start_controls.clear()
            self._slot.addWidget(self.controls)
        self.controls.show_settings(receiver.settings, is_sweeping=receiver.is_sweeping)

    def _follow(self) -> None:
        radio, receiver = self._radio, self._radio.receiver
        self.start_button.setText("Stop" if receiver else "Start")
        self.watch_button.setText("Stop watching" if radio.is_watching else "Watch")
        for each in (self.learn_button, self.watch_button, self.save_button):
            each.setEnabled(radio.is_running)
        self.start_controls.setVisible(not radio.is_running)
        self.device.setEnabled(not receiver)
        self._suggest()
        if self.controls and not radio.is_running:
            self.controls.deleteLater()
            self.controls = None
        self.status.setText(self._state())

    def _state(self) -> str:
        radio, receiver = self._radio, self._radio.receiver
        if not (receiver and radio.is_running):
            return "Starting…" if receiver else self._outcome
        if receiver.fault:
            state = "Radio lost; waiting for it"
        elif radio.is_watching:
            state = "Watching"
        elif receiver.is_sweeping:
            state = f"Sweeping, {format_seconds(1 / receiver.history.sample_rate_hz)} a sweep"
        else:
            state = "Receiving"
        return f"{state}. History holds {format_seconds(receiver.history.capacity_s)}."

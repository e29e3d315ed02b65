"""The bar over the scope while a signal is being listened to."""

import math
from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QFrame, QSizePolicy, QSlider, QSpinBox

from bandwatch.audio.controls import Controls
from bandwatch.audio.sound import mode_for
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.demodulation import Mode, Station
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.requests import ExportSound, Play
from bandwatch.gui.controllers.recording import SAVED_S
from bandwatch.gui.scope.markers import Markers
from bandwatch.gui.widgets.basic import (
    HertzField,
    ask_where_to_save,
    button,
    combo_box,
    row,
    text_label,
    timer,
)
from bandwatch.gui.workspace import Workspace
from bandwatch.survey.survey import modulation_of

_OPEN_DB = -160  # the squelch's lowest setting, which is off
_VOLUME_DB = -50  # at the slider's low end


class ListenBar(QFrame):
    def __init__(self, workspace: Workspace, markers: Markers) -> None:
        super().__init__()
        self._workspace, self._markers = workspace, markers
        self.controls, self._samples = Controls(), range(0)
        self.mode = combo_box({m.upper(): m for m in Mode}, Mode.NFM, lambda _: self._retune())
        self.carrier, self.bandwidth = HertzField(hint="carrier"), HertzField()
        self.carrier.setToolTip("The carrier, or of a single sideband the suppressed one.")
        self.bandwidth.setToolTip("The bandwidth.")
        self.squelch, self.volume = QSpinBox(), QSlider(Qt.Orientation.Horizontal)
        self.squelch.setRange(_OPEN_DB, 50)
        self.squelch.setValue(_OPEN_DB)
        self.squelch.setSpecialValueText("No squelch")
        self.squelch.setPrefix("Squelch ")
        self.squelch.setToolTip(
            "Silence under this power. Set it a little over the idle channel's."
        )
        self.volume.setRange(_VOLUME_DB, 0)
        self.volume.setValue(_VOLUME_DB // 4)
        self.level = text_label(wrap=False)
        self.level.setMinimumWidth(self.fontMetrics().horizontalAdvance("-000 dBFS"))
        self.play, self.save = (
            button("Stop", self._play_or_stop),
            button("Save…", self._ask_to_save),
        )
        for field in (self.carrier, self.bandwidth):
            field.entered.connect(self._retune)
        for control in (self.squelch, self.volume):
            control.valueChanged.connect(self._adjust)
        tuning = self.mode, self.carrier, self.bandwidth
        volume = text_label("Volume", tight=True), self.volume
        sound = self.level, self.squelch, *volume, self.play, self.save
        layout = row(*tuning, *sound, button("Close", self.end))
        layout.setContentsMargins(6, 2, 6, 2)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.hide()
        workspace.opened.connect(self.end)
        timer(self, 100, self._follow).start()

    @property
    def is_playing(self) -> bool:
        return self._workspace.tasks.is_busy("sound")

    def listen(self) -> None:
        """To the selected event or band, or else to the marker."""
        workspace, source = self._workspace, self._workspace.source
        if not source.has_samples:
            raise BandwatchError("A sweep has no sound. Double-click a signal to park on it.")
        band_hz = self._markers.chosen_band()
        mode, selection = mode_for(self._modulation(), band_hz), workspace.selection
        self.carrier.set_value(round(self._carrier_hz(mode, band_hz)))
        self.bandwidth.set_value(None)
        with QSignalBlocker(self.mode):
            self.mode.setCurrentText(mode.upper())
        shown = range(max(0, workspace.visible.start), source.sample_count)
        self._samples = selection.samples if selection else shown
        self._start()
        self.show()

    def end(self) -> None:
        self._workspace.tasks.cancel("sound")
        self.hide()

    def _carrier_hz(self, mode: Mode, band_hz: Band) -> float:
        """As measured, since the middle of a box can be further off than CW's filter is wide."""
        named, selection = self._workspace.named, self._workspace.selection
        if mode is Mode.USB:
            return band_hz[0] - width(band_hz) / 4
        if named:
            return named.frequency_hz
        return selection.event.frequency_hz if selection and selection.event else sum(band_hz) / 2

    def _modulation(self) -> str:
        """As the Modulation panel names the selection, or else as its emitter was named."""
        workspace = self._workspace
        selection, survey = workspace.selection, workspace.job.survey
        emitter = (
            survey.emitter_of(selection.event) if survey and selection and selection.event else None
        )
        saved = modulation_of(emitter, lambda _: survey) if survey and emitter else ""
        return workspace.named.modulation if workspace.named else saved

    def _station(self) -> Station:
        mode = Mode(self.mode.currentText().lower())
        self.bandwidth.suggest(mode.usual_bandwidth_hz, "")
        return Station(mode, self.carrier.value() or 0, self.bandwidth.value())

    def _squelch_dbfs(self) -> float | None:
        value = self.squelch.value()
        return None if value == _OPEN_DB else self._workspace.levels.to_own(value, "", "")

    def _start(self) -> None:
        self.controls.station, self.controls.values["power_dbfs"] = self._station(), -math.inf
        self._adjust()
        request = Play(self._workspace.source, self._samples, self.controls)
        self._workspace.tasks.start(request, key="sound")

    def _play_or_stop(self) -> None:
        if self.is_playing:
            self._workspace.tasks.cancel("sound")
        else:
            self._start()

    def _retune(self) -> None:
        if self.is_playing:
            self.controls.station = self._station()
        else:
            self._start()

    def _adjust(self) -> None:
        volume_db, squelch_dbfs = self.volume.value(), self._squelch_dbfs()
        self.controls.values["volume"] = 10 ** (volume_db / 20) * (volume_db > _VOLUME_DB)
        self.controls.values["squelch_dbfs"] = -math.inf if squelch_dbfs is None else squelch_dbfs

    def _follow(self) -> None:
        if self.isVisible():
            power_dbfs = float(self.controls.values["power_dbfs"])
            is_heard = self.is_playing and power_dbfs > _OPEN_DB
            self.level.setText(self._workspace.levels.format(power_dbfs, 0) if is_heard else "")
            self.play.setText("Stop" if self.is_playing else "Play")

    def _ask_to_save(self) -> None:
        workspace, source, samples = self._workspace, self._workspace.source, self._samples
        path = ask_where_to_save(self, "Save the sound", Path("sound.wav"), {".wav": "WAV"})
        if source.is_live:
            latest = range(source.sample_count)[-round(SAVED_S * source.sample_rate_hz) :]
            selection = workspace.selection
            samples = selection.samples if selection and source.holds(selection.samples) else latest
        if path:
            request = ExportSound(source, samples, self._station(), path, self._squelch_dbfs())
            workspace.tasks.start(request, lambda _: workspace.say(f"Saved {path}"), title="Saving")

"""A running radio's controls, built from what it says it can do."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QWidget

from bandwatch.gui.widgets import HertzField, text_label
from bandwatch.radio.device import Abilities, Settings, describe_ranges
from bandwatch.radio.soapy import Range


class RadioControls(QWidget):
    """Every field shows the value that was read back, and not the one that was typed."""

    def __init__(
        self,
        abilities: Abilities,
        wanted: Callable[[], Settings],
        apply: Callable[[Settings], None],
    ) -> None:
        super().__init__()
        self._wanted, self._apply, self._form = wanted, apply, QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(3)
        self.hertz = {
            "frequency_hz": self._hertz("Frequency", "frequency_hz", abilities.frequencies_hz)
        }
        self.hertz["sample_rate_hz"] = self._hertz(
            "Sample rate", "sample_rate_hz", abilities.sample_rates_hz
        )
        if abilities.bandwidths_hz:
            self.hertz["bandwidth_hz"] = self._hertz(
                "Bandwidth", "bandwidth_hz", abilities.bandwidths_hz
            )
        self.antenna, self.agc = QComboBox(self), QCheckBox("AGC (leave it off to measure)", self)
        self.antenna.addItems(abilities.antennas)
        self.antenna.textActivated.connect(lambda name: self._change(antenna=name))
        self._add("Antenna", self.antenna, len(abilities.antennas) > 1)
        self.gains = {
            name: self._number(limits, " dB") for name, limits in abilities.gains_db.items()
        }
        for name, box in self.gains.items():
            box.valueChanged.connect(
                lambda: self._change(gains_db={n: b.value() for n, b in self.gains.items()})
            )
            self._form.addRow(text_label(f"{name} gain", tight=True), box)
        self.agc.clicked.connect(lambda is_on: self._change(agc=is_on))
        self._add("", self.agc, abilities.has_agc)
        self.ppm = self._number(Range(-500, 500, 0), " ppm")
        self.ppm.valueChanged.connect(lambda ppm: self._change(correction_ppm=ppm))
        self._add("Correction", self.ppm, abilities.has_correction)
        self.converter = HertzField(hint="none; 9.75G for an LNB, -125M for an upconverter")
        self.converter.entered.connect(self._convert)
        self._form.addRow("Converter", self.converter)

    def show_settings(self, settings: Settings) -> None:
        for name, field in self.hertz.items():
            field.set_value(getattr(settings, name))
        self.converter.set_value(settings.converter_hz or None)
        self.antenna.setCurrentText(settings.antenna)
        self.agc.setChecked(settings.agc)
        numbers = {self.gains[name]: gain_db for name, gain_db in settings.gains_db.items()}
        for box, value in (numbers | {self.ppm: settings.correction_ppm or 0}).items():
            with QSignalBlocker(box):
                box.setValue(value)

    def _add(self, title: str, field: QWidget, is_offered: bool) -> None:
        self._form.addRow(title, field)
        self._form.setRowVisible(field, is_offered)

    def _hertz(self, title: str, name: str, allowed: list[Range]) -> HertzField:
        field = HertzField(unit="S/s" if name == "sample_rate_hz" else "Hz")
        field.setToolTip(describe_ranges(allowed))
        field.entered.connect(
            lambda: self._change(**{name: field.value() or getattr(self._wanted(), name)})
        )
        self._form.addRow(title, field)
        return field

    def _number(self, limits: Range, unit: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(self)
        box.setRange(limits.low, limits.high)
        box.setSingleStep(limits.step or 1)
        box.setDecimals(1)
        box.setSuffix(unit)
        box.setKeyboardTracking(False)
        return box

    def _convert(self) -> None:
        """The radio stays where it is, and the axis moves."""
        converter_hz, tuned_hz = self.converter.value() or 0, self._wanted().tuned_hz
        self._change(converter_hz=converter_hz, frequency_hz=tuned_hz and tuned_hz + converter_hz)

    def _change(self, **changes: Any) -> None:
        self._apply(replace(self._wanted(), **changes))

"""A radio's controls: a few before it starts, and then all that it says it has."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from bandwatch.errors import RadioError
from bandwatch.gui.widgets.basic import HertzField, text_label
from bandwatch.radio.gains import Stage
from bandwatch.radio.settings import Abilities, RadioSettings, describe_ranges
from bandwatch.radio.soapy import Option, Range

_CONVERTER_HINT = "none; 9.75G for an LNB, -125M for an upconverter"
_MOST_PPM = 500


class StartControls(QWidget):
    """What to start with. A field left empty takes the value that it shows in grey."""

    def __init__(self) -> None:
        super().__init__()
        form = _form(self)
        self.frequency, self.rate, self.gain = HertzField(), HertzField(unit="S/s"), QLineEdit()
        self.converter = HertzField()
        form.addRow("Frequency", self.frequency)
        form.addRow("Sample rate", self.rate)
        form.addRow("Gain", self.gain)
        form.addRow("Converter", self.converter)

    def suggest(self, last: RadioSettings) -> None:
        gain_db = sum(last.gains_db.values()) if last.gains_db else last.gain_db
        gain = "AGC" if last.agc else "" if gain_db is None else f"{gain_db:g} dB"
        self.frequency.suggest(last.frequency_hz, "automatic")
        self.rate.suggest(last.sample_rate_hz, "automatic")
        self.gain.setPlaceholderText(gain or "automatic")
        self.converter.suggest(last.converter_hz, _CONVERTER_HINT)

    def asked(self) -> RadioSettings:
        text = self.gain.text().lower().replace(",", ".").removesuffix("db").strip()
        try:
            gain_db = float(text) if text not in ("", "agc") else None
        except ValueError as error:
            raise RadioError(f"'{self.gain.text()}' is not a gain; write it like 30.") from error
        return RadioSettings(
            self.frequency.value(),
            self.rate.value(),
            gain_db=gain_db,
            agc=text == "agc" or None,
            converter_hz=self.converter.value(),
        )

    def clear(self) -> None:
        for field in (self.frequency, self.rate, self.gain, self.converter):
            field.clear()


class RadioControls(QWidget):
    """Every field shows the value that the radio has, and not the one that was typed."""

    def __init__(self, abilities: Abilities, apply: Callable[[RadioSettings], None]) -> None:
        super().__init__()
        self._abilities, self._apply, self._form = abilities, apply, _form(self)
        self.hertz = {
            "frequency_hz": self._hertz("Frequency", "frequency_hz", abilities.frequencies_hz),
            "sample_rate_hz": self._hertz(
                "Sample rate", "sample_rate_hz", abilities.sample_rates_hz
            ),
        }
        if abilities.bandwidths_hz:
            self.hertz["bandwidth_hz"] = self._hertz(
                "Bandwidth", "bandwidth_hz", abilities.bandwidths_hz
            )
        self.antenna = QComboBox(self)
        self.antenna.addItems(abilities.antennas)
        self.antenna.textActivated.connect(lambda name: self._change(antenna=name))
        self._add("Antenna", self.antenna, len(abilities.antennas) > 1)
        self.gains = {name: self._gain(name, stage) for name, stage in abilities.stages.items()}
        self.agc = QCheckBox("AGC (leave it off to measure)", self)
        self.agc.clicked.connect(lambda is_on: self._change(agc=is_on))
        self._add("", self.agc, abilities.has_agc)
        self.ppm = self._number(-_MOST_PPM, _MOST_PPM, " ppm")
        self.ppm.valueChanged.connect(lambda ppm: self._change(correction_ppm=ppm))
        self._add("Correction", self.ppm, abilities.has_correction)
        self.converter = HertzField(hint=_CONVERTER_HINT)
        self.converter.entered.connect(
            lambda: self._change(converter_hz=self.converter.value() or 0)
        )
        self._form.addRow("Converter", self.converter)
        self.bias_tee = QCheckBox("Bias tee (puts DC on the antenna)", self)
        self.bias_tee.clicked.connect(lambda is_on: self._change(bias_tee=is_on))
        self._add("", self.bias_tee, abilities.bias_tee_key is not None)
        self.options = {key: self._option(option) for key, option in abilities.options.items()}

    def show_settings(self, settings: RadioSettings, *, is_sweeping: bool) -> None:
        self._form.setRowVisible(self.hertz["frequency_hz"], not is_sweeping)
        for name, field in self.hertz.items():
            field.set_value(getattr(settings, name))
        allowed = self._abilities.frequencies_with(settings.options)
        self.hertz["frequency_hz"].setToolTip(describe_ranges(allowed))
        self.converter.set_value(settings.converter_hz or None)
        self.antenna.setCurrentText(settings.antenna)
        self.agc.setChecked(bool(settings.agc))
        self.bias_tee.setChecked(bool(settings.bias_tee))
        _show(self.ppm, settings.correction_ppm or 0)
        for name, gain_db in settings.gains_db.items():
            _show(self.gains[name], float(gain_db))
        for key, value in settings.options.items():
            _show(self.options[key], value)

    def _add(self, title: str, field: QWidget, is_offered: bool = True) -> None:
        self._form.addRow(text_label(title, tight=True), field)
        self._form.setRowVisible(field, is_offered)

    def _hertz(self, title: str, name: str, allowed: Sequence[Range]) -> HertzField:
        unit = "S/s" if name == "sample_rate_hz" else "Hz"
        field, if_empty = HertzField(unit=unit), 0 if name == "bandwidth_hz" else None
        field.setToolTip(describe_ranges(allowed, unit))
        field.entered.connect(lambda: self._change(**{name: field.value() or if_empty}))
        self._form.addRow(title, field)
        return field

    def _gain(self, name: str, stage: Stage) -> QWidget:
        def change(gain_db: float) -> None:
            self._change(gains_db={name: gain_db})

        box: QWidget
        if stage.steps_db:
            box = _choices({float(step): f"{step:g} dB" for step in stage.steps_db}, change)
        else:
            box = self._number(stage.low_db, stage.high_db, " dB")
            box.valueChanged.connect(change)
        self._add(f"{name} gain", box)
        return box

    def _option(self, option: Option) -> QWidget:
        change = partial(self._change_option, option.key)
        field: QWidget
        if option.kind == "switch":
            field = switch = QCheckBox(option.title.replace("&", "&&"))
            switch.clicked.connect(lambda is_on: change("true" if is_on else "false"))
        elif option.choices:
            field = _choices(option.choices, change)
        else:
            field = line = QLineEdit()
            line.returnPressed.connect(lambda: change(line.text()))
        field.setToolTip(f"<p>{escape(option.description)}</p>")
        self._add("" if option.kind == "switch" else option.title, field)
        return field

    def _number(self, low: float, high: float, unit: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(self)
        box.setRange(low, high)
        box.setDecimals(1)
        box.setSuffix(unit)
        box.setKeyboardTracking(False)
        return box

    def _change_option(self, key: str, value: str) -> None:
        self._change(options={key: value})

    def _change(self, **changes: Any) -> None:
        self._apply(replace(RadioSettings(), **changes))


def _form(parent: QWidget) -> QFormLayout:
    form = QFormLayout(parent)
    form.setContentsMargins(0, 0, 0, 0)
    form.setVerticalSpacing(3)
    return form


def _choices(names: dict[Any, str], on_choice: Callable[[Any], None]) -> QComboBox:
    box = QComboBox()
    for value, name in names.items():
        box.addItem(name, value)
    box.activated.connect(lambda index: on_choice(list(names)[index]))
    return box


def _show(field: QWidget, value: Any) -> None:
    with QSignalBlocker(field):
        if isinstance(field, QComboBox):
            field.setCurrentIndex(field.findData(value))
        elif isinstance(field, QCheckBox):
            field.setChecked(value == "true")
        elif isinstance(field, QDoubleSpinBox):
            field.setValue(value)
        elif isinstance(field, QLineEdit):
            field.setText(value)

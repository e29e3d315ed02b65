"""Choosing what to sweep."""

from collections.abc import Callable
from contextlib import suppress

from PyQt6.QtWidgets import QComboBox, QFormLayout, QGroupBox, QLineEdit, QStackedWidget, QWidget

from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError, RadioError
from bandwatch.gui.widgets.basic import HertzField, button, row, text_label
from bandwatch.radio.hops import DETECTORS, SweepRequest, parse_ranges
from bandwatch.recordings.band_plan import own_band_plan
from bandwatch.units import format_hz


class SweepControls(QGroupBox):
    def __init__(self, sweep: Callable[[SweepRequest], None]) -> None:
        super().__init__("Sweep a wider band")
        self.start, self.stop = HertzField(400e6, "from"), HertzField(470e6, "to")
        self.centre, self.span = HertzField(None, "centre"), HertzField(None, "span")
        self.band, self.ranges = QComboBox(), QLineEdit()
        self.band.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.ranges.setPlaceholderText("430M-440M, 863M-870M")
        ways: dict[str, tuple[QWidget, ...]] = {
            "Start, stop": (self.start, self.stop),
            "Centre, span": (self.centre, self.span),
            "Band": (self.band,),
            "Ranges": (self.ranges,),
        }
        self.way, pages = QComboBox(), QStackedWidget()
        for title, fields in ways.items():
            self.way.addItem(title)
            page = QWidget()
            layout = row(*fields)
            layout.setContentsMargins(0, 0, 0, 0)
            page.setLayout(layout)
            pages.addWidget(page)
        pages.setFixedHeight(self.way.sizeHint().height())
        self.way.currentIndexChanged.connect(pages.setCurrentIndex)
        self.way.currentIndexChanged.connect(self._list_bands)
        self.rbw, self.detector = HertzField(None, "automatic"), QComboBox()
        self.rbw.setToolTip("The resolution, such as 10k. A finer one hears weaker carriers.")
        self.detector.addItems(DETECTORS)
        self.detector.setToolTip("Of the time that each hop is heard. Peak keeps a brief pulse.")
        self.button = button("Sweep", lambda: sweep(self.request()), "Every sweep is saved.")
        for field in (self.start, self.stop, self.centre, self.span, self.ranges, self.rbw):
            field.returnPressed.connect(self.button.click)
        form = QFormLayout(self)
        form.setContentsMargins(4, 4, 4, 4)
        form.addRow(self.way, pages)
        form.addRow(row(text_label("RBW", tight=True), self.rbw, self.detector, self.button))

    def request(self) -> SweepRequest:
        return SweepRequest(self._ranges_hz(), self.rbw.value(), self.detector.currentText())

    def _ranges_hz(self) -> list[Band]:
        way = self.way.currentText()
        if way == "Ranges":
            return parse_ranges(self.ranges.text())
        if way == "Band":
            return [self.band.currentData()] if self.band.count() else []
        fields = (self.start, self.stop) if way == "Start, stop" else (self.centre, self.span)
        one_hz, other_hz = (field.value() for field in fields)
        if one_hz is None or other_hz is None:
            raise RadioError(f"Give the sweep's {way.lower().replace(',', ' and')}.")
        return [
            (one_hz, other_hz)
            if way == "Start, stop"
            else (one_hz - other_hz / 2, one_hz + other_hz / 2)
        ]

    def _list_bands(self) -> None:
        self.band.clear()
        with suppress(BandwatchError):  # the strip says what is wrong with it
            for low_hz, high_hz, name in sorted(own_band_plan()):
                self.band.addItem(
                    f"{name}, {format_hz(low_hz)} to {format_hz(high_hz)}", (low_hz, high_hz)
                )

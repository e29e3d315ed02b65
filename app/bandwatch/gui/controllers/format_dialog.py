"""Asking what a file does not say, beside a preview of what the answer makes of it."""

from dataclasses import dataclass, replace
from pathlib import Path

from PyQt6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QGridLayout, QSpinBox, QWidget

from bandwatch.analysis.waterfall import colour_levels_db, sketch
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.resolution import Resolution
from bandwatch.errors import BandwatchError
from bandwatch.gui import theme
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.widgets.axes import FrequencyAxis
from bandwatch.gui.widgets.basic import HertzField, check_box, column, row, text_label, throttled
from bandwatch.gui.widgets.plots import Plot, paint, place
from bandwatch.gui.workspace import Workspace
from bandwatch.recordings import Overrides, open_recording
from bandwatch.recordings.questions import MissingDetailError, Question
from bandwatch.sources.source import Source
from bandwatch.units import format_seconds

_COMMON_TYPES = (
    "cu8",
    "cs8",
    "cs16",
    "cf32",
    "cf64",
    "cs32",
    "cu16",
    "ci16_be",
    "rf32",
    "ri16",
    "ru8",
)
_PREVIEW_SAMPLES = 1 << 20


@dataclass(frozen=True)
class _Preview(Request[tuple[Source, Floats, bool], None]):
    """The file as it would open, its first rows in dB, and whether its rate is known."""

    path: Path
    entered: Overrides

    def run(self, context: Context[None]) -> tuple[Source, Floats, bool]:
        rate_hz = self.entered.sample_rate_hz
        try:
            source = open_recording(self.path, replace(self.entered, sample_rate_hz=rate_hz or 1))
        except MissingDetailError as error:  # whose remedy is for the command line
            raise BandwatchError(f"It {error.question.cause}.") from error
        samples = range(min(source.sample_count, _PREVIEW_SAMPLES))
        rows = sketch(source.spectra(Resolution(256)), samples, 200).rows
        return source, decibels(rows.mean), bool(rate_hz)


class FormatDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, question: Question) -> None:
        super().__init__(parent)
        path, known, origins = question.path, question.known, question.origins
        self.setWindowTitle("Recording details")
        self._workspace, self._path, self._known = workspace, path, known
        preview = throttled(self, 150, self._preview)
        self.datatype = QComboBox()
        self.datatype.setEditable(True)
        self.datatype.addItems(_COMMON_TYPES)
        self.datatype.setCurrentText(
            known.datatype or str(question.choices.get("datatype", [""])[0])
        )
        self.datatype.setToolTip(
            "RTL-SDR: cu8. HackRF: cs8. USRP, bladeRF, Airspy: cs16. GNU Radio: cf32."
        )
        self.rate = HertzField(known.sample_rate_hz, "such as 2.4M", "S/s")
        self.frequency = HertzField(known.center_frequency_hz, "such as 433.92M, if known")
        self.swap = check_box(
            "Swap I and Q", bool(known.swap_iq), lambda _: preview(), "Mirrors the spectrum."
        )
        self._channel = QSpinBox()
        self._channel.setValue(known.channel or 0)
        for changed in (
            self.datatype.currentTextChanged,
            self.rate.textChanged,
            self.frequency.textChanged,
            self._channel.valueChanged,
        ):
            changed.connect(lambda _: preview())

        form = QGridLayout()
        fields = {
            "format": self.datatype,
            "rate": self.rate,
            "frequency": self.frequency,
            "channel": self._channel,
        }
        for index, (name, field) in enumerate(fields.items()):
            form.addWidget(text_label(name.capitalize()), index, 0)
            form.addWidget(field, index, 1)
            origin = (
                f"from {origins[name]}"
                if name in origins
                else "not in the file" * (name != "channel")
            )
            form.addWidget(text_label(origin, faint=True), index, 2)
        form.setColumnMinimumWidth(1, 170)
        self._axis = FrequencyAxis()
        self._plot = Plot(workspace, axisItems={"bottom": self._axis})
        self._plot.setMinimumSize(420, 260)
        self._image, self.status = self._plot.image(), text_label()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        ok = buttons.addButton(QDialogButtonBox.StandardButton.Open)
        assert ok is not None
        self.ok = ok
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: workspace.tasks.cancel("preview"))
        advice = text_label(
            "With the right format, signals stand out from an even floor. Your answers are kept in "
            "a SigMF file beside the recording, and used for the other files that need them.",
            faint=True,
        )
        left = column(text_label(question.statement), form, self.swap, advice, None, self.status)
        self.setLayout(column(row(left, self._plot), buttons, margin=10))
        (self.rate if known.datatype else self.datatype).setFocus()
        self._preview()

    def answers(self) -> Overrides:
        """Only what the user changed, so that each file of a session keeps what it does say."""
        entered = self._entered()
        return Overrides(
            **{
                k: v
                for k, v in vars(entered).items()
                if (v or None) != (getattr(self._known, k) or None)
            }
        )

    def _entered(self) -> Overrides:
        datatype, swap = self.datatype.currentText().strip() or None, self.swap.isChecked()
        return Overrides(
            self.rate.value(), self.frequency.value(), datatype, swap, self._channel.value()
        )

    def _preview(self) -> None:
        try:
            entered = self._entered()
        except BandwatchError as error:
            self._refuse(str(error))
            return
        if not entered.datatype:
            self._refuse("Choose a format.")
            return
        self._workspace.tasks.start(
            _Preview(self._path, entered), self._show, on_error=self._refuse, key="preview"
        )

    def _refuse(self, reason: str) -> None:
        self._workspace.tasks.cancel("preview")
        self.ok.setEnabled(False)
        self.status.setText(reason)
        self._image.clear()

    def _show(self, drawn: tuple[Source, Floats, bool]) -> None:
        source, power_db, has_rate = drawn
        self.ok.setEnabled(has_rate)
        length = f"{format_seconds(source.duration_s)} long."
        self.status.setText(
            " ".join([length, *source.notices]) if has_rate else "Give the sample rate."
        )
        paint(
            self._image,
            theme.to_indices(power_db, *colour_levels_db(power_db)),
            self._workspace.settings.colour_map,
        )
        times_s = 0, min(source.sample_count, _PREVIEW_SAMPLES) / source.sample_rate_hz
        place(self._image, source.span_hz, times_s)
        self._plot.box.setRange(xRange=source.span_hz, yRange=times_s, padding=0)
        self._plot.name_axis("bottom", self._axis.tune(source.center_frequency_hz, source.span_hz))
        self._plot.name_axis("left", "Time (s)")
        for side in ("left", "bottom"):
            self._plot.plotItem.showAxis(side, has_rate)

"""The Measure panel: what a bench analyzer would say of the selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFormLayout, QSpinBox, QWidget

from bandwatch.analysis.channel_power import ChannelPower, measure_channel, wide_enough
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.measurements import BUSY_DB
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.selection import Selection
from bandwatch.gui.widgets.basic import button, column, row, text_label, timer
from bandwatch.gui.widgets.plots import Plot
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.source import Source
from bandwatch.units import format_hz, format_seconds

_EMPTY = "Drag over a signal on the waterfall, or select an event, to measure it."
_SKIRT_SHARE = 0.2  # of an event's width, on each side
_FOLLOW_MS = 250
_SLOW_SAMPLES = 1 << 27
_TIPS = {
    "Channel power": "The mean power in the selected band.",
    "Peak": "The highest point of the mean spectrum, through a flat-top window.",
    "99% bandwidth": "The width that holds 99% of the band's power.",
    "x dB bandwidth": "Between the outermost points that far under the peak.",
    "SNR": "The signal over the noise in the same band.",
    "Noise density": "From the first level stretch on either side of the band.",
    "Occupancy": f"The share of time for which the band is {BUSY_DB} dB or more over its noise.",
}


@dataclass(frozen=True)
class _Measure(Request[ChannelPower, None]):
    source: Source
    samples: range
    band_hz: Band
    resolution: Resolution
    x_db: float

    def run(self, context: Context[None]) -> ChannelPower:
        return measure_channel(
            self.source, self.samples, self.band_hz, self.resolution, self.x_db, context.progress
        )


def _with_skirts(selection: Selection) -> Band | None:
    if not selection.event:
        return selection.band_hz
    low_hz, high_hz = selection.event.band_hz
    spare_hz = _SKIRT_SHARE * (high_hz - low_hz)
    return low_hz - spare_hz, high_hz + spare_hz


class PowerPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.name_axis("bottom", "Power against time (s)")
        self.power = self.curve("blue")

    def traces(self) -> dict[str, Floats]:
        times_s, levels = self.power.getData()
        return (
            {"time_s": times_s, f"power_{self.workspace.levels.unit.lower()}": levels}
            if len(levels)
            else {}
        )


class MeasurePanel(QWidget):
    def __init__(self, workspace: Workspace, add_to_report: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._add_to_report = workspace, add_to_report
        self.keep = button(
            "Add to report",
            self._keep,
            "Label the selection as a measurement. The report gives its levels and modulation.",
        )
        self.caption, self.plot = text_label(_EMPTY, faint=True), PowerPlot(workspace)
        self.values, form = {name: text_label(wrap=False) for name in _TIPS}, QFormLayout()
        self._x_db = QSpinBox()
        self._x_db.setRange(1, 100)
        self._x_db.setValue(26)
        self._x_db.setSuffix(" dB width")
        self._x_db.valueChanged.connect(self._ask)
        form.setVerticalSpacing(3)
        for name, value in self.values.items():
            value.setToolTip(_TIPS[name])
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            form.addRow(
                self._x_db if name.startswith("x") else text_label(name, faint=True, tight=True),
                value,
            )
        layout = column(self.caption, row(form), self.plot, row(None, self.keep), margin=6)
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)
        workspace.selected.connect(self._ask)
        workspace.restyled.connect(self._ask)
        timer(self, _FOLLOW_MS, self._follow).start()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._ask()

    def _ask(self) -> None:
        selection = self._workspace.selection
        self._workspace.tasks.cancel("measure")
        self.keep.setEnabled(selection is not None)
        self._clear("Measuring…" if selection else _EMPTY)
        if selection and self.isVisible():
            self._measure(selection)

    def _keep(self) -> None:
        """The report measures the band that is measured here."""
        if selection := self._workspace.selection:
            self._workspace.select(Selection(selection.samples, _with_skirts(selection)))
            self._add_to_report()

    def _follow(self) -> None:
        """While it plays, the selected band is measured as it is now."""
        workspace, selection = self._workspace, self._workspace.selection
        if not (selection and workspace.is_playing and self.isVisible()):
            return
        if workspace.source.outage_s:
            self._clear("The radio is lost.")
        elif not workspace.tasks.is_busy("measure"):
            count = max(1, round(_FOLLOW_MS / 1000 * workspace.source.sample_rate_hz))
            samples = range(max(0, workspace.visible.stop - count), workspace.visible.stop)
            self._measure(replace(selection, samples=samples), "the latest ")

    def _measure(self, selection: Selection, which: str = "") -> None:
        workspace, source = self._workspace, self._workspace.source
        resolution = replace(workspace.display.resolution, window=Window.FLAT_TOP)
        band_hz = _with_skirts(selection) or source.band_hz(selection.samples.start)
        band_hz = wide_enough(band_hz, source, resolution)
        duration = format_seconds(len(selection.samples) / source.sample_rate_hz)
        wide = format_hz(band_hz[1] - band_hz[0], digits=4)
        caption = f"{wide} around {format_hz(sum(band_hz) / 2)}, for {which}{duration}"

        workspace.tasks.start(
            _Measure(source, selection.samples, band_hz, resolution, self._x_db.value()),
            lambda found: self._show(found, caption),
            on_error=self._clear,
            title="Measuring" if len(selection.samples) > _SLOW_SAMPLES else "",
            key="measure",
        )

    def _clear(self, reason: str) -> None:
        self.caption.setText(reason)
        self.plot.power.clear()
        for value in self.values.values():
            value.clear()

    def _show(self, channel: ChannelPower, caption: str) -> None:
        levels, spectrum = self._workspace.levels, channel.spectrum
        self.caption.setText(
            " ".join([f"{caption}; RBW {format_hz(spectrum.rbw_hz, digits=3)}.", *spectrum.notices])
        )
        for name, text in channel.readings(levels).items():
            self.values[name].setText(text)
        power = levels.shift(channel.power_dbfs)
        self.plot.power.setData(channel.times_s, power)
        self.plot.name_axis("left", levels.unit)
        self.plot.box.setRange(
            xRange=channel.times_s[[0, -1]], yRange=(np.nanmin(power) - 2, np.nanmax(power) + 2)
        )

"""The Display panel: resolution, detector, colours and calibration."""

from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QDoubleSpinBox, QFormLayout, QWidget

from bandwatch.dsp.resolution import Window
from bandwatch.gui.scope.scope import Scope
from bandwatch.gui.theme import COLOUR_MAPS
from bandwatch.gui.widgets.basic import check_box, combo_box, row, throttled
from bandwatch.gui.workspace import Workspace
from bandwatch.units import format_hz

_FFT_SIZES = [1 << power for power in range(7, 15)]
_SPEEDS = {f"{speed:g}×": speed for speed in (0.01, 0.1, 0.5, 1, 2, 10)}


def _decibel_box() -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setRange(-300, 300)
    box.setDecimals(1)
    box.setKeyboardTracking(False)
    return box


class DisplayPanel(QWidget):
    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        super().__init__()
        self._workspace, self._picture = workspace, scope.waterfall.picture
        resolution, form = workspace.display.resolution, QFormLayout(self)
        self.rbw = combo_box(
            {str(size): size for size in _FFT_SIZES},
            resolution.fft_size,
            lambda size: self._resolve(fft_size=size),
            "A narrower RBW separates close carriers and blurs short bursts.",
        )
        self.window_kind = combo_box(
            {str(w).capitalize(): w for w in Window},
            resolution.window,
            lambda w: self._resolve(window=w),
            "Flat-top reads a carrier's level truly; Hann resolves finer.",
        )
        self._overlap = combo_box(
            {"None": 0, "50%": 0.5, "75%": 0.75},
            resolution.overlap,
            lambda o: self._resolve(overlap=o),
            "Without overlap, a very short burst can fall between two FFTs.",
        )
        self.detector = combo_box(
            {"Peak": "peak", "RMS": "mean"},
            "peak",
            lambda d: workspace.restyle(detector=d),
            "Peak never hides a burst. RMS shows faint steady signals and true noise levels.",
        )
        colours = combo_box(
            {name.capitalize(): name for name in COLOUR_MAPS},
            workspace.settings.colour_map,
            self._recolour,
        )
        self._low, self._high, self.offset = _decibel_box(), _decibel_box(), _decibel_box()
        self.offset.setDecimals(2)
        self.offset.setSuffix(" dB")
        self._auto = check_box(
            "Auto",
            True,
            lambda on: workspace.restyle(colour_levels_db=None if on else self._picture.levels_db),
        )
        self.calibrated = check_box(
            "Show dBm",
            False,
            lambda _: self._calibrate(),
            "Feed in a known level, and enter what must be added to the dBFS reading. It holds for "
            "one gain.",
        )
        self._low.valueChanged.connect(self._set_levels)
        self._high.valueChanged.connect(self._set_levels)
        self.offset.valueChanged.connect(
            lambda _: (
                self.calibrated.setChecked(True)
                if not self.calibrated.isChecked()
                else self._calibrate()
            )
        )
        form.addRow("RBW", self.rbw)
        form.addRow("Window", self.window_kind)
        form.addRow("Overlap", self._overlap)
        form.addRow("Detector", self.detector)
        form.addRow("Colours", colours)
        form.addRow("Colour range", row(self._low, self._high, self._auto))
        form.addRow("Calibration", row(self.offset, self.calibrated))
        form.addRow("Playback", combo_box(_SPEEDS, 1, partial(setattr, scope, "speed")))
        workspace.opened.connect(self._follow)
        workspace.restyled.connect(self._follow)
        scope.waterfall.rows_changed.connect(throttled(self, 300, self._follow_levels))

    def _resolve(self, **changes: Any) -> None:
        self._workspace.restyle(resolution=replace(self._workspace.display.resolution, **changes))

    def _recolour(self, name: str) -> None:
        self._workspace.settings.colour_map = name
        self._workspace.restyle()

    def _set_levels(self) -> None:
        offset_db = self._workspace.levels.offset_db or 0
        low_db, high_db = self._low.value() - offset_db, self._high.value() - offset_db
        self._workspace.restyle(colour_levels_db=(low_db, max(high_db, low_db + 1)))

    def _calibrate(self) -> None:
        workspace = self._workspace
        offset_db = self.offset.value() if self.calibrated.isChecked() else None
        for job in workspace.jobs:
            workspace.tasks.save(partial(job.calibrate, offset_db), lambda _: workspace.restyle())

    def _follow(self) -> None:
        workspace, offset_db = self._workspace, self._workspace.levels.offset_db
        for index, size in enumerate(_FFT_SIZES):
            spectra = workspace.source.spectra(replace(workspace.display.resolution, fft_size=size))
            points = f" ({size} points)" if workspace.source.has_samples else ""
            self.rbw.setItemText(index, format_hz(spectra.rbw_hz, digits=3) + points)
        for box in (self.rbw, self.window_kind, self._overlap):
            box.setEnabled(workspace.source.has_samples)
        with (
            QSignalBlocker(self.offset),
            QSignalBlocker(self.calibrated),
            QSignalBlocker(self._auto),
        ):
            self.offset.setValue(offset_db or 0)
            self.calibrated.setChecked(offset_db is not None)
            self._auto.setChecked(workspace.display.colour_levels_db is None)
        self._follow_levels()

    def _follow_levels(self) -> None:
        levels_db = self._workspace.display.colour_levels_db or self._picture.levels_db
        for box, level_db in zip((self._low, self._high), levels_db, strict=True):
            if not box.hasFocus():
                with QSignalBlocker(box):
                    box.setValue(self._workspace.levels.shift(level_db))

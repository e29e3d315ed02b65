"""Keeping a reference trace, and setting a limit line."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QInputDialog, QWidget

from bandwatch.analysis.spectrum import MEASURING
from bandwatch.dsp.resolution import Resolution
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.requests import ReadTrace
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.widgets.basic import ask_where_to_save
from bandwatch.gui.workspace import Workspace
from bandwatch.job.limits import limit_line
from bandwatch.recordings.trace_sheet import Trace, write_trace

_USUAL_LEVEL_DB, _USUAL_MARGIN_DB = -40, 6


class Limits:
    def __init__(self, window: QWidget, workspace: Workspace, scanner: Scanner) -> None:
        self._window, self._workspace, self._scanner = window, workspace, scanner

    def keep(self, reference: Trace | None) -> None:
        self._workspace.reference = reference
        self._workspace.limited.emit()

    def ask_to_save(self) -> None:
        reference, workspace = self._reference(), self._workspace
        kinds, suggestion = {".csv": "CSV"}, Path("reference.csv")
        if path := ask_where_to_save(self._window, "Save the reference", suggestion, kinds):
            write = partial(write_trace, reference, path)
            workspace.tasks.save(write, lambda _: workspace.say(f"Saved {path}"))

    def ask_to_load(self) -> None:
        self._ask_for_trace("Load a reference", self.keep)

    def ask_for_level(self) -> None:
        levels = self._workspace.levels
        usual_db = levels.shift(_USUAL_LEVEL_DB)
        self._ask_for_db(
            f"The highest level allowed, in {levels.unit}:",
            usual_db,
            lambda level_db: self._set(f"{level_db:.2f} {levels.unit}"),
        )

    def ask_for_margin(self) -> None:
        then = partial(self._set, self._reference())
        self._ask_for_db("How far over the reference, in dB:", _USUAL_MARGIN_DB, then)

    def ask_for_points(self) -> None:
        self._ask_for_trace("A sheet of frequency and level", self._set)

    def remove(self) -> None:
        self._workspace.limit = None
        self._workspace.limited.emit()
        self._workspace.say("There is no limit from the next scan or watch on.")

    def _set(self, given: str | Trace, margin_db: float | None = None) -> None:
        """A level or points hold at the Display panel's RBW, with the window that reads truly."""
        workspace, source = self._workspace, self._workspace.source
        how: dict[str, Any] = {}
        if margin_db is None and not (isinstance(given, Trace) and given.rbw_hz):
            resolution = Resolution(workspace.display.resolution.fft_size, MEASURING.window)
            how = {
                "rbw_hz": source.spectra(resolution).rbw_hz,
                "detector": workspace.display.detector,
            }
        limit = lru_cache(lambda levels: limit_line(given, margin_db, levels=levels, **how))
        limit(workspace.levels)  # which refuses dBm without a calibration
        workspace.limit = limit
        workspace.limited.emit()
        if source.is_live:
            workspace.say("The limit is set. Click Scan to begin a watch with it.")
        elif source.can_scan:
            self._scanner.scan()
        else:
            workspace.say("The limit is drawn, and holds for the next scan or watch.")

    def _reference(self) -> Trace:
        if self._workspace.reference is None:
            raise BandwatchError("There is no reference yet. Keep a trace as one, or load one.")
        return self._workspace.reference

    def _ask_for_db(self, text: str, usual_db: float, then: Callable[[float], None]) -> None:
        dialog = QInputDialog(self._window)
        dialog.setWindowTitle("Limit")
        dialog.setLabelText(text)
        dialog.setDoubleRange(-250, 250)
        dialog.setDoubleDecimals(1)
        dialog.setDoubleValue(usual_db)
        dialog.doubleValueSelected.connect(then)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _ask_for_trace(self, title: str, then: Callable[[Trace], None]) -> None:
        kinds = "Sheets (*.csv *.txt *.xlsx);;All files (*)"
        if name := QFileDialog.getOpenFileName(self._window, title, "", kinds)[0]:
            self._workspace.tasks.start(ReadTrace(Path(name)), then, title="Reading", key="trace")

"""The middle of the window: spectrum, waterfall, scores and timeline, on one clock."""

import time

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QPalette
from PyQt6.QtWidgets import QGridLayout, QWidget

from bandwatch.gui.scope.band_plan import BandPlanStrip
from bandwatch.gui.scope.markers import Markers
from bandwatch.gui.scope.reference_lines import ReferenceLines
from bandwatch.gui.scope.score_strip import ScoreStrip
from bandwatch.gui.scope.spectrum_bar import SpectrumBar
from bandwatch.gui.scope.spectrum_view import SpectrumView
from bandwatch.gui.scope.timeline import Timeline
from bandwatch.gui.scope.waterfall_view import WaterfallView
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.workspace import Workspace

# Between pictures: while anything moves; during a watch, which may be on a battery; and at rest.
_TICK_MS, _WATCHING_TICK_MS, _RESTING_TICK_MS = 16, 200, 250
_AWAKE_S = 1.0  # after the last change


class Scope(QWidget):
    played = pyqtSignal(bool)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.waterfall = WaterfallView(workspace)
        self.spectrum = SpectrumView(workspace, self.waterfall)
        self.lines = ReferenceLines(self.spectrum)
        self.markers = Markers(self.spectrum)
        self.bar = SpectrumBar(self.spectrum, self.markers)
        self.band_plan = BandPlanStrip(self.waterfall)
        self.scores = ScoreStrip(workspace, self.waterfall.frames)
        self.timeline = Timeline(workspace, self.waterfall.picture)
        self.speed = 1.0

        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        grid = QGridLayout(self)
        grid.setSpacing(0)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.bar, 0, 0, 1, 2)
        grid.addWidget(self.spectrum, 1, 0)
        grid.addWidget(self.band_plan, 2, 0)
        grid.addWidget(self.waterfall, 3, 0)
        grid.addWidget(self.scores, 3, 1)
        grid.addWidget(self.timeline, 4, 0, 1, 2)
        grid.setRowMinimumHeight(1, 76)
        grid.setRowStretch(1, 1)
        grid.setRowStretch(3, 3)

        for view in (self.waterfall, self.scores, self.timeline):
            view.handled.connect(self.pause)
        workspace.opened.connect(
            lambda: self.play(workspace.source.is_live or workspace.source.is_looped)
        )
        workspace.selected.connect(lambda: self.pause() if workspace.selection else None)
        self._ticked_at, self._ticks = time.monotonic(), 0
        self._clock = timer(self, _TICK_MS, self._tick)
        self._clock.setTimerType(Qt.TimerType.PreciseTimer)
        self._clock.start()
        self._woken_at = self._ticked_at
        box = self.waterfall.box
        for signal in (self.played, workspace.restyled, box.sigXRangeChanged, box.sigResized):
            signal.connect(lambda *_: self._wake())
        for signal in (workspace.viewed, self.waterfall.rows_changed):
            signal.connect(lambda: None if workspace.is_playing else self._wake())

    def play(self, is_playing: bool) -> None:
        workspace = self._workspace
        workspace.is_playing = is_playing
        if is_playing and workspace.now_s >= workspace.source.duration_s:
            workspace.view(0)
        self.played.emit(is_playing)

    def pause(self) -> None:
        self.play(False)

    def scroll_by(self, screens: float) -> None:
        self._workspace.view(self._workspace.now_s + screens * self._workspace.span_s)

    def stop(self) -> None:
        self._clock.stop()
        self.waterfall.picture.tiles.close()

    def _wake(self) -> None:
        self._woken_at = time.monotonic()
        self._pace(_TICK_MS)

    def _pace(self, interval_ms: int) -> None:
        if self._clock.interval() != interval_ms:
            self._clock.setInterval(interval_ms)

    def _tick(self) -> None:
        workspace, source = self._workspace, self._workspace.source
        elapsed_s, self._ticked_at = time.monotonic() - self._ticked_at, time.monotonic()
        if source.is_live:
            source.refresh()
            if workspace.is_playing and workspace.now_s != source.duration_s:
                workspace.view(source.duration_s)
        elif workspace.is_playing and workspace.now_s >= source.duration_s:
            self.play(source.is_looped)
        elif workspace.is_playing:
            workspace.view(workspace.now_s + min(elapsed_s, 0.1) * self.speed)
        self.waterfall.refresh()
        self.scores.refresh()
        self._ticks += 1
        if self._ticks % 2:  # traces cost the most to draw, and read no better any faster
            self.spectrum.advance()
        if self._ticked_at < self._woken_at + _AWAKE_S:
            return
        is_watching = source.is_live and workspace.job.watched and not workspace.job.watched.is_over
        playing_ms = _WATCHING_TICK_MS if is_watching else _TICK_MS
        self._pace(playing_ms if workspace.is_playing else _RESTING_TICK_MS)

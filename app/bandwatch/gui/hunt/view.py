"""The level of one band, to be read at arm's length while walking toward its transmitter."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QHideEvent, QKeySequence
from PyQt6.QtWidgets import QDialog, QPushButton, QWidget

from bandwatch.analysis.hunting import MEMORY_S, Needle, Reading
from bandwatch.analysis.trends import with_breaks
from bandwatch.audio.controls import Controls
from bandwatch.dsp.bands import Band, width
from bandwatch.errors import RadioError
from bandwatch.gui.background.requests import PlayTone, ReadLevel
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.hunt.dial import SPAN_DB, Dial
from bandwatch.gui.widgets.basic import button, column, row, text_label, timer
from bandwatch.gui.workspace import Workspace
from bandwatch.radio.settings import RadioSettings
from bandwatch.units import format_hz, format_seconds

_TICK_MS = 50
_LONGEST_READ_S, _STALE_S, _WARNING_S = 0.5, 1.0, 2.0
_GAIN_STEP_DB = 10
_LOWEST_PITCH_HZ, _OCTAVES = 200, 4  # over the bar


class HuntView(QDialog):
    began = pyqtSignal(tuple)  # with its band

    def __init__(self, window: QWidget, workspace: Workspace, radio: RadioController) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Hunt")
        self._window, self._workspace, self._radio = window, workspace, radio
        self.needle, self.dial, self.controls = Needle(), Dial(), Controls()
        self._band_hz, self._next, self._heard_s, self._overloaded_s = (0.0, 0.0), 0, 0.0, -math.inf
        self._gain_db: float | None = None  # that readings are referred to
        self.caption, self.graph = text_label(), pg.PlotWidget(background="w", enableMenu=False)
        self._curve = self.graph.plot(pen=pg.mkPen("k"), connect="finite")
        self.graph.setMouseEnabled(False, False)
        self.graph.hideButtons()
        self.graph.showGrid(y=True)
        for side in ("left", "bottom"):
            self.graph.getAxis(side).setTextPen("k")
            self.graph.getAxis(side).setStyle(maxTickLevel=0)
        self.graph.setLabel("bottom", "Seconds")
        self.bursts = self._key("Hold &bursts", self._switch_hold, is_switch=True)
        self.tone = self._key("&Tone", self._switch_tone, is_switch=True)
        self.less, self.more = (
            self._key("Less &gain", partial(self._step, -1)),
            self._key("&More gain", partial(self._step, 1)),
        )
        keys = row(
            self.less, self.more, self.bursts, self.tone, self._key("&Reset the peak", self._reset)
        )
        layout = column(self.dial, self.graph, self.caption, keys, margin=6)
        layout.setStretch(0, 5)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self._clock = timer(self, _TICK_MS, self._tick)
        self._clock.setTimerType(Qt.TimerType.PreciseTimer)
        workspace.opened.connect(self.hide)
        workspace.said.connect(self._hear)
        self._problem, self._problem_s = "", -math.inf

    def hunt(self, band_hz: Band) -> None:
        workspace, source = self._workspace, self._workspace.source
        self.needle, self._band_hz, self._next = Needle(), band_hz, self._present()
        self._gain_db, self._heard_s = source.segment_at(self._next).gain_db, time.monotonic()
        self.needle.holds_bursts, self.dial.unit = self.bursts.isChecked(), workspace.levels.unit
        self.resize(self._window.size())
        self.show()
        self._clock.start()
        self.began.emit(band_hz)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._clock.stop()
        self._workspace.tasks.cancel("hunt")
        if self.tone.isChecked():
            self.tone.click()

    def _key(self, text: str, press: Callable[[], None], *, is_switch: bool = False) -> QPushButton:
        """Its letter alone presses it, since the other hand holds an antenna."""
        letter = text.partition("&")[2][0].upper()
        made = button(f"{text.replace('&', '')} ({letter})", press)
        made.setShortcut(QKeySequence(letter))
        made.setCheckable(is_switch)
        made.setStyleSheet("QPushButton:checked { background: #0046c8; color: white }")
        made.setAutoDefault(False)
        made.setMinimumHeight(3 * self.fontMetrics().height())
        return made

    def _present(self) -> int:
        source = self._workspace.source
        return source.sample_count if source.is_live else self._workspace.visible.stop

    def _tick(self) -> None:
        """Each reading takes all that came since the last, so that no burst falls between two."""
        tasks, source, stop = self._workspace.tasks, self._workspace.source, self._present()
        most = max(1, round(_LONGEST_READ_S * source.sample_rate_hz))
        if not tasks.is_busy("hunt") and stop != self._next:
            samples = range(max(0, stop - most, self._next if self._next < stop else 0), stop)
            self._next = stop
            request = ReadLevel(source, samples, self._band_hz, self._gain_db)
            tasks.start(request, self._take, on_error=ignore, key="hunt")
        else:
            self._draw()

    def _take(self, reading: Reading | None) -> None:
        if reading:
            self.needle.add(reading)
            self._heard_s = time.monotonic()
            self._overloaded_s = self._heard_s if reading.is_overloaded else self._overloaded_s
        self._draw()

    def _draw(self) -> None:
        needle, levels, source, now_s = (
            self.needle,
            self._workspace.levels,
            self._workspace.source,
            time.monotonic(),
        )
        is_stale = now_s - self._heard_s > max(_STALE_S, 3 / source.sample_rate_hz)
        warning = "OVERLOAD: press G for less gain" * (now_s - self._overloaded_s < _WARNING_S)
        if now_s - self._problem_s < 2 * _WARNING_S:
            warning = self._problem
        level_db = None if is_stale or needle.level_db is None else levels.shift(needle.level_db)
        self.dial.take(
            level_db, levels.shift(needle.peak_db), "NO READING" if is_stale else warning
        )
        pitch_hz = _LOWEST_PITCH_HZ * 2 ** (_OCTAVES * self.dial.share)
        self.controls.values["pitch_hz"] = 0 if level_db is None else pitch_hz
        times_s = np.array([reading.time_s for reading in needle.readings])
        levels_db = levels.shift(np.array([*map(needle.level_of, needle.readings)]))
        self._curve.setData(*with_breaks(times_s - times_s[-1:], levels_db, _STALE_S))
        heights = self.dial.top_db - SPAN_DB, self.dial.top_db
        self.graph.setRange(xRange=(-MEMORY_S, 0), yRange=heights, padding=0)
        self.caption.setText(self._describe())

    def _describe(self) -> str:
        band_hz, gain_db = self._band_hz, self._workspace.source.segment_at(self._next).gain_db
        parts = [f"{format_hz(sum(band_hz) / 2)}, {format_hz(width(band_hz), digits=3)} wide."]
        if gain_db != self._gain_db and gain_db is not None and self._gain_db is not None:
            parts.append(f"The gain is {gain_db:g} dB; levels are as at {self._gain_db:g} dB.")
        if self.needle.age_s >= 1:
            parts.append(f"The last burst was {format_seconds(round(self.needle.age_s))} ago.")
        return " ".join(parts)

    def _hear(self, message: str, is_error: bool) -> None:
        """The window's banner is behind this."""
        if is_error and self.isVisible():
            self._problem, self._problem_s = message.partition(". ")[0], time.monotonic()

    def _step(self, steps: int) -> None:
        receiver = self._radio.receiver
        if receiver is None or self._radio.job is not self._workspace.job:
            raise RadioError("Only a running radio has a gain to step.")
        if (gain_db := receiver.settings.gain_db) is None:
            raise RadioError("Turn AGC off to hunt, since it hides changes of level.")
        self._radio.apply(RadioSettings(gain_db=gain_db + steps * _GAIN_STEP_DB))
        self._overloaded_s = -math.inf

    def _switch_hold(self) -> None:
        self.needle.holds_bursts = self.bursts.isChecked()
        self._reset()

    def _switch_tone(self) -> None:
        self._workspace.tasks.cancel("sound")
        if self.tone.isChecked():
            self._workspace.tasks.start(PlayTone(self.controls), key="sound")

    def _reset(self) -> None:
        self.needle.peak_db = -math.inf

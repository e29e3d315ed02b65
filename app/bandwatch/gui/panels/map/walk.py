"""A running radio's level in one band, read each second along with its position."""

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.analysis.hunting import Reading
from bandwatch.analysis.locating.chart import Trail
from bandwatch.dsp.bands import Band, overlap, width
from bandwatch.gui.background.requests import ReadLevel
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.workspace import Workspace
from bandwatch.units import format_hz

_STEP_S = 1
_MOST_READ_SAMPLES = 1 << 22


class Walk(QObject):
    """Each band's readings are kept until the window closes, across restarts of the radio."""

    grown = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.band_hz: Band | None = None
        self._rows: dict[Band | None, list[tuple[float, ...]]] = {}  # time, place and level
        self._gains_db: dict[Band, float | None] = {}  # that each band's levels are referred to
        self._read_until = 0
        timer(self, 1000 * _STEP_S, self._read).start()

    def follow(self, band_hz: Band) -> None:
        """A signal that is chosen again is never marked quite the same, and its walk goes on."""
        alike = (
            each
            for each in filter(None, self._rows)
            if overlap(each, band_hz) > max(width(each), width(band_hz)) / 2
        )
        is_left, earlier = bool(self.band_hz and self._rows.get(self.band_hz)), self.band_hz
        self.band_hz = next(alike, band_hz) if self._workspace.source.is_live else band_hz
        if earlier and is_left and self.band_hz != earlier:
            at = format_hz(sum(earlier) / 2, digits=6)
            self._workspace.say(f"The walk at {at} is kept. Map that signal again to see it.")

    @property
    def trail(self) -> Trail:
        rows, levels = np.reshape(self._rows.get(self.band_hz, []), (-1, 4)), self._workspace.levels
        return Trail(rows[:, 0], rows[:, 1:3], levels.shift(rows[:, 3]), levels.unit, self.band_hz)

    def _read(self) -> None:
        source, band_hz = self._workspace.source, self.band_hz
        stop = source.sample_count
        if not (source.is_live and len(source.track)) or stop in (0, self._read_until):
            return
        count = max(1, min(round(_STEP_S * source.sample_rate_hz), _MOST_READ_SAMPLES, stop))
        self._read_until, middle = stop, stop - count // 2
        time_s, place = source.clock_s(middle), source.position_at(middle) or (np.nan, np.nan)

        def keep(reading: Reading | None) -> None:
            row = time_s, *place, reading.mean_db if reading else np.nan
            self._rows.setdefault(band_hz, []).append(row)
            self.grown.emit()

        if band_hz is None:
            keep(None)
        elif not self._workspace.tasks.is_busy("walk"):
            gain_db = self._gains_db.setdefault(band_hz, source.segment_at(middle).gain_db)
            request = ReadLevel(source, range(stop - count, stop), band_hz, gain_db)
            self._workspace.tasks.start(request, keep, on_error=ignore, key="walk")

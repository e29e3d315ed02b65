"""The whole recording at a glance: its waterfall, its scores, and the part that is on show."""

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent

from bandwatch.analysis.waterfall import colour_levels_db, shrink
from bandwatch.anomaly.readings import frames_within
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.gui import theme
from bandwatch.gui.plots import Plot, TimeAxis, paint, place
from bandwatch.gui.score_strip import steps
from bandwatch.gui.tiles import TILE_ROWS, Key
from bandwatch.gui.waterfall_image import WaterfallImage
from bandwatch.gui.widgets import timer
from bandwatch.gui.workspace import Workspace
from bandwatch.radio.history import History

_HEIGHT_PIXELS, _BANDS = 72, 32


class Timeline(Plot):
    handled = pyqtSignal()

    def __init__(self, workspace: Workspace, picture: WaterfallImage) -> None:
        time = TimeAxis("bottom", workspace)
        super().__init__(workspace, axisItems={"bottom": time})
        self._time, self._picture = time, picture
        self.setFixedHeight(_HEIGHT_PIXELS)
        self.setToolTip(
            "The whole recording. Orange marks flagged frames, and pink the hits of Find. Click or "
            "drag to seek."
        )
        self.plotItem.hideAxis("left")
        self._image = self.image()
        self._scores = self.add(pg.PlotCurveItem(pen=pg.mkPen(255, 255, 255, 150)))
        self.flagged = self.add(
            pg.PlotCurveItem(pen=pg.mkPen(theme.EVENT, width=2), connect="pairs")
        )
        self.hits = self.add(pg.PlotCurveItem(pen=pg.mkPen(theme.LABEL, width=2), connect="pairs"))
        self._window = self.add(
            pg.LinearRegionItem(movable=False, brush=(255, 255, 255, 45), pen="w")
        )
        self._bands: dict[Key, tuple[int, Floats]] = {}
        self._drawn: object = None
        self._placed: object = None
        workspace.opened.connect(self._open)
        timer(self, 100, self._refresh).start()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            if self.workspace.document.is_live:
                self.handled.emit()
            seconds, _ = self.under(self.mapToScene(event.pos()))
            self.workspace.view(seconds + self.workspace.span_s / 2)

    def _open(self) -> None:
        self._bands, self._drawn = {}, None
        self._image.clear()

    def _refresh(self) -> None:
        workspace, source, document = self.workspace, self.workspace.source, self.workspace.document
        # A radio's timeline is its history, which is all that can be scrolled back to.
        oldest = source.oldest if isinstance(source, History) else 0
        extent_s = oldest / source.sample_rate_hz, max(source.duration_s, 1e-9)
        placed = extent_s, workspace.now_s, workspace.span_s, source
        if placed != self._placed:
            self._placed = placed
            self._time.follow(oldest)
            self.box.setRange(xRange=extent_s, yRange=(0, 1), padding=0)
            self._window.setRegion((workspace.now_s - workspace.span_s, workspace.now_s))
        frames, overview = document.readings.frames, self._picture.tiles.overview
        state = (
            sum(t.version for t in overview),
            len(frames),
            workspace.threshold,
            id(document.hits),
            workspace.settings.colour_map,
            self.width(),
            id(document.readings),
        )
        if state != self._drawn:
            self._drawn = state
            self._draw_overview()
            self._draw_scores(range(oldest, source.sample_count))

    def _draw_overview(self) -> None:
        overview, source = self._picture.tiles.overview, self.workspace.source
        for tile in overview:
            if self._bands.get(tile.key, (-1,))[0] != tile.version:
                self._bands[tile.key] = (
                    tile.version,
                    tile.rows.peak.reshape(TILE_ROWS, _BANDS, -1).max(axis=2),
                )
        if overview:
            power = np.concatenate([bands for _, bands in self._bands.values()])
            factor = len(power) // max(1, self.width()) + 1
            power_db = decibels(shrink(power, factor, 0).T)
            paint(
                self._image,
                theme.to_indices(power_db, *colour_levels_db(power_db)),
                self.workspace.settings.colour_map,
            )
            row_s = overview[0].key.row_samples / source.sample_rate_hz
            place(self._image, (0, power_db.shape[1] * factor * row_s), (0, 1))

    def _draw_scores(self, samples: range) -> None:
        document, rate_hz = self.workspace.document, self.workspace.source.sample_rate_hz
        frames = frames_within(document.readings.frames, samples)
        threshold, times_s, scores = self.workspace.threshold or 5, np.zeros(0), np.zeros(0)
        if len(frames):
            corners, values, _ = steps(frames, "score", max(1, self.width() // 2))
            times_s, scores = np.asarray(corners / rate_hz, float), np.asarray(values, float)
        self._scores.setData(times_s, np.minimum(scores / (4 * threshold), 0.75))
        _ticks(self.flagged, times_s[scores >= threshold], (0.8, 1))
        hits_s = (
            np.array([hit.start_sample + hit.sample_count / 2 for hit in document.hits]) / rate_hz
        )
        _ticks(self.hits, hits_s[:: len(hits_s) // 4000 + 1], (0, 0.3))


def _ticks(curve: pg.PlotCurveItem, times_s: Floats, heights: tuple[float, float]) -> None:
    curve.setData(times_s.repeat(2), np.tile(heights, len(times_s)))

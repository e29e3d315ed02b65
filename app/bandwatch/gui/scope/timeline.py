"""The whole recording at a glance: its waterfall, its scores, what was missed and what is shown."""

from datetime import datetime

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QMouseEvent

from bandwatch.analysis.time_scale import TimeScale
from bandwatch.analysis.waterfall import colour_levels_db, shrink
from bandwatch.anomaly.scores import frames_within
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.gui import theme
from bandwatch.gui.scope.lapse_marks import LapseMarks
from bandwatch.gui.scope.score_strip import BLANK_THRESHOLD, steps
from bandwatch.gui.scope.tiles import Key
from bandwatch.gui.scope.waterfall_image import WaterfallImage
from bandwatch.gui.widgets.axes import TimeAxis
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.widgets.plots import Plot, paint, place
from bandwatch.gui.workspace import Workspace

_HEIGHT_PIXELS, _BANDS = 58, 32
_GRAINS = 4096  # a long watch is laid out again only once it has grown by one of so many
_TIP = (
    "The whole recording. Orange marks flagged frames, pink the hits of Find, and red stripes time "
    "that was not observed. Click or drag to seek."
)
_FILE_MS, _LIVE_MS = 100, 500  # between pictures; a radio's is drawn anew each time


class _ScaledAxis(TimeAxis):
    time_scale: TimeScale

    def time_at(self, position: float) -> datetime | None:
        return self.time_scale.time_at(position)


class Timeline(Plot):
    handled = pyqtSignal()

    def __init__(self, workspace: Workspace, picture: WaterfallImage) -> None:
        time = _ScaledAxis("bottom", workspace)
        time.time_scale = TimeScale(workspace.source, range(1), [])
        super().__init__(workspace, axisItems={"bottom": time})
        self._time, self._picture = time, picture
        self.setFixedHeight(_HEIGHT_PIXELS)
        self.setToolTip(_TIP)
        self.plotItem.hideAxis("left")
        self._image = self.image()
        self._scores = self.add(pg.PlotCurveItem(pen=pg.mkPen(255, 255, 255, 150)))
        self.missed = self.add(LapseMarks())
        self.flagged = self.add(
            pg.PlotCurveItem(pen=pg.mkPen(theme.EVENT, width=2), connect="pairs")
        )
        self.hits = self.add(pg.PlotCurveItem(pen=pg.mkPen(theme.LABEL, width=2), connect="pairs"))
        self._window = self.add(
            pg.LinearRegionItem(movable=False, brush=(255, 255, 255, 45), pen="w")
        )
        self._bands: dict[Key, tuple[int, Floats]] = {}
        self._drawn: object = None
        self._laid_out: object = None
        workspace.opened.connect(self._open)
        clock = timer(self, _FILE_MS, self._refresh)
        workspace.opened.connect(
            lambda: clock.start(_LIVE_MS if workspace.source.is_live else _FILE_MS)
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position, _ = self.under(self.mapToScene(event.pos()))
        self.setToolTip(self.missed.describe(position) or _TIP)
        if event.buttons() & Qt.MouseButton.LeftButton:
            if self.workspace.job.source.is_live:
                self.handled.emit()
            sample, _ = self._time.time_scale.samples_at(position)
            seconds = int(sample) / self.workspace.source.sample_rate_hz
            self.workspace.view(seconds + self.workspace.span_s / 2)

    def _open(self) -> None:
        self._bands, self._drawn = {}, None
        self._image.clear()
        self._refresh()

    def _refresh(self) -> None:
        workspace, job = self.workspace, self.workspace.job
        samples = job.samples
        grain = 1 << (len(samples) // _GRAINS).bit_length()
        outage_s = round(job.source.outage_s, 1)
        laid_out = job, samples.start // grain, samples.stop // grain, job.survey, outage_s
        if laid_out != self._laid_out:
            self._laid_out = laid_out
            self._lay_out(samples)
        shown = np.clip(
            [workspace.visible.start, workspace.visible.stop], samples.start, samples.stop
        )
        scale = self._time.time_scale
        self._window.setRegion((scale.position(shown[0]), scale.position(shown[1], ending=True)))
        state = (
            laid_out,
            sum(tile.version for tile in self._picture.tiles.overview),
            not job.source.is_live and len(job.scores.frames),
            workspace.threshold,
            id(workspace.hits.get(job)),
            workspace.settings.colour_map,
            self.width(),
            id(job.scores),
        )
        if state != self._drawn:
            self._drawn = state
            self._draw_overview()
            self._draw_scores(samples)

    def _lay_out(self, samples: range) -> None:
        source, lapses = self.workspace.source, self.workspace.job.lapses(samples)
        scale = self._time.time_scale = TimeScale(source, samples, lapses)
        self._time.renew()
        self.box.setRange(xRange=(0, max(scale.length, 1e-9)), yRange=(0, 1), padding=0)
        self.missed.set_lapses(lapses, scale)

    def _draw_overview(self) -> None:
        overview, scale = self._picture.tiles.overview, self._time.time_scale
        for tile in overview:
            if self._bands.get(tile.key, (-1,))[0] != tile.version:
                bins_per_band = -(-tile.rows.peak.shape[1] // _BANDS)
                self._bands[tile.key] = tile.version, shrink(tile.rows.peak, bins_per_band, 1)
        if overview:
            power = np.concatenate([bands for _, bands in self._bands.values()])
            power = scale.spread(power, 0, overview[0].key.row_samples)
            power_db = decibels(shrink(power, len(power) // max(1, self.width()) + 1, 0).T)
            paint(
                self._image,
                theme.to_indices(power_db, *colour_levels_db(power_db)),
                self.workspace.settings.colour_map,
            )
            place(self._image, (0, scale.length), (0, 1))

    def _draw_scores(self, samples: range) -> None:
        job, scale = self.workspace.job, self._time.time_scale
        frames = frames_within(job.scores.frames, samples)
        threshold = self.workspace.threshold or BLANK_THRESHOLD
        positions, scores = np.zeros(0), np.zeros(0)
        if len(frames):
            corners, values, _ = steps(frames, "score", max(1, self.width() // 2))
            positions, scores = scale.position(corners), np.asarray(values, float)
            positions[1::2] = scale.position(corners[1::2], ending=True)
        self._scores.setData(positions, np.minimum(scores / (4 * threshold), 0.75))
        _ticks(self.flagged, positions[scores >= threshold], (0.8, 1))
        found = self.workspace.hits.get(job, ())
        hits = scale.position([hit.start_sample + hit.sample_count / 2 for hit in found])
        _ticks(self.hits, hits[:: len(hits) // 4000 + 1], (0, 0.3))


def _ticks(curve: pg.PlotCurveItem, positions: Floats, heights: tuple[float, float]) -> None:
    curve.setData(positions.repeat(2), np.tile(heights, len(positions)))

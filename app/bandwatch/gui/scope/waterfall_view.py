"""The waterfall: newest at the top, so that it falls while playing."""

from typing import Any
from weakref import WeakKeyDictionary

import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QMenu

from bandwatch.anomaly.scores import frame_holding
from bandwatch.dsp.bands import Band, shifted, width
from bandwatch.gui.scope.attention_overlay import AttentionOverlay
from bandwatch.gui.scope.marks import Marks
from bandwatch.gui.scope.notices import Notices
from bandwatch.gui.scope.visible_frames import VisibleFrames
from bandwatch.gui.scope.waterfall_image import WaterfallImage
from bandwatch.gui.selection import Selection
from bandwatch.gui.widgets.axes import FrequencyAxis, TimeAxis
from bandwatch.gui.widgets.plots import (
    BOTTOM_AXIS_PIXELS,
    LEFT_AXIS_PIXELS,
    Plot,
)
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job

_ZOOM_PER_NOTCH, _FEWEST_BINS = 0.75, 16
_NOTCH_DELTA, _SCREENS_PER_NOTCH = 120, 0.1  # Qt counts a wheel in eighths of a degree


class _Box(pg.ViewBox):  # type: ignore[misc]
    """Hands the mouse to the view, since here a plain drag selects and does not pan."""

    dragged, clicked, wheeled = pyqtSignal(object), pyqtSignal(object), pyqtSignal(object, object)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        event.is_on_axis, event.is_on_frequency_axis = axis is not None, axis == 0
        self.dragged.emit(event)

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        self.clicked.emit(event)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        self.wheeled.emit(event, axis)


class WaterfallView(Plot):
    rows_changed = pyqtSignal()
    handled = pyqtSignal()  # the user has taken hold of the view, so playing should pause
    label_drawn = pyqtSignal()
    pointed = pyqtSignal(float, float)  # offset in Hz, and seconds
    aimed = pyqtSignal(tuple)  # at a band, by a double click
    axis_dragged = pyqtSignal(float)  # by so many hertz, beyond all that there is
    _failed = pyqtSignal(str)

    def __init__(self, workspace: Workspace) -> None:
        frequency, time = FrequencyAxis(), TimeAxis("left", workspace)
        super().__init__(
            workspace, viewBox=_Box(enableMenu=False), axisItems={"bottom": frequency, "left": time}
        )
        self._frequency, self._time = frequency, time
        time.setWidth(LEFT_AXIS_PIXELS)
        frequency.setHeight(BOTTOM_AXIS_PIXELS)
        self._failed.connect(workspace.fail)
        self.picture = WaterfallImage(workspace, self.image(), self._failed.emit)
        self.frames = VisibleFrames(workspace)
        self.overlay = AttentionOverlay(self, self.frames)
        self.notices = Notices(self)
        self.marks = self.add(Marks(workspace))
        self.marks.setZValue(10)
        self._job, self._left_hz = workspace.job, WeakKeyDictionary[Job, Band]()
        self.selection_actions: list[QAction] = []
        self.box.dragged.connect(self._drag)
        self.box.clicked.connect(self._click)
        self.box.wheeled.connect(self._wheel)
        self.scene().sigMouseMoved.connect(lambda at: self.pointed.emit(*self.under(at)))
        workspace.opened.connect(self._open)
        workspace.viewed.connect(self._follow_view)
        workspace.selected.connect(self._follow_view)
        workspace.restyled.connect(self._follow_view)

    def refresh(self) -> None:
        """Called on every tick of the window's clock."""
        if self.workspace.is_blank:  # and its FFTs' imports would hold up the first paint
            return
        scale = self.devicePixelRatioF()
        size = round(self.box.width() * scale), round(self.box.height() * scale)
        self.picture.tiles.overview_waits = self.workspace.tasks.shown is not None
        if self.picture.update(self.box.viewRange()[0], *size):
            self.rows_changed.emit()

    def zoom_time(self, factor: float, about_s: float | None = None) -> None:
        workspace = self.workspace
        if about_s is None or workspace.is_playing:
            about_s = workspace.now_s - (0 if workspace.is_playing else workspace.span_s / 2)
        share_above = (workspace.now_s - about_s) / workspace.span_s
        workspace.view(workspace.now_s, workspace.span_s * factor)
        workspace.view(about_s + share_above * workspace.span_s)

    def zoom_to_selection(self) -> None:
        if selection := self.workspace.selection:
            self.handled.emit()
            rate_hz, samples = self.workspace.source.sample_rate_hz, selection.samples
            self.workspace.view(
                (samples.stop + len(samples) / 4) / rate_hz, 1.5 * len(samples) / rate_hz
            )
            self.box.setXRange(*self.workspace.offsets_hz(selection.band_hz), padding=0.25)

    def show_everything(self) -> None:
        source = self.workspace.source
        self.box.setXRange(*source.span_hz, padding=0)
        self.workspace.view(
            source.duration_s, len(self.workspace.job.samples) / source.sample_rate_hz
        )

    def fill_menu(self, menu: QMenu) -> None:
        menu.addActions(self.selection_actions)
        menu.addSeparator()
        super().fill_menu(menu)

    def _open(self) -> None:
        self.picture.reopen()
        if self._job.source.is_live:  # it may come back, as a sweep does after parking
            self._left_hz[self._job] = self.box.viewRange()[0]
        self._job = self.workspace.job
        low_hz, high_hz = self.workspace.source.span_hz
        least_hz = min((high_hz - low_hz) / 2000, _FEWEST_BINS * self.workspace.spectra.bin_hz)
        self.box.setLimits(xMin=low_hz, xMax=high_hz, minXRange=least_hz)
        self.box.setXRange(*self._left_hz.pop(self._job, (low_hz, high_hz)), padding=0)

    def _follow_view(self) -> None:
        workspace, source = self.workspace, self.workspace.source
        center_hz = source.segment_at(workspace.focus).center_frequency_hz
        self.name_axis("bottom", self._frequency.tune(center_hz, source.span_hz))
        self.name_axis("left", self._time.follow())
        self.box.setYRange(workspace.now_s - workspace.span_s, workspace.now_s, padding=0)

    def _drag(self, event: Any) -> None:
        if self._is_tuning(event):
            if event.isFinish():
                ends = event.buttonDownScenePos(), event.scenePos()
                self.axis_dragged.emit(self.under(ends[0])[0] - self.under(ends[1])[0])
            return
        self.handled.emit()
        modifiers = event.modifiers()
        pans = event.is_on_axis or modifiers & Qt.KeyboardModifier.ControlModifier
        if pans or event.button() != Qt.MouseButton.LeftButton:
            (x0, y0), (x1, y1) = self.under(event.lastScenePos()), self.under(event.scenePos())
            self.box.translateBy(x=x0 - x1)
            self.workspace.view(self.workspace.now_s + y0 - y1)
            return
        selection = self._between(event.buttonDownScenePos(), event.scenePos())
        self.marks.dragged = None if event.isFinish() else selection
        self.marks.update()
        if event.isFinish():
            self.workspace.select(selection)
            if selection and modifiers & Qt.KeyboardModifier.ShiftModifier:
                self.label_drawn.emit()

    def _is_tuning(self, event: Any) -> bool:
        """With the whole span on show, there is nowhere to pan to."""
        source, shown_hz = self.workspace.source, width(self.box.viewRange()[0])
        is_whole = shown_hz > 0.999 * width(source.span_hz)
        return bool(
            event.is_on_frequency_axis and is_whole and source.is_live and source.has_samples
        )

    def _between(self, one: QPointF, other: QPointF) -> Selection | None:
        source = self.workspace.source
        offsets_hz, times_s = (
            sorted(pair) for pair in zip(self.under(one), self.under(other), strict=True)
        )
        start, stop = (
            min(max(0, round(s * source.sample_rate_hz)), source.sample_count) for s in times_s
        )
        band = max(offsets_hz[0], source.span_hz[0]), min(offsets_hz[1], source.span_hz[1])
        is_upright = abs(one.x() - other.x()) < 4 or band[0] >= band[1]  # a stretch of time alone
        band_hz = None if is_upright else shifted(band, self.workspace.origin_hz)
        return Selection(range(start, stop), band_hz, is_drawn=True) if start < stop else None

    def _click(self, event: Any) -> None:
        offset_hz, seconds = self.under(event.scenePos())
        marked = self.marks.at(offset_hz, seconds)
        if event.double():
            frequency_hz = self.workspace.origin_hz + offset_hz
            self.aimed.emit((marked and marked.band_hz) or (frequency_hz, frequency_hz))
        elif event.button() == Qt.MouseButton.LeftButton:
            self.handled.emit()
            self.workspace.select(marked or frame_selection(self.workspace, seconds))
        elif marked and not self.workspace.selection:
            self.workspace.select(marked)

    def _wheel(self, event: Any, axis: int | None) -> None:
        offset_hz, seconds = self.under(event.scenePos())
        notches = event.delta() / _NOTCH_DELTA
        factor = _ZOOM_PER_NOTCH**notches
        if axis == 0 or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.box.scaleBy(x=factor, center=(offset_hz, seconds))
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.handled.emit()
            by_s = notches * _SCREENS_PER_NOTCH * self.workspace.span_s
            self.workspace.view(self.workspace.now_s + by_s)
        else:
            self.zoom_time(factor, seconds)


def frame_selection(workspace: Workspace, seconds: float) -> Selection | None:
    """The scanned frame at a moment."""
    sample = round(seconds * workspace.source.sample_rate_hz)
    job = workspace.job
    if job.model and (
        span := frame_holding(job.scores.frames, sample, job.model.tuning.geometry.frame_samples)
    ):
        return Selection(range(*span))
    return None

"""What is drawn over the waterfall: events, labels, gaps, ignored bands and the selection."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QTransform

from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import shifted
from bandwatch.gui import theme
from bandwatch.gui.selection import Selection
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.labels import Label
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import format_seconds, format_tuning

_MOST_BOXES, _MOST_CAPTIONS = 400, 12
_PADDING_PIXELS = 3


class Timed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def stop(self) -> int: ...


class TimeIndex[Item: Timed]:
    """Finds what is on screen among a hundred thousand, in a fraction of a millisecond."""

    def __init__(self, items: Sequence[Item] = ()) -> None:
        self.items = items
        self.starts = np.fromiter((item.start for item in items), np.int64, len(items))
        self.stops = np.fromiter((item.stop for item in items), np.int64, len(items))

    def within(self, samples: range, most: int = _MOST_BOXES) -> list[Item]:
        found = np.flatnonzero((self.starts < samples.stop) & (self.stops > samples.start))
        return [self.items[index] for index in found[:: len(found) // most + 1].tolist()]


class _Placer:
    """Where selections lie on screen, for one painting."""

    def __init__(self, workspace: Workspace, transform: QTransform, shown: QRectF) -> None:
        self._transform, self._source, self.origin_hz = (
            transform,
            workspace.source,
            workspace.origin_hz,
        )
        # Zoomed far in, an edge can lie millions of pixels away, and dashes are drawn all the way.
        self._view = transform.mapRect(shown).adjusted(-20, -20, 20, 20)

    def box(self, selection: Selection, padding: float) -> QRectF:
        band_hz, samples, rate_hz = (
            selection.band_hz,
            selection.samples,
            self._source.sample_rate_hz,
        )
        low_hz, high_hz = shifted(band_hz, -self.origin_hz) if band_hz else self._source.span_hz
        box = QRectF(low_hz, samples.start / rate_hz, high_hz - low_hz, len(samples) / rate_hz)
        padded = self._transform.mapRect(box).adjusted(-padding, -padding, padding, padding + 1e-3)
        return padded.intersected(self._view)


class Marks(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._events, self._labels = TimeIndex[Event](), TimeIndex[Label]()
        self.dragged: Selection | None = None
        workspace.surveyed.connect(self._index_events)
        workspace.opened.connect(self._index_labels)
        workspace.labelled.connect(self._index_labels)
        workspace.selected.connect(self.update)

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def at(self, offset_hz: float, seconds: float) -> Selection | None:
        """The smallest event or label under a point."""
        point = self.sceneTransform().map(QPointF(offset_hz, seconds))
        visible = self._workspace.visible
        source = self._workspace.source
        choices = [Selection.of_event(event) for event in self._events.within(visible)]
        choices += [Selection.of_label(label, source) for label in self._labels.within(visible)]
        placer = _Placer(self._workspace, self.sceneTransform(), self.boundingRect())
        boxes = [
            (
                placer.box(choice, _PADDING_PIXELS * (1 + bool(choice.label))),
                choice,
            )
            for choice in choices
        ]
        under = [
            (box.width() * box.height(), n)
            for n, (box, _) in enumerate(boxes)
            if box.contains(point)
        ]
        return boxes[min(under)[1]][1] if under else None

    def paint(self, painter: QPainter, *_: Any) -> None:
        workspace = self._workspace
        placer = _Placer(workspace, painter.transform(), self.boundingRect())
        source, visible, notes = workspace.source, workspace.visible, workspace.job.notes
        painter.resetTransform()
        hatch = QBrush(QColor(200, 200, 200, 110), Qt.BrushStyle.BDiagPattern)
        for band in notes.ignored_bands:
            painter.fillRect(placer.box(Selection(visible, band), 0), hatch)
        self._paint_unswept(painter, placer)
        self._paint_breaks(painter, placer)

        labels = self._labels.within(visible)
        painter.setPen(pg.mkPen(theme.LABEL, style=Qt.PenStyle.DashLine))
        for label in labels:
            box = placer.box(
                Selection.of_label(label, source),
                2 * _PADDING_PIXELS,
            )
            painter.drawRect(box)
            if len(labels) <= _MOST_CAPTIONS:
                painter.drawText(
                    box.bottomLeft() + QPointF(max(0, -box.left()) + 2, 12),
                    (label.text or label.comment)[:30],
                )

        events, pens = self._events.within(visible), (pg.mkPen(theme.EVENT), pg.mkPen("#aab2bd"))
        for event in events:
            if source.segment_at(event.start).origin_hz != placer.origin_hz:
                continue
            painter.setPen(pens[notes.review(event).verdict.is_cleared])
            box = placer.box(Selection.of_event(event), _PADDING_PIXELS)
            painter.drawRect(box)
            if len(events) <= _MOST_CAPTIONS:
                # A crossing often lies on the detector's event, so its caption goes beside it.
                is_beside = event.reason is Reason.LIMIT
                offset = (
                    QPointF(box.width() + 6, 10) if is_beside else QPointF(max(0, -box.left()), -6)
                )
                caption = notes.emitter_names.at(event) or str(event.reason)
                painter.drawText(box.topLeft() + offset, caption)

        if selection := self.dragged or workspace.selection:
            painter.setPen(pg.mkPen(theme.SELECTION))
            painter.drawRect(placer.box(selection, 1))

    def _paint_unswept(self, painter: QPainter, placer: _Placer) -> None:
        source, visible = self._workspace.source, self._workspace.visible
        ranges_hz = source.grid.ranges_hz if isinstance(source, SpectraSource) else []
        painter.setPen(pg.mkPen(theme.SELECTION))
        for (_, low_hz), (high_hz, _) in pairwise(ranges_hz[:_MOST_BOXES]):
            box = placer.box(Selection(visible, (low_hz, high_hz)), 0)
            painter.fillRect(box, QColor(theme.LAPSE_GROUND))
            painter.fillRect(box, QBrush(QColor(theme.LAPSE), Qt.BrushStyle.BDiagPattern))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "not swept" * (box.width() > 70))

    def _paint_breaks(self, painter: QPainter, placer: _Placer) -> None:
        source, visible = self._workspace.source, self._workspace.visible
        captions = {
            gap.start: f"{format_seconds(gap.duration_s)} gap: {gap.cause.description}"
            for gap in islice(source.gaps(visible), _MOST_BOXES)
        }
        segments = source.segments_within(visible.start, visible.stop)[:_MOST_BOXES]
        for earlier, later in pairwise(segments):
            before, after = (format_tuning(s.center_frequency_hz) for s in (earlier, later))
            if before != after:
                captions[later.start] = f"retuned from {before} to {after}"
            elif later.gap is None:  # a file may have a break of no known length
                captions.setdefault(later.start, "gap")
        painter.setPen(pg.mkPen(theme.SELECTION, style=Qt.PenStyle.DotLine))
        for sample, caption in captions.items():
            line = placer.box(Selection(range(sample, sample)), 0)
            painter.drawLine(line.topLeft(), line.topRight())
            if len(captions) <= _MOST_CAPTIONS:
                painter.drawText(line.topLeft() + QPointF(max(0, -line.left()) + 4, -3), caption)

    def _index_events(self) -> None:
        survey = self._workspace.job.survey
        events = survey.events if survey else []
        if events is not self._events.items:
            self._events = TimeIndex(events)
        self.update()

    def _index_labels(self) -> None:
        self._labels = TimeIndex(self._workspace.source.labels)
        self.update()

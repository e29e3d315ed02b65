"""What is drawn over the waterfall: events, labels, gaps, ignored bands and the selection."""

from collections.abc import Sequence
from itertools import islice, pairwise
from operator import attrgetter, itemgetter
from typing import Any, Protocol

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QTransform

from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.bands import shifted
from bandwatch.gui import theme
from bandwatch.gui.scope.captions import Captions, Side
from bandwatch.gui.selection import Selection
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import format_seconds, format_tuning

_MOST_BOXES, _MOST_CAPTIONS = 400, 12
_LONG_SHARE = 0.02  # of the time on show
_LONGEST_NAME = 30  # in characters
_EVENT_PADDING_PIXELS, _LABEL_PADDING_PIXELS = 3, 6  # so that both show on one signal
_EVENT_SIDES = Side.ABOVE, Side.RIGHT, Side.LEFT, Side.BELOW
_LABEL_SIDES = Side.BELOW, Side.LEFT, Side.RIGHT, Side.ABOVE
_BREAK_SIDES = Side.ABOVE, Side.BELOW


class Timed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def stop(self) -> int: ...


class TimeIndex[Item: Timed]:
    """Finds what is on screen among a hundred thousand, in a fraction of a millisecond."""

    def __init__(self, items: Sequence[Item] = ()) -> None:
        self.items = items
        # With no bytecode in the loop, the GUI thread keeps the GIL from busy workers throughout.
        self.starts, self.stops = (
            np.fromiter(map(attrgetter(end), items), np.int64, len(items))
            for end in ("start", "stop")
        )

    def within(self, samples: range) -> list[Item]:
        """Too many are thinned: the long ones apart, or they would be lost among bursts."""
        found = np.flatnonzero((self.starts < samples.stop) & (self.stops > samples.start))
        is_long = self.stops[found] - self.starts[found] > _LONG_SHARE * len(samples)
        kept = [each[:: len(each) // _MOST_BOXES + 1] for each in (found[is_long], found[~is_long])]
        return [self.items[index] for index in np.union1d(*kept).tolist()]


class _Placer:
    """Where selections lie on screen, for one painting."""

    def __init__(self, workspace: Workspace, transform: QTransform, shown: QRectF) -> None:
        self._transform, self._source = transform, workspace.source
        self.origin_hz, self.view = workspace.origin_hz, transform.mapRect(shown)
        # Zoomed far in, an edge can lie millions of pixels away, and dashes are drawn all the way.
        self._reach = self.view.adjusted(-20, -20, 20, 20)

    def box(self, selection: Selection, padding: float) -> QRectF:
        band_hz, samples = selection.band_hz, selection.samples
        rate_hz = self._source.sample_rate_hz
        low_hz, high_hz = shifted(band_hz, -self.origin_hz) if band_hz else self._source.span_hz
        box = QRectF(low_hz, samples.start / rate_hz, high_hz - low_hz, len(samples) / rate_hz)
        padded = self._transform.mapRect(box).adjusted(-padding, -padding, padding, padding + 1e-3)
        return padded.intersected(self._reach)

    def outline(self, marked: Selection) -> QRectF:
        """Of an event or a label."""
        return self.box(marked, _LABEL_PADDING_PIXELS if marked.label else _EVENT_PADDING_PIXELS)


class Marks(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._events, self._labels = TimeIndex[Event](), TimeIndex[Label]()
        self.dragged: Selection | None = None
        self.captions: list[tuple[str, QRectF]] = []  # as they were last painted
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
        boxes = ((placer.outline(choice), choice) for choice in choices)
        under = [(box.width() * box.height(), each) for box, each in boxes if box.contains(point)]
        return min(under, key=itemgetter(0))[1] if under else None

    def paint(self, painter: QPainter, *_: Any) -> None:
        workspace = self._workspace
        placer = _Placer(workspace, painter.transform(), self.boundingRect())
        painter.resetTransform()
        hatch = QBrush(QColor(200, 200, 200, 110), Qt.BrushStyle.BDiagPattern)
        for band in workspace.job.notes.ignored_bands:
            painter.fillRect(placer.box(Selection(workspace.visible, band), 0), hatch)
        self._paint_unswept(painter, placer)
        captions = Captions(painter, placer.view)
        for paint in (self._paint_events, self._paint_labels, self._paint_breaks):
            paint(painter, placer, captions)
        self.captions = captions.written
        if selection := self.dragged or workspace.selection:
            painter.setPen(pg.mkPen(theme.SELECTION))
            painter.drawRect(placer.box(selection, 1))

    def _paint_events(self, painter: QPainter, placer: _Placer, captions: Captions) -> None:
        source, notes = self._workspace.source, self._workspace.job.notes
        events = self._events.within(self._workspace.visible)
        pens = {colour: pg.mkPen(colour) for colour in (theme.EVENT, theme.CLEARED)}
        for event in events:
            if source.segment_at(event.start).origin_hz != placer.origin_hz:
                continue
            colour = theme.CLEARED if notes.review(event).verdict.is_cleared else theme.EVENT
            painter.setPen(pens[colour])
            painter.drawRect(box := placer.outline(Selection.of_event(event)))
            if len(events) <= _MOST_CAPTIONS:
                text = notes.emitter_names.at(event) or str(event.reason)
                captions.write(text[:_LONGEST_NAME], colour, box, _EVENT_SIDES)

    def _paint_labels(self, painter: QPainter, placer: _Placer, captions: Captions) -> None:
        labels = self._labels.within(self._workspace.visible)
        pen = pg.mkPen(theme.LABEL, style=Qt.PenStyle.DashLine)
        for label in labels:
            box = placer.outline(Selection.of_label(label, self._workspace.source))
            painter.setPen(pen)
            painter.drawRect(box)
            if len(labels) <= _MOST_CAPTIONS:
                text = label.text or label.comment
                captions.write(text[:_LONGEST_NAME], theme.LABEL, box, _LABEL_SIDES)

    def _paint_unswept(self, painter: QPainter, placer: _Placer) -> None:
        source, visible = self._workspace.source, self._workspace.visible
        ranges_hz = source.grid.ranges_hz if isinstance(source, SpectraSource) else []
        painter.setPen(pg.mkPen(theme.SELECTION))
        for (_, low_hz), (high_hz, _) in pairwise(ranges_hz[:_MOST_BOXES]):
            box = placer.box(Selection(visible, (low_hz, high_hz)), 0)
            painter.fillRect(box, QColor(theme.LAPSE_GROUND))
            painter.fillRect(box, QBrush(QColor(theme.LAPSE), Qt.BrushStyle.BDiagPattern))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "not swept" * (box.width() > 70))

    def _paint_breaks(self, painter: QPainter, placer: _Placer, captions: Captions) -> None:
        breaks = _breaks(self._workspace.source, self._workspace.visible)
        pen = pg.mkPen(theme.SELECTION, style=Qt.PenStyle.DotLine)
        for sample, text in breaks.items():
            line = placer.box(Selection(range(sample, sample)), 0)
            painter.setPen(pen)
            painter.drawLine(line.topLeft(), line.topRight())
            if len(breaks) <= _MOST_CAPTIONS:
                captions.write(text, theme.SELECTION, line, _BREAK_SIDES)

    def _index_events(self) -> None:
        survey = self._workspace.job.survey
        events = survey.events if survey else []
        if events is not self._events.items:
            self._events = TimeIndex(events)
        self.update()

    def _index_labels(self) -> None:
        self._labels = TimeIndex(self._workspace.source.labels)
        self.update()


def _breaks(source: Source, samples: range) -> dict[int, str]:
    """What to say of each, by its sample. Retunes come first, and then the longest gaps."""
    breaks, unmeasured = {}, []
    segments = source.segments_within(samples.start, samples.stop)[:_MOST_BOXES]
    for earlier, later in pairwise(segments):
        before, after = (format_tuning(s.center_frequency_hz) for s in (earlier, later))
        if before != after:
            breaks[later.start] = f"retuned from {before} to {after}"
        elif later.gap is None:  # a file may have a break of no known length
            unmeasured.append(later.start)
    for gap in sorted(islice(source.gaps(samples), _MOST_BOXES), key=lambda gap: -gap.duration_s):
        text = f"{format_seconds(gap.duration_s)} gap: {gap.cause.description}"
        breaks.setdefault(gap.start, text)
    return breaks | {sample: "gap" for sample in unmeasured if sample not in breaks}

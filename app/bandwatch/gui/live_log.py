"""The window's copy of a running watch's readings and events."""

import time

from PyQt6.QtWidgets import QApplication

from bandwatch.anomaly.event import Event
from bandwatch.anomaly.scan import Scan
from bandwatch.gui.detection import Detection
from bandwatch.gui.document import Document
from bandwatch.gui.workspace import Workspace
from bandwatch.live.update import Update

_REGROUP_EVERY_S = 0.5


class LiveLog:
    def __init__(self, workspace: Workspace, detection: Detection, document: Document) -> None:
        self._workspace, self._detection, self._document = workspace, detection, document
        self._readings, self._notes = document.readings, document.notes
        self._events: dict[int, Event] = {}
        self._published_at, self._is_stale, self._has_news = 0.0, False, False

    def add(self, update: Update) -> None:
        workspace = self._workspace
        self._readings.add(update.readings)
        self._notes.clips |= update.clips
        update.apply_to(self._events)
        self._is_stale |= bool(update.grown or update.withdrawn)
        self._has_news |= bool(update.new)
        is_due = self._is_stale and time.monotonic() - self._published_at > _REGROUP_EVERY_S
        if (self._has_news or is_due) and not self._detection.is_publishing(self._document):
            self.publish()
        if workspace.settings.sound and not all(map(self._notes.ignores, update.new)):
            QApplication.beep()
        for notice in update.notices:
            workspace.fail(notice)
        workspace.scored.emit()

    def publish(self) -> None:
        document, threshold = self._document, self._workspace.threshold
        if document.readings is self._readings and document.model and threshold:
            self._published_at, self._is_stale, self._has_news = time.monotonic(), False, False
            events = list(self._events.values())
            scan = Scan(
                document.source, document.model, self._readings.snapshot(), threshold, events
            )
            self._detection.publish(document, lambda: scan)

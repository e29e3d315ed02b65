"""The window's copy of a running watch's readings and events."""

import time

from PyQt6.QtWidgets import QApplication

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.scan import Scan
from bandwatch.gui.controllers.scanning import Detection
from bandwatch.gui.document import Document
from bandwatch.gui.workspace import Workspace
from bandwatch.live.update import Update

_REGROUP_EVERY_S = 0.5


class LiveLog:
    def __init__(self, workspace: Workspace, detection: Detection, document: Document) -> None:
        self._workspace, self._detection, self._document = workspace, detection, document
        self._readings, self._notes = document.readings, document.notes
        self._events: dict[int, Event] = {}
        self._published_at, self._is_stale, self._has_news = 0.0, False, True
        self.is_held_back = False

    def add(self, update: Update) -> None:
        workspace, document = self._workspace, self._document
        self._readings.add(update.readings)
        self._notes.clips |= update.clips
        self.is_held_back = update.is_held_back
        update.apply_to(self._events)
        if workspace.settings.sound and not all(map(self._notes.ignores, update.new)):
            QApplication.beep()
        for notice in update.notices:
            workspace.said.emit(notice, update.is_held_back or update.watched.is_over)
        if document.readings is self._readings:  # or else another watch has begun
            had_observed = bool(document.watched and document.watched.coverage.observed_s)
            has_observed, document.watched = (
                bool(update.watched.coverage.observed_s),
                update.watched,
            )
            self._is_stale |= bool(update.grown or update.withdrawn)
            self._has_news |= bool(update.new) or has_observed != had_observed
            is_due = self._is_stale and time.monotonic() - self._published_at > _REGROUP_EVERY_S
            if update.watched.is_over or (
                (self._has_news or is_due) and not self._detection.is_publishing(document)
            ):
                self._publish(update)
        if document is workspace.document:
            workspace.scored.emit()

    def _publish(self, update: Update) -> None:
        document, events = self._document, list(self._events.values())
        assert document.model is not None
        self._published_at, self._is_stale, self._has_news = time.monotonic(), False, False
        readings = self._readings.snapshot()
        scan = Scan(
            document.source, document.model, readings, update.threshold, events, update.watched
        )
        self._detection.publish(document, lambda: scan)

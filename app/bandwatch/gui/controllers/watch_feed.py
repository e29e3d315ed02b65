"""Showing a running watch's updates, no more often than they can be read."""

import time

from PyQt6.QtWidgets import QApplication

from bandwatch.gui.background.requests import GroupEvents
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.workspace import Workspace
from bandwatch.job.watching import WatchMirror
from bandwatch.live.update import Update

_REGROUP_EVERY_S = 0.5  # for events that only grow; a new one is shown at once


class WatchFeed:
    def __init__(self, workspace: Workspace, scanner: Scanner, mirror: WatchMirror) -> None:
        self._workspace, self._scanner, self._mirror = workspace, scanner, mirror
        self._shown_at, self._is_stale, self._has_news = 0.0, False, True
        self._has_observed = self.is_held_back = False

    def add(self, update: Update) -> None:
        workspace, mirror = self._workspace, self._mirror
        mirror.add(update)
        self.is_held_back = update.is_held_back
        if workspace.settings.sound and not all(map(mirror.notes.ignores, update.new)):
            QApplication.beep()
        for notice in update.notices:
            workspace.said.emit(notice, update.is_held_back or update.watched.is_over)
        if mirror.is_current:
            self._regroup_if_due(update)
        if mirror.job is workspace.job:
            workspace.scored.emit()

    def _regroup_if_due(self, update: Update) -> None:
        mirror, has_observed = self._mirror, bool(update.watched.coverage.observed_s)
        self._is_stale |= bool(update.grown or update.withdrawn)
        self._has_news |= bool(update.new) or has_observed != self._has_observed
        self._has_observed = has_observed
        is_due = self._is_stale and time.monotonic() - self._shown_at > _REGROUP_EVERY_S
        is_free = not self._scanner.is_surveying(mirror.job)
        if update.watched.is_over or (is_free and (self._has_news or is_due)):
            self._shown_at, self._is_stale, self._has_news = time.monotonic(), False, False
            self._scanner.survey(mirror.job, GroupEvents(mirror.scan(update), mirror.notes))

"""Showing a running watch's updates, no more often than they can be read."""

import time

from bandwatch.gui.background.requests import GroupEvents
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.widgets.notifier import Notifier
from bandwatch.gui.workspace import Workspace
from bandwatch.job.watching import WatchMirror
from bandwatch.live.alerts import Alerts, Reporter
from bandwatch.live.update import Update

_REGROUP_EVERY_S = 0.5  # for events that only grow; a new one is shown at once
_REST_PER_EVENT_S = 1e-4  # about ten times what it takes to group and list one


class WatchFeed:
    def __init__(
        self, workspace: Workspace, scanner: Scanner, notifier: Notifier, mirror: WatchMirror
    ) -> None:
        self._workspace, self._scanner, self._mirror = workspace, scanner, mirror
        self._shown_at, self._is_stale, self._has_news = 0.0, False, True
        job, self._notifier, self._alerts = mirror.job, notifier, Alerts()
        assert job.model is not None
        levels = job.notes.details.levels(job.source)
        self._reporter = Reporter(job.source, job.model.tuning.bin_hz, levels)
        self._has_observed = self.is_held_back = False

    def add(self, update: Update) -> None:
        workspace, mirror = self._workspace, self._mirror
        mirror.add(update)
        self.is_held_back = update.is_held_back
        for news in self._reporter.news(update):
            self._alerts.add(news)
        for title, text in self._alerts.due(time.monotonic()):
            self._notifier.alert(title, text)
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
        rest_s = _REST_PER_EVENT_S * mirror.event_count - (time.monotonic() - self._shown_at)
        is_free = rest_s <= 0 and not self._scanner.is_surveying(mirror.job)
        if update.watched.is_over or (is_free and (self._has_news or is_due)):
            self._shown_at, self._is_stale, self._has_news = time.monotonic(), False, False
            self._scanner.survey(mirror.job, GroupEvents(mirror.scan(update), mirror.notes))

"""Where the technician is, which every running radio is told."""

import queue
from collections.abc import Iterator
from weakref import WeakSet

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.workspace import Workspace
from bandwatch.job.locating import typed_fix
from bandwatch.parallel import drain
from bandwatch.radio.gps import Gps
from bandwatch.radio.history import Live
from bandwatch.sources.track import Fix, Position

_POLL_MS = 100


class Positioner(QObject):
    changed = pyqtSignal()

    def __init__(self, workspace: Workspace, radio: RadioController) -> None:
        super().__init__(workspace)
        self._workspace, self._radio = workspace, radio
        self.gps: Gps | None = None
        self._latest: Fix | None = None
        self._fixes: queue.SimpleQueue[Fix] = queue.SimpleQueue()
        self._told: WeakSet[Live] = WeakSet()
        timer(self, _POLL_MS, self._poll).start()
        radio.changed.connect(self._poll)

    @property
    def position(self) -> Position | None:
        return self._latest.position if self._latest else None

    def start_gps(self, port: str, baud: int) -> None:
        self.type(None)
        self.gps, settings = Gps(port, baud, self._fixes.put), self._workspace.settings
        settings.gps_port, settings.gps_baud = port, baud

    def stop_gps(self) -> None:
        if self.gps:
            self.gps.close()
        self.gps = None
        self._poll()

    def type(self, position: Position | None) -> None:
        self.stop_gps()
        if position or self.position:
            self._fixes.put(typed_fix(position))
        self._poll()

    def _histories(self) -> Iterator[Live]:
        for job in (self._radio.job, self._radio.parked and self._radio.parked[1]):
            if job and isinstance(job.source, Live):
                yield job.source

    def _poll(self) -> None:
        fixes, notices = list(drain(self._fixes)), list(drain(self.gps.notices)) if self.gps else []
        for history in self._histories():
            earlier = [self._latest] if self._latest and history not in self._told else []
            self._told.add(history)
            for fix in (*earlier, *fixes):
                history.add_fix(fix)
        self._latest = fixes[-1] if fixes else self._latest
        for notice in notices:
            self._workspace.say(notice)
        if fixes or notices:
            self.changed.emit()

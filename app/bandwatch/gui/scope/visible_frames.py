"""The scores of what is on show. Of a long watch, the detail is read from its log."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.anomaly.scores import frames_within
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job

_ENOUGH_ROWS, _MOST_ROWS = 500, 16_000  # the log's summaries are 32 times apart


@dataclass(frozen=True)
class _ReadFrames(Request[NDArray[Any], None]):
    job: Job
    samples: range

    def run(self, context: Context[None]) -> NDArray[Any]:
        return self.job.frames(self.samples, _MOST_ROWS)


class VisibleFrames(QObject):
    read = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._detail: tuple[_ReadFrames, NDArray[Any]] | None = None

    def visible(self) -> NDArray[Any]:
        """What is at hand now. If there is better to be had, `read` follows."""
        workspace, job, visible = self._workspace, self._workspace.job, self._workspace.visible
        held = frames_within(job.scores.frames, visible)
        if len(held) >= _ENOUGH_ROWS or not job.is_condensed(visible):
            return held
        request = _ReadFrames(job, visible)
        if self._detail and self._detail[0] == request:
            return self._detail[1]

        def take(frames: NDArray[Any]) -> None:
            self._detail = request, frames
            self.read.emit()

        if not workspace.tasks.is_busy("frames"):
            workspace.tasks.start(request, take, on_error=ignore, key="frames")
        return held

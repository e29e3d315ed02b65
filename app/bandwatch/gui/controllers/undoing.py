"""One list of the technician's changes, for Undo and Redo. It lasts as long as the session."""

from collections.abc import Callable
from typing import NamedTuple

from bandwatch.errors import BandwatchError
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job


class _Change(NamedTuple):
    what: str
    job: Job
    apply: Callable[[], object]
    revert: Callable[[], object]


class Undoer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._jobs = workspace, workspace.jobs
        self._done, self._undone = list[_Change](), list[_Change]()
        workspace.opened.connect(lambda: None if workspace.jobs is self._jobs else self.clear())

    def do(self, what: str, apply: Callable[[], object], revert: Callable[[], object]) -> None:
        """`what` completes "Undone: ", such as "the verdict on 3 events"."""
        apply()
        self._done.append(_Change(what, self._workspace.job, apply, revert))
        self._undone.clear()

    def undo(self) -> None:
        change = self._take(self._done, "undo")
        change.revert()
        self._undone.append(change)
        self._workspace.say(f"Undone: {change.what}.")

    def redo(self) -> None:
        change = self._take(self._undone, "redo")
        change.apply()
        self._done.append(change)
        self._workspace.say(f"Redone: {change.what}.")

    def forget(self, revert: Callable[[], object]) -> None:
        """The latest change that this reverts, which has been taken back in another way."""
        if changes := [change for change in self._done if change.revert == revert]:
            self._done.remove(changes[-1])

    def clear(self) -> None:
        self._jobs, self._done, self._undone = self._workspace.jobs, [], []

    def _take(self, changes: list[_Change], act: str) -> _Change:
        """With its recording on show, so that nothing changes out of sight."""
        if not changes:
            raise BandwatchError(f"There is nothing to {act}.")
        change = changes.pop()
        if change.job is not self._workspace.job:
            self._workspace.show(change.job)
        return change

"""Keeping the sweeps of a watch, where a watch of samples keeps clips."""

from pathlib import Path

from bandwatch.anomaly.events.event import Event
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.radio.sweep_saver import SweepSaver
from bandwatch.survey.notes import Clip


class SweepKeeper:
    def __init__(self, history: SweepHistory, path: Path, start: int, budget_bytes: int) -> None:
        self._saver = SweepSaver(history, path, start, most_bytes=budget_bytes)
        self.notices = self._saver.notices

    @property
    def is_held_back(self) -> bool:
        return bool(self._saver.fault)

    def note(self, event: Event, *, is_new: bool) -> None:
        """Every sweep is kept, with an event or without."""

    def poll(self, position: int, *, final: bool = False) -> dict[int, Clip]:
        if final:
            self._saver.stop()
        return {}

"""One open source, with all that is known about it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.event import Event
from bandwatch.anomaly.findings import Band, Finding
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.readings import FRAME_FIELDS, Readings
from bandwatch.glimpse import Search
from bandwatch.job.job_file import JobFile
from bandwatch.job.notes import Notes
from bandwatch.job.survey import Survey
from bandwatch.radio.history import History
from bandwatch.recordings.labels import Label
from bandwatch.recordings.memory import MemorySource
from bandwatch.recordings.source import Source


@dataclass(frozen=True)
class Selection:
    """A time and a band, and the event or label that it was taken from."""

    samples: range
    band: Band | None = None
    event: Event | None = None
    label: Label | None = None
    is_drawn: bool = False  # dragged out by the user

    @property
    def focus(self) -> int:
        return self.event.clearest if self.event else (self.samples.start + self.samples.stop) // 2


class GrowingReadings:
    """Appending costs the same after a day as after a second."""

    def __init__(self, readings: Readings | None = None) -> None:
        self._table: NDArray[Any] = np.zeros(0, FRAME_FIELDS)
        self._count = 0
        self._findings: list[Finding] = []
        self.add(readings or Readings())

    @property
    def frames(self) -> NDArray[Any]:
        return self._table[: self._count]

    def add(self, readings: Readings) -> None:
        count = self._count + len(readings.frames)
        if count > len(self._table):
            self._table = np.concatenate([self._table, np.zeros(count, FRAME_FIELDS)])
        self._table[self._count : count], self._count = readings.frames, count
        self._findings += readings.findings

    def snapshot(self) -> Readings:
        return Readings(self.frames, list(self._findings))


@dataclass(eq=False)
class Document:
    source: Source
    job: JobFile | None = None
    notes: Notes = field(default_factory=Notes)
    model: Model | None = None  # that the readings came from
    readings: GrowingReadings = field(default_factory=GrowingReadings)
    survey: Survey | None = None  # once there are events to go with the readings
    modulations: dict[int, str] = field(default_factory=dict)
    hits: list[Search] = field(default_factory=list)
    is_blank: bool = False

    @classmethod
    def blank(cls) -> "Document":
        """What is shown until something has been opened."""
        nothing = np.full(4096, np.nan, np.complex64)
        return cls(MemorySource.of(nothing, 4096, name="Nothing open"), is_blank=True)

    @property
    def is_live(self) -> bool:
        return isinstance(self.source, History)

    def begin_scan(self, model: Model, readings: GrowingReadings) -> None:
        self.model, self.readings, self.survey, self.modulations = model, readings, None, {}

"""One open source, with all that is known about it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.coverage import Coverage, Watched, merged, outage, unscored
from bandwatch.anomaly.events.detection import Band, Finding
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FRAME_FIELDS, Readings, frames_within
from bandwatch.glimpse import Search
from bandwatch.radio.history import History
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Lapse
from bandwatch.sources.memory import MemorySource
from bandwatch.sources.source import Source
from bandwatch.store.job_file import JobFile
from bandwatch.survey.notes import Notes
from bandwatch.survey.survey import Survey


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
    watched: Watched | None = None  # of a radio's latest watch, as far as it has got
    is_blank: bool = False

    @classmethod
    def blank(cls) -> "Document":
        """What is shown until something has been opened."""
        nothing = np.full(4096, np.nan, np.complex64)
        return cls(MemorySource.of(nothing, 4096, name="Nothing open"), is_blank=True)

    @property
    def is_live(self) -> bool:
        return isinstance(self.source, History)

    @property
    def outage_s(self) -> float:
        """How long a radio has been lost, if it is."""
        source = self.source
        return (
            source.present_s - source.end_s(source.sample_count)
            if isinstance(source, History)
            else 0
        )

    @property
    def timeline_samples(self) -> range:
        """A radio's timeline is its history, which is all that can be scrolled back to."""
        if isinstance(self.source, History):
            return range(self.source.oldest, self.source.sample_count)
        return self.survey.scan.samples if self.survey else range(self.source.sample_count)

    @property
    def coverage(self) -> Coverage:
        """Of the watch or the scan. Without either, of the samples alone."""
        if self.watched:
            return self.watched.coverage
        if self.survey:
            return self.survey.scan.coverage
        samples = range(self.source.sample_count)
        return Coverage.of(self.lapses(samples), len(samples), self.source.sample_rate_hz)

    def lapses(self, samples: range) -> list[Lapse]:
        if self.survey and not self.is_live:
            return self.survey.scan.lapses
        lapses = [*self.source.gaps(samples), *outage(samples.stop, self.outage_s)]
        if self.watched and self.model:
            watched = range(max(samples.start, self.watched.start), self.watched.stop)
            frames = frames_within(self.readings.frames, watched)
            lapses += unscored(self.source, watched, frames, self.model.tuning)
        return merged(lapses)

    def begin_scan(self, model: Model, readings: GrowingReadings) -> None:
        self.watched = None
        self.model, self.readings, self.survey, self.modulations = model, readings, None, {}

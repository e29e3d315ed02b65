"""The result of scanning one source with one model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.event import Event
from bandwatch.anomaly.event_stage import EventStage
from bandwatch.anomaly.frames import Span
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.readings import Readings, frames_within
from bandwatch.arrays import Bools
from bandwatch.errors import BandwatchError
from bandwatch.recordings.source import Source
from bandwatch.units import format_seconds


@dataclass(frozen=True, eq=False)
class Scan:
    source: Source
    model: Model
    readings: Readings
    threshold: float
    events: list[Event]

    @classmethod
    def of(cls, source: Source, model: Model, readings: Readings, threshold: float) -> "Scan":
        stage = event_stage(source, model, threshold)
        stage.add(readings)
        return cls(source, model, readings, threshold, stage.events())

    def at(self, threshold: float) -> "Scan":
        """Readings do not depend on the threshold, so nothing has to be scanned again."""
        return Scan.of(self.source, self.model, self.readings, threshold)

    @property
    def frames(self) -> NDArray[Any]:
        """A row for each frame, with `start`, `stop` and the three scores among its fields."""
        return self.readings.frames

    @property
    def flagged(self) -> Bools:
        return np.asarray(self.frames["score"] >= self.threshold)

    def frame_at(self, sample: int) -> Span:
        """The scanned frame that holds a sample."""
        for start, stop in frames_within(self.frames, range(sample, sample + 1))[["start", "stop"]]:
            return int(start), int(stop)
        raise BandwatchError("That moment was not scanned.")

    @property
    def samples(self) -> range:
        """What there was to scan: all of a file, and of a radio the time that it was watched."""
        if self.source.path or not len(self.frames):
            return range(self.source.sample_count)
        return range(self.frames["start"][0], self.frames["stop"][-1])

    @property
    def observed_s(self) -> float:
        frames = self.frames
        samples = np.sum(frames["stop"] - frames["start"] - frames["bad_samples"])
        return float(samples / self.source.sample_rate_hz)

    @property
    def was_trained_on(self) -> bool:
        return self.source.fingerprint() in self.model.profile.provenance.origin.fingerprints

    @property
    def notices(self) -> list[str]:
        source, tuning, notices = self.source, self.model.tuning, []
        skipped = source.sample_count - sum(map(len, tuning.segments(source)))
        if skipped and len(tuning.segments(source)) < len(source.segments):
            notices.append(
                f"{format_seconds(skipped / source.sample_rate_hz)} of it is at another tuning "
                f"than the model's ({tuning}), and was not scanned."
            )
        if bad := int(self.frames["bad_samples"].sum()):
            notices.append(
                f"It holds NaN or Inf values; {format_seconds(bad / source.sample_rate_hz)} "
                "around them is a gap, and was not scored."
            )
        trained_db = self.model.profile.provenance.origin.gain_db
        if None not in (trained_db, source.gain_db) and trained_db != source.gain_db:
            notices.append(f"Its gain is {source.gain_db:g} dB, and the model's {trained_db:g} dB.")
        return notices


def event_stage(source: Source, model: Model, threshold: float) -> EventStage:
    segment = next(iter(model.tuning.segments(source)), source.segments[0])
    return EventStage(model, threshold, segment.origin_hz)

"""The result of scanning one source with one model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.caveats import mismatch, reduced_sensitivity, usual_clipping
from bandwatch.anomaly.coverage import Coverage, Watched, merged, outage, unscored
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.events.stage import events_of
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores, frame_holding
from bandwatch.arrays import Bools, Floats
from bandwatch.errors import BandwatchError
from bandwatch.sources.lapse import Cause, Lapse
from bandwatch.sources.source import Source
from bandwatch.units import format_hz, format_seconds, format_utc

_EVENT_REACH_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Scan:
    source: Source
    model: Model
    scores: FrameScores
    threshold: float
    events: list[Event]
    watched: Watched | None = None  # of a radio
    # Where a watch changed its model: each revision, by the first sample that it scored.
    revisions: Mapping[int, Model] = field(default_factory=dict)
    limit: LimitLine | None = None
    # Reads a stretch from a watch's log, if `scores` has only some of its frames or detections.
    stored: Callable[[range], FrameScores] | None = None

    @classmethod
    def of(
        cls,
        source: Source,
        model: Model,
        scores: FrameScores,
        threshold: float,
        limit: LimitLine | None = None,
    ) -> Scan:
        events = events_of(model.timed_by(source), scores, threshold)
        return cls(source, model, scores, threshold, events, limit=limit)

    def at(self, threshold: float) -> Scan:
        """Scores do not depend on the threshold, so nothing has to be scanned again."""
        if not self.stored:
            events = events_of(self.model.timed_by(self.source), self.scores, threshold)
        elif threshold >= self.threshold:
            events = [e for e in self.events if e.score >= threshold or not e.reason.is_scored]
        else:
            raise BandwatchError("A watch logs no events under its threshold. Scan its clips.")
        return replace(self, threshold=threshold, events=events)

    def scores_of(self, event: Event) -> FrameScores:
        """Of a long event in a watch, only around its clearest frame."""
        held = self.scores.within(range(event.start, event.stop))
        if held.detections or not self.stored:
            return held
        reach = _EVENT_REACH_FRAMES * self.model.tuning.geometry.frame_samples
        return self.stored(
            range(max(event.start, event.clearest - reach), min(event.stop, event.clearest + reach))
        )

    @property
    def frames(self) -> NDArray[Any]:
        """A row for each frame, with `start`, `stop` and the three scores among its fields."""
        return self.scores.frames

    @property
    def flagged(self) -> Bools:
        return np.asarray(self.frames["score"] >= self.threshold)

    def model_at(self, sample: int) -> Model:
        """The revision that scored a sample."""
        begun = [start for start in self.revisions if start <= sample]
        return self.revisions[max(begun)] if begun else self.model

    def frame_at(self, sample: int) -> Span:
        """The scanned frame that holds a sample."""
        if span := frame_holding(self.frames, sample, self.model.tuning.geometry.frame_samples):
            return span
        raise BandwatchError("That moment was not scanned.")

    @property
    def is_condensed(self) -> bool:
        """Whether some of `frames` stand for several, as in a long watch."""
        lengths = self.frames["stop"] - self.frames["start"]
        return bool(lengths.max(initial=0) > self.model.tuning.geometry.frame_samples)

    @property
    def samples(self) -> range:
        """What there was to scan: all of a file, and of a radio the time that it was watched."""
        if self.watched:
            return range(self.watched.start, self.watched.stop)
        if self.source.path or not len(self.frames):
            return range(self.source.sample_count)
        return range(self.frames["start"][0], self.frames["stop"][-1])

    @cached_property
    def lapses(self) -> list[Lapse]:
        """All the time that was not observed, in order."""
        source, samples, watched = self.source, self.samples, self.watched
        cause = watched.tail_cause if watched else Cause.OUTAGE
        return merged(
            [
                *outage(samples.start, watched.lead_s if watched else 0),
                *source.gaps(samples),
                *unscored(source, samples, self.frames, self.model.tuning),
                *outage(samples.stop, watched.tail_s if watched else source.outage_s, cause),
            ]
        )

    @cached_property
    def coverage(self) -> Coverage:
        if self.watched:
            return self.watched.coverage
        return Coverage.of(self.lapses, len(self.samples), self.source.sample_rate_hz)

    @property
    def period(self) -> tuple[datetime | None, datetime | None]:
        if self.watched:
            return self.watched.began, self.watched.ended
        return self.source.time_at(self.samples.start), self.source.time_at(self.samples.stop)

    def start_s(self, event: Event) -> float:
        """In a file, its place among the samples. In a watch, the time since that began."""
        if self.watched:
            return self.source.elapsed_s(event.start) - self.watched.began_s
        return self.source.place_s(event.start)

    @cached_property
    def was_trained_on(self) -> bool:
        """A watch hears only what comes after its model was made."""
        can_be = self.model.fingerprints and not (self.watched or self.source.is_live)
        return bool(can_be and self.source.fingerprint() in self.model.fingerprints)

    @property
    def is_mismatched(self) -> bool:
        return any(mismatch(self.frames))

    @property
    def notices(self) -> list[str]:
        missed_s, notices = self.coverage.missed_s, []
        wordings = {
            Cause.ELSEWHERE: f"is at another tuning than the model's ({self.model.tuning})",
            Cause.DEAD: "holds NaN, Inf, zeros or a repeated buffer",
            Cause.SHORT: "is in captures too short to score",
        }
        for cause, wording in wordings.items():
            if cause in missed_s:
                duration = format_seconds(missed_s[cause])
                notices.append(f"{duration} of it {wording}, and was not observed.")
        if not self.model.is_learned:
            notices.append("Only the limit line was checked, with no model.")
        return self.caveats + notices

    @cached_property
    def caveats(self) -> list[str]:
        """What anyone must know who reads that nothing was found."""
        watched, caveats = self.watched, list(mismatch(self.frames))
        if self.was_trained_on:
            caveats.append(
                "The model learned from this recording, and takes what it holds for normal. To "
                "look for interference in it, use a model of a time that was free of any."
            )
        if watched and not watched.is_over:
            caveats.append(
                f"The log ends at {format_utc(watched.ended)}, before the watch did: it is still "
                "running, or was cut off."
            )
        elif watched.is_radio_lost if watched else self.source.outage_s:
            caveats.append("The radio was still lost at the end.")
        if self.limit and np.isinf(self.limit.levels_at(self._inner_hz)).any():
            edges = " to ".join(format_hz(hz) for hz in self.limit.band_hz)
            caveats.append(f"The limit runs only from {edges}, and none holds beyond that.")
        segments = self.source.segments_within(self.samples.start, self.samples.stop)
        if caveat := self.model.gain_caveat(segment.gain_db for segment in segments):
            caveats.append(caveat)
        if not any(event.reason is Reason.CLIPPING for event in self.events):
            caveats += usual_clipping(self.frames)
        return [*caveats, *reduced_sensitivity(self.events, self._when)]

    @property
    def _inner_hz(self) -> Floats:
        """Without the outermost bins, which a reference's points may just miss."""
        return self.model.tuning.frequencies_hz[1:-1]

    def _when(self, event: Event) -> str:
        time = self.source.time_at(event.start)
        return format_utc(time) if time else format_seconds(event.start_s)

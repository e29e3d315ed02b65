"""One source, all that is known about it, and the changes that a technician makes to that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.analysis.locating.bearings import Bearing, check_count
from bandwatch.anomaly.coverage import Coverage, Watched, merged, outage, unscored
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import MOST_WATCH_ROWS, GrowingScores, frames_within
from bandwatch.dsp.bands import Band, overlap, width
from bandwatch.errors import BandwatchError
from bandwatch.job.naming import name_emitters
from bandwatch.progress import Progress, silent
from bandwatch.recordings.annotating import save_labels
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sweeps.log import SweepLog
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Lapse
from bandwatch.sources.source import Source
from bandwatch.sources.track import Track
from bandwatch.store.job_file import JobFile
from bandwatch.survey.notes import Details, Notes, Place, Review, Verdict
from bandwatch.survey.survey import Survey

_IGNORING_MARGIN = 0.25  # of an event's width, on each side, since its repeats vary


@dataclass(eq=False)
class Job:
    """A change is written to the job file first, so one that shows as made has been saved."""

    source: Source
    file: JobFile | None = None
    notes: Notes = field(default_factory=Notes)
    recording: Recording | SweepLog | None = None  # the source again, if it is a file
    model: Model | None = None  # that the scores came from, or that the source comes with
    scores: GrowingScores = field(default_factory=GrowingScores)
    survey: Survey | None = None  # once there are events to go with the scores
    watched: Watched | None = None  # of a radio's latest watch, as far as it has got
    limit: LimitLine | None = None  # that its scan or watch checks
    saved_labels: Sequence[Label] = field(init=False)  # to go back to, if a change cannot be saved

    def __post_init__(self) -> None:
        self.saved_labels = self.source.labels

    @property
    def samples(self) -> range:
        """What can be looked at: all that a scan or a watch covered, and a radio's history."""
        source, watched = self.source, self.watched
        if source.is_live:
            return range(
                min(source.oldest, watched.start if watched else 1 << 62), source.sample_count
            )
        if watched:
            return range(watched.start, watched.stop)
        return self.survey.scan.samples if self.survey else range(source.sample_count)

    @property
    def coverage(self) -> Coverage:
        """Of the watch or the scan. Without either, of the samples alone."""
        if self.watched:
            return self.watched.coverage
        if self.survey:
            return self.survey.scan.coverage
        samples = range(self.source.sample_count)
        return Coverage.of(self.lapses(samples), len(samples), self.source.sample_rate_hz)

    @property
    def is_unscanned(self) -> bool:
        """Whether it could be scanned, and no scan or watch of it has begun."""
        return self.source.can_scan and not (self.source.is_live or len(self.scores.frames))

    def lapses(self, samples: range) -> list[Lapse]:
        source = self.source
        if self.survey and not source.is_live:
            return self.survey.scan.lapses
        lapses = [*source.gaps(samples), *outage(samples.stop, source.outage_s)]
        if self.watched and self.model:
            watched = range(max(samples.start, self.watched.start), self.watched.stop)
            frames = frames_within(self.scores.frames, watched)
            lapses += unscored(source, watched, frames, self.model.tuning)
        return merged(lapses)

    def begin_scan(self, model: Model, scores: GrowingScores, limit: LimitLine | None) -> None:
        self.model, self.scores, self.limit = model, scores, limit
        self.survey = self.watched = None

    def take_scores(self, scan: Scan) -> None:
        """All of it but the events."""
        self.begin_scan(scan.model, GrowingScores(scan.scores), scan.limit)
        self.watched = scan.watched

    def take_scan(self, scan: Scan) -> None:
        self.take_scores(scan)
        self.survey = Survey(scan, self.notes).prepared()

    def frames(self, samples: range, most: int) -> NDArray[Any]:
        """As finely as so many rows allow, which for a long watch takes a read of its log."""
        held = frames_within(self.scores.frames, samples)
        if not (self.file and self.model and self.is_condensed(samples)):
            return held
        frame_samples = self.model.tuning.geometry.frame_samples
        return self.file.frames(samples, frame_samples, most)

    def clearest_frame(self, samples: range) -> np.void | None:
        frames = frames_within(self.scores.frames, samples)
        if len(frames) and self.is_condensed(samples):
            start, stop = frames[["start", "stop"]][frames["score"].argmax()].item()
            within = range(max(start, samples.start), min(stop, samples.stop))
            frames = self.frames(within, MOST_WATCH_ROWS)
        return frames[frames["score"].argmax()] if len(frames) else None

    def is_condensed(self, samples: range) -> bool:
        """Whether some of the rows of `scores` there stand for several frames."""
        held = frames_within(self.scores.frames, samples)[:2]  # the oldest are the longest
        longest = (held["stop"] - held["start"]).max(initial=0)
        return bool(self.model and longest > self.model.tuning.geometry.frame_samples)

    def save_scan(self, scan: Scan) -> None:
        """Make it this job's scan, now and when the job is next opened."""
        self.write_scan(scan)
        self.take_scan(scan)

    def write_scan(self, scan: Scan) -> None:
        """A watch writes its own log, which is never replaced."""
        if scan.source is not self.source and not (
            self.recording
            and scan.source.path
            and scan.source.fingerprint() == self.recording.fingerprint()
        ):
            raise BandwatchError(f"That scan is not of {self.source.name}. Scan `job.source`.")
        if self.file and self.recording:
            self.file.save_scan(scan)

    def steer(self, false_events_per_hour: float) -> None:
        """Give a running watch another threshold, which holds from now on."""
        if self.file and self.model:
            self.file.set_threshold(self.model.threshold_for(false_events_per_hour))

    def model_at(self, sample: int) -> Model | None:
        """The revision that scored a sample."""
        return self.survey.scan.model_at(sample) if self.survey else self.model

    def judge(
        self, events: Sequence[Event], verdict: Verdict | None = None, note: str | None = None
    ) -> None:
        """What is not given stays as it was."""
        self.set_reviews([(e, self.notes.review(e).updated(verdict, note)) for e in events])

    def set_reviews(self, judged: Sequence[tuple[Event, Review]]) -> None:
        reviews = [(Place.of(event), review) for event, review in judged]
        if self.file:
            self.file.add_reviews(reviews)
        for place, review in reviews:
            self.notes.reviews.add(place, review)

    def assign(self, events: Sequence[Event], name: str, among: Sequence[Event] = ()) -> None:
        """Make these events the emitter of that name, which merges them with any that has it.

        The rest of their emitters stay as they are, so naming some of one's events splits it.
        So do the emitters of `among`, where the split is made in another recording of a session.
        """
        if any(event.reason.is_condition for event in events):
            raise BandwatchError("Gain and clipping are the receiver's, and belong to no emitter.")
        chosen, emitters = {e.number for e in events}, self.survey.emitters if self.survey else []
        touched = chosen | {event.number for event in among}
        names = [
            (Place.of(event), name.strip() if event.number in chosen else emitter.name)
            for emitter in emitters
            if any(event.number in touched for event in emitter.events)
            for event in emitter.events
        ]
        if self.file:
            self.file.add_emitter_names(names)
        for place, each in names:
            self.notes.emitter_names.add(place, each)
        self._regroup()

    def latest_scan(self) -> Scan:
        """With the model that a running watch has now."""
        if not (self.survey and self.model):
            raise BandwatchError("There are no events yet. Scan or watch first.")
        return replace(self.survey.scan, model=self.model)

    def revise(self, model: Model) -> None:
        """A running watch takes up this revision of its model."""
        is_like = self.model and self.model.is_learned and self.model.tuning == model.tuning
        if self.source.is_live and self.file and is_like:
            self.file.set_model(model)
            self.model = model

    def is_tuned_to(self, band_hz: Band) -> bool:
        source = self.source
        return any(overlap(band_hz, source.band_hz(s.start)) > 0 for s in source.segments)

    def ignore(self, band_hz: Band, *, with_margin: bool = False) -> None:
        if not self.is_tuned_to(band_hz):
            raise BandwatchError(
                f"That band is outside {self.source.name}. Give its lower and upper edge, in "
                "absolute hertz."
            )
        margin_hz = _IGNORING_MARGIN * width(band_hz) if with_margin else 0
        wider_hz = band_hz[0] - margin_hz, band_hz[1] + margin_hz
        self.set_ignored([*self.notes.ignored_bands, wider_hz])

    def ignore_nothing(self) -> None:
        self.set_ignored([])

    def describe(self, details: Details) -> None:
        if self.file:
            self.file.set_details(details)
        self.notes.details = details

    def set_bearings(self, bearings: list[Bearing]) -> None:
        check_count(bearings)
        if self.file:
            self.file.set_bearings(bearings)
        self.notes.bearings = bearings

    def set_track(self, track: Track) -> None:
        if self.file:
            self.file.set_track(track)
        self.source.track = track

    def calibrate(self, offset_db: float | None) -> None:
        self.describe(replace(self.notes.details, calibration_db=offset_db))

    def name_emitters(self, progress: Progress = silent) -> None:
        name_emitters([self.survey] if self.survey else [], progress, self.keep_modulation)

    def keep_modulation(self, event: Event, modulation: str) -> None:
        """An empty one notes that there was nothing to tell by, and is not saved."""
        self.notes.modulations.add(Place.of(event), modulation)
        if self.file and modulation:
            with suppress(BandwatchError):  # it can be found again
                self.file.add_modulation(Place.of(event), modulation)

    def save_labels(self, labels: Sequence[Label]) -> Path | None:
        """Where they were saved. Only a recording has a place for them."""
        path = save_labels(self.recording, labels) if self.recording else None
        self.saved_labels = labels
        return path

    def set_ignored(self, bands_hz: list[Band]) -> None:
        if self.file:
            self.file.set_ignored_bands(bands_hz)
        self.notes.ignored_bands = bands_hz
        self._regroup()

    def _regroup(self) -> None:
        if before := self.survey:
            regrouped = Survey(before.scan, self.notes).prepared()
            if self.survey is before:  # or else a newer one has come meanwhile
                self.survey = regrouped

"""The window's requests of the job layer. A view that computes only for itself has its own."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bandwatch.analysis.comparison.comparison import Comparison
from bandwatch.analysis.hunting import Reading, read_level
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import load_model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.audio.controls import Controls
from bandwatch.audio.player import NO_DEVICE, play, play_tone
from bandwatch.audio.sound import write_sound
from bandwatch.dsp.bands import Band
from bandwatch.dsp.demodulation import Station
from bandwatch.glimpse import Search
from bandwatch.gui.background.request import Context, Lane, Request
from bandwatch.job import naming, scanning, training, watching
from bandwatch.job.adding import Proposal, add_emitter, add_to_normal
from bandwatch.job.comparing import report_comparison
from bandwatch.job.exporting import Findings
from bandwatch.job.job import Job
from bandwatch.job.library import KeptModel, list_models
from bandwatch.job.opening import Opened, open_jobs, with_events
from bandwatch.live.update import Update, WatchPlan
from bandwatch.radio.discovery import Discovery, find_radios
from bandwatch.radio.history import Live
from bandwatch.recordings import Overrides
from bandwatch.recordings.label_sheet import import_labels
from bandwatch.recordings.trace_sheet import Trace, read_trace
from bandwatch.recordings.writing import export_samples
from bandwatch.reports.tables import write_changes
from bandwatch.sources.labels import Label
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Source
from bandwatch.store.job_file import JobFile
from bandwatch.survey import modulation
from bandwatch.survey.notes import Details, Notes
from bandwatch.survey.survey import Survey

_SEND_EVERY_S = 0.15


@dataclass(frozen=True)
class Save[Result](Request[Result, None]):
    """A change to a job or a file, in its turn."""

    lane = Lane.DISK
    write: Callable[[], Result]

    def run(self, context: Context[None]) -> Result:
        return self.write()


@dataclass(frozen=True)
class Open(Request[Opened, None]):
    paths: tuple[Path, ...]
    given: Overrides
    answers: Overrides | None

    def run(self, context: Context[None]) -> Opened:
        return open_jobs(self.paths, self.given, self.answers, context.progress)


@dataclass(frozen=True)
class ReadEvents(Request[Survey, None]):
    job: Job
    scan: Scan

    def run(self, context: Context[None]) -> Survey:
        return with_events(self.job, self.scan)


@dataclass(frozen=True)
class ImportLabels(Request[list[list[Label]], None]):
    path: Path
    sources: tuple[Source, ...]

    def run(self, context: Context[None]) -> list[list[Label]]:
        return import_labels(self.path, self.sources)


@dataclass(frozen=True)
class ReadTrace(Request[Trace, None]):
    path: Path

    def run(self, context: Context[None]) -> Trace:
        return read_trace(self.path)


@dataclass(frozen=True)
class LoadModel(Request[Model, None]):
    path: Path

    def run(self, context: Context[None]) -> Model:
        return load_model(self.path)


@dataclass(frozen=True)
class Train(Request[Model, float]):
    """Sends each step's loss."""

    lane = Lane.LONG
    sources: tuple[Source, ...]
    span: Span | None
    anomaly_labels: tuple[str, ...]
    site: str

    def run(self, context: Context[float]) -> Model:
        return training.train(
            self.sources,
            span=self.span,
            anomaly_labels=self.anomaly_labels,
            site=self.site,
            progress=context.progress,
            on_loss=context.send,
        )


@dataclass(frozen=True)
class Learn(Request[Model, float]):
    lane = Lane.LONG
    history: Live
    seconds: float
    site: str

    def run(self, context: Context[float]) -> Model:
        return training.learn(self.history, self.seconds, self.site, context.progress, context.send)


@dataclass(frozen=True)
class ListModels(Request[list[KeptModel], None]):
    lane = Lane.DISK  # so that it comes after any that is being saved

    def run(self, context: Context[None]) -> list[KeptModel]:
        return list_models()


@dataclass(frozen=True)
class AddToNormal(Request[Proposal, None]):
    lane = Lane.LONG
    model: Model
    sources: tuple[Source, ...]
    span: Span | None
    check: tuple[Scan, ...]
    anomaly_labels: tuple[str, ...]

    def run(self, context: Context[None]) -> Proposal:
        return add_to_normal(
            self.model,
            self.sources,
            span=self.span,
            check=self.check,
            anomaly_labels=self.anomaly_labels,
            progress=context.progress,
        )


@dataclass(frozen=True)
class AddEmitter(Request[Proposal, None]):
    scan: Scan
    events: tuple[Event, ...]
    check: tuple[Scan, ...]

    def run(self, context: Context[None]) -> Proposal:
        return add_emitter(self.scan, self.events, self.check)


@dataclass(frozen=True)
class Score(Request[None, FrameScores]):
    """Sends scores as they come, so that they fill in while the scan runs."""

    lane = Lane.LONG
    source: Source
    model: Model
    limit: LimitLine | None

    def run(self, context: Context[FrameScores]) -> None:
        unsent, sent_at = [], time.monotonic()
        for scores in scanning.stream(self.source, self.model, context.progress, limit=self.limit):
            unsent.append(scores)
            if time.monotonic() - sent_at > _SEND_EVERY_S:
                context.send(FrameScores.join(unsent))
                unsent, sent_at = [], time.monotonic()
        context.send(FrameScores.join(unsent))


@dataclass(frozen=True)
class MakeEvents(Request[Survey, None]):
    source: Source
    model: Model
    scores: FrameScores
    threshold: float
    limit: LimitLine | None
    notes: Notes

    def run(self, context: Context[None]) -> Survey:
        scan = Scan.of(self.source, self.model, self.scores, self.threshold, self.limit)
        return Survey(scan, self.notes).prepared()


@dataclass(frozen=True)
class GroupEvents(Request[Survey, None]):
    scan: Scan
    notes: Notes

    def run(self, context: Context[None]) -> Survey:
        return Survey(self.scan, self.notes).prepared()


@dataclass(frozen=True)
class DrawFrames(Request[list[FrameMaps], None]):
    lane = Lane.PICTURES
    source: Source
    frames: tuple[tuple[Span, Model], ...]  # each with the revision that scored it

    def run(self, context: Context[None]) -> list[FrameMaps]:
        return [scanning.frame_maps(self.source, model, span) for span, model in self.frames]


@dataclass(frozen=True)
class Examine(Request[modulation.Modulation, None]):
    lane = Lane.AGENT
    source: Source
    question: modulation.Question

    def run(self, context: Context[None]) -> modulation.Modulation:
        return modulation.examine(self.source, self.question, context.progress)


@dataclass(frozen=True)
class FindUnnamed(Request[tuple[Survey, Event] | None, None]):
    surveys: tuple[Survey, ...]

    def run(self, context: Context[None]) -> tuple[Survey, Event] | None:
        return next(naming.unnamed(self.surveys), None)


@dataclass(frozen=True)
class NameEvent(Request[str, None]):
    lane = Lane.AGENT
    source: Source
    event: Event

    def run(self, context: Context[None]) -> str:
        return naming.name_of(self.source, self.event)


@dataclass(frozen=True)
class FindTarget(Request[list[Search], None]):
    lane = Lane.LONG
    source: Source
    target: str

    def run(self, context: Context[None]) -> list[Search]:
        searches = modulation.find(self.source, self.target, context.progress)
        return [replace(search, glimpses=()) for search in searches if search.detected]


@dataclass(frozen=True)
class FindRadios(Request[Discovery, None]):
    lane = Lane.SEARCH
    drivers: tuple[str, ...]

    def run(self, context: Context[None]) -> Discovery:
        return find_radios(self.drivers)


@dataclass(frozen=True)
class PrepareToWatch(Request[None, None]):
    """Has the watch's process load the detector while a model is still being learned."""

    lane = Lane.WATCH

    def run(self, context: Context[None]) -> None:
        importlib.import_module("bandwatch.anomaly.detector")


@dataclass(frozen=True)
class Watch(Request[None, Update]):
    lane = Lane.WATCH
    history: Live
    model: Model
    file: JobFile
    plan: WatchPlan

    def run(self, context: Context[Update]) -> None:
        watched = self.history, self.model, self.file, self.plan
        for update in watching.updates(*watched, context.is_cancelled):
            context.send(update)


@dataclass(frozen=True)
class Play(Request[None, None]):
    lane, if_it_dies = Lane.SOUND, NO_DEVICE
    source: Source
    samples: range
    controls: Controls

    def run(self, context: Context[None]) -> None:
        play(self.source, self.samples, self.controls, context.is_cancelled)


@dataclass(frozen=True)
class PlayTone(Request[None, None]):
    lane, if_it_dies = Lane.SOUND, NO_DEVICE
    controls: Controls

    def run(self, context: Context[None]) -> None:
        play_tone(self.controls, context.is_cancelled)


@dataclass(frozen=True)
class ExportSound(Request[float, None]):
    source: Source
    samples: range
    station: Station
    path: Path
    squelch_dbfs: float | None

    def run(self, context: Context[None]) -> float:
        what = self.source, self.samples, self.station
        return write_sound(*what, self.path, self.squelch_dbfs, context.progress)


@dataclass(frozen=True)
class ExportSamples(Request[Path, None]):
    source: Source
    samples: range
    stem: Path
    labels: tuple[Label, ...] = ()

    def run(self, context: Context[None]) -> Path:
        source = samples_of(self.source)
        return export_samples(
            source, self.samples, self.stem, context.progress, self.labels
        ).meta_path


@dataclass(frozen=True)
class ExportEvents(Request[Path, None]):
    lane = Lane.DISK
    findings: Findings
    path: Path

    def run(self, context: Context[None]) -> Path:
        self.findings.write_events(self.path)
        return self.path


@dataclass(frozen=True)
class ExportComparison(Request[list[str], None]):
    """The report, or the list of changes if the name ends in .csv."""

    lane = Lane.LONG
    comparison: Comparison
    path: Path
    details: Details

    def run(self, context: Context[None]) -> list[str]:
        if self.path.suffix.lower() != ".csv":
            return report_comparison(self.comparison, self.path, self.details)
        write_changes(self.comparison, self.path)
        return []


@dataclass(frozen=True)
class ExportReport(Request[list[str], None]):
    lane = Lane.LONG
    findings: Findings
    path: Path
    details: Details
    anomaly_labels: tuple[str, ...]

    def run(self, context: Context[None]) -> list[str]:
        return self.findings.write_report(
            self.path, self.details, self.anomaly_labels, context.progress
        )


@dataclass(frozen=True)
class ReadLevel(Request[Reading | None, None]):
    source: Source
    samples: range
    band_hz: Band
    gain_db: float | None

    def run(self, context: Context[None]) -> Reading | None:
        return read_level(self.source, self.samples, self.band_hz, self.gain_db)

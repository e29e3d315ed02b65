"""The work that needs torch. It runs in spawned processes, where that cannot stall the window."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bandwatch import api
from bandwatch.anomaly.detector import detector_for
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.features.frames import Span, read_frame
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scanning import stream
from bandwatch.anomaly.scores import Pictures, Readings
from bandwatch.glimpse import Search
from bandwatch.gui.background.worker import Channel
from bandwatch.live.learning import learn_normal
from bandwatch.live.update import WatchPlan
from bandwatch.live.watch import watch as watch_radio
from bandwatch.radio.history import History
from bandwatch.sources.source import Source
from bandwatch.store.job_file import JobFile
from bandwatch.survey import modulation
from bandwatch.survey.notes import Details
from bandwatch.survey.survey import Survey

_SEND_EVERY_S = 0.15


def train(
    channel: Channel, sources: Sequence[Source], span: Span | None, labels: Collection[str]
) -> Model:
    return api.train(
        sources,
        span=span,
        anomaly_labels=labels,
        progress=channel.progress,
        on_loss=channel.partial,
    )


def learn(channel: Channel, history: History, seconds: float) -> Model:
    return learn_normal(history, seconds, channel.progress, channel.partial)


def scan(channel: Channel, source: Source, model: Model) -> None:
    """Readings are sent as they come, so that scores fill in while the scan runs."""
    unsent, sent_at = [], time.monotonic()
    for readings in stream(source, detector_for(model), channel.progress):
        unsent.append(readings)
        if time.monotonic() - sent_at > _SEND_EVERY_S:
            channel.partial(Readings.join(unsent))
            unsent, sent_at = [], time.monotonic()
    channel.partial(Readings.join(unsent))


def watch(channel: Channel, history: History, model: Model, job: JobFile, plan: WatchPlan) -> None:
    for update in watch_radio(history, model, job, plan, channel.is_cancelled):
        channel.partial(update)


def pictures(
    channel: Channel, source: Source, model: Model, spans: Sequence[Span]
) -> list[Pictures]:
    detector = detector_for(model)
    return [detector.picture(read_frame(source, span, model.tuning.geometry)) for span in spans]


def examine(
    channel: Channel, source: Source, question: modulation.Question
) -> modulation.Modulation:
    return modulation.examine(source, question)


def identify(channel: Channel, source: Source, event: Event) -> str:
    found = modulation.of_event(source, event)
    return found.summary if found else ""


def find(channel: Channel, source: Source, target: str) -> list[Search]:
    return [
        replace(s, glimpses=()) for s in api.find(source, target, channel.progress) if s.detected
    ]


def report(
    channel: Channel,
    surveys: Sequence[Survey],
    path: Path,
    labels: Collection[str],
    unscanned: Sequence[str] = (),
) -> None:
    """The report, with its events and each frame's scores beside it."""
    events_path = path.with_name(f"{path.stem}-events.csv")
    api.report(surveys, path, events_path, labels, channel.progress, unscanned)
    api.write_frames([survey.scan for survey in surveys], path.with_name(f"{path.stem}-frames.csv"))


def report_run(
    channel: Channel, job: JobFile, details: Details, path: Path, labels: Collection[str]
) -> None:
    """A radio's history has moved on, so the pictures come from the run's clips."""
    survey = api.reopen(job.path)
    survey.notes.details = details
    report(channel, [survey], path, labels)


def warm_up(channel: Channel) -> None:
    """Importing this module was the work."""

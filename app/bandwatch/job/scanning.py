"""Scanning a source with a model."""

from collections.abc import Iterator

from bandwatch.anomaly.detectors import detector_for
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.errors import BandwatchError
from bandwatch.job.opening import job_file_of
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source
from bandwatch.survey.notes import Details, Notes
from bandwatch.survey.survey import Survey


def scannable(source: Source) -> Source:
    """The source, if it can be trained on and scanned."""
    if not source.can_scan:
        raise BandwatchError(
            "A run cannot be scanned again. Open one of its clips, or its sweep log."
        )
    return source


def stream(
    source: Source, model: Model, progress: Progress = silent, samples: range | None = None
) -> Iterator[FrameScores]:
    """Every frame's scores, in order, as they are made."""
    model.check(scanned := scannable(source))
    return detector_for(model).stream(scanned, progress, samples=samples)


def scan(
    source: Source, model: Model, threshold: float | None = None, progress: Progress = silent
) -> Scan:
    """Score every frame, and merge those over the threshold (the model's own) into events."""
    scores = FrameScores.join(list(stream(source, model, progress)))
    return Scan.of(source, model, scores, threshold or model.threshold)


def survey(scan: Scan, details: Details | None = None) -> Survey:
    """A scan, with the verdicts and notes that were saved for its recording."""
    file = job_file_of(scan.source)
    notes = file.notes() if file else Notes()
    notes.details = notes.details.updated(details or Details())
    return Survey(scan, notes)


def frame_maps(source: Source, model: Model, span: Span) -> FrameMaps:
    return detector_for(model).maps(source, span)

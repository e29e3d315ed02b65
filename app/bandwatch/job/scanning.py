"""Scanning a source with a model."""

from collections.abc import Iterator

from bandwatch.anomaly.detectors import detector_for
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.limits.checking import LimitChecker
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.errors import BandwatchError, ModelError
from bandwatch.job.opening import job_file_of
from bandwatch.parallel import ordered_map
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


def require_either(model: Model | None, limit: LimitLine | None) -> None:
    if not (limit or (model and model.is_learned)):
        raise ModelError("There is no model and no limit line. Train a model, or give a limit.")


def stream(
    source: Source,
    model: Model,
    progress: Progress = silent,
    samples: range | None = None,
    limit: LimitLine | None = None,
) -> Iterator[FrameScores]:
    """Every frame's scores, in order, as they are made."""
    require_either(model, limit)
    model.check(scanned := scannable(source))
    parts = detector_for(model).stream(scanned, progress, samples=samples)
    return ordered_map(LimitChecker(limit, model, source).with_crossings, parts) if limit else parts


def scan(
    source: Source,
    model: Model | None,
    threshold: float | None = None,
    progress: Progress = silent,
    *,
    limit: LimitLine | None = None,
) -> Scan:
    """Score every frame, and merge those over the threshold (the model's own) into events.

    Crossings of a limit line become events too. With one, the model may be None.
    """
    model = model or Model.blank(source)
    scores = FrameScores.join(list(stream(source, model, progress, limit=limit)))
    return Scan.of(source, model, scores, threshold or model.threshold, limit)


def survey(scan: Scan, details: Details | None = None) -> Survey:
    """A scan, with the verdicts and notes that were saved for its recording."""
    file = job_file_of(scan.source)
    notes = file.notes() if file else Notes()
    notes.details = notes.details.updated(details or Details())
    return Survey(scan, notes)


def frame_maps(source: Source, model: Model, span: Span) -> FrameMaps:
    return detector_for(model).maps(source, span)

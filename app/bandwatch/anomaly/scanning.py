"""The pipeline: source, frames, readings."""

from collections.abc import Iterable, Iterator
from itertools import islice

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.features.frames import Span, frame_spans, read_frame
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import Readings
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source

BATCH_FRAMES = 8


def scan(
    source: Source, detector: Detector, threshold: float | None = None, progress: Progress = silent
) -> Scan:
    parts = list(stream(source, detector, progress))
    return Scan.of(
        source, detector.model, Readings.join(parts), threshold or detector.model.threshold
    )


def stream(
    source: Source, detector: Detector, progress: Progress = silent, batch: int = BATCH_FRAMES
) -> Iterator[Readings]:
    """Read every frame that is at the model's tuning, on all cores, and yield in order."""
    tuning = detector.model.tuning
    detector.model.check(source)
    spans = (
        span
        for segment in tuning.segments(source)
        for span in frame_spans(segment.start, segment.stop, tuning.geometry)
    )
    batches = iter(lambda: list(islice(spans, batch)), [])
    for readings in ordered_map(lambda spans: read_spans(source, detector, spans), batches):
        progress(f"Scanning {source.name}", readings.frames["stop"][-1] / source.sample_count)
        yield readings


def read_spans(source: Source, detector: Detector, spans: Iterable[Span]) -> Readings:
    geometry = detector.model.tuning.geometry
    return detector.read([read_frame(source, span, geometry) for span in spans])

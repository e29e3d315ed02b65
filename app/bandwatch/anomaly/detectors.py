"""The detector that a model needs: of samples, of sweeps, or of a blank."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

from bandwatch.anomaly.features.frames import Span, frame_spans
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.dsp.spectrogram import Rows
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source

BATCH_FRAMES = 8


class Scoring(Protocol):
    """Its sources are of the kind that its model fits."""

    model: Model

    def stream(
        self, source: Any, progress: Progress = silent, *, samples: range | None = None
    ) -> Iterator[FrameScores]: ...

    def integrator(self) -> Callable[[FrameScores], FrameScores]: ...

    def watch(self, source: Any, spans: Sequence[Span]) -> tuple[FrameScores, Rows]:
        """These frames' scores, and their spectra at the tuning's frequencies."""

    def maps(self, source: Any, span: Span) -> FrameMaps: ...


@lru_cache(maxsize=1)
def detector_for(model: Model) -> Scoring:
    """Many files in a row are scanned without building the network again."""
    if not model.is_learned:
        from bandwatch.anomaly.limits.framer import Framer

        return Framer(model)
    if model.grid:
        from bandwatch.anomaly.sweeps.detector import SweepDetector

        return SweepDetector(model)
    from bandwatch.anomaly.detector import Detector

    return Detector(model)


def streamed(
    score: Callable[[Sequence[Span]], FrameScores],
    source: Source,
    tuning: Tuning,
    samples: range | None,
    progress: Progress,
    batch: int = BATCH_FRAMES,
) -> Iterator[FrameScores]:
    """Score every frame that is at that tuning, on all cores, and yield in order."""
    samples = range(source.sample_count) if samples is None else samples
    spans = frame_spans(source, tuning, samples)
    for scores in ordered_map(score, iter(lambda: list(islice(spans, batch)), [])):
        done = scores.frames["stop"][-1] - samples.start
        progress(f"Scanning {source.name}", done / len(samples))
        yield scores

"""The detector that a model needs: of samples, which loads torch, or of sweeps."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Protocol

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.progress import Progress, silent

BATCH_FRAMES = 8


class Scoring(Protocol):
    """Its sources are of the kind that its model fits."""

    model: Model

    def stream(
        self, source: Any, progress: Progress = silent, *, samples: range | None = None
    ) -> Iterator[FrameScores]: ...

    def integrator(self) -> Callable[[FrameScores], FrameScores]: ...

    def score_spans(self, source: Any, spans: Iterable[Span]) -> FrameScores: ...

    def maps(self, source: Any, span: Span) -> FrameMaps: ...


@lru_cache(maxsize=1)
def detector_for(model: Model) -> Scoring:
    """Many files in a row are scanned without building the network again."""
    if model.grid:
        from bandwatch.anomaly.sweeps.detector import SweepDetector

        return SweepDetector(model)
    from bandwatch.anomaly.detector import Detector

    return Detector(model)

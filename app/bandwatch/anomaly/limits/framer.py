"""What stands in for a detector when there is only a limit line: frames, with no scores."""

from collections.abc import Callable, Iterator, Sequence

from bandwatch.anomaly.detectors import streamed
from bandwatch.anomaly.features.frames import Span, frame_spectra, frame_table, read_frames
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.anomaly.sweeps.frames import sweep_spectra, sweep_table
from bandwatch.dsp.spectrogram import Rows
from bandwatch.errors import ModelError
from bandwatch.progress import Progress, silent
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import SpectraSource


class Framer:
    def __init__(self, model: Model) -> None:
        self.model = model

    def stream(
        self, source: Source, progress: Progress = silent, *, samples: range | None = None
    ) -> Iterator[FrameScores]:
        def score(spans: Sequence[Span]) -> FrameScores:
            return self.watch(source, spans)[0]

        return streamed(score, source, self.model.tuning, samples, progress)

    def integrator(self) -> Callable[[FrameScores], FrameScores]:
        return lambda scores: scores

    def watch(self, source: Source, spans: Sequence[Span]) -> tuple[FrameScores, Rows]:
        if isinstance(source, SpectraSource):
            run = range(spans[0][0], spans[-1][1])
            first = max(run.start - 1, source.oldest)
            records = source.read_sweeps(first, run.stop - first)
            return FrameScores(sweep_table(source, run, records)), sweep_spectra(source, run)
        frames = list(read_frames(samples_of(source), spans, self.model.tuning.geometry))
        return FrameScores(frame_table(frames)), frame_spectra(frames)

    def maps(self, source: Source, span: Span) -> FrameMaps:
        raise ModelError("Only the limit line was checked. Train a model to see frames scored.")

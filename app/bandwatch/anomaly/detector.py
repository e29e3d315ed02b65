"""A model at work: frames in, scores and detections out. It remembers nothing of other frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bandwatch.anomaly.detectors import BATCH_FRAMES, streamed
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.integration import leave_out
from bandwatch.anomaly.features.floor import measure_floors_db
from bandwatch.anomaly.features.frames import (
    Frame,
    Span,
    frame_spectra,
    frame_table,
    is_mostly_blank,
    read_frame,
    read_frames,
    to_columns,
)
from bandwatch.anomaly.features.lines import line_readings_db
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.seams import Seams, doubtful_seams
from bandwatch.anomaly.features.shapes import LevelsDb
from bandwatch.anomaly.methods.registry import make_scorer
from bandwatch.anomaly.methods.scorer import Features
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, forgive_drift, fuse
from bandwatch.dsp.block import from_decibels
from bandwatch.dsp.spectrogram import Rows
from bandwatch.errors import ModelError
from bandwatch.progress import Progress, silent
from bandwatch.sources.samples import SampleSource

_BATCH_SAMPLES = 1 << 21
_MEAN_RANK = 0.63  # where the mean lies among the bins of one FFT of noise
_ALLOWED_SCORE = 1.0  # of a frame that holds only what is normal after all

type Recheck = Callable[[Frame, list[Detection]], list[Detection]]


class Detector:
    """Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.scorer = make_scorer(model.profile.method, model.tuning, model.floor)
        self._floor_columns = to_columns(from_decibels(model.floor.floor_db[None]))[0]
        try:
            self.scorer.load(model.weights)
            fits = len(model.profile.tails) == len(self.scorer.statistic_names)
        except KeyError, RuntimeError, ValueError:
            fits = False
        if not fits:
            raise ModelError("The model is damaged: its parts do not fit together. Train it again.")

    def stream(
        self,
        source: SampleSource,
        progress: Progress = silent,
        batch: int | None = None,
        samples: range | None = None,
    ) -> Iterator[FrameScores]:
        score = partial(self.score_spans, source)
        # Short frames go in larger batches, or the threads would mostly wait for the interpreter.
        batch = batch or int(
            np.clip(_BATCH_SAMPLES // self.model.tuning.geometry.frame_samples, BATCH_FRAMES, 32)
        )
        parts = streamed(score, source, self.model.tuning, samples, progress, batch)
        return map(self.integrator(), parts)

    def integrator(self) -> Callable[[FrameScores], FrameScores]:
        """For one run of frames. It takes their scores in order, and adds what averages show."""
        if (integrator := self.scorer.integrator()) is None:
            return lambda scores: scores

        def integrate(scores: FrameScores) -> FrameScores:
            scores = integrator.add(scores)
            return replace(
                scores, detections=[d for d in scores.detections if not self.model.allows(d)]
            )

        return integrate

    def watch(self, source: SampleSource, spans: Sequence[Span]) -> tuple[FrameScores, Rows]:
        frames = self._read(source, spans)
        return self._score_with_seams(source, frames), frame_spectra(frames)

    def score_spans(self, source: SampleSource, spans: Iterable[Span]) -> FrameScores:
        return self._score_with_seams(source, self._read(source, spans))

    def score(
        self, frames: Sequence[Frame], recheck: Recheck = lambda frame, found: found
    ) -> FrameScores:
        model, tails = self.model, self.model.profile.tails
        batch, gains_db = self.features(frames)
        maps = self.scorer.score(batch)
        rarity = self.scorer.rarity(batch, maps, tails)
        scores, detections = fuse(rarity.signal, len(tails)), []
        # The level of the whole band is no signal to be located; the event stage deals with it.
        for index in np.flatnonzero((scores >= LOWEST_THRESHOLD) | rarity.is_suspect).tolist():
            level_db = float(batch.levels_db[index])
            meter = FrameMeter(model.tuning, model.floor, frames[index], level_db)
            marked = self.scorer.locate(meter, maps, index, tails)
            located = recheck(frames[index], _ranked(marked, frames[index], scores[index]))
            found = [each for each in located if not model.allows(each)]
            raising = [each for each in found if each.score]
            if lines := maps.lines:
                for each in (each for each in located if each.score):
                    leave_out(lines, index, each, model.tuning, is_allowed=each not in found)
            if raising or scores[index] >= LOWEST_THRESHOLD:
                scores[index] = max((each.score for each in raising), default=_ALLOWED_SCORE)
            detections += found

        table = frame_table(frames)
        table["level_db"], table["gain_db"] = batch.levels_db, gains_db
        table["unlike_share"] = model.floor.unlike_share(batch.floors_db, batch.levels_db)
        whole_band = forgive_drift(rarity.level, batch.levels_db)
        table["score"] = np.maximum(scores, fuse(whole_band, len(tails)))
        table["noise_attention"] = maps.attention.sum(axis=(1, 2))
        table["reconstruction_error"] = maps.reconstruction_error
        return FrameScores(table, detections, maps.lines)

    def maps(self, source: SampleSource, span: Span) -> FrameMaps:
        """One frame as the network saw it, for people to look at."""
        maps = self.scorer.score(self.features(self._read(source, [span]))[0])
        weighted = self.scorer.weighted_attention(maps, 0)
        return FrameMaps(*span, maps.amplitude[0], maps.rebuilt[0], maps.attention[0], weighted)

    def features(self, frames: Sequence[Frame]) -> tuple[Features, LevelsDb]:
        """Compensated for the receiver's state, and with each frame's gain."""
        normal, geometry = self.model.floor, self.model.tuning.geometry
        cells = np.array([frame.cells for frame in frames])
        floors_db = measure_floors_db(frames, geometry, [self._dc_limit(f) for f in frames])
        lines_db = line_readings_db(frames, geometry, floors_db)
        levels_db = np.nan_to_num(normal.level_db(floors_db))
        blank = is_mostly_blank(cells)  # of such a frame's floor, only the level is kept
        if blank.any():  # the quiet end of a few noisy spectra lies well under their level
            strays_db = floors_db[blank] - normal.floor_db
            levels_db[blank] = np.nan_to_num(np.quantile(strays_db, _MEAN_RANK, axis=1))
        floors_db[blank] = normal.floor_db + levels_db[blank, None]
        gains_db = normal.gain_db(floors_db, levels_db)
        cells, floors_db = normal.restored(cells, floors_db, levels_db, gains_db)
        return Features(cells, floors_db, levels_db, lines_db), gains_db

    def _score_with_seams(self, source: SampleSource, frames: Sequence[Frame]) -> FrameScores:
        seams = Seams(source, self.model.tuning.geometry, partial(self._detections, source))
        scores = self.score(frames, seams.recheck)
        floors = self._floor_columns * from_decibels(scores.frames["level_db"][:, None])
        doubtful = doubtful_seams(source, frames, self.model.tuning.geometry, floors)
        detections = []
        for frame in frames:
            own = [found for found in scores.detections if frame.start <= found.start < frame.stop]
            pulses = seams.pulses(frame.start) if frame.start in doubtful else []
            reach = frame.start + seams.reach * bool(pulses)  # which the seam shows better
            detections += pulses + [found for found in own if found.stop > reach]
        return replace(scores, detections=detections)

    def _detections(self, source: SampleSource, span: Span) -> list[Detection]:
        return self.score(self._read(source, [span])).detections

    def _read(self, source: SampleSource, spans: Iterable[Span]) -> list[Frame]:
        """The mean of a frame is taken off as the receiver's DC offset, unless it is too much."""
        geometry = self.model.tuning.geometry
        return [
            read_frame(source, (frame.start, frame.stop), geometry, keeps_dc=True)
            if frame.dc_power > self._dc_limit(frame)
            else frame
            for frame in read_frames(source, spans, geometry)
        ]

    def _dc_limit(self, frame: Frame) -> float:
        """The most power at 0 Hz that can be the receiver's own. More gain may lift that too."""
        model, limit = self.model, 10 ** (self.model.dc_limit_dbfs / 10)
        if frame.centre_power > limit:
            level_db = model.floor.level_db(measure_floors_db([frame], model.tuning.geometry))[0]
            limit *= 10 ** (max(0, float(level_db)) / 10)
        return limit


def _ranked(found: list[Detection], frame: Frame, frame_score: float) -> list[Detection]:
    """The likeliest takes the frame's score, so that no flagged frame goes without an event."""
    found = sorted(found, key=lambda detection: -detection.score)
    if found and (found[0].score or not found[0].is_familiar):
        found[0] = replace(found[0], score=max(found[0].score, float(frame_score)))
    return [
        replace(each, is_cut=each.start == frame.start or each.stop == frame.stop)
        for each in found
        if each.score >= LOWEST_THRESHOLD or (each.is_familiar and not each.score)
    ]

"""A model of sweeps at work. A sweep's score depends on it, the few before it, and the model."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bandwatch.analysis.waterfall import shrink
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameMaps, FrameScores
from bandwatch.anomaly.sweeps.features import NormalTrace
from bandwatch.anomaly.sweeps.frames import is_repeat, sweep_spectra, sweep_table
from bandwatch.anomaly.sweeps.locating import MOST_DETECTIONS, Mark, SweepLocator
from bandwatch.anomaly.sweeps.network import TileVae
from bandwatch.anomaly.sweeps.pooling import CONTEXT, STATISTICS
from bandwatch.anomaly.sweeps.scorer import SweepMaps, SweepScorer
from bandwatch.anomaly.sweeps.tuning import SweepTuning
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, fuse
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import overlap
from bandwatch.dsp.block import decibels
from bandwatch.dsp.converter import CLIPPING_PRODUCT
from bandwatch.dsp.spectrogram import Rows
from bandwatch.errors import ModelError
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.grid import OVERLOADED_SHARE, to_db
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import SpectraSource, sweeps_of

_MARKS_PER_DETECTION = 8
_UNLIKE_DB = 6
_PICTURE_COLUMNS = 1024
_ALLOWED_SCORE = 1.0
_CLIPPING_DBFS = -10  # from which a signal can be what overloads a hop


class SweepDetector:
    """Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        assert isinstance(model.tuning, SweepTuning)
        self.model, self._grid, weights = model, model.tuning.grid, model.weights
        try:
            normal = NormalTrace(self._grid, model.floor.floor_db)
            self.scorer = SweepScorer(normal, TileVae.of(weights), weights["hop_steps_db"])
            self._spreads_db = weights["spreads_db"]
            self.scorer.maps(normal.floor_db[None])
            shape = len(model.profile.tails), len(self.scorer.tiling.widths)
            if self._spreads_db.shape != shape or shape[0] != len(STATISTICS):
                raise ValueError(shape)
        except (KeyError, ValueError, IndexError) as error:
            raise ModelError(
                "The model is damaged: its parts do not fit together. Train it again."
            ) from error

    def stream(
        self, source: Source, progress: Progress = silent, *, samples: range | None = None
    ) -> Iterator[FrameScores]:
        samples = range(source.sample_count) if samples is None else samples
        size = self.scorer.batch_sweeps
        batches = (range(first, min(first + size, samples.stop)) for first in samples[::size])
        for scores in ordered_map(lambda batch: self._score_runs(source, batch), batches):
            done = scores.frames["stop"].max(initial=samples.start) - samples.start
            progress(f"Scanning {source.name}", done / len(samples))
            yield scores

    def integrator(self) -> Callable[[FrameScores], FrameScores]:
        """Its pooling over time is all that it needs."""
        return lambda scores: scores

    def watch(self, source: SpectraSource, spans: Sequence[Span]) -> tuple[FrameScores, Rows]:
        run = range(spans[0][0], spans[-1][1])
        return self._score_runs(source, run), sweep_spectra(source, run)

    def maps(self, source: Source, span: Span) -> FrameMaps:
        """The sweep with those before it, as amplitudes over normal; weighted, it alone."""
        first = _context_start(source, span[0])
        maps = self.scorer.maps(
            to_db(sweeps_of(source).read_sweeps(first, span[1] - first)["levels"])
        )
        z = np.maximum(maps.rises_db, maps.falls_db) / self._spreads_db[1, : len(self._grid.swept)]
        attention = _attention(maps)
        layers = (
            10 ** (maps.strays.db / 20),
            10 ** (maps.rebuilt_db / 20),
            attention,
            (attention * np.clip(z / 3 - 1, 0, 1))[-1:],
        )
        pictures = []
        for layer, blank in zip(layers, (1, 1, 0, 0), strict=True):
            picture = np.full((len(layer), self._grid.bin_count), blank, np.float32)
            picture[:, self._grid.swept] = layer
            pictures.append(shrink(picture, -(-self._grid.bin_count // _PICTURE_COLUMNS), 1))
        return FrameMaps(*span, *pictures)

    def _score_runs(self, source: Source, sweeps: range) -> FrameScores:
        """No pool reaches across a gap."""
        after_gaps = [gap.start for gap in source.gaps(sweeps)]
        runs = map(range, [sweeps.start, *after_gaps], [*after_gaps, sweeps.stop], strict=True)
        return FrameScores.join([self._score(sweeps_of(source), run) for run in runs])

    def _score(self, source: SpectraSource, run: range) -> FrameScores:
        first = _context_start(source, run.start)
        records, own = source.read_sweeps(first, run.stop - first), slice(run.start - first, None)
        levels_db, tails = to_db(records["levels"]), self.model.profile.tails
        maps = self.scorer.maps(levels_db)
        pooled_db = self.scorer.pooled_db(maps)
        z = [each[own] / spread for each, spread in zip(pooled_db, self._spreads_db, strict=True)]
        highest = [tail.score(each.max(axis=1)) for tail, each in zip(tails, z, strict=True)]
        scores, detections = fuse(np.max(highest, axis=0), len(tails)), list[Detection]()
        locator = SweepLocator(self.scorer.normal, levels_db, maps, first)
        scores[is_repeat(records)[own]] = 0  # frozen noise would pool up like a steady signal
        for index, row in enumerate(range(own.start, len(records))):
            detections += self._hop_steps(maps, row, first + row)
            if scores[index] >= LOWEST_THRESHOLD:
                marks = self._marks([each[index] for each in z])
                found = [d for d in locator.detections(row, marks) if not self.model.allows(d)]
                found = self._without_products(found, records["clipped"][row])
                scores[index] = max((each.score for each in found), default=_ALLOWED_SCORE)
                detections += found

        table, strays = sweep_table(source, run, records), maps.strays
        table["score"] = scores
        table["level_db"], table["gain_db"] = strays.levels_db[own], strays.gains_db[own]
        table["unlike_share"] = np.mean(np.abs(strays.db[own]) > _UNLIKE_DB, axis=1)
        table["noise_attention"] = _attention(maps)[own].sum(axis=1)
        amplitudes = (
            np.exp(db[own] * np.float32(np.log(10) / 20)) for db in (strays.db, maps.rebuilt_db)
        )
        table["reconstruction_error"] = np.abs(next(amplitudes) - next(amplitudes)).sum(axis=1)
        return FrameScores(table, detections)

    def _marks(self, z: list[Floats]) -> list[Mark]:
        """The tiles of one sweep that could be flagged, best first."""
        tails, (firsts, stops), marks = self.model.profile.tails, self.scorer.tiling.edges, []
        for statistic, tail, each, spreads_db in zip(
            STATISTICS, tails, z, self._spreads_db, strict=True
        ):
            tiles = np.flatnonzero(each > tail.value_at(LOWEST_THRESHOLD))
            # One of each run of tiles, so that a wide signal does not crowd the rest out.
            runs = np.split(tiles, np.flatnonzero(np.diff(tiles) > 1) + 1) if len(tiles) else []
            tops = np.array([run[each[run].argmax()] for run in runs], int)
            tops = tops[np.argsort(-each[tops])[: _MARKS_PER_DETECTION * MOST_DETECTIONS]]
            scores = fuse(tail.score(each[tops]), len(tails))
            marks += [
                Mark(
                    float(score),
                    statistic,
                    int(firsts[t]),
                    int(stops[t]),
                    float(each[t] * spreads_db[t]),
                )
                for t, score in zip(tops, scores, strict=True)
                if score >= LOWEST_THRESHOLD
            ]
        return sorted(marks, key=lambda mark: -mark.score)

    def _without_products(self, found: list[Detection], clipped_shares: Floats) -> list[Detection]:
        """What a new signal's clipping can have made in its hop belongs to that signal."""
        for hop in np.flatnonzero(clipped_shares > OVERLOADED_SHARE).tolist():
            band_hz = self._grid.band_hz(*self._grid.hops[hop])
            inside = [each for each in found if overlap(each.band_hz, band_hz) > 0]
            products_dbfs = float(decibels(CLIPPING_PRODUCT * float(clipped_shares[hop])))
            strongest_dbfs = max((each.peak_dbfs for each in inside), default=-np.inf)
            if strongest_dbfs > _CLIPPING_DBFS:
                least_dbfs = min(products_dbfs, strongest_dbfs)
                found = [d for d in found if d not in inside or d.peak_dbfs >= least_dbfs]
        return found

    def _hop_steps(self, maps: SweepMaps, row: int, sweep: int) -> Iterator[Detection]:
        grid, steps_db = self._grid, maps.strays.hop_steps_db[row]
        for hop in np.flatnonzero(steps_db).tolist():
            band_hz, step_db = grid.band_hz(*grid.hops[hop]), float(steps_db[hop])
            floor_db = np.median(self.model.floor.floor_db[grid.seams[hop] : grid.seams[hop + 1]])
            level_db = float(floor_db + maps.strays.levels_db[row] + step_db)
            bands_hz = band_hz, band_hz, band_hz
            yield Detection(
                sweep, sweep + 1, *bands_hz, True, level_db, step_db, np.inf, is_hop_step=True
            )


def _context_start(source: Source, sweep: int) -> int:
    first = max(source.oldest, sweep - CONTEXT)
    return min(
        sweep, max((gap.start for gap in source.gaps(range(first, sweep + 1))), default=first)
    )


def _attention(maps: SweepMaps) -> Floats:
    """The terms of the paper's equation 9."""
    errors_db = np.minimum(maps.rebuilt_db - maps.strays.db, 6)
    return np.asarray(np.abs(1 - np.exp(errors_db * np.float32(np.log(10) / 20))))

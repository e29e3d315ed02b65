"""Finding where each frame crosses a limit line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FrameScores
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.errors import BandwatchError
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source
from bandwatch.units import format_hz

_MOST_ROWS = 64  # of a frame, to which a crossing is timed
_BRIDGED_BINS = 4  # under the limit, between two parts of one signal
_MOST_CROSSINGS = 32  # in a frame, beyond which the nearest are joined


class LimitChecker:
    """Safe to share between threads."""

    def __init__(self, limit: LimitLine, model: Model, source: Source) -> None:
        self._limit, self._source = limit, source
        self._resolution = limit.resolution(source.sample_rate_hz)
        self._spectra = source.spectra(self._resolution)
        self._frequencies_hz = (model.tuning.center_frequency_hz or 0) + self._spectra.offsets_hz
        self._allowed = (10 ** (limit.levels_in(self._frequencies_hz) / 10)).astype(np.float32)
        self._most_dc_power = 10 ** (model.dc_limit_dbfs / 10)
        if not np.isfinite(self._allowed[model.grid.swept] if model.grid else self._allowed).any():
            raise BandwatchError(
                f"The limit runs from {' to '.join(map(format_hz, limit.band_hz))}, and none of "
                f"{source.name} lies there. Check the frequencies of both, and their units."
            )

    def with_crossings(self, scores: FrameScores) -> FrameScores:
        detections = []
        for start, stop in scores.frames[["start", "stop"]].tolist():
            own = scores.within(range(start, stop)).detections
            detections += [*own, *self._crossings((start, stop))]
        return replace(scores, detections=detections)

    def _crossings(self, span: Span) -> Iterator[Detection]:
        (power, dc_power), bin_hz = self._power(span), self._spectra.bin_hz
        is_over, centre = power > self._allowed, len(self._allowed) // 2
        if dc_power > self._allowed[centre] and not is_over[:, centre].any():
            yield self._dc_offset(span, dc_power, centre)
        bins = np.flatnonzero(is_over.any(axis=0))
        gaps = np.diff(bins)
        widest = np.argsort(-gaps)[: _MOST_CROSSINGS - 1]
        for run in filter(len, np.split(bins, np.sort(widest[gaps[widest] > _BRIDGED_BINS]) + 1)):
            rows = np.flatnonzero(is_over[:, run].any(axis=1))[[0, -1]] + (0, 1)
            start, stop = (span[0] + rows * (span[1] - span[0]) // len(power)).tolist()
            highest, frequencies_hz = np.fmax.reduce(power[:, run]), self._frequencies_hz[run]
            band_hz = float(frequencies_hz[0] - bin_hz / 2), float(frequencies_hz[-1] + bin_hz / 2)
            yield Detection(
                start,
                max(stop, start + 1),
                band_hz,
                band_hz,
                band_hz,
                (start, stop) == span,
                float(decibels(highest.max())),
                float(decibels((highest / self._allowed[run]).max())),
                0,
                float(frequencies_hz[highest.argmax()]),
                is_crossing=True,
            )

    def _dc_offset(self, span: Span, power: float, centre: int) -> Detection:
        """No sample tells it from a carrier there, so it is neither passed nor a crossing."""
        tuned_hz, reach_hz = float(self._frequencies_hz[centre]), self._spectra.bin_hz / 2
        band_hz = tuned_hz - reach_hz, tuned_hz + reach_hz
        level_dbfs, over_db = map(float, decibels(power / np.array([1, self._allowed[centre]])))
        found = Detection(*span, band_hz, band_hz, band_hz, True, level_dbfs, over_db, 0, tuned_hz)
        return replace(found, is_crossing=True, is_dc_offset=True)

    def _power(self, span: Span) -> tuple[Floats, float]:
        """(rows, bins), without the receiver's DC offset; and the power of that, in IQ."""
        (start, stop), source, size = span, self._source, self._resolution.fft_size
        if not isinstance(source, SampleSource):
            return self._spectra.analyse(start, stop, 1).peak, 0
        # It reaches back, so that a pulse on the join of two frames is in the middle of an FFT.
        first = max(min(start - size // 2, stop - size), source.segment_at(start).start)
        block = source.read_block(first, stop - first)
        if len(block) < size:  # a shorter window would smear every carrier
            return np.zeros((1, self._spectra.bin_count), np.float32), 0
        dc = inspect(block).dc
        dc = dc if abs(dc) ** 2 <= self._most_dc_power else 0
        dc_power = abs(dc) ** 2 * block.is_complex
        if self._limit.detector == "mean":
            return spectrogram(block, self._resolution, 1, dc=dc).mean, dc_power
        row_count = min(_MOST_ROWS, max(1, (stop - start) // self._resolution.hop))
        return spectrogram(block, self._resolution, row_count, peak=True, dc=dc).peak, dc_power

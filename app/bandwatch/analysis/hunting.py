"""The level of one band as it arrives, for walking toward its transmitter."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from bandwatch.analysis.waterfall import waterfall
from bandwatch.dsp.bands import Band, overlap, width
from bandwatch.dsp.block import decibels
from bandwatch.dsp.converter import inspect
from bandwatch.dsp.measurements import BUSY_DB, averaged, band_shares
from bandwatch.dsp.resolution import Resolution
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import sweeps_of

MEMORY_S = 60
_BAND_BINS = 5  # at least, which hold all of a tone
_LEAST_FFT, _MOST_FFT = 6, 13  # powers of two
_BURST_S = 0.001  # over which a burst's level is taken
_PROBE_SAMPLES = 1 << 18
_CLIPPED_SHARE = 1e-4  # which one millisecond of a probe can reach
_QUIET_RANK = 0.2


class Reading(NamedTuple):
    time_s: float  # as `Source.elapsed_s`
    mean_db: float
    burst_db: float  # in its strongest millisecond
    is_overloaded: bool


def read_level(
    source: Source, samples: range, band_hz: Band, gain_db: float | None
) -> Reading | None:
    """As it would read at that gain. None where the source has nothing of that band."""
    segment = source.segment_at(samples.stop - 1)
    samples, rate_hz = range(max(samples.start, segment.start), samples.stop), source.sample_rate_hz
    size = math.ceil(math.log2(_BAND_BINS * rate_hz / max(width(band_hz), 1)))
    spectra = source.spectra(Resolution(1 << min(max(size, _LEAST_FFT), _MOST_FFT)))
    frequencies_hz, center_hz = spectra.frequencies_hz(samples.start), sum(band_hz) / 2
    if (
        len(samples) < spectra.window_samples
        or not frequencies_hz[0] <= center_hz <= frequencies_hz[-1]
    ):
        return None
    reach_hz = max(width(band_hz), _BAND_BINS * spectra.bin_hz) / 2
    shares = band_shares(frequencies_hz, (center_hz - reach_hz, center_hz + reach_hz))
    row_samples = min(len(samples), max(spectra.window_samples, round(_BURST_S * rate_hz)))
    rows = waterfall(spectra, samples.start, row_samples, len(samples) // row_samples)
    power = averaged(rows.mean, source.finer_bins) @ shares * (spectra.bin_hz / spectra.rbw_hz)
    if not len(power := power[power > 0]):
        return None
    moved_db = 0 if gain_db is None or segment.gain_db is None else segment.gain_db - gain_db
    mean_db, burst_db = (float(decibels(p)) - moved_db for p in (power.mean(), power.max()))
    return Reading(
        source.end_s(samples.stop), mean_db, burst_db, _is_overloaded(source, samples, band_hz)
    )


def _is_overloaded(source: Source, samples: range, band_hz: Band) -> bool:
    if isinstance(source, SampleSource):
        blocks = source.blocks(samples.start, samples.stop, _PROBE_SAMPLES)
        return any(inspect(block).clipped_share > _CLIPPED_SHARE for block in blocks)
    grid, hops = sweeps_of(source).grid, sweeps_of(source).overloaded_hops(samples)
    return any(overlap(grid.band_hz(*grid.hops[hop]), band_hz) >= 0 for hop in hops)


class Needle:
    """What is shown of the readings: each one, or each burst until the next."""

    def __init__(self) -> None:
        self.holds_bursts = False
        self.readings: deque[Reading] = deque()  # of the last minute
        self.peak_db = -math.inf
        self.shown: Reading | None = None
        self._was_on = False

    @property
    def level_db(self) -> float | None:
        return self.shown and self.level_of(self.shown)

    @property
    def age_s(self) -> float:
        return self.readings[-1].time_s - self.shown.time_s if self.shown else 0.0

    def level_of(self, reading: Reading) -> float:
        return reading.burst_db if self.holds_bursts else reading.mean_db

    def add(self, reading: Reading) -> None:
        """A weaker burst replaces a stronger one, or walking away would not show."""
        readings = self.readings
        if readings and reading.time_s < readings[-1].time_s:  # a recording has gone back
            readings.clear()
            self.shown = None
        readings.append(reading)
        while readings[0].time_s < reading.time_s - MEMORY_S:
            readings.popleft()
        quiet_db = np.quantile([each.burst_db for each in readings], _QUIET_RANK)
        is_on, shown = bool(reading.burst_db > quiet_db + BUSY_DB), self.shown
        is_burst_held = shown is not None and shown.burst_db > quiet_db + BUSY_DB
        # The reading in which a burst ends may hold only a sliver of it.
        is_fresh = is_on and not (
            self._was_on and shown and shown.burst_db > reading.burst_db and self.age_s < 1
        )
        if is_fresh or not (self.holds_bursts and is_burst_held) or self.age_s > MEMORY_S:
            self.shown = reading
        self._was_on, self.peak_db = is_on, max(self.peak_db, self.level_of(reading))

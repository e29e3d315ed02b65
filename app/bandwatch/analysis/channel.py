"""Everything that is measured of one selection: a time and a band."""

from dataclasses import dataclass

import numpy as np

from bandwatch.analysis.spectrum import MEASURING, spectrum
from bandwatch.analysis.waterfall import BLOCK_SAMPLES, waterfall
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import Band, ChannelMeasurements, Spectrum, band_shares, occupancy
from bandwatch.dsp.resolution import Resolution
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source

_POINTS = 1000


@dataclass(frozen=True)
class Channel:
    spectrum: Spectrum
    measurements: ChannelMeasurements
    occupancy: float
    times_s: Floats
    power_dbfs: Floats  # of the band, at those times


def measure_channel(
    source: Source,
    samples: range,
    band_hz: Band,
    resolution: Resolution = MEASURING,
    x_db: float = 26,
    progress: Progress = silent,
) -> Channel:
    whole = spectrum(source, samples, resolution, progress)
    measurements = whole.measure(band_hz, x_db)
    shares = band_shares(whole.frequencies_hz, band_hz)
    step = min(len(samples), max(resolution.fft_size, len(samples) // _POINTS))
    count, batch = len(samples) // step, max(1, BLOCK_SAMPLES // step)

    def band_power(first: int) -> Floats:
        start = samples.start + first * step
        rows = waterfall(source, start, step, min(batch, count - first), resolution)
        return np.asarray(rows.mean @ shares / resolution.noise_bandwidth_bins)

    parts = []
    for part in ordered_map(band_power, range(0, count, batch)):
        parts.append(part)
        progress("Measuring power against time", len(parts) * batch / count)
    power_dbfs = decibels(np.concatenate(parts))
    noise_dbfs = measurements.noise_density_dbfs_hz + float(decibels(shares.sum() * whole.bin_hz))
    times_s = (samples.start + step * (np.arange(count) + 0.5)) / source.sample_rate_hz
    return Channel(whole, measurements, occupancy(power_dbfs, noise_dbfs), times_s, power_dbfs)

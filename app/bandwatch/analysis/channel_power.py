"""Everything that is measured of one selection: a time and a band."""

from dataclasses import dataclass, replace

import numpy as np

from bandwatch.analysis.spectrum import MEASURING, spectrum
from bandwatch.analysis.waterfall import waterfall
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import (
    ChannelMeasurements,
    Spectrum,
    averaged,
    band_shares,
    occupancy,
)
from bandwatch.dsp.resolution import Resolution
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.archived_spectra import measured_spectra
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import format_hz

_POINTS = 1000


@dataclass(frozen=True)
class ChannelPower:
    spectrum: Spectrum
    measurements: ChannelMeasurements
    occupancy: float
    times_s: Floats  # (points,)
    power_dbfs: Floats  # (points,) of the band, at those times


def measure_channel(
    source: Source,
    samples: range,
    band_hz: Band,
    resolution: Resolution = MEASURING,
    x_db: float = 26,
    progress: Progress = silent,
) -> ChannelPower:
    spectra = measured_spectra(source, resolution, samples)
    whole = spectrum(source, samples, resolution, progress)
    measurements = whole.measure(band_hz, x_db)
    shares = band_shares(whole.frequencies_hz, band_hz)
    if unswept_hz := shares[whole.mean_power == 0].sum() * whole.bin_hz * whole.mean_power.any():
        notice = f"{format_hz(unswept_hz, digits=3)} of it was not swept."
        whole = replace(whole, notices=(*whole.notices, notice))
        shares = shares * (whole.mean_power > 0)
    if isinstance(source, SpectraSource) and source.grid.detector == "peak":
        whole = replace(whole, notices=(*whole.notices, "The peak detector reads noise high."))
    step = min(len(samples), max(spectra.window_samples, len(samples) // _POINTS))
    count, batch = len(samples) // step, max(1, spectra.block_samples // step)

    def band_power(first: int) -> Floats:
        start = samples.start + first * step
        rows = waterfall(spectra, start, step, min(batch, count - first))
        return np.asarray(
            averaged(rows.mean, source.finer_bins) @ shares * (whole.bin_hz / whole.rbw_hz)
        )

    parts = []
    for part in ordered_map(band_power, range(0, count, batch)):
        parts.append(part)
        progress("Measuring power against time", len(parts) * batch / count)
    power_dbfs = decibels(np.concatenate(parts))
    noise_dbfs = measurements.noise_density_dbfs_hz + float(decibels(shares.sum() * whole.bin_hz))
    times_s = (samples.start + step * (np.arange(count) + 0.5)) / source.sample_rate_hz
    return ChannelPower(whole, measurements, occupancy(power_dbfs, noise_dbfs), times_s, power_dbfs)

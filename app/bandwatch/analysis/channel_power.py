"""Everything that is measured of one selection: a time and a band."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bandwatch.analysis.spectrum import MEASURING, spectrum
from bandwatch.analysis.waterfall import waterfall
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, width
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
from bandwatch.units import Levels, format_frequency, format_hz

_POINTS = 1000
_LEAST_BINS = 10  # the window spreads a carrier over so many, and a selection may be narrower


@dataclass(frozen=True)
class ChannelPower:
    spectrum: Spectrum
    measurements: ChannelMeasurements
    occupancy: float
    times_s: Floats  # (points,)
    power_dbfs: Floats  # (points,) of the band, at those times

    def readings(self, levels: Levels) -> dict[str, str]:
        """As the Measure panel and the report give them."""
        found = self.measurements
        peak = format_frequency(found.peak_hz, self.spectrum.bin_hz)
        return {
            "Channel power": levels.format(found.power_dbfs, 2),
            "Peak": f"{levels.format(found.peak_dbfs, 2)} at {peak}",
            "99% bandwidth": format_hz(found.occupied_bandwidth_hz, digits=4),
            "x dB bandwidth": "not reached in the selection"
            if math.isnan(found.x_db_bandwidth_hz)
            else format_hz(found.x_db_bandwidth_hz, digits=4),
            "SNR": "nothing over the noise"
            if math.isnan(found.snr_db)
            else f"{found.snr_db:.1f} dB",
            "Noise density": f"{levels.format(found.noise_density_dbfs_hz)}/Hz",
            "Occupancy": f"{self.occupancy:.1%}",
        }


def wide_enough(band_hz: Band, source: Source, resolution: Resolution = MEASURING) -> Band:
    spare_hz = max(0, _LEAST_BINS * source.spectra(resolution).bin_hz - width(band_hz)) / 2
    return band_hz[0] - spare_hz, band_hz[1] + spare_hz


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
        progress("Measuring power against time", min(1, len(parts) * batch / count))
    power_dbfs = decibels(np.concatenate(parts))
    noise_dbfs = measurements.noise_density_dbfs_hz + float(decibels(shares.sum() * whole.bin_hz))
    times_s = (samples.start + step * (np.arange(count) + 0.5)) / source.sample_rate_hz
    return ChannelPower(whole, measurements, occupancy(power_dbfs, noise_dbfs), times_s, power_dbfs)

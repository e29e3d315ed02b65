"""The spectrum of a stretch of a source."""

from collections.abc import Iterator

import numpy as np

from bandwatch.dsp.measurements import Spectrum
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.dsp.spectrogram import Rows
from bandwatch.errors import BandwatchError
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.archived_spectra import measured_spectra
from bandwatch.sources.source import Source, Spectra
from bandwatch.units import format_seconds

# A flat-top window reads a tone's level truly wherever it falls between bins.
MEASURING = Resolution(1024, Window.FLAT_TOP, 0.5)
_ROWS = 16  # a bad sample then costs only a sixteenth of a block


def sample_range(source: Source, start_s: float = 0, duration_s: float | None = None) -> range:
    length_s = source.place_s(source.sample_count)
    if not 0 <= start_s < length_s:
        raise BandwatchError(
            f"{source.name} is {format_seconds(length_s)} long. Choose a start within it."
        )
    if duration_s is not None and not duration_s > 0:
        raise BandwatchError("The duration must be more than 0 s.")
    start = min(source.sample_for(start_s), source.sample_count - 1)
    stop = source.sample_for(start_s + min(duration_s or length_s, length_s))
    end_s = start_s + (duration_s or length_s) + 1 / source.sample_rate_hz
    if stop <= start and source.place_s(start) > end_s:
        raise BandwatchError(f"Nothing of {source.name} was observed then. Choose another stretch.")
    return range(start, min(source.sample_count, max(start + 1, stop)))


def spectrum(
    source: Source, samples: range, resolution: Resolution = MEASURING, progress: Progress = silent
) -> Spectrum:
    """Mean and peak power over these samples. Of a retuning source, at the first one's tuning."""
    spectra = measured_spectra(source, resolution, samples)

    def measure(span: tuple[int, int]) -> tuple[tuple[int, int], Rows]:
        rows = max(1, min(_ROWS, (span[1] - span[0]) // (16 * spectra.window_samples)))
        return span, spectra.analyse(*span, rows, within=samples)

    bins = spectra.bin_count
    total, peak, weight = np.zeros(bins), np.zeros(bins), 0.0
    for (first, last), rows in ordered_map(measure, _blocks(spectra, samples)):
        good, share = np.isfinite(rows.mean[:, 0]), (last - first) / len(rows.mean)
        total += rows.mean[good].sum(axis=0) * share
        peak = np.maximum(peak, rows.peak[good].max(axis=0, initial=0))
        weight += good.sum() * share
        progress("Measuring", (last - samples.start) / len(samples))
    if not weight:
        raise BandwatchError(f"{source.name} has no good samples there. Choose another stretch.")
    missing_s = (len(samples) - weight) / source.sample_rate_hz
    why = "it is at another tuning, not kept, or NaN or Inf"
    left_out = f"{format_seconds(missing_s)} was left out: {why}."
    notices = (left_out,) if len(samples) - weight >= 1 else ()
    frequencies_hz = spectra.frequencies_hz(samples.start)
    return Spectrum(
        frequencies_hz, total / weight, peak, spectra.rbw_hz, notices, source.finer_bins
    )


def _blocks(spectra: Spectra, samples: range) -> Iterator[tuple[int, int]]:
    source, size = spectra.source, spectra.block_samples
    tuned_hz = source.segment_at(samples.start).center_frequency_hz
    for _, first, last in spectra.parts(samples.start, samples.stop, len(samples)):
        if source.segment_at(first).center_frequency_hz == tuned_hz:
            for start in range(first, last, size):
                yield start, min(last, start + size)

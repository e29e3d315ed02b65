"""How a band went over hours and days: its floor, a channel's level, and occupancy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np

from bandwatch.analysis.archiving import RowMaker
from bandwatch.analysis.waterfall import waterfall
from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.bands import Band
from bandwatch.dsp.block import decibels
from bandwatch.dsp.measurements import averaged, noise_power
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows
from bandwatch.errors import BandwatchError
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.archive import BUSY_COUNTS, ArchiveRows
from bandwatch.sources.grid import to_power
from bandwatch.sources.source import Source, Spectra

HOUR_S = 3600
_LEAST_POINTS, _LONGEST_ROW_S = 1000, 60  # a row counts wholly for the hour that its middle is in
_MOST_CHANNELS, _MOST_HOURS = 200, 24 * 366
_CHANNELS_HZ = 12.5e3, 25e3, 100e3, 200e3, 500e3, 1e6, 2e6, 5e6, 10e6, 20e6, 50e6, 1e11
_FRAME_S = 0.02  # over which a channel is judged busy, as in a watch


@dataclass(frozen=True)
class Trends:
    times_s: Floats  # (points,) Unix time, or from the start where there is no clock
    floor_dbfs_hz: Floats
    band_dbfs: Floats  # the mean power in `band_hz`
    band_peak_dbfs: Floats  # its highest bin at any moment
    band_hz: Band
    first_hour_s: float  # on the scale of `times_s`
    channels_hz: Floats  # (channels + 1,) of edges
    occupancy: Floats  # (hours, channels): of its busiest bin; NaN where nothing was observed
    has_clock: bool


def trends(
    source: Source,
    samples: range,
    band_hz: Band | None = None,
    zone: tzinfo | None = None,
    progress: Progress = silent,
) -> Trends:
    """From a watch's archive, or else from the source itself. Hours are those of `zone`."""
    archive, spectra = source.archive, source.spectra(Resolution())
    frequencies_hz = archive.frequencies_hz if archive else spectra.frequencies_hz(samples.start)
    bin_hz, rbw_hz = (archive or spectra).bin_hz, (archive or spectra).rbw_hz
    band_hz = band_hz or (frequencies_hz[0] - bin_hz / 2, frequencies_hz[-1] + bin_hz / 2)
    low, high = np.searchsorted(frequencies_hz, np.add(band_hz, (-bin_hz / 2, bin_hz / 2)))
    if low == high:
        raise BandwatchError("That band was not observed. Choose one within the span.")
    began = source.time_at(samples.start)
    first_hour_s = _hour_of(began.astimezone(zone)).timestamp() if began else 0.0
    channels_hz = _channels_hz(frequencies_hz, bin_hz)
    points, hours = [], dict[int, Floats]()  # each hour's busy time by bin, and then its time heard
    longest = max(
        1, min(len(samples) // _LEAST_POINTS, int(_LONGEST_ROW_S * source.sample_rate_hz))
    )
    for rows in archive.read(samples, longest) if archive else _rows(spectra, samples, longest):
        times_s = clock_s(source, np.clip(rows.middles, samples.start, samples.stop - 1).tolist())
        mean, peak = to_power(rows.mean), to_power(rows.peak[:, low:high].max(axis=1))
        power = averaged(mean, source.finer_bins)[:, low:high].sum(axis=1) * bin_hz / rbw_hz
        floors = np.array([noise_power(row) for row in mean]) / rbw_hz
        points.append(np.stack([times_s, *map(decibels, (floors, power, peak))]))
        numbers = np.clip((times_s - first_hour_s) // HOUR_S, 0, _MOST_HOURS).astype(int)
        for hour in np.unique(numbers).tolist():
            heard = np.where(numbers == hour, rows.heard, 0).astype(float)
            totals = np.append(heard @ rows.busy / BUSY_COUNTS, heard.sum())
            hours[hour] = hours.get(hour, 0) + totals
        progress("Reading the history", (rows.middles[-1] - samples.start) / len(samples))
    if not points:
        raise BandwatchError("Nothing was observed in that time.")
    if max(hours) == _MOST_HOURS:
        raise BandwatchError("It spans more than a year. Choose a stretch of it.")
    occupancy = np.full((max(hours) + 1, len(channels_hz) - 1), np.nan)
    channels = np.searchsorted(channels_hz, frequencies_hz, "right") - 1
    for hour, totals in hours.items():
        np.fmax.at(occupancy[hour], channels, totals[:-1] / totals[-1])
    times_s, floor_db, band_db, peak_db = np.concatenate(points, axis=1)
    by_hour = first_hour_s, channels_hz, occupancy
    return Trends(times_s, floor_db, band_db, peak_db, band_hz, *by_hour, began is not None)


def clock_s(source: Source, samples: Iterable[int]) -> Floats:
    return np.array([source.clock_s(sample) for sample in samples])


def with_breaks(times_s: Floats, values: Floats, least_s: float = 0) -> tuple[Floats, Floats]:
    """With NaN wherever a line would be drawn across time that was not observed."""
    steps_s = np.diff(times_s)
    usual_s = float(np.quantile(np.append(steps_s, 0), 0.75))
    late = np.flatnonzero(steps_s > max(least_s, 2.5 * usual_s)) + 1
    return np.insert(times_s, late, times_s[late]), np.insert(values, late, np.nan)


def _hour_of(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)


def _channels_hz(frequencies_hz: Floats, bin_hz: float) -> Floats:
    """Centred on multiples of their width, as channels are."""
    least_hz = max(bin_hz, float(np.ptp(frequencies_hz)) / _MOST_CHANNELS)
    width_hz = next(hz for hz in _CHANNELS_HZ if hz >= least_hz)
    first, last = np.floor(frequencies_hz[[0, -1]] / width_hz + 0.5)
    return np.asarray((np.arange(first, last + 2) - 0.5) * width_hz)


def _rows(spectra: Spectra, samples: range, longest: int) -> Iterator[ArchiveRows]:
    """As a watch would have archived them, at the tuning of the first."""
    source, tuned_hz = spectra.source, spectra.source.segment_at(samples.start).origin_hz
    frame = max(spectra.window_samples, round(_FRAME_S * source.sample_rate_hz))
    maker, batch = RowMaker(max(frame, longest)), max(1, spectra.block_samples // frame)

    def frames(first: int) -> tuple[Ints, Ints, Rows]:
        starts = np.arange(first, min(samples.stop, first + batch * frame), frame)
        is_tuned = [source.segment_at(start).origin_hz == tuned_hz for start in starts.tolist()]
        return starts, frame * np.array(is_tuned), waterfall(spectra, first, frame, len(starts))

    for each in ordered_map(frames, samples[:: batch * frame]):
        yield from maker.add(*each)
    yield from maker.finish()

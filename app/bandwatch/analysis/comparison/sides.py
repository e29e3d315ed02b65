"""Two sources brought to common terms: the same bins and RBW, and blocks of the same length."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bandwatch.analysis.waterfall import waterfall
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.measurements import averaged
from bandwatch.dsp.resolution import Resolution
from bandwatch.errors import BandwatchError
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress
from bandwatch.sources.archived_spectra import measured_spectra
from bandwatch.sources.source import Source, Spectra
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import Levels, format_hz, format_seconds

LEAST_BLOCKS = 4
_USUAL_BLOCKS, _MOST_BLOCKS, _MOST_VALUES = 128, 2048, 1 << 24  # of the shorter side; of either
_LONG_BLOCK_S = 30  # beyond which there are more blocks, as far as memory allows
_QUIET_RANK = 0.1
_BLOCK_FFTS, _LEAST_BINS = 16, 2
_FFT_SIZE = 1024
_FLAT_SHARE = 0.8  # of a radio's band, beyond which its filter rolls off
_DRIFT = 10e-6  # of the frequency
_SAME_RBW = 0.05


@dataclass(frozen=True)
class Stretch:
    source: Source
    samples: range
    levels: Levels

    @property
    def tuned_hz(self) -> float | None:
        return self.source.segment_at(self.samples.start).center_frequency_hz

    @property
    def gain_db(self) -> float | None:
        return self.source.segment_at(self.samples.start).gain_db

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.source.sample_rate_hz

    @property
    def band_hz(self) -> Band:
        return self.source.band_hz(self.samples.start)

    def is_tuned_as(self, other: Stretch, within_hz: float) -> bool:
        return bool(np.allclose(self.band_hz, other.band_hz, rtol=0, atol=within_hz))


@dataclass(frozen=True, eq=False)
class Side:
    """Power is in the unit that is reported, on the common bins."""

    stretch: Stretch
    mean: Floats  # (blocks, bins)
    peak: Floats
    observed_s: float
    own_rbw_hz: float

    @cached_property
    def mean_power(self) -> Floats:
        return np.asarray(self.mean.mean(axis=0))

    @cached_property
    def usual_power(self) -> Floats:
        return np.asarray(np.median(self.mean, axis=0))

    @cached_property
    def quiet_power(self) -> Floats:
        """Between bursts, even where there is traffic most of the time."""
        return np.asarray(np.quantile(self.mean, _QUIET_RANK, axis=0))

    @cached_property
    def peak_power(self) -> Floats:
        return np.asarray(self.peak.max(axis=0))


@dataclass(frozen=True, eq=False)
class Sides:
    before: Side
    after: Side
    frequencies_hz: Floats  # (bins,) that both heard; a sweep's may skip some
    bin_hz: float
    rbw_hz: float
    unit: str

    @property
    def drift_bins(self) -> int:
        """By which a signal or the receiver can have drifted."""
        return max(1, round(_DRIFT * float(np.abs(self.frequencies_hz).max()) / self.bin_hz))

    @property
    def skirt_bins(self) -> int:
        """Beside a signal, in which two different filters give it different skirts."""
        is_alike = math.isclose(self.before.own_rbw_hz, self.after.own_rbw_hz, rel_tol=_SAME_RBW)
        return 0 if is_alike else math.ceil(2 * self.rbw_hz / self.bin_hz)


def common_sides(before: Stretch, after: Stretch, progress: Progress) -> Sides:
    stretches = before, after
    if (before.tuned_hz is None) != (after.tuned_hz is None):
        unknown = before if before.tuned_hz is None else after
        raise BandwatchError(
            f"The frequency of {unknown.source.name} is unknown. Give --frequency."
        )
    spectra = [
        _spectra(each, min(s.source.sample_rate_hz for s in stretches)) for each in stretches
    ]
    frequencies_hz, bin_hz, rbw_hz = _common_bins(stretches, spectra)
    block_s = _block_s(stretches, spectra, len(frequencies_hz))
    is_calibrated = all(each.levels.offset_db is not None for each in stretches)
    sides = []
    for index, (stretch, own) in enumerate(zip(stretches, spectra, strict=True)):

        def report(share: float, index: int = index) -> None:
            progress("Comparing", (index + share) / 2)

        mean, peak, observed_s = _blocks(stretch, own, block_s, frequencies_hz, rbw_hz, report)
        scale = np.float32(10 ** (stretch.levels.shift(0) / 10) if is_calibrated else 1)
        sides.append(Side(stretch, mean * scale, peak * scale, observed_s, own.rbw_hz))
    is_heard = (sides[0].mean.min(axis=0) > 0) & (sides[1].mean.min(axis=0) > 0)
    if is_heard.sum() < _LEAST_BINS:
        raise _apart(before, after)
    if not is_heard.all():
        sides = [replace(s, mean=s.mean[:, is_heard], peak=s.peak[:, is_heard]) for s in sides]
    units = {each.levels.unit if is_calibrated else each.levels.own_unit for each in stretches}
    unit = units.pop() if len(units) == 1 else "dB"
    return Sides(sides[0], sides[1], frequencies_hz[is_heard], bin_hz, rbw_hz, unit)


def _spectra(stretch: Stretch, lowest_rate_hz: float) -> Spectra:
    """A faster one gets a longer FFT, for about the same RBW as the other."""
    ratio = stretch.source.sample_rate_hz / lowest_rate_hz if lowest_rate_hz > _FFT_SIZE else 1
    resolution = Resolution(_FFT_SIZE << min(8, round(math.log2(ratio))))
    return measured_spectra(stretch.source, resolution, stretch.samples)


def _common_bins(
    stretches: tuple[Stretch, Stretch], spectra: list[Spectra]
) -> tuple[Floats, float, float]:
    """Their frequencies, their spacing and the RBW."""
    is_retuned = not stretches[0].is_tuned_as(stretches[1], spectra[0].bin_hz)
    low_hz, high_hz = -math.inf, math.inf
    for each in stretches:
        edge_hz = width(each.band_hz) * (1 - _FLAT_SHARE) / 2 * is_retuned * each.source.has_samples
        low_hz, high_hz = (
            max(low_hz, each.band_hz[0] + edge_hz),
            min(high_hz, each.band_hz[1] - edge_hz),
        )
    coarser = max((0, 1), key=lambda index: spectra[index].bin_hz)
    frequencies_hz = spectra[coarser].frequencies_hz(stretches[coarser].samples.start)
    frequencies_hz = frequencies_hz[(frequencies_hz >= low_hz) & (frequencies_hz <= high_hz)]
    if len(frequencies_hz) < _LEAST_BINS:
        raise _apart(*stretches)
    rbws_hz = [each.rbw_hz for each in spectra]
    is_as_swept = all(isinstance(each.source, SpectraSource) for each in stretches) and (
        max(rbws_hz) < min(rbws_hz) * (1 + _SAME_RBW)
    )
    # Twice its RBW holds all of a tone, wherever that falls.
    return frequencies_hz, spectra[coarser].bin_hz, max(rbws_hz) * (1 if is_as_swept else 2)


def _block_s(stretches: tuple[Stretch, Stretch], spectra: list[Spectra], bins: int) -> float:
    """Bursts weigh the same on both sides only if their blocks are as long."""
    shorter, longer = sorted(stretches, key=lambda each: each.duration_s)
    least_s = max(
        (
            each.window_samples
            if each.hop_samples == each.window_samples
            else _BLOCK_FFTS * each.hop_samples
        )
        / each.source.sample_rate_hz
        for each in spectra
    )
    if shorter.duration_s < (LEAST_BLOCKS - 0.5) * least_s:
        raise BandwatchError(
            f"{format_seconds(shorter.duration_s)} of {shorter.source.name} is too little to show "
            f"how it varies. Give {format_seconds(LEAST_BLOCKS * least_s)} or more."
        )
    most = max(2 * LEAST_BLOCKS, min(_MOST_BLOCKS, _MOST_VALUES // bins))
    wanted_s = max(min(shorter.duration_s / _USUAL_BLOCKS, _LONG_BLOCK_S), longer.duration_s / most)
    if wanted_s > shorter.duration_s / LEAST_BLOCKS:
        raise BandwatchError(
            f"{longer.source.name} is over {most // LEAST_BLOCKS:,} times as long as "
            f"{shorter.source.name}. Choose a stretch of it."
        )
    return least_s * max(1, round(wanted_s / least_s))


def _blocks(
    stretch: Stretch,
    spectra: Spectra,
    block_s: float,
    frequencies_hz: Floats,
    rbw_hz: float,
    report: Callable[[float], None],
) -> tuple[Floats, Floats, float]:
    """Their mean and peak power, and the time in them. The last may be up to twice as long."""
    source, samples = stretch.source, stretch.samples
    size = max(1, min(len(samples) // LEAST_BLOCKS, round(block_s * source.sample_rate_hz)))
    count, own_hz = len(samples) // size, spectra.frequencies_hz(samples.start)
    batch = max(1, min(spectra.block_samples // size, (1 << 20) // spectra.bin_count))
    jobs = [(first, size, min(batch, count - 1 - first)) for first in range(0, count - 1, batch)]
    jobs.append((count - 1, len(samples) - (count - 1) * size, 1))

    def read(job: tuple[int, int, int]) -> tuple[Floats, Floats]:
        first, length, row_count = job
        start = samples.start + first * size
        rows = waterfall(spectra, start, length, row_count)
        is_good = (rows.mean.max(axis=1) > 0) & [
            all(
                segment.center_frequency_hz == stretch.tuned_hz
                for segment in source.segments_within(at, at + length)
            )
            for at in range(start, start + length * row_count, length)
        ]
        mean, peak = (_rebinned(p[is_good], spectra, own_hz, frequencies_hz, rbw_hz) for p in rows)
        return mean, peak

    parts = []
    for part in ordered_map(read, jobs):
        parts.append(part)
        report(len(parts) / len(jobs))
    mean, peak = map(np.concatenate, zip(*parts, strict=True))
    if len(mean) < LEAST_BLOCKS:
        raise BandwatchError(
            f"{source.name} has too few good samples there. Choose another stretch."
        )
    # A level that a log lacks now and then is taken to be as it usually is.
    is_patchy = (mean <= 0).any(axis=0) & ((mean > 0).mean(axis=0) > 1 / 2)
    for power in (mean, peak):
        patchy = np.where(power[:, is_patchy] > 0, power[:, is_patchy], np.nan)
        power[:, is_patchy] = np.where(patchy > 0, patchy, np.nanmedian(patchy, axis=0))
    return mean, peak, stretch.duration_s * len(mean) / count


def _rebinned(
    power: Floats, spectra: Spectra, own_hz: Floats, frequencies_hz: Floats, rbw_hz: float
) -> Floats:
    """The power within `rbw_hz` of each frequency, or none where any of that was not swept."""
    bin_hz, last = spectra.bin_hz, len(own_hz) - 1
    places = (frequencies_hz - own_hz[0]) / bin_hz
    if rbw_hz < spectra.rbw_hz * (1 + _SAME_RBW):
        return power[:, np.clip(places.round().astype(int), 0, last)]
    reach = rbw_hz / bin_hz / 2
    firsts, power = (
        np.floor(places - reach + 0.5).astype(int),
        averaged(power, spectra.source.finer_bins),
    )
    total, is_swept = np.zeros((len(power), len(places)), np.float32), np.ones(1, bool)
    for step in range(math.ceil(2 * reach) + 1):
        bins = firsts + step
        shares = np.minimum(bins + 0.5, places + reach) - np.maximum(bins - 0.5, places - reach)
        taken = power[:, np.clip(bins, 0, last)]
        total += taken * np.maximum(shares, 0).astype(np.float32)
        is_swept = is_swept & ((taken > 0) | (shares <= 0))
    return np.asarray(total * is_swept * np.float32(bin_hz / spectra.rbw_hz))


def _apart(before: Stretch, after: Stretch) -> BandwatchError:
    one, other = (
        f"{each.source.name} covers {' to '.join(format_hz(hz, digits=6) for hz in each.band_hz)}"
        for each in (before, after)
    )
    return BandwatchError(f"{one}, and {other}. They have no band in common to compare.")

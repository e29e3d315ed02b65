"""What the network is told of a band: its power spectrum, and a summary of each patch seen.

Everything is measured in the band's own width and against its own power, so a modulation looks
the same on any carrier, at any symbol rate and at any level.
"""

from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Complexes, Floats, Ints
from bandwatch.dsp.kernel import kernel
from bandwatch.dsp.scf import PATCH_CHANNELS, Cells, Patch
from bandwatch.glimpse.subroutine import subroutine

_CLOSE_STEPS, _CLOSE_WIDTHS = 48, 1.8
_WIDE_STEPS, _WIDE_WIDTHS = 16, 8.0
_SEGMENTS = 24
_LISTED_PEAKS = 3
_CELL_COUNT = PATCH_CHANNELS * (PATCH_CHANNELS + 1) // 2

BAND_FEATURES = 2 * _CLOSE_STEPS + _WIDE_STEPS + 5
PATCH_FEATURES = _CELL_COUNT + 2 * 3 * (_SEGMENTS + _LISTED_PEAKS)

# The outer channels lie beside the band, and hold mostly noise and neighbours.
_CHANNEL_WEIGHTS = np.array([0.25, 0.8, 1, 1, 1, 1, 0.8, 0.25])


class PatchSummary(NamedTuple):
    features: Floats
    # The highest point of each stretch of α: its bins from the centre of the patch's first cell,
    # and minus the logarithm of the chance that noise reaches it.
    peak_bins: Floats
    peak_significance: Floats


def summarise_patch(patch: Patch, cells: Cells) -> PatchSummary:
    upper, lower = patch.pairs
    return PatchSummary(*_summarise(cells.coherence, cells.power, upper, lower, patch.conjugate))


def mirrored(bands: Floats, patches: Floats) -> tuple[Floats, Floats]:
    """The features of the same bands in a reversed spectrum, which doubles the training data."""
    *runs, rest = np.split(bands, np.cumsum([_CLOSE_STEPS, _CLOSE_STEPS, _WIDE_STEPS]), axis=1)
    lower, upper = PATCH_CHANNELS - 1 - np.array(np.tril_indices(PATCH_CHANNELS))
    cells = patches[..., upper * (upper + 1) // 2 + lower]
    rows = patches[..., _CELL_COUNT:].reshape(len(patches), 2, 2, -1, 3).copy()
    conjugate = rows[:, 1]  # only there does α run the other way
    conjugate[..., :_SEGMENTS, :] = conjugate[..., _SEGMENTS - 1 :: -1, :]
    conjugate[..., _SEGMENTS:, 0] = 1 - conjugate[..., _SEGMENTS:, 0]
    return (
        np.hstack([*map(np.fliplr, runs), rest]),
        np.concatenate([cells, rows.reshape(len(patches), 2, -1)], axis=2),
    )


@kernel
def bin_powers(bins: Complexes) -> Floats:
    power = np.empty(len(bins), np.float32)
    for i in range(len(bins)):
        power[i] = _squared(bins[i])
    return power


@kernel
def describe_bands(power: Floats, floor: float, bands: Floats) -> Floats:
    """Each band's spectrum from close by, the lines in it, and its surroundings."""
    total = _running_total(power)
    features = np.empty((len(bands), BAND_FEATURES), np.float32)
    for index in range(len(bands)):
        low, high, contrast = bands[index]
        centre, width = (low + high) / 2, high - low
        level = (total[int(high)] - total[int(low)]) / width + floor
        row, close = features[index], _CLOSE_STEPS
        firsts, size = _steps(centre, width * _CLOSE_WIDTHS, close, len(power))
        noise_peak = 1 + np.log(size)
        for step, first in enumerate(firsts):
            mean = (total[first + size] - total[first]) / size + floor
            row[step] = _compressed(mean / level)
            peak = _highest(power[first : first + size]) + floor
            row[close + step] = _compressed(peak / mean / noise_peak)
        firsts, size = _steps(centre, width * _WIDE_WIDTHS, _WIDE_STEPS, len(power))
        for step, first in enumerate(firsts):
            mean = (total[first + size] - total[first]) / size + floor
            row[2 * close + step] = _compressed(mean / level)
        share = level * width / (total[-1] + floor * len(power))
        row[-5], row[-4] = _compressed(share), _compressed(share * len(power) / width)
        row[-3], row[-2], row[-1] = np.log(width), np.log1p(contrast), width / len(power)
    return features


@subroutine
def _steps(centre: float, span: float, count: int, bin_count: int) -> tuple[Ints, int]:
    """The first bins of even steps across `span`, and their size. Beyond an edge, it repeats."""
    size = max(1, round(span / count))
    firsts = centre + span * (np.arange(count) / count - 0.5)
    return np.clip(firsts, 0, bin_count - size).astype(np.int64), size


@subroutine
def _compressed(ratio: float) -> float:
    """A logarithm that flattens further, because the depth of a stopband says little."""
    level = np.log(np.float32(ratio))
    return float(level / np.sqrt(1 + abs(level)))


@kernel
def _summarise(
    coherence: Complexes, power: Floats, upper: Ints, lower: Ints, conjugate: bool
) -> tuple[Floats, Floats, Floats]:
    hop = coherence.shape[1]
    strips = upper + lower if conjugate else upper - lower
    cell_peaks, profiles = _profiles(coherence, power, upper, lower, strips, conjugate)
    # The ordinary plane mirrors itself about α = 0, where it is only the power spectrum.
    skipped = 0 if conjugate else hop // 2 + 2
    cell_counts = np.bincount(strips)
    features = np.empty(PATCH_FEATURES, np.float32)
    features[:_CELL_COUNT] = np.log(cell_peaks + 0.1)
    rows = features[_CELL_COUNT:].reshape(2, _SEGMENTS + _LISTED_PEAKS, 3)
    peak_bins, significance = np.empty((2, _SEGMENTS)), np.empty((2, _SEGMENTS))
    for kind in range(2):
        profile = profiles[kind, skipped:]
        places, prominence = _scan_profile(profile, rows[kind])
        peak_bins[kind] = places + skipped - hop // 2
        # A mean of n powers of noise passes r times its own mean about once in exp(n(r−1−ln r)).
        significance[kind] = prominence - 1 - np.log(prominence)
        if kind == 0:
            significance[kind] *= cell_counts[(places + skipped) // hop]
        for rank, segment in enumerate(np.argsort(-significance[kind])[:_LISTED_PEAKS]):
            listed = rows[kind, _SEGMENTS + rank]
            listed[0], listed[1] = places[segment] / len(profile), rows[kind, segment, 0]
            listed[2] = np.log1p(significance[kind, segment])
    return features, peak_bins.ravel(), significance.ravel()


@subroutine
def _profiles(
    coherence: Complexes, power: Floats, upper: Ints, lower: Ints, strips: Ints, conjugate: bool
) -> tuple[Floats, Floats]:
    """Each cell's peak, and the patch summed over f in two ways; noise reads about 1 in all.

    Summing power finds a feature whatever its phase. Summing the SCF itself gives the spectrum of
    x² or |x|², which finds weak BPSK sooner and shows whether the envelope is constant. A line
    halfway between two bins has opposite signs in them, so their difference is tried as well.
    """
    hop, strip_count = coherence.shape[1], strips.max() + 1
    on_bin = np.zeros((strip_count, hop), np.float32)
    between = np.zeros((strip_count, hop), np.float32)
    summed = np.zeros((strip_count, hop), np.complex64)
    weights = power * _CHANNEL_WEIGHTS[upper] * _CHANNEL_WEIGHTS[lower] / power.max()
    if conjugate:
        weights[upper == lower] /= 2  # every other cell stands for its mirror image too
    weights /= np.sqrt(np.bincount(strips, weights**2))[strips]
    cell_peaks, squares = np.empty(len(strips), np.float32), np.empty(hop, np.float32)
    for cell, strip in enumerate(strips):
        values, weight = coherence[cell], np.float32(weights[cell])
        on_row, between_row, summed_row = on_bin[strip], between[strip], summed[strip]
        for i in range(hop):
            squares[i] = _squared(values[i])
            on_row[i] += squares[i]
        for i in range(hop):
            summed_row[i] += values[i] * weight
        following = values[1:]
        for i in range(hop - 1):
            between_row[i] += _squared(values[i] - following[i])
        cell_peaks[cell] = _highest(squares) * hop

    profiles, half = np.empty((2, strip_count, hop), np.float32), np.float32(0.5)
    for strip, cell_count in enumerate(np.bincount(strips)):
        scale, values = np.float32(hop / cell_count), summed[strip]
        for i in range(hop):
            profiles[0, strip, i] = max(on_bin[strip, i], between[strip, i] * half) * scale
        for i in range(hop):
            halfway = _squared(values[i] - values[min(i + 1, hop - 1)]) * half
            profiles[1, strip, i] = max(_squared(values[i]), halfway) * np.float32(hop)
    return cell_peaks, profiles.reshape(2, -1)


@subroutine
def _scan_profile(profile: Floats, rows: Floats) -> tuple[Ints, Floats]:
    """Write each segment's peak, mean and smeared peak; return where each peak is, and how sharp.

    A drifting carrier smears its line over many bins, which the peak of a running mean recovers.
    """
    total, count = _running_total(profile), len(profile)
    places, prominence = np.empty(_SEGMENTS, np.int64), np.empty(_SEGMENTS)
    for segment in range(_SEGMENTS):
        first, stop = segment * count // _SEGMENTS, (segment + 1) * count // _SEGMENTS
        peak = _highest(profile[first:stop])
        place = first
        while profile[place] < peak:
            place += 1
        smeared = 0.0
        for i in range(first, stop, 4):
            smeared = max(smeared, total[min(i + 8, count)] - total[max(i - 4, 0)])
        mean = (total[stop] - total[first]) / (stop - first)
        rows[segment] = np.log(peak + 0.1), np.log(mean + 0.1), np.log(smeared / 12 + 0.1)
        far, near = max(place - 32, 0), max(place - 2, 0)
        near_stop, far_stop = min(place + 3, count), min(place + 33, count)
        around = total[near] - total[far] + total[far_stop] - total[near_stop]
        places[segment] = place
        prominence[segment] = max(1, peak / (around / (near - far + far_stop - near_stop) + 0.01))
    return places, prominence


@subroutine
def _squared(value: np.complex64) -> np.float32:
    return value.real * value.real + value.imag * value.imag


@subroutine
def _highest(powers: Floats) -> float:
    """Positive floats sort as their bits do, and a maximum of integers vectorises."""
    bits, highest = powers.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        highest = max(highest, bits[i])
    return float(np.int32(highest).view(np.float32))


@subroutine
def _running_total(values: Floats) -> Floats:
    total, so_far = np.zeros(len(values) + 1), 0.0
    for i in range(len(values)):
        so_far += values[i]
        total[i + 1] = so_far
    return total

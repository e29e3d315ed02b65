"""A whole plane of spectral correlation, reduced for display, with its cycle-frequency profile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Bools, Floats, Ints, Samples
from bandwatch.dsp.scf import (
    PLANE_CHANNELS,
    Transform,
    correlate,
    plane_patches,
    to_full_scale,
)
from bandwatch.errors import BandwatchError

_LEAST_SAMPLES = 16 * PLANE_CHANNELS
_MOST_SAMPLES = 1 << 17
_MOST_PEAKS = 8
_PEAK_GUARD_BINS = 48  # a strong line's skirts reach this far
_PEAK_SIGNIFICANCE = 24.0  # in a million values of noise, the highest is near 14


class CyclePeak(NamedTuple):
    alpha_hz: float
    frequency_hz: float
    value: float


@dataclass(frozen=True)
class Plane:
    """Magnitudes: coherence from 0 to 1, or the SCF in full-scale power per hertz."""

    image: Floats  # [α, f], both ascending; each pixel is the highest value within it
    frequency_hz: tuple[float, float]  # the image's outer edges
    alpha_hz: tuple[float, float]
    profile: Floats  # the highest value over f, at full resolution in α
    profile_alpha_hz: Floats
    peaks: list[CyclePeak]  # the highest first; the power spectrum at α = 0 is not one
    sample_count: int  # how many samples went into it


def scf_plane(
    samples: Samples,
    sample_rate_hz: float,
    *,
    conjugate: bool = False,
    coherence: bool = False,
    rows: int = 512,
) -> Plane:
    """The plane of the first 2¹⁷ samples, in about `rows` rows. Frequencies are offsets.

    The ordinary plane is given for α ≥ 0, because it mirrors itself. For real samples the two
    planes hold the same values, and a feature at twice the carrier is in both.
    """
    if len(samples) < _LEAST_SAMPLES:
        raise BandwatchError(
            f"Spectral correlation needs {_LEAST_SAMPLES:,} samples or more, and this has "
            f"{len(samples):,}. Select a longer time."
        )
    samples, scale = to_full_scale(samples[:_MOST_SAMPLES])
    spectrum = Transform.of(samples, sample_rate_hz)
    patches = plane_patches(spectrum, conjugate)
    hop = patches[0].hop
    strip_count = 2 * PLANE_CHANNELS - 1 if conjugate else PLANE_CHANNELS
    row_starts = np.linspace(0, hop, min(hop, max(1, rows // strip_count)), False, dtype=int)
    image = np.zeros((strip_count, len(row_starts), 2 * PLANE_CHANNELS), np.float32)
    profile = np.zeros((strip_count, hop), np.float32)
    found = []  # significance, place in the profile, column

    for patch in patches:
        cells = correlate(spectrum, patch)
        upper, lower = patch.pairs + np.array([[patch.upper_bin], [patch.lower_bin]]) // hop
        strips, columns = upper - lower, upper + lower
        if conjugate:
            strips, columns = columns, strips + PLANE_CHANNELS - 1
        magnitude = np.abs(cells.coherence)
        places, significance = _sharpest(magnitude, upper == lower, conjugate)
        found.append(np.stack([significance, strips * hop + places, columns], axis=1))
        if coherence:
            np.minimum(magnitude, 1, out=magnitude)  # making up the overlap can overshoot on tones
        else:
            magnitude *= (cells.power * scale**2 / sample_rate_hz).astype(np.float32)[:, None]
        # Cells lie like the black squares of a chessboard, so each is two columns wide.
        pixels = np.maximum.reduceat(magnitude, row_starts, axis=1)
        image[strips, :, columns] = image[strips, :, columns + 1] = pixels
        for strip, values in zip(strips, magnitude, strict=True):
            np.maximum(profile[strip], values, out=profile[strip])
    if conjugate:
        image = np.maximum(image, image[..., ::-1])

    first_alpha_hz = 2 * spectrum.hz(hop // 2) if conjugate else 0
    alphas_hz = first_alpha_hz + (np.arange(profile.size) - hop // 2) * spectrum.bin_hz
    span_hz = PLANE_CHANNELS * hop * spectrum.bin_hz
    low_hz = -span_hz / 2 if conjugate else spectrum.first_hz
    column_hz = span_hz / image.shape[2]
    peaks = [
        CyclePeak(float(alphas_hz[at]), low_hz + (column + 1) * column_hz, float(profile.flat[at]))
        for at, column in _distinct_peaks(np.concatenate(found))
    ]
    return Plane(
        image.reshape(-1, image.shape[2]),
        (low_hz, low_hz + span_hz),
        (float(alphas_hz[0]) - spectrum.bin_hz / 2, float(alphas_hz[-1]) + spectrum.bin_hz / 2),
        profile.ravel(),
        alphas_hz,
        sorted(peaks, key=lambda peak: -peak.value),
        len(samples),
    )


def _sharpest(magnitude: Floats, is_diagonal: Bools, conjugate: bool) -> tuple[Ints, Floats]:
    """Where each cell peaks, and the peak's power over the mean that its median implies."""
    squares = magnitude**2
    if not conjugate:
        middle = squares.shape[1] // 2
        squares[is_diagonal, : middle + _PEAK_GUARD_BINS] = 0
    # No cell is taken to be quieter than noise, or the skirts of a lone tone would be peaks.
    noise = np.maximum(np.median(magnitude, axis=1) ** 2 / np.log(2), 1 / squares.shape[1])
    return squares.argmax(axis=1), squares.max(axis=1) / noise


def _distinct_peaks(found: Floats) -> list[tuple[int, int]]:
    significant = found[found[:, 0] > _PEAK_SIGNIFICANCE]
    peaks: list[tuple[int, int]] = []
    for _, place, column in significant[np.argsort(-significant[:, 0])].astype(int).tolist():
        if all(abs(place - other) > _PEAK_GUARD_BINS for other, _ in peaks):
            peaks.append((place, column))
            if len(peaks) == _MOST_PEAKS:
                break
    return peaks

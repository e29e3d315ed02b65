"""One window as the agent meets it: bands to choose from, and patches computed on request."""

import numpy as np

from bandwatch.arrays import Samples
from bandwatch.dsp.scf import (
    PATCH_CHANNELS,
    Patch,
    Transform,
    correlate,
    plane_value_count,
    to_full_scale,
)
from bandwatch.glimpse.bands import propose_bands
from bandwatch.glimpse.features import PatchSummary, bin_powers, describe_bands, summarise_patch

# A patch is wider than its band, because a symbol rate shows where the band's skirts overlap.
_PATCH_WIDTHS = 1.5
_LEAST_HOP = 4


class SearchWindow:
    """Bands are given by their index in `bands`. A patch is computed once, when first looked at."""

    def __init__(self, samples: Samples, sample_rate_hz: float) -> None:
        samples, peak = to_full_scale(samples)
        self.sample_count, self.is_silent = len(samples), not peak
        spectrum = Transform.of(samples, sample_rate_hz)
        self.spectrum = spectrum if np.iscomplexobj(samples) else spectrum.upper_half()
        self.power = bin_powers(self.spectrum.bins)
        bands = propose_bands(self.power, spectrum.floor)
        self.bands: list[list[float]] = bands[:, :2].tolist()  # each one's first bin and stop bin
        self.edges = bands[:, :2] / len(self.power)  # the same, as shares of the span
        self.band_features = describe_bands(self.power, spectrum.floor, bands)
        self._seen: dict[Patch, PatchSummary] = {}

    def patch(self, band: int, conjugate: bool) -> Patch:
        """The patch that holds all of a band's features in one plane."""
        low, high = self.bands[band]
        span = min(_PATCH_WIDTHS * (high - low), len(self.power))
        hop = max(_LEAST_HOP, round(span / PATCH_CHANNELS))
        first = round((low + high - (PATCH_CHANNELS - 1) * hop) / 2)
        return Patch(conjugate, first, first, hop)

    def look(self, band: int, conjugate: bool) -> PatchSummary:
        patch = self.patch(band, conjugate)
        if patch not in self._seen:
            self._seen[patch] = summarise_patch(patch, correlate(self.spectrum, patch))
        return self._seen[patch]

    def seen(self, band: int, conjugate: bool) -> PatchSummary | None:
        return self._seen.get(self.patch(band, conjugate))

    def plane_share(self, band: int) -> float:
        """The values in one of a band's patches, as a share of those in both whole planes."""
        return self.patch(band, False).value_count / plane_value_count(len(self.power))

    def box_hz(self, band: int, conjugate: bool) -> tuple[tuple[float, float], tuple[float, float]]:
        """The ranges of f and of α that a band's patch reaches over."""
        patch = self.patch(band, conjugate)
        low_hz = self.spectrum.hz(patch.lower_bin - patch.hop / 2)
        span_hz = PATCH_CHANNELS * patch.hop * self.spectrum.bin_hz
        if conjugate:
            return (-span_hz / 2, span_hz / 2), (2 * low_hz, 2 * (low_hz + span_hz))
        return (low_hz, low_hz + span_hz), (0.0, span_hz)

    def overlap(self, band: int, other: int) -> float:
        """The share of two bands' joint span that both cover; negative if they are apart."""
        (low, high), (other_low, other_high) = self.bands[band], self.bands[other]
        shared = min(high, other_high) - max(low, other_low)
        return shared / (max(high, other_high) - min(low, other_low))

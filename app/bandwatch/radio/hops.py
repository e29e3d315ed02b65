"""Planning a sweep: which hops cover the ranges, and where each is tuned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from bandwatch.dsp.bands import Band
from bandwatch.dsp.hop import HopAnalyser
from bandwatch.errors import RadioError
from bandwatch.sources.grid import MAX_BINS, Grid
from bandwatch.units import format_hz, parse_range_hz

DETECTORS = ("mean", "peak")
LEAST_SWEEP_S = 0.05
MAX_HOPS = 20_000

_USUAL_RBWS_HZ, _USUAL_BINS = (100, 300, 1e3, 3e3, 10e3, 30e3, 100e3), 20_000
_LOWEST_STOP_HZ = 10e3
_LEAST_HOP_BINS, _LONGEST_WINDOW = 4, 1 << 18
_FFTS, _LEAST_FFTS, _LONG_DWELL_S = 16, 4, 0.05
_LEAST_DWELL_S, _MOST_DWELL_SAMPLES = 0.001, 1 << 16
_OFF_CENTRE_BINS = 0.37  # where few channels lie, so that few carriers meet the DC offset


@dataclass(frozen=True)
class SweepRequest:
    ranges_hz: Sequence[Band]
    rbw_hz: float | None = None  # None chooses one for the span
    detector: str = "mean"

    @classmethod
    def like(cls, grid: Grid) -> Self:
        return cls(grid.ranges_hz, grid.bin_hz, grid.detector)


@dataclass(frozen=True)
class SweepPlan:
    grid: Grid
    analyser: HopAnalyser
    centers_hz: tuple[float, ...]  # of each hop
    usable_hz: float  # of the radio's rate
    dwell_samples: int

    @property
    def dwell_s(self) -> float:
        return self.dwell_samples / self.analyser.sample_rate_hz


def parse_ranges(text: str) -> list[Band]:
    """Such as `400M-470M, 863M-870M`."""
    ranges_hz = []
    for part in text.replace(";", ",").replace(" to ", "-").replace(":", "-").split(","):
        if len(edges := part.split("-")) != 2:
            raise RadioError(f"'{part.strip()}' is not a range. Write it like 400M-470M.")
        ranges_hz.append(parse_range_hz(*edges))
    return ranges_hz


def plan_sweep(request: SweepRequest, sample_rate_hz: float, usable_share: float) -> SweepPlan:
    """A bin is one RBW wide. The hops of a range are all of about one size."""
    ranges_hz, usable_hz = checked_ranges(request), usable_share * sample_rate_hz
    rbw_hz = request.rbw_hz or _usual_rbw_hz(ranges_hz, usable_hz)
    analyser = HopAnalyser(sample_rate_hz, rbw_hz, request.detector == "peak")
    most_bins, low_hz = int(usable_hz / rbw_hz) - 1, ranges_hz[0][0]
    if most_bins < _LEAST_HOP_BINS or analyser.window_samples > _LONGEST_WINDOW:
        least, most = 2.1 * sample_rate_hz / _LONGEST_WINDOW, usable_hz / (_LEAST_HOP_BINS + 1)
        raise RadioError(
            f"At this rate the RBW can be from {format_hz(least, digits=2)} to "
            f"{format_hz(most, digits=2)}. Choose one of those."
        )
    hops = list[tuple[int, int]]()
    for edges_hz in ranges_hz:
        first, stop = (round((hz - low_hz) / rbw_hz, 2) for hz in edges_hz)
        first = max(math.floor(first), hops[-1][1] if hops else 0)
        bins = max(math.ceil(stop) - first, 2)
        count = -(-bins // most_bins)
        if first + bins > MAX_BINS or len(hops) + count > MAX_HOPS:
            raise RadioError(
                f"A sweep can span {MAX_BINS:,} bins, in {MAX_HOPS:,} hops. Choose a wider RBW, a "
                "higher rate or a narrower band."
            )
        hops += pairwise(first + bins * hop // count for hop in range(count + 1))
    finer_bins = round(rbw_hz / float(np.diff(analyser.offsets_hz[:2])[0]), 3)
    grid = Grid(low_hz, rbw_hz, rbw_hz, tuple(hops), request.detector, finer_bins)
    centers_hz = tuple(
        float(round(low_hz + ((first + stop) // 2 + _OFF_CENTRE_BINS) * rbw_hz))
        for first, stop in hops
    )
    return SweepPlan(grid, analyser, centers_hz, usable_hz, _dwell_samples(analyser, len(hops)))


def checked_ranges(request: SweepRequest) -> list[Band]:
    """In order, with those that overlap joined."""
    if request.detector not in DETECTORS:
        raise RadioError(f"The detector is {' or '.join(DETECTORS)}. Choose one.")
    if request.rbw_hz is not None and not 1 <= request.rbw_hz < 1e9:
        raise RadioError("The RBW must be 1 Hz or more. Write it like 10k.")
    if not request.ranges_hz or not all(0 <= low < high < 1e12 for low, high in request.ranges_hz):
        raise RadioError("A sweep needs a start that is under its stop, such as 400M and 470M.")
    if (stop_hz := min(high for _, high in request.ranges_hz)) < _LOWEST_STOP_HZ:
        raise RadioError(
            f"A sweep cannot stop at {stop_hz:g} Hz. For megahertz, write {stop_hz:g}M."
        )
    joined = list[Band]()
    for low_hz, high_hz in sorted(request.ranges_hz):
        if joined and low_hz <= joined[-1][1]:
            low_hz, high_hz = joined[-1][0], max(high_hz, joined.pop()[1])
        joined.append((low_hz, high_hz))
    return joined


def _usual_rbw_hz(ranges_hz: list[Band], usable_hz: float) -> float:
    span_hz = sum(high - low for low, high in ranges_hz)
    fitting = (hz for hz in _USUAL_RBWS_HZ if span_hz / hz <= _USUAL_BINS)
    return min(next(fitting, _USUAL_RBWS_HZ[-1]), usable_hz / 16)


def _dwell_samples(analyser: HopAnalyser, hop_count: int) -> int:
    """Fewer FFTs where each is long; more where the sweep would be needlessly quick."""
    rate_hz = analyser.sample_rate_hz
    usual = min(analyser.samples_for(_FFTS), round(_LONG_DWELL_S * rate_hz))
    spare_s = max(_LEAST_DWELL_S, LEAST_SWEEP_S / hop_count / 2)
    spare = min(round(spare_s * rate_hz), _MOST_DWELL_SAMPLES)
    return max(analyser.samples_for(_LEAST_FFTS), usual, spare)

"""Where the strongest signal of a stretch lies, or the one at a frequency.

A spectrum cannot say whether two peaks are FSK's tones or two stations. So there may be several
outlines, the widest first, and the first that can be named as one signal is the answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Bools, Floats, Samples, runs
from bandwatch.dsp.bands import Band, hull, overlap, width
from bandwatch.dsp.block import Block
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import spectrogram

_FLOOR_QUANTILE = 0.3
_LEAST_RISE, _RISE_DEVIATIONS = 1.5, 4.5  # over the floor, as a ratio and in the noise's scatter
_BURST_RISE = 5.0  # of one cell over its bin's usual power
_DUTY_EXPONENT = 0.7  # so that a brief burst outranks a weak spur, and a click outranks nothing
_DC_WEIGHT = 0.02  # a line at the very centre is most often the receiver's own
_PEER_STRENGTHS, _MOST_PEERS = (0.002, 5), 40
_APART = 2.5  # a gap this many times any within a group ends that group
_VALLEY = 0.01  # of a peak, under which two neighbours are tried apart
_OUTSIDE_SHARE = 0.001  # of the power, on each side
_OUTSHONE_SHARE = 0.75  # of all power, under which what lies behind may be a signal too
_NEAR_SHARE = 0.02  # of the span, which is the reach of a frequency that the user gave


@dataclass(frozen=True)
class Outline:
    band_hz: Band
    powers: Floats  # in that band, at even steps through the stretch
    step_samples: float
    lines_hz: list[float]  # the centres of all that stands out in the span
    context: Floats  # what lies around it, by which a fragment of a signal can be known
    is_at_dc: bool  # whether its peak is where the receiver was tuned
    is_backdrop: bool = False  # all of the span, behind something narrower


class _Part(NamedTuple):
    bins: tuple[int, int]
    strength: float


class _Spectrum(NamedTuple):
    """The mean of some rows, and the runs of bins that stand out of its floor."""

    power: Floats
    excess: Floats
    parts: list[_Part]
    duty: float


def outlines(
    samples: Samples, sample_rate_hz: float, at_hz: float | None = None, dc_hz: float = 0.0
) -> list[Outline]:
    """Frequencies are offsets. `dc_hz` is where the receiver was tuned, and has its own spike."""
    is_complex = np.iscomplexobj(samples)
    size = int(np.clip(2 ** round(np.log2(3 * np.sqrt(len(samples)))), 32, 8_192))
    resolution, row_count = Resolution(size), max(1, 2 * len(samples) // size - 1)
    rows = spectrogram(Block.of(samples), resolution, row_count, 1).mean
    offsets_hz, bin_hz = resolution.offsets_hz(sample_rate_hz, is_complex), sample_rate_hz / size
    everything = (0, len(offsets_hz))
    dc_bin = round((dc_hz - offsets_hz[0]) / bin_hz)
    at_bin = None if at_hz is None else (at_hz - offsets_hz[0]) / bin_hz + 0.5
    reach = max(4, _NEAR_SHARE * len(offsets_hz))
    near = everything if at_bin is None else (max(0, int(at_bin - reach)), int(at_bin + reach))

    def rank(pair: tuple[_Spectrum, _Part]) -> float:
        spectrum, part = pair
        strength: float = part.strength * spectrum.duty**_DUTY_EXPONENT
        if at_bin is None:
            return strength
        beyond = max(0, -overlap(part.bins, (at_bin, at_bin)))
        return float(np.log(strength) - 8 * np.log1p(beyond / (2 + width(part.bins))))

    def outline(bins: tuple[int, int], spectrum: _Spectrum, is_backdrop: bool = False) -> Outline:
        low_hz, high_hz = (offsets_hz[0] + (edge - 0.5) * bin_hz for edge in bins)
        powers = rows[:, slice(*bins)].sum(axis=1)
        held = (slice(*part.bins) for part in spectrum.parts)
        step, context = len(samples) / (row_count + 1), _context(spectrum, bins, dc_bin)
        is_at_dc = abs(bins[0] + int(spectrum.power[slice(*bins)].argmax()) - dc_bin) < 1
        lines_hz = [float(np.average(offsets_hz[at], weights=spectrum.power[at])) for at in held]
        return Outline((low_hz, high_hz), powers, step, lines_hz, context, is_at_dc, is_backdrop)

    steady = _spectrum(rows, np.ones(len(rows), bool), dc_bin)
    is_burst = _burst_rows(rows[:, slice(*near)])
    spectra = [steady, *([_spectrum(rows, is_burst, dc_bin)] if 0 < is_burst.mean() < 1 else [])]
    if len(spectra) > 1:
        spectra += _whole_span(spectra[1], rows.mean(axis=0, where=~is_burst[:, None]))
    found = [(spectrum, part) for spectrum in spectra for part in spectrum.parts]
    chosen = max(found, key=rank, default=None)
    groups = _groups(*chosen, dc_bin) if chosen else []
    groups = [bins for bins in groups if overlap(bins, near) > 0]
    if not chosen or not groups:
        return [outline(near if at_bin is not None else _live_bins(steady.power), steady)]
    spectrum, live = chosen[0], _live_bins(steady.power)
    share = spectrum.excess[slice(*groups[0])].sum() / spectrum.power.sum()
    is_outshone = share < _OUTSHONE_SHARE and width(groups[0]) < width(live) / 2 and at_bin is None
    backdrop = [outline(live, steady, is_backdrop=True)] if is_outshone else []
    return backdrop + [outline(bins, spectrum) for bins in groups]


def occupied_bins(power: Floats, outside_share: float) -> tuple[int, int]:
    """The run of bins that leaves out this share of the power on each side."""
    total = np.cumsum(power, dtype=float)
    low, high = np.searchsorted(total, total[-1] * np.array([outside_share, 1 - outside_share]))
    return int(low), int(high) + 1


def _live_bins(power: Floats) -> tuple[int, int]:
    """What the receiver's filter lets through, whatever lines stand on it."""
    return occupied_bins(np.minimum(power, np.quantile(power, 0.9)), 0.01)


def _burst_rows(rows: Floats) -> Bools:
    """Those in which the strongest of what comes and goes is on the air."""
    usual = np.median(rows[:: len(rows) // 128 + 1], axis=0)
    unusual = np.maximum(rows - _BURST_RISE * usual, 0).sum(axis=1)
    middle = np.median(unusual)
    unusual = np.maximum(unusual - middle - 6 * np.median(np.abs(unusual - middle)), 0)
    ranked = np.sort(unusual)
    level = ranked[min(np.searchsorted(np.cumsum(ranked), ranked.sum() / 2), len(ranked) - 1)]
    return np.asarray(unusual > level / 3)


def _spectrum(rows: Floats, is_chosen: Bools, dc_bin: int) -> _Spectrum:
    count = int(is_chosen.sum())
    power = rows.mean(axis=0, where=is_chosen[:, None], dtype=float) + 1e-30
    floor = np.full(len(power), np.quantile(power, _FLOOR_QUANTILE))
    if count < len(rows) - 2:
        floor = np.maximum(floor, rows.mean(axis=0, where=~is_chosen[:, None]))
    is_risen = np.zeros(len(power), bool)
    for smoothing in (1, 5, 25):
        scatter = (0.7 * count * (smoothing + 1) / 2) ** -0.5
        ratio = scipy.ndimage.uniform_filter1d(
            np.minimum(power / floor, 2 + 16 / smoothing), smoothing
        )
        is_risen |= ratio > max(_LEAST_RISE, (1 + _RISE_DEVIATIONS * scatter / 3) ** 3)
    excess = np.maximum(power - floor, 0) * is_risen
    return _Spectrum(power, excess, _parts(excess, is_risen, dc_bin), count / len(rows))


def _whole_span(burst: _Spectrum, between: Floats) -> list[_Spectrum]:
    """If the floor itself rises with the bursts, as it does for sparks."""
    during, before = (np.quantile(each, _FLOOR_QUANTILE) for each in (burst.power, between))
    if during < _BURST_RISE * before:
        return []
    part = _Part(_live_bins(burst.power), float(during - before) * len(between))
    return [_Spectrum(burst.power, np.maximum(burst.power - between, 0), [part], burst.duty)]


def _parts(excess: Floats, is_risen: Bools, dc_bin: int) -> list[_Part]:
    parts = []
    for low, high in runs(is_risen).tolist():
        if strength := float(excess[low:high].sum()):
            first, stop = occupied_bins(excess[low:high], _OUTSIDE_SHARE)
            at_dc = _at_dc(excess, (low, high), dc_bin)
            parts.append(_Part((low + first, low + stop), strength - (1 - _DC_WEIGHT) * at_dc))
    return parts


def _at_dc(excess: Floats, bins: tuple[int, int], dc_bin: int) -> float:
    return float(excess[slice(*np.clip((dc_bin - 1, dc_bin + 2), *bins))].sum())


def _groups(spectrum: _Spectrum, main: _Part, dc_bin: int) -> list[tuple[int, int]]:
    """`main` and its neighbours out to each clear gap, the widest first; then its own peak."""
    least, most = _PEER_STRENGTHS
    peers = [p for p in spectrum.parts if p != main and least < p.strength / main.strength < most]
    peers = sorted(peers, key=lambda part: -part.strength)[:_MOST_PEERS]
    groups, bins, widest_gap = [], main.bins, 0.0
    while peers:
        nearest = max(peers, key=lambda part: overlap(part.bins, bins))
        gap = -overlap(nearest.bins, bins)
        if gap > max(_APART * widest_gap, width(bins) / 4):
            groups.append(bins)
        peers.remove(nearest)
        low, high = hull(bins, nearest.bins)
        bins, widest_gap = (int(low), int(high)), max(widest_gap, gap)
    groups = [*groups, bins][:3]
    within = np.zeros_like(spectrum.excess)
    within[slice(*groups[0])] = spectrum.excess[slice(*groups[0])]
    smooth = scipy.ndimage.uniform_filter1d(within, 3)
    peaks = _parts(within, smooth > _VALLEY * smooth.max(), dc_bin)
    peak = max(peaks, key=lambda part: part.strength)
    is_distinct = width(peak.bins) < width(groups[0]) * 0.6
    return groups[::-1] + [peak.bins] * is_distinct


def _context(spectrum: _Spectrum, bins: tuple[int, int], dc_bin: int) -> Floats:
    low, high = bins
    size, power, excess = high - low, spectrum.power, spectrum.excess
    own = power[low:high].sum()

    def beside(widths: int) -> float:
        reach = widths * size
        return float(excess[max(0, low - reach) : low].sum() + excess[high : high + reach].sum())

    shares = [beside(1), beside(4), beside(len(power)), excess[low:high].sum()]
    shares.append(_at_dc(excess, bins, dc_bin))
    others = [np.log(min(size, 32)), min(size / len(power), 0.6), own / power.sum()]
    return np.array([*np.log(np.array(shares) / own + 1e-3), *others], np.float32)

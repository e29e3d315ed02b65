"""The strong signals in a frame, each traced with all that it can be blamed for.

A detector marks what looks new, which is often a signal's skirts, clicks, image or clipping
products and not the signal itself. Each transmission therefore has a footprint: the most power
that it can account for in every row and bin.
"""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.features.excess import median_spectrum, pedestal, plateau
from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import run_around
from bandwatch.anomaly.features.products import harmonics, offsets_of, replicas
from bandwatch.anomaly.features.shapes import Spectrogram
from bandwatch.arrays import Bools, Floats, dilated, quantile
from bandwatch.dsp.bands import overlap, width
from bandwatch.dsp.converter import DISTORTING_SHARE
from bandwatch.dsp.kernel import kernel

NOISE_TOP = 6  # times the floor: what noise averaged over nine bins and rows does not reach

STRONG_SIGNAL = 20  # times the floor, from which a signal's outline is plain
_MOST_TRANSMISSIONS = 6
_WIDE_BINS = 32
_ROW_NOISE_TOP = 16  # what noise does not reach in one row, over the root of the number of bins
_VALLEY = 1 / 20  # of a signal's height
_ON_SHARE = 1 / 6  # of its usual power, from which it is on
_LEAST_ROWS = 8  # to compare a signal's on and off spectra, or two envelopes
_BACKGROUND_ROWS = 32  # at most: more cost time and add little
_KEYED_EDGES, _IN_STEP = 6, 0.5  # edges that make it keyed, and the correlation of what follows it
_TOLERANCE = 4  # over the mean of a by-product, which single rows scatter around
_SIDEBAND_REACH = 1 / 24  # of the band; beyond it, sidebands fall with the square of the offset
_CLICK = 0.4  # switching leaks 1/pi^2 of a signal's power one bin away, for each edge in an FFT
_IMAGE = 1 / 200  # of the signal: a receiver rejects its image by 23 dB or more
_IMAGE_SPREAD = 10  # over what the frame's samples show, since it varies across the band
_COPIED_LINE_BINS = 6  # of the site's steady carriers, whose clipping products are allowed for
_TONE_RATIO = 16  # between the powers of one transmitter's tones, at most
_KEYED_SWING = 0.35  # of its mean: more than one signal moves another by, in a clipping receiver
_LEVEL_TONE_RATIO = 3  # tones that swing less must be this level, and so must slow ones
_MANY_TONES_SWING = 1.1  # each of more than two is off for most of the time
_TOGETHER_SHARE = 0.6  # of the time from the first of them to the last
# The correlation of two such tones, of two among more, and of ones so slow that each is on for only
# part of the frame; and how sure it must be.
_ALTERNATING, _AMONG_MANY, _TAKING_TURNS, _CHANCE_SIGMAS = -0.4, -0.22, -0.85, 2.5


@dataclass(frozen=True, eq=False)
class Transmission:
    rows: slice
    bins: slice
    is_on: Bools  # (ROWS,)
    envelope: Floats  # (ROWS,) power in its bins, over the floor's in one
    footprint: Spectrogram  # as power over the floor
    tones: tuple[slice, ...]  # the bins of each of its parts

    @cached_property
    def power(self) -> float:
        return float(self.envelope[self.is_on].mean())

    @property
    def is_wide(self) -> bool:
        return all(tone.stop - tone.start >= _WIDE_BINS for tone in self.tones)

    def lies_on(self, other: Transmission) -> bool:
        own, wider = ((each.bins.start, each.bins.stop) for each in (self, other))
        return other.is_wide and overlap(own, wider) > 0 and 3 * width(own) < width(wider)

    def alternates_with(self, other: Transmission, is_clipped: bool) -> bool:
        """The tones of FSK share one transmitter's power: each rises as the other falls."""
        hull, (weaker, stronger) = _hull(self.rows, other.rows), sorted((self.power, other.power))
        rows, count = slice(hull.start + 1, hull.stop - 1), hull.stop - hull.start - 2
        if count < _LEAST_ROWS or stronger > _TONE_RATIO * weaker:
            return False
        swing = min(
            each[rows].std() / each[rows].mean() for each in (self.envelope, other.envelope)
        )
        is_level = stronger <= _LEVEL_TONE_RATIO * weaker
        if is_clipped and swing < _KEYED_SWING and not is_level:
            return False
        shared = overlap((self.rows.start, self.rows.stop), (other.rows.start, other.rows.stop))
        if shared < _TOGETHER_SHARE * count:
            limit = _TAKING_TURNS if is_level else -1
        else:
            limit = _AMONG_MANY if is_level and swing > _MANY_TONES_SWING else _ALTERNATING
        correlation = _correlations(other.envelope[rows, None], self.envelope[rows])[0]
        return bool(correlation < min(limit, -_CHANCE_SIGMAS / np.sqrt(count)))

    def joined(self, other: Transmission) -> Transmission:
        return Transmission(
            _hull(self.rows, other.rows),
            _hull(self.bins, other.bins),
            self.is_on | other.is_on,
            self.envelope + other.envelope,
            self.footprint + other.footprint,
            self.tones + other.tones,
        )


def find_transmissions(meter: FrameMeter) -> list[Transmission]:
    """Strongest first. What one accounts for is struck out before the next is looked for."""
    if meter.smooth_excess.max() < STRONG_SIGNAL:
        return []
    left, peaks = meter.excess.copy(), meter.smooth_excess.copy()
    found, in_channel = list[Transmission](), cache(partial(_in_channel, meter))
    for attempt in range(_MOST_TRANSMISSIONS):
        row, centre = divmod(int(peaks.argmax()), peaks.shape[1])
        if peaks[row, centre] < STRONG_SIGNAL:
            break
        signal = _trace(meter, left, row, centre, found, is_first=not attempt)
        is_real = left[signal.is_on, signal.bins].mean() > STRONG_SIGNAL / 2
        _strike_out(signal.footprint, left, peaks)
        seed = np.s_[max(0, row - 1) : row + 2, max(0, centre - 1) : centre + 2]
        left[seed] = peaks[seed] = 0
        # Overload makes any two signals alternate, and those in the site's channels are two.
        partners = (
            each
            for each in found
            if not (in_channel(signal) or in_channel(each))
            and each.alternates_with(signal, bool(meter.rails.any()))
        )
        if partner := next(partners, None):
            found[found.index(partner)] = partner.joined(signal)
        elif is_real:
            found.append(signal)
    return [signal for signal in found if not _is_part_of_sweep(meter.excess, signal)]


@kernel
def _strike_out(footprint: Spectrogram, left: Spectrogram, peaks: Spectrogram) -> None:
    """`peaks` is smoothed, which spreads a signal by a row."""
    for row in range(ROWS):
        above, below = footprint[max(0, row - 1)], footprint[min(ROWS - 1, row + 1)]
        own, rest, smooth = footprint[row], left[row], peaks[row]
        for place in range(len(own)):
            most = max(above[place], own[place], below[place])
            is_kept = smooth[place] > most + np.float32(NOISE_TOP) * np.float32(most > 1)
            rest[place] *= np.float32(is_kept)
            smooth[place] *= np.float32(is_kept)


def _in_channel(meter: FrameMeter, signal: Transmission) -> bool:
    return meter.normal_floor.is_channel(meter.columns(signal.bins, 0))


def _trace(
    meter: FrameMeter,
    left: Spectrogram,
    row: int,
    centre: int,
    stronger: list[Transmission],
    *,
    is_first: bool,
) -> Transmission:
    """From one strong cell, find the signal's rows and its bins, each from the other in turn."""
    bins = _unbroken(left[max(0, row - 3) : row + 4].mean(axis=0), centre, 3)
    for _ in range(2):
        is_on, _ = _presence(left, bins, row)
        # The median passes over a neighbour that is on for less of the time.
        heard = meter.median_excess(np.flatnonzero(is_on))
        spectrum = heard - _background(meter, is_on)
        own = heard if is_first else median_spectrum(left[is_on])
        top = bins.start + int(own[bins].argmax())
        # A stronger signal that lies on it neither ends its band nor sets its height, and one
        # beyond a valley is no part of it.
        joined = run_around(spectrum > _VALLEY * own[top], top)
        heights = np.minimum(spectrum, own)
        heights[joined] = np.minimum(spectrum[joined], own[top])
        bins = _unbroken(heights, top)
    is_on, rows = _presence(left, bins, row)
    envelope = np.maximum(1, meter.excess[:, bins].sum(axis=1))
    footprint = _footprint(meter, bins, rows, is_on, envelope, stronger)
    return Transmission(rows, bins, is_on, envelope, footprint, (bins,))


def _unbroken(heights: Floats, centre: int, span: int = 1) -> slice:
    """A plateau reaches over a gap to anything wider than the gap, which is another signal."""
    bins = plateau(heights, centre, span)
    is_low = heights[bins] < _VALLEY * heights[centre]
    if not (is_low.any() and bins.start <= centre < bins.stop):
        return bins
    if not (is_gap := ndimage.minimum_filter1d(is_low, _WIDE_BINS // 2)).any():
        return bins
    near, own = run_around(~is_gap, centre - bins.start), np.zeros_like(heights)
    own[bins][near] = heights[bins][near]
    return plateau(own, centre, span)


def _presence(excess: Spectrogram, bins: slice, row: int) -> tuple[Bools, slice]:
    """The rows in which the signal that is at `row` is on, and those from its first to its last."""
    is_on, first, stop = _on_rows(excess, bins.start, bins.stop, row)
    return is_on, slice(first, stop)


@kernel
def _on_rows(excess: Spectrogram, low: int, high: int, row: int) -> tuple[Bools, int, int]:
    def means(first: int, stop: int) -> Floats:
        """(ROWS,) of these bins, or infinity if there are none."""
        found = np.empty(ROWS)
        for each in range(ROWS):
            band, total = excess[each][max(0, first) : max(0, stop)], np.float32(0)
            for place in range(len(band)):
                total += band[place]
            found[each] = total / len(band) if len(band) else np.inf
        return found

    count, near = max(3, high - low), slice(max(0, row - 1), row + 2)
    around = np.minimum(means(low - 3 * count, low - count), means(high + count, high + 3 * count))
    inside, around = means(low, high), np.where(around < np.inf, around, 0.0)
    # Something wider that crosses it is as strong beside its band as in it.
    own = np.where(inside > 2 * around, inside - around, 0.0)
    usual = float(np.median(own[own >= _ON_SHARE * own[near].max()]))
    is_on = own >= min(max(_ROW_NOISE_TOP / np.sqrt(count), _ON_SHARE * usual), usual / 2)
    is_on[row] |= not is_on[near].any()
    is_hidden = ~is_on & (around > usual / 2)
    first, last = int(is_on.argmax()), ROWS - 1 - int(is_on[::-1].argmax())
    # A row whose middle is beyond the signal's end still holds some.
    if last - first >= _LEAST_ROWS:
        first, last = first + int(own[first] < usual / 4), last - int(own[last] < usual / 4)
    is_on[:first] = is_on[last + 1 :] = False
    # Hidden from there to the frame's edge, it is taken to have gone on.
    first = 0 if is_hidden[:first].all() else first
    return is_on, first, ROWS if is_hidden[last + 1 :].all() else last + 1


def _background(meter: FrameMeter, is_on: Bools) -> Floats | float:
    """(bins,): what is there while the signal is off, if it ever is."""
    off = np.flatnonzero(~dilated(is_on))
    if len(off) < _LEAST_ROWS:
        return 0
    return np.maximum(0, meter.median_excess(off[:: -(-len(off) // _BACKGROUND_ROWS)]))


def _footprint(
    meter: FrameMeter,
    bins: slice,
    rows: slice,
    is_on: Bools,
    envelope: Floats,
    stronger: list[Transmission],
) -> Spectrogram:
    excess, count = meter.excess, meter.excess.shape[1]
    spectrum = excess[is_on].mean(axis=0)
    # Of a wide signal, the highest bin may be that of another on top of it.
    peak = quantile(spectrum[bins], 1 if bins.stop - bins.start < _WIDE_BINS else 0.75)
    power = envelope[is_on].mean()
    added = ndimage.maximum_filter1d(spectrum - _background(meter, is_on), 5)
    places, twice_centre = np.arange(count), bins.start + bins.stop - 1
    offsets = np.abs((places - twice_centre / 2 + count / 2) % count - count / 2) + 0.5

    # Modulation puts the same sidebands on either side.
    reach = max(bins.stop - bins.start, _SIDEBAND_REACH * count)
    sidebands = _TOLERANCE * np.minimum(added, added[(twice_centre - places) % count])
    if not meter.rails.any() and pedestal(added, bins):
        sidebands[:] = 0
    # Clipping mirrors every other signal about this one, and such a pair is no pair of sidebands.
    share = float(np.max(meter.rails[is_on]))
    fall = 4 if share > DISTORTING_SHARE and is_on.all() else 2
    shape = np.minimum(sidebands, peak / 2 * np.minimum(1, (reach / offsets) ** fall))
    edges = np.diff(is_on, prepend=is_on[0])
    if edges.sum() >= _KEYED_EDGES:
        nearby = ndimage.uniform_filter1d(excess[rows], 3, axis=1)
        follows = _correlations(nearby, envelope[rows]) > _IN_STEP
        shape = np.maximum(shape, _TOLERANCE * added * ndimage.maximum_filter1d(follows, 5))
    own = np.zeros(count)
    own[max(0, bins.start - 2) : bins.stop + 2] = peak
    if meter.geometry.is_complex and spectrum[-places[bins]].max() > 1:
        shape = np.maximum(shape, min(_IMAGE, _IMAGE_SPREAD * meter.image_ratio) * own[-places])
    shape = np.maximum(shape, _TOLERANCE * own)

    is_heard = envelope > STRONG_SIGNAL / 2 * (bins.stop - bins.start)
    presence = np.zeros(ROWS)
    presence[rows] = np.maximum(is_on, is_heard * envelope / power)[rows]
    presence = ndimage.maximum_filter1d(presence, 3)
    edges[[0, -1]] |= edges.sum() >= _KEYED_EDGES  # it may switch just beyond the frame
    clicks = ndimage.maximum_filter1d(edges, 5) * _CLICK * power
    parts = [(presence, shape), (clicks, offsets**-2.0)]
    rails = presence * ndimage.maximum_filter1d(meter.rails, 3)
    if share:
        louder = next((each for each in stronger if np.any(each.is_on & is_on)), None)
        products = _products(meter, spectrum, bins, louder, share, peak)
        parts.append((rails / share, products))
    times, shapes = (np.asarray(each, np.float32) for each in zip(*parts, strict=True))
    return np.asarray(times.T @ shapes)


def _products(
    meter: FrameMeter,
    spectrum: Floats,
    bins: slice,
    louder: Transmission | None,
    share: float,
    peak: float,
) -> Floats:
    """(bins,) over the floor. The loudest signal does the clipping, and copies the rest about."""
    geometry, own = meter.geometry, offsets_of(meter.geometry, spectrum, bins)
    if louder:
        return peak * replicas(geometry, own, offsets_of(geometry, spectrum, louder.bins), share)
    products, heights = peak * harmonics(geometry, own, share), 1 / meter.normal_floor.broad_share
    for line in np.argsort(-heights)[:_COPIED_LINE_BINS].tolist():
        if heights[line] > NOISE_TOP:
            place = np.array([line - geometry.bins // 2])
            products = np.maximum(products, heights[line] * replicas(geometry, place, own, share))
    return products


def _is_part_of_sweep(excess: Spectrogram, signal: Transmission) -> bool:
    """Whether it comes in from beside its band and goes out again, as far as the frame shows."""
    rows, bins = signal.rows, signal.bins
    count = bins.stop - bins.start
    ends = [slice(max(0, rows.start - 2), rows.start), slice(rows.stop, min(ROWS, rows.stop + 2))]
    beside = excess[:, max(0, bins.start - 2 * count) : bins.stop + 2 * count]
    goes_on = [
        beside[end].sum(axis=1).min() > signal.power / 3 for end in ends if end.stop > end.start
    ]
    return bool(goes_on) and all(goes_on)


def _correlations(columns: Floats, envelope: Floats) -> Floats:
    """Of each column of (rows, n) with a (rows,) envelope."""
    columns, envelope = columns - columns.mean(axis=0), envelope - envelope.mean()
    scale = np.linalg.norm(columns, axis=0) * np.linalg.norm(envelope)
    return np.asarray(envelope @ columns / np.maximum(scale, 1e-30))


def _hull(one: slice, other: slice) -> slice:
    return slice(min(one.start, other.start), max(one.stop, other.stop))

"""Where there is something to look at: bands that stand out of the power spectrum.

The power spectrum is the line α = 0 of the ordinary plane, and comes free with the transform.
Bands may nest, as a carrier does in its sidebands; the agent learns which deserve a glimpse.
"""

import numpy as np

from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.kernel import kernel
from bandwatch.glimpse.subroutine import subroutine

BAND_COUNT = 13

_MOST_POOLS = 1024
_LEAST_POOL_BINS = 4
_WIDTH_STEP = 1.22
_SAME_BAND_OVERLAP = 0.55
_OUTSIDE_SHARE = 0.015  # of the power, on each side of the occupied band
_LOBE_SHARE = 0.8  # of the power, where a square pulse's main lobe holds 0.9
_SURE_CONTRAST = 10.0  # standard deviations


@kernel
def propose_bands(power: Floats, floor: float) -> Floats:
    """Rows of first bin, stop bin and contrast, the plainest first.

    The last row, and any spare one, is the occupied band of the whole window. That outlines a
    signal which fills the span, or one so strong that its skirts stand far out of the noise.
    """
    pool = max(_LEAST_POOL_BINS, len(power) // _MOST_POOLS)
    pooled = power[: len(power) // pool * pool].reshape(-1, pool)
    means = np.array([bins.sum() / pool + floor for bins in pooled])
    # The logarithm of a mean of n bins of noise has a variance near 1 / (n − ½).
    found = _contrasts(np.log(means) * np.sqrt(pool - 0.5))
    bands = _choose(found)
    _keep_main_lobe(means, found, bands)
    _join_twins(means, bands)
    share = np.cumsum(means) / means.sum()
    low, high = np.searchsorted(share, _OUTSIDE_SHARE), np.searchsorted(share, 1 - _OUTSIDE_SHARE)
    for unfilled in np.flatnonzero(bands[:, 1] == 0):
        bands[unfilled, 0], bands[unfilled, 1] = low, high + 1
    bands[:, :2] *= pool
    return np.asarray(bands)


@subroutine
def _contrasts(level: Floats) -> Floats:
    """Every band that stands above both its flanks, and more so than when moved a little."""
    count = len(level)
    # Beyond the span there is taken to be the quietest level within it.
    quiet = level[: count // 16 * 16].reshape(-1, 16).sum(axis=1).min() / 16
    total = np.zeros(3 * count + 1)
    total[count + 1 : 2 * count + 1] = np.cumsum(level - quiet)
    total[2 * count + 1 :] = total[2 * count]
    found, found_count = np.empty((16 * count, 3)), 0
    width = 2
    while width < count:
        stride, end = max(1, width // 8), max(1, width // 4)
        starts = np.arange(count, 2 * count - width + 1, stride)
        low, high = _at(total, starts, 0), _at(total, starts, width)
        after_low, before_high = _at(total, starts, end), _at(total, starts, width - end)
        contrast = np.zeros(len(starts) + 2)
        # A narrow flank fits between close neighbours; a wide one measures the noise better.
        for flank in (max(2, width // 2), max(1, width // 7)):
            below, above = _at(total, starts, -flank), _at(total, starts, width + flank)
            weight, best = (1 / width + 0.5 / flank) ** -0.5, contrast[1:]
            for i in range(len(starts)):
                beside = max(low[i] - below[i], above[i] - high[i]) * (1 / flank)
                inside = (high[i] - low[i]) * (1 / width)
                # A band with an empty end is only a loose outline of something narrower.
                ends = min(after_low[i] - low[i], high[i] - before_high[i]) * (1 / end)
                best[i] = max(best[i], min(inside - beside, 2.5 * (ends - beside)) * weight)
        for i in range(len(contrast) - 2):
            here = contrast[i + 1]
            if here > 1.5 and here > contrast[i] and here >= contrast[i + 2]:
                found[found_count] = float(i * stride), float(i * stride + width), here
                found_count += 1
        width = max(width + 1, round(width * _WIDTH_STEP))
    return found[:found_count]


@subroutine
def _at(total: Floats, starts: Ints, offset: int) -> Floats:
    """`total[starts + offset]` for evenly spaced starts, copied only if they are not adjacent."""
    stride = starts[1] - starts[0] if len(starts) > 1 else 1
    if stride == 1:
        return total[starts[0] + offset :]
    return total[starts[0] + offset : starts[-1] + offset + 1 : stride].copy()


@subroutine
def _choose(found: Floats) -> Floats:
    """Take bands by contrast, but let a weak signal in before a strong one's third outline."""
    chosen = np.zeros((BAND_COUNT, 3), np.float32)
    contrast = found[:, 2]
    priority = np.minimum(contrast, _SURE_CONTRAST) + np.log(contrast)
    for slot in range(BAND_COUNT - 2):
        if not len(found) or priority.max() <= 0:
            break
        chosen[slot] = found[np.argmax(priority)]
        low, high = chosen[slot, 0], chosen[slot, 1]
        for i in range(len(found)):
            shared = min(high, found[i, 1]) - max(low, found[i, 0])
            if shared > 0:
                overlap = shared / (max(high, found[i, 1]) - min(low, found[i, 0]))
                priority[i] *= 0 if overlap > _SAME_BAND_OVERLAP else 0.85 - overlap / 2
    return chosen


@subroutine
def _keep_main_lobe(power: Floats, found: Floats, bands: Floats) -> None:
    """The sidelobes of strong square pulses can take every place. The last gives way."""
    last, best, total = bands[BAND_COUNT - 3], 0.0, np.append(0.0, np.cumsum(power))
    lobe = last.copy()
    for low, high, contrast in found:
        held = total[int(high)] - total[int(low)]
        if (
            contrast > _SURE_CONTRAST
            and held > _LOBE_SHARE * total[-1]
            and held / (high - low) > best
        ):
            best = held / (high - low)
            lobe[0], lobe[1], lobe[2] = low, high, contrast
    shared = np.minimum(bands[:, 1], lobe[1]) - np.maximum(bands[:, 0], lobe[0])
    spans = np.maximum(bands[:, 1], lobe[1]) - np.minimum(bands[:, 0], lobe[0])
    if best and not (shared > _SAME_BAND_OVERLAP * spans).any():
        last[:] = lobe


@subroutine
def _join_twins(power: Floats, bands: Floats) -> None:
    """Add a band over the plainest two that are alike and apart, as wide FSK's tones are."""
    found = bands[bands[:, 2] > _SURE_CONTRAST / 2]
    widths = found[:, 1] - found[:, 0]
    powers = np.array([power[int(band[0]) : int(band[1])].sum() for band in found])
    best = 0.0
    for i in range(len(found)):
        for j in range(len(found)):
            weaker = min(powers[i], powers[j])
            alike = max(powers[i], powers[j]) < 5 * weaker and 1 / 3 < widths[i] / widths[j] < 3
            if alike and found[i, 1] <= found[j, 0] and weaker > best:
                best, contrast = weaker, min(found[i, 2], found[j, 2])
                bands[-2] = found[i, 0], found[j, 1], contrast

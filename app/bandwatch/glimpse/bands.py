"""Where there is something to look at: bands that stand out of the power spectrum.

The power spectrum is the line α = 0 of the ordinary plane, and comes free with the transform.
Bands may nest, as a carrier does in its sidebands; the agent learns which deserve a glimpse.
"""

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel

BAND_COUNT = 12

_MOST_POOLS = 1024
_LEAST_POOL_BINS = 4
_WIDTH_STEP = 1.22
_SAME_BAND_OVERLAP = 0.55
_SURE_CONTRAST = 10.0  # standard deviations


@kernel
def propose_bands(power: Floats, floor: float) -> Floats:
    """Rows of first bin, stop bin and contrast, the plainest first and the whole span last."""
    pool = max(_LEAST_POOL_BINS, len(power) // _MOST_POOLS)
    level = np.empty(len(power) // pool)
    for i in range(len(level)):
        level[i] = np.log(power[i * pool : (i + 1) * pool].sum() / pool + floor)
    # The logarithm of a mean of n bins of noise has a variance near 1 / (n − ½).
    bands = _choose(_contrasts(level * np.sqrt(pool - 0.5)))
    bands[:, :2] *= pool
    for unfilled in np.flatnonzero(bands[:, 1] == 0):
        bands[unfilled, 1] = len(power)
    return bands


@kernel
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
        stride, end = max(1, width // 10), max(1, width // 4)
        contrast = np.zeros((count - width) // stride + 3)
        # A narrow flank fits between close neighbours; a wide one measures the noise better.
        for flank in (max(2, width // 2), max(1, width // 7)):
            weight = (1 / width + 0.5 / flank) ** -0.5
            for i in range(len(contrast) - 2):
                low = count + i * stride
                high = low + width
                beside = max(total[low] - total[low - flank], total[high + flank] - total[high])
                ends = min(total[low + end] - total[low], total[high] - total[high - end])
                step = (total[high] - total[low]) * (1 / width) - beside * (1 / flank)
                # A band with an empty end is only a loose outline of something narrower.
                step = min(step, 2.5 * (ends * (1 / end) - beside * (1 / flank)))
                contrast[i + 1] = max(contrast[i + 1], step * weight)
        for i in range(len(contrast) - 2):
            here = contrast[i + 1]
            if here > 1.5 and here > contrast[i] and here >= contrast[i + 2]:
                found[found_count] = float(i * stride), float(i * stride + width), here
                found_count += 1
        width = max(width + 1, round(width * _WIDTH_STEP))
    return found[:found_count]


@kernel
def _choose(found: Floats) -> Floats:
    """Take bands by contrast, but let a weak signal in before a strong one's third outline."""
    chosen = np.zeros((BAND_COUNT, 3), np.float32)
    contrast = found[:, 2]
    priority = np.minimum(contrast, _SURE_CONTRAST) + np.log(contrast)
    for slot in range(BAND_COUNT - 1):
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

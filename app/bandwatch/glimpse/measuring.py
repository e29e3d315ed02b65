"""A found signal's carrier and symbol rate, read from what the agent has already computed."""

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel
from bandwatch.glimpse.window import SearchWindow

# Minus the logarithm of the chance that noise makes such a line at any one α.
_SIGNIFICANT = 13.0
_SIGNIFICANT_WHERE_EXPECTED = 8.0
# Symbol rates that a band can hold, in its own widths.
_PSK_RATES, _FSK_RATES = (0.3, 1.4), (0.05, 1.3)
_KEYED = ("BPSK", "QPSK", "2FSK", "4FSK", "MSK", "OOK")
_MOST_HARMONIC = 3.5  # 4FSK's outer tones are three shifts apart


def carrier_hz(window: SearchWindow, band: int, target: str) -> float:
    """Half the α of BPSK's conjugate line where that was seen, else the band's centre of power."""
    low, high = window.bands[band]
    centre = _centre_of_power(window.power, low, high)
    if target == "BPSK" and (summary := window.seen(band, True)):
        carriers = window.patch(band, True).lower_bin + summary.peak_bins / 2
        significance = summary.peak_significance * (np.abs(carriers - centre) < (high - low) / 6)
        if significance.max() > _SIGNIFICANT_WHERE_EXPECTED:
            centre = float(carriers[significance.argmax()])
    return window.spectrum.hz(centre)


def symbol_rate_hz(window: SearchWindow, band: int, target: str) -> float | None:
    """The α of the band's line in the ordinary plane, if that was seen and leaves no doubt."""
    if target not in _KEYED or (summary := window.seen(band, False)) is None:
        return None
    low, high = window.bands[band]
    is_fsk = target.endswith("FSK")
    slowest, fastest = _FSK_RATES if is_fsk else _PSK_RATES
    alphas, width = summary.peak_bins, high - low
    plausible = (alphas > slowest * width) & (alphas < fastest * width)
    significance = summary.peak_significance * plausible
    strongest = significance.max()
    if strongest < _SIGNIFICANT:
        return None
    plain = alphas[significance > strongest / 2]
    if not is_fsk:
        # A repeated word adds lines below the symbol rate, and PSK has no strong one above it.
        return float(plain.max() * window.spectrum.bin_hz)
    # FSK has lines at multiples of its rate. A faint one below them all may be the rate or a
    # repeated word, and no answer is better than a wrong one.
    faint = alphas[significance > max(_SIGNIFICANT, float(strongest) / 10)]
    if (faint < plain.min() - 3).any() or plain.max() > _MOST_HARMONIC * plain.min():
        return None
    return float(plain.min() * window.spectrum.bin_hz)


@kernel
def _centre_of_power(spectrum: Floats, low: float, high: float) -> float:
    margin = (high - low) / 6
    first = max(0, round(low - margin))
    power = spectrum[first : round(high + margin)]
    eighth = max(1, len(power) // 8)
    # Noise would pull the answer to the middle, so the level at the quieter end comes off first.
    excess = power - min(power[:eighth].mean(), power[-eighth:].mean())
    if excess.sum() <= 0:
        return (low + high) / 2
    centre: float = first + (excess * np.arange(len(power))).sum() / excess.sum()
    return min(max(centre, low), high)

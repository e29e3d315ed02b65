"""A found signal's carrier and symbol rate, read from what the agent has already computed."""

import numpy as np

from bandwatch.glimpse.window import Window

_SIGNIFICANT = 16.0
_SIGNIFICANT_WHERE_EXPECTED = 8.0
# Symbol rates that a band can hold, in its own widths.
_PLAUSIBLE_RATES = {
    "BPSK": (0.2, 1.4),
    "QPSK": (0.2, 1.4),
    "2FSK": (0.05, 1.3),
    "4FSK": (0.05, 1.1),
}


def carrier_hz(window: Window, band: int, target: str) -> float:
    """Half the α of BPSK's conjugate line where that was seen, else the band's centre of power."""
    low, high, _ = window.bands[band].tolist()
    centre = _centre_of_power(window, low, high)
    if target == "BPSK" and (summary := window.seen(band, True)):
        carriers = window.patch(band, True).lower_bin + summary.peak_bins / 2
        significance = summary.peak_significance * (np.abs(carriers - centre) < (high - low) / 6)
        if significance.max() > _SIGNIFICANT_WHERE_EXPECTED:
            centre = float(carriers[significance.argmax()])
    return window.spectrum.hz(centre)


def symbol_rate_hz(window: Window, band: int, target: str) -> float | None:
    """The α of the band's line in the ordinary plane, if that was seen and has one."""
    if (summary := window.seen(band, False)) is None:
        return None
    low, high, _ = window.bands[band].tolist()
    slowest, fastest = np.multiply(_PLAUSIBLE_RATES[target], high - low)
    alphas = summary.peak_bins
    significance = summary.peak_significance * ((alphas > slowest) & (alphas < fastest))
    if significance.max() < _SIGNIFICANT:
        return None
    rate = alphas[significance.argmax()]
    if target.endswith("FSK"):
        # FSK has lines at multiples of its rate, and the strongest is the nearest to its shift.
        divisors = np.round(rate / np.maximum(alphas, 1))
        divides = np.abs(rate / np.maximum(divisors, 1) - alphas) <= 1
        rate /= divisors[divides & (significance > _SIGNIFICANT_WHERE_EXPECTED)].max()
    return float(rate * window.spectrum.bin_hz)


def _centre_of_power(window: Window, low: float, high: float) -> float:
    margin = (high - low) / 6
    first = max(0, round(low - margin))
    power = window.power[first : round(high + margin)]
    eighth = len(power) // 8
    # Noise would pull the answer to the middle, so the level at the quieter end comes off first.
    excess = power - min(power[:eighth].mean(), power[-eighth:].mean())
    if excess.sum() <= 0:
        return (low + high) / 2
    return float(np.clip(first + (excess * np.arange(len(power))).sum() / excess.sum(), low, high))

"""An outlined signal, tuned twice: to all of it, and to the core that holds most of its power.

AM's sidebands and the edges of keyed pulses are only in the first. The second has less noise, and
spans more time. Each has the same number of samples to its width, so a modulation looks alike
at any symbol rate.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.arrays import Floats, Samples
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.block import Block
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.dsp.tuning import tune
from bandwatch.glimpse.naming.outlines import Outline, occupied_bins
from bandwatch.glimpse.results import View

VIEW_SAMPLES, LEAST_VIEW_SAMPLES = 8_192, 256

_OVERSAMPLING = 2.5
_FILTER_WIDTHS = 0.9  # the tuner's passband is 1.4 times what it is given
_MOST_SAMPLES = 1 << 18  # of all of it, which hold some dozens of the longest OFDM symbols
_CORE_OUTSIDE_SHARE = 0.035
_MOST_ZOOM = 24
_LEAST_WIDTH_HZ = 400.0  # or the drift of a plain carrier would fill the view, and be a chirp
_LONGEST_S = 6.0


@dataclass(frozen=True)
class Excerpt:
    whole: View
    core: View
    samples: range  # of those that were outlined


def cut_out(samples: Samples, sample_rate_hz: float, outline: Outline) -> Excerpt:
    width_hz = max(width(outline.band_hz), _LEAST_WIDTH_HZ)
    most = sample_rate_hz * min(_MOST_SAMPLES / _OVERSAMPLING / width_hz, _LONGEST_S)
    step = outline.step_samples
    rows = _strongest(outline.powers, max(1, int(most / step)))
    start, stop = int(rows.start * step), int((rows.stop + 1) * step)
    given = View(samples[start:stop], sample_rate_hz, 0.0, sample_rate_hz)
    whole = _narrowed(given, outline.band_hz)
    return Excerpt(whole, _narrowed(whole, _core_hz(whole)), range(start, stop))


def strongest_windows(view: View, most: int) -> list[View]:
    """The most powerful first, leaving out any in which the signal has paused."""
    powers, found, first_energy = np.abs(view.samples) ** 2, list[View](), 0.0
    while len(found) < most:
        window = _strongest(powers, VIEW_SAMPLES)
        if (energy := float(powers[window].sum())) < first_energy / 2:
            break
        held = view.samples[window]
        found.append(
            view._replace(samples=np.pad(held, (0, max(0, LEAST_VIEW_SAMPLES - len(held)))))
        )
        powers[window], first_energy = 0, first_energy or energy
    return found


def _strongest(powers: Floats, count: int) -> slice:
    """So many in a row with the most power, less any silence at their ends."""
    total = np.append(0, np.cumsum(powers, dtype=float))
    count = min(count, len(powers))
    start = int(np.argmax(total[count:] - total[:-count]))
    held = powers[start : start + count]
    smooth = scipy.ndimage.uniform_filter1d(held, max(1, min(32, count // 64)))
    (loud,) = np.nonzero(smooth >= 0.25 * (smooth**2).sum() / (smooth.sum() + 1e-30))
    # What lies just beyond shows that it was a burst, and how far that stood out.
    margin = max(1, (loud[-1] - loud[0]) // 16, min(count // 16, LEAST_VIEW_SAMPLES // 2))
    return slice(start + max(0, loud[0] - margin), start + min(count, loud[-1] + 1 + margin))


def _narrowed(view: View, band_hz: Band) -> View:
    count, rate_hz = len(view.samples), view.sample_rate_hz
    least_hz = max(_LEAST_WIDTH_HZ, 2 * LEAST_VIEW_SAMPLES / _OVERSAMPLING * rate_hz / count)
    width_hz, middle_hz = min(max(width(band_hz), least_hz), rate_hz), sum(band_hz) / 2
    reach_hz = _FILTER_WIDTHS * width_hz / 2
    band_hz = middle_hz - reach_hz, middle_hz + reach_hz
    tuned = tune([view.samples], rate_hz, band_hz, count, min_samples=1, max_samples=count)
    size = scipy.fft.next_fast_len(len(tuned.samples))
    new_size = scipy.fft.next_fast_len(
        round(size * _OVERSAMPLING * width_hz / tuned.sample_rate_hz)
    )
    made = scipy.signal.resample(np.pad(tuned.samples, (0, size - len(tuned.samples))), new_size)
    return View(
        made[: len(tuned.samples) * new_size // size].astype(np.complex64),
        tuned.sample_rate_hz * new_size / size,
        view.center_hz + tuned.center_hz,
        width_hz,
    )


def _core_hz(view: View) -> Band:
    resolution = Resolution(256 if len(view.samples) > VIEW_SAMPLES / 2 else 64)
    power = spectrogram(Block.of(view.samples), resolution, 1).mean[0]
    offsets_hz = resolution.offsets_hz(view.sample_rate_hz, True)
    is_inside = np.abs(offsets_hz) < 0.56 * view.width_hz
    floor = 1.2 * np.quantile(power[is_inside], 0.15)
    excess = np.maximum(power - floor, 0.01 * power) * is_inside
    low, high = occupied_bins(excess, _CORE_OUTSIDE_SHARE)
    middle_hz = float(offsets_hz[low] + offsets_hz[high - 1]) / 2
    width_hz = (high - low) * view.sample_rate_hz / len(power) * 1.15
    reach_hz = max(width_hz, view.width_hz / _MOST_ZOOM) / 2
    return middle_hz - reach_hz, middle_hz + reach_hz

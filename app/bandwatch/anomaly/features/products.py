"""Where a clipping receiver puts the products of a signal, and how strong they can be."""

from functools import cache

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.features.geometry import LINE_BINS, Geometry
from bandwatch.arrays import Floats
from bandwatch.dsp.converter import CLIPPING_PRODUCT

_ORDERS = np.arange(1, 24) * 2 + 1
_ORDERS[::2] *= -1  # clipping I and Q makes -3, 5, -7 ... times a signal's offset
_NARROW_BINS = 2 * LINE_BINS
_TOLERANCE = 4  # a real converter's corners are not as sharp as these
_BETWEEN = 0.003  # of the strongest harmonic: higher orders, and what is made of the noise
_BETWEEN_REPLICAS = 0.1  # of a signal, times the share: products in which it counts twice
_GATE_ORDERS = np.arange(-3, 4)
_HANN_VARIANCE, _LEAST_VARIANCE = 1 / 3, 0.002  # of a carrier's place, in bins squared
_PLACES = 48
_PHASES = np.exp(2j * np.pi * np.arange(256) / 256)


def harmonics(geometry: Geometry, own: Floats, share: float) -> Floats:
    """(bins,) of a signal's peak power, when it puts this share of the values on the rails."""
    if not geometry.is_complex or np.ptp(own) > _NARROW_BINS:
        return np.full(geometry.bins, CLIPPING_PRODUCT * share)
    powers = _TOLERANCE * _harmonic_powers(round(share, 2))
    places = np.outer(_ORDERS, own)
    return np.asarray(np.maximum(_placed(geometry, places, powers), _BETWEEN * powers.max()))


def replicas(geometry: Geometry, own: Floats, clipper: Floats, share: float) -> Floats:
    """(bins,) of a weaker signal's peak power. Each time the clipper hits a rail, it is cut off."""
    if not geometry.is_complex or np.ptp(clipper) > _NARROW_BINS:
        return np.full(geometry.bins, CLIPPING_PRODUCT * share)
    # The gate is the same in I and Q at multiples of four, and opposite between them.
    orders = np.append(4 * _GATE_ORDERS, 4 * _GATE_ORDERS + 2)
    signs = np.where(orders % 4, -1, 1)
    places = (orders[:, None, None] * clipper[:, None] + signs[:, None, None] * own).reshape(
        len(orders), -1
    )
    gated = (
        share
        / max(1 - share, 0.1)
        * np.minimum(1, 2 / (np.pi * share * np.maximum(1, abs(orders))))
    )
    shape = _placed(geometry, places, np.minimum(1, _TOLERANCE * gated**2))
    return np.asarray(np.maximum(shape, _BETWEEN_REPLICAS * share))


@cache
def _harmonic_powers(share: float) -> Floats:
    """Of a carrier, over that of its fundamental. Noise puts some values on a rail by itself."""
    amplitude = 1 / np.cos(np.pi / 2 * np.clip(share + 0.05, 0, 0.99))
    powers = np.abs(np.fft.fft(np.clip(amplitude * _PHASES.view(float), -1, 1).view(complex))) ** 2
    # Each order has nulls, whose places hang on the exact share.
    return np.maximum.accumulate(powers[_ORDERS][::-1] / powers[1])[::-1]


def offsets_of(geometry: Geometry, spectrum: Floats, bins: slice) -> Floats:
    """The places that a signal fills, in bins from the centre, without what the window adds."""
    places = np.arange(max(0, bins.start - 1), min(geometry.bins, bins.stop + 1))
    weights = np.maximum(spectrum[places], 1e-9)
    middle = np.average(places, weights=weights)
    variance = np.average((places - middle) ** 2, weights=weights) - _HANN_VARIANCE
    reach = 2 * np.sqrt(max(variance, _LEAST_VARIANCE))
    return np.asarray(middle - geometry.bins // 2 + np.linspace(-reach, reach, _PLACES))


def _placed(geometry: Geometry, places: Floats, powers: Floats) -> Floats:
    """`places` is (products, n) offsets in bins, which alias."""
    shape, indices = np.zeros(geometry.bins), places.round().astype(int) + geometry.bins // 2
    for index in np.argsort(powers):
        shape[indices[index] % geometry.bins] = powers[index]
    return np.asarray(ndimage.maximum_filter1d(shape, LINE_BINS, mode="wrap"))

"""Bands of frequencies."""

Band = tuple[float, float]  # its lower and upper edge, in Hz


def overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """The length that two ranges share; negative for the gap between them."""
    return min(a[1], b[1]) - max(a[0], b[0])


def width(band: tuple[float, float]) -> float:
    return band[1] - band[0]


def shifted(band: Band, by_hz: float) -> Band:
    return band[0] + by_hz, band[1] + by_hz


def hull(one: Band, other: Band) -> Band:
    return min(one[0], other[0]), max(one[1], other[1])

"""Names for the array types that pass between modules, and helpers for short arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# complex64 for IQ and float32 for a real-valued source; full scale is 1.
Samples = NDArray[np.inexact[Any]]


def runs(is_set: Bools) -> Ints:
    """A row of start and stop for each run of true values."""
    return np.flatnonzero(np.diff(is_set, prepend=False, append=False)).reshape(-1, 2)


def dilated(is_set: Bools) -> Bools:
    """With each neighbour of a true value true. SciPy's takes twenty times as long to set up."""
    return np.convolve(is_set, np.ones(3, bool), "same")


def quantile(values: Floats, share: float = 0.5) -> float:
    """Of a few values, with no NaN. NumPy's own takes ten times as long to set up."""
    rank, beyond = divmod(share * (len(values) - 1), 1)
    nearest = np.sort(values)[int(rank) : int(rank) + 2].tolist()
    return float(nearest[0] + beyond * (nearest[-1] - nearest[0]) if beyond else nearest[0])

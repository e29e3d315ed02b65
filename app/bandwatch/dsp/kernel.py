"""Compiling the few loops that NumPy cannot make fast."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the result on disk. The compiled loop releases the GIL."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _compiled(function)(*arguments)

    return cast(Function, call)


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    import numba  # here, because it takes longer to import than the window does to appear

    if getattr(sys, "frozen", False):
        import bandwatch.dsp.bundled_kernels  # noqa: F401

    # Reordering sums lets loops vectorise. Full fast-math would also assume away NaN.
    options = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return numba.njit(function, cache=True, nogil=True, **options)

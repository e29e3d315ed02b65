"""Compiling the few loops that NumPy cannot make fast."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. The compiled loop releases the GIL."""
    # Reordering sums lets loops vectorise. Full fast-math would also assume away NaN.
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )
    return cast(Function, compiler(function))

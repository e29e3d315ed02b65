"""Functions that kernels call. A kernel compiles on first use, so one cannot call another."""

from collections.abc import Callable
from typing import Any

from numba.extending import register_jitable


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile this into each kernel that calls it, with that kernel's fast-math."""
    register_jitable(error_model="numpy")(function)
    return function

"""FFTW's plans, in a form that a kernel can run without the interpreter."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bandwatch.arrays import Floats

# pyFFTW offers `FFTW.execute_nogil` to compiled code, through the table of methods that Cython
# makes from pyfftw.pxd. This is its place there, and the reason why pyFFTW's version is capped.
_EXECUTE_NOGIL = 4


class FftPlan(NamedTuple):
    """`execute(address)` transforms `input` into `output`. Complex values are interleaved."""

    execute: Callable[[int], None]
    address: int
    input: Floats
    output: Floats


class _Plans(threading.local):
    """A plan owns its buffers, so each thread has its own."""

    def __init__(self) -> None:
        self.made: dict[tuple[int, bool], tuple[Any, FftPlan]] = {}


_plans = _Plans()


def fft_plan(size: int, is_complex: bool) -> FftPlan:
    """For this thread alone."""
    if (size, is_complex) not in _plans.made:
        import pyfftw  # here, because it brings in SciPy, which start-up can do without

        samples = pyfftw.zeros_aligned(size, np.complex64 if is_complex else np.float32)
        spectrum = pyfftw.zeros_aligned(size if is_complex else size // 2 + 1, np.complex64)
        # A measured plan is a tenth faster, but its rounding differs from run to run.
        owner = pyfftw.FFTW(samples, spectrum, flags=["FFTW_ESTIMATE"], threads=1)
        buffers = samples.view(np.float32), spectrum.view(np.float32)
        _plans.made[size, is_complex] = (
            owner,
            FftPlan(_execute(owner.__pyx_vtable__), id(owner), *buffers),
        )
    return _plans.made[size, is_complex][1]


@cache
def _execute(table: object) -> Callable[[int], None]:
    addresses = ctypes.POINTER(ctypes.c_void_p)
    unwrap = ctypes.PYFUNCTYPE(addresses, ctypes.py_object, ctypes.c_char_p)
    methods = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(table, None)
    return ctypes.CFUNCTYPE(None, ctypes.c_size_t)(methods[_EXECUTE_NOGIL])

"""NumPy's .npy: a type and a shape, with no rate and no frequency."""

import math
import warnings
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped
from bandwatch.recordings.formats.signatures import read_head
from bandwatch.recordings.header import Extent, Header
from bandwatch.sources.datatype import Datatype

_MAX_CHANNELS = 16  # more columns than this are frames, or a picture
_COMPONENTS = {"i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"}


def is_scalar(path: Path) -> bool:
    """As the rate is, where it was saved beside the samples in an .npz."""
    return path.suffix == ".npy" and path.is_file() and b"'shape': ()" in read_head(path)[:128]


def parse(file: Unwrapped) -> Header:
    try:
        with file.path.open("rb") as stored, warnings.catch_warnings(action="ignore"):
            is_first_version = npy_format.read_magic(stored) == (1, 0)
            read = (
                npy_format.read_array_header_1_0
                if is_first_version
                else npy_format.read_array_header_2_0
            )
            shape, is_fortran, dtype = read(stored)
            offset = stored.tell()
    except (ValueError, TypeError, LookupError, SyntaxError, TokenError, MemoryError) as error:
        raise RecordingError("its NumPy header is damaged.") from error

    count, *inner = [size for size in shape[:: -1 if is_fortran else 1] if size != 1] or [1]
    component, is_complex = _component(dtype)
    if not is_complex and inner[-1:] == [2]:
        is_complex, inner = True, inner[:-1]
    if not 0 < math.prod(inner) <= _MAX_CHANNELS or count < 0:
        raise RecordingError(
            f"its shape is {shape}, and could be read in several ways. Save the samples as one "
            "row of complex numbers."
        )
    datatype = Datatype(is_complex, component.kind, 8 * component.itemsize, component.str[0] == ">")
    header = Header("NumPy", [], datatype, channel_count=math.prod(inner), may_hold_pairs=not inner)
    header.claim(Extent(file.path, offset, math.prod(shape) * dtype.itemsize))
    return header


def _component(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], bool]:
    """The type of one number, and whether an element has two of them."""
    component, is_pair = dtype, dtype.kind == "c"
    if is_pair:
        component = np.dtype(f"{dtype.str[0]}f{dtype.itemsize // 2}")
    elif (
        len(dtype.names or ()) == 2
        and dtype[0] == dtype[1]
        and dtype.itemsize == 2 * dtype[0].itemsize
    ):
        component, is_pair = dtype[0], True
    if component.str[1:] not in _COMPONENTS:
        raise RecordingError(f"it holds {dtype.name} values. Save the samples as complex64.")
    return component, is_pair

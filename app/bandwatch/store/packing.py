"""Compressing arrays whose columns change slowly."""

from compression import zstd
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Noise repeats only by chance, and a short match takes more room than the bytes that it stands for.
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.min_match: 7,
}

compress, decompress, PackingError = zstd.compress, zstd.decompress, zstd.ZstdError


def pack_array(array: NDArray[Any]) -> bytes:
    """The first bytes of all its items, then the second, and so on, each with a code of its own."""
    planes = np.frombuffer(array.tobytes(), np.uint8).reshape(array.size, array.itemsize).T
    packer = zstd.ZstdCompressor(options=_OPTIONS)
    blocks = [packer.compress(plane.tobytes(), packer.FLUSH_BLOCK) for plane in planes]
    return b"".join([*blocks, packer.flush()])


def unpack_array(packed: bytes, kind: DTypeLike) -> NDArray[Any]:
    """Flat."""
    planes = np.frombuffer(decompress(packed), np.uint8).reshape(np.dtype(kind).itemsize, -1)
    # NumPy transposes two long rows several times more slowly than it stacks them.
    items = np.stack(list(planes), axis=1) if len(planes) == 2 else planes.T.copy()
    return items.view(kind).reshape(-1)

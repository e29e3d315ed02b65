"""The paper's two measures of a frame against its reconstruction, which every method reports."""

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel


@kernel
def attention_and_error(amplitude: Floats, rebuilt: Floats) -> tuple[Floats, Floats]:
    """Of (frames, rows, columns): the terms of equation 9, which are each cell's error as a share
    of its own amplitude; and each frame's equation 10.
    """
    attention, errors = np.empty_like(amplitude), np.empty(len(amplitude), np.float32)
    for frame in range(len(amplitude)):
        heard, expected = amplitude[frame].ravel(), rebuilt[frame].ravel()
        shares, total = attention[frame].reshape(-1), np.float32(0)
        for i in range(len(heard)):
            error = abs(heard[i] - expected[i])
            shares[i] = error / heard[i]
            total += error
        errors[frame] = total
    return attention, errors

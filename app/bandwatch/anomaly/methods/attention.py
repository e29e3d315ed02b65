"""The paper's two measures of a frame against its reconstruction, which every method reports."""

from torch import Tensor


def attention_and_error(amplitude: Tensor, rebuilt: Tensor) -> tuple[Tensor, Tensor]:
    """Of (frames, rows, columns): the terms of equation 9, which are each cell's error as a share
    of its own amplitude; and each frame's equation 10.
    """
    errors = (amplitude - rebuilt).abs_()
    total = errors.sum((1, 2))
    return errors.div_(amplitude), total

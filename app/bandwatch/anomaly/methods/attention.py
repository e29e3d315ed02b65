"""The paper's two measures of a frame against its reconstruction, which every method reports."""

from torch import Tensor


def noise_attention_map(amplitude: Tensor, rebuilt: Tensor) -> Tensor:
    """The terms of equation 9: each cell's error as a share of its own amplitude."""
    return (amplitude - rebuilt).abs_().div_(amplitude)


def reconstruction_error(amplitude: Tensor, rebuilt: Tensor) -> Tensor:
    """Equation 10, for each of (frames, rows, columns)."""
    return (amplitude - rebuilt).abs_().sum((1, 2))

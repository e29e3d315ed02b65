"""Cutting a stream of samples into pieces of another size."""

from collections.abc import Iterable, Iterator

import numpy as np

from bandwatch.arrays import Samples


def reblock(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    """The same samples in pieces of `size`; the last piece is whatever remains."""
    waiting: list[Samples] = []
    count = 0
    for block in blocks:
        while count + len(block) >= size:
            head, block = block[: size - count], block[size - count :]
            yield np.concatenate([*waiting, head])
            waiting, count = [], 0
        if len(block):
            waiting.append(block.copy())  # a source may use its buffer again
            count += len(block)
    if waiting:
        yield np.concatenate(waiting)

"""Pulses: what stands over its surroundings for a row or two."""

import numpy as np

from bandwatch.anomaly.features.geometry import COLUMNS, ROWS
from bandwatch.anomaly.features.shapes import FrameCells, Readings, RelativeCells
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

# A pulse of a third of a row is about this wide, and a much shorter one fills the band.
WIDTHS = (6, 32)  # columns

_GUARD_ROWS, _FLANK_ROWS = 1, 5  # since FFTs overlap, a pulse reaches the next row too
_MOST_IN_ROW = 20  # that one cell adds to its row, or a pulse would hide itself


def pulse_readings_db(relative: RelativeCells) -> Readings:
    """(frames, widths x COLUMNS): the highest contrast in each column. Blank cells must be 1."""
    return decibels(np.stack([_contrasts(cells).max(axis=2).ravel() for cells in relative]))


def pulse_box(cells: FrameCells, place: int) -> tuple[slice, slice]:
    """The rows and columns of the pulse that gave the reading at a place."""
    index, column = divmod(place, COLUMNS)
    row, reach = int(_contrasts(cells)[index, column].argmax()), WIDTHS[index]
    rows = slice(max(0, row - _GUARD_ROWS), min(ROWS, row + _GUARD_ROWS + 1))
    return rows, slice(max(0, column - reach), min(COLUMNS, column + reach))


@kernel
def _contrasts(cells: FrameCells) -> Floats:
    """(widths, COLUMNS, ROWS): each box's power over that of its surroundings.

    Traffic that starts or stops has a high flank in time. A symbol of wide traffic lifts its whole
    row, which only the wide box passes over.
    """
    weights = np.zeros(COLUMNS, np.float32)
    for row in range(ROWS):
        for c in range(COLUMNS):
            weights[c] += cells[row, c]
    weights[:] = ROWS / np.maximum(weights, 1)
    margin, reach = WIDTHS[-1] // 2, _GUARD_ROWS + _FLANK_ROWS
    # Running totals across each row, mirrored at the band's edges. Transposed, they vectorise.
    totals, rows = (
        np.zeros((COLUMNS + 2 * margin + 1, ROWS), np.float32),
        np.zeros(ROWS, np.float32),
    )
    for i in range(COLUMNS + 2 * margin):
        c = COLUMNS - 1 - abs(COLUMNS - 1 - abs(i - margin))
        share = np.float32((c == i - margin) / COLUMNS)
        for row in range(ROWS):
            even = cells[row, c] * weights[c]
            totals[i + 1, row] = totals[i, row] + even
            rows[row] += share * min(even, np.float32(_MOST_IN_ROW))

    contrasts = np.empty((len(WIDTHS), COLUMNS, ROWS), np.float32)
    boxes, flanks = np.zeros((2, ROWS + 2 * reach), np.float32)  # with no flank beyond the frame
    for index, width in enumerate(WIDTHS):
        around = rows if index == 0 else np.full(ROWS, 0.5, np.float32)
        for c in range(COLUMNS):
            upper, lower = totals[margin + c + width // 2], totals[margin + c - width // 2]
            inside, later, out = (
                boxes[reach:],
                flanks[reach + _GUARD_ROWS + 1 :],
                contrasts[index, c],
            )
            for row in range(ROWS):
                inside[row] = (upper[row] - lower[row]) / np.float32(width)
            for row in range(len(boxes) - _FLANK_ROWS + 1):
                total = np.float32(0)
                for step in range(_FLANK_ROWS):
                    total += boxes[row + step]
                flanks[row] = total / np.float32(2 * _FLANK_ROWS)
            for row in range(ROWS):
                out[row] = inside[row] / (
                    around[row] + max(flanks[row], later[row]) + np.float32(1e-3)
                )
    return contrasts

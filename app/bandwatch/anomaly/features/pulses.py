"""Pulses: what stands over its surroundings for a row or two."""

import numpy as np

from bandwatch.anomaly.features.geometry import COLUMNS, ROWS
from bandwatch.anomaly.features.shapes import FrameCells, Readings, RelativeCells
from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

# A pulse of a third of a row is about this wide, and a much shorter one fills the band.
WIDTHS = _NARROW, _WIDE = 6, 32  # columns

_GUARD_ROWS, _FLANK_ROWS = 1, 5  # since FFTs overlap, a pulse reaches the next row too
_MOST_IN_ROW = 20  # that one cell adds to its row, or a pulse would hide itself


def pulse_readings_db(relative: RelativeCells) -> Readings:
    """(frames, widths x COLUMNS): the highest contrast in each column. Blank cells must be 1."""
    return decibels(_highest_contrasts(relative)[0].reshape(len(relative), -1))


def pulse_box(cells: FrameCells, place: int) -> tuple[slice, slice]:
    """The rows and columns of the pulse that gave the reading at a place."""
    index, column = divmod(place, COLUMNS)
    row, reach = int(_highest_contrasts(cells[None])[1][0, index, column]), WIDTHS[index]
    rows = slice(max(0, row - _GUARD_ROWS), min(ROWS, row + _GUARD_ROWS + 1))
    return rows, slice(max(0, column - reach), min(COLUMNS, column + reach))


@kernel
def _highest_contrasts(relative: RelativeCells) -> tuple[Floats, Ints]:
    """Each is (frames, widths, COLUMNS): the most power that a box has over its surroundings, and
    the row in which it has.

    Traffic that starts or stops has a high flank in time. A symbol of wide traffic lifts its whole
    row, which only the wide box passes over.
    """
    highest = np.zeros((len(relative), len(WIDTHS), COLUMNS), np.float32)
    at_rows = np.zeros(highest.shape, np.int32)
    margin, reach = _WIDE // 2, _GUARD_ROWS + _FLANK_ROWS
    even, pairs = np.zeros((2, COLUMNS + 2 * margin), np.float32)  # mirrored at the band's edges
    eights = np.zeros(COLUMNS + 2 * margin, np.float32)
    # No flank lies beyond the frame.
    boxes = np.zeros((len(WIDTHS), ROWS + 2 * reach, COLUMNS), np.float32)
    flanks = np.empty((ROWS + 2 * reach - _FLANK_ROWS + 1, COLUMNS), np.float32)
    around = np.full((len(WIDTHS), ROWS), 0.5, np.float32)
    for frame, cells in enumerate(relative):
        weights = np.zeros(COLUMNS, np.float32)
        for heard in cells:
            for c in range(COLUMNS):
                weights[c] += heard[c]
        for c in range(COLUMNS):
            weights[c] = ROWS / max(weights[c], 1)

        for row, heard in enumerate(cells):
            total = np.float32(0)
            for c in range(COLUMNS):
                even[margin + c] = heard[c] * weights[c]
                total += min(even[margin + c], np.float32(_MOST_IN_ROW))
            around[0, row] = total / np.float32(COLUMNS)
            for c in range(1, margin + 1):
                even[margin - c] = even[margin + c]
                even[margin + COLUMNS - 1 + c] = even[margin + COLUMNS - 1 - c]
            # Sums of shorter sums vectorise, and a running total would not.
            for c in range(COLUMNS + 2 * margin - 1):
                pairs[c] = even[c] + even[c + 1]
            for c in range(COLUMNS + 2 * margin - 7):
                eights[c] = pairs[c] + pairs[c + 2] + pairs[c + 4] + pairs[c + 6]
            narrow, wide = boxes[0, reach + row], boxes[1, reach + row]
            for c in range(COLUMNS):
                total = np.float32(0)
                for step in range(margin - _NARROW // 2, margin + _NARROW // 2, 2):
                    total += pairs[c + step]
                narrow[c] = total / np.float32(_NARROW)
            for c in range(COLUMNS):
                total = np.float32(0)
                for step in range(0, _WIDE, 8):
                    total += eights[c + step]
                wide[c] = total / np.float32(_WIDE)

        for index in range(len(WIDTHS)):
            box, flank = boxes[index].reshape(-1), flanks.reshape(-1)
            for i in range(len(flank)):
                total = np.float32(0)
                for step in range(_FLANK_ROWS):
                    total += box[i + step * COLUMNS]
                flank[i] = total / np.float32(2 * _FLANK_ROWS)
            best, at = highest[frame, index], at_rows[frame, index]
            for row in range(ROWS):
                inside, least = boxes[index, reach + row], around[index, row] + np.float32(1e-3)
                before, after = flanks[row], flanks[reach + row + _GUARD_ROWS + 1]
                for c in range(COLUMNS):
                    contrast = inside[c] / (least + max(before[c], after[c]))
                    at[c] = np.int32(row) if contrast > best[c] else at[c]
                    best[c] = contrast if contrast > best[c] else best[c]
    return highest, at_rows

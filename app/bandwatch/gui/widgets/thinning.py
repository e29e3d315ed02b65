"""Drawing a trace with no more points than pixels."""

import numpy as np

from bandwatch.analysis.waterfall import shrink
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band


class Thinning:
    """The bins on show, and one more on each side, in runs of a pixel. A run keeps its highest."""

    def __init__(self, offsets_hz: Floats, shown_hz: Band, pixels: int) -> None:
        low, high = np.searchsorted(offsets_hz, shown_hz).tolist()
        self._bins, self._run = slice(max(0, low - 1), high + 1), (high - low) // max(1, pixels) + 1
        bin_hz = np.ptp(offsets_hz[:2])
        self.offsets_hz = offsets_hz[self._bins][:: self._run] + (self._run - 1) / 2 * bin_hz

    def of(self, levels_db: Floats) -> Floats:
        return shrink(levels_db[self._bins], self._run, 0)

"""Gathering frames into the rows of an archive."""

import numpy as np

from bandwatch.arrays import Floats, Ints
from bandwatch.dsp.measurements import BUSY_DB, noise_trace
from bandwatch.dsp.spectrogram import Rows
from bandwatch.sources.archive import ArchiveRows


class RowMaker:
    """Takes frames in order. Each goes into the row in which it starts."""

    def __init__(self, row_samples: int) -> None:
        self._row_samples, self._number = row_samples, 0
        self._held: list[tuple[Ints, Floats, Floats]] = []

    def add(self, starts: Ints, heard: Ints, spectra: Rows) -> list[ArchiveRows]:
        """The rows that these frames have closed. `heard` is each one's count of good samples."""
        numbers, closed = starts // self._row_samples, []
        is_good = (heard > 0) & np.isfinite(spectra.mean[:, :1]).all(axis=1)
        for number in np.unique(numbers[is_good]).tolist():
            if number != self._number:
                closed += self.finish()
            own, self._number = is_good & (numbers == number), number
            self._held.append((heard[own], spectra.mean[own], spectra.peak[own]))
        return closed

    def finish(self) -> list[ArchiveRows]:
        """The row that is still open, if there is one."""
        if not self._held:
            return []
        heard, mean, peak = map(np.concatenate, zip(*self._held, strict=True))
        self._held = []
        busy = mean > noise_trace(mean.mean(axis=0)) * 10 ** (BUSY_DB / 10)
        return [ArchiveRows.one(self._row_samples, self._number, heard, mean, peak, busy)]

"""Putting timed blocks into the history, without those that are dead or unsettled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.radio.history import History, Mark
from bandwatch.radio.pacing import Timed
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.lapse import Cause

_CLOCK_ERROR_S = 0.03  # at 50 ppm, the time is set right every ten minutes
_LONGEST_FRAME = 1 << 20  # every frame size divides it, so a mark there cuts no frame short
_TELLING_SAMPLES = 256  # fewer can be alike by chance, from a quiet 8-bit receiver
_GLANCE_SAMPLES = 4


class Publisher:
    def __init__(self, history: History, settings: RadioSettings, settled_s: float) -> None:
        self._history, self._rate_hz = history, history.sample_rate_hz
        self._settings, self._settled_s = settings, settled_s
        self._previous: NDArray[Any] | None = None
        self._gap: Cause | None = Cause.OUTAGE  # since the last process wrote, if one did
        self._gap_s = 0.0
        self._mark: Mark | None = None
        self._since_mark = 0  # samples

    def retune(self, settings: RadioSettings, settled_s: float) -> None:
        """No flag marks the first sample after a change, so all before `settled_s` are dropped."""
        self._settings, self._settled_s = settings, settled_s
        self._gap = self._gap or Cause.SETTLING

    def publish(self, block: Timed, unix_offset_s: float) -> None:
        was_dead, self._previous = is_dead(block.values, self._previous), block.values
        self._gap, self._gap_s = self._gap or block.gap, self._gap_s + block.gap_s
        if was_dead or block.start_s < self._settled_s:
            self._gap = self._gap or Cause.DEAD
            self._gap_s += len(block.values) / self._rate_hz
        else:
            self._append(block, unix_offset_s)
        if was_dead:
            self._history.note_dead_samples()
        elif self._mark:
            self._history.note_life()

    def _append(self, block: Timed, unix_offset_s: float) -> None:
        values, start_s, mark = block.values, block.start_s, self._mark
        if mark is None:
            self._gap_s = self._history.silence_before_s(start_s)
        if mark and not self._gap:
            has_stepped = abs(unix_offset_s - mark.unix_offset_s) > _CLOCK_ERROR_S
            drift_s = start_s - mark.steady_s - self._since_mark / self._rate_hz
            cut = 0 if has_stepped else -self._since_mark % _LONGEST_FRAME
            if has_stepped or (abs(drift_s) > _CLOCK_ERROR_S and cut < len(values)):
                self._history.append(values[:cut])
                values, start_s = values[cut:], start_s + cut / self._rate_hz
                self._gap = Cause.CLOCK
        if self._gap:
            tuning = self._settings.frequency_hz, self._settings.gain_db
            self._mark = Mark(start_s, unix_offset_s, *tuning, self._gap, self._gap_s)
            self._since_mark = 0
        self._history.append(values, self._mark if self._gap else None)
        self._since_mark += len(values)
        self._gap, self._gap_s = None, 0.0


def is_dead(values: NDArray[Any], previous: NDArray[Any] | None) -> bool:
    """A radio that has died may go on giving NaN, one value, or its last buffer.

    A block with any such stretch goes whole, since the stretch's edges would look like a burst.
    """
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return True
    runs = values[: len(values) // _TELLING_SAMPLES * _TELLING_SAMPLES]
    runs = runs.reshape(-1, _TELLING_SAMPLES, values.shape[1])
    # Live samples differ within the first few, which spares reading the rest.
    doubtful = runs[(runs[:, :_GLANCE_SAMPLES] == runs[:, :1]).all(axis=(1, 2))]
    if (doubtful == doubtful[:, :1]).all(axis=(1, 2)).any():
        return True
    if previous is None or not len(runs):
        return False
    head = slice(_TELLING_SAMPLES)
    return np.array_equal(values[head], previous[head]) and np.array_equal(values, previous)

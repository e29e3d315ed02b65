"""What a listener can turn and read while sound plays in another process."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.demodulation import Mode, Station
from bandwatch.radio.shared_memory import SharedMemory

_MODES = list(Mode)
_FIELDS = np.dtype(
    [(name, "i8") for name in ("mode", "dropout_count")]
    + [
        (name, "f8")
        for name in (
            "carrier_hz",
            "bandwidth_hz",
            "volume",
            "squelch_dbfs",
            "power_dbfs",
            "pitch_hz",
        )
    ]
)


class Controls:
    """A pickled copy is the same controls.

    In `values` the listener sets the volume, squelch and pitch, and the player the rest.
    """

    def __init__(self) -> None:
        self._memory = SharedMemory(_FIELDS.itemsize)
        self.values["volume"] = 1
        self.values["squelch_dbfs"] = self.values["power_dbfs"] = -math.inf

    @property
    def values(self) -> NDArray[Any]:
        return np.ndarray((), _FIELDS, self._memory.buffer)

    @property
    def station(self) -> Station:
        mode, carrier_hz, bandwidth_hz = self.values[["mode", "carrier_hz", "bandwidth_hz"]].item()
        return Station(_MODES[mode], carrier_hz, bandwidth_hz or None)

    @station.setter
    def station(self, station: Station) -> None:
        tuning = _MODES.index(station.mode), station.carrier_hz, station.bandwidth_hz or 0
        self.values[["mode", "carrier_hz", "bandwidth_hz"]] = tuning

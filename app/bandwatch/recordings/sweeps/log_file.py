"""Our own sweep log: a line that names it, a line of JSON, and then a record for each sweep.

Records are all one size and are only ever added, so a log that was cut off is whole up to there.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from bandwatch.arrays import Floats
from bandwatch.errors import RecordingError
from bandwatch.migration import LaterVersionError
from bandwatch.recordings.header import MAX_METADATA_BYTES
from bandwatch.sources.grid import Grid, Sweeps

SUFFIX = ".sweeps"
VERSION = 1
_NAME = b"Bandwatch sweeps\n"
_TIMES_BYTES = 16 << 20  # read at once, to gather the times


@dataclass(frozen=True)
class LogHeader:
    grid: Grid
    hardware: str | None = None
    gain_db: float | None = None
    level_unit: str = "dBFS"
    first: int = 0  # the number of its first sweep, among those that the radio made
    version: int = VERSION

    def encode(self) -> bytes:
        return _NAME + msgspec.json.encode(self) + b"\n"


@dataclass(frozen=True)
class LogFile:
    path: Path
    header: LogHeader
    offset: int  # of the first record

    @classmethod
    def open(cls, path: Path) -> LogFile:
        with path.open("rb") as file:
            file.seek(len(_NAME))
            line, offset = file.readline(MAX_METADATA_BYTES), file.tell()
        try:
            if msgspec.json.decode(line, type=dict).get("version", VERSION) > VERSION:
                raise RecordingError(str(LaterVersionError("it")))
            header = msgspec.json.decode(line, type=LogHeader)
            if not header.grid.is_sound:
                raise ValueError(header.grid)
        except (msgspec.MsgspecError, ValueError, TypeError, OverflowError) as error:
            raise RecordingError("its header is damaged.") from error
        return cls(path, header, offset)

    @property
    def sweep_count(self) -> int:
        return (self.path.stat().st_size - self.offset) // self.header.grid.record.itemsize

    def read(self, start: int, count: int) -> Sweeps:
        record = self.header.grid.record
        return np.fromfile(self.path, record, count, offset=self.offset + start * record.itemsize)

    def times_s(self) -> Floats:
        """Without reading the levels, where those are most of it."""
        size, count = self.header.grid.record.itemsize, self.sweep_count
        if size < 4096:
            step = _TIMES_BYTES // size
            parts = (self.read(first, min(step, count - first)) for first in range(0, count, step))
            return np.concatenate([np.zeros(0), *(part["unix_s"].copy() for part in parts)])
        times = bytearray()
        with self.path.open("rb", buffering=0) as file:
            for row in range(count):
                file.seek(self.offset + row * size)
                times += file.read(8)
        return np.frombuffer(times, "<f8")

"""Writing sweeps to a log as they arrive."""

import os
from datetime import datetime
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.recordings.sweeps.log_file import LogHeader
from bandwatch.recordings.sweeps.power_csv import lines_of
from bandwatch.sources.grid import Sweeps


class SweepWriter:
    """rtl_power's CSV if the name ends so. All that was added is in the file at once."""

    def __init__(self, path: Path, header: LogHeader) -> None:
        self.path, self._grid, self.sweep_count = path, header.grid, 0
        self._is_csv, self._zone = path.suffix.lower() == ".csv", datetime.now().astimezone().tzinfo
        self._size = 0
        self._append(b"" if self._is_csv else header.encode())

    def add(self, sweeps: Sweeps) -> None:
        lines = lines_of(sweeps, self._grid, self._zone)
        self._append("".join(lines).encode() if self._is_csv else sweeps.tobytes())
        self.sweep_count += len(sweeps)

    def _append(self, content: bytes) -> None:
        """After a failure, what was half written is cut off, and the same can be tried again."""
        try:
            with self.path.open("ab") as file:
                if self.path.is_file():
                    os.truncate(self.path, self._size)
                file.write(content)
        except OSError as error:
            raise BandwatchError(f"Cannot write {self.path}: {error.strerror}.") from error
        self._size += len(content)

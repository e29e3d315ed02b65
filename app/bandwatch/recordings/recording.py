"""The one reader: samples from a list of extents."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.block import Block
from bandwatch.errors import RecordingError
from bandwatch.recordings.header import Header
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.labels import Label
from bandwatch.sources.samples import SampleSource


@dataclass(kw_only=True, eq=False)
class Recording(SampleSource):
    """A file of samples. Nothing is held open or mapped, so there is nothing to close."""

    path: Path
    header: Header
    stored: Datatype  # `datatype` is real where a file's two channels hold one signal
    mark: str  # of the file as it was opened
    channel: int = 0
    swap_iq: bool = False
    origins: dict[str, str] = field(default_factory=dict)  # where each value came from
    saved_annotations: set[str] = field(default_factory=set)  # all that saving may replace
    unpack: Callable[[], object] = tuple  # puts its samples back, if the cache has dropped them

    def __post_init__(self) -> None:
        self._offsets = [0, *accumulate(extent.size for extent in self.header.extents)]

    @property
    def stored_labels(self) -> list[Label]:
        return self.header.labels

    @property
    def outage_s(self) -> float:
        return self.header.outage_s

    def read_stored(self, start: int, count: int) -> NDArray[np.uint8]:
        """The bytes of its channel."""
        count = max(0, min(count, self.sample_count - start))
        size, channels = self.stored.sample_bytes, self.header.channel_count
        stored = self._read_bytes(start * size * channels, count * size * channels)
        if channels > 1:
            stored = stored.reshape(count, channels, size)[:, self.channel].ravel()
        return stored

    def read_block(self, start: int, count: int) -> Block:
        block = self.stored.decode(self.read_stored(start, count))
        if self.datatype.components < self.stored.components:
            return replace(block, values=block.values[:, :1].copy())
        return replace(block, values=block.values[:, ::-1].copy()) if self.swap_iq else block

    def _read_bytes(self, position: int, size: int) -> NDArray[np.uint8]:
        stored, filled = np.empty(size, np.uint8), 0
        while filled < size:
            index = bisect_right(self._offsets, position + filled) - 1
            extent, skip = self.header.extents[index], position + filled - self._offsets[index]
            wanted = min(size - filled, extent.size - skip)
            try:
                if not extent.path.exists():
                    self.unpack()
                with extent.path.open("rb") as file:
                    file.seek(extent.offset + skip)
                    got = file.readinto(stored[filled : filled + wanted].data)
            except OSError as error:
                raise RecordingError(
                    f"{self.name} can no longer be read: {error.strerror}. Open it again."
                ) from error
            if got < wanted:
                raise RecordingError(f"{self.name} has shrunk since it was opened. Open it again.")
            filled += wanted
        return stored

"""A run's spectrum in its job file: blocks of rows, on levels that are each eight times coarser.

Rows are added as they come. Once a block's worth is in, they are packed together, and passed up to
the next level. What a level still lacks is read from the one below.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection

import msgspec
import numpy as np

from bandwatch.sources.archive import BUSY_COUNTS, Archive, ArchiveRows, Counts
from bandwatch.sources.grid import COUNTS_PER_DB, MISSING
from bandwatch.store.database import reading
from bandwatch.store.packing import pack_array, unpack_array

_FACTOR = 8
_BLOCK_ROWS, _BLOCK_VALUES = 64, 1 << 19  # wider blocks have only `_FACTOR` rows
_READ_BLOCKS = 16  # in one transaction, so that the watch never waits long to write
# What the mean, the peak over it, and the busy share are rounded to. Coarse rows are few.
_FINEST_STEPS = COUNTS_PER_DB // 4, COUNTS_PER_DB // 2, BUSY_COUNTS // 32
_COARSE_STEPS = COUNTS_PER_DB // 20, COUNTS_PER_DB // 4, 1
_MIDDLE = 128  # added to small differences, so that their high byte is 0


class _Block(msgspec.Struct, array_like=True):
    numbers: list[int]
    heard: list[int]
    steps: tuple[int, int, int]
    planes: list[tuple[bytes, bytes]]  # each one's usual value by bin, and how its rows differ


@dataclass(frozen=True, eq=False)
class StoredArchive(Archive):
    path: Path

    def samples(self) -> range:
        with reading(self.path) as database:
            held = _extent(database, self.row_samples)
        return range(held.start * self.row_samples, held.stop * self.row_samples)

    def read(self, samples: range, longest_samples: float) -> Iterator[ArchiveRows]:
        size = self.row_samples
        with reading(self.path) as database:
            extents = [_extent(database, size)]
            while size * _FACTOR ** len(extents) <= longest_samples:
                extents.append(_extent(database, size * _FACTOR ** len(extents)))
        # The first and the last row may hold only a little, at the end that is asked for.
        first, stop = round(samples.start / size), round(samples.stop / size)
        first = min(first, extents[0].start) if samples.start // size == extents[0].start else first
        stop = extents[0].stop if -(-samples.stop // size) == extents[0].stop else stop
        for level, numbers in _cover(first, stop, extents):
            yield from self._read_level(size * _FACTOR**level, numbers)

    def _read_level(self, row_samples: int, numbers: range) -> Iterator[ArchiveRows]:
        while numbers:
            with reading(self.path) as database:
                blocks = _blocks(database, row_samples, numbers, _READ_BLOCKS)
                parts = [_unpack(row_samples, block, numbers) for block in blocks]
            yield from (part for part in parts if len(part.numbers))
            is_last = len(blocks) < _READ_BLOCKS
            numbers = range(numbers.stop if is_last else blocks[-1].numbers[-1] + 1, numbers.stop)


def add_rows(database: Connection, parts: Sequence[ArchiveRows], level: int = 0) -> None:
    """They follow all that is there, and no part crosses the edge of a block."""
    row_samples, bins = parts[0].row_samples, parts[0].mean.shape[1]
    size = _BLOCK_ROWS if _BLOCK_ROWS * bins <= _BLOCK_VALUES else _FACTOR
    for number, members in groupby(parts, key=lambda part: int(part.numbers[0]) // size):
        held = _extent(database, row_samples)
        if held and (last := (held.stop - 1) // size) < number:
            _close(database, row_samples, range(last * size, (last + 1) * size), level)
        _insert(database, ArchiveRows.join(list(members)), level)


def _close(database: Connection, row_samples: int, numbers: range, level: int) -> None:
    blocks = _blocks(database, row_samples, numbers, len(numbers))
    rows = ArchiveRows.join([_unpack(row_samples, block, numbers) for block in blocks])
    if len(blocks) > 1:
        query = "DELETE FROM spectra WHERE row_samples = ? AND first >= ?"
        database.execute(query, (row_samples, numbers.start))
        _insert(database, rows, level)
    add_rows(database, [rows.coarser(_FACTOR)], level + 1)


def _cover(first: int, stop: int, extents: Sequence[range]) -> Iterator[tuple[int, range]]:
    """Fine rows as rows of each level, with the coarsest that fit in the middle."""
    if first >= stop or not extents:
        return
    level, finer = len(extents) - 1, extents[:-1]
    size = _FACTOR**level
    if whole := range(-(-first // size), min(stop // size, extents[-1].stop)):
        yield from _cover(first, whole.start * size, finer)
        yield level, whole
        yield from _cover(whole.stop * size, stop, finer)
    else:
        yield from _cover(first, stop, finer)


def _extent(database: Connection, row_samples: int) -> range:
    query = """
        SELECT (SELECT min(first) FROM spectra WHERE row_samples = ?1),
        (SELECT stop FROM spectra WHERE row_samples = ?1 ORDER BY first DESC LIMIT 1)
    """
    first, stop = database.execute(query, (row_samples,)).fetchone()
    return range(first or 0, stop or 0)


def _blocks(database: Connection, row_samples: int, numbers: range, most: int) -> list[_Block]:
    query = """
        SELECT block FROM spectra WHERE row_samples = ?1
        AND first > ?2 - ?5 AND first < ?3 AND stop > ?2 ORDER BY first LIMIT ?4
    """
    found = database.execute(query, (row_samples, numbers.start, numbers.stop, most, _BLOCK_ROWS))
    return [msgspec.msgpack.decode(block, type=_Block) for (block,) in found]


def _insert(database: Connection, rows: ArchiveRows, level: int) -> None:
    steps = _COARSE_STEPS if level else _FINEST_STEPS
    mean = np.rint(rows.mean / np.float32(steps[0]))
    over = np.maximum(0, np.rint((rows.peak - mean * steps[0]) / steps[1]))
    planes = []
    for plane in (mean, over, np.rint(rows.busy / np.float32(steps[2]))):
        usual = np.rint(plane.mean(axis=0))
        differences = (plane - usual + _MIDDLE).astype("<i2")
        planes.append((pack_array(usual.astype("<i2")), pack_array(differences)))
    block = _Block(rows.numbers.tolist(), rows.heard.tolist(), steps, planes)
    row = rows.row_samples, block.numbers[0], block.numbers[-1] + 1, msgspec.msgpack.encode(block)
    database.execute("INSERT INTO spectra VALUES (?, ?, ?, ?)", row)


def _unpack(row_samples: int, block: _Block, numbers: range) -> ArchiveRows:
    rows = slice(*np.searchsorted(block.numbers, (numbers.start, numbers.stop)))

    def plane(index: int) -> Counts:
        usual, differences = (unpack_array(each, "<i2") for each in block.planes[index])
        steps = differences.reshape(-1, len(usual))[rows] + (usual - _MIDDLE)
        # A missing level would be rounded past the lowest that there is.
        return np.asarray(np.maximum(steps, -(MISSING // -block.steps[index])) * block.steps[index])

    mean, places = plane(0), (np.array(each)[rows] for each in (block.numbers, block.heard))
    return ArchiveRows(row_samples, next(places), next(places), mean, mean + plane(1), plane(2))

"""The CSV of rtl_power, which hackrf_sweep and soapy_power write too.

A line is one hop: date, time, lowest and highest frequency, step, samples, and then its levels.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from io import TextIOWrapper
from itertools import chain, pairwise
from typing import IO, NamedTuple

import msgspec
import numpy as np
from dateutil import parser as dates
from numpy.typing import NDArray

from bandwatch.arrays import Floats
from bandwatch.errors import RecordingError
from bandwatch.recordings.sweeps.log_file import LogHeader
from bandwatch.sources.grid import (
    MAX_BINS,
    MAX_FREQUENCY_HZ,
    MISSING,
    NARROWEST_BIN_HZ,
    WIDEST_BIN_HZ,
    Grid,
    Sweeps,
    to_counts,
    to_db,
)
from bandwatch.units import counted

MAX_HOPS, MAX_LINE_BYTES = 100_000, 64 << 20

_HOP_LINE = re.compile(rb'\W*(\d[\w ./-]{1,20}\d)"?([,;\t])[ "]*\d+:\d\d')
# As C prints them here and on Windows, as Excel saves -inf, or an empty cell.
_NOT_A_NUMBER = re.compile(rb"(?i)-?(inf|nan(\(\w+\))?|1\.#\w+)|#NAME\?|(?<=,) *(?=,)")
_LAYOUT_SWEEPS = 3  # that are read for the hops, as the first may be only part of one
_BATCH_BYTES, _LINE_BYTES = 1 << 20, 200  # a line takes so much memory beside its levels
_STEP_ERROR = 0.02

_Hop = tuple[float, float, float]  # its lowest and highest frequency, and its step


class _Line(NamedTuple):
    number: int
    date: bytes
    time: bytes
    hop: _Hop
    levels: bytes


_Sweep = dict[_Hop, _Line]


class Importer:
    """Turns such a file into our own kind of log, a megabyte at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = TextIOWrapper(file, "latin-1")  # for any kind of line end
        self._foreign_lines = self._cut_sweeps = self._partial_sweeps = 0
        self._origin: datetime | None = None
        self._counts: dict[_Hop, int] = {}  # of each hop's levels

    @property
    def notices(self) -> list[str]:
        notices = (
            ("Left out, as no hop: {}.", self._foreign_lines, "line"),
            ("Left out, as not whole: {}.", self._cut_sweeps, "sweep"),
            ("Hops are missing from {}.", self._partial_sweeps, "sweep"),
        )
        return [text.format(counted(count, what)) for text, count, what in notices if count]

    def blocks(self) -> Iterator[bytes]:
        sweeps = self._sweeps()
        first = [sweep for _, sweep in zip(range(_LAYOUT_SWEEPS), sweeps, strict=False)]
        for line in (line for sweep in first for line in sweep.values()):
            count = line.levels.count(b",") + 1
            self._counts[line.hop] = max(count, self._counts.get(line.hop, 0))
        if not self._counts:
            raise RecordingError("it holds no whole sweep.")
        self._counts = dict(sorted(self._counts.items()))
        grid, columns = _layout(self._counts)
        yield LogHeader(grid, level_unit="dB").encode()
        for batch in self._batches(chain(first, sweeps)):
            records = np.zeros(len(batch), grid.record)
            records["unix_s"] = [self._unix_s(next(iter(sweep.values()))) for sweep in batch]
            records["levels"] = to_counts(self._levels_db(batch)[:, columns])
            yield records.tobytes()

    def _lines(self) -> Iterator[_Line]:
        separator, hops = b"", dict[tuple[bytes, ...], _Hop]()
        for number, line in enumerate(iter(lambda: self._file.readline(MAX_LINE_BYTES), ""), 1):
            text = line.encode("latin-1")
            if not separator and (match := _HOP_LINE.match(text)):
                separator = match[2]
            if separator != b",":
                text = text.replace(b",", b".").replace(separator or b";", b",")
            cells = text.replace(b'"', b"").split(b",", 6)
            try:
                key = cells[2], cells[3], cells[4]
                if len(hops) > 2 * MAX_HOPS:
                    raise RecordingError(f"it has more than {MAX_HOPS:,} hops.")
                hop = hops.get(key) or hops.setdefault(key, _hop(*key))
                levels = cells[6].rstrip(b"\r\n ,")
            except ValueError, IndexError:
                self._foreign_lines += bool(text.strip(b"\r\n\t ,\0"))
                continue
            # A last line with no end may have lost digits, unless its repeated value is there.
            last_two = levels.replace(b" ", b"").rsplit(b",", 2)[-2:]
            is_whole = text[-1:] == b"\n" or last_two[0] == last_two[-1] or _is_full(*last_two)
            yield _Line(number, cells[0], cells[1], hop, levels if is_whole else b"")

    def _sweeps(self) -> Iterator[_Sweep]:
        """One ends where a hop comes again, whatever their order."""
        sweep: _Sweep = {}
        opening = None
        for line in self._lines():
            if line.hop in sweep or (line.hop == opening and sweep):
                yield sweep
                sweep = {}
            elif opening and len(sweep) > 1 and line.hop < opening and line.hop < min(sweep):
                yield sweep  # the file began part-way through one
                sweep, opening = {}, line.hop
            sweep[line.hop], opening = line, opening or line.hop
        yield sweep

    def _whole(self, sweeps: Iterable[_Sweep]) -> Iterator[_Sweep]:
        """A file may begin or end part-way through one. In between, what is lacking is missing."""
        for number, (sweep, following) in enumerate(pairwise(chain(sweeps, [_Sweep()]))):
            if new := next((line for line in sweep.values() if line.hop not in self._counts), None):
                raise RecordingError(
                    f"from line {new.number:,} it sweeps other frequencies. Split the file there."
                )
            counts = {hop: n.levels.count(b",") + bool(n.levels) for hop, n in sweep.items()}
            if counts == self._counts:
                yield sweep
            elif number and following:
                self._partial_sweeps += 1
                first = next(iter(sweep.values()))
                yield sweep | {
                    hop: first._replace(levels=b",".join([b"null"] * count))
                    for hop, count in self._counts.items()
                    if counts.get(hop) != count
                }
            else:
                self._cut_sweeps += 1

    def _batches(self, sweeps: Iterable[_Sweep]) -> Iterator[list[_Sweep]]:
        batch, size = list[_Sweep](), 0
        for sweep in self._whole(sweeps):
            batch.append(sweep)
            size += sum(len(line.levels) + _LINE_BYTES for line in sweep.values())
            if size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _levels_db(self, batch: list[_Sweep]) -> Floats:
        """(sweeps, all their values), with the hops in order."""
        lines = [sweep[hop] for sweep in batch for hop in self._counts]
        text = b",".join(line.levels for line in lines)
        levels = _numbers(text)
        if len(levels) != (count := len(batch) * sum(self._counts.values())):
            levels = _numbers(_NOT_A_NUMBER.sub(b"null", text))
        if len(levels) == count:
            return levels.reshape(len(batch), -1)
        bad = (n for n in lines if not len(_numbers(_NOT_A_NUMBER.sub(b"null", n.levels))))
        raise RecordingError(f"line {next(bad, lines[0]).number:,} has a level that is no number.")

    def _unix_s(self, line: _Line) -> float:
        """These programs write local time. Its first offset holds throughout."""
        text = b" ".join((line.date.strip(b"\xef\xbb\xbf "), line.time.strip())).decode("latin-1")
        try:
            time = datetime.fromisoformat(text) if text[4:5] == "-" else _spelled_time(text)
            self._origin = self._origin or time.astimezone()
            return time.replace(tzinfo=time.tzinfo or self._origin.tzinfo).timestamp()
        except (ValueError, OverflowError, OSError) as error:
            raise RecordingError(
                f"the time in line {line.number:,} is unclear. Write it as 2024-01-31, 23:59:59."
            ) from error


def _hop(low: bytes, high: bytes, step: bytes) -> _Hop:
    low_hz, high_hz, step_hz = float(low), float(high), float(step)
    is_band = -MAX_FREQUENCY_HZ < low_hz < high_hz < MAX_FREQUENCY_HZ
    if not (is_band and NARROWEST_BIN_HZ < step_hz < WIDEST_BIN_HZ):
        raise ValueError(low)
    return low_hz, high_hz, step_hz


def _is_full(*levels: bytes) -> bool:
    """Whether the last has as many decimals as the one before it."""
    return len({len(level.partition(b".")[2]) for level in levels}) == 1


def _numbers(text: bytes) -> Floats:
    """Empty if any is no number. A JSON reader is four times as quick at this as NumPy's."""
    try:
        return np.array(msgspec.json.decode(b"[%b]" % text, type=list[float | None]), np.float32)
    except msgspec.MsgspecError:
        return np.zeros(0)


def _spelled_time(text: str) -> datetime:
    """As a spreadsheet has saved it again."""
    is_plain = text[:4].isdigit() or "." in text[:3]
    orders = ("." in text[:3],) if is_plain else (False, True)
    (time,) = {dates.parse(text, dayfirst=order) for order in orders}
    return time


def _layout(counts: dict[_Hop, int]) -> tuple[Grid, NDArray[np.int64]]:
    """The grid, and for each of its levels the place among all the values of a sweep.

    rtl_power repeats each hop's last value, and its hops are no whole number of steps apart.
    """
    (low_hz, _, step_hz), hops, columns = next(iter(counts)), [], []
    if any(abs(hop[2] / step_hz - 1) > _STEP_ERROR for hop in counts):
        raise RecordingError("its hops differ in their step. Keep each sweep in its own file.")
    firsts = [round((hop[0] - low_hz) / step_hz) for hop in counts]
    places = np.cumsum([0, *counts.values()]).tolist()
    bounds = pairwise([*firsts, MAX_BINS + 2])
    for (hop, count), (first, following), place in zip(
        counts.items(), bounds, places, strict=False
    ):
        spanned = max(1, round((hop[1] - hop[0]) / step_hz))
        stop = first + (count - 1 if count > spanned else count)
        stop = following if following <= stop + 1 else stop
        if stop > MAX_BINS:
            raise RecordingError(f"it spans more than {MAX_BINS:,} bins.")
        if stop > first:
            hops.append((first, stop))
            columns.append(place + np.minimum(np.arange(stop - first), count - 1))
    grid = Grid(low_hz, step_hz, step_hz, tuple(hops))
    if not grid.is_sound:
        raise RecordingError("it has only one frequency, and a sweep needs two.")
    return grid, np.concatenate(columns)


def lines_of(sweeps: Sweeps, grid: Grid, zone: tzinfo | None) -> Iterator[str]:
    """As rtl_power writes them, with each hop's last value twice."""
    for sweep in sweeps:
        time = datetime.fromtimestamp(float(sweep["unix_s"]), zone)
        levels = np.where(sweep["levels"] == MISSING, -np.inf, to_db(sweep["levels"])).tolist()
        for hop, (first, stop) in zip(grid.hops, pairwise(grid.seams.tolist()), strict=True):
            low_hz, high_hz = grid.band_hz(*hop)
            head = f"{time:%Y-%m-%d, %H:%M:%S}, {low_hz:.0f}, {high_hz:.0f}, {grid.bin_hz:.2f}, 1"
            yield (
                head
                + ", %.2f" * (stop - first + 1) % (*levels[first:stop], levels[stop - 1])
                + "\n"
            )

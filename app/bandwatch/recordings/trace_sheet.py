"""A trace as a sheet: a reference that was saved, or the points of a limit line."""

import re
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError
from bandwatch.recordings.label_columns import Column, meaning
from bandwatch.recordings.quantities import hertz
from bandwatch.recordings.spreadsheet import Sheet, write_sheet
from bandwatch.sources.grid import MAX_BINS
from bandwatch.units import Levels

_HIGHEST_HZ, _HIGHEST_DB = 1e12, 400
_LEVEL = re.compile(r"(?i)(?<![a-z])db|level|limit|ampl|power|mask")
_DB_UNIT = re.compile(r"(?i)(?<![a-z])db[a-zµμ]*(/\w+)?")
_DETECTORS = ("peak", "mean")


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    frequencies_hz: Floats  # ascending; a step has one twice
    levels_db: Floats
    unit: str = ""  # dBm or dBFS, if it says
    detector: str = "peak"
    rbw_hz: float | None = None

    def in_own_unit(self, levels: Levels) -> Trace:
        """As a source with those levels would measure it. With no unit it is in the one on show."""
        own_db = levels.to_own(self.levels_db, self.unit, self.name)
        return replace(self, levels_db=own_db, unit=levels.own_unit)


def write_trace(trace: Trace, path: Path | str) -> None:
    header = "frequency_hz", f"level_{trace.unit.lower()}", "rbw_hz", "detector"
    columns = (
        trace.frequencies_hz.round(3).tolist(),
        trace.levels_db.astype(float).round(2).tolist(),
    )
    how = repeat(trace.rbw_hz and round(trace.rbw_hz, 3)), repeat(trace.detector)
    write_sheet(path, header, zip(*columns, *how, strict=False))


def read_trace(path: Path | str) -> Trace:
    """Of a table with several traces, as `spectrum` writes, the one that holds the maximum."""
    line, path = 0, Path(path)
    try:
        sheet = Sheet.read(path, lambda cells: all(_columns(cells)), MAX_BINS)
        if sheet is None:
            raise BandwatchError("it needs a header such as frequency_mhz,level_dbm.")
        frequency, level = _columns(sheet.header)
        assert frequency and level  # noqa: PT018
        points = []
        for line, cells in sheet.rows:  # noqa: B007 (the error below names it)
            sheet.check_width(cells)
            level_db = sheet.number(cells[level.place], at_most=_HIGHEST_DB)
            if abs(level_db) > _HIGHEST_DB:
                raise ValueError(level_db)
            frequency_hz = hertz(sheet, cells[frequency.place], frequency.unit, _HIGHEST_HZ)
            points.append((frequency_hz, level_db))
        line = 0
        return _trace(path.name, np.array(points).reshape(-1, 2), sheet, level)
    except (ValueError, IndexError) as error:
        raise BandwatchError(
            f"Line {line} of {path.name} needs a frequency and a level."
        ) from error
    except (BandwatchError, OSError) as error:
        place, reason = f"line {line} of " * bool(line), getattr(error, "strerror", error)
        raise BandwatchError(f"Cannot read {place}{path.name}: {reason}") from error


def _trace(name: str, points: Floats, sheet: Sheet, level: Column) -> Trace:
    if len(points) < 2 or not np.ptp(points[:, 0]):
        raise BandwatchError("it needs two or more frequencies.")
    points = points[:: 1 if points[0, 0] < points[-1, 0] else -1]
    if (np.diff(points[:, 0]) < 0).any():
        raise BandwatchError("its frequencies are out of order. Sort it by frequency.")
    if level.unit.lower() not in ("", "db", "dbm", "dbfs"):
        raise BandwatchError(f"its levels are in {level.unit}. Convert them to dBm or dBFS.")
    first = dict(zip(map(str.lower, sheet.header), sheet.rows[0][1], strict=False))
    is_mean = re.search("(?i)mean|average|rms", sheet.header[level.place])
    detector = first.get("detector", "").lower() or _DETECTORS[bool(is_mean)]
    if detector not in _DETECTORS:
        raise BandwatchError(f"its detector is '{detector[:20]}', and must be peak or mean.")
    try:
        rbw_hz = hertz(sheet, first.get("rbw_hz") or "0", "hz", _HIGHEST_HZ)
    except ValueError as error:
        raise BandwatchError(f"its RBW '{first['rbw_hz'][:20]}' is not a frequency.") from error
    return Trace(name, points[:, 0], points[:, 1], level.unit, detector, max(0, rbw_hz) or None)


def _columns(header: list[str]) -> tuple[Column | None, Column | None]:
    """The frequency and the level, where it has them."""
    meanings = list(enumerate(map(meaning, header)))
    frequencies = [Column(place, unit) for place, (name, unit) in meanings if name == "center"]
    levels = [
        Column(place, unit[0] if (unit := _DB_UNIT.search(heading)) else "")
        for place, heading in enumerate(header)
        if _LEVEL.search(heading) and meaning(heading)[0] != "center"
    ]
    levels.sort(key=lambda column: not re.search("(?i)max|peak|limit", header[column.place]))
    return next(iter(frequencies), None), next(iter(levels), None)

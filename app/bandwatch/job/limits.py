"""Making a limit line from a level, a reference trace, or a sheet of points."""

import math
import re
from dataclasses import replace
from pathlib import Path

from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.errors import BandwatchError
from bandwatch.recordings.trace_sheet import Trace, read_trace
from bandwatch.units import Levels

_LEVEL = re.compile(r"(?i)\s*([-+−]?\d+(?:[.,]\d+)?)\s*(dbm|dbfs|db)?\s*")
_HIGHEST_DB = 300


def limit_line(
    given: float | str | Path | Trace,
    margin_db: float | None = None,
    *,
    levels: Levels | None = None,
    detector: str | None = None,
    rbw_hz: float | None = None,
) -> LimitLine:
    """`given` is a level, such as -60 or "-90 dBm", or a trace, or a sheet of frequency and level.

    With `margin_db` a trace or a sheet is a reference, and the limit lies so far over it. A level
    with no unit is in that of `levels`, which also holds the calibration that dBm needs.
    """
    levels = levels or Levels()
    if detector not in (None, "peak", "mean"):
        raise BandwatchError("A limit's detector is peak or mean.")
    if not (abs(margin_db or 0) < _HIGHEST_DB and 0 < (rbw_hz or 1) < math.inf):
        raise BandwatchError(f"A margin must be under {_HIGHEST_DB} dB, and an RBW over 0 Hz.")
    if not isinstance(given, Trace | Path) and (match := _LEVEL.fullmatch(str(given))):
        level_db = float(match[1].replace(",", ".").replace("−", "-")) + (margin_db or 0)
        if abs(level_db) > _HIGHEST_DB:
            raise BandwatchError(f"A limit lies within {_HIGHEST_DB} dB of 0.")
        own_db = levels.to_own(level_db, match[2] or "", "The limit")
        line = LimitLine(levels.format(own_db), (), (own_db,))
    else:
        trace = (given if isinstance(given, Trace) else _read(given)).in_own_unit(levels)
        points = tuple(trace.frequencies_hz.tolist()), tuple(trace.levels_db.tolist())
        line = (
            LimitLine(trace.name, *points, trace.detector, trace.rbw_hz)
            if margin_db is None
            else LimitLine.around(trace, margin_db, f"{trace.name} {margin_db:+g} dB")
        )
    return replace(line, detector=detector or line.detector, rbw_hz=rbw_hz or line.rbw_hz)


def _read(given: float | str | Path) -> Trace:
    if not Path(str(given)).is_file():
        raise BandwatchError(f"'{given}' is neither a level, such as -60 or -90dBm, nor a file.")
    return read_trace(str(given))

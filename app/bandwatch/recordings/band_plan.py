"""Who each band is for, from a small sheet that the user can edit."""

import re
from pathlib import Path
from typing import NamedTuple

from bandwatch.errors import BandwatchError
from bandwatch.recordings.spreadsheet import Sheet

_COLUMNS = ["low_mhz", "high_mhz", "name"]
_HIGHEST_MHZ = 100_000


class Allocation(NamedTuple):
    low_hz: float
    high_hz: float
    name: str


def read_band_plan(path: Path) -> list[Allocation]:
    """Widest first, so that a channel is drawn over the band that holds it."""
    line, plan = 0, []
    try:
        sheet = Sheet.read(path, lambda cells: set(_COLUMNS) <= set(map(_plain, cells)))
        if sheet is None:
            raise BandwatchError(f"it needs the header {','.join(_COLUMNS)}.")
        places = [list(map(_plain, sheet.header)).index(name) for name in _COLUMNS]
        for line, cells in sheet.rows:  # noqa: B007 (the error below names it)
            sheet.check_width(cells)
            *edges, name = (cells[place] for place in places)
            low, high = sorted(sheet.number(edge, at_most=_HIGHEST_MHZ) * 1e6 for edge in edges)
            plan.append(Allocation(low, high, name))
    except (ValueError, IndexError) as error:
        raise BandwatchError(
            f"Line {line} of {path} needs two numbers in MHz and a name."
        ) from error
    except (BandwatchError, OSError) as error:
        place = f"line {line} of " * bool(line)
        raise BandwatchError(f"Cannot read {place}the band plan {path}: {error}") from error
    return sorted(plan, key=lambda band: band.low_hz - band.high_hz)


def _plain(heading: str) -> str:
    return "_".join(re.findall("[a-z]+", heading.lower()))

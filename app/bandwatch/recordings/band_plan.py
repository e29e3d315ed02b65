"""Who each band is for, from a small sheet that the user can edit."""

import re
from pathlib import Path
from typing import NamedTuple

from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError
from bandwatch.recordings.label_columns import HERTZ, Column, meaning
from bandwatch.recordings.own_tables import OwnTable
from bandwatch.recordings.quantities import hertz
from bandwatch.recordings.spreadsheet import Sheet

BAND_PLAN = OwnTable("band-plan")
_HIGHEST_HZ = 100e9


class Allocation(NamedTuple):
    low_hz: float
    high_hz: float
    name: str


def own_band_plan() -> list[Allocation]:
    return read_band_plan(BAND_PLAN.path)


def band_named(text: str) -> list[Band]:
    """Every band of that name, or else the one whose name holds those words."""
    plan, words = own_band_plan(), text.casefold().strip()
    found = [band for band in plan if band.name.casefold() == words]
    found = found or [band for band in plan if words in band.name.casefold()]
    if len(names := sorted({band.name for band in found})) != 1:
        choices = "; ".join(names or sorted({band.name for band in plan}))
        raise BandwatchError(f"'{text}' is not one band of the band plan. Choose from: {choices}.")
    return [(band.low_hz, band.high_hz) for band in found]


def read_band_plan(path: Path) -> list[Allocation]:
    """Widest first, so that a channel is drawn over the band that holds it."""
    line, plan = 0, []
    try:
        sheet = Sheet.read(path, lambda cells: len(_columns(cells)) == 3)
        if sheet is None:
            raise BandwatchError("it needs the header low_mhz,high_mhz,name.")
        *edges, name = _columns(sheet.header)
        for line, cells in sheet.rows:  # noqa: B007 (the error below names it)
            sheet.check_width(cells)
            low_hz, high_hz = sorted(
                hertz(sheet, cells[place], unit, _HIGHEST_HZ) for place, unit in edges
            )
            plan.append(Allocation(low_hz, high_hz, cells[name.place]))
    except (ValueError, IndexError) as error:
        raise BandwatchError(f"Line {line} of {path} needs two numbers and a name.") from error
    except (BandwatchError, OSError) as error:
        place = f"line {line} of " * bool(line)
        raise BandwatchError(f"Cannot read {place}the band plan {path}: {error}") from error
    return sorted(plan, key=lambda band: band.low_hz - band.high_hz)


def _columns(header: list[str]) -> list[Column]:
    """Of its two edges and its name, those that it has."""
    found = {}
    for place, heading in reversed(list(enumerate(header))):
        name, unit = meaning(heading)
        if unit in HERTZ or re.search("name|service|use", heading.lower()):
            found[name if unit in HERTZ else "name"] = Column(place, unit)
    return [found[name] for name in ("low", "high", "name") if name in found]

"""A sheet's cell as a number with a unit, which is its own or else its heading's."""

import re

from bandwatch.recordings.label_columns import HERTZ
from bandwatch.recordings.spreadsheet import Sheet

_QUANTITY = re.compile(r"(.{0,60}?\d)\.?\s*([^\W\d]*)")


def quantity(text: str, heading_unit: str) -> tuple[str, str]:
    """Its digits and its unit, in lower case."""
    if not (match := _QUANTITY.fullmatch(text.lower())):
        raise ValueError(text)
    return match[1], match[2] or heading_unit


def hertz(sheet: Sheet, text: str, heading_unit: str, at_most_hz: float) -> float:
    """A bare k, M or G will do for a unit. With none anywhere it is in hertz."""
    digits, unit = quantity(text, heading_unit)
    if not (scale := HERTZ.get(f"{unit.removesuffix('hz')}hz")):
        raise ValueError(text)
    # Rounding removes the binary dust of 433.92 * 1e6.
    return round(sheet.number(digits, at_most=at_most_hz / scale) * scale, 6)

"""The sentences of NMEA 0183 that give a position."""

import re
from datetime import date, time
from typing import NamedTuple

from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

from bandwatch.sources.track import Fix, Position

# Loggers put a time before a sentence, and drive tests a level after it.
_SENTENCE = re.compile(rb"(\$[A-Z]{2}(?:GGA|RMC|GLL|GNS),[ -#%-)+-~]{1,200}\*[0-9A-Fa-f]{2})(.*)")
_LEVEL = re.compile(rb"[\s,;]+(-?\d{1,3}(?:\.\d+)?)\s*(?:dBm)?\s*", re.IGNORECASE)
# Dead reckoning, a typed position and a simulation are no fix.
_TRUE_QUALITIES, _TRUE_MODES = {1, 2, 3, 4, 5, 9}, set("ADFPR")


class Sentence(NamedTuple):
    position: Position | None  # None if the receiver has no fix
    time_of_day_s: float | None
    day: date | None
    level_db: float | None  # that a drive test wrote after it


def parse_sentence(line: bytes) -> Sentence | None:
    """None for any other kind, and for one that is damaged."""
    if not (found := _SENTENCE.search(line)):
        return None
    try:
        fields = vars(NMEAReader.parse(found[1] + b"\r\n"))
    except NMEAMessageError, NMEAParseError, NMEATypeError, TypeError:
        return None
    latitude, longitude, position = fields.get("lat"), fields.get("lon"), None
    if (
        isinstance(latitude, float)
        and isinstance(longitude, float)
        and fields.get("status", "A") == "A"
        and fields.get("quality", 1) in _TRUE_QUALITIES
        and _TRUE_MODES & set(fields.get("posMode") or "A")
    ):
        position = Fix(0, latitude, longitude).position
    clock, day, level = fields.get("time"), fields.get("date"), _LEVEL.fullmatch(found[2])
    return Sentence(
        position,
        _seconds(clock) if isinstance(clock, time) else None,
        day if isinstance(day, date) else None,
        float(level[1]) if level else None,
    )


def _seconds(clock: time) -> float:
    return 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6

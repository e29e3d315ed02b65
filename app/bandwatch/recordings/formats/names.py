"""What a file's name says: recording programs put the tuning, the rate and the time there."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bandwatch.recordings.header import Overrides
from bandwatch.units import parse_hz

# URH counts the bits of the I/Q pair, so its complex16s is 8-bit; the others count one component.
_DATATYPES = {
    "cf32": "cf32 fc32 cfile complex",
    "cf64": "cf64 fc64",
    "ci32": "cs32 sc32 c32 ci32",
    "ci16": "cs16 sc16 c16 ci16 complex32s",
    "cu16": "cu16 complex32u",
    "ci8": "cs8 sc8 c8 ci8 complex16s",
    "cu8": "cu8 uc8 complex16u",
    "rf32": "f32",
    "rf64": "f64",
    "ri16": "s16",
    "ri8": "s8",
    "ru8": "u8",
}
DATATYPE_BY_SUFFIX = {f".{s}": name for name, group in _DATATYPES.items() for s in group.split()}
SILENT_SUFFIXES = {
    ".raw",
    ".iq",
    ".bin",
    ".dat",
    ".data",
}  # samples, of a type that they keep quiet

_STAMP = r"(?P<date>\d{8})[_T](?P<clock>\d{6})"
_FLOAT_WRITERS = [
    rf"gqrx_{_STAMP}_(?P<frequency>\d+)_(?P<rate>\d+)_fc",
    rf"sigdigger_(?:{_STAMP}Z_)?(?P<rate>\d+)_(?P<frequency>\d+)_float32_iq",
]
_NUMBER = r"(?<![\d.,])(\d+(?:[.,]\d+)?)"
# URH writes its decimal mark as an underscore, and only ever between hyphens.
_URH = re.compile(r"-(\d+(?:_\d{1,3})?[kmg]?)hz-(\d+(?:_\d{1,3})?[kmg]?)sps", re.IGNORECASE)
_FREQUENCY = re.compile(rf"{_NUMBER} ?([kmg]?)hz(?![a-z])", re.IGNORECASE)
_RATE = re.compile(rf"{_NUMBER} ?([kmg]?)sps(?![a-z])", re.IGNORECASE)
# rtl_433: a bare M is the frequency and a bare k the rate.
_RTL_433_FREQUENCY = re.compile(r"(?<![^\W_])(?<!\.)(\d+(?:\.\d+)?)(M)(?![^\W_])")
_RTL_433_RATE = re.compile(r"(?<![^\W_])(?<!\.)(\d+(?:\.\d+)?)(k)(?![^\W_])", re.IGNORECASE)
_KIWI = re.compile(r"\d{8}T\d{6}Z_(\d+)_.*(?<![a-z])iq", re.IGNORECASE)
_ZULU = re.compile(rf"{_STAMP}Z")


def read_name(path: Path) -> Overrides:
    name = path.stem if re.fullmatch(r"\.[a-zA-Z]\w*", path.suffix) else path.name
    datatype = DATATYPE_BY_SUFFIX.get(path.suffix.lower())
    for pattern in _FLOAT_WRITERS:
        if match := re.search(pattern, name, re.IGNORECASE):
            rate, frequency = float(match["rate"]), float(match["frequency"])
            return Overrides(rate, frequency or None, datatype or "cf32", start_time=_utc(match))
    if match := _URH.search(name):
        frequency, rate = (parse_hz(field.replace("_", ".")) for field in match.groups())
        return Overrides(rate, frequency or None, datatype)

    found_hz = _lone(_FREQUENCY, name) or _lone(_RTL_433_FREQUENCY, name)
    if not found_hz and (match := _KIWI.search(name)):
        found_hz = float(match[1])
    # hackrf_transfer writes a Z after local time, and its Z cannot be believed.
    stamp = None if "hackrf" in name.lower() else _ZULU.search(name)
    return Overrides(
        _lone(_RATE, name) or _lone(_RTL_433_RATE, name),
        found_hz or None,
        datatype,
        start_time=_utc(stamp) if stamp else None,
    )


def _lone(pattern: re.Pattern[str], name: str) -> float | None:
    """The one value that matches. Of two different ones, either could be a bandwidth."""
    values = {
        parse_hz(number.replace(",", ".") + prefix) for number, prefix in pattern.findall(name)
    }
    return values.pop() if len(values) == 1 else None


def _utc(match: re.Match[str]) -> datetime | None:
    with suppress(ValueError):
        time = datetime.strptime(f"{match['date']}{match['clock']}", "%Y%m%d%H%M%S")
        return time.replace(tzinfo=UTC) if 1900 < time.year < 9000 else None
    return None

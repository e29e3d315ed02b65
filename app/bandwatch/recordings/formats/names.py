"""What a file's name says: recording programs put the tuning, the rate and the time there."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bandwatch.recordings.formats.name_numbers import frequencies_hz, rates_hz
from bandwatch.recordings.header import YEARS, Overrides

# URH counts the bits of the I/Q pair, so its complex16s is 8-bit; the others count one component.
_DATATYPES = {
    "cf32": "cf32 fc32 cfile complex coco",
    "cf64": "cf64 fc64",
    "ci32": "cs32 sc32 c32 ci32",
    "ci16": "cs16 sc16 c16 ci16 complex32s",
    "cu16": "cu16 complex32u",
    "ci8": "cs8 sc8 c8 ci8 complex16s",
    "cu8": "cu8 uc8 complex16u",
    "rf32": "f32",
    "rf64": "f64",
    "ri32": "s32",
    "ri16": "s16",
    "ru16": "u16",
    "ri8": "s8",
    "ru8": "u8",
}
DATATYPE_BY_SUFFIX = {f".{s}": name for name, group in _DATATYPES.items() for s in group.split()}
# Samples, of a type that the suffix does not give.
SILENT_SUFFIXES = {".raw", ".iq", ".bin", ".dat", ".data"}

_STAMP = r"(?P<date>\d{8})[_T](?P<clock>\d{6})"
_EXPONENTIAL = r"\d\.\d+e[-+]\d\d"
_FLOAT_WRITERS = [
    rf"gqrx_{_STAMP}_(?P<frequency>\d+)_(?P<rate>\d+)_fc",
    rf"sigdigger_(?:{_STAMP}Z_)?(?P<rate>\d+)_(?P<frequency>\d+)_float32_iq",
    rf"-f(?P<frequency>{_EXPONENTIAL})-s(?P<rate>{_EXPONENTIAL})",  # osmocom_fft, in local time
]
_KIWI = re.compile(r"\d{8}T\d{6}Z_(\d+)_.*(?<![a-z])iq", re.IGNORECASE)
_ZULU = re.compile(rf"{_STAMP}Z")
# URH puts the bandwidth after the rate, and people put "bw" beside it.
_BANDWIDTH = re.compile(
    r"(hz-[\d_]+[kmg]?sps)-[\d_]+[kmg]?hz|(?<![a-z])bw[_ =-]?[\d.,p]+[kmg]?hz"
    r"|[\d.,]+[kmg]?hz[_ -]?bw(?![_ =-]?[\d.,p]+[kmg]?hz)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Named(Overrides):
    """A value that the name gives in two ways is None, and has its readings here."""

    readings: dict[str, list[float]] = field(default_factory=dict)  # by "rate" or "frequency"
    is_range: bool = False  # it has several frequencies, of which none need be the centre


def read_name(path: Path) -> Named:
    name = path.stem if re.fullmatch(r"\.[a-zA-Z]\w*", path.suffix) else path.name
    datatype = DATATYPE_BY_SUFFIX.get(path.suffix.lower())
    for pattern in _FLOAT_WRITERS:
        if match := re.search(pattern, name, re.IGNORECASE):
            rate, frequency = float(match["rate"]), float(match["frequency"])
            return Named(rate, frequency or None, datatype or "cf32", start_time=_utc(match))

    rates = sorted({reading for readings in rates_hz(name) for reading in readings})
    fields = {tuple(readings) for readings in frequencies_hz(_BANDWIDTH.sub(r"\1", name))}
    frequencies = list(fields.pop()) if len(fields) == 1 else []
    if not (frequencies or fields) and (match := _KIWI.search(name)):
        frequencies = [float(match[1])]
    # SatDump and gamutRF name a component's type, as others do that of a real signal.
    if datatype and frequencies and re.search(r"\dsps", name, re.IGNORECASE):
        datatype = f"c{datatype[1:]}"
    # hackrf_transfer writes a Z after local time, and its Z cannot be believed.
    stamp = None if "hackrf" in name.lower() else _ZULU.search(name)
    both = {"rate": rates, "frequency": frequencies}
    return Named(
        rates[0] if len(rates) == 1 else None,
        frequencies[0] if len(frequencies) == 1 else None,
        datatype,
        start_time=_utc(stamp) if stamp else None,
        readings={fact: readings for fact, readings in both.items() if len(readings) > 1},
        is_range=bool(fields),
    )


def _utc(match: re.Match[str]) -> datetime | None:
    with suppress(ValueError, IndexError):
        time = datetime.strptime(f"{match['date']}{match['clock']}", "%Y%m%d%H%M%S")
        return time.replace(tzinfo=UTC) if time.year in YEARS else None
    return None

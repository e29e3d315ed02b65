"""Quantities as RF people type and read them."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from bandwatch.errors import BandwatchError

DAY_S = 86_400

_PREFIXES = {"": 0, "k": 3, "m": 6, "g": 9}
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([kmg]?)(hz|s/s|sps)?\s*")


def parse_hz(text: str) -> float:
    """Read a frequency or a rate: `250k`, `433.92M`, `2.4 MS/s`, `1e6`. Either `m` is mega."""
    match = _QUANTITY.fullmatch(text.lower())
    # Rounding removes the binary dust that 433.92 * 1e6 would carry into files and reports.
    value = round(float(match[1]) * 10 ** _PREFIXES[match[2]], 6) if match else math.nan
    if not math.isfinite(value):
        raise BandwatchError(f"'{text}' is not a frequency; write it like 250k or 433.92M.")
    return float(value)


def parse_range_hz(low: str, high: str) -> tuple[float, float]:
    """As in `400-470M`, a bare lower edge takes the upper one's prefix, if it then stays lower."""
    low_hz, high_hz = parse_hz(low), parse_hz(high)
    (number, *suffixes), (_, prefix, _) = (
        _QUANTITY.findall(text.lower())[0] for text in (low, high)
    )
    shared_hz = low_hz if any(suffixes) else parse_hz(number + prefix)
    return shared_hz if shared_hz < high_hz else low_hz, high_hz


def format_hz(value: float, unit: str = "Hz", digits: int = 7) -> str:
    value = float(f"{value:.{digits}g}")
    for scale, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= scale:
            return f"{value / scale:.12g} {prefix}{unit}"
    return f"{value:.12g} {unit}"


def format_rate(sample_rate_hz: float) -> str:
    return format_hz(sample_rate_hz, "S/s")


def format_tuning(center_frequency_hz: float | None) -> str:
    if center_frequency_hz is None:
        return "an unknown frequency"
    return format_hz(center_frequency_hz, digits=10)


def format_seconds(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    if seconds >= 120:
        return f"{seconds / 60:.1f} min"
    if seconds >= 0.9995 or seconds == 0:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def hertz_unit(largest_hz: float) -> tuple[float, str]:
    """The unit for an axis. RF people read 2440 MHz more easily than 2.44 GHz."""
    return next(((s, u) for s, u in ((1e6, "MHz"), (1e3, "kHz")) if largest_hz >= s), (1.0, "Hz"))


def format_frequency(frequency_hz: float, resolution_hz: float) -> str:
    """With no more digits than were measured."""
    scale, unit = hertz_unit(abs(frequency_hz))
    decimals = max(0, math.ceil(math.log10(scale / resolution_hz)))
    return f"{frequency_hz / scale:.{decimals}f} {unit}"


def rounded_time(time: datetime, decimals: int = 0) -> datetime:
    """To so many decimals of a second. Formatting alone would cut 4.9998 s down to 4."""
    step_us = 10 ** (6 - decimals)
    later = time + timedelta(microseconds=step_us // 2)
    return later.replace(microsecond=later.microsecond // step_us * step_us)


def format_time(time: datetime) -> str:
    time = rounded_time(time, 3)
    return f"{time:%Y-%m-%d %H:%M:%S.%f}"[:-3] + f" {time:%Z}"


def format_iso(time: datetime) -> str:
    """A time of UTC, as SigMF and the tables have it."""
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}Z"


def format_utc(time: datetime) -> str:
    return format_time(time.astimezone(UTC))


@dataclass(frozen=True)
class Levels:
    """dBFS, or dBm once there is a calibration."""

    offset_db: float | None = None
    own_unit: str = "dBFS"

    @property
    def unit(self) -> str:
        return self.own_unit if self.offset_db is None else "dBm"

    def shift(self, dbfs: Any) -> Any:
        return dbfs + (self.offset_db or 0)

    def to_own(self, level_db: Any, unit: str, what: str) -> Any:
        """From that unit, or with none from the one on show."""
        if unit.lower() == "dbm" and self.offset_db is None:
            raise BandwatchError(
                f"{what} is in dBm, and the levels here are in {self.own_unit}. Give a calibration."
            )
        return level_db if unit.lower() == "dbfs" else level_db - (self.offset_db or 0)

    def format(self, dbfs: float, decimals: int = 1) -> str:
        return f"{self.shift(dbfs):.{decimals}f} {self.unit}"

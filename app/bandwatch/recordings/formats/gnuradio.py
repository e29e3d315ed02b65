"""GNU Radio's File Meta Sink: a header for each run of samples, before it or in a .hdr file."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped
from bandwatch.recordings.formats.signatures import Signature, signature_of
from bandwatch.recordings.header import MAX_ANNOTATIONS, Capture, Extent, Header, utc
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.grid import MAX_FREQUENCY_HZ

DETACHED = ".hdr"

_FIXED_BYTES, _MAX_EXTRA_BYTES = 149, 1 << 20
_KINDS = {0: "i8", 1: "i16", 2: "i32", 5: "f32", 6: "f64"}
_TIME_ERROR_S = 1e-7  # within which one run follows on from another

# The tags of serialized PMT values.
_CONSTANTS = {0x00: True, 0x01: False, 0x06: None}
_NUMBERS = {0x03: ">i", 0x04: ">d", 0x05: ">d8x", 0x0B: ">Q", 0x0D: ">q"}
_SYMBOL, _PAIRS, _SEQUENCES, _UNIFORM = 0x02, (0x07, 0x09), (0x08, 0x0C), 0x0A
_UNIFORM_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)
_DAMAGE = struct.error, ValueError, TypeError, LookupError, OverflowError, RecursionError


@dataclass(frozen=True)
class _Run:
    extent: Extent
    datatype: Datatype
    rate_hz: float
    frequency_hz: float | None
    time_s: tuple[int, float]  # whole and fraction, as a float of both would be too coarse


def parse(file: Unwrapped) -> Header:
    return _joined(list(_runs(file.path, file.path)))


def parse_detached(file: Unwrapped, headers: Path) -> Header:
    return _joined(list(_runs(headers, file.path)))


def _joined(runs: list[_Run]) -> Header:
    runs = [run for run in runs if run.extent.size] or runs
    first = runs[0]
    if any((run.datatype, run.rate_hz) != (first.datatype, first.rate_hz) for run in runs):
        raise RecordingError("its sample rate changes part-way. Record each rate to its own file.")
    rate_hz = first.rate_hz if first.rate_hz > 1 else None  # 1 is the sink's default
    header = Header("GNU Radio", [], first.datatype, rate_hz, [], may_hold_pairs=True)
    start = delay = 0
    for run in runs:
        # The sink works out the times that no tag gives it, and those can fall behind.
        elapsed_s = run.time_s[0] - first.time_s[0] + (run.time_s[1] - first.time_s[1])
        gap_s = elapsed_s - (start + delay) / rate_hz if rate_hz else 0
        lost = round(gap_s * first.rate_hz) if _TIME_ERROR_S < gap_s < 1e9 else 0
        delay += lost
        if run is first or lost or run.frequency_hz != header.captures[-1].center_frequency_hz:
            time_s = sum(first.time_s) + (start + delay) / (rate_hz or math.inf)
            time = utc(time_s) if time_s > 1e9 else None  # a USRP may count from its power-up
            header.captures.append(Capture(start, run.frequency_hz, time, None, lost))
        header.claim(run.extent)
        start += run.extent.size // first.datatype.sample_bytes
    return header


def _runs(headers: Path, data: Path) -> Iterator[_Run]:
    is_inline, end, position = headers == data, data.stat().st_size, 0
    with headers.open("rb") as file:
        for _ in range(MAX_ANNOTATIONS):
            try:
                fields = _dictionary(file.read(_FIXED_BYTES))
                if not 0 <= (extra_bytes := fields["strt"] - _FIXED_BYTES) <= _MAX_EXTRA_BYTES:
                    raise ValueError(extra_bytes)
                fields = _dictionary(file.read(extra_bytes) or b"\x06") | fields
                position, size = file.tell() if is_inline else position, int(fields["bytes"])
                following = file.tell() + size * is_inline
                file.seek(min(following, 1 << 62))
                is_last = signature_of(file.read(_FIXED_BYTES)) is not Signature.GNU_RADIO
                if is_last and not size:  # the length is filled in when a run ends
                    size = max(0, end - position)
                elif size < 0 or (is_last and position + size + _FIXED_BYTES < end):
                    raise ValueError(size)
                yield _run(fields, Extent(data, position, size))
            except _DAMAGE as error:
                raise RecordingError("one of its GNU Radio headers is damaged.") from error
            if is_last:
                return
            position += size
            file.seek(following)
    raise RecordingError(f"it has more than {MAX_ANNOTATIONS:,} headers.")


def _run(fields: dict[str, Any], extent: Extent) -> _Run:
    if fields["type"] not in _KINDS:
        raise RecordingError("its samples are long integers. Record them as complex or short.")
    datatype = Datatype.parse(("c" if fields["cplx"] else "r") + _KINDS[fields["type"]])
    (whole_s, fraction_s), rate_hz = fields["rx_time"], float(fields["rx_rate"])
    if not (math.isfinite(fraction_s) and 0 <= rate_hz < 1e15):
        raise ValueError(rate_hz)
    frequency = fields.get("rx_freq")
    frequency_hz = float(frequency) if isinstance(frequency, int | float) else 0
    frequency_hz = frequency_hz if abs(frequency_hz) < MAX_FREQUENCY_HZ else 0
    return _Run(extent, datatype, rate_hz, frequency_hz or None, (int(whole_s), fraction_s))


def _dictionary(serialized: bytes) -> dict[str, Any]:
    """It is a linked list of pairs."""
    file, entries = io.BytesIO(serialized), {}
    while file.read(1)[0] in _PAIRS:
        key, value = _value(file)
        entries[key] = value
    return entries


def _value(file: io.BytesIO) -> Any:
    def take(code: str) -> Any:
        return struct.unpack(code, file.read(struct.calcsize(code)))[0]

    tag = take("B")
    if tag in _NUMBERS:
        return take(_NUMBERS[tag])
    if tag == _SYMBOL:
        return file.read(take(">H")).decode("latin-1")
    if tag in _PAIRS or tag in _SEQUENCES:
        return tuple(_value(file) for _ in range(2 if tag in _PAIRS else take(">I")))
    if tag == _UNIFORM:
        size = _UNIFORM_ITEM_BYTES[take("B")] * take(">I")
        return file.read(take("B") + size)  # after so many bytes of padding
    return _CONSTANTS[tag]

"""Midas BLUE, of types 1000 and 2000: a header of 512 bytes, samples, and keywords."""

import math
import re
import struct
from contextlib import suppress

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped, read_metadata
from bandwatch.recordings.header import Capture, Extent, Header, utc
from bandwatch.sources.datatype import Datatype

DETACHED = ".det"

_BLOCK_BYTES = 512
_KINDS = {
    "B": "i8", "O": "u8", "I": "i16", "U": "u16", "L": "i32", "V": "u32", "F": "f32", "D": "f64",
}  # fmt: skip
_KEYWORD_CODES = {b"D": "d", b"F": "f", b"L": "i", b"X": "q"}
_FREQUENCY_KEYWORDS = (b"RF_FREQ", b"COL_RF")
_MAX_KEYWORDS = 100_000
_TIME_UNITS = (0, 1)  # none, and seconds
_SECONDS_1950_TO_1970 = 631_152_000


def parse(file: Unwrapped) -> Header:
    head = read_metadata(Extent(file.path, 0, _BLOCK_BYTES)).ljust(_BLOCK_BYTES, b"\0")
    order = ">" if head[4:8] == b"IEEE" else "<"
    is_detached, first_block, keyword_bytes, start, size, kind, form, timecode_s = (
        struct.unpack_from(f"{order}12xi8xIIddi2s2xd", head)
    )
    first_s, step_s, unit = struct.unpack_from(f"{order}ddi", head, 256)
    if kind // 1000 not in (1, 2) or unit not in _TIME_UNITS:
        raise RecordingError(f"this BLUE file, of type {kind}, does not hold samples against time.")
    mode, code = form.decode("latin-1").upper()
    if mode not in "CS" or code not in _KINDS:
        raise RecordingError(f"its BLUE format {mode + code!r} is not read. Save it as CI or CF.")
    if not (0 <= start < 2**62 and 0 <= size < 2**62) or (start < _BLOCK_BYTES and not is_detached):
        raise RecordingError("its BLUE header is damaged.")
    data = file.companion(DETACHED) if is_detached else file.path
    if data is None:
        raise RecordingError(f"its samples are missing. Put {file.named.stem}{DETACHED} beside it.")

    keywords = _keywords(Extent(file.path, first_block * _BLOCK_BYTES, keyword_bytes), order)
    keywords |= {k: _number(v) for k, v in re.findall(rb"(\w+)=([^\0]*)", head[164:256])}
    frequency_hz = next(filter(None, map(keywords.get, _FREQUENCY_KEYWORDS)), None)
    time = utc(timecode_s + first_s - _SECONDS_1950_TO_1970)
    byte_order = "_be" if head[8:12] == b"IEEE" else "_le"
    datatype = Datatype.parse(("c" if mode == "C" else "r") + _KINDS[code] + byte_order)
    # The rate is stored as its reciprocal, whose rounding must not make 1 MS/s another rate.
    rate_hz = float(f"{1 / step_s:.14g}") if step_s > 0 else None
    header = Header("Midas BLUE", [], datatype, rate_hz, [Capture(0, frequency_hz, time)])
    is_unclosed = not (size or keyword_bytes)
    header.claim(
        Extent.whole(data, int(start)) if is_unclosed else Extent(data, int(start), int(size))
    )
    return header


def _keywords(extent: Extent, order: str) -> dict[bytes, float | None]:
    """Each is its whole length, the length less its value's, its tag's length and a type."""
    stored, position, found = read_metadata(extent), 0, dict[bytes, float | None]()
    with suppress(struct.error):
        for _ in range(_MAX_KEYWORDS):
            length, extra, tag_length, code = struct.unpack_from(f"{order}IHBc", stored, position)
            if not 8 <= extra <= length:
                break
            tag_at = position + 8 + length - extra
            tag = stored[tag_at : tag_at + tag_length]
            if code == b"A":
                found[tag] = _number(stored[position + 8 : tag_at])
            elif code in _KEYWORD_CODES:
                number = struct.unpack_from(order + _KEYWORD_CODES[code], stored, position + 8)[0]
                found[tag] = _number(number)
            position += length
    return found


def _number(value: bytes | float) -> float | None:
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else None
    return None

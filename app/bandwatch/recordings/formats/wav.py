"""WAV and RF64, with the chunks that SDR programs add."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped
from bandwatch.recordings.header import Capture, Extent, Header, utc
from bandwatch.sources.datatype import Datatype

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_KINDS = {
    (_PCM, 8): "u8",
    (_PCM, 16): "i16",
    (_PCM, 24): "i24",
    (_PCM, 32): "i32",
    (_FLOAT, 32): "f32",
    (_FLOAT, 64): "f64",
}
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_MAX_CHUNKS = 4_000_000  # a KiwiSDR writes two for every 512 samples: this is a day of them
_MAX_CHUNK_READ = 1 << 16


def parse(wav: Unwrapped) -> Header:
    header, path = Header("WAV", []), wav.path
    bodies: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        for name, offset, size in _chunks(file, header.notices):
            if name == b"data":
                header.extents.append(Extent(path, offset, size))
            elif name == b"RIFF":
                header.notices.append("A second WAV file follows this one, and was not read.")
            elif name in (b"fmt ", b"auxi", b"rcvr") and name not in bodies:
                file.seek(offset)
                bodies[name] = file.read(min(size, _MAX_CHUNK_READ))
    _read_format(bodies.get(b"fmt ", b""), header)
    if auxi := bodies.get(b"auxi"):
        header.frequency_wraps = b"<" not in auxi[:4]
        header.captures = [_binary_auxi(auxi) if header.frequency_wraps else _xml_auxi(auxi)]
    elif len(perseus := bodies.get(b"rcvr", b"")) >= 12:
        frequency_hz, unix_seconds = struct.unpack_from("<I4xI", perseus)
        header.captures = [Capture(0, float(frequency_hz) or None, utc(unix_seconds))]
    return header


def _chunks(file: BinaryIO, notices: list[str]) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, offset and size. A data chunk's size is trusted only if it adds up."""
    end, position, long_size = file.seek(0, 2), 12, None
    for _ in range(_MAX_CHUNKS):
        if (head := _chunk_head(file, position)) is None:
            return
        name, size = head
        position += 8
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            size = long_size if size == 0xFFFFFFFF and long_size else size
            if not _ends_cleanly(file, position + size, end):
                size = _wrapped_size(file, position, size, end)
                notices.append(
                    "The WAV header gives the wrong length, as after a crash or past 4 GB. "
                    "All of its samples were read."
                )
        yield name, position, size
        position += size + size % 2
    raise RecordingError(f"it has more than {_MAX_CHUNKS:,} chunks.")


def _chunk_head(file: BinaryIO, position: int) -> tuple[bytes, int] | None:
    file.seek(position)
    head = file.read(8)
    if len(head) < 8 or not _CHUNK_NAME.fullmatch(head[:4]):
        return None
    return head[:4], int.from_bytes(head[4:], "little")


def _ends_cleanly(file: BinaryIO, position: int, end: int) -> bool:
    """Whether the end of the file or a true chunk comes next, and not more samples."""
    if position >= end:
        return position == end
    position += position % 2
    head = _chunk_head(file, position)
    if head is None:
        return position == end
    # Samples can spell a name by chance, but hardly a size that leads on to another one.
    after = position + 8 + head[1]
    return (
        head[0] == b"kiwi"
        or 0 <= end - after <= 1
        or (after < end and _chunk_head(file, after + after % 2) is not None)
    )


def _wrapped_size(file: BinaryIO, position: int, size: int, end: int) -> int:
    """The size with the 4 GB that overflowed put back, or else all that remains."""
    size += (end - position - size) >> 32 << 32
    return size if size > 0 and _ends_cleanly(file, position + size, end) else end - position


def _read_format(body: bytes, header: Header) -> None:
    if len(body) < 16:
        raise RecordingError("its WAV header is damaged: the format chunk is missing.")
    tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", body)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(body[24:26], "little")
    if (tag, bits) not in _KINDS or not channels:
        raise RecordingError("its samples are compressed or damaged. Save it as PCM or float WAV.")
    header.datatype = Datatype.parse(("c" if channels == 2 else "r") + _KINDS[tag, bits])
    header.channel_count = 1 if channels == 2 else channels
    header.sample_rate_hz = float(rate) or None


def _binary_auxi(body: bytes) -> Capture:
    """HDSDR, SDRuno and SDRangel. Its time has no zone, so it only vouches for the layout."""
    if len(body) >= 36:
        year, month, _, day = struct.unpack_from("<4H", body)
        if 1970 <= year <= 2200 and 1 <= month <= 12 and 1 <= day <= 31:
            return Capture(0, float(int.from_bytes(body[32:36], "little")) or None)
    return Capture()


def _xml_auxi(body: bytes) -> Capture:
    """SDR Console. The user's name and folder are in there too, and are left alone."""
    text = body.replace(b"\0", b"")  # UTF-16 or not, the two numbers are then plain ASCII
    frequency = re.search(rb'\bRadioCenterFreq="(\d{1,13})[."]', text)
    seconds = re.search(rb'\bUTCSeconds="(\d{1,10})[."]', text)
    return Capture(
        0,
        float(frequency[1]) or None if frequency else None,
        utc(int(seconds[1])) if seconds else None,
    )

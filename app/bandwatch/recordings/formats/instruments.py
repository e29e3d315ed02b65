"""The files of SDRangel, and of Rohde & Schwarz, Tektronix and Signal Hound analyzers."""

import math
import re
import struct
import zlib
from dataclasses import replace
from xml.etree.ElementTree import Element

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped, parse_xml, read_metadata, tar_members
from bandwatch.recordings.header import Capture, Extent, Header, utc
from bandwatch.sources.datatype import Datatype

_KINDS = {"int8": "i8", "int16": "i16", "int32": "i32", "float32": "f32", "float64": "f64"}
_SIQ_TYPES = {"IQ-Int16": "ci16", "IQ-Int32": "ci32", "IQ-Single": "cf32"}
_SIGNAL_HOUND_TYPES = {"Complex Short": "ci16", "Complex Float": "cf32"}


def is_sdriq(head: bytes) -> bool:
    """It has no signature, but it has a checksum."""
    return head[20:24] in (b"\x10\0\0\0", b"\x18\0\0\0") and head[28:32] == struct.pack(
        "<I", zlib.crc32(head[:28])
    )


def parse_sdriq(file: Unwrapped) -> Header:
    head = read_metadata(Extent(file.path, 0, 32)).ljust(32, b"\0")
    rate, frequency, stamp, bits = struct.unpack_from("<IQQI", head)
    if bits not in (16, 24):
        raise RecordingError("its SDRangel header is damaged: the sample size is not 16 or 24.")
    # 24-bit samples lie in 32-bit words. Before SDRangel 6.16.2 the time was in seconds.
    datatype = Datatype(True, "i", 16) if bits == 16 else Datatype(True, "i", 32, False, 2.0**23)
    capture = Capture(0, float(frequency) or None, utc(stamp / 1000 if stamp > 1e11 else stamp))
    header = Header("SDRangel", [Extent.whole(file.path, 32)], datatype, float(rate), [capture])
    if not is_sdriq(head):
        header.notices.append("The header's checksum is wrong: check the rate and the frequency.")
    return header


def iq_tar_description(members: dict[str, Extent]) -> Extent | None:
    described = (extent for name, extent in members.items() if name.lower().endswith(".xml"))
    heads = ((each, read_metadata(each._replace(size=min(each.size, 4096)))) for each in described)
    return next((each for each, head in heads if re.search(rb"RS_IQ_TAR|<Clock", head)), None)


def parse_iq_tar(file: Unwrapped) -> Header:
    members = tar_members(file.path)
    if (description := iq_tar_description(members)) is None:
        raise RecordingError("the archive holds no recordings.")
    root = parse_xml(read_metadata(description))
    form, kind = _text(root, "Format"), _KINDS.get(_text(root, "DataType"))
    if form not in ("complex", "real") or kind is None:
        raise RecordingError("its samples are polar or of an unknown type. Export them as complex.")
    data = members.get(_text(root, "DataFilename"))
    if data is None:
        raise RecordingError("the archive does not hold the data file that it names.")
    datatype, volts = Datatype.parse(form[0] + kind), _number(_text(root, "ScalingFactor"))
    return Header(
        "R&S iq.tar",
        [data],
        datatype,
        _number(_text(root, "Clock")),
        [Capture(0, _number(_text(root, ".//CenterFrequency")))],
        max(1, int(_number(_text(root, "NumberOfChannels")) or 1)),
        hardware=_text(root, "Name") or None,
        dbm_offset_db=_dbm_offset_db(volts, datatype, 1) if datatype.is_complex else None,
    )


def parse_siq(file: Unwrapped) -> Header:
    path = file.path
    match = re.match(rb"RSASIQHT:(\d{1,7})", read_metadata(Extent(path, 0, 32)))
    if not match:
        raise RecordingError("it does not start as a Tektronix .siq file does.")
    size = int(match[1])
    text = read_metadata(Extent(path, 0, size)).decode("latin-1")
    fields = dict(re.findall(r"(?m)^(\w+):([^\r\n]*)", text))
    if (name := _SIQ_TYPES.get(fields.get("NumberFormat", ""))) is None:
        raise RecordingError("its NumberFormat is not IQ-Int16, IQ-Int32 or IQ-Single.")
    datatype = replace(Datatype.parse(name), big_endian=fields.get("DataEndian") == "Big")
    time = utc(_number(fields.get("RecordUtcSec")))
    return Header(
        "Tektronix SIQ",
        [Extent.whole(path, size)],
        datatype,
        _number(fields.get("SampleRate")),
        [Capture(0, _number(fields.get("CenterFrequency")), time)],
        hardware=fields.get("Hardware"),
        dbm_offset_db=_dbm_offset_db(_number(fields.get("DataScale")), datatype, 0.5),
    )


def parse_signal_hound(file: Unwrapped) -> Header:
    # IQFileName is a path on the recording computer, so the stem has to pair the two files.
    description, data = file.companion(".xml"), file.companion(".iq")
    if description is None or data is None:
        raise RecordingError("a Signal Hound recording needs both its .xml and its .iq file.")
    root = parse_xml(read_metadata(Extent.whole(description)))
    if root.tag != "SignalHoundIQFile":
        raise RecordingError(f"{file.named.stem}.xml is not of a Signal Hound recording.")
    name = _SIGNAL_HOUND_TYPES.get(_text(root, "DataType"))
    time = utc((_number(_text(root, "EpochNanos")) or 0) / 1e9)
    return Header(
        "Signal Hound",
        [Extent.whole(data)],
        Datatype.parse(name) if name else None,
        _number(_text(root, "SampleRate")),
        [Capture(0, _number(_text(root, "CenterFrequency")), time)],
        hardware=_text(root, "DeviceType") or None,
    )


def _dbm_offset_db(
    volts_per_count: float | None, datatype: Datatype, mean_square: float
) -> float | None:
    """Into 50 ohms. `mean_square` is 0.5 where the maker's volts are peak, and 1 where RMS."""
    if not volts_per_count:
        return None
    counts_db = 20 * math.log10(abs(volts_per_count)) + 20 * math.log10(datatype.half_range)
    return counts_db + 10 * math.log10(mean_square / 50 / 1e-3)


def _text(root: Element, path: str) -> str:
    return (root.findtext(path) or "").strip()


def _number(text: str | None) -> float | None:
    """A field's value. Zero, like an absent field, means that it is not known."""
    try:
        value = float(text or 0)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RecordingError(f"its header holds '{str(text)[:40]}' where a number belongs.")
    return value or None

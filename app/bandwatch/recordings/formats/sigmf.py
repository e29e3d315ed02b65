"""SigMF metadata, beside its samples or in an archive with them."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Annotated, Any

import msgspec

from bandwatch.errors import RecordingError
from bandwatch.recordings.formats.containers import Unwrapped, read_metadata, tar_members
from bandwatch.recordings.header import MAX_ANNOTATIONS, YEARS, Capture, Extent, Header, Overrides
from bandwatch.recordings.notices import few
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.grid import MAX_FREQUENCY_HZ
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Cause
from bandwatch.sources.track import Fix, Position, Track

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
VERSION = "1.2.0"
_READ_EXTENSIONS = {"bandwatch", "sdrangel"}
# These describe a recording, and leave its samples as the core fields have them.
_DESCRIPTIVE = re.compile(
    r"adsb|antenna|capture_details|modulation|ntia-.*|rfml|signal|spatial|traceability|wifi"
)
# Without these the samples cannot be found. Any other field can be done without.
_LAYOUT = {
    f"core:{name}"
    for name in [
        "datatype",
        "num_channels",
        "trailing_bytes",
        "dataset",
        "sample_start",
        "header_bytes",
    ]
} | {"sdrangel:rx_bits"}

Document = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 61)]
Hertz = Annotated[float, msgspec.Meta(ge=-MAX_FREQUENCY_HZ, le=MAX_FREQUENCY_HZ)]


class _Core(msgspec.Struct, rename=lambda name: f"core:{name}", kw_only=True):
    """Fields of the core namespace."""


class _Extension(msgspec.Struct):
    name: str = ""
    optional: bool = True


class _Point(msgspec.Struct):
    coordinates: Annotated[list[float], msgspec.Meta(min_length=2)]  # longitude first

    def __post_init__(self) -> None:
        if not self.position.is_valid:
            raise ValueError

    @property
    def position(self) -> Position:
        return Position(self.coordinates[1], self.coordinates[0])


# JSON has neither NaN for a lost fix, nor infinity for one that holds for ever.
_StoredFix = tuple[float, float | None, float | None, float | None]


class _Global(_Core):
    datatype: str | None = None
    sample_rate: float | None = None
    num_channels: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 1
    offset: Count = 0
    trailing_bytes: Count = 0
    dataset: str | None = None
    metadata_only: bool = False
    hw: str | None = None
    geolocation: _Point | None = None
    track: list[_StoredFix] = msgspec.field(default_factory=list, name="bandwatch:track")
    extensions: list[_Extension] | dict[str, Any] = []  # a mapping before SigMF 1.0
    stored_bits: int | None = msgspec.field(default=None, name="sdrangel:rx_bits")
    answers: Overrides | None = msgspec.field(default=None, name="bandwatch:answers")
    outage_s: Annotated[float, msgspec.Meta(ge=0, le=1e10)] = msgspec.field(
        default=0.0, name="bandwatch:final_outage_s"
    )
    dbm_offset_db: Annotated[float, msgspec.Meta(ge=-1000, le=1000)] | None = msgspec.field(
        default=None, name="bandwatch:dbm_offset_db"
    )
    from_file_start: bool = msgspec.field(default=False, name="bandwatch:counts_from_file_start")
    mark: str | None = msgspec.field(default=None, name="bandwatch:mark")
    packed_dataset: str | None = msgspec.field(default=None, name="bandwatch:dataset")


class _Capture(_Core):
    sample_start: Count = 0
    frequency: Hertz | None = None
    datetime: str | None = None
    geolocation: _Point | None = None
    header_bytes: Count = 0
    global_index: Count | None = None
    sample_rate: float | None = msgspec.field(default=None, name="sdrangel:sample_rate")
    gain_db: float | None = msgspec.field(default=None, name="bandwatch:gain_db")
    gap: str | None = msgspec.field(default=None, name="bandwatch:gap")


class _Annotation(_Core):
    sample_start: Count = 0
    sample_count: Count | None = None
    freq_lower_edge: Hertz | None = None
    freq_upper_edge: Hertz | None = None
    label: str | None = None
    description: str | None = None
    comment: str | None = None


class _Outline(msgspec.Struct):
    info: dict[str, Any] = msgspec.field(name="global")
    captures: list[dict[str, Any]] | None = None
    annotations: Any = None


class Metadata(msgspec.Struct):
    info: _Global
    captures: list[_Capture] = []
    annotations: list[_Annotation | None] = []  # None where one has no place in time
    flaws: list[str] = []  # the fields that were passed over

    @property
    def index_offset(self) -> int:
        """What to take off every index. The specification allows both readings of `core:offset`."""
        offset = 0 if self.info.from_file_start else self.info.offset
        return offset if all(n.sample_start >= offset for n in self.annotations if n) else 0


def load(extent: Extent) -> tuple[Document, Metadata]:
    """Read metadata both as it stands, to be saved again, and checked."""
    try:
        document = json.loads(read_metadata(extent))  # takes UTF-8, -16 or -32, with any BOM
        if isinstance(document, dict) and any(
            isinstance(entries, list) and len(entries) > MAX_ANNOTATIONS
            for entries in document.values()
        ):
            raise RecordingError(f"it has more than {MAX_ANNOTATIONS:,} annotations or captures.")
        return document, checked(document)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RecordingError(
            f"its SigMF metadata is not valid ({error}). Correct it, as UTF-8 JSON."
        ) from error


def checked(document: Document) -> Metadata:
    """Only a field that says where the samples lie has to be right."""
    outline = msgspec.convert(document, _Outline)
    flaws: list[str] = []
    notes: list[_Annotation | None] = []
    for note in outline.annotations if isinstance(outline.annotations, list) else []:
        try:
            notes.append(_tolerant(note, _Annotation, flaws, {*_LAYOUT, "core:sample_count"}))
        except msgspec.ValidationError:
            notes.append(None)
            flaws.append(f"annotation {len(notes)}")
    captures = [_tolerant(capture, _Capture, flaws, _LAYOUT) for capture in outline.captures or []]
    flaws += ["core:datetime" for c in captures if c.datetime and not _time(c.datetime)]
    flaws += ["annotations"] * (not isinstance(outline.annotations, list | None))
    return Metadata(_tolerant(outline.info, _Global, flaws, _LAYOUT), captures, notes, flaws)


def _tolerant[Entry: _Core](
    fields: Any, kind: type[Entry], flaws: list[str], needed: set[str]
) -> Entry:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(fields, kind, strict=False)
    sound = {}
    for key, value in msgspec.convert(fields, dict[str, Any]).items():
        try:
            msgspec.convert({key: value}, kind, strict=False)
            sound[key] = value
        except msgspec.ValidationError:
            if key in needed and value is not None:
                raise
            flaws.append(key)
    return msgspec.convert(sound, kind, strict=False)


def parse_archive(file: Unwrapped) -> Header:
    members, name = tar_members(file.path), PurePosixPath(file.member)
    document, metadata = load(members[file.member])
    data = members.get(str(name.parent / (metadata.info.dataset or name.stem + DATA)))
    if data is None:
        raise RecordingError(f"the archive holds no samples for {name.name}.")
    return describe(document, metadata, data)


def describe(document: Document, metadata: Metadata, data: Extent) -> Header:
    info = metadata.info
    captures = sorted(metadata.captures, key=lambda capture: capture.sample_start) or [_Capture()]
    if len({capture.sample_rate for capture in captures} - {None}) > 1:
        raise RecordingError("its captures have different sample rates. Export them one by one.")
    offset = info.offset if captures[0].sample_start >= info.offset else 0
    starts = [0] + [capture.sample_start - offset for capture in captures[1:]]

    datatype = Datatype.parse(info.datatype) if info.datatype else None
    if datatype and datatype.bits == 32 and datatype.kind == "i" and info.stored_bits == 24:
        datatype = replace(datatype, full_scale=2.0**23)
    stride = info.num_channels * (datatype.sample_bytes if datatype else 1)
    header = Header(
        "SigMF",
        _extents(data, starts, captures, stride, info.trailing_bytes),
        datatype,
        info.sample_rate,
        _captures(starts, captures),
        info.num_channels,
        hardware=info.hw,
        track=_track(info, starts, captures),
        outage_s=info.outage_s,
        dbm_offset_db=info.dbm_offset_db,
        document=document,
    )
    header.labels = labels(document, metadata, header.captures)
    header.notices += notices(metadata)
    for name in _required_extensions(info):
        if not _DESCRIPTIVE.fullmatch(name):
            header.doubt = f"needs the SigMF extension {name[:40]!r}, which may change its samples"
    return header


def notices(metadata: Metadata) -> list[str]:
    found, flaws = [], list(dict.fromkeys(metadata.flaws))
    if flaws:
        found.append(f"Not valid in its SigMF metadata, and left out: {few(flaws)}.")
    if names := list(filter(_DESCRIPTIVE.fullmatch, _required_extensions(metadata.info))):
        found.append(f"What its SigMF extension {names[0][:40]!r} describes is not used.")
    if metadata.info.offset and not metadata.index_offset:
        found.append(
            "Some annotations lie before core:offset, so all are counted from the file's start."
        )
    return found


def _required_extensions(info: _Global) -> list[str]:
    extensions = info.extensions if isinstance(info.extensions, list) else []
    return [e.name for e in extensions if not e.optional and e.name not in _READ_EXTENSIONS]


def labels(document: Document, metadata: Metadata, captures: list[Capture]) -> list[Label]:
    """The annotations. One with no count runs to the end of its capture, which may be far off."""
    found, capture_at, offset = [], capture_finder(captures), metadata.index_offset
    for place, note in enumerate(metadata.annotations):
        if note is None:
            continue
        start = note.sample_start - offset
        index = capture_at(start)
        if note.sample_count is not None:
            stop = start + max(1, note.sample_count)
        else:
            stop = captures[index + 1].start if index + 1 < len(captures) else 1 << 62
        offsets_hz = None
        if note.freq_lower_edge is not None and note.freq_upper_edge is not None:
            origin = captures[index].center_frequency_hz or 0
            low, high = sorted((note.freq_lower_edge, note.freq_upper_edge))
            offsets_hz = low - origin, high - origin
        text = note.label or note.description or ""
        stored = document["annotations"][place]
        found.append(Label(start, stop, text, offsets_hz, note.comment or "", stored))
    return found


def capture_finder(captures: list[Capture]) -> Callable[[int], int]:
    starts = [capture.start for capture in captures]
    return lambda sample: max(0, bisect_right(starts, sample) - 1)


def _extents(
    data: Extent, starts: list[int], captures: list[_Capture], stride: int, trailing_bytes: int
) -> list[Extent]:
    end = data.offset + data.size - trailing_bytes
    extents, position = [], data.offset
    lengths = [(later - start) * stride for start, later in pairwise(starts)] + [data.size]
    for capture, length in zip(captures, lengths, strict=True):
        position += capture.header_bytes
        extents.append(Extent(data.path, position, max(0, min(length, end - position))))
        position += length
    return extents


def _captures(starts: list[int], captures: list[_Capture]) -> list[Capture]:
    """Where the receiver's own count runs ahead of the file's, samples were lost."""
    lags = [0 if c.global_index is None else c.global_index - c.sample_start for c in captures]
    losses = [0] + [max(0, later - earlier) for earlier, later in pairwise(lags)]
    causes: dict[str | None, Cause] = {cause.value: cause for cause in Cause}
    return [
        Capture(start, c.frequency, _time(c.datetime), c.gain_db, lost, causes.get(c.gap))
        for start, c, lost in zip(starts, captures, losses, strict=True)
    ]


def point(position: Position) -> dict[str, Any]:
    return {"type": "Point", "coordinates": position.geojson}


def track_fields(fixes: list[Fix]) -> dict[str, Any]:
    """Global ones: the first position for other programs, and every fix for us."""
    if not (first := next((fix.position for fix in fixes if fix.position), None)):
        return {}
    rows = [[round(value, 7) if math.isfinite(value) else None for value in fix] for fix in fixes]
    return {"core:geolocation": point(first), "bandwatch:track": rows}


def _track(info: _Global, starts: list[int], captures: list[_Capture]) -> Track:
    """Ours, or else each capture's place, or else the whole recording's."""
    if info.track:
        return Track.of(
            Fix(time_s)
            if north is None or east is None
            else Fix(time_s, north, east, math.inf if holds_s is None else holds_s)
            for time_s, north, east, holds_s in info.track
        )
    points = [capture.geolocation or info.geolocation for capture in captures]
    if not any(points):
        return Track()
    fixes, time_s = list[Fix](), 0.0
    for before, start, capture, point in zip([0, *starts], starts, captures, points, strict=False):
        stated = _time(capture.datetime)
        time_s = (
            stated.timestamp() if stated else time_s + (start - before) / (info.sample_rate or 1)
        )
        began_s = time_s if fixes else 0
        fixes.append(Fix(began_s, *point.position, math.inf) if point else Fix(began_s))
    return Track.of(fixes)


def _time(text: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        # Python has no leap second, and the specification allows one.
        time = datetime.fromisoformat((text or "").replace("23:59:60", "23:59:59"))
        if time.year in YEARS:
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None

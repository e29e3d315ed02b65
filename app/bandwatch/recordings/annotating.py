"""Saving labels and the user's answers in SigMF metadata. Samples are never touched."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from filelock import FileLock

from bandwatch.errors import RecordingError
from bandwatch.files import failure_reason, is_writable, replacing
from bandwatch.recordings import sidecar
from bandwatch.recordings.contents import is_archive
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.header import Capture, Overrides
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.sweeps.log import SweepLog
from bandwatch.sources.labels import Label
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source

EXTENSION = {"name": "bandwatch", "version": "1.4.0", "optional": True}

_BUSY_S = 30  # how long to wait for another process that is saving


def save_labels(recording: Recording | SweepLog, labels: Sequence[Label]) -> Path:
    """Make these the recording's annotations, and say where they were saved."""

    def change(document: sigmf.Document) -> None:
        metadata = sigmf.checked(document)
        captures = [Capture(c.sample_start, c.frequency) for c in metadata.captures] or [Capture()]
        offset, capture_at = metadata.index_offset, sigmf.capture_finder(captures)
        ours = [
            annotation(
                label, captures[capture_at(label.start + offset)].center_frequency_hz, offset
            )
            for label in labels
        ]
        # What another program or window has added since this one opened the file is kept.
        known = recording.saved_annotations or {_key(b.annotation) for b in recording.stored_labels}
        known |= set(map(_key, ours))
        stored = [document["annotations"][place] for place in range(len(metadata.annotations))]
        theirs = [
            (note.sample_start if note else 0, each)
            for note, each in zip(metadata.annotations, stored, strict=True)
            if _key(each) not in known
        ]
        recording.saved_annotations = known
        placed = [(label.start + offset, each) for label, each in zip(labels, ours, strict=True)]
        document["annotations"] = [n for _, n in sorted(placed + theirs, key=lambda pair: pair[0])]
        if metadata.info.offset and not offset:  # or deleting a label could change the reading
            document["global"]["bandwatch:counts_from_file_start"] = True
            _declare_extension(document)

    return _update(recording, change)


def _key(note: Mapping[str, Any]) -> str:
    return json.dumps(note, sort_keys=True)


def _declare_extension(document: sigmf.Document) -> None:
    extensions = document["global"].setdefault("core:extensions", [])
    if isinstance(extensions, list) and not any(
        isinstance(each, dict) and each.get("name") == "bandwatch" for each in extensions
    ):
        extensions.append(EXTENSION)


def save_answers(recording: Recording, answers: Overrides) -> Path:
    """Remember what the user said of a file, which `recording` is open with."""

    def change(document: sigmf.Document) -> None:
        info = document["global"]
        given = {
            name: value for name, value in msgspec.to_builtins(answers).items() if value is not None
        }
        _add_answers(document, given)
        # Other programs read these. What a recorder wrote there stays as it is.
        info.setdefault("core:sample_rate", recording.sample_rate_hz)
        info.setdefault("core:datatype", str(recording.stored))

    return _update(recording, change)


def _add_answers(document: sigmf.Document, answers: dict[str, Any]) -> None:
    earlier = sigmf.checked(document).info.answers and document["global"]["bandwatch:answers"]
    document["global"]["bandwatch:answers"] = (earlier or {}) | answers
    _declare_extension(document)


def annotation(label: Label, center_frequency_hz: float | None, offset: int = 0) -> dict[str, Any]:
    """A label that was read and not edited is saved exactly as it was found."""
    note = dict(label.annotation)
    if note and not label.edited:
        return note
    note |= {
        "core:sample_start": label.start + offset,
        "core:sample_count": label.stop - label.start,
    }
    for index, key in enumerate(("core:freq_lower_edge", "core:freq_upper_edge")):
        note[key] = label.offsets_hz and label.offsets_hz[index] + (center_frequency_hz or 0)
    note |= {"core:label": label.text or None, "core:comment": label.comment or None}
    return {key: value for key, value in note.items() if value is not None}


def write_metadata(path: Path, document: sigmf.Document) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=2), encoding="utf-8")


def _update(recording: Recording | SweepLog, change: Callable[[sigmf.Document], None]) -> Path:
    try:
        with FileLock(platformdirs.user_data_path("bandwatch") / "labels.lock", _BUSY_S):
            found = sidecar.find(recording.path)
            document = found.document if found else _new_sidecar(recording)
            change(document)
            free = (place for place in sidecar.places(recording.path) if not place.exists())
            path = found.path if found else next(free, None)
            if path is None or not is_writable(path):
                path = sidecar.stand_in(recording.path, sigmf.META)
                path.parent.mkdir(parents=True, exist_ok=True)
            if recording.path.suffix != sigmf.DATA:
                _point_at_samples(document, recording)
            write_metadata(path, document)
    except OSError as error:
        raise RecordingError(
            f"Cannot save the labels of {recording.name}: {failure_reason(error)}."
        ) from error
    return path


def _point_at_samples(document: sigmf.Document, recording: Recording | SweepLog) -> None:
    """So that any SigMF reader gets the same samples, or else none."""
    info = document["global"]
    if recording.mark != sidecar.label_mark(recording.path):
        raise RecordingError(f"{recording.name} has been replaced. Open it again.")
    info["bandwatch:mark"] = recording.mark
    _declare_extension(document)
    if isinstance(recording, SweepLog):
        info |= {"core:metadata_only": True, "bandwatch:dataset": recording.path.name}
        return
    header, stored = recording.header, recording.stored
    extent, *others = header.extents
    is_theirs = (
        header.container == "SigMF" and "core:dataset" in info and extent.path == recording.path
    )
    if is_theirs and not is_archive(recording.path):
        return
    for key in ("core:dataset", "core:trailing_bytes"):
        info.pop(key, None)
    if stored.bits == 24:  # which SigMF has no name for
        info["core:datatype"] = str(replace(stored, kind="i", bits=32))
        _add_answers(document, {"datatype": str(stored)})
    if others or stored.bits == 24 or extent.path != recording.path:
        info |= {"core:metadata_only": True, "bandwatch:dataset": recording.path.name}
        return
    # Read a byte early, 24 bits in a 32-bit word fill it, to within one of their counts.
    is_narrow = stored.full_scale == 2**23 and "sdrangel:rx_bits" not in info
    start = extent.offset - is_narrow
    size = recording.sample_count * stored.sample_bytes * header.channel_count
    info["core:dataset"] = recording.path.name
    if start:
        document["captures"] = document.get("captures") or [{"core:sample_start": 0}]
        document["captures"][0]["core:header_bytes"] = start
    # Bare samples may still be growing, and only part of a sample can follow them.
    if (
        trailing_bytes := (start or extent.size - size)
        and extent.path.stat().st_size - start - size
    ):
        info["core:trailing_bytes"] = trailing_bytes


def describe(source: Source) -> sigmf.Document:
    """The least metadata that says what a source's samples are."""
    captures = [
        {"core:sample_start": segment.start}
        | (
            {}
            if segment.center_frequency_hz is None
            else {"core:frequency": segment.center_frequency_hz}
        )
        for segment in source.segments
    ]
    info = {
        "core:version": sigmf.VERSION,
        "core:datatype": str(source.datatype) if isinstance(source, SampleSource) else "ri16_le",
        "core:sample_rate": source.sample_rate_hz,
    }
    return {"global": info, "captures": captures, "annotations": []}


def _new_sidecar(recording: Recording | SweepLog) -> sigmf.Document:
    if isinstance(recording, SweepLog):
        return describe(recording)
    if recording.header.document:  # from inside an archive
        return copy.deepcopy(recording.header.document)
    document = describe(recording)
    document["global"]["core:datatype"] = str(recording.stored)
    document["global"]["core:num_channels"] = recording.header.channel_count
    return document

"""Saving labels and the user's answers in SigMF metadata. Samples are never touched."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from bandwatch.files import is_writable, replacing
from bandwatch.recordings import sidecar
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.header import Capture, Overrides
from bandwatch.recordings.recording import Recording
from bandwatch.sources.labels import Label
from bandwatch.sources.samples import SampleSource

EXTENSION = {"name": "bandwatch", "version": "1.1.0", "optional": True}


def save_labels(recording: Recording, labels: Sequence[Label]) -> Path:
    """Make these the recording's annotations, and say where they were saved."""

    def change(document: sigmf.Document) -> None:
        metadata = msgspec.convert(document, sigmf.Metadata, strict=False)
        captures = [Capture(c.sample_start, c.frequency) for c in metadata.captures] or [Capture()]
        offset, capture_at = metadata.index_offset, sigmf.capture_finder(captures)
        ours = [
            annotation(
                label, captures[capture_at(label.start + offset)].center_frequency_hz, offset
            )
            for label in labels
        ]
        # What another program or window has added since this one opened the file is kept.
        known = recording.saved_annotations or {_key(b.annotation) for b in recording.header.labels}
        known |= set(map(_key, ours))
        theirs = [note for note in document.get("annotations", []) if _key(note) not in known]
        recording.saved_annotations = known
        document["annotations"] = sorted(
            ours + theirs, key=lambda n: int(n.get("core:sample_start", 0))
        )
        if metadata.info.offset and not offset:  # or deleting a label could change the reading
            document["global"]["bandwatch:counts_from_file_start"] = True
            _declare_extension(document)

    return _update(recording, change)


def _key(note: Mapping[str, Any]) -> str:
    return json.dumps(note, sort_keys=True)


def _declare_extension(document: sigmf.Document) -> None:
    extensions = document["global"].setdefault("core:extensions", [])
    if isinstance(extensions, list) and not any(e.get("name") == "bandwatch" for e in extensions):
        extensions.append(EXTENSION)


def save_answers(recording: Recording, answers: Overrides) -> Path:
    """Remember what the user said of a file, which `recording` is open with."""

    def change(document: sigmf.Document) -> None:
        info = document["global"]
        given = {
            name: value for name, value in msgspec.to_builtins(answers).items() if value is not None
        }
        info["bandwatch:answers"] = info.get("bandwatch:answers", {}) | given
        _declare_extension(document)
        # Other programs read these. What a recorder wrote there stays as it is.
        info.setdefault("core:sample_rate", recording.sample_rate_hz)
        info.setdefault("core:datatype", str(recording.stored))

    return _update(recording, change)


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


def _update(recording: Recording, change: Callable[[sigmf.Document], None]) -> Path:
    found = sidecar.find(recording.path)
    document = found.document if found else _new_sidecar(recording)
    change(document)
    path = (
        found.path if found else next(p for p in sidecar.places(recording.path) if not p.exists())
    )
    if not is_writable(path):
        path = sidecar.stand_in(recording.path, sigmf.META)
        path.parent.mkdir(parents=True, exist_ok=True)
    if recording.path.suffix != sigmf.DATA:
        document["global"]["core:dataset"] = recording.path.name
    write_metadata(path, document)
    return path


def describe(source: SampleSource) -> sigmf.Document:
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
        "core:datatype": str(source.datatype),
        "core:sample_rate": source.sample_rate_hz,
    }
    return {"global": info, "captures": captures, "annotations": []}


def _new_sidecar(recording: Recording) -> sigmf.Document:
    if recording.header.document:  # from inside an archive
        return copy.deepcopy(recording.header.document)
    document = describe(recording)
    document["global"]["core:datatype"] = str(recording.stored)
    document["global"]["core:num_channels"] = recording.header.channel_count
    if header_bytes := recording.header.extents[0].offset:
        document["captures"][0]["core:header_bytes"] = header_bytes
    return document

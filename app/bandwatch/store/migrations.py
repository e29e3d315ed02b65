"""The job file's tables, as the steps that make each version from the one before.

A new file takes the same steps from version 1. They use none of today's classes, which may change.
"""

import hashlib
import json
from bisect import bisect_left
from sqlite3 import Connection
from typing import Any

import msgspec
import numpy as np

from bandwatch.migration import latest_version, migrate

_VERSION_1 = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE segments (start INTEGER PRIMARY KEY, segment TEXT);
CREATE TABLE readings (frames BLOB, findings BLOB);
CREATE TABLE events (number INTEGER PRIMARY KEY, event TEXT);
CREATE TABLE reviews (event TEXT, verdict TEXT, note TEXT);
CREATE TABLE clips (number INTEGER PRIMARY KEY, clip TEXT)
"""
_FRAME_COLUMNS_1 = [
    *((name, "<i8") for name in ("start", "stop")),
    *((name, "<f4") for name in ("score", "noise_attention", "reconstruction_error", "level_db")),
    *((name, "<f4") for name in ("level_score", "headroom_db", "clipped_share")),
    ("bad_samples", "<i4"),
]

_VERSION_2 = """
ALTER TABLE events RENAME TO events_1;
ALTER TABLE reviews RENAME TO reviews_1;
CREATE TABLE models (id INTEGER PRIMARY KEY, sha256 TEXT UNIQUE, content BLOB);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, columns TEXT UNIQUE);
CREATE TABLE frames (
    start INTEGER PRIMARY KEY, stop INTEGER, model INTEGER REFERENCES models,
    layout INTEGER REFERENCES layouts, rows BLOB, detections BLOB
);
CREATE INDEX frames_by_model ON frames (model, start);
CREATE TABLE events (number INTEGER PRIMARY KEY, start INTEGER, stop INTEGER, event TEXT);
CREATE INDEX events_by_time ON events (stop, start);
CREATE TABLE reviews (place TEXT, verdict TEXT, note TEXT);
CREATE TABLE modulations (place TEXT, modulation TEXT);
CREATE TABLE emitters (place TEXT, name TEXT)
"""
_BLOCK_FRAMES_2 = 4096

_VERSION_3 = """
ALTER TABLE frames ADD COLUMN is_packed INTEGER DEFAULT 0;
CREATE TABLE frame_summaries (
    row_frames INTEGER, start INTEGER, layout INTEGER REFERENCES layouts, rows BLOB,
    PRIMARY KEY (row_frames, start)
);
CREATE TABLE spectra (
    row_samples INTEGER, first INTEGER, stop INTEGER, block BLOB, PRIMARY KEY (row_samples, first)
);
CREATE TABLE fixes (time_s REAL PRIMARY KEY, latitude_deg REAL, longitude_deg REAL, holds_s REAL)
"""


def _to_version_2(database: Connection) -> None:
    """Frames and events are indexed by time and in absolute hertz, and models are kept."""
    _run(database, _VERSION_2)
    facts = dict(database.execute("SELECT name, value FROM facts"))
    origin_hz = notes_origin_hz = 0.0
    if model := facts.get("model"):
        header = json.loads(model[8 : 8 + int.from_bytes(model[:8], "little")])
        profile = json.loads(header["__metadata__"]["bandwatch_model"])["profile"]
        origin_hz = profile["tuning"]["center_frequency_hz"] or 0
        sha256 = hashlib.sha256(model).hexdigest()
        database.execute("INSERT INTO models VALUES (1, ?, ?)", (sha256, model))
        database.execute("REPLACE INTO facts VALUES ('model_sha256', ?)", (json.dumps(sha256),))
        database.execute("DELETE FROM facts WHERE name = 'model'")
        first = database.execute("SELECT segment FROM segments ORDER BY start").fetchone()
        if first and json.loads(facts["scanned"])["fingerprint"]:  # a recording, and not a run
            notes_origin_hz = json.loads(first[0])["center_frequency_hz"] or 0

    for (text,) in database.execute("SELECT event FROM events_1").fetchall():
        event = json.loads(text)
        origin_hz = event.pop("origin_hz")  # the scan's own, which may be a bin off the model's
        event["band_hz"] = _moved(event.pop("band"), origin_hz)
        row = event["number"], event["start"], event["stop"], json.dumps(event)
        database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", row)
    for text, *review in database.execute("SELECT * FROM reviews_1 ORDER BY rowid").fetchall():
        event = json.loads(text)
        place = {name: event[name] for name in ("start", "stop", "reason")}
        place["band_hz"] = _moved(event["band"], event["origin_hz"] - notes_origin_hz)
        database.execute("INSERT INTO reviews VALUES (?, ?, ?)", (json.dumps(place), *review))
    ignored = json.loads(facts.get("ignored_bands", "[]"))
    moved = json.dumps([_moved(band, origin_hz - notes_origin_hz) for band in ignored])
    database.execute("REPLACE INTO facts VALUES ('ignored_bands', ?)", (moved,))

    database.execute("INSERT INTO layouts VALUES (1, ?)", (json.dumps(_FRAME_COLUMNS_1),))
    for rows, findings in database.execute("SELECT * FROM readings ORDER BY rowid"):
        detections = msgspec.msgpack.decode(findings)
        for found in detections:
            for name in ("band", "entry", "exit"):
                found[f"{name}_hz"] = _moved(found.pop(name), origin_hz)
        _add_blocks_2(database, np.frombuffer(rows, _FRAME_COLUMNS_1), detections)
    _run(database, "DROP TABLE readings; DROP TABLE events_1; DROP TABLE reviews_1")


def _add_blocks_2(database: Connection, frames: Any, detections: list[dict[str, Any]]) -> None:
    taken = 0
    for first in range(0, len(frames), _BLOCK_FRAMES_2):
        block = frames[first : first + _BLOCK_FRAMES_2]
        start, stop = int(block["start"][0]), int(block["stop"][-1])
        until = bisect_left(detections, stop, key=lambda found: found["start"])
        row = start, stop, block.tobytes(), msgspec.msgpack.encode(detections[taken:until])
        database.execute("INSERT INTO frames VALUES (?, ?, 1, 1, ?, ?)", row)
        taken = until


def _to_version_3(database: Connection) -> None:
    """A run keeps its spectrum and its track, and new frames are packed and summarised."""
    _run(database, _VERSION_3)


def _moved(band: list[float], by_hz: float) -> list[float]:
    return [edge + by_hz for edge in band]


def _run(database: Connection, script: str) -> None:
    """`executescript` would commit, and a migration has to be all or nothing."""
    for statement in script.split(";"):
        database.execute(statement)


_MIGRATIONS = [_to_version_2, _to_version_3]
VERSION = latest_version(_MIGRATIONS)


def version_of(database: Connection) -> int:
    """0 for a file that is still empty."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def bring_up_to_date(database: Connection, name: str) -> None:
    """Within the caller's transaction."""
    if (version := version_of(database)) != VERSION:
        if not version:
            _run(database, _VERSION_1)
        migrate(database, version or 1, _MIGRATIONS, name)
        database.execute(f"PRAGMA user_version = {VERSION}")

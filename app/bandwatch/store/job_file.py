"""The job file: one SQLite database, the same for live and recorded work."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np

from bandwatch.anomaly import model_file
from bandwatch.anomaly.coverage import Watched
from bandwatch.anomaly.events.detection import Band, Finding
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FRAME_FIELDS, Readings
from bandwatch.errors import BandwatchError
from bandwatch.files import is_writable
from bandwatch.recordings.sidecar import mark, stand_in
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.source import Segment, Source
from bandwatch.survey.notes import Clip, Details, Notes, Review, Verdict

VERSION = 1
SUFFIX = ".bandwatch"
RUN_FILE = f"job{SUFFIX}"

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS segments (start INTEGER PRIMARY KEY, segment TEXT);
CREATE TABLE IF NOT EXISTS readings (frames BLOB, findings BLOB);
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, event TEXT);
CREATE TABLE IF NOT EXISTS reviews (event TEXT, verdict TEXT, note TEXT);
CREATE TABLE IF NOT EXISTS clips (number INTEGER PRIMARY KEY, clip TEXT);
PRAGMA user_version = {VERSION};
"""

Value = TypeVar("Value")


@dataclass(frozen=True)
class Scanned:
    """The source that the stored readings are of."""

    name: str
    sample_rate_hz: float
    datatype: Datatype
    hardware: str | None
    fingerprint: str
    mark: str


@dataclass(frozen=True)
class JobFile:
    """Each call is one transaction on its own connection, so any thread or process may make it."""

    path: Path

    @classmethod
    def beside(cls, recording: Path) -> Self:
        """In the user's data folder when the recording's own is read-only.

        The job of an earlier recording of the same name is left as it is.
        """
        path, elsewhere = Path(f"{recording}{SUFFIX}"), stand_in(recording, SUFFIX)
        with suppress(BandwatchError):  # a damaged file says so when it is used
            if (scanned := cls(path).scanned()) and scanned.mark != mark(recording):
                path = Path(f"{recording}.{mark(recording)}{SUFFIX}")
        if not elsewhere.exists() and is_writable(path):
            return cls(path)
        if path.exists() and not elsewhere.exists():
            elsewhere.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, elsewhere)
        return cls(elsewhere)

    def begin_scan(self, source: Source, model: Model, threshold: float) -> None:
        with self._open() as database:
            _begin_scan(database, source, model, threshold)

    def save_scan(self, scan: Scan) -> None:
        """Replace the stored scan. Reviews and notes stay."""
        with self._open() as database:
            _begin_scan(database, scan.source, scan.model, scan.threshold)
            _log(database, scan.source.segments, scan.readings, scan.events, ())

    def log(
        self,
        segments: Iterable[Segment],
        readings: Readings,
        events: Iterable[Event],
        withdrawn: Iterable[int],
        clips: dict[int, Clip],
        watched: Watched,
    ) -> None:
        """Add to a watch's log."""
        with self._open() as database:
            _log(database, segments, readings, events, withdrawn)
            rows = ((number, _json(clip)) for number, clip in clips.items())
            database.executemany("REPLACE INTO clips VALUES (?, ?)", rows)
            database.execute("REPLACE INTO facts VALUES ('watched', ?)", (_json(watched),))

    def add_reviews(self, reviews: Iterable[tuple[Event, Review]]) -> None:
        rows = ((_json(event), str(review.verdict), review.note) for event, review in reviews)
        with self._open() as database:
            database.executemany("INSERT INTO reviews VALUES (?, ?, ?)", rows)

    def set_details(self, details: Details) -> None:
        self._set("details", _json(details))

    def set_ignored_bands(self, bands: list[Band]) -> None:
        self._set("ignored_bands", _json(bands))

    def set_threshold(self, threshold: float) -> None:
        self._set("threshold", _json(threshold))

    def set_model(self, model: Model) -> None:
        with self._open() as database:
            _set_model(database, model)

    def ignored_bands(self) -> list[Band]:
        return self._get("ignored_bands", list[Band]) or []

    def threshold(self) -> float | None:
        return self._get("threshold", float)

    def scanned(self) -> Scanned | None:
        return self._get("scanned", Scanned)

    def watched(self) -> Watched | None:
        return self._get("watched", Watched)

    def model_hash(self) -> str | None:
        return self._get("model_sha256", str)

    def model(self) -> Model:
        with self._open() as database:
            (content,) = database.execute("SELECT value FROM facts WHERE name = 'model'").fetchone()
        return model_file.from_bytes(content, f"The model in {self.path.name}")

    def segments(self) -> list[Segment]:
        with self._open() as database:
            rows = database.execute("SELECT segment FROM segments ORDER BY start")
            return [msgspec.json.decode(text, type=Segment) for (text,) in rows]

    def notes(self) -> Notes:
        notes = Notes(self._get("details", Details) or Details(), self.ignored_bands())
        if self.path.exists():
            with self._open() as database:
                for event, verdict, note in database.execute(
                    "SELECT * FROM reviews ORDER BY rowid"
                ):
                    notes.add_review(
                        msgspec.json.decode(event, type=Event), Review(Verdict(verdict), note)
                    )
                for number, clip in database.execute("SELECT * FROM clips"):
                    notes.clips[number] = msgspec.json.decode(clip, type=Clip)
        return notes

    def scan(self, source: Source) -> Scan:
        model = self.model()
        with self._open() as database:
            parts = [
                Readings(
                    np.frombuffer(frames, FRAME_FIELDS),
                    msgspec.msgpack.decode(found, type=list[Finding]),
                )
                for frames, found in database.execute("SELECT * FROM readings ORDER BY rowid")
            ]
            rows = database.execute("SELECT event FROM events")
            events = [msgspec.json.decode(text, type=Event) for (text,) in rows]
        events.sort(key=lambda event: (event.start, event.band))
        return Scan(
            source, model, Readings.join(parts), self.threshold() or model.threshold, events
        )

    def _set(self, name: str, value: str) -> None:
        with self._open() as database:
            database.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _get(self, name: str, kind: type[Value]) -> Value | None:
        if not self.path.exists():
            return None
        with self._open() as database:
            row = database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            return msgspec.json.decode(row[0], type=kind) if row else None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise BandwatchError(
                        f"{self.path.name} was made by a later Bandwatch. Upgrade to open it."
                    )
                if not version:
                    database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
                yield database
        except (sqlite3.Error, OSError, msgspec.MsgspecError, ValueError, TypeError) as error:
            raise BandwatchError(
                f"Cannot use the job file {self.path.name}: {error}. "
                "Check the disk, or move the file away."
            ) from error


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _set_model(database: sqlite3.Connection, model: Model) -> None:
    facts = {
        "model": model_file.to_bytes(model),
        "model_sha256": _json(model_file.model_hash(model)),
    }
    database.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())


def _begin_scan(
    database: sqlite3.Connection, source: Source, model: Model, threshold: float
) -> None:
    for table in ("segments", "readings", "events"):
        database.execute(f"DELETE FROM {table}")
    marks = (source.fingerprint(), mark(source.path)) if source.path else ("", "")
    scanned = Scanned(source.name, source.sample_rate_hz, source.datatype, source.hardware, *marks)
    facts = {"scanned": _json(scanned), "threshold": _json(threshold)}
    database.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
    _set_model(database, model)


def _log(
    database: sqlite3.Connection,
    segments: Iterable[Segment],
    readings: Readings,
    events: Iterable[Event],
    withdrawn: Iterable[int],
) -> None:
    database.executemany(
        "REPLACE INTO segments VALUES (?, ?)", ((s.start, _json(s)) for s in segments)
    )
    if len(readings.frames):
        stored = readings.frames.tobytes(), msgspec.msgpack.encode(readings.findings)
        database.execute("INSERT INTO readings VALUES (?, ?)", stored)
    database.executemany(
        "REPLACE INTO events VALUES (?, ?)", ((e.number, _json(e)) for e in events)
    )
    database.executemany("DELETE FROM events WHERE number = ?", ((n,) for n in withdrawn))

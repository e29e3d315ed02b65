"""The job file: one SQLite database, the same for live and recorded work."""

import math
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bandwatch.analysis.locating.bearings import Bearing
from bandwatch.anomaly import model_file
from bandwatch.anomaly.coverage import Watched
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import (
    FRAME_FIELDS,
    MOST_WATCH_ROWS,
    FrameScores,
    condensed,
    frames_within,
)
from bandwatch.dsp.bands import Band, shifted
from bandwatch.errors import BandwatchError
from bandwatch.files import is_writable
from bandwatch.recordings import folders
from bandwatch.recordings.sidecar import mark, stand_in
from bandwatch.sources.archive import Archive, ArchiveRows, finest_row_samples
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Segment, Source
from bandwatch.sources.track import FIX, Fix, Track
from bandwatch.store import frame_blocks
from bandwatch.store.database import is_current, reading, writing
from bandwatch.store.spectra_blocks import StoredArchive, add_rows
from bandwatch.survey.notes import Clip, Details, Notes, Place, Review, Verdict

SUFFIX = folders.JOB
RUN_FILE = f"job{SUFFIX}"

_ALWAYS = range(1 << 62)
_EVENTS = msgspec.json.Decoder(Event)


@dataclass(frozen=True)
class Scanned:
    """The source that the stored scores are of."""

    name: str
    sample_rate_hz: float
    datatype: Datatype | None  # of samples
    hardware: str | None
    fingerprint: str
    mark: str


@dataclass
class LogEntry:
    """What a watch adds to its file at one time."""

    scores: list[tuple[Model, FrameScores]] = field(default_factory=list)  # each by what scored it
    segments: list[Segment] = field(default_factory=list)  # new, or grown
    events: dict[int, Event] = field(default_factory=dict)  # likewise, by number
    withdrawn: set[int] = field(default_factory=set)
    clips: dict[int, Clip] = field(default_factory=dict)
    spectra: list[ArchiveRows] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)
    watched: Watched | None = None


@dataclass(frozen=True)
class JobFile:
    """Each call is one transaction on its own connection, so any thread or process may make it."""

    path: Path
    # Notes' bands are stored as offsets from this, so that they follow a recording whose frequency
    # is corrected later. A run's frequency cannot be, and its notes are absolute.
    origin_hz: float = 0.0

    @classmethod
    def beside(cls, recording: Path, origin_hz: float) -> Self:
        """In the user's data folder when the recording's own is read-only.

        The job of an earlier recording of the same name is left as it is.
        """
        path, elsewhere = Path(f"{recording}{SUFFIX}"), stand_in(recording, SUFFIX)
        with suppress(BandwatchError):  # a damaged file says so when it is used
            if (scanned := cls(path).scanned()) and scanned.mark != mark(recording):
                path = Path(f"{recording}.{mark(recording)}{SUFFIX}")
        if not elsewhere.exists() and is_writable(path):
            return cls(path, origin_hz)
        if path.exists() and not elsewhere.exists():
            elsewhere.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, elsewhere)
        return cls(elsewhere, origin_hz)

    def begin_scan(
        self, source: Source, model: Model, threshold: float, limit: LimitLine | None
    ) -> None:
        with writing(self.path) as database:
            _begin_scan(database, source, model, threshold, limit)

    def save_scan(self, scan: Scan) -> None:
        """Replace the stored scan. Reviews and notes stay."""
        events = {event.number: event for event in scan.events}
        with writing(self.path) as database:
            _begin_scan(database, scan.source, scan.model, scan.threshold, scan.limit)
            _log(database, LogEntry([(scan.model, scan.scores)], [*scan.source.segments], events))

    def log(self, entry: LogEntry) -> None:
        with writing(self.path) as database:
            _log(database, entry)

    def add_reviews(self, reviews: Iterable[tuple[Place, Review]]) -> None:
        rows = ((self._pack(place), str(review.verdict), review.note) for place, review in reviews)
        with writing(self.path) as database:
            database.executemany("INSERT INTO reviews VALUES (?, ?, ?)", rows)

    def add_emitter_names(self, names: Iterable[tuple[Place, str]]) -> None:
        rows = ((self._pack(place), name) for place, name in names)
        with writing(self.path) as database:
            database.executemany("INSERT INTO emitters VALUES (?, ?)", rows)

    def add_modulation(self, place: Place, modulation: str) -> None:
        """It can be found again, so it is no reason to migrate a file that is only being read."""
        if is_current(self.path):
            with writing(self.path) as database:
                database.execute(
                    "INSERT INTO modulations VALUES (?, ?)", (self._pack(place), modulation)
                )

    def set_details(self, details: Details) -> None:
        with writing(self.path) as database:
            _set(database, "details", details)

    def set_ignored_bands(self, bands_hz: list[Band]) -> None:
        with writing(self.path) as database:
            _set(database, "ignored_bands", [shifted(band, -self.origin_hz) for band in bands_hz])

    def set_bearings(self, bearings: list[Bearing]) -> None:
        with writing(self.path) as database:
            _set(database, "bearings", bearings)

    def set_track(self, track: Track) -> None:
        """In place of any earlier one."""
        with writing(self.path) as database:
            database.execute("DELETE FROM fixes")
            _log(database, LogEntry(fixes=track.as_fixes()))

    def set_threshold(self, threshold: float) -> None:
        with writing(self.path) as database:
            _set(database, "threshold", threshold)

    def set_model(self, model: Model) -> None:
        """For frames from now on. Earlier revisions stay, with the frames that they scored."""
        with writing(self.path) as database:
            _set(database, "model_sha256", _keep_model(database, model))

    def ignored_bands(self) -> list[Band]:
        offsets_hz = self._get("ignored_bands", list[Band]) or []
        return [shifted(band, self.origin_hz) for band in offsets_hz]

    def threshold(self) -> float | None:
        return self._get("threshold", float)

    def scanned(self) -> Scanned | None:
        return self._get("scanned", Scanned)

    def watched(self) -> Watched | None:
        return self._get("watched", Watched)

    def model_hash(self) -> str | None:
        """Of the latest revision."""
        return self._get("model_sha256", str)

    def model(self, sha256: str | None = None) -> Model:
        """That revision, or else the latest."""
        sha256 = sha256 or self.model_hash() or ""
        with reading(self.path) as database:
            query = "SELECT content FROM models WHERE sha256 = ?"
            (content,) = database.execute(query, (sha256,)).fetchone()
        model = model_file.from_bytes(content, f"The model in {self.path.name}")
        return replace(model, file_sha256=sha256)

    def segments(self) -> list[Segment]:
        with reading(self.path) as database:
            rows = database.execute("SELECT segment FROM segments ORDER BY start")
            return [msgspec.json.decode(text, type=Segment) for (text,) in rows]

    def track(self) -> Track:
        with reading(self.path) as database:
            # SQLite keeps NaN as NULL, which NumPy turns back.
            rows = database.execute("SELECT * FROM fixes ORDER BY time_s")
            return Track(np.fromiter(rows, FIX))

    def details(self) -> Details:
        return self._get("details", Details) or Details()

    def notes(self) -> Notes:
        notes = Notes(self.details(), self.ignored_bands(), self.clips())
        notes.bearings = self._get("bearings", list[Bearing]) or []
        with reading(self.path) as database:
            for place, verdict, note in database.execute("SELECT * FROM reviews ORDER BY rowid"):
                notes.reviews.add(self._unpack(place), Review(Verdict(verdict), note))
            for place, name in database.execute("SELECT * FROM modulations ORDER BY rowid"):
                notes.modulations.add(self._unpack(place), name)
            for place, name in database.execute("SELECT * FROM emitters ORDER BY rowid"):
                notes.emitter_names.add(self._unpack(place), name)
        return notes

    def clips(self) -> dict[int, Clip]:
        with reading(self.path) as database:
            rows = database.execute("SELECT * FROM clips")
            return {number: msgspec.json.decode(clip, type=Clip) for number, clip in rows}

    def scores(self, samples: range = _ALWAYS) -> FrameScores:
        """Of the frames that share a sample with these. The rest of the file is not read."""
        with reading(self.path) as database:
            return FrameScores.join(list(frame_blocks.blocks(database, samples))).within(samples)

    def frames(self, samples: range, frame_samples: int, most: int) -> NDArray[Any]:
        """Likewise, condensed if there are more than so many."""
        needed = len(samples) / frame_samples / most
        sizes = 1, *frame_blocks.SUMMARY_FRAMES
        size = next((size for size in sizes if size >= needed), sizes[-1])
        row_samples = frame_samples * max(size, math.ceil(needed))
        with reading(self.path) as database:
            parts = list(frame_blocks.summaries(database, samples, size)) or [
                condensed(block.frames, row_samples)
                for block in frame_blocks.blocks(database, samples)
            ]
        rows = np.concatenate(parts or [FrameScores().frames], dtype=FRAME_FIELDS)
        return frames_within(condensed(rows, row_samples), samples)

    def archive(self, tuning: Tuning, sample_rate_hz: float) -> Archive:
        """The spectrum that a watch at that tuning keeps here."""
        row_samples = max(finest_row_samples(sample_rate_hz), tuning.geometry.frame_samples)
        return StoredArchive(
            tuning.frequencies_hz, tuning.bin_hz, tuning.rbw_hz, row_samples, self.path
        )

    def events(self, samples: range = _ALWAYS) -> list[Event]:
        """Those that share a sample with these, in order."""
        with reading(self.path) as database:
            query = "SELECT event FROM events WHERE stop > ? AND start < ?"
            rows = database.execute(query, (samples.start, samples.stop))
            events = [_EVENTS.decode(text) for (text,) in rows]
        return sorted(events, key=attrgetter("start", "band_hz", "number"))

    def scan(self, source: Source, *, has_events: bool = True) -> Scan:
        """Of a watch that is still running, as far as it had got when this began."""
        watched, model = self.watched(), self.model()
        samples = range(watched.start, watched.stop) if watched else range(source.sample_count)
        with reading(self.path) as database:
            query = "SELECT (SELECT min(start) FROM frames WHERE model = id), sha256 FROM models"
            used = {start: sha256 for start, sha256 in database.execute(query) if start is not None}
        revisions = {}
        if set(used.values()) - {model.file_sha256}:
            revisions = {start: self.model(used[start]) for start in sorted(used)}
        frame_samples = model.tuning.geometry.frame_samples
        is_long = not source.can_scan and len(samples) > MOST_WATCH_ROWS * frame_samples
        return Scan(
            source,
            model,
            FrameScores(self.frames(samples, frame_samples, MOST_WATCH_ROWS))
            if is_long
            else self.scores(samples),
            self.threshold() or model.threshold,
            self.events(samples) if has_events else [],
            watched,
            revisions,
            self._get("limit", LimitLine),
            self.scores if is_long or source.archive else None,
        )

    def _pack(self, place: Place) -> str:
        return _json(replace(place, band_hz=shifted(place.band_hz, -self.origin_hz)))

    def _unpack(self, text: str) -> Place:
        place = msgspec.json.decode(text, type=Place)
        return replace(place, band_hz=shifted(place.band_hz, self.origin_hz))

    def _get[Value](self, name: str, kind: type[Value]) -> Value | None:
        with reading(self.path) as database:
            row = database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            return msgspec.json.decode(row[0], type=kind) if row and row[0] != "null" else None


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _set(database: Connection, name: str, value: Any) -> None:
    database.execute("REPLACE INTO facts VALUES (?, ?)", (name, _json(value)))


def _keep_model(database: Connection, model: Model) -> str:
    sha256 = model_file.model_hash(model)
    if not database.execute("SELECT 1 FROM models WHERE sha256 = ?", (sha256,)).fetchone():
        row = sha256, model_file.to_bytes(model)
        database.execute("INSERT INTO models (sha256, content) VALUES (?, ?)", row)
    return sha256


def _begin_scan(
    database: Connection, source: Source, model: Model, threshold: float, limit: LimitLine | None
) -> None:
    for table in ("segments", "frames", "frame_summaries", "spectra", "events", "models"):
        database.execute(f"DELETE FROM {table}")
    datatype = source.datatype if isinstance(source, SampleSource) else None
    marks = (source.fingerprint(), mark(source.path)) if source.path else ("", "")
    scanned = Scanned(source.name, source.sample_rate_hz, datatype, source.hardware, *marks)
    _set(database, "scanned", scanned)
    _set(database, "limit", limit)
    _set(database, "threshold", threshold)
    _set(database, "model_sha256", _keep_model(database, model))


def _log(database: Connection, entry: LogEntry) -> None:
    for model, scores in entry.scores:
        query = "SELECT id FROM models WHERE sha256 = ?"
        (number,) = database.execute(query, (_keep_model(database, model),)).fetchone()
        frame_samples, is_watch = model.tuning.geometry.frame_samples, bool(entry.watched)
        frame_blocks.add_scores(database, scores, number, frame_samples, is_watch=is_watch)
    if entry.spectra:
        add_rows(database, entry.spectra)
    segments = ((segment.start, _json(segment)) for segment in entry.segments)
    database.executemany("REPLACE INTO segments VALUES (?, ?)", segments)
    database.executemany("DELETE FROM events WHERE number = ?", ((n,) for n in entry.withdrawn))
    events = ((e.number, e.start, e.stop, _json(e)) for e in entry.events.values())
    database.executemany("REPLACE INTO events VALUES (?, ?, ?, ?)", events)
    clips = ((number, _json(clip)) for number, clip in entry.clips.items())
    database.executemany("REPLACE INTO clips VALUES (?, ?)", clips)
    database.executemany("REPLACE INTO fixes VALUES (?, ?, ?, ?)", entry.fixes)
    if entry.watched:
        _set(database, "watched", entry.watched)

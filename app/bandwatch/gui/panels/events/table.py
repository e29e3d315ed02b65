"""The rows of the events table. Sorting and filtering run off the GUI thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt

from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.anomaly.events.event import Event
from bandwatch.gui.background.request import Context, Request
from bandwatch.survey.notes import Notes, summarise
from bandwatch.survey.survey import (
    Owner,
    Survey,
    learned_note,
    modulation_of,
    owners,
    rhythm_of,
    session_emitters,
    tally,
)
from bandwatch.units import DAY_S, format_frequency, format_hz, format_seconds, rounded_time

_ROOT = QModelIndex()


class Row(NamedTuple):
    emitter: Emitter  # of one event, unless repeats are grouped
    whole: Emitter  # that it is, or is an event of
    owner: Owner
    verdict: str
    note: str
    modulation: str
    zone: tzinfo | None  # that its time is given in

    @property
    def event(self) -> Event:
        return self.emitter.clearest

    @property
    def survey(self) -> Survey:
        return self.owner(self.event)


class Column(NamedTuple):
    title: str
    text: Callable[[Row], str]
    key: Callable[[Row], Any] | None = None  # else it sorts, and is filtered, by its text


def _start(row: Row) -> tuple[float, str, int]:
    first = row.emitter.events[0]
    source = row.owner(first).scan.source
    time = source.time_at(first.start)
    return time.timestamp() if time else 0, source.name, first.start


def _when(row: Row) -> str:
    first = row.emitter.events[0]
    scan = row.owner(first).scan
    if (time := scan.source.time_at(first.start)) is None:
        return f"{scan.start_s(first):.2f} s"
    time, is_long = rounded_time(time, 2).astimezone(row.zone), scan.coverage.elapsed_s > DAY_S / 2
    return f"{time:%a} {time.day} " * is_long + f"{time:%H:%M:%S}"


def _frequency(row: Row) -> str:
    bin_hz = row.survey.scan.model.tuning.bin_hz
    return " to ".join(format_frequency(hz, bin_hz) for hz in row.emitter.centers_hz)


def _recording(row: Row) -> str:
    first, last = (row.owner(row.emitter.events[end]).scan.source.name for end in (0, -1))
    return first + " and others" * (last != first)


COLUMNS = (
    Column("First", _when, _start),
    Column("Frequency", _frequency, lambda r: r.emitter.centers_hz),
    Column(
        "Width", lambda r: format_hz(r.event.bandwidth_hz, digits=3), lambda r: r.event.bandwidth_hz
    ),
    Column(
        "Peak", lambda r: r.survey.levels.format(r.emitter.peak_dbfs), lambda r: r.emitter.peak_dbfs
    ),
    Column("What", lambda r: r.emitter.name or str(r.event.reason)),
    Column("Modulation", lambda r: r.modulation),
    Column("Verdict", lambda r: r.verdict),
    Column(
        "Heard",
        lambda r: f"{len(r.emitter.events):,}{rhythm_of(r.emitter, r.owner)}",
        lambda r: len(r.emitter.events),
    ),
    Column("Length", lambda r: format_seconds(r.event.duration_s), lambda r: r.event.duration_s),
    Column(
        "Over normal",
        lambda r: f"{r.emitter.strongest.above_normal_db:+.1f} dB",
        lambda r: r.emitter.strongest.above_normal_db,
    ),
    Column(
        "Score",
        lambda r: f"{r.event.score:.1f}" * r.event.reason.is_scored,
        lambda r: r.event.score,
    ),
    Column("Recording", _recording),
    Column("Note", lambda r: r.note),
)
RECORDING_COLUMN = len(COLUMNS) - 2
_FILTERED = [_frequency, *(each.text for each in COLUMNS if not each.key)]

Key = tuple[int, int]  # of an event: the identity of its recording's notes, and its number


def key_of(notes: Notes, event: Event) -> Key:
    return id(notes), event.number


@dataclass(frozen=True)
class Query:
    groups_repeats: bool = True
    words: tuple[str, ...] = ()
    column: int = 0
    descending: bool = False
    zone: tzinfo | None = UTC


class Listing(NamedTuple):
    rows: list[Row]
    row_of: dict[Key, int]
    tally: str


@dataclass(frozen=True)
class ListRows(Request[Listing, None]):
    surveys: tuple[Survey, ...]
    query: Query
    recording_count: int  # in the session, scanned or not

    def run(self, context: Context[None]) -> Listing:
        surveys, query, owner = self.surveys, self.query, owners(self.surveys)
        emitters, rows = session_emitters(surveys), []
        for whole in [*emitters, *(each for survey in surveys for each in survey.conditions)]:
            modulation, events = modulation_of(whole, owner), whole.events
            for part in (
                [whole] if query.groups_repeats else (Emitter([e], whole.name) for e in events)
            ):
                # Each listing that ran on after it was superseded would take the GIL in its turn.
                context.check()
                reviews = (owner(event).notes.review(event) for event in part.events)
                row = Row(part, whole, owner, *summarise(reviews), modulation, query.zone)
                if not query.words or _holds(row, query.words):
                    rows.append(row)
        column = COLUMNS[query.column]
        rows.sort(key=column.key or column.text, reverse=query.descending)
        row_of = {
            key_of(owner(event).notes, event): index
            for index, row in enumerate(rows)
            for event in row.emitter.events
        }
        return Listing(rows, row_of, _tally(surveys, emitters, self.recording_count))


def _holds(row: Row, words: tuple[str, ...]) -> bool:
    text = " ".join(each(row) for each in _FILTERED).casefold()
    return all(word in text for word in words)


def _tally(surveys: Sequence[Survey], emitters: Sequence[Emitter], recording_count: int) -> str:
    ignored = sum(len(survey.scan.events) - len(survey.events) for survey in surveys)
    text = tally(surveys, emitters)
    if any(s.scan.coverage.observed_s for s in surveys) and not any(s.events for s in surveys):
        text = f"no events{learned_note(surveys)}"
    some = f"{len(surveys):,} of " * (len(surveys) < recording_count)
    text += f", in {some}{recording_count:,} recordings" * (recording_count > 1)
    return text[0].upper() + text[1:] + f"; {ignored:,} in ignored bands" * bool(ignored)


class EventsModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []

    def replace_rows(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(COLUMNS)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return COLUMNS[index.column()].text(self.rows[index.row()])

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return COLUMNS[section].title if is_title else None

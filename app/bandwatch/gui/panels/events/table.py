"""The rows of the events table. Sorting and filtering run off the GUI thread."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt

from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.anomaly.events.event import Event
from bandwatch.gui.background.request import Context, Request
from bandwatch.survey.notes import summarise
from bandwatch.survey.survey import Survey, modulation_of
from bandwatch.units import DAY_S, format_frequency, format_hz, format_seconds

_ROOT = QModelIndex()


class Row(NamedTuple):
    emitter: Emitter  # of one event, unless repeats are grouped
    verdict: str
    note: str
    modulation: str
    zone: tzinfo | None  # that its time is given in

    @property
    def event(self) -> Event:
        return self.emitter.clearest


class Column(NamedTuple):
    title: str
    example: str  # sets its width
    key: Callable[[Row], Any]
    text: Callable[[Row, Survey], str]


def _when(row: Row, survey: Survey) -> str:
    first = row.emitter.events[0]
    if (time := survey.scan.source.time_at(first.start)) is None:
        return f"{first.start_s:.2f} s"
    time, is_long = time.astimezone(row.zone), survey.scan.coverage.elapsed_s > DAY_S / 2
    return f"{time:%a} {time.day} " * is_long + f"{time:%H:%M:%S}"


def _frequency(row: Row, survey: Survey) -> str:
    bin_hz = survey.scan.model.tuning.bin_hz
    return " to ".join(format_frequency(hz, bin_hz) for hz in row.emitter.centers_hz)


def _heard(row: Row, survey: Survey) -> str:
    return f"{len(row.emitter.events):,}{survey.rhythm(row.emitter)}"


def _what(row: Row, survey: Survey) -> str:
    return row.emitter.name or str(row.event.reason)


COLUMNS = (
    Column("First", "000.00 s", lambda r: r.emitter.events[0].start, _when),
    Column("Frequency", "0000.000 MHz", lambda r: r.event.center_hz, _frequency),
    Column("What", "new steady signal", lambda r: r.emitter.name or r.event.reason, _what),
    Column(
        "Score",
        "Score",
        lambda r: r.event.score,
        lambda r, _: f"{r.event.score:.1f}" * r.event.reason.is_scored,
    ),
    Column("Verdict", "normal here", lambda r: r.verdict, lambda r, _: r.verdict),
    Column("Heard", "00, every 000 ms", lambda r: len(r.emitter.events), _heard),
    Column("Modulation", "none of these (00%)", lambda r: r.modulation, lambda r, _: r.modulation),
    Column(
        "Width",
        "00.0 MHz",
        lambda r: r.event.bandwidth_hz,
        lambda r, _: format_hz(r.event.bandwidth_hz, digits=3),
    ),
    Column(
        "Length",
        "00.0 ms",
        lambda r: r.event.duration_s,
        lambda r, _: format_seconds(r.event.duration_s),
    ),
    Column(
        "Peak",
        "-000.0 dBFS",
        lambda r: r.emitter.peak_dbfs,
        lambda r, s: s.levels.format(r.emitter.peak_dbfs),
    ),
    Column(
        "Over normal",
        "Over normal",
        lambda r: r.event.above_normal_db,
        lambda r, _: f"{r.event.above_normal_db:+.1f} dB",
    ),
    Column("Note", "a few words on what it was", lambda r: r.note, lambda r, _: r.note),
)


@dataclass(frozen=True)
class Query:
    groups_repeats: bool = True
    words: tuple[str, ...] = ()
    column: int = 0
    descending: bool = False
    zone: tzinfo | None = UTC


@dataclass(frozen=True)
class ListRows(Request[tuple[list[Row], dict[int, int]], None]):
    """The rows, and the row that each event's number is in."""

    survey: Survey
    query: Query

    def run(self, context: Context[None]) -> tuple[list[Row], dict[int, int]]:
        return _list_rows(self.survey, self.query)


def _list_rows(survey: Survey, query: Query) -> tuple[list[Row], dict[int, int]]:
    rows, notes = [], survey.notes
    for whole in survey.emitters + survey.conditions:
        modulation = modulation_of(whole, lambda event: survey)
        for emitter in (
            [whole] if query.groups_repeats else (Emitter([e], whole.name) for e in whole.events)
        ):
            row = Row(
                emitter, *summarise(map(notes.review, emitter.events)), modulation, query.zone
            )
            if query.words:
                text = " ".join(COLUMNS[i].text(row, survey) for i in (1, 2, 4, 6, 11)).casefold()
                if not all(word in text for word in query.words):
                    continue
            rows.append(row)
    rows.sort(key=COLUMNS[query.column].key, reverse=query.descending)
    return rows, {event.number: i for i, row in enumerate(rows) for event in row.emitter.events}


class EventsModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._survey: Survey | None = None

    def replace_rows(self, survey: Survey | None, rows: list[Row]) -> None:
        self.beginResetModel()
        self._survey, self.rows = survey, rows
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(COLUMNS)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or self._survey is None:
            return None
        return COLUMNS[index.column()].text(self.rows[index.row()], self._survey)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return COLUMNS[section].title if is_title else None

"""The Events panel: a table to step through, and the buttons that judge a row."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QLineEdit, QProxyStyle, QTableView, QWidget

from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.anomaly.events.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.gui.controllers.reviewing import Chosen, Reviewer
from bandwatch.gui.panels.events.table import (
    COLUMNS,
    RECORDING_COLUMN,
    EventsModel,
    Key,
    Listing,
    ListRows,
    Query,
    Row,
    key_of,
)
from bandwatch.gui.widgets.basic import button, check_box, column, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.survey.notes import Verdict
from bandwatch.survey.survey import Survey

_EMPTY = "Events appear here after a scan. Click Train, or Scan if you have a model."
_CELL_MARGINS_PIXELS = 14
_MEASURED_ROWS = 20  # from which a column takes its width
_ADD_ROW = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows


class EventsPanel(QWidget):
    aimed = pyqtSignal(tuple)  # at a band, by a double click

    def __init__(self, workspace: Workspace, reviewer: Reviewer) -> None:
        super().__init__()
        self._workspace, self._reviewer, self._query = workspace, reviewer, Query()
        self._row_of: dict[Key, int] = {}
        self._job_of: dict[int, Job] = {}  # by the identity of each survey that is listed
        self._is_following = False
        self.rows, self.table = EventsModel(), QTableView()
        self._set_up_table()
        self.filter = QLineEdit()
        self.filter.setPlaceholderText("Filter, such as carrier or 868.7")
        self.filter.textChanged.connect(
            lambda text: self._ask(words=tuple(text.casefold().split()))
        )
        self.grouping = check_box(
            "Group repeats",
            True,
            lambda on: self._ask(groups_repeats=on),
            "One line for each emitter.",
        )
        self.count = text_label(faint=True)
        self.buttons = [
            button("Confirm", self.confirm, "A real anomaly (C)."),
            button("Dismiss", self.dismiss, "Of no concern (D)."),
            button(
                "Normal here",
                self.call_normal,
                "Add this signal to normal. You see first which events would go.",
            ),
            button("Note…", self.note, "Add a note for the report (T)."),
            button(
                "Name…",
                self.name,
                "Name this emitter. Rows that are given one name merge; to split one, turn off "
                "Group repeats and name some of its events.",
            ),
            button("Ignore band", reviewer.ignore_selected_band, "Hide all events in this band."),
        ]
        self.setLayout(
            column(
                row(self.filter, self.grouping, *self.buttons),
                self.table,
                self.count,
                margin=3,
            )
        )
        workspace.surveyed.connect(self._ask)
        workspace.selected.connect(self._follow_selection)
        workspace.restyled.connect(self.table.update)

    def confirm(self) -> None:
        self._reviewer.judge(self._chosen(), Verdict.CONFIRMED)

    def dismiss(self) -> None:
        self._reviewer.judge(self._chosen(), Verdict.DISMISSED)

    def reopen(self) -> None:
        self._reviewer.judge(self._chosen(), Verdict.OPEN)

    def call_normal(self) -> None:
        self._reviewer.call_normal(self._chosen())

    def note(self) -> None:
        self._reviewer.ask_for_note(self._chosen())

    def name(self) -> None:
        self._reviewer.ask_for_name(
            self._chosen(), self._by_job(r.whole for r in self._chosen_rows())
        )

    def step(self, rows: int) -> None:
        if self.rows.rows:
            self.table.selectRow(
                min(max(self.table.currentIndex().row() + rows, 0), len(self.rows.rows) - 1)
            )

    def step_repeat(self, events: int) -> None:
        repeats = [(job, event) for job, own in self._chosen().items() for event in own]
        keys, selected = [key_of(job.notes, event) for job, event in repeats], self._selected_key()
        at = keys.index(selected) if selected in keys else 0
        self._go_to(*repeats[(at + events) % len(repeats)])

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self.rows)
        # Our own style is Python, and would wait for the GIL several times in each cell.
        (plain := QProxyStyle("Fusion")).setParent(table)
        table.setStyle(plain)
        table.doubleClicked.connect(
            lambda at: self.aimed.emit(self.rows.rows[at.row()].emitter.events[-1].band_hz)
        )
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.setMinimumHeight(90)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setAlternatingRowColors(True)
        across = table.horizontalHeader()
        down = table.verticalHeader()
        selection = table.selectionModel()
        assert across is not None and down is not None and selection is not None  # noqa: PT018
        down.hide()
        down.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        down.setDefaultSectionSize(self.fontMetrics().height() + 3)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        across.setSortIndicatorShown(True)
        across.setHighlightSections(False)
        across.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        across.sortIndicatorChanged.connect(
            lambda index, order: self._ask(
                column=index, descending=order == Qt.SortOrder.DescendingOrder
            )
        )
        across.setStretchLastSection(True)
        selection.currentRowChanged.connect(self._on_current)

    def _chosen(self) -> Chosen:
        return self._by_job(row.emitter for row in self._chosen_rows())

    def _chosen_rows(self) -> list[Row]:
        if not (rows := self._selected_rows()):
            raise BandwatchError("Select an event first.")
        return [self.rows.rows[index] for index in rows]

    def _by_job(self, emitters: Iterable[Emitter]) -> Chosen:
        chosen, owner = dict[Job, list[Event]](), self.rows.rows[0].owner
        for emitter in {id(each): each for each in emitters}.values():
            for event in emitter.events:
                chosen.setdefault(self._job_of[id(owner(event))], []).append(event)
        return chosen

    def _selected_rows(self) -> list[int]:
        return sorted({index.row() for index in self.table.selectedIndexes()})

    def _ask(self, **changes: Any) -> None:
        query = self._query = replace(self._query, zone=self._workspace.zone, **changes)
        surveys, tasks = self._workspace.surveys, self._workspace.tasks
        if not surveys or not set(self._job_of.values()) <= set(self._workspace.jobs):
            tasks.cancel("rows")
            self._show({}, Listing([], {}, _EMPTY))
        if surveys:
            tasks.start(
                ListRows(tuple(surveys.values()), query, len(self._workspace.jobs)),
                partial(self._show, surveys),
                key="rows",
            )

    def _show(self, surveys: dict[Job, Survey], listing: Listing) -> None:
        table = self.table
        bars = [bar for bar in (table.verticalScrollBar(), table.horizontalScrollBar()) if bar]
        positions, before = [bar.value() for bar in bars], self.rows.rows
        chosen = [key_of(before[i].survey.notes, before[i].event) for i in self._selected_rows()]
        self._row_of, self._job_of = listing.row_of, {id(s): job for job, s in surveys.items()}
        self.rows.replace_rows(listing.rows)
        table.setColumnHidden(RECORDING_COLUMN, len(self._workspace.jobs) < 2)
        self._fit_columns(
            listing.rows[positions[0] : positions[0] + _MEASURED_ROWS]
            or listing.rows[:_MEASURED_ROWS]
        )
        self._follow_selection()
        if len(chosen) > 1 and (selection := table.selectionModel()):
            for index in (self._row_of[key] for key in chosen if key in self._row_of):
                selection.select(self.rows.index(index, 0), _ADD_ROW)
        for bar, position in zip(bars, positions, strict=True):
            bar.setValue(position)
        self.count.setText(listing.tally)

    def _fit_columns(self, rows: list[Row]) -> None:
        """Qt's own way asks the model about every role of each cell, and would stall."""
        across, metrics = self.table.horizontalHeader(), self.table.fontMetrics()
        assert across is not None
        for index, each in enumerate(COLUMNS[:-1]):  # the last takes what is left
            widest = max((metrics.horizontalAdvance(each.text(row)) for row in rows), default=0)
            across.resizeSection(
                index, max(widest + _CELL_MARGINS_PIXELS, across.sectionSizeHint(index))
            )

    def _on_current(self, current: QModelIndex) -> None:
        if current.isValid() and not self._is_following:
            listed = self.rows.rows[current.row()]
            self._go_to(self._job_of[id(listed.survey)], listed.event)

    def _go_to(self, job: Job, event: Event) -> None:
        if job is not self._workspace.job:
            self._is_following = True  # or the empty selection in between would clear the table's
            self._workspace.show(job)
            self._is_following = False
        self._workspace.select_event(event)

    def _selected_key(self) -> Key | None:
        event = self._workspace.selection.event if self._workspace.selection else None
        return key_of(self._workspace.job.notes, event) if event else None

    def _follow_selection(self) -> None:
        if self._is_following:
            return
        index = self._row_of.get(key) if (key := self._selected_key()) else None
        if index != self.table.currentIndex().row():  # or a choice of several rows would be lost
            self._is_following = True
            current = QModelIndex() if index is None else self.rows.index(index, 0)
            self.table.setCurrentIndex(current)
            self._is_following = False
        for each in self.buttons:
            each.setEnabled(index is not None)

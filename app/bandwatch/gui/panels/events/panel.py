"""The Events panel: a table to step through, and the buttons that judge a row."""

from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QItemSelectionModel, QModelIndex, Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QLineEdit, QTableView, QWidget

from bandwatch.anomaly.events.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.gui.controllers.reviewing import Reviewer
from bandwatch.gui.panels.events.table import COLUMNS, EventsModel, ListRows, Query, Row
from bandwatch.gui.widgets.basic import button, check_box, column, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.survey.notes import Verdict
from bandwatch.survey.survey import Survey

_ADD_ROW = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows


class EventsPanel(QWidget):
    aimed = pyqtSignal(tuple)  # at a band, by a double click

    def __init__(self, workspace: Workspace, reviewer: Reviewer) -> None:
        super().__init__()
        self._workspace, self._reviewer, self._query = workspace, reviewer, Query()
        self._row_of: dict[int, int] = {}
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
                row(self.filter, self.grouping),
                self.table,
                self.count,
                row(*self.buttons),
                margin=6,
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
        self._reviewer.ask_for_name(self._chosen())

    def step(self, rows: int) -> None:
        if self.rows.rows:
            self.table.selectRow(
                min(max(self.table.currentIndex().row() + rows, 0), len(self.rows.rows) - 1)
            )

    def step_repeat(self, events: int) -> None:
        repeats, selection = self._chosen(), self._workspace.selection
        numbers = [event.number for event in repeats]
        number = selection.event.number if selection and selection.event else -1
        at = numbers.index(number) if number in numbers else 0
        self._workspace.select_event(repeats[(at + events) % len(repeats)])

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self.rows)
        table.doubleClicked.connect(lambda _: self.aimed.emit(self._chosen()[-1].band_hz))
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.setMinimumHeight(70)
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
        down.setDefaultSectionSize(self.fontMetrics().height() + 5)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        across.setSortIndicatorShown(True)
        across.setHighlightSections(False)
        across.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        across.sortIndicatorChanged.connect(
            lambda index, order: self._ask(
                column=index, descending=order == Qt.SortOrder.DescendingOrder
            )
        )
        for index, each in enumerate(COLUMNS):
            table.setColumnWidth(index, self.fontMetrics().horizontalAdvance(each.example) + 10)
        selection.currentRowChanged.connect(self._on_current)

    def _chosen(self) -> list[Event]:
        if not (rows := self._selected_rows()):
            raise BandwatchError("Select an event first.")
        return [event for index in rows for event in self.rows.rows[index].emitter.events]

    def _selected_rows(self) -> list[int]:
        return sorted({index.row() for index in self.table.selectedIndexes()})

    def _ask(self, **changes: Any) -> None:
        query = self._query = replace(self._query, zone=self._workspace.zone, **changes)
        if (survey := self._workspace.job.survey) is None:
            self._workspace.tasks.cancel("rows")
            self._show(None, [], {})
            return
        request = ListRows(survey, query)
        self._workspace.tasks.start(request, lambda found: self._show(survey, *found), key="rows")

    def _show(self, survey: Survey | None, rows: list[Row], row_of: dict[int, int]) -> None:
        bars = [
            bar for bar in (self.table.verticalScrollBar(), self.table.horizontalScrollBar()) if bar
        ]
        positions, self._row_of = [bar.value() for bar in bars], row_of
        chosen = [self.rows.rows[index].event.number for index in self._selected_rows()]
        self.rows.replace_rows(survey, rows)
        if rows:  # a time may have a day
            first = self.fontMetrics().horizontalAdvance(self.rows.data(self.rows.index(0, 0)))
            self.table.setColumnWidth(0, max(self.table.columnWidth(0), first + 20))
        self._follow_selection()
        if len(chosen) > 1 and (selection := self.table.selectionModel()):
            for index in (row_of[number] for number in chosen if number in row_of):
                selection.select(self.rows.index(index, 0), _ADD_ROW)
        for bar, position in zip(bars, positions, strict=True):
            bar.setValue(position)
        text = "Events appear here after a scan. Click Train, or Scan if you have a model."
        if survey:
            ignored = len(survey.scan.events) - len(survey.events)
            is_clear = survey.scan.coverage.observed_s and not survey.events
            text = "No events" if is_clear else survey.tally[0].upper() + survey.tally[1:]
            text += f"; {ignored:,} in ignored bands" * bool(ignored)
        self.count.setText(text)

    def _on_current(self, current: QModelIndex) -> None:
        if current.isValid() and not self._is_following:
            self._workspace.select_event(self.rows.rows[current.row()].event)

    def _follow_selection(self) -> None:
        selection = self._workspace.selection
        index = self._row_of.get(selection.event.number) if selection and selection.event else None
        if index != self.table.currentIndex().row():  # or a choice of several rows would be lost
            self._is_following = True
            current = QModelIndex() if index is None else self.rows.index(index, 0)
            self.table.setCurrentIndex(current)
            self._is_following = False
        for each in self.buttons:
            each.setEnabled(index is not None)

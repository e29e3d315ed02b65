"""Sheets as people save and type them, and CSV that a spreadsheet will show as it is."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.files import replacing
from bandwatch.recordings.sheet_rows import Row, readings

MAX_ROWS = 200_000
_HEADER_WITHIN_ROWS, _MAX_HEADINGS = 50, 256
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    separator: str
    header_line: int
    header: list[str]
    rows: list[Row]  # none is empty

    @classmethod
    def read(
        cls, path: Path, is_header: Callable[[list[str]], bool], most_rows: int = MAX_ROWS
    ) -> Sheet | None:
        """The right reading is the one that makes a header of some row, whatever lies above it."""
        sheets = (cls._under_header(*reading, is_header, most_rows) for reading in readings(path))
        sheet = next(filter(None, sheets), None)
        if sheet and not sheet.separator and any(other and other.rows for other in sheets):
            raise RecordingError("several of its worksheets have such a table. Keep only one.")
        return sheet

    @classmethod
    def _under_header(
        cls,
        separator: str,
        rows: Iterable[Row],
        is_header: Callable[[list[str]], bool],
        most_rows: int,
    ) -> Sheet | None:
        filled = (row for row in rows if any(row[1]))
        for line, header in islice(filled, _HEADER_WITHIN_ROWS):
            if is_header(header[:_MAX_HEADINGS]):
                body = list(islice((row for row in filled if row[1] != header), most_rows + 1))
                if len(body) > most_rows:
                    raise RecordingError(f"it has more than {most_rows:,} rows.")
                for row in body if separator else []:
                    _check_quotes(row, separator)
                return cls(separator, line, header[:_MAX_HEADINGS], body)
        return None

    def check_width(self, cells: list[str]) -> None:
        if self.separator and any(cells[len(self.header) :]):
            raise RecordingError(
                "it has more cells than the header. Put quotes around any that hold the separator."
            )

    def number(self, text: str, *, is_count: bool = False, at_most: float = math.inf) -> float:
        """Read a number with either decimal mark, and with or without thousands marks."""
        digits = re.sub(r"[\s'\u2019]", "", text).replace("−", "-")
        if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
            return self._thousands_or_decimal(digits, is_count, at_most)
        mark = _evident_mark(digits) or "."
        whole, _, fraction = digits.partition(mark)
        grouping = "," if mark == "." else "."
        if grouping in whole and not re.fullmatch(rf"[-+]?\d{{1,3}}(\{grouping}\d{{3}})+", whole):
            raise ValueError(text)
        number = float(whole.replace(grouping, "") + "." * bool(fraction) + fraction)
        if not math.isfinite(number):
            raise ValueError(text)
        return number

    def _thousands_or_decimal(self, digits: str, is_count: bool, at_most: float) -> float:
        mark, decimal = digits[-4], float(digits.replace(",", "."))
        thousands = float(digits.replace(mark, ""))
        # Excel's separator is a comma where its decimal mark is a point, and else a semicolon.
        usual = {",": ".", ";": ","}.get(self.separator)
        if self._decimal_mark:
            return decimal if mark == self._decimal_mark else thousands
        if is_count and (not decimal.is_integer() or (usual and mark != usual)):
            return thousands
        if not is_count and (mark == usual or (thousands > at_most and self.separator != ",")):
            return decimal
        raise RecordingError(
            f"'{digits}' could be thousands or a decimal. Save it without thousands marks, or with "
            "another number of decimals."
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the sheet's other numbers show it to use, if they agree."""
        cells = (
            cell
            for _, row in self.rows
            for cell in row
            if re.fullmatch(r"[-+]?(\d+|\d{1,3}([.,]\d{3})+)[.,]\d+", cell)
        )
        marks = {_evident_mark(c) for c in cells if not _THOUSANDS_OR_DECIMAL.fullmatch(c)} - {None}
        return marks.pop() if len(marks) == 1 else None


def _check_quotes(row: Row, separator: str) -> None:
    """A quoted cell may have several lines, but not ones that are rows themselves."""
    for inner in (line for cell in row[1] for line in cell.split("\n")[1:]):
        if (
            sum(
                bool(re.fullmatch(r"[\s\d.,:/TZ+-]*\d\w{0,3}\s*", c))
                for c in inner.split(separator)
            )
            > 1
        ):
            raise RecordingError(f"line {row[0]} has a quote that is never closed. Close it.")


def _evident_mark(digits: str) -> str | None:
    marks = re.findall(r"[.,]", digits)
    if not marks:
        return None
    repeated = marks.count(marks[-1]) > 1
    return ".,".replace(marks[-1], "") if repeated else str(marks[-1])


def write_sheet(path: Path | str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(Path(path)) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip("'").lstrip().startswith(("=", "+", "-", "@")) else cell


def as_typed(cell: str) -> str:
    """Undo that, for a file of ours that comes back."""
    return cell[1:] if cell[:1] == "'" and _as_text(cell[1:]) == cell else cell

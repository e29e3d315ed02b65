"""CSV as people save and type it, and CSV that a spreadsheet will show as it is."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bandwatch.errors import RecordingError
from bandwatch.files import replacing
from bandwatch.recordings.formats.containers import read_metadata
from bandwatch.recordings.header import Extent

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    separator: str
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line number; none is empty

    @classmethod
    def read(cls, path: Path, is_header: Callable[[list[str]], bool]) -> "Sheet | None":
        """The separator is the one that makes a header of some row, whatever lies above it."""
        try:
            text = read_metadata(Extent.whole(path)).decode("utf-8-sig")
            for separator in _SEPARATORS:
                lines = io.StringIO(text, newline=None)
                reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
                rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
                for _, (_, header) in zip(range(_HEADER_WITHIN_ROWS), rows, strict=False):
                    if is_header(header):
                        body = [(n, row) for n, row in rows if any(row) and row != header]
                        return cls(separator, header, body)
        except UnicodeDecodeError as error:
            raise RecordingError("it is not UTF-8 text. Save it as CSV UTF-8.") from error
        except csv.Error as error:
            raise RecordingError(f"it is not CSV ({error}).") from error
        return None

    def number(self, text: str) -> float:
        """Read a number with either decimal mark, and with or without thousands marks."""
        digits = re.sub(r"[\s']", "", text).replace("−", "-")
        if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
            mark = self._decimal_mark or ("." if "." in digits else "," * (self.separator == ";"))
            if not mark:
                raise RecordingError(
                    f"'{text}' could be thousands or a decimal. Save it without thousands marks."
                )
        else:
            mark = _evident_mark(digits) or "."
        whole, _, fraction = digits.partition(mark)
        grouping = "," if mark == "." else "."
        if grouping in whole and not re.fullmatch(rf"[-+]?\d{{1,3}}(\{grouping}\d{{3}})+", whole):
            raise ValueError(text)
        return float(whole.replace(grouping, "") + "." * bool(fraction) + fraction)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the sheet's other numbers show it to use, if they agree."""
        cells = (
            cell for _, row in self.rows for cell in row if re.fullmatch(r"[-+]?[\d.,]+", cell)
        )
        marks = {_evident_mark(c) for c in cells if not _THOUSANDS_OR_DECIMAL.fullmatch(c)} - {None}
        return marks.pop() if len(marks) == 1 else None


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

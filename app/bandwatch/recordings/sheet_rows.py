"""The rows of a spreadsheet's file, as text: CSV in any encoding, or a workbook."""

import csv
import io
import locale
import re
import sys
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import charset_normalizer

from bandwatch.errors import RecordingError

MAX_BYTES, MAX_LINES, MAX_CELLS = 64 << 20, 1 << 20, 8_000_000
_MAX_UNZIPPED_BYTES, _MAX_COLUMNS = 256 << 20, 256
_SEPARATORS = ",;\t|"
# Excel writes Unicode, or the code page of its Windows. A sheet's few words cannot tell one code
# page from another, so only one is on offer.
_ENCODINGS = ["utf_8", "utf_16", locale.getencoding() if sys.platform == "win32" else "cp1252"]

Row = tuple[int, list[str]]  # with the number of its first line


def readings(path: Path) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each way to read it, with its separator. A workbook's sheets have none."""
    if path.stat().st_size > MAX_BYTES:
        raise RecordingError(f"it is over the limit of {MAX_BYTES >> 20} MB.")
    content = path.read_bytes()
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise RecordingError("it is an old or a locked workbook. Save it as .xlsx or CSV.")
    if content.startswith(b"PK\x03\x04"):
        yield from _worksheets(content)
        return
    if max(map(content.count, b"\r\n")) > MAX_LINES:
        raise RecordingError(f"it has more than {MAX_LINES:,} lines.")
    if max(map(content.count, _SEPARATORS.encode())) > MAX_CELLS:
        raise RecordingError(f"it has more than {MAX_CELLS:,} cells.")
    matches = charset_normalizer.from_bytes(content, threshold=1, cp_isolation=_ENCODINGS)
    decoded = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if decoded is None:
        raise RecordingError("it is not text. Save it as CSV or .xlsx.")
    for separator in _SEPARATORS:
        yield separator, _csv_rows(str(decoded), separator)


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text))
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, [cell.replace("\r\n", "\n").strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise RecordingError(
            f"line {line} has a quote that is never closed, or a cell that is too long."
        ) from error


def _worksheets(content: bytes) -> Iterator[tuple[str, Iterator[Row]]]:
    import openpyxl  # which is slow to import, and seldom needed

    with _as_our_error():
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > _MAX_UNZIPPED_BYTES:
            raise RecordingError(f"unpacked, it is over {_MAX_UNZIPPED_BYTES >> 20} MB.")
        # Read so, it streams, and a stray cell in a far corner costs nothing.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        yield "", _cell_rows(sheet.iter_rows(1, MAX_LINES, 1, _MAX_COLUMNS, values_only=True))


def _cell_rows(rows: Iterable[tuple[object, ...]]) -> Iterator[Row]:
    with _as_our_error():
        for line, values in enumerate(rows, 1):
            if values.count(None) < len(values):
                last = max(place for place, value in enumerate(values) if value is not None)
                yield line, [_as_text(value) for value in values[: last + 1]]


def _as_text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes:.0f}:{seconds:09.6f}"
    text = "" if value is None else str(value).strip()
    # A fourth decimal shows that the point of a true number parts no thousands.
    return text + "0" * bool(isinstance(value, float) and re.search(r"\.\d{3}$", text))


@contextmanager
def _as_our_error() -> Iterator[None]:
    """openpyxl passes on whatever its parts raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RecordingError:
        raise
    except Exception as error:
        raise RecordingError(
            "it is not a sound .xlsx workbook. Save it again, or as CSV."
        ) from error

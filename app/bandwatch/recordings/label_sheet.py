"""Labels to and from a spreadsheet."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path, PureWindowsPath

from dateutil import parser as dates

from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings.header import MAX_ANNOTATIONS
from bandwatch.recordings.spreadsheet import Sheet, as_typed, write_sheet
from bandwatch.sources.labels import ANOMALY, Label
from bandwatch.sources.source import Source
from bandwatch.units import format_seconds, parse_hz

# A heading's words, once its unit and words such as "time" and "frequency" are taken out.
_COLUMNS = {
    "start": "start begin from onset",
    "end": "end stop to until finish",
    "duration": "duration length count dur",
    "low": "low lower min lo",
    "high": "high upper max hi",
    "center": "center centre",
    "bandwidth": "bandwidth bw width",
    "label": "label class type tag",
    "comment": "comment comments note notes description",
    "file": "file filename recording",
}
_COLUMN_BY_WORD = {word: column for column, words in _COLUMNS.items() for word in words.split()}
_SECONDS = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "minutes": 60}
_SECONDS |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1)
_HERTZ = {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_SAMPLES = {"sample", "samples"}
_FREQUENCY_WORDS = {"f", "freq", "frequency", *_HERTZ}
_FILLERS = {"time", "t", "utc", "in", "edge", "band", "core", "name"}
_ELAPSED = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")


def import_labels(path: Path | str, sources: Sequence[Source]) -> list[list[Label]]:
    """The labels for each source. With several, a `file` column says which a row is for."""
    path, line = Path(path), None
    labels: list[list[Label]] = [[] for _ in sources]
    try:
        sheet = Sheet.read(path, _is_header)
        if sheet is None:
            raise RecordingError(
                "it has no header row with a start and an end or a duration. "
                "Add one, such as start_s,end_s,label."
            )
        if len(sheet.rows) > MAX_ANNOTATIONS:
            raise RecordingError(f"it has more than {MAX_ANNOTATIONS:,} rows.")
        columns = _columns(sheet.header)
        if "file" not in columns and len(sources) > 1:
            raise RecordingError("it needs a 'file' column, since there are several recordings.")
        by_name, strangers = _by_name(sources), set()
        for line, cells in sheet.rows:  # noqa: B007 (the error below names it)
            row = _Row(sheet, columns, cells)
            name = row.text("file")
            index = _source_named(name, by_name, sources) if name or len(sources) > 1 else 0
            if index is None:
                strangers.add(name)
            else:
                labels[index].append(row.label(sources[index]))
        line = None
        if sheet.rows and not any(labels):
            raise RecordingError("its 'file' column names none of these recordings.")
        if strangers:
            names = ", ".join(f"'{PureWindowsPath(name).name}'" for name in sorted(strangers)[:5])
            sources[0].notices.append(f"Labels for {names} match no recording, and were not used.")
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except BandwatchError as error:
        place = f"line {line} of {path.name}" if line else path.name
        raise RecordingError(f"Cannot read {place}: {error}") from error
    return labels


def export_labels(path: Path | str, source: Source) -> None:
    def row(label: Label) -> list[object]:
        origin_hz, rate_hz = source.segment_at(label.start).origin_hz, source.sample_rate_hz
        band = [origin_hz + edge for edge in label.offsets_hz] if label.offsets_hz else [None] * 2
        return [label.start / rate_hz, label.stop / rate_hz, *band, label.text, label.comment]

    header = "start_s", "end_s", "low_hz", "high_hz", "label", "comment"
    write_sheet(path, header, map(row, source.labels))


def _by_name(sources: Sequence[Source]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for index, source in enumerate(sources):
        path = source.path or Path(source.name)
        for name in {name.casefold() for name in (path.name, path.stem, f"{path.stem}.sigmf-meta")}:
            found[name].append(index)
    return found


def _source_named(
    text: str, by_name: dict[str, list[int]], sources: Sequence[Source]
) -> int | None:
    named = PureWindowsPath(text.casefold())
    indices = by_name.get(named.name, [])
    if len(indices) > 1:
        folders = ((i, (sources[i].path or Path()).resolve().parent.name) for i in indices)
        indices = [index for index, folder in folders if folder.casefold() == named.parent.name]
        if len(indices) != 1:
            raise RecordingError(f"'{text}' could be one of several recordings. Add its folder.")
    return indices[0] if indices else None


def _columns(header: list[str]) -> dict[str, tuple[int, str]]:
    """Each column that we know, with its place and its unit."""
    columns: dict[str, tuple[int, str]] = {}
    for place, heading in enumerate(header):
        words = set(
            re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).lower())
        )
        units = words & {*_SECONDS, *_HERTZ, *_SAMPLES}
        rest = words - units - _FREQUENCY_WORDS - _FILLERS
        joined = "".join(rest).removesuffix("time")
        column = _COLUMN_BY_WORD.get(joined) if len(rest) == 1 else None
        if words & _FREQUENCY_WORDS:
            column = {"start": "low", "end": "high"}.get(column or "", column) if rest else "center"
        elif not rest and "time" in words:
            column = "time"
        if column:
            columns.setdefault(column, (place, min(units, default="")))
    if "time" in columns:
        columns.setdefault("start", columns["time"])
    return columns


def _is_header(cells: list[str]) -> bool:
    columns = _columns(cells)
    return "start" in columns and ("end" in columns or "duration" in columns)


class _Row:
    def __init__(self, sheet: Sheet, columns: dict[str, tuple[int, str]], cells: list[str]) -> None:
        if any(cells[len(sheet.header) :]):
            raise RecordingError(
                "it has more cells than the header. Put quotes around any that hold the separator."
            )
        self._sheet, self._columns, self._cells = sheet, columns, cells

    def text(self, column: str) -> str:
        place = self._columns[column][0] if column in self._columns else len(self._cells)
        return as_typed(self._cells[place]) if place < len(self._cells) else ""

    def label(self, source: Source) -> Label:
        start = self._sample("start", source)
        if self.text("end") or not self.text("duration"):
            stop = self._sample("end", source)
        else:
            stop = start + self._sample("duration", source)
        if not 0 <= start < source.sample_count:
            raise RecordingError(
                f"'{self.text('start')}' is outside the recording, which is "
                f"{format_seconds(source.duration_s)} long."
            )
        if stop < start:
            raise RecordingError("it ends before it starts.")
        text = self.text("label") or ANOMALY
        stop = min(max(stop, start + 1), source.sample_count)
        return Label(start, stop, text, self._band(source, start), self.text("comment"))

    def _sample(self, column: str, source: Source) -> int:
        text = self.text(column)
        try:
            if ":" in text:
                return round(_clock_seconds(text, source, column) * source.sample_rate_hz)
            number, unit = self._quantity(column)
            per_unit = 1 if unit in _SAMPLES else _SECONDS[unit or "s"] * source.sample_rate_hz
            return round(number * per_unit)
        except (ValueError, KeyError, OverflowError) as error:
            raise RecordingError(
                f"the {column} '{text[:40]}' is not a time. Write seconds, or hh:mm:ss."
            ) from error

    def _quantity(self, column: str) -> tuple[float, str]:
        """A cell's number, and its own unit or else its heading's."""
        match = re.fullmatch(r"(.*?\d)\.?\s*([^\W\d]*)", self.text(column).lower())
        if not match or not math.isfinite(number := self._sheet.number(match[1])):
            raise ValueError(column)
        return number, match[2] or self._columns[column][1]

    def _hz(self, column: str) -> float:
        try:
            number, unit = self._quantity(column)
        except ValueError as error:
            raise RecordingError(f"'{self.text(column)[:40]}' is not a frequency.") from error
        return parse_hz(f"{number!r}{unit}")

    def _band(self, source: Source, start: int) -> tuple[float, float] | None:
        if self.text("low") or self.text("high"):
            low, high = sorted((self._hz("low"), self._hz("high")))
        elif self.text("center"):
            half = abs(self._hz("bandwidth")) / 2 if self.text("bandwidth") else 0
            low, high = self._hz("center") - half, self._hz("center") + half
        else:
            return None
        lowest, highest = source.band_hz(start)
        if high < lowest or low > highest:
            raise RecordingError(
                "its band is outside the recording's. Put the unit in the heading, as in low_mhz."
            )
        origin_hz = source.segment_at(start).origin_hz
        return low - origin_hz, high - origin_hz


def _clock_seconds(text: str, source: Source, column: str) -> float:
    """Time since the start, or the UTC time of day: whichever reading falls in the recording."""
    readings = set()
    if match := _ELAPSED.fullmatch(text):
        readings.add(
            int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
        )
        if column == "duration":
            return readings.pop()
    began = source.time_at(0)
    if began is None and not readings:
        raise RecordingError(f"'{text}' is a date, and the recording's is unknown. Write seconds.")
    if began is not None:
        readings |= {_elapsed_s(time, source) for time in _dates(text, began)}
    if not readings:
        raise ValueError(text)
    slack_s = 60 if column == "end" else 0
    fitting = {reading for reading in readings if 0 <= reading <= source.duration_s + slack_s}
    if len(fitting) > 1:
        raise RecordingError(f"'{text}' can be read in two ways. Write it as 2024-01-31 23:59:59.")
    if not fitting:
        since = f"starts at {began:%Y-%m-%d %H:%M:%S} UTC" if began else "has no clock time"
        raise RecordingError(f"'{text}' is outside the recording, which {since}.")
    return fitting.pop()


def _dates(text: str, began: datetime) -> set[datetime]:
    """Every way to read it: day or month first, and a bare time on this day or the next."""
    midnight, times = began.replace(hour=0, minute=0, second=0, microsecond=0), set()
    year_first = bool(re.match(r"\d{4}", text))
    for day_first, days in product((False, not year_first), (0, 1)):
        with suppress(ValueError, OverflowError):
            time = dates.parse(text, default=midnight + timedelta(days), dayfirst=day_first)
            times.add(time.astimezone(UTC))
    return times


def _elapsed_s(time: datetime, source: Source) -> float:
    """Gaps take time but no samples, so count from the last segment that began before `time`."""
    timed = [(s.start_time, s) for s in source.segments if s.start_time]
    began, segment = max(
        (pair for pair in timed if pair[0] <= time), key=lambda pair: pair[0], default=timed[0]
    )
    return segment.start / source.sample_rate_hz + (time - began).total_seconds()

"""Labels to and from a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path, PureWindowsPath

from dateutil import parser as dates

from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings.label_columns import SAMPLES, SECONDS, Column, columns_of, is_header
from bandwatch.recordings.notices import few
from bandwatch.recordings.quantities import hertz, quantity
from bandwatch.recordings.sidecar import MEMBER_MARK
from bandwatch.recordings.spreadsheet import Sheet, as_typed, write_sheet
from bandwatch.recordings.unpacking import uncompressed_name
from bandwatch.sources.labels import ANOMALY, Label
from bandwatch.sources.source import Source
from bandwatch.units import format_seconds

_REACH = 2  # a reading this many times beyond the recording is not the one that is meant
_END_SLACK_S = 60  # an end that is written to the minute may lie past the recording's
_ELAPSED = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")


def import_labels(path: Path | str, sources: Sequence[Source]) -> list[list[Label]]:
    """The labels for each source. With several, a `file` column says which a row is for."""
    path, line = Path(path), None
    labels: list[list[Label]] = [[] for _ in sources]
    try:
        sheet = Sheet.read(path, is_header)
        if sheet is None:
            raise RecordingError(
                "it has no header row with a start and an end or a duration. "
                "Add one, such as start_s,end_s,label."
            )
        line = sheet.header_line
        columns = columns_of(sheet)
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
            names = few([f"'{PureWindowsPath(name).name}'" for name in sorted(strangers)])
            sources[0].notices.append(f"Labels for {names} match no recording, and were not used.")
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except BandwatchError as error:
        place = f"line {line} of {path.name}" if line else path.name
        raise RecordingError(f"Cannot read {place}: {error}") from error
    return labels


def export_labels(path: Path | str, source: Source) -> None:
    def row(label: Label) -> list[object]:
        origin_hz = source.segment_at(label.start).origin_hz
        band = [origin_hz + edge for edge in label.offsets_hz] if label.offsets_hz else [None] * 2
        return [*map(source.place_s, (label.start, label.stop)), *band, label.text, label.comment]

    header = "start_s", "end_s", "low_hz", "high_hz", "label", "comment"
    write_sheet(path, header, map(row, source.labels))


def _by_name(sources: Sequence[Source]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for index, source in enumerate(sources):
        path = source.path or Path(source.name)
        plain, member = uncompressed_name(path), Path(source.name.partition(MEMBER_MARK)[2])
        names = {source.name, path.name, plain.name, plain.stem, member.name, member.stem} - {""}
        names.add(f"{plain.stem}.sigmf-meta")
        for name in {name.casefold() for name in names}:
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


class _Row:
    def __init__(self, sheet: Sheet, columns: dict[str, Column], cells: list[str]) -> None:
        sheet.check_width(cells)
        self._sheet, self._columns, self._cells = sheet, columns, cells

    def text(self, column: str) -> str:
        place = self._columns[column][0] if column in self._columns else len(self._cells)
        return as_typed(self._cells[place]) if place < len(self._cells) else ""

    def label(self, source: Source) -> Label:
        start = self._sample("start", source)
        if self.text("end") or not self.text("duration"):
            stop = self._sample("end", source)
        else:
            stop = self._sample("duration", source, start)
        if not 0 <= start < source.sample_count:
            raise RecordingError(
                f"'{self.text('start')}' is outside the recording, which is "
                f"{format_seconds(source.duration_s)} long."
            )
        if stop < start:
            raise RecordingError("it ends before it starts.")
        if "label" in self._columns and not (self.text("label") or self._sheet.separator):
            raise RecordingError(
                "its label is empty, or is a merged cell or a formula. Type it in."
            )
        text = self.text("label") or ANOMALY
        stop = min(max(stop, start + 1), source.sample_count)
        return Label(start, stop, text, self._band(source, start), self.text("comment"))

    def _sample(self, column: str, source: Source, start: int | None = None) -> int:
        """A duration counts from `start`."""
        text = self.text(column)
        try:
            if ":" in text:
                seconds = _clock_seconds(text, source, column)
            else:
                digits, unit = quantity(text, self._unit(column))
                per_unit = 1 if unit in SAMPLES else SECONDS[unit or "s"] * source.sample_rate_hz
                at_most = _REACH * source.sample_count / per_unit
                number = self._sheet.number(digits, is_count=unit in SAMPLES, at_most=at_most)
                if unit in SAMPLES:
                    return (start or 0) + round(number)
                seconds = number * SECONDS[unit or "s"]
            return source.sample_for(seconds + (0 if start is None else source.place_s(start)))
        except (ValueError, KeyError, OverflowError) as error:
            raise RecordingError(
                f"the {column} '{text[:40]}' is not a time. Write seconds, or hh:mm:ss."
            ) from error

    def _hz(self, column: str, at_most_hz: float) -> float:
        text = self.text(column)
        try:
            return hertz(self._sheet, text, self._unit(column), at_most_hz)
        except ValueError as error:
            raise RecordingError(f"'{text[:40]}' is not a frequency.") from error

    def _unit(self, column: str) -> str:
        return self._columns[column].unit if column in self._columns else ""

    def _band(self, source: Source, start: int) -> tuple[float, float] | None:
        lowest, highest = source.band_hz(start)
        if self.text("low") or self.text("high"):
            low, high = sorted(self._hz(edge, _REACH * highest) for edge in ("low", "high"))
        elif self.text("center"):
            center, widest = self._hz("center", _REACH * highest), _REACH * (highest - lowest)
            half = abs(self._hz("bandwidth", widest)) / 2 if self.text("bandwidth") else 0
            low, high = center - half, center + half
        else:
            return None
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
        readings |= {source.place_s(_sample_at(time, source)) for time in _dates(text, began)}
    if not readings:
        raise ValueError(text)
    last_s = source.place_s(source.sample_count) + _END_SLACK_S * (column == "end")
    fitting = {source.sample_for(each): each for each in readings if 0 <= each <= last_s}
    if len(fitting) > 1:
        raise RecordingError(f"'{text}' can be read in two ways. Write it as 2024-01-31 23:59:59.")
    if not fitting:
        since = f"starts at {began:%Y-%m-%d %H:%M:%S} UTC" if began else "has no clock time"
        raise RecordingError(f"'{text}' is outside the recording, which {since}.")
    return fitting.popitem()[1]


def _dates(text: str, began: datetime) -> set[datetime]:
    """Every way to read it: day or month first, and a bare time on this day or the next."""
    midnight, times = began.replace(hour=0, minute=0, second=0, microsecond=0), set()
    year_first = bool(re.match(r"\d{4}", text))
    for day_first, days in product((False, not year_first), (0, 1)):
        with suppress(ValueError, OverflowError):
            time = dates.parse(text, default=midnight + timedelta(days), dayfirst=day_first)
            times.add(time.astimezone(UTC))
    return times


def _sample_at(time: datetime, source: Source) -> int:
    """Gaps take time but no samples, so a time in one is that of the first sample after it."""
    timed = [(s.start_time, s.start) for s in source.segments if s.start_time]
    began, start = max((pair for pair in timed if pair[0] <= time), default=timed[0])
    sample = start + round((time - began).total_seconds() * source.sample_rate_hz)
    return min(sample, next((later for _, later in timed if later > start), sample))

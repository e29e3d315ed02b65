"""What the columns of a sheet of labels are, by their headings and what is under them."""

import re
from typing import NamedTuple

from bandwatch.errors import RecordingError
from bandwatch.recordings.spreadsheet import Sheet
from bandwatch.sources.labels import ANOMALY

SECONDS = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "minutes": 60, "mins": 60}
SECONDS |= {"msec": 1e-3, "milliseconds": 1e-3, "usec": 1e-6, "microseconds": 1e-6}
SECONDS |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1)
SAMPLES = {"sample", "samples"}
HERTZ = {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}

# A heading's words, once its unit and words such as "time" and "frequency" are taken out.
_COLUMNS = {
    "start": "start begin from onset",
    "end": "end stop to until finish",
    "duration": "duration length count dur",
    "low": "low lower min lo bottom fmin flow",
    "high": "high upper max hi top fmax fhigh",
    "center": "center centre fc",
    "bandwidth": "bandwidth bw width span",
    "label": "label labels class type tag category classification",
    "comment": "comment comments note notes description remark remarks",
    "file": "file filename recording",
}
_COLUMN_BY_WORD = {word: column for column, words in _COLUMNS.items() for word in words.split()}
_FREQUENCY_WORDS = {"f", "freq", "frequency", *HERTZ}
_FILLERS = {"time", "t", "utc", "in", "edge", "band", "core", "name", "event"}
_VERDICTS = {ANOMALY, "normal"}
_NUMBER_OR_TIME = re.compile(r"[-+]?\d[\d\s.,:/'eETZ+-]*|")


class Column(NamedTuple):
    place: int
    unit: str


def is_header(cells: list[str]) -> bool:
    names = {name for name, _ in map(meaning, cells)}
    return bool(names & {"start", "time"} and names & {"end", "duration"})


def columns_of(sheet: Sheet) -> dict[str, Column]:
    """Each that we know."""
    found: dict[str, list[Column]] = {}
    for place, heading in enumerate(sheet.header):
        name, unit = meaning(heading)
        found.setdefault(name, []).append(Column(place, unit))
    others, centers = found.pop("", []), found.get("center", [])
    if len(centers) > 1 and "low" not in found:
        if len(centers) > 2 or not all(re.search(r"\d", sheet.header[c.place]) for c in centers):
            raise RecordingError("it has several frequencies. Name them low and high, or centre.")
        found["low"], found["high"] = centers[:1], centers[1:]
    columns = {name: first for name, (first, *_) in found.items()}
    columns.setdefault("start", columns.get("time", Column(0, "")))
    # A unit that is written once holds for its fellows.
    for fellows in (("start", "end", "duration"), ("low", "high")):
        named = [name for name in fellows if name in columns]
        unit = next((columns[n].unit for n in named if columns[n].unit and n != "duration"), "")
        columns |= {name: Column(columns[name].place, columns[name].unit or unit) for name in named}
    if label := _label_column(sheet, found.get("label", []), others, found.get("comment", [])):
        columns["label"] = label
    return columns


def _label_column(
    sheet: Sheet, named: list[Column], others: list[Column], comments: list[Column]
) -> Column | None:
    """Without one every row is an anomaly, so no column that might say otherwise is passed over."""

    def values(column: Column) -> set[str]:
        place = column.place
        return {cells[place].casefold() for _, cells in sheet.rows if place < len(cells)}

    candidates = named + others + comments * (not named)
    if telling := next((column for column in candidates if values(column) & _VERDICTS), None):
        return telling
    for column in others:
        heading, held = sheet.header[column.place], values(column) - {""}
        is_flag = re.search("anomal|normal|interfer", heading.lower()) and held
        is_wordy = len(held) > 1 and not all(map(_NUMBER_OR_TIME.fullmatch, held))
        if not named and (is_flag or is_wordy):
            raise RecordingError(
                f"the column '{heading[:40]}' may say which rows are anomalies. Add a column named "
                "label, with anomaly or normal in each row."
            )
    return next(iter(named), None)


def meaning(heading: str) -> tuple[str, str]:
    """Its name, or none, and its unit."""
    words = set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).lower()))
    units = words & {*SECONDS, *HERTZ, *SAMPLES}
    rest = words - units - _FREQUENCY_WORDS - _FILLERS
    name = _COLUMN_BY_WORD.get("".join(rest).removesuffix("time"), "") if len(rest) == 1 else ""
    if words & _FREQUENCY_WORDS:
        name = {"start": "low", "end": "high"}.get(name, name) if rest else "center"
    elif not rest and "time" in words:
        name = "time"
    return name, min(units, default="")

"""What a signal might come from, by a small sheet that the user can edit."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import TARGETS, UNSURE
from bandwatch.recordings.label_columns import HERTZ, Column, meaning
from bandwatch.recordings.own_tables import OwnTable
from bandwatch.recordings.spreadsheet import Sheet

LIKELY_SOURCES = OwnTable("likely-sources")

_MOST_ROWS, _MOST_SUGGESTED = 2_000, 3
_HIGHEST_HZ = 100e9
_RATE_TOLERANCE = 0.02
_LEAST_TEETH, _TOOTH_TOLERANCE = 4, 0.03
_TRIED_SPACINGS, _COMB_SHARE = 4, 0.6  # of its places that have a tooth, and of its lines that are
_LEAST_COMB_HZ = 10e3
_ALSO_CALLED = {
    "ask": "ook",
    "fsk": "2fsk",
    "gfsk": "2fsk",
    "gmsk": "msk",
    "nfm": "fm",
    "wfm": "fm",
}
_TIMINGS = ("steady", "bursts", "comb")
_HEADINGS = {
    "least": r"(least|min\w*).?(band)?width",
    "most": r"(most|max\w*).?(band)?width",
    "modulations": "modulation",
    "timing": "timing",
    "advice": "try|advice|note",
    "name": "name|source",
}


class Clues(NamedTuple):
    """What is known of a signal. None is unknown, and fits no row that asks for it."""

    frequency_hz: float | None
    width_hz: float
    modulation: str | None
    is_steady: bool
    pulse_rate_hz: float | None = None
    comb_spacing_hz: float | None = None


class LikelySource(NamedTuple):
    """What is empty fits any signal."""

    name: str
    band_hz: Band
    widths_hz: Band
    modulations: frozenset[str]  # in lower case
    timings: frozenset[str]
    pulse_rates_hz: tuple[float, ...]
    advice: str

    def fits(self, clues: Clues) -> bool:
        low_hz, high_hz = self.band_hz
        is_in_band = (
            not low_hz if clues.frequency_hz is None else low_hz <= clues.frequency_hz <= high_hz
        )
        is_of_kind = (
            not self.modulations or (clues.modulation or UNSURE).lower() in self.modulations
        )
        is_wide = self.widths_hz[0] <= clues.width_hz <= self.widths_hz[1]
        return is_in_band and is_of_kind and is_wide and self._is_in_time(clues)

    def _is_in_time(self, clues: Clues) -> bool:
        # Clipping gives a remote's bursts a comb too, and a test tone gives FM a close one.
        is_comb = clues.is_steady and (clues.comb_spacing_hz or 0) > _LEAST_COMB_HZ
        seen = {"steady" if clues.is_steady else "bursts", "comb" * is_comb}
        rate_hz = clues.pulse_rate_hz or 0
        return (
            not (self.timings or self.pulse_rates_hz)
            or bool(self.timings & seen)
            or any(abs(rate_hz - hz) < _RATE_TOLERANCE * hz for hz in self.pulse_rates_hz)
        )


class LikelySources(NamedTuple):
    rows: list[LikelySource]
    problems: list[str]  # they go into reports, and so name no folder

    def fitting(self, clues: Clues) -> list[LikelySource]:
        """In the order of the sheet."""
        return [row for row in self.rows if row.fits(clues)][:_MOST_SUGGESTED]


def comb_spacing_hz(own_hz: float, lines_hz: Sequence[float]) -> float | None:
    """If the line nearest `own_hz` is one of several at even steps, among not too many others."""
    lines = np.unique(lines_hz)
    if len(lines) < _LEAST_TEETH:
        return None
    offsets = lines - lines[np.abs(lines - own_hz).argmin()]
    for spacing in np.sort(np.abs(offsets))[1 : 1 + _TRIED_SPACINGS]:
        steps = offsets / spacing
        teeth = np.unique(steps.round()[np.abs(steps - steps.round()) < _TOOTH_TOLERANCE])
        among = ((steps >= teeth[0]) & (steps <= teeth[-1])).sum()
        if len(teeth) >= max(_LEAST_TEETH, _COMB_SHARE * max(np.ptp(teeth) + 1, among)):
            return float(spacing)
    return None


def read_likely_sources(path: Path) -> LikelySources:
    """What cannot be read is left out and named, since no finding depends on it."""
    try:
        sheet = Sheet.read(
            path, lambda cells: {"name", "timing"} <= set(_columns(cells)), _MOST_ROWS
        )
        if sheet is None:
            raise BandwatchError("it needs a header with the columns name and timing.")
    except (BandwatchError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        return LikelySources([], [f"Cannot read {path.name}: {reason}"])
    columns, found = _columns(sheet.header), LikelySources([], [])
    for line, cells in sheet.rows:
        try:
            sheet.check_width(cells)
            found.rows.append(_row(sheet, columns, [*cells, *[""] * len(sheet.header)]))
        except BandwatchError as error:
            found.problems.append(f"Cannot use line {line} of {path.name}: {error}")
    return found


def _columns(header: list[str]) -> dict[str, Column]:
    found = dict[str, Column]()
    for place, heading in enumerate(header):
        edge, unit = meaning(heading)
        named = (name for name, words in _HEADINGS.items() if re.search(words, heading.lower()))
        found.setdefault(next(named, edge), Column(place, unit))
    return found


def _row(sheet: Sheet, columns: dict[str, Column], cells: list[str]) -> LikelySource:
    def text(name: str) -> str:
        return cells[columns[name].place] if name in columns else ""

    def hertz(name: str, otherwise: float) -> float:
        if not text(name):
            return otherwise
        if not (scale := HERTZ.get(columns[name].unit)):
            raise BandwatchError(f"give '{sheet.header[columns[name].place]}' a unit, such as MHz.")
        return number(text(name), _HIGHEST_HZ / scale) * scale

    def between(lower: str, upper: str) -> Band:
        ends = hertz(lower, 0), hertz(upper, math.inf)
        return min(ends), max(ends)

    def number(digits: str, at_most: float) -> float:
        try:
            return sheet.number(digits, at_most=at_most)
        except ValueError:
            raise BandwatchError(f"'{digits[:40]}' is not a number.") from None

    words = re.findall(r"\d+(?:[.,]\d+)?|[^\W\d]+", text("timing").lower())
    if odd := [w for w in words if not w[0].isdigit() and w not in (*_TIMINGS, "hz", "or")]:
        raise BandwatchError(
            f"'{odd[0][:40]}' is not a timing: {', '.join(_TIMINGS)} or a rate in Hz."
        )
    given = re.findall(r"\w+", text("modulations").lower())
    modulations = frozenset(_ALSO_CALLED.get(word, word) for word in given) - {"or"}
    if odd := sorted(modulations - {name.lower() for name in (*TARGETS, UNSURE)}):
        raise BandwatchError(
            f"'{odd[0][:40]}' is not a modulation: {', '.join(TARGETS)} or unsure."
        )
    if not text("name"):
        raise BandwatchError("it has no name.")
    return LikelySource(
        text("name"),
        between("low", "high"),
        between("least", "most"),
        modulations,
        frozenset(words).intersection(_TIMINGS),
        tuple(number(word, math.inf) for word in words if word[0].isdigit()),
        text("advice"),
    )

"""The numbers in a file's name, where a mark may part decimals, thousands or two fields."""

import re
from collections.abc import Iterator

from bandwatch.dsp.bands import Band

_SCALES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_NUMBER = r"(?<!\d)(\d{1,13}(?:[.,_p]\d{1,13}){0,3}(?:e[-+]?\d{1,2})?)"
_FIELD_START, _FIELD_END = r"(?<![^\W_])(?<!\.)", r"(?![^\W_])"
_FREQUENCY = re.compile(rf"{_NUMBER}[ _]?([kmg]?)hz(?![a-z])", re.IGNORECASE)
_RATE = re.compile(rf"{_NUMBER}[ _]?([kmg]?)sps(?![a-z])", re.IGNORECASE)
# rtl_433: a bare M is the frequency and a bare k the rate.
_RTL_433_FREQUENCY = re.compile(rf"{_FIELD_START}{_NUMBER}(M){_FIELD_END}")
_RTL_433_RATE = re.compile(rf"{_FIELD_START}{_NUMBER}(k){_FIELD_END}", re.IGNORECASE)

# What can stand just before a number: a word, date or time that its first digits belong to; a word
# that says what it is; or another value.
_OTHER_FIELD = re.compile(r"([a-z]|\d[-:.])$", re.IGNORECASE)
_LABEL = re.compile(r"(?<![a-z])(freq|rate|f|fc|fs|sr|cf)$", re.IGNORECASE)
_VALUE = re.compile(r"\d([kmg]?(hz|sps)|[km])[_ -]$", re.IGNORECASE)
_POINTED = re.compile(r"\d\.\d+[kmg]", re.IGNORECASE)
_URH = re.compile(r"-[\d_]+[kmg]?hz-[\d_]+[kmg]?sps", re.IGNORECASE)  # its fields part at hyphens

# Where a number has two readings, one outside these is not meant.
_USUAL_FREQUENCIES_HZ, _USUAL_RATES_HZ = (9e3, 100e9), (8e3, 500e6)


def frequencies_hz(name: str) -> list[list[float]]:
    """The readings of each frequency in the name."""
    return _fields(name, _USUAL_FREQUENCIES_HZ, _FREQUENCY, _RTL_433_FREQUENCY)


def rates_hz(name: str) -> list[list[float]]:
    return _fields(name, _USUAL_RATES_HZ, _RATE, _RTL_433_RATE)


def _fields(name: str, usual: Band, *patterns: re.Pattern[str]) -> list[list[float]]:
    """By the first pattern that finds any."""
    for pattern in patterns:
        fields = []
        for match in pattern.finditer(name):
            values = [round(v * _SCALES[match[2].lower()], 6) for v in _readings(match)]
            likely = [value for value in values if usual[0] <= value <= usual[1]] or values
            if readings := sorted(set(likely) - {0}):
                fields.append(readings)
        if fields:
            return fields
    return []


def _readings(match: re.Match[str]) -> Iterator[float]:
    digits, _, exponent = match[1].lower().partition("e")
    name, scale = match.string, 10.0 ** int(exponent or 0)
    *earlier, last = digits.split("_")
    before, is_urh = name[: match.start()], bool(_URH.search(name))
    if _OTHER_FIELD.search(before) and not (is_urh or _LABEL.search(before)):
        earlier = earlier[1:]
    if not match[2] and re.fullmatch(r"[1-9]\d{0,2}(_\d{3})+", "_".join([*earlier, last])):
        yield float("".join([*earlier, last])) * scale
        return
    whole = earlier[-1] if earlier else ""
    if not (match[2] and last.isdigit() and re.fullmatch(r"0|[1-9]\d{0,3}", whole)):
        values = [
            *_marked(last, match[2]),
            *([] if earlier else _with_neighbour(before, last, match[2])),
        ]
        yield from (value * scale for value in values)
        return
    yield float(f"{whole}.{last}") * scale
    # Nobody writes 05 MHz, counts to 433 without leading zeros, or counts between two values.
    is_no_count = len(whole) > 2 and not re.fullmatch(r"20[0-4]\d", whole)
    is_no_count |= len(earlier) == 1 and bool(_VALUE.search(before) or _LABEL.search(before))
    is_plain = last[0] == "0" or (is_no_count and len(last) <= 2 and not _POINTED.search(name))
    if not (is_plain or is_urh):
        yield float(last) * scale


def _marked(digits: str, prefix: str) -> Iterator[float]:
    """Of a number with points, commas or a p."""
    *groups, last = re.split(r"[.,p]", digits)
    marks = re.findall(r"[.,p]", digits)
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}((,\d{3})+|(\.\d{3}){2,})", digits) or (
        prefix.lower() == "k" and re.fullmatch(r"\d\d?\.\d{3}", digits)
    )
    if is_grouped:
        yield float("".join([*groups, last]))
    if len(marks) <= 1:
        yield float(".".join([*groups, last]))
    elif not is_grouped:  # such as a date with points, run into it
        yield from (float(f"{groups[-1]}.{last}"), float(last))


def _with_neighbour(before: str, digits: str, prefix: str) -> Iterator[float]:
    """The readings in which what stands before a number is part of it, or its start is not."""
    if not digits.isdigit():
        if (
            re.fullmatch(r"\d[.p]\d{3}", digits)
            and before[-1:].isalpha()
            and not _LABEL.search(before)
        ):
            yield float(digits[2:])
    elif re.search(r"(^|[_ -])\.$", before):
        yield float(f"0.{digits}")
    elif group := len(digits) == 3 and re.search(
        r"(?<![^\W_])([1-9]\d{0,2}[ '](\d{3}[ '])*)$", before
    ):
        yield float(re.sub(r"\D", "", group[1]) + digits)
    elif whole := prefix and re.search(r"(?<![^\W_])(?<!\d-)([1-9]\d{0,3})-$", before):
        yield float(f"{whole[1]}.{digits}")

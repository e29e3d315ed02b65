from datetime import UTC, datetime

import pytest

from bandwatch.errors import BandwatchError
from bandwatch.units import (
    format_hz,
    format_seconds,
    format_utc,
    parse_hz,
    parse_range_hz,
    rounded_time,
)


@pytest.mark.parametrize(
    ("text", "hz"),
    [
        ("250k", 250e3),
        ("433.92M", 433_920_000),
        ("2.4 MS/s", 2.4e6),
        ("5.8ghz", 5.8e9),
        ("1e6", 1e6),
    ],
)
def test_frequencies_are_read_as_typed(text, hz):
    assert parse_hz(text) == hz


@pytest.mark.parametrize("text", ["", "fast", "1,5M", "nan", "1e999", "5 dB"])
def test_anything_else_is_refused(text):
    with pytest.raises(BandwatchError, match="write it like"):
        parse_hz(text)


def test_quantities_are_shown_with_a_fitting_prefix():
    assert (format_hz(433.92e6), format_hz(-12_500)) == ("433.92 MHz", "-12.5 kHz")
    assert [format_seconds(s) for s in (1e-4, 0.021, 0.9999, 600)] == [
        "100 µs",
        "21 ms",
        "1 s",
        "10.0 min",
    ]


def test_few_digits_never_give_an_exponent():
    assert (format_hz(488.3, digits=2), format_hz(999.7e3, digits=3)) == ("490 Hz", "1 MHz")


def test_a_time_is_rounded_to_its_last_digit():
    time = datetime(2026, 12, 31, 23, 59, 59, 999_800, UTC)
    assert format_utc(time) == "2027-01-01 00:00:00.000 UTC"
    assert format_utc(time.replace(microsecond=123_400)) == "2026-12-31 23:59:59.123 UTC"
    assert rounded_time(time.replace(second=4)) == datetime(2026, 12, 31, 23, 59, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("400", "470 MHz", (400e6, 470e6)),
        ("400k", "470M", (400e3, 470e6)),
        ("400 Hz", "470M", (400, 470e6)),
        ("24e6", "1.7G", (24e6, 1.7e9)),
    ],
)
def test_a_range_may_give_its_prefix_once(low, high, expected):
    assert parse_range_hz(low, high) == expected

import gzip
import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.cli import main
from bandwatch.errors import RecordingError
from bandwatch.recordings.sweeps.log_file import LogHeader
from bandwatch.recordings.sweeps.writer import SweepWriter
from bandwatch.sources.grid import to_db
from bandwatch.sources.labels import Label

LEVELS = np.arange(5 * 12).reshape(5, 12) / 4 - 70


def text_of(order=(0, 1, 2), *, repeats=True, clock="10:00:{:02}"):
    lines = []
    for sweep, levels in enumerate(LEVELS):
        for hop in order:
            values = [*levels[4 * hop : 4 * hop + 4], *levels[4 * hop + 3 :][:repeats]]
            low_hz = (100 + 4 * hop) * 10**6
            head = f"2024-03-14, {clock.format(2 * sweep)}, {low_hz}, {low_hz + 4 * 10**6}"
            lines.append(f"{head}, 1000000.00, 64, " + ", ".join(f"{v:.2f}" for v in values))
    return "\n".join(lines) + "\n"


def opened(tmp_path, content, name="log.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return api.open_recording(tmp_path / name)


def levels_of(log):
    return to_db(log.read_sweeps(0, 10**6)["levels"])


@pytest.mark.parametrize(
    "content",
    [
        text_of(),
        text_of((0, 2, 1), repeats=False, clock="10:00:{:02}.250000"),
        gzip.compress(text_of().encode()),
        "\ufeff" + text_of().replace("\n", "\r\n\r\n"),
        text_of().replace(", ", ";").replace(".", ",").replace("2024-03-14", "14.03.2024"),
        text_of().rstrip(),
        text_of().replace("\n", "\r"),
        re.sub(r"[^,\n]+", r'"\g<0>"', text_of().replace("2024-03-14", "14 Mar 2024")),
    ],
    ids=[
        "rtl_power",
        "hackrf_sweep",
        "gzip",
        "windows",
        "spreadsheet",
        "no last newline",
        "carriage returns",
        "quoted",
    ],
)
def test_logs_as_their_programs_write_them(tmp_path, content):
    log = opened(tmp_path, content)
    np.testing.assert_allclose(levels_of(log), LEVELS, atol=0.006)
    assert (log.band_hz(), log.sample_rate_hz, log.notices) == ((100e6, 112e6), 0.5, [])


@pytest.mark.parametrize("cut", [3, 12, 50, 70])
def test_a_cut_last_line_costs_only_its_sweep(tmp_path, cut):
    log = opened(tmp_path, text_of(repeats=False)[:-cut])
    np.testing.assert_allclose(levels_of(log), LEVELS[:4], atol=0.006)
    assert "not whole: 1 sweep" in log.notices[-1]


def test_a_log_may_begin_part_way_and_hold_other_lines(tmp_path):
    lines = text_of().splitlines(keepends=True)
    log = opened(tmp_path, "".join(["My roof\n", *lines[1:7], "$GPGGA,1,2\n", *lines[7:]]))
    np.testing.assert_allclose(levels_of(log), LEVELS[1:], atol=0.006)
    assert "2 lines" in log.notices[0]


@pytest.mark.parametrize("word", ["-inf", "nan", "-1.#J", "#NAME?"])
def test_a_level_that_is_no_number_is_missing(tmp_path, word):
    log = opened(tmp_path, text_of().replace("-69.75", word))
    assert np.argwhere(np.isnan(levels_of(log))).tolist() == [[0, 1]]
    assert np.isfinite(api.spectrum(log, range(5)).mean_dbfs).all()


def test_sweeps_that_share_a_second_share_it_evenly(tmp_path):
    log = opened(tmp_path, "".join(text_of(clock=f"10:00:0{second}") for second in range(4)))
    assert (log.sample_count, log.sample_rate_hz, len(log.segments)) == (20, pytest.approx(5), 1)


def test_sweeps_that_share_a_minute_share_it_evenly(tmp_path):
    log = opened(tmp_path, "".join(text_of(clock=f"10:0{minute}") for minute in range(4)))
    assert (log.sample_rate_hz, len(log.segments)) == (pytest.approx(1 / 12), 1)


def test_times_out_of_order_are_named(tmp_path):
    assert "goes back after sweep 5" in opened(tmp_path, 2 * text_of()).notices[0]
    with pytest.raises(RecordingError, match="its times run backwards"):
        opened(tmp_path, "\n".join(text_of().splitlines()[::-1]), "reversed.csv")


def test_a_sweep_that_lacks_a_hop_keeps_its_others(tmp_path):
    lines, expected = text_of().splitlines(keepends=True), LEVELS.copy()
    del lines[11], lines[8]
    expected[2:4, 8:] = np.nan
    log = opened(tmp_path, "".join(lines))
    np.testing.assert_allclose(levels_of(log), expected, atol=0.006)
    assert log.notices == ["Hops are missing from 2 sweeps."]


def test_another_range_part_way_is_refused_with_its_line(tmp_path):
    with pytest.raises(RecordingError, match="from line 16 it sweeps other frequencies"):
        opened(tmp_path, text_of() + text_of().replace(", 1", ", 2"))


@pytest.mark.parametrize(
    ("name", "sweeps", "band_hz"),
    [
        ("hackrf-0-6GHz.txt", 1, (0, 6e9)),
        ("24-1024MHz.csv.gz", 19, (24e6, 1024e6)),
        ("fm-band-2h.csv.gz", 720, (90e6, 102.8e6)),
        ("433-444MHz.csv", 338, (433e6, 444e6)),
    ],
)
def test_real_logs(corpus, name, sweeps, band_hz):
    log = api.open_recording(corpus / "sweeps" / name)
    assert (log.sample_count, log.grid.ranges_hz) == (sweeps, [pytest.approx(band_hz, abs=6e3)])


@pytest.mark.parametrize("name", ["day.csv", "day.sweeps"])
def test_the_commands_take_a_log_as_they_do_a_recording(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    demo = api.demo_sweeps(sweep_count=120)
    demo.sweeps["unix_s"] = 1.8e9 + 2 * np.arange(120)
    SweepWriter(tmp_path / name, LogHeader(demo.grid)).add(demo.sweeps)
    api.open_job(name).save_labels(
        [Label(b.start, b.stop, offsets_hz=b.offsets_hz) for b in demo.labels]
    )
    for line in (
        "train -o m",
        "scan -m m --events e.json",
        "spectrum --csv s.csv --start 178",
        "info --json",
    ):
        assert main([*line.split(), name]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["sweeps"] == 120
    stuck = max(json.loads((tmp_path / "e.json").read_text()), key=lambda event: event["score"])
    assert (stuck["start_s"], stuck["duration_s"], stuck["center_hz"]) == (178, 24, 446.1e6)
    assert main(["evaluate", name, "-m", "m", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["recall"] == 1


@given(st.booleans(), st.data())
def test_any_bytes_give_a_log_or_our_own_error(tmp_path, is_ours, data):
    log = opened(tmp_path, text_of())
    content = bytearray(log.file.path.read_bytes() if is_ours else text_of().encode())
    patches = st.sampled_from([b"9", b",", b"\n", b"-", b"e9", b"\0", b"", b"99999"])
    for place, patch in data.draw(
        st.lists(st.tuples(st.integers(0, len(content) - 1), patches), max_size=5)
    ):
        content[place : place + 1] = patch
    with suppress(RecordingError):
        log = opened(tmp_path, bytes(content), "other")
        assert levels_of(log).shape == (log.sample_count, len(log.grid.swept))
        assert 0 < log.duration_s < np.inf


def test_dates_that_a_spreadsheet_made_numbers_of_are_named(tmp_path):
    with pytest.raises(RecordingError, match="dates and times became numbers"):
        opened(tmp_path, "45321,0.4166667,100000000,100040000,10000,1,-10,-11,-12,-13\n" * 2)


def test_what_lies_between_two_ranges_is_not_measured_as_quiet(tmp_path):
    log = opened(tmp_path, text_of((0, 2)))
    with pytest.raises(api.BandwatchError, match="not swept"):
        api.measure_channel(log, range(5), (105e6, 107e6))
    notices = api.measure_channel(log, range(5), (102e6, 107e6)).spectrum.notices
    assert notices == ("3 MHz of it was not swept.",)

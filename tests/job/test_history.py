"""What a watch keeps of its spectrum and scores, and how it is read back."""

import csv
from datetime import UTC, datetime, timedelta, timezone
from itertools import count
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.analysis.clock_ticks import clock_ticks, tick_text
from bandwatch.analysis.waterfall import waterfall
from bandwatch.anomaly import scores
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.cli import main
from bandwatch.dsp.block import decibels
from bandwatch.live.clip_budget import ClipBudget
from bandwatch.sources.archive import ArchiveRows
from bandwatch.sources.archived_spectra import shown_spectra
from bandwatch.sources.grid import to_power
from bandwatch.store.job_file import JobFile, LogEntry
from bandwatch.store.spectra_blocks import StoredArchive
from bandwatch.survey.notes import ByPlace, Place
from tests import week


@pytest.fixture(scope="module")
def survey(long_run):
    return api.reopen(long_run)


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(1, 700), st.sampled_from([1, 8, 64, 5000]))
def test_any_stretch_reads_the_same_at_every_resolution(tmp_path_factory, seed, count, longest):
    rng, job = np.random.default_rng(seed), JobFile(tmp_path_factory.mktemp("job") / "job")
    numbers = rng.integers(5000) + np.cumsum(rng.choice([1, 2, 90], count, p=[0.9, 0.09, 0.01]))
    mean, heard = 10 ** rng.uniform(-9, 0, (count, 1, 4)), rng.integers(1, 17, (count, 1))
    rows = [
        ArchiveRows.one(16, int(n), h, m, 4 * m, m > 1e-3)
        for n, h, m in zip(numbers, heard, mean, strict=True)
    ]
    for part in np.array_split(np.arange(count), rng.integers(1, 6)):
        job.log(LogEntry(spectra=[rows[index] for index in part]))
    first, last = np.sort(rng.integers(count, size=2))
    own = slice(first, last + 1)
    archive = StoredArchive(np.arange(4.0), 1, 1, 16, job.path)
    read = ArchiveRows.join(
        list(archive.read(range(16 * numbers[first], 16 * numbers[last] + 16), 16 * longest))
    )
    assert read.heard.sum() == heard[own].sum()
    total_db = decibels(read.heard @ to_power(read.mean))
    assert total_db == pytest.approx(decibels(heard[own, 0] @ mean[own, 0]), abs=0.2)
    assert read.peak.max(axis=0) / 100 == pytest.approx(decibels(4 * mean[own, 0].max(0)), abs=0.5)


def test_a_burst_of_1_ms_shows_when_all_of_it_fills_one_row(survey):
    spectra = shown_spectra(survey.scan.source, api.Resolution())
    for row_samples in (1 << 36, 1 << 27, 1 << 19):
        event = next(e for e in survey.events[200:] if e.reason is Reason.BURST)
        rows = waterfall(spectra, event.start // row_samples * row_samples, row_samples, 1)
        assert decibels(rows.peak[0, week.bin_of(event.center_hz)]) == pytest.approx(-35, abs=0.4)
        assert decibels(rows.mean[0, 10]) == pytest.approx(week.FLOOR_DBFS, abs=0.3)


def test_a_long_run_is_held_condensed_and_its_frames_can_still_be_read(long_run, survey):
    scan, job = survey.scan, api.open_job(long_run)
    assert scan.is_condensed
    assert len(scan.frames) < 10_000
    assert [(lapse.cause, lapse.duration_s) for lapse in scan.lapses] == [("outage", 72)]
    assert [event.reason for event in scan.events].count(Reason.CARRIER) == 2
    frames = job.frames(range(10**9, 10**9 + 99 * week.FRAME), 1000)
    assert (frames["stop"] - frames["start"]).tolist() == [week.FRAME] * 100
    assert frames["score"].std() == pytest.approx(2, abs=0.5)
    assert scan.frame_at(10**9) == frames[["start", "stop"]][0].item()
    assert (long_run / "job.bandwatch").stat().st_size < 110e6 / 12
    with pytest.raises(api.BandwatchError, match="no events under its threshold"):
        scan.at(1)


def test_an_emitter_of_a_long_run_can_be_called_normal(survey):
    emitter = next(e for e in survey.emitters if abs(e.clearest.center_hz - week.NIGHT_HZ) < 1e3)
    assert api.add_emitter(survey.scan, emitter.events).gone == emitter.events


def test_trends_and_times_of_day(survey):
    scan, band_hz = survey.scan, (week.NIGHT_HZ - 4e3, week.NIGHT_HZ + 4e3)
    trends = api.trends(scan.source, scan.samples, band_hz, UTC)
    assert trends.floor_dbfs_hz == pytest.approx(-70 - decibels(1.5 * 2.4e6 / 1024), abs=0.2)
    is_night = trends.times_s > week.BEGAN.timestamp() + 3610
    assert trends.band_peak_dbfs[is_night].max() == pytest.approx(-35, abs=0.4)
    assert trends.band_peak_dbfs[~is_night][:-5].max() < -50
    night, steady = np.searchsorted(trends.channels_hz, [week.NIGHT_HZ, week.INTRUDER_HZ]) - 1
    assert trends.occupancy[:, steady].tolist() == [1, 1]
    # A burst every 221 frames, half of them here, each filling one frame.
    assert trends.occupancy[:, night] == pytest.approx([0, 1 / 442], abs=4e-4)
    events = [event for event in survey.events if abs(event.center_hz - week.NIGHT_HZ) < 1e3]
    rates, _ = api.Activity(scan, timezone(timedelta(hours=5))).of(events)
    assert np.isnan(np.delete(rates, [5, 6])).all()
    assert rates[5:7] == pytest.approx([0, 298], abs=30)


def test_spectrum_counts_a_runs_time_by_the_clock(long_run, tmp_path):
    def night_dbfs(*options):
        assert main(["spectrum", str(long_run), "--csv", str(tmp_path / "s.csv"), *options]) == 0
        with (tmp_path / "s.csv").open() as file:
            return float(list(csv.DictReader(file))[week.bin_of(week.NIGHT_HZ)]["max_dbfs"])

    assert night_dbfs("--duration", "3599") < -50
    assert night_dbfs("--start", "3640", "--duration", "60") > -38


def test_a_spectrum_of_an_outage_is_refused(long_run, capsys):
    assert main(["spectrum", str(long_run), "--start", "3610", "--duration", "10"]) != 0
    assert "was observed then" in capsys.readouterr().err


def test_the_report_of_a_long_run_has_its_history(survey, tmp_path):
    api.report([survey], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "The noise floor, and the level from" in page
    assert "Grey time" not in page


def test_a_running_watch_holds_a_bounded_number_of_rows(monkeypatch):
    monkeypatch.setattr(scores, "MOST_WATCH_ROWS", 256)
    growing = scores.GrowingScores()
    for first in range(0, 100_000, 100):
        frames = np.zeros(100, scores.FRAME_FIELDS)
        frames["start"] = 8 * np.arange(first, first + 100)
        frames["stop"], frames["score"] = frames["start"] + 8, frames["start"] == 4000
        growing.add(scores.FrameScores(frames))
        growing.condense()
    held = growing.frames
    assert len(held) < 400
    assert (held["stop"] - held["start"]).sum() == 800_000
    assert (held["score"][0], held["stop"][-128] - held["start"][-128]) == (1, 8)


def event_at(start, length, center_hz=1e6, width_hz=1e4):
    band_hz = center_hz - width_hz / 2, center_hz + width_hz / 2
    return Event(start, start, start + length, band_hz, -30, 20, 9, Reason.BURST, start, 1e6)


@pytest.mark.parametrize("length", [3, 10**8])
def test_finding_a_verdict_looks_at_few_of_10_000(length, monkeypatch):
    events, noted, looks = (
        [event_at(2 * n * length, length) for n in range(10_000)],
        ByPlace(),
        count(),
    )
    for event in events:
        noted.add(Place.of(event), event.number)
    holds = Place.holds
    monkeypatch.setattr(Place, "holds", lambda *given: (next(looks), holds(*given))[1])
    assert all(noted.at(event) == event.number for event in events)
    assert next(looks) < 10 * len(events)


@pytest.mark.parametrize("hop_hz", [0, 1e5], ids=["chatty", "hopping"])
def test_one_source_leaves_room_for_the_clips_of_a_rare_one(hop_hz):
    notices = []
    budget = ClipBudget(2000, 1e3, notices.append)
    kept = sum(budget.grants(event_at(n, 1, 1e6 + n * hop_hz), 10) for n in range(5000))
    assert 20 <= kept <= 101
    assert all(budget.grants(event_at(0, 1, 3e5, 1e5), 24) for _ in range(4))
    assert len(notices) == 1


def test_ticks_fall_on_round_local_times_across_a_change_of_the_clocks():
    zone = ZoneInfo("Europe/Berlin")
    first_s = datetime(2026, 3, 28, 11, tzinfo=zone).timestamp()
    step_s, ticks_s = clock_ticks(first_s, first_s + 2 * 86_400, 5, zone)
    texts = [tick_text(datetime.fromtimestamp(s, zone), step_s) for s in ticks_s]
    assert texts == ["12:00", "Sun 29", "12:00", "Mon 30", "12:00"]

"""Learning sweeps, and what then counts as an event."""

from itertools import pairwise

import numpy as np
import pytest

from bandwatch import api
from bandwatch.anomaly.detectors import detector_for
from bandwatch.anomaly.scores import FrameScores
from bandwatch.sources.grid import Grid, to_counts
from bandwatch.sources.stored_spectra import MemorySpectra, timed

GRID = Grid(400e6, 10e3, 10e3, tuple(pairwise(range(0, 2001, 200))))
DAY = 144  # sweeps, ten minutes apart


def levels_db(count, seed):
    """Four steady signals, and a stretch of 3 MHz whose noise is 6 dB higher by day."""
    levels = np.random.default_rng(seed).normal(-80, 0.5, (count, 2000))
    for first, stop, height_db in [
        (100, 102, 30),
        (520, 560, 20),
        (905, 906, 25),
        (1333, 1336, 15),
    ]:
        levels[:, first:stop] += height_db
    levels[:, 1550:1850] += 3 + 3 * np.sin(2 * np.pi * np.arange(count) / DAY)[:, None]
    return levels


def log_of(levels, times_s=None):
    sweeps = np.zeros(len(levels), GRID.record)
    sweeps["levels"] = to_counts(levels)
    rate_hz, segments = timed(
        600.0 * np.arange(len(levels)) if times_s is None else times_s, GRID, None
    )
    return MemorySpectra(
        name="log", sample_rate_hz=rate_hz, segments=segments, grid=GRID, sweeps=sweeps
    )


@pytest.fixture(scope="module")
def model():
    return api.train([log_of(levels_db(2 * DAY, 0))])


def outline(events):
    return [(e.reason, e.start, e.stop, *((hz - 400e6) / 10e3 for hz in e.band_hz)) for e in events]


def test_the_daily_cycle_is_normal(model):
    assert api.scan(log_of(levels_db(3 * DAY, 1)), model).events == []


@pytest.mark.parametrize(
    ("bins", "change_db", "reason"),
    [
        ((700, 701), 6, "new carrier"),
        ((1700, 1702), 8, "new carrier"),
        ((250, 330), 3, "new steady signal"),
        ((1090, 1310), 30, "new steady signal"),
        ((950, 1290), 4, "raised noise floor"),
        ((520, 560), 8, "signal stronger"),
        ((905, 906), 10, "signal stronger"),
        ((520, 560), -20, "signal vanished"),
        ((905, 906), -25, "signal vanished"),
        ((200, 400), 4, "level step in one hop"),
        ((400, 600), -6, "level step in one hop"),
    ],
)
def test_a_change_is_one_event_in_its_own_place(model, bins, change_db, reason):
    levels = levels_db(60, 2)
    levels[20:32, slice(*bins)] += change_db
    (event,) = api.scan(log_of(levels), model).events
    assert outline([event]) == [(reason, 20, 32, *(pytest.approx(each, abs=1) for each in bins))]
    assert event.above_normal_db == pytest.approx(change_db, abs=1.5)


@pytest.mark.parametrize(
    ("bins", "reason"), [((0, 2000), "gain change or AGC"), ((600, 800), "level step in one hop")]
)
def test_a_condition_hides_no_signal(model, bins, reason):
    levels = levels_db(60, 3)
    levels[20:, slice(*bins)] += 6
    levels[30:35, 700] += 6
    assert outline(api.scan(log_of(levels), model).events) == [
        (reason, 20, 60, *bins),
        ("new carrier", 30, 35, 700, 701),
    ]


def test_a_carrier_on_a_wide_intruder_is_its_own_event(model):
    levels = levels_db(60, 4)
    levels[10:50, 650:750] += 10
    levels[20:30, 680] += 15
    assert outline(api.scan(log_of(levels), model).events) == [
        ("new steady signal", 10, 50, 650, 750),
        ("new carrier", 20, 30, 680, 681),
    ]


def test_times_are_the_logs_own_and_no_event_crosses_a_gap(model):
    levels, times_s = levels_db(60, 5), np.r_[0:30, 100:130] * 2.0
    levels[25:40, 700] += 20
    scan = api.scan(log_of(levels, times_s), model)
    assert [(scan.start_s(e), e.duration_s) for e in scan.events] == [(50, 10), (200, 20)]
    assert scan.coverage.missed_s == {"unknown": 140}


def test_sweeps_taken_one_by_one_score_as_a_whole_log_does(model):
    levels = levels_db(40, 6)
    levels[10:30, 250:330] += 2
    log, detector = log_of(levels), detector_for(model)
    pieces = FrameScores.join([detector.watch(log, [(n, n + 1)])[0] for n in range(40)])
    whole = api.scan(log, model).scores
    assert pieces.frames["score"] == pytest.approx(whole.frames["score"], abs=1e-3)
    assert [d.band_hz for d in pieces.detections] == [d.band_hz for d in whole.detections]


def test_what_is_added_to_normal_goes_and_the_rest_stays(model, tmp_path):
    levels = levels_db(60, 7)
    levels[20:40, 700:705] += 20
    api.save_model(api.add_to_normal(model, [log_of(levels)]).model, tmp_path / "m")
    levels = levels_db(60, 8)
    levels[5:15, 700:705] += 20
    levels[30:40, 300] += 8
    events = api.scan(log_of(levels), api.load_model(tmp_path / "m")).events
    assert outline(events) == [("new carrier", 30, 40, 300, 301)]


def test_a_proposal_gives_the_time_of_an_event_that_follows_a_gap(model):
    levels, times_s = levels_db(60, 7), 600.0 * np.arange(60)
    levels[20:40, 700:705] += 20
    times_s[10:] += 50_000
    proposal = api.add_to_normal(model, [log_of(levels, times_s)])
    assert " at 62000.000 s" in proposal.describe(proposal.changes[0], proposal.gone[0])


def test_a_strong_signal_that_was_added_is_heard_when_it_grows(model):
    levels = levels_db(60, 7)
    levels[20:40, 700:702] += 35
    revised = api.add_to_normal(model, [log_of(levels)]).model
    levels[20:40, 700:702] += 6
    assert [event[1:] for event in outline(api.scan(log_of(levels), revised).events)] == [
        (20, 40, 700, 702)
    ]


def test_the_products_of_a_signal_that_overloads_its_hop_are_no_emitters(model):
    levels = levels_db(60, 12)
    levels[20:, [620, 660, 700, 760, 1100]] = -30, -25, 1, -35, -50
    log = log_of(levels)
    log.sweeps["clipped"][20:, 3] = 0.3
    assert [event[::3] for event in outline(api.scan(log, model).events)] == [
        ("receiver clipping", 0),
        ("new carrier", 700),
        ("new carrier", 1100),
    ]


def test_fifty_sweeps_are_needed():
    with pytest.raises(api.BandwatchError, match="50 normal sweeps or more, and there are 49"):
        api.train([log_of(levels_db(49, 0))])


def test_noise_around_one_of_the_sites_carriers_is_measured_without_it(model):
    levels = levels_db(60, 9)
    levels[20:40, 50:100] += 10
    levels[20:40, 102:180] += 10
    (event,) = api.scan(log_of(levels), model).events
    assert outline([event]) == [("new steady signal", 20, 40, 50, 180)]
    assert event.peak_dbfs == pytest.approx(-70, abs=1.5)


@pytest.mark.parametrize("fault", ["a hop is missing", "frozen"])
def test_a_log_that_has_failed_is_not_observed_and_the_rest_is_still_heard(model, fault):
    levels = levels_db(60, 10)
    levels[20:, 700] += 20
    if fault == "frozen":
        levels[30:] = levels[29]
    else:
        levels[30:, 1800:] = np.nan
    scan = api.scan(log_of(levels), model)
    assert scan.coverage.missed_s == {"dead": 30 * 600}
    assert outline(scan.events) == [("new carrier", 20, 30 if fault == "frozen" else 60, 700, 701)]


def test_a_wide_signal_does_not_swallow_a_carrier_near_it(model):
    levels = levels_db(60, 11)
    levels[10:50, 700:702] += 8
    levels[20:30, 660:692] += 3
    assert outline(api.scan(log_of(levels), model).events) == [
        ("new carrier", 10, 50, 700, 702),
        ("new steady signal", 20, 30, 660, 692),
    ]


def test_noise_is_one_event_across_a_signal_that_hides_part_of_it(model):
    levels = levels_db(60, 12)
    levels[20:40, np.r_[430:520, 560:650]] += 6
    assert [e[1:] for e in outline(api.scan(log_of(levels), model).events)] == [(20, 40, 430, 650)]

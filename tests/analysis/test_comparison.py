"""Known changes between two recordings, and none where there are none."""

import csv
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from bandwatch import api
from bandwatch.cli import main
from tests import week
from tests.signals import noise, source_of, tone, write_sigmf

COUNT, RATE_HZ, CENTER_HZ = 1 << 20, 250e3, 433.92e6


def site(seed, tones=(), bursts=(), noise_dbfs=-40, count=COUNT):
    """Two steady signals, and traffic whose load and level differ from one seed to the next."""
    rng, samples = np.random.default_rng(seed), noise(count, noise_dbfs, seed)
    for offset_hz, dbfs in ((-100e3, -30), (20e3, -35), *tones):
        samples += tone(count, offset_hz / RATE_HZ, 10 ** (dbfs / 20))
    for offset_hz, number in ((-60e3, rng.integers(8, 30)), (105e3, rng.integers(3)), *bursts):
        for at in rng.integers(count - 4000, size=number):
            level = 10 ** (rng.normal(-25, 3) / 20)
            samples[at : at + 4000] += tone(4000, offset_hz / RATE_HZ, level) * np.hanning(4000)
    return samples


def outline(comparison):
    return [
        (c.change, round((c.center_hz - CENTER_HZ) / 1e3), round(c.change_db))
        for c in comparison.changes
    ]


def compared(before, after):
    return api.compare(source_of(before), source_of(after))


@pytest.mark.parametrize("seed", range(4))
def test_an_unchanged_bursty_site_lists_nothing(seed):
    assert compared(site(seed), site(seed + 10, count=COUNT >> seed)).changes == []


def test_each_kind_is_listed_with_its_true_levels(tmp_path, capsys):
    write_sigmf(tmp_path / "a", site(0, [(-30e3, -20), (50e3, -40), (70e3, -20)]))
    write_sigmf(tmp_path / "b", site(1, [(-10.1e3, -45), (50e3, -34), (70e3, -32)]))
    paths = [str(tmp_path / name) for name in ("a.sigmf-meta", "b.sigmf-meta", "c.csv", "r.html")]
    assert main(["compare", *paths[:2], "--csv", paths[2], "--report", paths[3]]) == 0
    with (tmp_path / "c.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["change"] for row in rows] == ["gone", "new", "stronger", "weaker"]
    read = np.array(
        [[row[n] for n in ("center_hz", "before_db", "after_db")] for row in rows], float
    )
    floor_db = -40 + 10 * np.log10(3 / 1024)
    assert read[:, 0] - CENTER_HZ == pytest.approx([-30e3, -10.1e3, 50e3, 70e3], abs=150)
    expected_db = np.array([(-20, floor_db), (floor_db, -45), (-40, -34), (-20, -32)])
    assert read[:, 1:] == pytest.approx(expected_db, abs=0.5)
    page = unescape((tmp_path / "r.html").read_text())
    assert "The signal at 433.8900 MHz has gone, the signal at 433.9900 MHz is still there" in page
    assert "observed for 4.19 s before and 4.19 s after" in capsys.readouterr().out


def test_a_signal_as_weak_as_it_claims_to_see_is_seen():
    weakest_dbfs = compared(site(0), site(1)).least_db
    after = site(1, [(40e3, weakest_dbfs + 1.5)])
    assert [change[:2] for change in outline(compared(site(0), after))] == [("new", 40)]


@pytest.mark.parametrize(("number", "is_listed"), [(25, True), (2, False)])
def test_bursts_that_have_gone_are_listed_or_left_undecided(number, is_listed):
    comparison = compared(site(0, bursts=[(40e3, number)]), site(1))
    gone = [
        c for c in (*comparison.changes, *comparison.undecided) if abs(c.center_hz - 433.96e6) < 500
    ]
    assert [(c.change, c in comparison.changes) for c in gone] == [("gone", is_listed)]
    assert "too few times" in comparison.verdict or is_listed


def keyed(on_share, period=COUNT // 20, dbfs=-25):
    return tone(COUNT, 40e3 / RATE_HZ, 10 ** (dbfs / 20)) * (
        np.arange(COUNT) % period < on_share * period
    )


@pytest.mark.parametrize("rest", [keyed(0.15), keyed(1 / 3, COUNT)])
def test_a_carrier_that_now_comes_and_goes_has_not_gone(rest):
    comparison = compared(site(0) + keyed(1), site(1) + rest)
    assert [change[:2] for change in outline(comparison)] == [("weaker", 40)]
    assert "is still there, but now comes and goes" in comparison.verdict


@pytest.mark.parametrize("on_share", [0.4, 0.7])
def test_a_carrier_that_came_once_and_stayed_long_is_new(on_share):
    after = site(1) + keyed(on_share, COUNT)
    assert [change[:2] for change in outline(compared(site(0), after))] == [("new", 40)]


@pytest.mark.parametrize("on_share", [0.4, 0.7])
def test_a_jammer_that_is_on_for_part_of_the_time_is_a_higher_floor(on_share):
    jammer = noise(COUNT, -30, 5) * (np.arange(COUNT) < on_share * COUNT)
    (change,) = compared(site(0), site(1) + jammer).changes
    assert (change.what, change.change_db) == ("noise floor", pytest.approx(10.4, abs=1))


def test_a_hopper_that_never_repeats_a_channel_is_one_new_signal():
    after, dwell = site(1), 4000
    for at, offset_hz in zip(range(0, COUNT - dwell, 24_000), np.arange(30e3, 95e3, 1.4e3)):  # noqa: B905
        after[at : at + dwell] += tone(dwell, offset_hz / RATE_HZ, 0.1) * np.hanning(dwell)
    assert [change[:2] for change in outline(compared(site(0), after))] == [("new", 60)]


def test_a_rise_of_everything_is_never_an_all_clear():
    assert compared(site(0), 4 * site(1)).verdict.startswith("Everything is 12 dB higher")
    sides = [source_of(samples) for samples in (site(0), 4 * site(1))]
    for source in sides:
        source.segments = [replace(source.segments[0], gain_db=30)]
    assert "the background noise rose by 12 dB" in api.compare(*sides).verdict


def test_the_sentence_gives_a_change_without_the_gain():
    sides = [source_of(s) for s in (site(0, [(40e3, -20)]), 10**0.5 * site(1, [(40e3, -30)]))]
    for source, gain_db in zip(sides, (20, 30), strict=True):
        source.segments = [replace(source.segments[0], gain_db=gain_db)]
    assert "is still there but 10 dB weaker" in api.compare(*sides).verdict


def test_a_strong_tone_through_two_different_filters_is_unchanged():
    before = noise(COUNT, -60) + tone(COUNT, 30.1 / 250, 0.5)
    after = noise(COUNT, -60 + 10 * np.log10(1.4), 1) + tone(COUNT, 30.1 / 350, 0.5)
    assert api.compare(source_of(before), source_of(after, 350e3)).changes == []


def test_a_change_of_gain_is_told_and_allowed_for():
    comparison = compared(site(0), 2 * site(1, [(40e3, -40)]))
    assert [change[:2] for change in outline(comparison)] == [("new", 40)]
    assert "as if the gain differs" in comparison.notices[0]
    sides = [source_of(samples) for samples in (site(0), site(1) / 3)]
    for source, gain_db in zip(sides, (30, 20), strict=True):
        source.segments = [replace(source.segments[0], gain_db=gain_db)]
    comparison = api.compare(*sides)
    assert comparison.changes == []
    assert "30 dB before and 20 dB after" in comparison.notices[0]


def test_a_higher_floor_is_a_change_and_what_it_covers_has_not_gone():
    comparison = compared(site(0, [(40e3, -62)]), site(1, [(40e3, -62)], noise_dbfs=-28))
    assert outline(comparison) == [("stronger", 0, 12)]
    assert comparison.verdict.startswith("The background noise rose by 12 dB")


def test_a_signal_that_only_drifted_has_not_gone():
    comparison = compared(site(0, [(40e3, -30)]), site(1, [(42e3, -30)]))
    assert comparison.changes == []
    assert "drifted" in comparison.notices[0]


def test_another_tuning_and_rate_are_told_and_their_overlap_is_compared():
    before = noise(COUNT) + tone(COUNT, 30 / 250, 0.03)
    after = noise(COUNT, -40 + 10 * np.log10(3), 1) + tone(COUNT, -70 / 750, 0.03)
    after += tone(COUNT, -150 / 750, 0.01) + tone(COUNT, 200 / 750, 0.1)
    comparison = api.compare(source_of(before), source_of(after, 750e3, CENTER_HZ + 100e3))
    assert [change[:2] for change in outline(comparison)] == [("new", -50)]
    assert comparison.changes[0].after_db == pytest.approx(-40, abs=0.3)
    assert [notice[:14] for notice in comparison.notices[:2]] == [
        "The tuning dif",
        "The RBW differ",
    ]
    with pytest.raises(api.BandwatchError, match="no band in common"):
        api.compare(source_of(before), source_of(after, center_hz=868e6))


def test_two_stretches_of_a_run(long_run):
    comparison = api.compare(api.stretch(long_run, 0, 3500), api.stretch(long_run, 3700))
    assert [(c.change, round(c.center_hz, -4)) for c in comparison.changes] == [
        ("new", week.NIGHT_HZ)
    ]


def test_what_came_for_two_hours_of_one_night_has_gone():
    def night(seed, on):
        levels_db = np.random.default_rng(seed).normal(-80, 0.7, (2880, 300))
        levels_db[on, 100:104] += 20
        return api.MemorySpectra.of(levels_db, 4e8 + 1e4 * np.arange(300), 10.0 * np.arange(2880))

    (change,) = api.compare(night(0, slice(900, 1620)), night(1, slice(0))).changes
    assert (change.change, change.bandwidth_hz) == ("gone", 40e3)


def test_two_halves_of_a_real_bursty_site_list_nothing(corpus):
    paths, known = sorted((corpus / "site-433").glob("*.cu8")), api.Overrides(RATE_HZ, CENTER_HZ)
    captures = [api.open_recording(path, known).read(0, 1 << 23) for path in paths]
    assert compared(np.concatenate(captures[:52]), np.concatenate(captures[52:])).changes == []


def test_a_faint_carrier_does_not_hide_a_keyed_signal_beside_it():
    count, before = 3 * COUNT, noise(3 * COUNT, -34, 1)
    is_on = (np.arange(count) % 125_000 < 62_500) & (np.arange(count) > COUNT)
    after = noise(count, -34, 2) + tone(count, 0.2, 0.316) * is_on + tone(count, 0.224, 0.0018)
    keyed, carrier = compared(before, after).changes
    assert (keyed.center_hz, carrier.center_hz) == pytest.approx((433.97e6, 433.976e6), abs=300)
    assert (keyed.after_db, carrier.after_db) == pytest.approx((-10, -53.5), abs=1.5)

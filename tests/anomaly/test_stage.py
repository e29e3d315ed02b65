"""The event stage on its own, from detections that are written down."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.anomaly.caveats import reduced_sensitivity
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.emitters import period_s
from bandwatch.anomaly.events.event import Reason
from bandwatch.anomaly.events.stage import EventStage, events_of
from bandwatch.anomaly.scores import FRAME_FIELDS, FrameScores
from tests.signals import FRAME

THRESHOLD = 5


def frames(count, **columns):
    table = np.zeros(count, FRAME_FIELDS)
    table["start"] = np.arange(count) * FRAME
    table["stop"] = table["start"] + FRAME
    for name, values in columns.items():
        table[name] = values
    return table


def carrier(frame, hz=100.02e6, above_db=30):
    band = hz - 1e3, hz + 1e3
    span = frame * FRAME, (frame + 1) * FRAME
    return Detection(*span, band, band, band, True, above_db - 50, above_db, 12, hz, above_db - 50)


def during(count, *spells):
    """Each spell is a first frame, the one after its last, and a value."""
    values = np.zeros(count)
    for first, last, value in spells:
        values[first:last] = value
    return values


def outline(events):
    return [(e.reason, e.start // FRAME, e.stop // FRAME) for e in events]


def test_gain_blips_long_after_leave_jammers_as_they_were(quiet_model):
    gain = during(2400, (2200, 2203, 6), (2300, 2303, 6))
    level = gain + during(2400, (10, 15, 6), (50, 55, 6))
    events = events_of(quiet_model, FrameScores(frames(2400, level_db=level, gain_db=gain)), 5)
    jammers = [(Reason.FLOOR, 10, 15), (Reason.FLOOR, 50, 55)]
    assert outline(events) == [*jammers, (Reason.GAIN, 2200, 2303)]


def test_without_steady_signals_a_rise_is_not_put_down_to_gain(quiet_model):
    table = frames(60, level_db=during(60, (0, 60, -10), (20, 40, -3)), gain_db=np.nan)
    events = events_of(quiet_model, FrameScores(table), THRESHOLD)
    assert outline(events) == [(Reason.GAIN, 0, 60), (Reason.LEVEL, 20, 40)]


def test_a_jammer_that_creeps_up_is_found_once_it_passes_the_drift(quiet_model):
    table = frames(1000, level_db=np.linspace(0, 10, 1000))
    assert outline(events_of(quiet_model, FrameScores(table), 5)) == [(Reason.FLOOR, 250, 1000)]


def test_no_event_runs_across_a_gap(quiet_model):
    table = frames(30, follows_gap=during(30, (10, 11, 1)), bad_samples=during(30, (20, 21, FRAME)))
    scores = FrameScores(table, [carrier(frame) for frame in range(30) if frame != 20])
    spans = [span for _, *span in outline(events_of(quiet_model, scores, THRESHOLD))]
    assert spans == [[0, 10], [10, 20], [21, 30]]


def test_a_strong_burst_on_a_faint_carrier_is_an_event_of_its_own(quiet_model):
    found = [carrier(frame, above_db=40 if frame == 20 else 6) for frame in range(40)]
    events = events_of(quiet_model, FrameScores(frames(40), found), THRESHOLD)
    assert [event.above_normal_db for event in events] == [6, 40]


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0, 0, -6, 6]), st.booleans(), st.integers(0, 3)), max_size=80
    )
)
def test_pieces_give_the_same_events_and_a_closed_one_never_comes_again(quiet_model, script):
    levels = [level for level, _, _ in script]
    table = frames(len(script), level_db=levels, gain_db=[a * b for a, b, _ in script])
    scores = FrameScores(
        table, [carrier(i, 100e6 + 9e3 * n) for i, (*_, n) in enumerate(script) if n]
    )
    stage, closed = EventStage(quiet_model, THRESHOLD), []
    for start in table["start"]:
        closed += stage.add(scores.within(range(start, start + 1)))
        numbers = [event.number for event in closed + stage.open_events()]
        assert len(set(numbers)) == len(numbers)
    assert set(closed + stage.open_events()) == set(events_of(quiet_model, scores, THRESHOLD))


def test_the_stage_holds_nothing_of_what_is_over(quiet_model):
    level = np.tile([0, 0, 0, 0, 8], 2000)
    found = [replace(carrier(i), steady=False) for i in range(1, 10_000, 5)]
    stage = EventStage(quiet_model, THRESHOLD)
    assert len(stage.add(FrameScores(frames(10_000, level_db=level), found))) >= 3998
    assert len(stage.open_events()) <= 2


@pytest.mark.parametrize(
    ("starts_s", "expected_s"),
    [
        ([24.185, 24.227, 36.579], None),
        ([0, 1, 2.7, 3.1, 7.3, 7.9, 11], None),
        ([0, 60.2, 119.9, 180.1], 60),
        ([0, 5, 10, 20, 25, 30, 45], 5),
    ],
)
def test_a_period_is_given_only_where_the_times_support_one(starts_s, expected_s):
    assert period_s(starts_s) == (expected_s and pytest.approx(expected_s, rel=0.01))


def test_the_worst_clipping_of_a_long_run_is_told_however_brief(quiet_model):
    table = frames(20_000, clipped_share=during(20_000, (0, 900, 0.002), (501, 502, 0.4)))
    events = events_of(quiet_model, FrameScores(table), THRESHOLD)
    (caveat,) = reduced_sensitivity(events, lambda event: "then")
    assert "a signal 10 dB under the strongest" in caveat


def test_a_wide_signal_that_traffic_cut_in_two_as_it_began_is_one_event(quiet_model):
    def wide(frame, low_hz, high_hz):
        band = 100e6 + low_hz, 100e6 + high_hz
        return replace(carrier(frame), band_hz=band, entry_hz=band, exit_hz=band, peak_hz=None)

    found = [wide(2, -90e3, -50e3), wide(2, -45e3, 90e3), *(wide(i, -90e3, 90e3) for i in (3, 4))]
    (event,) = events_of(quiet_model, FrameScores(frames(10), found), THRESHOLD)
    assert (event.start, event.bandwidth_hz) == (2 * FRAME, 180e3)


def test_a_period_is_read_within_each_recording_and_not_between_them():
    assert period_s([0.2, 0.7, 1.2], [0.37, 0.87, 1.37]) == pytest.approx(0.5)


@pytest.mark.parametrize(("hz", "stop"), [(100.02e6, 9), (100.05e6, 3)])
def test_what_passes_for_traffic_can_continue_an_event_and_never_raises_one(quiet_model, hz, stop):
    familiar = [replace(carrier(i, hz), score=0, is_familiar=True) for i in range(3, 9)]
    scores = FrameScores(frames(30), [carrier(1), carrier(2), *familiar])
    assert outline(events_of(quiet_model, scores, THRESHOLD)) == [(Reason.CARRIER, 1, stop)]


def test_a_wrong_gain_is_one_spell_through_long_clipping(quiet_model):
    table = frames(600, level_db=9, gain_db=9, clipped_share=during(600, (100, 500, 0.3)))
    events = events_of(quiet_model, FrameScores(table), THRESHOLD)
    assert outline(events) == [(Reason.GAIN, 0, 600), (Reason.CLIPPING, 100, 500)]

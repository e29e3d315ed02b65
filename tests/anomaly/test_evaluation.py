from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bandwatch import api
from bandwatch.anomaly.evaluation import Roc
from bandwatch.anomaly.events.event import Reason
from bandwatch.errors import BandwatchError
from bandwatch.sources.labels import Label
from tests.signals import FRAME, quiet_band, source_of, tone


@pytest.fixture(scope="module")
def scan(demo_model):
    return api.scan(api.demo_site(seconds=15), demo_model)


def relabelled(scan, labels):
    return replace(scan, source=replace(scan.source, labels=labels))


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=40))
def test_auc_agrees_with_scikit_learn_even_with_ties(pairs):
    scores, truth = map(np.array, zip(*pairs, (4, True), (4, False), strict=True))
    assert Roc.of(scores.astype(float), truth).auc == pytest.approx(roc_auc_score(truth, scores))


def test_points_on_the_curve():
    roc = Roc.of(np.array([1.0, 2, 3, 4, 5, 6]), np.array([0, 0, 1, 0, 1, 0], bool))
    assert (roc.point(3), roc.point(4.5), roc.point(9)) == ((0.5, 1), (0.25, 0.5), (0, 0))
    assert (roc.detection_at(0.2), roc.detection_at(0.25)) == (0, 0.5)


def test_the_demo_sites_interference_is_found(scan):
    found = api.evaluate([scan])
    low, high = found.intervals["score"]
    assert low < 0.98 < found.rocs["score"].auc <= high
    assert (found.recall, found.label_count, found.notices) == (1, 5, [])


def test_an_event_with_no_label_is_false_and_a_label_with_no_event_is_missed(scan):
    before = api.evaluate([scan])
    after = api.evaluate([relabelled(scan, [*scan.source.labels[1:], Label(0, 1000)])])
    assert (after.recall, after.false_event_count) == (0.8, before.false_event_count + 1)


@pytest.mark.parametrize(
    ("labels", "cause"), [([], "nothing is labelled"), ([Label(0, 1 << 40)], "every frame")]
)
def test_one_class_is_refused(scan, labels, cause):
    with pytest.raises(BandwatchError, match=cause):
        api.evaluate([relabelled(scan, labels)])


def test_a_session_that_was_trained_on_is_pointed_out(scan, demo_model):
    normal = api.scan(api.demo_site(interference=False), demo_model)
    assert "also trained on Demo site, normal session" in api.evaluate([scan, normal]).notices[0]


@pytest.mark.parametrize("reason", [Reason.GAIN, Reason.CLIPPING, Reason.LEVEL, Reason.FLOOR])
def test_an_event_over_everything_finds_no_label(scan, reason):
    everything = {
        "start": 0,
        "stop": scan.source.sample_count,
        "band_hz": scan.model.tuning.band_hz,
    }
    bare = relabelled(scan, [replace(label, offsets_hz=None) for label in scan.source.labels])
    found = api.evaluate(
        [replace(bare, events=[replace(scan.events[0], reason=reason, **everything)])]
    )
    assert (found.recall, found.false_event_count) == (0, not reason.is_condition)


def test_an_event_must_fit_its_labels_band(scan):
    wide = [replace(event, band_hz=scan.model.tuning.band_hz) for event in scan.events]
    assert api.evaluate([replace(scan, events=wide)]).recall == 0.4  # the sweep and the jammer


def test_pieces_and_sessions_are_counted(scan):
    twice = replace(scan, events=[event for event in scan.events for _ in range(2)])
    figures = api.evaluate([scan, twice, replace(scan, events=[])]).as_dict()
    each = [(one["recall"], one["events_per_label"]) for one in figures["sessions"]]
    assert (each, figures["events_per_label"]) == ([(1, 1), (1, 2), (0, None)], 1.5)


def test_an_auc_that_only_a_step_of_gain_earned_is_called_that(quiet_model):
    samples = quiet_band(40 * FRAME, seed=3)
    samples[10 * FRAME : 20 * FRAME] *= 2
    source = source_of(samples, center_hz=100e6)
    source.labels = [Label(10 * FRAME, 20 * FRAME, "anomaly")]
    evaluation = api.evaluate([api.scan(source, quiet_model)])
    assert evaluation.recall == 0
    assert "may measure only that" in evaluation.notices[0]


def test_a_small_event_in_the_corner_of_a_large_label_does_not_find_it(quiet_model):
    samples = quiet_band(40 * FRAME, seed=3)
    samples[5 * FRAME : 10 * FRAME] += tone(5 * FRAME, -0.2, 0.1)
    source = source_of(samples, center_hz=100e6)
    source.labels = [Label(2 * FRAME, 35 * FRAME, "anomaly", (-55e3, 60e3))]
    assert api.evaluate([api.scan(source, quiet_model)]).recall == 0


def test_a_label_that_was_entered_twice_counts_once(scan):
    labels = [*scan.source.labels[:1] * 5, Label(0, 1000)]
    assert api.evaluate([relabelled(scan, labels)]).recall == 0.5

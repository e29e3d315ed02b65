import os

import numpy as np
import pytest
import safetensors.numpy
import torch

from bandwatch import api
from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.methods.paper import networks as paper
from bandwatch.anomaly.model_file import model_hash, to_bytes
from bandwatch.anomaly.training.calibration import Tail, outliers
from bandwatch.anomaly.training.trial import Trial
from bandwatch.errors import ModelError
from bandwatch.sources.labels import Label
from tests.signals import FRAME, quiet_band, source_of, tone


def test_too_short_a_session_says_how_much_is_needed():
    with pytest.raises(ModelError, match=r"29 frames, and 30 are needed.* 1.98 s"):
        api.train([source_of(quiet_band(30 * FRAME - 1))])


def test_thirty_frames_give_a_model_that_finds_a_burst_and_little_else():
    model = api.train([source_of(quiet_band(30 * FRAME))])
    samples = quiet_band(300 * FRAME, seed=1)
    samples[100_000:110_000] += tone(10_000, -0.2, 0.02)
    (event,) = api.scan(source_of(samples), model).events
    assert event.start == pytest.approx(100_000, abs=300)


@pytest.mark.parametrize(("frames", "expected"), [(120, 4 * FRAME), (119, 2 * FRAME), (30, FRAME)])
def test_at_a_higher_rate_frames_are_shortened_before_a_session_is_refused(brief, frames, expected):
    model = api.train([source_of(quiet_band(frames * FRAME), 2.4e6)])
    assert model.tuning.geometry.frame_samples == expected
    samples = quiet_band(20 * FRAME, seed=1) + tone(20 * FRAME, -0.2, 0.03)
    (event,) = api.scan(source_of(samples, 2.4e6), model).events
    assert event.peak_hz == pytest.approx(433.92e6 - 480e3, abs=1e3)


def test_silence_cannot_be_trained_on():
    with pytest.raises(ModelError, match="0 frames free of silence"):
        api.train([source_of(np.zeros(100 * FRAME, "c8"))])


def test_a_session_at_two_tunings_is_refused():
    sources = [
        source_of(quiet_band(count * FRAME), center_hz=hz) for count, hz in ((100, 1e8), (5, 2e8))
    ]
    with pytest.raises(ModelError, match="Train a model for each"):
        api.train(sources)


def test_labelled_anomalies_and_what_is_outside_the_span_are_left_out(brief):
    source = source_of(quiet_band(130 * FRAME))
    source.labels = [Label(20 * FRAME - 1, 25 * FRAME, "ANOMALY"), Label(0, 90 * FRAME, "wifi")]
    model = api.train([source], span=(10 * FRAME - 5, 130 * FRAME))
    assert model.profile.provenance.frame_count == 114
    assert "6 frames labelled as anomalies" in model.notices[0]


def test_a_seed_gives_the_same_model_from_several_files(brief):
    sources = [source_of(quiet_band(50 * FRAME + 7, seed)) for seed in (0, 1)]
    first, again, other = (model_hash(api.train(sources, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_a_real_valued_source_is_trained_and_scanned_one_sided(brief):
    model = api.train([source_of(quiet_band(100 * FRAME).real, center_hz=None)])
    samples = quiet_band(10 * FRAME, seed=1) + tone(10 * FRAME, 0.3, 0.05)
    (event,) = api.scan(source_of(samples.real, center_hz=None), model).events
    assert event.center_hz == pytest.approx(75e3, abs=1000)
    assert event.peak_dbfs == pytest.approx(-26, abs=1)


@pytest.mark.parametrize("method", ["paper-conv", "paper-dense"])
def test_the_papers_methods_rank_frames_by_noise_attention(brief, tmp_path, method):
    api.save_model(api.train([source_of(quiet_band(100 * FRAME))], method=method), tmp_path / "m")
    frames = api.scan(
        source_of(quiet_band(20 * FRAME, seed=1)), api.load_model(tmp_path / "m")
    ).frames
    assert np.all(np.diff(frames["score"][np.argsort(frames["noise_attention"])]) >= 0)
    assert np.ptp(frames["score"]) > 0


def test_the_papers_networks_have_its_sizes():
    def sizes(part, kinds):
        return [
            layer.weight.shape[isinstance(layer, torch.nn.ConvTranspose2d)]
            for layer in part
            if isinstance(layer, kinds)
        ]

    conv, dense = paper.convolutional(), paper.dense()
    assert sizes(conv.encoder, torch.nn.Conv2d | torch.nn.Linear) == [2, 4, 8, 4096, 2 * 75]
    assert sizes(conv.decoder, torch.nn.ConvTranspose2d) == [8, 4, 2, 1]
    assert sizes(dense.encoder, torch.nn.Linear) == [1024, 256, 64, 2 * 8]
    assert sizes(dense.decoder, torch.nn.Linear) == [64, 256, 1024, 64 * 64]


def test_a_score_is_the_log_of_a_false_alarm_rate():
    rng = np.random.default_rng(0)
    scores = Tail.fit(rng.exponential(size=4000)).score(rng.exponential(size=2_000_000))
    for score in (0.3, 1, 2, 4):  # and errs toward fewer, since real tails are heavier
        assert 0.97 * score < -np.log10(np.mean(scores > score)) < 1.2 * score


def test_high_scores_do_not_tie():
    assert np.all(np.diff(Tail.fit(np.arange(50.0)).score(np.logspace(2, 9))) > 0)


def test_a_few_accidents_do_not_set_the_threshold():
    cues = np.random.default_rng(0).gumbel(size=(150, 2))
    cues[[3, 50, 51], 1] = 60
    assert np.flatnonzero(outliers(cues)).tolist() == [3, 50, 51]


def test_the_threshold_follows_the_false_events_asked_for(demo_model):
    assert demo_model.threshold_for(0.2) == pytest.approx(demo_model.threshold + 1)


@pytest.mark.parametrize(
    ("scores", "claim"),
    [
        ((), "at most 180 false events an hour (none when tested on 60 s of normal signal)"),
        ((6, 4), "at most 280 false events an hour (1 when tested on 60 s of normal signal)"),
        (
            (9, 6, 6, 5),
            "about 240 false events an hour, and at most 550 "
            "(4 when tested on 60 s of normal signal)",
        ),
    ],
)
def test_the_claim_is_the_poisson_bound_of_what_was_counted(scores, claim):
    assert Trial(60, scores).claim(5) == claim


def test_the_advice_is_the_listening_that_would_show_the_aim():
    assert "Adding 88.9 min of quiet" in Trial(60, ()).advice(5, 2)
    assert Trial(5400, ()).advice(5, 2) == ""


def test_a_burst_over_several_held_out_frames_is_one_false_event(brief):
    samples = quiet_band(100 * FRAME)
    samples[10 * FRAME : 14 * FRAME] += tone(4 * FRAME, -0.2, 0.1)
    model = api.train([source_of(samples)])
    assert model.profile.trial.count(model.threshold) == 1


def test_a_model_comes_back_whole(demo_model, tmp_path):
    api.save_model(demo_model, tmp_path / "m")
    assert to_bytes(api.load_model(tmp_path / "m")) == to_bytes(demo_model)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: good[:-9], "damaged"),
        (lambda good: b"\x80\x04pickle", "not a Bandwatch model"),
        (lambda good: safetensors.numpy.save({"w": np.zeros(3)}), "not a Bandwatch model"),
        (lambda good: good.replace(b'version\\":3', b'version\\":9'), "later Bandwatch"),
        (lambda good: good.replace(b'fft_size\\":1024', b'fft_size\\":9024'), "damaged"),
        (lambda good: good.replace(b"judge.bias", b"judge.xxxx"), "damaged"),
    ],
)
def test_a_damaged_or_foreign_model_is_refused(demo_model, tmp_path, spoil, cause):
    (tmp_path / "m").write_bytes(spoil(to_bytes(demo_model)))
    with pytest.raises(ModelError, match=cause):
        Detector(api.load_model(tmp_path / "m"))


def test_an_oversized_model_is_refused_unread(tmp_path):
    (tmp_path / "m").touch()
    os.truncate(tmp_path / "m", 1 << 33)
    with pytest.raises(ModelError, match="limit of 256 MB"):
        api.load_model(tmp_path / "m")

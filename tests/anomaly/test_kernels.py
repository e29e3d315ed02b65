"""The detector's compiled loops, beside the same sums written plainly."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from bandwatch.anomaly.features.frames import frame_spans, read_frame, read_frames, to_columns
from bandwatch.anomaly.features.pulses import WIDTHS, pulse_box, pulse_readings_db
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.site_vae.network import LATENT
from bandwatch.anomaly.methods.site_vae.trainable import TrainableVae
from bandwatch.anomaly.methods.site_vae.trained import TrainedVae
from tests.signals import FRAME, quiet_band, source_of


def cells(frames, seed=0):
    return np.random.default_rng(seed).gamma(4, 1 / 4, (frames, 128, 128)).astype(np.float32)


@pytest.fixture
def weights():
    rng, untrained = np.random.default_rng(0), TrainableVae.untrained().weights()
    return {name: rng.normal(0, 0.1, each.shape).astype("f4") for name, each in untrained.items()}


def test_the_vae_scores_as_it_was_trained(weights):
    log_power, trainable = np.log(cells(3)), TrainableVae(weights)
    with torch.no_grad():
        expected = trainable.decode(trainable.encode(log_power, 0.5)[..., :LATENT])
    for ours, torchs in zip(TrainedVae(weights).judge(log_power, 0.5), expected, strict=True):
        assert torchs.std() > 0.1
        np.testing.assert_allclose(ours, torchs, atol=1e-3)


def test_weights_of_another_shape_never_reach_a_kernel(weights):
    weights["reduce.weight"] = weights["reduce.weight"][:, :8]
    with pytest.raises(ValueError, match="not the weights"):
        TrainedVae(weights)


@pytest.mark.parametrize("bins", [128, 256, 512, 1024])
def test_a_column_is_the_mean_of_its_bins(bins):
    power = np.random.default_rng(0).random((3, bins), np.float32)
    np.testing.assert_allclose(to_columns(power), power.reshape(3, 128, -1).mean(axis=2), 1e-5)


def test_a_pulse_is_read_against_the_higher_of_its_flanks():
    (frame,) = batch = cells(1)
    frame[40, 60:70] += 30
    even, expected = frame / frame.mean(axis=0), []
    for width, around in zip(WIDTHS, (even.clip(max=20).mean(axis=1)[:, None], 0.5), strict=True):
        boxes = ndimage.uniform_filter1d(even, width, axis=1, mode="mirror")
        padded = np.pad(boxes, ((6, 6), (0, 0)))
        before, after = (sum(padded[i : i + 128] for i in at) for at in (range(5), range(8, 13)))
        expected.append((boxes / (around + np.maximum(before, after) / 10 + 1e-3)).max(axis=0))
    (readings_db,) = pulse_readings_db(batch)
    np.testing.assert_allclose(readings_db, 10 * np.log10(np.concatenate(expected)), atol=1e-3)
    assert pulse_box(frame, 65)[0] == slice(39, 42)


def test_frames_read_together_are_those_read_alone():
    samples = quiet_band(40 * FRAME + 1000)
    samples[3 * FRAME : 3 * FRAME + 5000] = 0
    source = source_of(samples)
    tuning = Tuning.of(source, source.segments[0])
    spans = list(frame_spans(source, tuning, range(len(samples))))
    for span, frame in zip(spans, read_frames(source, spans, tuning.geometry), strict=True):
        alone = read_frame(source, span, tuning.geometry)
        np.testing.assert_array_equal(frame.power, alone.power)
        assert (frame.start, frame.stop, frame.bad_samples) == (*span, alone.bad_samples)

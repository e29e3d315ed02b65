"""Training learns, repeats with its seed, and its weights survive a file."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from bandwatch.errors import ModelError
from bandwatch.glimpse import examples
from bandwatch.glimpse.features import describe_bands, mirrored
from bandwatch.glimpse.naming import examples as naming_examples
from bandwatch.glimpse.naming.network import Namer
from bandwatch.glimpse.network import Episode, Network
from bandwatch.glimpse.training import episode_loss, train_namer, train_policy, train_value_encoder
from bandwatch.glimpse.weights import SHIPPED_WEIGHTS, load_network, save_network
from bandwatch.glimpse.window import SearchWindow
from bandwatch.simulate import waveforms as w


@pytest.fixture(scope="module")
def simulated():
    return examples.simulate(np.random.default_rng(0), 40)


def trained(simulated, band_steps):
    torch.manual_seed(0)
    network = Network()
    train_value_encoder(network.value_encoder, simulated, band_steps)
    train_policy(network, simulated, 3)
    return network


def test_a_target_that_is_present_has_a_band_labelled_as_it(simulated):
    labelled = simulated.classes[..., :-1].max(axis=1) > 0.5
    assert not (labelled & (simulated.present == 0)).any()
    assert labelled[simulated.present == 1].mean() > 0.85


def test_the_value_encoder_learns_its_examples(simulated):
    encoder = trained(simulated, 60).value_encoder
    bands, patches, classes = (
        torch.from_numpy(array).flatten(0, 1).float()
        for array in (simulated.band_features, simulated.patch_features, simulated.classes)
    )
    named = encoder.classes(encoder(bands, patches, torch.ones(len(bands), 2))).argmax(1)
    signals = classes[:, :-1].amax(1) > 0.9
    assert (named == classes.argmax(1))[signals].float().mean() > 0.8


def test_the_namer_learns_its_examples():
    made = naming_examples.simulate(SHIPPED_WEIGHTS, np.random.default_rng(0), 20)
    torch.manual_seed(0)
    train_namer(namer := Namer(), made, 40)
    chances = namer(torch.from_numpy(made.features).float(), torch.from_numpy(made.beliefs))
    assert (chances.mean(0).argmax(1).numpy() == made.classes).mean() > 0.9


def test_mirrored_features_are_those_of_the_conjugate_signal():
    rng = np.random.default_rng(1)
    x = w.shift(rng, w.psk(rng, 25_600, 0.05, 2), 0.2) + w.noise(rng, 25_600)
    x += w.shift(rng, w.psk(rng, 25_600, 0.01, 2), 0.235) / 2  # so that the band is lopsided

    def features(samples, first_bin):
        window = SearchWindow(samples, 1.0)
        window.bands[0] = [first_bin, first_bin + 2_048]
        band = describe_bands(window.power, 0.0, np.array([[*window.bands[0], 9]], np.float32))
        return band, np.array([[window.look(0, plane).features for plane in (False, True)]])

    plain, reverse = features(x, 17_000), features(x.conj(), 25_600 - 17_000 - 2_048)
    for before, after, expected in zip(plain, mirrored(*plain), reverse, strict=True):
        assert np.abs(after - expected).mean() < 0.15 * np.abs(before - expected).mean()


def test_reinforce_favours_the_glimpse_that_led_to_a_right_decision():
    scores = torch.zeros(2, 2, 4, requires_grad=True)
    bands, logits = torch.tensor([[0, 0], [1, 1]]), torch.tensor([[3.0, 3], [-3, -3]])
    episode = Episode(bands, bands < 0, logits, torch.full((2, 2), 0.5), scores, logits)
    episode_loss(episode, present=torch.ones(2), extra_reward=torch.zeros(2)).backward()
    assert (scores.grad[0, :, 0] < 0).all()
    assert (scores.grad[1, :, 2] > 0).all()


def test_a_seed_gives_the_same_weights_and_a_file_keeps_them(simulated, tmp_path):
    path = tmp_path / "agent.safetensors"
    save_network(trained(simulated, 3), path, {"seed": 0})
    again = trained(simulated, 3).state_dict()
    torch.testing.assert_close(load_network(Network(), path).state_dict(), again, rtol=0, atol=0)


def test_weights_that_cannot_be_used_say_why(tmp_path):
    path = tmp_path / "agent.safetensors"
    path.write_bytes(b"not weights")
    with pytest.raises(ModelError, match="Cannot read"):
        load_network(Network(), path)
    save_file({}, path, {"bandwatch.glimpse": json.dumps({"version": 99})})
    with pytest.raises(ModelError, match="version 99"):
        load_network(Network(), path)

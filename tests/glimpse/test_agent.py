"""The shipped agent, on signals whose modulation, carrier and symbol rate are known."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bandwatch.dsp.reblock import reblock
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import NONE_OF_THESE, WINDOW_SAMPLES, window
from bandwatch.glimpse.agent import Agent
from bandwatch.recordings import open_recording
from bandwatch.simulate import targets
from bandwatch.simulate import waveforms as w

RATE_HZ, CARRIER_HZ, BAUD = 2.4e6, 412_345.0, 97_000.0
MAKERS = {
    "BPSK": lambda rng, n, baud: w.psk(rng, n, baud, 2),
    "QPSK": lambda rng, n, baud: w.psk(rng, n, baud, 4),
    "2FSK": lambda rng, n, baud: w.fsk(rng, n, baud, 2, 0.8),
    "4FSK": lambda rng, n, baud: w.fsk(rng, n, baud, 4, 0.8),
    "8PSK": lambda rng, n, baud: w.psk(rng, n, baud, 8),
    "MSK": lambda rng, n, baud: w.fsk(rng, n, baud, 2, 0.5),
    "OOK": lambda rng, n, baud: w.linear(rng, n, baud, np.array([0.0, 1.0])),
    "AM": lambda rng, n, baud: w.unit(1 + 0.5 * w.band_noise(rng, n, baud).real),
    "FM": lambda rng, n, baud: w.from_cycles(
        np.cumsum(w.band_noise(rng, n, baud / 3).real) * baud / 3
    ),
    "OFDM": lambda rng, n, baud: w.ofdm(rng, n, baud / 26),
    "chirp": lambda rng, n, baud: w.sweep(n, baud, 3_000),
    "CW": lambda rng, n, baud: np.ones(n, np.complex64),
    "noise": lambda rng, n, baud: w.band_noise(rng, n, baud),
    "nothing": lambda rng, n, baud: np.zeros(n, np.complex64),
}


@pytest.fixture(scope="module")
def agent():
    return Agent()


def received(name, n=WINDOW_SAMPLES, baud=BAUD):
    """The signal with 15 dB of energy a symbol over the noise density."""
    rng = np.random.default_rng(4)
    x = w.shift(rng, MAKERS[name](rng, n, baud / RATE_HZ), CARRIER_HZ / RATE_HZ)
    return x * (32 * baud / RATE_HZ) ** 0.5 + w.noise(rng, n)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("target", targets.PAPER_MODULATIONS)
def test_a_target_is_found_with_its_carrier_and_symbol_rate(agent, target, real):
    x = received(target)
    search = agent.search(x.real if real else x, RATE_HZ, target)
    assert search.detected
    assert search.frequency_hz == pytest.approx(CARRIER_HZ, abs=100 if target == "BPSK" else 10e3)
    assert search.symbol_rate_hz == pytest.approx(BAUD, rel=0.005)


@pytest.mark.parametrize("target", ["MSK", "OOK", "AM", "CW", "FM", "OFDM", "chirp", "noise"])
def test_the_other_targets_are_found_and_told_from_bpsk(agent, target):
    search = agent.search(received(target), RATE_HZ, target.lower())
    assert (search.detected, search.frequency_hz) == (True, pytest.approx(CARRIER_HZ, abs=20e3))
    assert not agent.search(received("BPSK"), RATE_HZ, target).detected


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "BPSK"])
def test_a_look_alike_is_not_bpsk(agent, name):
    search = agent.search(received(name), RATE_HZ, "BPSK")
    assert not search.detected
    assert search.symbol_rate_hz is None


def test_bpsk_is_found_among_others(agent):
    scenes = list(targets.scenes("III", 60, 11, "BPSK", 0))
    searches = agent.scan((scene.samples for scene in scenes), RATE_HZ, "BPSK")
    right = [s.detected == scene.holds("BPSK") for s, scene in zip(searches, scenes, strict=True)]
    assert sum(right) >= 58


def test_a_drifting_burst_is_found(agent):
    time = np.linspace(0, 1, WINDOW_SAMPLES)
    x = np.where(time > 0.6, received("BPSK") * w.from_cycles(30 * time**2), received("nothing"))
    assert agent.search(x, RATE_HZ, "BPSK").detected


def test_only_the_five_reported_patches_are_computed(agent, monkeypatch):
    computed, correlate = [], window.correlate
    monkeypatch.setattr(window, "correlate", lambda s, p: computed.append(p) or correlate(s, p))
    search = agent.search(received("BPSK"), RATE_HZ, "BPSK")
    assert [patch.conjugate for patch in computed] == [g.conjugate for g in search.glimpses]
    assert len(computed) == 5
    assert 0 < search.plane_share < 5 / 64
    assert search.glimpses[-1].probability == search.probability


def test_glimpses_box_the_features_that_were_used(agent):
    def covers(glimpse, f_hz, alpha_hz):
        (left, right), (bottom, top) = glimpse.frequency_hz, glimpse.alpha_hz
        return left < f_hz < right and bottom < alpha_hz < top

    glimpses = agent.search(received("BPSK"), RATE_HZ, "BPSK").glimpses
    assert any(covers(g, 0, 2 * CARRIER_HZ) for g in glimpses if g.conjugate)
    assert any(covers(g, CARRIER_HZ, BAUD) for g in glimpses if not g.conjugate)


def test_a_search_repeats_exactly_and_ignores_level(agent):
    x = received("BPSK")
    first = agent.search(x, RATE_HZ, "BPSK")
    assert agent.search(x, RATE_HZ, "bpsk") == first
    assert agent.search(x * np.float32(2.0**-70), RATE_HZ, "BPSK") == first


@pytest.mark.parametrize("tail", [1, 5_000])
def test_a_scan_covers_every_sample_whatever_the_blocks(agent, tail):
    x = np.concatenate([received("QPSK"), received("BPSK"), received("BPSK")[:tail]])
    searches = list(agent.scan(reblock([x], 7_777), RATE_HZ, "BPSK"))
    assert [(s.start_sample, s.sample_count, s.detected) for s in searches] == [
        (0, 25_600, False),
        (25_600, 25_600, True),
        (51_200, tail, True),
    ]
    assert searches == list(agent.scan([x], RATE_HZ, "BPSK"))


@pytest.mark.parametrize("value", [0, np.nan])
def test_silence_holds_nothing(agent, value):
    x = np.full(4_096, value, np.complex64)
    search = agent.search(x, RATE_HZ, "BPSK")
    assert (search.probability, search.frequency_hz, search.glimpses) == (0, None, ())
    assert agent.identify(x, RATE_HZ).modulation == NONE_OF_THESE


def test_the_shortest_window_works_and_a_shorter_one_says_so(agent):
    assert agent.search(received("BPSK", 2_048), RATE_HZ, "BPSK").detected
    for count in (0, 2_047):
        with pytest.raises(BandwatchError, match="2,048 samples or more"):
            agent.search(received("BPSK")[:count], RATE_HZ, "BPSK")
        with pytest.raises(BandwatchError, match="2,048 samples or more"):
            agent.identify(received("BPSK")[:count], RATE_HZ)


def test_an_unknown_target_lists_the_known_ones(agent):
    with pytest.raises(BandwatchError, match="BPSK, QPSK, 2FSK, 4FSK"):
        agent.search(received("BPSK"), RATE_HZ, "LoRa")


def test_the_result_types_do_not_load_torch():
    check = "import sys, bandwatch.glimpse; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.skipif("BANDWATCH_CORPUS" not in os.environ, reason="BANDWATCH_CORPUS is not set")
def test_a_real_satellite_is_found_with_its_symbol_rate(agent):
    recording = open_recording(Path(os.environ["BANDWATCH_CORPUS"]) / "formats/delfic3.wav")
    x = recording.read(0, recording.sample_count)
    search = agent.search(x, recording.sample_rate_hz, "BPSK")
    assert search.detected
    assert search.symbol_rate_hz == pytest.approx(1_200, rel=0.01)


@pytest.mark.parametrize("snr_db", [14, 20, 30])
def test_strong_square_pulses_are_found_among_their_own_sidelobes(snr_db):
    rng = np.random.default_rng(snr_db)
    symbols = rng.choice([-1, 1], 427).repeat(60)[:WINDOW_SAMPLES] * 10 ** (snr_db / 20)
    samples = symbols * w.from_cycles(0.165 * np.arange(WINDOW_SAMPLES)) + w.noise(
        rng, WINDOW_SAMPLES
    )
    search = Agent().search(samples.astype("c8"), RATE_HZ, "BPSK")
    assert search.detected
    assert search.frequency_hz == pytest.approx(0.165 * RATE_HZ, abs=2e3)

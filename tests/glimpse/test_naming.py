"""Naming signals whose modulation, carrier and symbol rate are known, with no hint."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.cli import main
from bandwatch.glimpse import NONE_OF_THESE, TARGETS, UNSURE
from bandwatch.glimpse.naming.identify import verdict
from bandwatch.simulate import waveforms as w
from tests.signals import source_of

RATE_HZ, TUNED_HZ, OFFSET_HZ, COUNT = 250e3, 433.92e6, 41e3, 120_000
TIME_S = np.arange(COUNT) / RATE_HZ


def keyed(rng):
    """A remote's word of 24 bits, in pulses of 400 or 1,200 µs, with 12 ms between repeats."""
    word = np.concatenate([[1, bit, bit, 0] for bit in rng.integers(2, size=24)] + [[0] * 30])
    return np.resize(np.repeat(word, 100), COUNT).astype(np.complex64)


def dmr(rng):
    """Slots of 27.5 ms in every 60, with tones 1,296 Hz apart."""
    baud = 4_800 / RATE_HZ
    symbols = 2.0 * rng.integers(4, size=w.symbol_count(COUNT, baud)) - 3
    tones_hz = 648 * w.shaped(rng, COUNT, baud, symbols, 0.2).real
    return w.from_cycles(np.cumsum(tones_hz, dtype=float) / RATE_HZ) * (TIME_S % 0.06 < 0.0275)


def voice(rng):
    return w.band_noise(rng, COUNT, 5e3 / RATE_HZ).real


# Each one's maker, its symbol rate, and words of its evidence.
SENT = {
    "CW": (lambda rng: w.from_cycles(20 * TIME_S**2), None, "a carrier"),
    "OOK": (keyed, 2_500, "a carrier that is on"),
    "AM": (lambda rng: 1 + 0.5 * np.cos(2 * np.pi * 1e3 * TIME_S), None, "moves by 35%"),
    "FM": (lambda rng: w.from_cycles(np.cumsum(voice(rng)) * 2e3 / RATE_HZ), None, "steady"),
    "2FSK": (lambda rng: w.fsk(rng, COUNT, 2e3 / RATE_HZ, 2, 20), 2e3, "two tones, about"),
    "4FSK": (dmr, 4_800, "4.8 kHz, the symbol rate; four tones"),
    "MSK": (lambda rng: w.fsk(rng, COUNT, 9_600 / RATE_HZ, 2, 0.5, 0.5), 9_600, "two lines"),
    "BPSK": (lambda rng: w.psk(rng, COUNT, 9_600 / RATE_HZ, 2), 9_600, "twice the carrier"),
    "QPSK": (lambda rng: w.psk(rng, COUNT, 18e3 / RATE_HZ, 4), 18e3, "fourth power"),
    "OFDM": (lambda rng: w.ofdm(rng, COUNT, 1e3 / RATE_HZ), 800, "subcarriers 1 kHz apart"),
    "chirp": (lambda rng: w.sweep(COUNT, 60e3 / RATE_HZ, 2_000), None, "moves across 59 kHz"),
    "noise": (lambda rng: w.band_noise(rng, COUNT, 0.1), None, "no symbol clock"),
}


def on_air(name, offset_hz=OFFSET_HZ, level=0.1, seed=0):
    rng = np.random.default_rng(seed)
    return level * w.shift(rng, SENT[name][0](rng).astype(np.complex64), offset_hz / RATE_HZ)


def received(x):
    """With noise 20 dB under the usual level, and a dongle's spike at the centre."""
    heard = x + 0.01 * w.noise(np.random.default_rng(1), len(x)) + 0.01
    return source_of(heard.astype(np.complex64), RATE_HZ, TUNED_HZ)


@pytest.mark.parametrize("name", TARGETS)
def test_each_modulation_is_named_with_its_place_rate_and_evidence(name):
    _, baud, words = SENT[name]
    found = api.identify(received(on_air(name)))
    assert (found.modulation, found.search.target, len(found.search.glimpses)) == (name, name, 5)
    assert found.frequency_hz == pytest.approx(TUNED_HZ + OFFSET_HZ, abs=found.bandwidth_hz / 10)
    assert found.symbol_rate_hz == (baud and pytest.approx(baud, rel=0.02))
    assert words in found.account


def test_a_frame_that_is_sent_over_and_over_is_not_taken_for_the_symbol_rate():
    rng, baud = np.random.default_rng(3), 4_800 / RATE_HZ
    symbols = np.resize(2.0 * rng.integers(4, size=144) - 3, w.symbol_count(COUNT, baud))
    tones_hz = 648 * w.shaped(rng, COUNT, baud, symbols, 0.2).real
    x = w.from_cycles(np.cumsum(tones_hz + OFFSET_HZ, dtype=float) / RATE_HZ)
    assert api.identify(received(0.1 * x)).symbol_rate_hz == pytest.approx(4_800, rel=0.01)


def test_the_signal_at_a_frequency_is_named_beside_a_stronger_one():
    source = received(on_air("FM", -30e3, 0.5) + on_air("4FSK", 20e3, 0.05))
    assert api.identify(source).modulation == "FM"
    assert api.identify(source, at_hz=TUNED_HZ + 21e3).modulation == "4FSK"
    assert api.identify(source, None, (TUNED_HZ + 14e3, TUNED_HZ + 26e3)).modulation == "4FSK"
    assert api.identify(source, at_hz=TUNED_HZ + 90e3).modulation == "noise"


def test_a_brief_burst_is_found_anywhere_in_a_long_recording():
    x = np.zeros(5_000_000, np.complex64)
    x[4_700_000:][:6_000] = on_air("2FSK")[:6_000]
    assert api.identify(received(x)).modulation == "2FSK"


def test_a_remote_that_clips_the_receiver_is_still_on_off_keying():
    x = on_air("OOK", level=8) + 0.05 * w.noise(np.random.default_rng(2), COUNT)
    clipped = np.clip(x.astype(np.complex64).view(np.float32), -1, 1).view(np.complex64)
    found = api.identify(source_of(clipped, RATE_HZ, TUNED_HZ))
    assert (found.modulation, "the receiver clipped" in found.account) == ("OOK", True)
    assert found.frequency_hz == pytest.approx(TUNED_HZ + OFFSET_HZ, abs=2e3)


def test_a_receivers_own_spike_is_no_signal_but_a_carrier_there_is():
    assert api.identify(received(np.zeros(COUNT))).modulation in ("noise", UNSURE)
    assert api.identify(received(on_air("CW", 0))).modulation == "CW"
    assert api.identify(received(on_air("OOK", 0))).modulation == "OOK"


def test_a_modulation_that_has_no_name_is_not_given_another():
    tones = w.fsk(np.random.default_rng(0), COUNT, 0.002, 16, 1)
    assert api.identify(received(0.1 * tones * on_air("CW", level=1))).modulation in (
        UNSURE,
        NONE_OF_THESE,
    )


@settings(max_examples=25)
@given(st.integers(2_048, 9_000), st.floats(0, 1), st.floats(0, 0.5), st.booleans(), st.booleans())
def test_any_noiseless_oddity_gets_an_answer(count, duty, frequency, is_real, is_spoilt):
    x = w.from_cycles(frequency * np.arange(count)) * (np.arange(count) <= duty * count)
    x[count // 2] = np.nan if is_spoilt else 1
    found = api.identify(source_of(x.real if is_real else x, RATE_HZ))
    assert 0 <= found.confidence <= 1.001
    assert np.isfinite(found.frequency_hz)


@pytest.mark.parametrize(
    ("chances", "expected"),
    [
        ({"MSK": 0.9}, "MSK"),
        ({"MSK": 0.55, "2FSK": 0.4}, "2FSK"),
        ({"BPSK": 0.55, "QPSK": 0.4}, UNSURE),
        ({"CW": 0.5}, "CW"),
        ({"FM": 0.1}, NONE_OF_THESE),
    ],
)
def test_a_verdict_says_no_more_than_is_known(chances, expected):
    assert verdict(dict.fromkeys(TARGETS, 0.0) | chances)[0] == expected


def test_the_command_gives_json_and_words(tmp_path, capsys):
    path = tmp_path / "walk_433.92M_250k.cf32"
    received(np.append(on_air("4FSK"), on_air("OOK", -20e3, 0.3))).read(0, 2 * COUNT).tofile(path)

    def run(*options):
        assert main(["identify", str(path), *options]) == 0
        return capsys.readouterr().out

    answer = json.loads(run("--duration", "0.4", "--json"))
    assert (answer["modulation"], answer["probability"] > 0.7) == ("4FSK", True)
    assert answer["symbol_rate_hz"] == pytest.approx(4_800, rel=0.005)
    assert (
        json.loads(run("--at", "433.961M", "--bandwidth", "12.5k", "--json"))["modulation"]
        == "4FSK"
    )
    assert "Suggestion only: Remote control" in run("--start", "0.5")
    assert main(["identify", str(path), "--at", "100M"]) == 1
    assert "100 MHz is outside" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("formats/delfic3.wav", {}, "BPSK"),
        ("formats/Q5.C16", {}, "OOK"),
        ("formats/rtlsdr_868.625M_2M4_issue48.cu8", {"sample_rate_hz": 2.4e6}, "2FSK"),
        ("formats/dot11n_6.5mbps.dat", {"sample_rate_hz": 20e6, "datatype": "cs16"}, "OFDM"),
    ],
)
def test_real_recordings_are_named(corpus, name, options, expected):
    assert (
        api.identify(api.open_recording(corpus / name, api.Overrides(**options))).modulation
        == expected
    )


def test_a_raised_floor_is_not_named_after_the_traffic_on_it(demo_model):
    survey = api.survey(api.scan(api.demo_site(seconds=11), demo_model))
    api.name_emitters([survey])
    names = {e.reason: survey.notes.modulations.at(e).partition(" ")[0] for e in survey.events}
    assert (names["new carrier"], names["raised noise floor"] in ("", "noise")) == ("CW", True)

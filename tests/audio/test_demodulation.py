"""A known tone on a known signal, through `listen`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import wavfile

from bandwatch import api
from bandwatch.cli import main
from bandwatch.dsp.demodulation import Mode, Station, demodulate
from tests.audio.server import tone_in
from tests.signals import noise, source_of, write_sigmf

CENTER_HZ, OFFSET_HZ = 433.92e6, 61_234


def modulated(kind, rate_hz, seconds=1.0, offset_hz=OFFSET_HZ, tone_hz=1000):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    tone = 2 * np.pi * tone_hz * t
    mode, _, deviation_hz = kind.partition(" ")
    shape = {
        "am": lambda: 1 + 0.8 * np.sin(tone),
        "usb": lambda: np.exp(1j * tone),
        "lsb": lambda: np.exp(-1j * tone),
        "cw": lambda: 1,
    }.get(mode, lambda: np.exp(1j * float(deviation_hz) / tone_hz * np.sin(tone)))()
    return (0.1 * shape * np.exp(2j * np.pi * offset_hz * t)).astype(np.complex64)


def heard(tmp_path, source, mode, at_hz=CENTER_HZ + OFFSET_HZ, **options):
    api.listen(source, mode, at_hz, tmp_path / "o.wav", **options)
    rate_hz, counts = wavfile.read(tmp_path / "o.wav")
    assert rate_hz == 48_000
    return counts / 32768


@pytest.mark.parametrize("rate_hz", [400e3, 2.4e6])
@pytest.mark.parametrize(
    ("kind", "neighbour_hz"),
    [
        ("am", 10e3),
        ("nfm 2500", 12.5e3),
        ("nfm 5000", 25e3),
        ("wfm 75000", -200e3),
        ("usb", -1e3),
        ("lsb", 1e3),
        ("cw", 800),
    ],
)
def test_a_tone_comes_out_clean_beside_a_stronger_neighbour(tmp_path, rate_hz, kind, neighbour_hz):
    samples = modulated(kind, rate_hz) + 3 * modulated("cw", rate_hz, 1, OFFSET_HZ + neighbour_hz)
    sound = heard(tmp_path, source_of(samples + noise(len(samples), -70), rate_hz), kind.split()[0])
    assert len(sound) == pytest.approx(48_000, abs=3)
    tone_hz, sinad_db = tone_in(sound[9600:-4800])
    assert tone_hz == pytest.approx(700 if kind == "cw" else 1000, abs=2)
    assert sinad_db > 45
    assert 0.15 < np.abs(sound[9600:-4800]).max() < 0.8


def test_the_squelch_opens_when_the_signal_begins_and_only_then(tmp_path):
    samples = noise(250_000, -50)
    samples[100_000:150_000] += modulated("nfm 2500", 250e3, 0.2)
    with pytest.raises(api.BandwatchError, match="never opened: the channel reaches -20 dBFS"):
        heard(tmp_path, source_of(samples), "nfm", squelch_dbfs=-5)
    sound = heard(tmp_path, source_of(samples), "nfm", squelch_dbfs=-30)
    assert np.flatnonzero(sound)[[0, -1]] / 48_000 == pytest.approx([0.4, 0.62], abs=0.008)


def test_a_real_valued_recording_at_a_low_rate(tmp_path):
    source = api.MemorySource.of(modulated("usb", 8e3, 2, 1500).real, 8e3)
    assert tone_in(heard(tmp_path, source, "usb", 1500)[9600:-4800])[0] == pytest.approx(
        1000, abs=1
    )


@settings(max_examples=15)
@given(st.sampled_from(Mode), st.integers(1, 40_000), st.integers(50, 9000))
def test_the_sound_is_the_same_however_the_samples_come(mode, count, size):
    samples, station = noise(count), Station(mode, 30e3)
    whole, pieces = (
        [
            s.samples
            for s in demodulate(np.split(samples, range(n, count, n)), count, 250e3, 0, station)
        ]
        for n in (count, size)
    )
    assert np.array_equal(np.concatenate([[], *whole]), np.concatenate([[], *pieces]))


def test_the_command_refuses_what_it_cannot_hear_and_spares_its_input(tmp_path, capsys):
    write_sigmf(tmp_path / "r", modulated("am", 250e3))
    listen = ["listen", str(tmp_path / "r.sigmf-meta"), "--mode", "AM", "--at"]
    for duration in ("0.1", "0.5"):
        assert (
            main([*listen, "433.98M", "-o", str(tmp_path / "o.wav"), "--duration", duration]) == 0
        )
    wavfile.write(tmp_path / "theirs.wav", 8000, np.arange(9000, dtype=np.int16))
    assert main([*listen, "433.98M", "-o", str(tmp_path / "theirs.wav")]) == 1
    assert main([*listen, "435M", "-o", str(tmp_path / "o.wav")]) == 1
    assert "435 MHz is outside r.sigmf-meta" in capsys.readouterr().err
    assert main([*listen, "433.98M", "-o", str(tmp_path / "r.sigmf-data")]) == 1
    assert len(wavfile.read(tmp_path / "o.wav")[1]) == pytest.approx(24_000, abs=3)


def test_real_speech_is_heard_when_it_is_there(corpus, tmp_path):
    source = api.open_recording(corpus / "voice-nfm_144.47M_280k.cu8")
    sound = heard(tmp_path, source, "nfm", 144.5e6, squelch_dbfs=-25)
    assert np.flatnonzero(sound)[[0, -1]] / 48_000 == pytest.approx([0.9, 4.5], abs=0.2)

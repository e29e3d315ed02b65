"""Played sound, through PortAudio, ALSA and a real sound server."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.audio.server import RATE_HZ, recording, sound_server, tone_in

# PortAudio lists the devices once in a process, so each test has one of its own.
PLAY = """
import sys
from select import select
from bandwatch import api
from bandwatch.audio.controls import Controls
from bandwatch.audio.player import play, play_tone
from bandwatch.dsp.demodulation import Mode, Station
from bandwatch.radio.receiver import Receiver
from tests.audio.test_demodulation import CENTER_HZ, OFFSET_HZ, modulated

controls = Controls()
if sys.argv[1] == "radio":
    receiver = Receiver("driver=rtlsdr", api.RadioSettings(434e6, 250e3))
    receiver.wait_until_started()
    source, controls.station = receiver.history, Station(Mode.USB, 433.969e6)
else:
    source = api.MemorySource.of(modulated("nfm 2500", 250e3, 30), 250e3, CENTER_HZ)
    controls.station = Station(Mode.NFM, CENTER_HZ + OFFSET_HZ)
try:
    if sys.argv[1] == "tone":
        controls.values["pitch_hz"] = 1000
        play_tone(controls, lambda: select([0], [], [], 0)[0])
    play(source, range(source.sample_count), controls, lambda: select([0], [], [], 0)[0])
except api.BandwatchError as error:
    print(error, flush=True)
"""


def play(what, environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-c", PLAY, what], env=os.environ | environment, **pipes
    )


@pytest.mark.parametrize("what", ["recording", "radio", "tone"])
def test_a_tone_reaches_the_sink_clean(what, air, tmp_path_factory, monkeypatch):
    if not shutil.which("pulseaudio"):
        assert "CI" not in os.environ, "CI must play sound"
        pytest.skip("needs PulseAudio and ALSA's plug-in for it")
    with sound_server(tmp_path_factory.mktemp("sound")) as environment:
        monkeypatch.setenv("PULSE_SERVER", environment["PULSE_SERVER"])
        with play(what, environment), recording() as read:
            # Other tests may starve it for a moment, so the first clean stretch will do.
            stretches = (read(RATE_HZ // 5)[0] for _ in range(150))
            tones = (tone_in(sound) for sound in stretches if np.any(sound))
            assert next(hz for hz, sinad_db in tones if sinad_db > 40) == pytest.approx(1000, abs=5)


def test_with_no_sound_device_it_says_so(tmp_path):
    (tmp_path / "asound.conf").write_text("pcm.default { type hw card 31 }\n")
    with play("recording", {"ALSA_CONFIG_PATH": str(tmp_path / "asound.conf")}) as process:
        assert process.stdout.readline().startswith("No sound device can be used.")

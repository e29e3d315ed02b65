"""A real sound server of our own, whose one output is a null sink that can be recorded."""

import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from scipy import signal

from tests.radio.bench import wait_for

RATE_HZ = 48_000


@contextmanager
def sound_server(folder):
    """Gives the environment that sends a program's sound there."""
    socket, settings = folder / "socket", folder / "asound.conf"
    settings.write_text("pcm.!default { type pulse }\n")
    modules = (
        f"module-native-protocol-unix socket={socket} auth-anonymous=1",
        f"module-null-sink sink_name=null rate={RATE_HZ} channels=1 format=float32le norewinds=1",
    )
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--log-level=0"]
    own = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder))
    server = subprocess.Popen(
        [*command, *(f"--load={module}" for module in modules)],
        env=os.environ | own | {"DBUS_SESSION_BUS_ADDRESS": "disabled:"},
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_for(socket.exists)
        yield {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(settings)}
    finally:
        server.terminate()
        server.wait()


@contextmanager
def recording():
    """Gives a function that reads so many samples more, and the time when the last came."""
    options = "--format=float32le", f"--rate={RATE_HZ}", "--channels=1", "--latency-msec=5"
    with subprocess.Popen(
        ["parec", "-d", "null.monitor", *options], stdout=subprocess.PIPE
    ) as parec:
        yield lambda count: (np.frombuffer(parec.stdout.read(4 * count), "f4"), time.monotonic())
        parec.terminate()


def tone_in(sound):
    """The strongest tone's frequency, and its SINAD."""
    # Taking the mean from silence with a click at its end would leave a clean "tone" at DC.
    frequencies_hz, power = signal.periodogram(sound, RATE_HZ, ("kaiser", 14), detrend=False)
    is_tone = np.abs(np.arange(len(power)) - power.argmax()) <= 6
    return frequencies_hz[power.argmax()], 10 * np.log10(power.sum() / power[~is_tone].sum())

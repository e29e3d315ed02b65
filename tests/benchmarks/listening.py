"""Sound from the real window while it watches, through a real sound server's null sink.

python -m tests.benchmarks.listening [--rate HZ] [--seconds S]

The radio is the real RTL-SDR driver over its stand-in. The delay runs from switching a carrier on
in the stand-in to its tone at the sink.
"""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import typer
from PyQt6.QtWidgets import QApplication

from bandwatch import api
from bandwatch.gui.application import keep_responsive, open_window
from tests.audio.server import RATE_HZ, recording, sound_server, tone_in
from tests.radio.bench import Air, install_stand_ins


def measure(air, seconds):
    delays_ms = []
    with recording() as read:
        for _ in range(10):
            read(RATE_HZ)
            air.carrier.touch()
            began_s = time.monotonic()
            while not np.abs((part := read(96))[0]).max():
                assert part[1] < began_s + 5, "no sound came"
            delays_ms.append(1e3 * (part[1] - began_s))
            air.carrier.unlink()
        air.carrier.touch()
        read(RATE_HZ)
        sinads_db = np.array([tone_in(read(RATE_HZ // 2)[0])[1] for _ in range(2 * seconds)])
    return (
        f"Delay {np.median(delays_ms):.0f} ms, and {max(delays_ms):.0f} ms at worst. SINAD "
        f"{np.median(sinads_db):.0f} dB; under 30 dB in {np.sum(sinads_db < 30)} of "
        f"{len(sinads_db)} half seconds"
    )


def main(rate: float = 2.4e6, seconds: int = 60):
    folder = Path(tempfile.mkdtemp())
    air = Air(folder)
    own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DOCUMENTS_DIR"), str(folder))
    os.environ.update(install_stand_ins(folder) | air.environment | own, AIR_TONE_HZ="1")
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
    with sound_server(folder) as sound, ProcessPoolExecutor(1, get_context("spawn")) as recorder:
        os.environ.update(sound)
        application, window = QApplication([]), open_window()
        keep_responsive(window)
        radio, bar = window.controllers.radio, window.listen_bar

        def wait(condition):
            while not condition():
                application.processEvents()
                time.sleep(0.002)

        window.workspace.settings.listen_s = 5
        radio.start("driver=rtlsdr", api.RadioSettings(434.15e6, rate))
        wait(lambda: radio.is_running)
        radio.learn()
        wait(lambda: radio.job.watched and radio.job.watched.coverage.observed_s)
        window.scope.markers.offset_hz = air.CARRIER_HZ - 434.15e6
        bar.listen()
        bar.mode.setCurrentText("CW")
        bar.squelch.setValue(-35)
        wait(lambda: bar.controls.values["power_dbfs"] > -200)
        measured = recorder.submit(measure, air, seconds)
        wait(measured.done)
        print(
            f"{measured.result()}; {bar.controls.values['dropout_count']} dropouts;",
            radio.job.coverage.summary,
        )
        window.quit()


if __name__ == "__main__":
    typer.run(main)

"""How fast sweeps are made, beside rtl_power on the same stand-in, and read, learned and scanned.

xvfb-run python -m tests.benchmarks.sweep_speed
"""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from bandwatch import api
from bandwatch.gui.widgets.basic import timer
from bandwatch.job.job import Job
from bandwatch.recordings.sweeps.log_file import LogHeader
from bandwatch.recordings.sweeps.writer import SweepWriter
from tests.benchmarks.watching import Watcher
from tests.radio.bench import install_stand_ins


def radios(folder):
    os.environ.update(install_stand_ins(folder), AIR_LOG=str(folder / "told"))
    for driver, stop_hz in (("rtlsdr", 470e6), ("hackrf", 1400e6), ("airspy", 900e6)):
        request = api.SweepRequest([(400e6, stop_hz)], 10e3)
        swept = api.sweep(f"driver={driver}", request, folder / f"{driver}.csv", 10)
        print(f"{driver}: {(stop_hz - 400e6) / swept.sweep_s / 1e6:.0f} MHz/s")
    if shutil.which("rtl_power"):
        (folder / "told").unlink()
        options = "-f 400M:470M:10k -c 25% -i 1 -e 10"
        began_s = time.monotonic()
        subprocess.run(["rtl_power", *options.split(), os.devnull], capture_output=True, check=True)
        lines = (folder / "told").read_text().splitlines()
        tunings = [line for line in lines if "frequency" in line]
        sweep_s = (time.monotonic() - began_s) * len(set(tunings)) / len(tunings)
        print(f"rtl_power: {70 / sweep_s:.0f} MHz/s")


def timed(what, work):
    began_s, result = time.monotonic(), work()
    took_s, peak_mb = time.monotonic() - began_s, resource.getrusage(0).ru_maxrss >> 10
    print(f"{what}: {took_s:.2f} s; {peak_mb} MB so far")
    return result


def logs(folder, gigabytes):
    levels_db = np.random.default_rng(0).normal(-80, 1, (600, 10_000))
    levels_db[300:400, 5000:5003] += 10
    source = api.MemorySpectra.of(levels_db, 400e6 + 1e4 * np.arange(10_000), np.arange(600))
    source.sweeps["unix_s"] = 1.8e9 + np.arange(600)
    SweepWriter(folder / "a.csv", LogHeader(source.grid)).add(source.sweeps)
    text = (folder / "a.csv").read_bytes()
    with (folder / "long.csv").open("wb") as file:
        file.writelines(text for _ in range(round(gigabytes * 1e9 / len(text))))
    timed(f"Opening {gigabytes} GB of CSV", lambda: api.open_recording(folder / "long.csv"))
    timed("And again", lambda: api.open_recording(folder / "long.csv"))
    log = timed("Opening 600 sweeps of 10,000 bins", lambda: api.open_recording(folder / "a.csv"))
    model = timed("Training on them", lambda: api.train([log]))
    timed("Scanning them", lambda: api.scan(log, model))


def zoom():
    levels_db = np.random.default_rng(0).normal(-80, 1, (200, 500_000))
    source = api.MemorySpectra.of(levels_db, 1e8 + 1e3 * np.arange(500_000), np.arange(200))
    watcher = Watcher([])
    watcher.workspace.open([Job(source)])
    watcher.run(5)
    box, began_s = watcher.window.scope.waterfall.box, time.monotonic()

    def step():
        half_hz = 250e6 * 10 ** (1.5 * (np.cos(time.monotonic() - began_s) - 1))
        box.setXRange(-half_hz, half_hz, padding=0)

    with watcher.measuring("Zooming by 1,000 and back, on 500,000 bins"):
        timer(watcher, 16, step).start()
        watcher.run(6.3)
    watcher.window.quit()


def main(gigabytes: float = 2):
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = os.environ["XDG_CONFIG_HOME"] = name
        radios(Path(name))
        logs(Path(name), gigabytes)
        zoom()


if __name__ == "__main__":
    typer.run(main)

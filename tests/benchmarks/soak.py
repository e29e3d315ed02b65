"""A real watch, on the real RTL-SDR driver over its stand-in, with a fault every half minute.

python -m tests.benchmarks.soak [--minutes 30]

After each fault comes a carrier of 2 s, which must be one event and must show in the history.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import typer

from bandwatch import api
from tests.radio.bench import Air, children, install_stand_ins

CYCLE_S, CARRIER_S, UNLIMITED = 30, 2, resource.RLIM_INFINITY


def faults(air, pid):
    def held(begin, end, seconds):
        return lambda: (begin(), time.sleep(seconds), end())

    def limit(size):
        return lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))

    def send(number):
        return lambda: [os.kill(each, number) for each in (pid, *children(pid))]

    return cycle(
        [
            held(air.unplugged.touch, air.unplugged.unlink, 6),
            air.drop.touch,
            held(air.stuck.touch, air.stuck.unlink, 4),
            air.abort.touch,
            held(limit(1), limit(UNLIMITED), 8),  # a full disk
            held(send(signal.SIGSTOP), send(signal.SIGCONT), 5),  # as in the computer's sleep
        ]
    )


def private_mb(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1e3


def main(minutes: float = 30):
    folder = Path(tempfile.mkdtemp())
    air = Air(folder)
    os.environ.update(install_stand_ins(folder) | air.environment, XDG_CONFIG_HOME=str(folder))
    normal = api.record("driver=rtlsdr", folder / "normal", 20)
    api.save_model(api.train([api.open_recording(normal.paths[0])]), folder / "model")
    options = [
        "--device",
        "driver=rtlsdr",
        "-m",
        "model",
        "-o",
        "run",
        "--json",
        "--exec",
        "sleep 3",
    ]
    watch = subprocess.Popen(
        [sys.executable, "-m", "bandwatch", "monitor", *options], cwd=folder, stdout=subprocess.PIPE
    )
    time.sleep(20)
    carriers_s, memory_mb, pending = [], [], faults(air, watch.pid)
    for _ in range(round(minutes * 60 / CYCLE_S)):
        end_s = time.monotonic() + CYCLE_S
        next(pending)()
        time.sleep(end_s - 8 - time.monotonic())
        carriers_s.append(time.time())
        air.carrier.touch()
        time.sleep(CARRIER_S)
        air.carrier.unlink()
        time.sleep(end_s - time.monotonic())
        memory_mb.append(private_mb(watch.pid))
    watch.terminate()
    told = [json.loads(line)["type"] for line in watch.communicate()[0].splitlines()]

    survey = api.reopen(folder / "run")
    scan, source = survey.scan, survey.scan.source
    errors_s, levels_dbfs = [], []
    for carrier_s in carriers_s:
        starts_s = [source.time_at(event.start).timestamp() - carrier_s for event in survey.events]
        errors_s += [abs(s) for s in starts_s if abs(s) < CARRIER_S + 1][:1]
        samples = api.sample_range(source, carrier_s - scan.watched.began.timestamp() - 3, 8)
        spectrum = api.spectrum(source, samples)
        levels_dbfs.append(
            spectrum.max_dbfs[abs(spectrum.frequencies_hz - air.CARRIER_HZ) < 5e3].max()
        )
    print(f"{scan.coverage.summary}. {scan.coverage.reasons}")
    print(f"By the clock {scan.watched.elapsed_s:.1f} s; counted {scan.coverage.elapsed_s:.1f} s")
    print(f"{len(errors_s)} of {len(carriers_s)} carriers found, within {max(errors_s):.2f} s")
    print(f"{survey.tally}; {told.count('event')} told, and {told.count('radio_lost')} losses")
    print(f"In the history: {min(levels_dbfs):.2f} to {max(levels_dbfs):.2f} dBFS, for -20")
    print(f"Memory after 3 minutes and at the end: {memory_mb[5]:.0f} and {memory_mb[-1]:.0f} MB")
    print(f"Log {(folder / 'run/job.bandwatch').stat().st_size / 1e6:.1f} MB, in {folder}")


if __name__ == "__main__":
    typer.run(main)

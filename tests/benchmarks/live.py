"""The window on the test radio, at full rate and for long. It needs a display.

python -m tests.benchmarks.live rate
python -m tests.benchmarks.live memory
python -m tests.benchmarks.live battery
"""

import multiprocessing
import os
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import typer

from bandwatch import api
from bandwatch.radio.settings import RadioSettings
from bandwatch.shipped import shipped
from tests.benchmarks import ism, trouble
from tests.benchmarks.models import site_model
from tests.benchmarks.watching import Watcher, resident_mb
from tests.radio.bench import children, install_driver
from tests.signals import encode, noise, source_of, write_sigmf

app = typer.Typer()


def open_window(folder):
    os.environ.update(XDG_CONFIG_HOME=str(folder), XDG_DATA_HOME=str(folder))
    install_driver(folder)
    watcher = Watcher([write_sigmf(folder / "start", noise(4096))])
    watcher.workspace.settings.runs_folder = str(folder)
    return watcher


def receive(watcher, path, rate_hz, center_hz):
    live = watcher.window.controllers.radio
    live.start(f"driver=test,file={path}", RadioSettings(center_hz, rate_hz))
    watcher.until(lambda: live.is_running)
    return watcher.workspace.source


def losses(history):
    gaps = [*history.gaps(range(history.sample_count))]
    return f"{history.lost_samples} samples lost in {len(gaps)} gaps"


@app.command()
def rate(seconds: int = 60, rate_hz: float = 100e6):
    """The simulated 50 MS/s site, replayed at this rate."""
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), site_model(21)
        tuning = replace(model.tuning, sample_rate_hz=rate_hz)
        model = replace(model, profile=replace(model.profile, tuning=tuning))
        ism.Site(21).session(2106, 200, ism.chirp, -10, share=0.02).block.values.tofile(
            folder / "air"
        )
        watcher = open_window(folder)
        workspace, delays_s, seen = watcher.workspace, [], set()
        history = receive(watcher, folder / "air", rate_hz, ism.CENTER_HZ)
        workspace.set_model(model)
        watcher.window.controllers.radio.watch()
        watcher.until(lambda: len(workspace.job.scores.frames) > 100)

        def note_new_events():
            for row in watcher.window.events.rows.rows:
                for event in row.emitter.events:
                    if event.number not in seen:
                        seen.add(event.number)
                        frame_end = (event.start // ism.SLOT + 1) * ism.SLOT
                        delays_s.append(
                            (datetime.now(UTC) - history.time_at(frame_end)).total_seconds()
                        )

        note_new_events()
        delays_s.clear()
        watcher.window.events.rows.modelReset.connect(note_new_events)
        settled = history.sample_count
        with watcher.measuring(f"Watching {rate_hz / 1e6:g} MS/s"):
            watcher.run(seconds)
        frames = workspace.job.scores.frames
        skipped = frames["start"][1:] - frames["stop"][:-1]
        print(
            f"  {losses(history)}; {skipped.sum()} not scanned, of which "
            f"{skipped[frames['stop'][:-1] < settled].sum()} while the watch started"
        )
        print(
            f"  {len(delays_s)} events shown after {1000 * np.median(delays_s):.0f} ms, at worst "
            f"{1000 * max(delays_s):.0f} ms"
        )

        watcher.window.events.rows.modelReset.disconnect(note_new_events)
        history = receive(watcher, folder / "air", 20e6, ism.CENTER_HZ)
        workspace.settings.listen_s = 8
        with watcher.measuring("Learning at 20 MS/s"):
            watcher.window.controllers.radio.learn()
            watcher.until(lambda: len(workspace.job.scores.frames))
        print(f"  {losses(history)}")
        watcher.window.quit()


def processor_s():
    """Of this process and all under it, which takes in the test radio's making of samples."""
    waiting, ticks = [os.getpid()], 0
    for pid in waiting:
        ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()[11:13]))
        waiting += children(pid)
    return ticks / os.sysconf("SC_CLK_TCK")


@app.command()
def battery(seconds: int = 15):
    with tempfile.TemporaryDirectory() as name:
        folder, samples = Path(name), trouble.site(np.random.default_rng(0), 7_200_000, 8) * 8
        (folder / "air").write_bytes(encode(samples, "ci8"))
        model = api.train([source_of(samples, 2.4e6, 446e6)])
        watcher = open_window(folder)

        def measure(title):
            watcher.wait(10)  # for the workers to load
            began_s = processor_s()
            watcher.wait(seconds)
            print(f"{title}: {(processor_s() - began_s) / seconds:.0%} of one core")

        measure("A file, paused")
        receive(watcher, folder / "air", 2.4e6, 446e6)
        watcher.workspace.set_model(model)
        watcher.window.controllers.radio.watch()
        watcher.until(lambda: len(watcher.workspace.job.scores.frames) > 100)
        measure("Watching 2.4 MS/s")
        watcher.window.scope.pause()
        measure("The same, with the display frozen")
        watcher.window.quit()


@app.command()
def memory(minutes: int = 20):
    """The demo site in a loop, which has an event every three seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder, demo = Path(name), api.demo_site()
        blocks = (encode(block.samples(), "ci8") for block in demo.blocks(0, demo.sample_count))
        (folder / "air").write_bytes(b"".join(blocks))
        watcher = open_window(folder)
        history = receive(watcher, folder / "air", demo.sample_rate_hz, demo.center_frequency_hz)
        watcher.workspace.set_model(api.load_model(shipped("models/demo-site.safetensors")))
        watcher.window.controllers.radio.watch()
        for minute in range(1, minutes + 1):
            watcher.run(60)
            workers = [
                f"{resident_mb(child.pid):.0f}" for child in multiprocessing.active_children()
            ]
            events = len(watcher.workspace.job.survey.events)
            print(
                f"Minute {minute}: window {resident_mb():.0f} MB, workers {' and '.join(workers)} "
                f"MB, {events} events, {losses(history)}",
                flush=True,
            )
        watcher.window.quit()


if __name__ == "__main__":
    app()

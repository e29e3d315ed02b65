"""A simulated week at 2.4 MS/s beside an hour: disk, memory, reopening, zooming and the report.

python -m tests.benchmarks.week FOLDER [--days 7]     It writes the runs that FOLDER lacks.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from bandwatch import api
from tests import week


def watch(folder, seconds):
    week.watch(folder, api.load_model(folder.parent / "model"), seconds)
    size_mb = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    return f"{size_mb:.1f} MB on disk, or {size_mb / seconds * 86_400:.0f} MB a day"


def reopen(folder, seconds):
    began = time.perf_counter()
    survey = api.reopen(folder)
    return f"{survey.tally} in {time.perf_counter() - began:.2f} s"


def report(folder, seconds):
    began = time.perf_counter()
    api.report([api.reopen(folder)], folder.parent / f"{folder.name}.pdf")
    return f"{time.perf_counter() - began:.1f} s"


def window(folder, seconds):
    from PyQt6.QtWidgets import QApplication

    from bandwatch.gui.application import keep_responsive, open_window

    application, shown = QApplication([]), open_window()
    keep_responsive(shown)
    workspace, picture = shown.workspace, shown.scope.waterfall.picture

    def wait(condition):
        began = time.perf_counter()
        while not condition():
            application.processEvents()
            time.sleep(0.001)
        return time.perf_counter() - began

    def is_drawn():
        tiles = picture.shown
        is_current = tiles and tiles[0].key.start <= max(0, workspace.visible.start)
        return is_current and all(tile.version for tile in tiles) and picture.is_up_to_date

    wait(lambda: picture.shown and picture.shown[0].version)
    shown.controllers.opener.open([folder])
    first_s = wait(lambda: workspace.source.archive and is_drawn())
    events_s = first_s + wait(shown.events.rows.rowCount)
    wait(lambda: not workspace.tasks.is_busy())
    rng, moves_ms, length_s = np.random.default_rng(0), [], workspace.source.duration_s
    for span_s in np.exp(rng.uniform(0, np.log(length_s), 100)).tolist():
        began = time.perf_counter()
        workspace.view(rng.uniform(span_s, length_s), span_s)
        shown.scope.waterfall.refresh()
        wait(is_drawn)
        moves_ms.append(1e3 * (time.perf_counter() - began))
    shown.quit()
    return (
        f"first picture {first_s:.2f} s, events {events_s:.2f} s; 100 jumps to any time and zoom: "
        f"median {np.median(moves_ms):.0f} ms, 95% {np.quantile(moves_ms, 0.95):.0f} ms, "
        f"worst {max(moves_ms):.0f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.step:  # in a process of its own, for the sake of its memory
        said = globals()[given.step](given.folder, given.days * 86_400)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(f"{given.folder.name} {given.step}: {said}; {peak_mb:.0f} MB of memory")
        return
    given.folder.mkdir(exist_ok=True)
    if not (given.folder / "model").exists():
        api.save_model(week.model(), given.folder / "model")
    for step in ("watch", "reopen", "window", "report"):
        for name, days in (("hour", 1 / 24), ("week", given.days)):
            if step != "watch" or not (given.folder / name).exists():
                options = [given.folder / name, "--days", str(days), "--step", step]
                subprocess.run([sys.executable, "-m", __spec__.name, *options], check=True)


if __name__ == "__main__":
    main()

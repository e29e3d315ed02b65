"""The window's part of the speed benchmark: python -m tests.benchmarks.window_speed NORMAL BUSY"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog

from bandwatch.gui.background.requests import GroupEvents
from bandwatch.gui.widgets.basic import timer
from tests.benchmarks.watching import Watcher, resident_mb
from tests.signals import write_sigmf

FIRST_PAINT = """
import os
from bandwatch.cli import main
from bandwatch.gui.scope.waterfall_view import WaterfallView
WaterfallView.paintEvent = lambda *_: os._exit(0)
main([])
"""


def start_up():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_PAINT], check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def huge(watcher, folder):
    """A sparse file: every sample is read and analysed, but the disk is not what is timed."""
    meta, workspace = write_sigmf(folder / "huge", b"", "ci8", rate_hz=50e6), watcher.workspace
    os.truncate(meta.with_suffix(".sigmf-data"), 100 * 10**9)
    picture = watcher.window.scope.waterfall.picture

    def is_drawn():
        tiles = picture.shown
        covers = (
            tiles
            and tiles[0].key.start <= max(0, workspace.visible.start) < tiles[-1].key.start + 1
        )
        return workspace.source.name == meta.name and covers and all(tile.version for tile in tiles)

    with watcher.measuring("100 GB, first picture"):
        watcher.window.controllers.opener.open([meta])
        watcher.until(is_drawn)
    seeks_s = []
    for seconds in np.random.default_rng(0).uniform(5, 995, 20):
        workspace.view(seconds)
        seeks_s.append(watcher.until(is_drawn))
    print(
        f"100 GB, seeking: {1000 * np.median(seeks_s):.0f} ms, at worst {1000 * max(seeks_s):.0f} "
        "ms"
    )
    with watcher.measuring("100 GB, panning"):
        began, from_s = time.perf_counter(), workspace.now_s
        pan = workspace.view
        mover = timer(
            watcher, 16, lambda: pan(from_s - (time.perf_counter() - began) * workspace.span_s)
        )
        mover.setTimerType(Qt.TimerType.PreciseTimer)
        mover.start()
        watcher.run(5)
        mover.stop()
    print(f"100 GB, memory: {resident_mb():.0f} MB")


def many_events(watcher):
    job, events = watcher.workspace.job, watcher.window.events
    scan = job.survey.scan
    many = [
        replace(scan.events[0], number=n, start=n * 2000, stop=n * 2000 + 1000)
        for n in range(100_000)
    ]
    watcher.run(1.5)
    with watcher.measuring("100,000 events, listing"):
        request = GroupEvents(replace(scan, events=many), job.notes)
        watcher.window.controllers.scanner.survey(job, request)
        events.grouping.setChecked(False)
        watcher.until(lambda: events.rows.rowCount() == len(many))
    with watcher.measuring("100,000 events, 20 steps"):
        for _ in range(20):
            events.step(1)
            watcher.run(0.05)


def main(normal, busy):
    print(f"Window on screen: {np.median([start_up() for _ in range(3)]):.2f} s")
    watcher = Watcher([normal])
    window, workspace = watcher.window, watcher.workspace
    watcher.until(lambda: window.scope.waterfall.picture.shown and workspace.source.path)
    watcher.run(4)
    with watcher.measuring("Playing 50 MS/s"):
        window.scope.play(True)
        watcher.run(5)
    window.scope.pause()
    huge(watcher, normal.parent)
    with watcher.measuring("Opening"):
        window.controllers.opener.open([normal])
        watcher.run(1)
    with watcher.measuring("Training on 600 slots"):
        window.controllers.models.train()
        watcher.until(lambda: workspace.model)
    watcher.until(lambda: workspace.job.survey)
    window.controllers.opener.open([busy])
    watcher.until(lambda: workspace.source.name == busy.name)
    with watcher.measuring("Scanning 200 busy slots"):
        window.controllers.scanner.scan()
        watcher.until(lambda: workspace.job.survey)
    QFileDialog.getSaveFileName = lambda *_: (str(busy.with_suffix(".html")), "")
    with watcher.measuring("Exporting"):
        window.controllers.exporter.export_report(workspace.settings.details)
        watcher.until(lambda: not workspace.tasks.shown)
    many_events(watcher)
    window.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

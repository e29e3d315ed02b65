"""Does every job that needs torch from a window in a fresh process, and says if it came in."""

import sys
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog

from bandwatch import api
from bandwatch.gui.controllers.adding import ProposalDialog
from bandwatch.gui.selection import Selection
from tests.benchmarks.watching import Watcher


def main(device, recording, folder):
    watcher = Watcher([recording])
    window, workspace, controllers = watcher.window, watcher.workspace, watcher.window.controllers
    workspace.settings.runs_folder = str(folder)
    watcher.until(lambda: workspace.source.path)
    workspace.select(Selection(range(99_000), is_drawn=True))
    controllers.models.train()  # refused in the worker, as too short
    watcher.until(lambda: not workspace.tasks.is_busy("train"))
    controllers.models.load(folder / "model")
    watcher.until(lambda: workspace.model)
    controllers.scanner.scan()
    watcher.until(lambda: window.events.rows.rows and window.events.rows.rows[0].modulation)
    window.events.step(1)
    window.docks.reveal("Detector")  # a panel that is covered draws nothing
    watcher.until(lambda: window.detector.frame.pictures)
    window.docks.reveal("Modulation")
    watcher.until(lambda: window.modulation.modulation)
    window.events.call_normal()
    watcher.until(lambda: window.findChild(ProposalDialog))
    window.findChild(ProposalDialog).accept()
    watcher.until(lambda: workspace.job.survey and workspace.job.model.profile.revision == 2)
    watcher.until(lambda: not workspace.tasks.is_busy())  # the save, and the scan that follows it
    QFileDialog.getSaveFileName = lambda *_: (str(folder / "report.html"), "")
    controllers.exporter.export_report(api.Details())
    watcher.until((folder / "report-frames.csv").exists)
    controllers.radio.start(device + ",tone=0.1", api.RadioSettings())
    watcher.until(lambda: controllers.radio.is_running)
    controllers.radio.watch()
    watcher.until(lambda: len(workspace.job.scores.frames))
    window.quit()
    print("torch imported:", "torch" in sys.modules)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))

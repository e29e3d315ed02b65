"""Each frame's score, beside the waterfall and on its time axis."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import Qt, pyqtSignal

from bandwatch.anomaly.evaluation import SCORE_TITLES
from bandwatch.anomaly.scores import SCORES
from bandwatch.arrays import Floats
from bandwatch.gui.scope.visible_frames import VisibleFrames
from bandwatch.gui.scope.waterfall_view import frame_selection
from bandwatch.gui.widgets.plots import BOTTOM_AXIS_PIXELS, Plot
from bandwatch.gui.workspace import Workspace

_WIDTH_PIXELS = 120
BLANK_THRESHOLD = 5  # sets the scale while there is no model


def steps(frames: NDArray[Any], name: str, most: int) -> tuple[Floats, Floats, Floats]:
    """A score as a staircase of at most so many steps, each the highest of its frames.

    Gives the samples and values of its corners, and each corner's highest `score`.
    """
    firsts = np.arange(0, len(frames), len(frames) // most + 1)
    lasts = np.append(firsts[1:], len(frames)) - 1
    corners = np.column_stack([frames["start"][firsts], frames["stop"][lasts]]).ravel()
    values, scores = (np.maximum.reduceat(frames[n], firsts).repeat(2) for n in (name, "score"))
    return corners.astype(float), values, scores


class ScoreStrip(Plot):
    threshold_dragged = pyqtSignal(float)
    handled = pyqtSignal()

    def __init__(self, workspace: Workspace, frames: VisibleFrames) -> None:
        super().__init__(workspace)
        self.setFixedWidth(_WIDTH_PIXELS)
        self.setToolTip(
            "How unlike the normal session each frame is. Orange frames are over the threshold. "
            "Click a frame to inspect it, or drag the dashed line to move the threshold."
        )
        self.plotItem.hideAxis("left")
        self.plotItem.getAxis("bottom").setHeight(BOTTOM_AXIS_PIXELS)
        self.plotItem.getAxis("bottom").setStyle(maxTickLevel=0)
        self.box.setMouseEnabled(False, False)
        self.scores, self.flagged = self.curve("blue"), self.curve("orange")
        self._line = self.add(pg.InfiniteLine(movable=True), "faint", style=Qt.PenStyle.DashLine)
        self._line.sigPositionChangeFinished.connect(
            lambda line: self.threshold_dragged.emit(line.value())
        )
        self.scene().sigMouseClicked.connect(self._click)
        self._is_stale, self.frames = True, frames
        for signal in (frames.read, workspace.viewed, workspace.scored, workspace.restyled):
            signal.connect(lambda: setattr(self, "_is_stale", True))

    def refresh(self) -> None:
        if not self._is_stale:
            return
        self._is_stale, workspace = False, self.workspace
        name, threshold = workspace.display.score, workspace.threshold or BLANK_THRESHOLD
        frames = self.frames.visible()
        self.name_axis("bottom", SCORE_TITLES[name].removeprefix("Reconstruction ").capitalize())
        self._line.setVisible(name == "score" and len(frames) > 0)
        if not self._line.moving:
            self._line.setValue(threshold)
        low, high = 0.0, 3 * threshold
        if not len(frames):
            self.scores.clear()
            self.flagged.clear()
        else:
            corners, values, scores = steps(frames, name, max(1, self.height()))
            times_s = corners / workspace.source.sample_rate_hz
            if name == "score":  # the threshold stays put, and very high scores run to the edge
                values = np.minimum(values, 0.98 * high)
            else:
                low, high = 0.98 * float(values.min()), 1.02 * float(values.max()) + 1e-6
            self.scores.setData(values, times_s)
            marked = np.flatnonzero(scores >= threshold).reshape(-1, 2)
            bars = np.column_stack(
                [
                    np.full(len(marked), low),
                    values[marked],
                    np.full((len(marked), 2), (low, np.nan)),
                ]
            )
            self.flagged.setData(bars.ravel(), times_s[marked[:, [0, 0, 1, 1, 1]]].ravel())
        times = workspace.now_s - workspace.span_s, workspace.now_s
        self.box.setRange(xRange=(low, high), yRange=times, padding=0)

    def traces(self) -> dict[str, Floats]:
        frames = self.workspace.job.scores.frames
        times_s = frames["start"] / self.workspace.source.sample_rate_hz
        return {"start_s": times_s} | {name: frames[name] for name in SCORES} if len(frames) else {}

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.handled.emit()
            self.workspace.select(frame_selection(self.workspace, self.under(event.scenePos())[1]))

"""The noise-attention map of each flagged frame on screen, as an outline on the waterfall."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from bandwatch.anomaly.scores import FrameMaps
from bandwatch.arrays import Floats
from bandwatch.gui.background.requests import DrawFrames
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.scope.visible_frames import VisibleFrames
from bandwatch.gui.widgets.basic import throttled
from bandwatch.gui.widgets.plots import Plot, place

_MOST_FRAMES = 96
_IN_A_CELL, _LASTING, _POOLED_ROWS = 0.6, 0.4, 8  # attention that noise does not reach
OUTLINE = 255, 90, 60
_COLOURS = np.column_stack([np.tile(OUTLINE, (256, 1)), np.arange(256)]).astype(np.uint8)


class AttentionOverlay:
    def __init__(self, plot: Plot, frames: VisibleFrames) -> None:
        self._plot, self._workspace, self._frames = plot, plot.workspace, frames
        self.images: dict[int, pg.ImageItem] = {}  # by the frame's first sample
        self._owner: object = None
        refresh = throttled(plot, 200, self._refresh)
        for signal in (self._workspace.viewed, self._workspace.scored, self._workspace.restyled):
            signal.connect(refresh)
        frames.read.connect(refresh)

    def _refresh(self) -> None:
        workspace, job = self._workspace, self._workspace.job
        wanted = {}
        if workspace.display.shows_attention and job.model:
            frames = self._frames.visible()
            frames = frames[
                frames["stop"] - frames["start"] <= job.model.tuning.geometry.frame_samples
            ]
            flagged = frames[frames["score"] >= workspace.threshold][-_MOST_FRAMES:]
            wanted = dict(flagged[["start", "stop"]].tolist())
        is_stale, self._owner = self._owner is not job.scores, job.scores
        for start in [start for start in self.images if is_stale or start not in wanted]:
            self._plot.box.removeItem(self.images.pop(start))
        source = job.source
        spans = [s for s in wanted.items() if s[0] not in self.images and source.holds(range(*s))]
        if spans and job.model and (is_stale or not workspace.tasks.is_busy("overlay")):
            scored = tuple((span, job.model_at(span[0]) or job.model) for span in spans)
            workspace.tasks.start(
                DrawFrames(source, scored), self._add, on_error=ignore, key="overlay"
            )

    def _add(self, frames: list[FrameMaps]) -> None:
        job = self._workspace.job
        if self._owner is not job.scores or job.model is None:
            return
        tuning = job.model.tuning.timed_by(job.source)
        for frame in frames:
            image = self.images[frame.start] = self._plot.image()
            image.setImage(
                outline(frame.weighted_attention, tuning.geometry.cell_spread),
                autoLevels=False,
                levels=None,
                lut=_COLOURS,
            )
            start_s = frame.start / tuning.sample_rate_hz
            place(
                image,
                self._workspace.offsets_hz(tuning.band_hz),
                (start_s, start_s + tuning.frame_s),
            )
        self._refresh()


def outline(attention: Floats, cell_spread: float) -> NDArray[np.uint8]:
    """Opacity beside each stretch of attention and none within it, so the signal stays in view."""
    lasting = attention.reshape(-1, _POOLED_ROWS, attention.shape[1]).mean(axis=1)
    is_attended = (attention > _IN_A_CELL) | (lasting > _LASTING).repeat(_POOLED_ROWS, axis=0)
    is_attended |= attention.mean(axis=0) > _LASTING * cell_spread  # a faint, steady signal
    padded = np.pad(is_attended, ((0, 0), (1, 1)))
    return np.asarray(255 * ((padded[:, :-2] | padded[:, 2:]) & ~is_attended), np.uint8)

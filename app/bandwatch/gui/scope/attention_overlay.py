"""The noise-attention map of each flagged frame on screen, laid over the waterfall."""

import numpy as np
import pyqtgraph as pg

from bandwatch.anomaly.scores import Pictures, frames_within
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.widgets.basic import throttled
from bandwatch.gui.widgets.plots import Plot, place

_MOST_FRAMES = 96
_COLOURS = np.column_stack([np.tile([255, 70, 40], (256, 1)), np.arange(256)]).astype(np.uint8)


class AttentionOverlay:
    def __init__(self, plot: Plot) -> None:
        self._plot, self._workspace = plot, plot.workspace
        self.images: dict[int, pg.ImageItem] = {}  # by the frame's first sample
        self._owner: object = None
        refresh = throttled(plot, 200, self._refresh)
        for signal in (self._workspace.viewed, self._workspace.scored, self._workspace.restyled):
            signal.connect(refresh)

    def _refresh(self) -> None:
        workspace, document = self._workspace, self._workspace.document
        wanted = {}
        if workspace.display.shows_attention and document.model:
            frames = frames_within(document.readings.frames, workspace.visible)
            flagged = frames[frames["score"] >= workspace.threshold][-_MOST_FRAMES:]
            wanted = dict(flagged[["start", "stop"]].tolist())
        is_stale, self._owner = self._owner is not document.readings, document.readings
        for start in [start for start in self.images if is_stale or start not in wanted]:
            self._plot.box.removeItem(self.images.pop(start))
        source = document.source
        spans = [
            s
            for s in wanted.items()
            if s[0] not in self.images and next(source.spans(*s), None) == s
        ]
        if spans and (is_stale or not workspace.jobs.is_busy("overlay")):
            arguments = source, document.model, spans
            workspace.jobs.start(
                Lane.QUICK,
                Job("pictures", arguments, self._add, on_error=lambda _: None, key="overlay"),
            )

    def _add(self, frames: list[Pictures]) -> None:
        document = self._workspace.document
        if self._owner is not document.readings or document.model is None:
            return
        tuning = document.model.tuning
        for frame in frames:
            image = self.images[frame.start] = self._plot.image()
            strength = np.clip(frame.weighted_attention * 2, 0, 1) ** 0.7 * 255
            image.setImage(strength.astype(np.uint8), autoLevels=False, levels=None, lut=_COLOURS)
            start_s = frame.start / tuning.sample_rate_hz
            place(image, tuning.band, (start_s, start_s + tuning.frame_s))
        self._refresh()

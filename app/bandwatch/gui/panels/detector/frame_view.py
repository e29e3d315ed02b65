"""One frame, its reconstruction and its attention map."""

import numpy as np
from PyQt6.QtWidgets import QWidget

from bandwatch.analysis.waterfall import shrink
from bandwatch.anomaly.scores import FrameMaps, frames_within
from bandwatch.dsp.block import decibels
from bandwatch.gui import theme
from bandwatch.gui.background.requests import DrawFrames
from bandwatch.gui.widgets.basic import column, row, text_label
from bandwatch.gui.widgets.following import follow_playing
from bandwatch.gui.widgets.plots import Plot, paint
from bandwatch.gui.workspace import Workspace

_EMPTY = "After a scan, click a frame to see what the model made of it."


class FrameView(QWidget):
    """The highest-scoring frame of the selection, or of what is passing while it plays."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.pictures: FrameMaps | None = None
        self.caption = text_label(faint=True)
        tips = {
            "Frame": "The frame as received, over the site's normal floor.",
            "Reconstruction": "The frame as the model expects the site to look: without what is "
            "foreign.",
            "Noise attention": "Where the two differ, as a share of the level there.",
        }
        self._plots, self._images, columns = [Plot(workspace) for _ in tips], [], []
        for plot, (title, tip) in zip(self._plots, tips.items(), strict=True):
            plot.plotItem.showAxes(False)
            plot.box.setMouseEnabled(False, False)
            plot.setToolTip(tip)
            plot.setMinimumHeight(60)
            self._images.append(plot.image())
            columns.append(column(plot, text_label(title, faint=True, wrap=False)))
        self._row = QWidget()
        self._row.setLayout(column(row(*columns)))
        self.setLayout(column(self.caption, self._row))
        self._asked: object = None
        workspace.opened.connect(lambda: setattr(self, "_asked", None))
        workspace.opened.connect(lambda: self._show([], _EMPTY))
        workspace.selected.connect(self._follow)
        workspace.surveyed.connect(lambda: None if workspace.is_playing else self._follow())
        follow_playing(self, workspace, "frame", self._follow)

    def _follow(self) -> None:
        workspace, job = self._workspace, self._workspace.job
        samples = workspace.selection.samples if workspace.selection else range(0)
        if workspace.is_playing or not samples:
            samples = workspace.passing if workspace.is_playing else workspace.visible
        asked = samples, job.scores, len(frames_within(job.scores.frames, samples))
        if asked == self._asked:
            return
        self._asked, frame = asked, job.clearest_frame(samples)
        span = None if frame is None else (int(frame["start"]), int(frame["stop"]))
        workspace.tasks.cancel("frame")
        model = span and job.model_at(span[0])
        if frame is None or span is None or model is None:
            self._show([], _EMPTY)
            return
        caption = (
            f"The frame at {job.source.place_s(span[0]):.3f} s scores {frame['score']:.1f}, "
            f"{'over' if frame['score'] >= workspace.threshold else 'under'} the threshold of "
            f"{workspace.threshold:.1f}."
        )
        workspace.tasks.start(
            DrawFrames(job.source, ((span, model),)),
            lambda found: self._show(found, caption),
            on_error=lambda reason: self._show([], reason),
            key="frame",
        )

    def _show(self, found: list[FrameMaps], caption: str) -> None:
        self.pictures = pictures = found[0] if found else None
        self.caption.setText(caption)
        if pictures is None:
            for image in self._images:
                image.clear()
            return
        shown_db, rebuilt_db = decibels(pictures.amplitude**2), decibels(pictures.rebuilt**2)
        levels = (
            float(np.quantile(shown_db, 0.05)),
            max(float(shown_db.max()), float(np.median(shown_db)) + 10),
        )
        tables = [self._workspace.settings.colour_map] * 2 + ["magma"]
        layers = (shown_db, levels), (rebuilt_db, levels), (pictures.attention, (0, 1))
        for plot, image, (values, (low, high)), table in zip(
            self._plots, self._images, layers, tables, strict=True
        ):
            # A sweep has more bins than there are pixels, and a carrier may fill only one.
            shown = shrink(values, -(-values.shape[1] // plot.width()), 1)
            paint(image, theme.to_indices(shown, low, high), table)
            plot.box.setRange(xRange=(0, shown.shape[1]), yRange=(0, len(shown)), padding=0)

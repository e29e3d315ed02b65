"""The Detector panel: the model, its sensitivity, its ROC, and one frame as the VAE saw it."""

import math

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QSlider, QStackedWidget, QWidget

from bandwatch.anomaly.evaluation import SCORE_TITLES, Evaluation, evaluate
from bandwatch.anomaly.readings import Pictures, frames_within
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.gui import theme
from bandwatch.gui.detection import Detection
from bandwatch.gui.jobs import Job, Lane
from bandwatch.gui.plots import Plot
from bandwatch.gui.widgets import check_box, column, combo_box, row, text_label, throttled
from bandwatch.gui.workspace import Workspace

_NO_MODEL = "No model yet. Open a recording of the site as it normally is, and click Train."
_STEPS_PER_DECADE = 10
_ROC_COLOURS = dict(zip(SCORE_TITLES, ("blue", "green", "purple"), strict=True))


class DetectorPanel(QWidget):
    def __init__(self, workspace: Workspace, detection: Detection) -> None:
        super().__init__()
        self._workspace = workspace
        self.model_label, self.expectation = text_label(), text_label(faint=True, wrap=False)
        self.sensitivity = QSlider(Qt.Orientation.Horizontal)
        self.sensitivity.setRange(-8 * _STEPS_PER_DECADE, 22)
        self.sensitivity.setToolTip(
            "Further right finds weaker signals and raises more false alarms. 'Extrapolated' means "
            "that the normal session was too short to count so few."
        )
        self.sensitivity.valueChanged.connect(
            lambda step: detection.set_sensitivity(10 ** (step / _STEPS_PER_DECADE))
        )
        self.loss, self.roc, self.frame = (
            LossPlot(workspace),
            RocView(workspace),
            FrameView(workspace),
        )
        self.pages = QStackedWidget()
        self.pages.setMinimumHeight(130)
        self.pages.addWidget(self.roc)
        self.pages.addWidget(self.loss)
        self.overlay = check_box(
            "Attention overlay",
            False,
            lambda on: workspace.restyle(shows_attention=on),
            "Colour the waterfall red where a flagged frame differs from normal.",
        )
        shown = combo_box(
            {title: name for name, title in SCORE_TITLES.items()},
            "score",
            lambda name: workspace.restyle(score=name),
            "What is drawn beside the waterfall. Score is noise attention, pooled locally and "
            "joined with the floor; the other two are summed over the whole frame.",
        )
        layout = column(
            self.model_label,
            row(text_label("Sensitivity", tight=True), self.sensitivity),
            self.expectation,
            self.pages,
            self.frame,
            row(self.overlay, None, shown),
            margin=6,
        )
        layout.setStretchFactor(self.pages, 5)
        layout.setStretchFactor(self.frame, 4)
        self.setLayout(layout)
        detection.training_began.connect(self._begin_training)
        detection.training_ended.connect(self._follow)
        detection.loss_reported.connect(self.loss.add_loss)
        follow = throttled(self, 50, self._follow)
        for signal in (workspace.model_changed, workspace.scored):
            signal.connect(follow)
        self._follow()

    def _begin_training(self) -> None:
        self.loss.restart()
        self._follow()

    def _follow(self) -> None:
        workspace, model = self._workspace, self._workspace.model
        is_training = workspace.jobs.is_busy("train")
        self.pages.setCurrentWidget(self.loss if is_training else self.roc)
        text = model.describe() if model else _NO_MODEL
        if model and not model.tuning.segments(workspace.source):
            text += " It does not fit what is open: click Train for one that does."
        elif model and not workspace.document.model and not workspace.jobs.is_busy("scan"):
            text += " Click Scan to use it here."
        self.model_label.setText("Learning what is normal here…" if is_training else text)
        scored = workspace.document.model or model
        self.sensitivity.setEnabled(scored is not None)
        threshold = workspace.threshold
        self.expectation.setText(
            f"Threshold {threshold:.1f}: {scored.describe_threshold(threshold)}"
            if scored and threshold
            else ""
        )
        with QSignalBlocker(self.sensitivity):
            self.sensitivity.setValue(
                round(math.log10(workspace.false_events_per_hour) * _STEPS_PER_DECADE)
            )


class LossPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.setToolTip(
            "How far the model still is from knowing the site. It should fall, then level off."
        )
        self.name_axis("left", "Loss")
        self.box.setMouseEnabled(False, False)
        self.losses: list[float] = []
        self._curve, self._redraw = self.curve("blue"), throttled(self, 250, self._draw)

    def restart(self) -> None:
        self.losses = []
        self._curve.clear()

    def add_loss(self, loss: float) -> None:
        self.losses.append(loss)
        self._redraw()

    def traces(self) -> dict[str, Floats]:
        return {"loss": np.array(self.losses)}

    def _draw(self) -> None:
        if len(self.losses) > 20:
            smooth = np.convolve(self.losses, np.full(20, 1 / 20), "valid")
            self._curve.setData(smooth)
            self.box.setRange(xRange=(0, max(200, len(smooth))), yRange=(0, smooth.max()))


class RocPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.setToolTip(
            "The ROC: the share of anomalous frames caught (up) against the share of normal ones "
            "flagged (across), at every threshold. The dot is the present one."
        )
        self.box.setMouseEnabled(False, False)
        self.box.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.06)
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).setTicks([[(0, "0"), (0.5, "50%"), (1, "100%")]])
        self.curves = {name: self.curve(colour) for name, colour in reversed(_ROC_COLOURS.items())}
        self.point = self.add(pg.ScatterPlotItem(size=9), "orange")

    def traces(self) -> dict[str, Floats]:
        parts = ("false_alarms", "detections")
        return {
            f"{name}_{part}": values
            for name, curve in self.curves.items()
            for part, values in zip(parts, curve.getData(), strict=True)
        }


class RocView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.plot = workspace, RocPlot(workspace)
        self.evaluation: Evaluation | None = None
        self.aucs = {name: text_label(wrap=False) for name in SCORE_TITLES}
        for label in self.aucs.values():
            label.setToolTip(
                "Area under the ROC, with its 95% interval: 1 is perfect, and 0.5 is guessing."
            )
        self.summary = text_label(faint=True)
        layout = row(self.plot, column(*self.aucs.values(), self.summary, None))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)
        self.setLayout(layout)
        self._graded: object = None
        workspace.surveyed.connect(throttled(self, 50, self._grade))
        workspace.labelled.connect(self._grade)
        workspace.scored.connect(self._move_point)
        workspace.restyled.connect(lambda: self._show(self.evaluation, self.summary.text()))

    def _grade(self) -> None:
        workspace = self._workspace
        scans = [d.survey.scan for d in workspace.documents if d.survey]
        names = list(workspace.settings.anomaly_labels)
        graded = scans, [scan.source.labels for scan in scans], names
        if graded == self._graded:
            return
        self._graded = graded
        if not any(graded[1]):
            workspace.jobs.cancel("grade")
            self._show(
                None,
                "For a ROC, scan a recording whose anomalies are labelled. To label one, hold "
                "Shift and drag over it.",
            )
            return
        job = Job(
            lambda _: evaluate(scans, names),
            key="grade",
            on_error=lambda reason: self._show(None, reason),
        )
        job.on_done = lambda found: self._show(found, " ".join([found.summary, *found.notices[:1]]))
        workspace.jobs.start(Lane.THREAD, job)

    def _show(self, evaluation: Evaluation | None, summary: str) -> None:
        self.evaluation = evaluation
        self.summary.setText(summary)
        self.plot.setVisible(evaluation is not None)
        for name, label in self.aucs.items():
            label.setVisible(evaluation is not None)
            if evaluation:
                roc, (low, high) = evaluation.rocs[name], evaluation.intervals[name]
                self.plot.curves[name].setData(*roc.outline())
                interval = f" ({low:.2f} to {high:.2f})" * (name == "score")
                label.setText(
                    f"{SCORE_TITLES[name]}: {'AUC ' * (name == 'score')}{roc.auc:.3f}{interval}"
                )
                theme.tint(label, getattr(self._workspace.theme, _ROC_COLOURS[name]))
        self._move_point()

    def _move_point(self) -> None:
        if self.evaluation and (threshold := self._workspace.threshold):
            self.plot.point.setData(pos=[self.evaluation.rocs["score"].point(threshold)])


class FrameView(QWidget):
    """The selected frame, or the highest-scoring one of a longer selection."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.pictures: Pictures | None = None
        self.caption = text_label(faint=True, wrap=False)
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
            plot.setMinimumHeight(85)
            self._images.append(plot.image())
            columns.append(column(plot, text_label(title, faint=True, wrap=False)))
        self._row = QWidget()
        self._row.setLayout(column(row(*columns)))
        self.setLayout(column(self.caption, self._row))
        self._asked: object = None
        workspace.selected.connect(self._follow)
        workspace.surveyed.connect(self._follow)

    def _follow(self) -> None:
        workspace, document = self._workspace, self._workspace.document
        samples = workspace.selection.samples if workspace.selection else range(0)
        frames = frames_within(document.readings.frames, samples)
        if not samples and document.survey and document.survey.events and not document.is_live:
            first = document.survey.events[0]
            frames = frames_within(document.readings.frames, range(first.start, first.stop))
        frame = frames[frames["score"].argmax()] if len(frames) else None
        span = None if frame is None else (int(frame["start"]), int(frame["stop"]))
        if (span, document.readings) == self._asked:
            return
        self._asked = span, document.readings
        workspace.jobs.cancel("frame")
        if frame is None or span is None:
            self._show([], "After a scan, click a frame to see what the model made of it.")
            return
        caption = (
            f"Frame at {span[0] / document.source.sample_rate_hz:.3f} s: score "
            f"{frame['score']:.1f}, "
            f"attention {frame['noise_attention']:,.0f}, error {frame['reconstruction_error']:,.0f}"
        )
        job = Job(
            "pictures",
            (document.source, document.model, [span]),
            lambda found: self._show(found, caption),
            key="frame",
        )
        job.on_error = lambda reason: self._show([], reason)
        workspace.jobs.start(Lane.QUICK, job)

    def _show(self, found: list[Pictures], caption: str) -> None:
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
        layers = (
            theme.to_indices(shown_db, *levels),
            theme.to_indices(rebuilt_db, *levels),
            theme.to_indices(pictures.attention, 0, 1),
        )
        for plot, image, layer, table in zip(
            self._plots, self._images, layers, tables, strict=True
        ):
            image.setImage(layer, autoLevels=False, levels=None, lut=theme.colour_table(table))
            plot.box.setRange(xRange=(0, layer.shape[1]), yRange=(0, len(layer)), padding=0)

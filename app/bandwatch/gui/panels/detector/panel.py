"""The Detector panel: the model, its sensitivity, its ROC, and one frame as the VAE saw it."""

import math

import numpy as np
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QSlider, QStackedWidget, QWidget

from bandwatch.anomaly.evaluation import SCORE_TITLES
from bandwatch.anomaly.model import Model
from bandwatch.arrays import Floats
from bandwatch.gui.controllers.models import Models
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.panels.detector.frame_view import FrameView
from bandwatch.gui.panels.detector.roc_view import RocView
from bandwatch.gui.widgets.basic import (
    button,
    check_box,
    column,
    combo_box,
    row,
    text_label,
    throttled,
)
from bandwatch.gui.widgets.plots import Plot
from bandwatch.gui.workspace import Workspace

_NO_MODEL = "No model yet. Open a recording of the site as it normally is, and click Train."
_STEPS_PER_DECADE = 10


class DetectorPanel(QWidget):
    def __init__(self, workspace: Workspace, models: Models, scanner: Scanner) -> None:
        super().__init__()
        self._workspace = workspace
        self.model_label, self.expectation = text_label(), text_label(faint=True)
        self._models, self.offer = (
            models,
            button("", models.take_offer, "The newest model that fits what is open."),
        )
        self.sensitivity = QSlider(Qt.Orientation.Horizontal)
        self.sensitivity.setRange(-8 * _STEPS_PER_DECADE, 22)
        self.sensitivity.setToolTip(
            "Further right finds weaker signals and raises more false alarms. The rate that is "
            "stated is what normal signal, which the model had not learned, can vouch for."
        )
        self.sensitivity.valueChanged.connect(
            lambda step: scanner.set_sensitivity(10 ** (step / _STEPS_PER_DECADE))
        )
        self.loss = LossPlot(workspace)
        self.roc = RocView(workspace)
        self.frame = FrameView(workspace)
        self.pages = QStackedWidget()
        self.pages.setMinimumHeight(110)
        self.pages.addWidget(self.roc)
        self.pages.addWidget(self.loss)
        self.overlay = check_box(
            "Attention overlay",
            False,
            lambda on: workspace.restyle(shows_attention=on),
            "Outline in red where a flagged frame differs from normal.",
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
            self.offer,
            row(text_label("Sensitivity", tight=True), self.sensitivity),
            self.expectation,
            self.pages,
            self.frame,
            row(self.overlay, None, shown),
            margin=6,
        )
        layout.setStretchFactor(self.pages, 7)
        layout.setStretchFactor(self.frame, 3)
        self.setLayout(layout)
        models.training_began.connect(self._begin_training)
        models.training_ended.connect(self._follow)
        models.loss_reported.connect(self.loss.add_loss)
        follow = throttled(self, 50, self._follow)
        for signal in (
            workspace.model_changed,
            workspace.scored,
            workspace.surveyed,
            models.offered,
        ):
            signal.connect(follow)
        self._follow()

    def _begin_training(self) -> None:
        self.loss.restart()
        self._follow()

    def _follow(self) -> None:
        workspace, model = self._workspace, self._workspace.model
        is_training = workspace.tasks.is_busy("train")
        self.pages.setCurrentWidget(self.loss if is_training else self.roc)
        text = model.describe() if model else _NO_MODEL
        if model and not model.fits(workspace.source):
            text += " It does not fit what is open: train one on a normal session like it."
        elif model and not workspace.job.model and not workspace.tasks.is_busy("scan"):
            text += " Click Scan to use it here."
        self.model_label.setText("Learning what is normal here…" if is_training else text)
        scored = workspace.job.model or model
        scored = scored if scored and scored.is_learned else None
        self.sensitivity.setEnabled(scored is not None)
        threshold = workspace.threshold
        self.expectation.setText(self._expected(scored, threshold) if scored and threshold else "")
        if offer := self._models.offer:
            self.offer.setText(f"Use the model of {offer.title}".replace("&", "&&"))
        self.offer.setVisible(offer is not None and not is_training)
        with QSignalBlocker(self.sensitivity):
            self.sensitivity.setValue(
                round(math.log10(workspace.false_events_per_hour) * _STEPS_PER_DECADE)
            )

    def _expected(self, model: Model, threshold: float) -> str:
        text, job = (
            f"Threshold {threshold:.1f}: {model.describe_threshold(threshold)}.",
            self._workspace.job,
        )
        if job.survey and job.survey.scan.watched:
            return f"{text} This watch: {job.survey.dismissals}."
        return f"{text} {model.advice(threshold)}"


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

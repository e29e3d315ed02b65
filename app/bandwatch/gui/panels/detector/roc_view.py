"""The ROC of each score, against the labels of the open session."""

from dataclasses import dataclass
from html import escape

import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from bandwatch.anomaly.evaluation import SCORE_TITLES, Evaluation, evaluate
from bandwatch.anomaly.scan import Scan
from bandwatch.arrays import Floats
from bandwatch.gui import theme
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.widgets.basic import column, row, text_label, throttled
from bandwatch.gui.widgets.plots import BOTTOM_AXIS_PIXELS, Plot
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.labels import measurements

_LISTED_SESSIONS = 20
_LEFT_PIXELS, _WIDTH_SHARE = 48, 0.55
_ROC_COLOURS = dict(zip(SCORE_TITLES, ("blue", "green", "purple"), strict=True))


@dataclass(frozen=True)
class _Grade(Request[Evaluation, None]):
    scans: tuple[Scan, ...]
    anomaly_labels: tuple[str, ...]

    def run(self, context: Context[None]) -> Evaluation:
        return evaluate(self.scans, self.anomaly_labels)


class RocPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.setToolTip(
            "The ROC: the share of anomalous frames caught (up) against the share of normal ones "
            "flagged (across), at every threshold. The dot is the present one."
        )
        self.box.setMouseEnabled(False, False)
        self.box.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.09)
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).setTicks([[(0, "0"), (0.5, "50"), (1, "100")]])
            self.plotItem.getAxis(side).setStyle(hideOverlappingLabels=False)
        self.name_axis("left", "Caught (%)")
        self.name_axis("bottom", "False alarms (%)")
        self.plotItem.getAxis("left").setWidth(_LEFT_PIXELS)
        self.plotItem.getAxis("bottom").setHeight(BOTTOM_AXIS_PIXELS)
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
        layout.setStretch(1, 1)
        layout.setAlignment(self.plot, Qt.AlignmentFlag.AlignTop)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(layout)
        self._graded: object = None
        workspace.surveyed.connect(throttled(self, 50, self._grade))
        workspace.labelled.connect(self._grade)
        workspace.model_changed.connect(self._grade)
        workspace.scored.connect(self._move_point)
        workspace.restyled.connect(lambda: self._show(self.evaluation, self.summary.text()))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """The plot's area stays square."""
        width = round(_WIDTH_SHARE * self.width()) - _LEFT_PIXELS
        side = max(1, min(width, self.height() - BOTTOM_AXIS_PIXELS))
        self.plot.setFixedSize(side + _LEFT_PIXELS, side + BOTTOM_AXIS_PIXELS)

    def _grade(self) -> None:
        workspace = self._workspace
        scans = [survey.scan for survey in workspace.surveys.values()]
        # The panel names the present model, so an earlier one's scans are not graded under it.
        scans = [s for s in scans if workspace.model and s.model.profile == workspace.model.profile]
        names = list(workspace.settings.anomaly_labels)
        graded = scans, [scan.source.labels for scan in scans], names
        if graded == self._graded:
            return
        self._graded = graded
        if not any(len(measurements(own)) < len(own) for own in graded[1]):
            workspace.tasks.cancel("grade")
            self._show(
                None,
                "For a ROC, scan a labelled recording with this model. To label an anomaly, hold "
                "Shift and drag over it.",
            )
            return
        workspace.tasks.start(
            _Grade(tuple(scans), tuple(names)),
            lambda found: self._show(found, " ".join([found.summary, *found.notices[:1]])),
            on_error=lambda reason: self._show(None, reason),
            key="grade",
        )

    def _show(self, evaluation: Evaluation | None, summary: str) -> None:
        self.evaluation = evaluation
        self.summary.setText(summary)
        sessions = evaluation.sessions[:_LISTED_SESSIONS] if evaluation else []
        self.summary.setToolTip("".join(f"<p>{escape(each.line)}</p>" for each in sessions))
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

"""The History panel: trends, occupancy, and an emitter's times of day."""

import time
from dataclasses import dataclass
from datetime import tzinfo

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QTabWidget, QWidget

from bandwatch.analysis.trends import Trends, trends
from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.arrays import Floats
from bandwatch.dsp.bands import Band
from bandwatch.dsp.measurements import BUSY_DB
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.panels.history.plots import ActivityPlot, LevelPlot, OccupancyPlot
from bandwatch.gui.widgets.basic import column, text_label, timer
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.source import Source
from bandwatch.survey.activity import Activity
from bandwatch.survey.survey import Survey
from bandwatch.units import counted, format_hz

_NO_EMITTER = "Select an event, to see at what times of day its emitter is on the air."
_RENEWED_SHARE, _LEAST_RENEWAL_S = 0.01, 2  # by which a watch grows before it is read again


@dataclass(frozen=True)
class _ReadTrends(Request[Trends, None]):
    source: Source
    samples: range
    band_hz: Band | None
    zone: tzinfo | None

    def run(self, context: Context[None]) -> Trends:
        return trends(self.source, self.samples, self.band_hz, self.zone, context.progress)


@dataclass(frozen=True)
class _ReadActivity(Request[tuple[Emitter, tuple[Floats, Floats]] | None, None]):
    survey: Survey
    event_number: int
    zone: tzinfo | None

    def run(self, context: Context[None]) -> tuple[Emitter, tuple[Floats, Floats]] | None:
        for emitter in self.survey.emitters + self.survey.conditions:
            if any(event.number == self.event_number for event in emitter.events):
                return emitter, Activity(self.survey.scan, self.zone).of(emitter.events)
        return None


class HistoryPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.floor = LevelPlot(workspace, {"floor_dbfs_hz": "green"}, "/Hz")
        self.band = LevelPlot(workspace, {"band_peak_dbfs": "faint", "band_dbfs": "blue"})
        self.occupancy, self.activity = OccupancyPlot(workspace), ActivityPlot(workspace)
        self.caption, self.emitter = text_label(faint=True), text_label(_NO_EMITTER, faint=True)
        busy = (
            f"For each hour and channel, the time spent {BUSY_DB} dB over the noise: from dark, "
            "for 0.01% or less, to bright, for all of it. Point at one to read it."
        )
        self.pages = QTabWidget()
        for title, parts in {
            "Levels": (self.caption, self.floor, self.band),
            "Occupancy": (text_label(busy, faint=True), self.occupancy),
            "Time of day": (self.emitter, self.activity),
        }.items():
            page, layout = QWidget(), column(*parts, margin=4)
            for plot in parts[1:]:
                layout.setStretchFactor(plot, 1)
            page.setLayout(layout)
            self.pages.addTab(page, title)
        self.setLayout(column(self.pages))
        self._trends_asked: object = None
        self._activity_asked: object = None
        self._renewal_s = 0.0
        for signal in (workspace.selected, workspace.restyled, workspace.surveyed):
            signal.connect(self._ask)
        timer(self, 1000, self._ask).start()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._ask()

    def _ask(self) -> None:
        if self.isVisible():
            self._ask_for_trends()
            self._ask_for_activity()

    def _ask_for_trends(self) -> None:
        workspace, job = self._workspace, self._workspace.job
        source, band_hz = job.source, workspace.selection and workspace.selection.band_hz
        state = job, source.archive, band_hz, workspace.zone, workspace.levels
        is_due = source.is_live and time.monotonic() > self._renewal_s
        if state == self._trends_asked and not (is_due and not workspace.tasks.is_busy("trends")):
            return
        if state != self._trends_asked:
            self._show(None, "Reading…")
        self._trends_asked, length_s = state, len(job.samples) / source.sample_rate_hz
        self._renewal_s = time.monotonic() + max(_LEAST_RENEWAL_S, _RENEWED_SHARE * length_s)
        if source.is_live and not source.archive:
            self._show(None, "A radio has a history once it is watched.")
            return
        workspace.tasks.start(
            _ReadTrends(source, job.samples, band_hz or None, workspace.zone),
            self._show,
            on_error=lambda reason: self._show(None, reason),
            title="" if source.archive else "Reading the history",
            key="trends",
        )

    def _show(self, found: Trends | None, caption: str = "") -> None:
        if found:
            band = " to ".join(format_hz(hz, digits=6) for hz in found.band_hz)
            caption = (
                f"The noise floor; and from {band} the mean power, with the highest level in grey. "
                "Drag over a band or select an event to follow it."
            )
        self.caption.setText(caption)
        for plot in (self.floor, self.band, self.occupancy):
            plot.take(found)

    def _ask_for_activity(self) -> None:
        workspace, survey = self._workspace, self._workspace.job.survey
        event = workspace.selection and workspace.selection.event
        request = survey and event and _ReadActivity(survey, event.number, workspace.zone)
        if request == self._activity_asked:
            return
        self._activity_asked = request
        workspace.tasks.cancel("activity")
        if not request:
            self._show_activity(None)
        elif workspace.source.time_at(0) is None:
            self._show_activity(None, "This recording does not say when it was made.")
        else:
            workspace.tasks.start(request, self._show_activity, key="activity")

    def _show_activity(
        self, found: tuple[Emitter, tuple[Floats, Floats]] | None, caption: str = _NO_EMITTER
    ) -> None:
        if found:
            emitter, zone_name = found[0], self._workspace.zone_name
            caption = (
                f"{emitter.name or emitter.clearest.reason.heading} at "
                f"{format_hz(emitter.clearest.frequency_hz, digits=6)}: "
                f"{counted(len(emitter.events), 'event')}, by the hour of the day ({zone_name}). "
                "Striped hours were not observed."
            )
        self.emitter.setText(caption)
        self.activity.take(found and found[1])

"""The Map panel: a signal's level along the track, and bearings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QDoubleSpinBox, QFileDialog, QWidget

from bandwatch.analysis.locating.bearings import (
    MOST_BEARINGS,
    USUAL_ERROR_DEG,
    Bearing,
    bearings_on,
)
from bandwatch.analysis.locating.chart import Chart, Trail
from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.controllers.positioning import Positioner
from bandwatch.gui.panels.map.here import Here
from bandwatch.gui.panels.map.plot import MapPlot
from bandwatch.gui.panels.map.walk import Walk
from bandwatch.gui.widgets.basic import ask_where_to_save, button, column, row, text_label
from bandwatch.gui.workspace import Workspace
from bandwatch.job import mapping
from bandwatch.job.job import Job
from bandwatch.job.locating import track_from
from bandwatch.recordings.positions.log import PositionLog, read_position_log

_NO_PLACE = "Connect a GPS receiver, type where you are, or give a recording its log."
_NO_SIGNAL = "Select a signal and click Map it, to colour the track by its level."


@dataclass(frozen=True)
class _ReadLog(Request[PositionLog, None]):
    path: Path

    def run(self, context: Context[None]) -> PositionLog:
        return read_position_log(self.path)


@dataclass(frozen=True)
class _Measure(Request[Trail, None]):
    job: Job
    band_hz: Band | None

    def run(self, context: Context[None]) -> Trail:
        return mapping.chart(self.job, self.band_hz, progress=context.progress).trail


class MapPanel(QWidget):
    def __init__(
        self, workspace: Workspace, positioner: Positioner, chosen_band: Callable[[], Band]
    ) -> None:
        super().__init__()
        self._workspace, self._positioner, self._job = workspace, positioner, workspace.job
        self.here, self.plot, self.caption = (
            Here(workspace, positioner),
            MapPlot(workspace),
            text_label(),
        )
        self.chart, self._walk = Chart(), Walk(workspace)
        self._trail: Trail | None = None  # of a file, once it has been asked for
        self._unsaved: list[Bearing] = []  # of the last radio, which no file holds
        self.azimuth, self.error = _degrees(0, 359, 0), _degrees(1, 45, USUAL_ERROR_DEG)
        self.azimuth.setWrapping(True)
        self.azimuth.setToolTip("From true north: add the local declination to a compass's.")
        self.error.setPrefix("± ")
        self.error.setToolTip("Two bearings in three are off by less than this.")
        self.add = button("Add", self._add_bearing, "A bearing from where you are now.")
        self.remove = button("Remove last", self._remove_bearing, "Of the recording on show.")
        self.follow = button("Map it", lambda: self.map(chosen_band()), _NO_SIGNAL)
        self.log = button("Log…", self._ask_for_log, "An NMEA or GPX log of where it was recorded.")
        self.export = button("Export…", self._export, "As GeoJSON, KML or a picture.")
        bearing = text_label("Bearing", tight=True), self.azimuth, self.error, self.add, self.remove
        tools = self.follow, self.log, button("Fit", self._fit, "Show all of it."), self.export
        layout = column(self.here, row(*bearing), self.plot, self.caption, row(*tools), margin=6)
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)
        workspace.opened.connect(self._on_opened)
        for signal in (self._walk.grown, positioner.changed, workspace.restyled):
            signal.connect(self._draw)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._draw()

    def map(self, band_hz: Band) -> None:
        self._walk.follow(band_hz)
        self._trail = None
        self._draw()

    @property
    def _bearings(self) -> list[Bearing]:
        """The whole session's, as recordings from several places each give one. Its own come last.

        Two runs may have been handed the same bearing, which must not count twice.
        """
        own = self._job.notes.bearings
        session = dict.fromkeys(each for job in self._workspace.jobs for each in job.notes.bearings)
        others = [each for each in session if each not in own]
        return bearings_on([*others, *own], self._walk.band_hz)[-MOST_BEARINGS:]

    @property
    def _removable(self) -> list[Bearing]:
        return [each for each in self._bearings if each in self._job.notes.bearings]

    def _on_opened(self) -> None:
        earlier, job = self._job, self._workspace.job
        if (
            not job.source.is_live
            and self._walk.band_hz
            and not job.is_tuned_to(self._walk.band_hz)
        ):
            self._walk.band_hz = None
        self._workspace.tasks.cancel("map")
        self._job, self._trail = job, None
        self._hand_on_bearings(earlier, job)
        self._fit()

    def _hand_on_bearings(self, earlier: Job, job: Job) -> None:
        """Those that no file holds go on to the next radio, since a hunt outlasts a retune."""
        if earlier.source.is_live or (earlier.notes.bearings and not earlier.file):
            self._unsaved = [] if earlier.file else earlier.notes.bearings
        if job.source.is_live and self._unsaved:
            saved = job.notes.bearings if job.file else []
            job.set_bearings([*saved, *(each for each in self._unsaved if each not in saved)])

    def _fit(self) -> None:
        self.plot.show_everything()
        self._draw()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        job, is_live = self._job, self._job.source.is_live
        if self._trail is None and not is_live:
            track = job.notes.details.track(job.source)
            self._trail = Trail.of_track(track)
            if len(track):
                request = _Measure(job, self._walk.band_hz)
                self._workspace.tasks.start(request, self._take, title="Mapping", key="map")
        self.chart = Chart(self._walk.trail if is_live else self._trail or Trail(), self._bearings)
        colours = self.plot.take(self.chart, self._positioner.position)
        has_places = bool(len(self.chart.places_deg))
        advice = _NO_SIGNAL if has_places or self._positioner.position else _NO_PLACE
        self.caption.setText(" ".join([*self.chart.findings, colours]).strip() or advice)
        self.remove.setEnabled(bool(self._removable))
        self.export.setEnabled(has_places)
        self.log.setEnabled(not is_live)

    def _take(self, trail: Trail) -> None:
        self._trail = trail
        self._fit()

    def _add_bearing(self) -> None:
        if (position := self._positioner.position) is None:
            raise BandwatchError("A bearing needs a position. Wait for a fix, or type one.")
        bearing = Bearing(position, self.azimuth.value(), self.error.value(), self._walk.band_hz)
        self._set_bearings([*self._job.notes.bearings, bearing])

    def _remove_bearing(self) -> None:
        last = self._removable[-1]
        self._set_bearings([each for each in self._job.notes.bearings if each is not last])

    def _set_bearings(self, bearings: list[Bearing]) -> None:
        self._job.set_bearings(bearings)
        self._fit()

    def _ask_for_log(self) -> None:
        if self._job.watched and len(self._job.source.track):
            raise BandwatchError("This run has its track already, which is never replaced.")
        kinds = "NMEA or GPX (*.nmea *.log *.txt *.gpx);;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "A log of positions", "", kinds)[0]:
            then = partial(self._take_log, self._job)
            self._workspace.tasks.start(_ReadLog(Path(name)), then, title="Reading", key="map")

    def _take_log(self, job: Job, log: PositionLog) -> None:
        try:
            track = track_from(log, job.source)
        except BandwatchError as error:
            self._take(Trail.of_log(log))
            self._workspace.say(f"The log is shown by itself. {error}")
        else:
            job.set_track(track)
            self._trail = None
            self._fit()

    def _export(self) -> None:
        chart, workspace = self.chart, self._workspace
        if path := ask_where_to_save(self, "Export", Path("map.geojson"), mapping.MAP_KINDS):
            write = partial(mapping.write_map, chart, path)
            workspace.tasks.save(write, lambda _: workspace.say(f"Saved {path}"))


def _degrees(lowest: float, highest: float, usual: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setDecimals(0)
    box.setRange(lowest, highest)
    box.setValue(usual)
    box.setSuffix("°")
    return box

"""The spectrum: traces, persistence, and the model's normal floor.

While playing, traces build up from the top of the waterfall. While paused they are of the
selection, or else of all that is on show.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from PyQt6.QtCore import pyqtSignal

from bandwatch.analysis.waterfall import SILENT_DB, shrink, sketch, waterfall
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.spectrogram import Rows
from bandwatch.dsp.traces import Persistence, Traces
from bandwatch.errors import BandwatchError
from bandwatch.gui import theme
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.scope.overload_marks import OverloadMarks
from bandwatch.gui.scope.tiles import rows_between
from bandwatch.gui.scope.waterfall_view import WaterfallView
from bandwatch.gui.widgets.basic import throttled
from bandwatch.gui.widgets.plots import LEFT_AXIS_PIXELS, Plot, paint, place
from bandwatch.gui.widgets.thinning import Thinning
from bandwatch.gui.workspace import Workspace
from bandwatch.job.job import Job
from bandwatch.recordings.trace_sheet import Trace
from bandwatch.sources.source import Spectra

# Each trace's title and its colour in the theme, in the order of drawing.
TRACES = {
    "max_hold": ("Max hold", "faint"),
    "min_hold": ("Min hold", "purple"),
    "live": ("Live", "blue"),
    "average": ("Average", "yellow"),
    "normal": ("Normal", "green"),
}
_PERSISTENCE_BINS, _FADE = 1024, 0.97
_MOST_BEHIND, _TRACED_VALUES = 64, 2_000_000  # rows or sweeps, and levels


@dataclass(frozen=True)
class _ReadSweeps(Request[Rows | None, None]):
    spectra: Spectra
    samples: range

    def run(self, context: Context[None]) -> Rows | None:
        held = range(
            max(0, self.samples.start), min(self.samples.stop, self.spectra.source.sample_count)
        )
        most_rows = max(2, _TRACED_VALUES // self.spectra.bin_count)
        return sketch(self.spectra, held, most_rows).rows if held else None


class SpectrumView(Plot):
    redrawn = pyqtSignal()
    aimed = pyqtSignal(tuple)  # at a band, by a double click

    def __init__(self, workspace: Workspace, waterfall: WaterfallView) -> None:
        super().__init__(workspace)
        self._waterfall = waterfall
        self.plotItem.hideAxis("bottom")
        self.plotItem.getAxis("left").setWidth(LEFT_AXIS_PIXELS)
        self.plotItem.getAxis("left").setStyle(maxTickLevel=0)
        self.plotItem.showGrid(y=True, alpha=0.5)
        self.box.setMouseEnabled(y=False)
        self.box.setXLink(waterfall.box)
        self._glow, self.overloads = self.image(), OverloadMarks(self)
        self._curves = {name: self.curve(colour) for name, (_, colour) in TRACES.items()}
        self.shown, self.shows_persistence = {"live", "average", "normal"}, False
        self._traces: Traces | None = None
        self._persistence: Persistence | None = None
        self._next, self._tuned_hz, self._range_db = 0, 0.0, (0.0, 0.0)
        self._asked: object = None
        self.least_top_db = -np.inf  # that the scale must reach, for a line that is drawn over it
        self._levels: tuple[object, dict[str, Floats]] = None, {}
        self._recompute = throttled(self, 80, self._from_selection)
        self._live_traces = WeakKeyDictionary[Job, tuple[Traces, float]]()
        workspace.opened.connect(self._open)
        workspace.restyled.connect(self.reset)
        for signal in (waterfall.rows_changed, workspace.viewed, workspace.selected):
            signal.connect(self._recompute)
        workspace.model_changed.connect(self.redraw)
        waterfall.box.sigXRangeChanged.connect(self.redraw)

    def reset(self) -> None:
        """Clear the holds and the average, and fit the scale afresh."""
        self._traces = self._persistence = self._asked = None
        self._range_db = 0.0, 0.0
        self.redraw()
        self._recompute()

    def advance(self) -> None:
        """Take in the rows that have passed the top of the waterfall."""
        workspace, tiles = self.workspace, self._waterfall.picture.shown
        if not workspace.is_playing or not tiles:
            return
        if workspace.origin_hz != self._tuned_hz:
            self._tuned_hz, self._traces, self._persistence = workspace.origin_hz, None, None
        if tiles[0].key.bins:
            self._advance_sweeps()
            return
        row_samples, visible = tiles[0].key.row_samples, workspace.visible
        ready = max((t.key.start + t.done * row_samples for t in tiles if t.done), default=0)
        stop = min(visible.stop // row_samples * row_samples, ready)
        tuned_from = workspace.source.segment_at(workspace.focus).start
        start = self._next if self._next in visible else stop - row_samples
        start = max(
            start, -(-tuned_from // row_samples) * row_samples, stop - _MOST_BEHIND * row_samples
        )
        if start < stop and (rows := rows_between(tiles, range(start, stop))):
            self._next = stop
            self._take(rows)

    def levels_db(self) -> dict[str, Floats]:
        """Each trace that is on, at every bin and in the unit on show."""
        self._drop_other_size()
        workspace, traces, power = self.workspace, self._traces, {}
        model = workspace.job.model or workspace.model
        state = (
            traces,
            traces and traces.count,
            {*self.shown},
            workspace.levels,
            model,
            workspace.origin_hz,
        )
        if state != self._levels[0]:
            for name in (name for name in TRACES if name in self.shown and traces):
                power[name] = self._normal() if name == "normal" else getattr(traces, name)
            levels = {
                n: workspace.levels.shift(decibels(p)) for n, p in power.items() if p is not None
            }
            self._levels = state, levels
        return self._levels[1]

    def offsets_hz(self) -> Floats:
        return self.workspace.spectra.offsets_hz

    def trace(self, name: str) -> Trace:
        """One of TRACES as it is now, in the unit on show."""
        workspace, traces = self.workspace, self._traces
        power = self._normal() if name == "normal" else getattr(traces, name, None)
        if power is None or not (power > 0).any():
            raise BandwatchError(f"There is no {TRACES[name][0].lower()} trace yet.")
        is_peak = workspace.display.detector == "peak" and name not in ("average", "normal")
        return Trace(
            f"{TRACES[name][0]} of {workspace.source.name}",
            (workspace.origin_hz + self.offsets_hz())[power > 0],
            workspace.levels.shift(decibels(power[power > 0])),
            workspace.levels.unit,
            "peak" if is_peak else "mean",
            workspace.spectra.rbw_hz,
        )

    def traces(self) -> dict[str, Floats]:
        unit, levels = self.workspace.levels.unit.lower(), self.levels_db()
        frequencies = {"frequency_hz": self.workspace.origin_hz + self.offsets_hz()}
        return (
            frequencies | {f"{n}_{unit}": t.astype(float).round(2) for n, t in levels.items()}
            if levels
            else {}
        )

    def redraw(self) -> None:
        levels = self.levels_db()
        thinning = Thinning(self.offsets_hz(), self._waterfall.box.viewRange()[0], self.width())
        for name, curve in self._curves.items():
            curve.setVisible(name in levels)
            if name in levels:
                shown_db = thinning.of(levels[name])
                curve.setData(thinning.offsets_hz, shown_db, connect="all", skipFiniteCheck=True)
        self.name_axis("left", self.workspace.levels.unit)
        self._glow.setVisible(self.shows_persistence and self._persistence is not None)
        if self.shows_persistence and self._persistence:
            glow = np.sqrt(self._persistence.counts)
            indices = theme.to_indices(glow, 0, float(glow.max())) * (glow > 0.3)
            paint(self._glow, indices, "inferno")
            place(
                self._glow,
                self.workspace.source.span_hz,
                self.workspace.levels.shift(np.array(self._range_db)),
            )
        self.redrawn.emit()

    def _open(self) -> None:
        """A sweep that was left for a moment comes back with its holds."""
        left = self._live_traces.get(self.workspace.job)
        self.reset()
        self._traces, self._tuned_hz = left or (None, self._tuned_hz)

    def _advance_sweeps(self) -> None:
        """From the source, since the waterfall keeps only some of a wide sweep's bins."""
        spectra, self._asked = self.workspace.spectra, None
        stop = min(self.workspace.visible.stop, spectra.source.sample_count)
        start = self._next if 0 <= stop - self._next <= _MOST_BEHIND else stop - 1
        stop = min(stop, start + spectra.block_samples)
        if start < stop and start >= 0:
            self._next = stop
            self._take(waterfall(spectra, start, 1, stop - start))

    def _from_selection(self) -> None:
        workspace, tiles = self.workspace, self._waterfall.picture.shown
        if workspace.is_playing:
            return
        visible, chosen = workspace.visible, workspace.selection and workspace.selection.samples
        is_chosen = chosen and chosen.start < visible.stop and chosen.stop > visible.start
        samples = chosen if chosen and is_chosen else visible
        segment = workspace.source.segment_at(workspace.focus)
        if any(
            s.origin_hz != segment.origin_hz
            for s in workspace.source.segments_within(samples.start, samples.stop)
        ):
            margin = tiles[0].key.row_samples if tiles else 0
            samples = range(
                max(samples.start, segment.start + margin), min(samples.stop, segment.stop - margin)
            )
        if not (tiles and tiles[0].key.bins):
            self._show(rows_between(tiles, samples))
        elif self._asked != samples:
            self._asked = samples
            workspace.tasks.start(
                _ReadSweeps(workspace.spectra, samples), self._show, on_error=ignore, key="traces"
            )

    def _show(self, rows: Rows | None) -> None:
        self._traces = self._persistence = None
        if rows:
            self._take(rows)
        else:
            self.redraw()

    def _take(self, rows: Rows) -> None:
        display = self.workspace.display
        if rows.mean.shape[1] != len(self.offsets_hz()):  # the tiles have yet to catch up
            return
        if not (is_known := np.isfinite(rows.mean[:, 0] + rows.peak[:, 0])).all():
            rows = Rows(rows.mean[is_known], rows.peak[is_known])
        if not is_known.any():
            return
        self._drop_other_size()
        if self._traces:
            self._traces.add(rows)
        else:
            self._traces = Traces(rows, display.detector)
        if self.workspace.source.is_live and self.workspace.is_playing:
            self._live_traces[self.workspace.job] = self._traces, self._tuned_hz
        self._fit_scale(self._traces)
        if self.shows_persistence and self._range_db[0] < self._range_db[1]:  # silence has none
            power = getattr(rows, display.detector)[:: len(rows.mean) // 256 + 1]
            power = shrink(power, -(-power.shape[1] // _PERSISTENCE_BINS), 1)
            if self._persistence is None or self._persistence.range_db != self._range_db:
                self._persistence = Persistence(power.shape[1], self._range_db)
            self._persistence.add(power, _FADE)
        self.redraw()

    def _drop_other_size(self) -> None:
        """Other views may hear of a new source or FFT size first, and ask before `reset`."""
        if self._traces and len(self._traces.live) != len(self.offsets_hz()):
            self._traces = self._persistence = None

    def _fit_scale(self, traces: Traces) -> None:
        """In steps of 10 dB, and only ever outward, so that the scale does not fidget."""
        heard = traces.average[traces.average > 0]  # a sweep has none between its ranges
        rank = min(8, len(heard) // 8)
        floor_db = float(decibels(np.partition(heard, rank)[rank] if len(heard) else 0))
        top_db = max(float(decibels(traces.max_hold.max())), self.least_top_db)
        low_db, high_db = max(floor_db - 4, top_db - 130) // 10 * 10, (top_db + 12) // 10 * 10
        if self._range_db[0] < self._range_db[1]:
            low_db, high_db = min(low_db, self._range_db[0]), max(high_db, self._range_db[1])
        if top_db > SILENT_DB and (low_db, high_db) != self._range_db:
            self._range_db = low_db, high_db
            self.box.setYRange(*self.workspace.levels.shift(np.array(self._range_db)), padding=0.04)

    def _normal(self) -> Floats | None:
        """The model's floor, as it would read at the resolution on show."""
        workspace, source = self.workspace, self.workspace.source
        model = workspace.job.model or workspace.model
        if not (model and model.is_learned) or not model.fits(source, workspace.focus):
            return None
        return model.normal_power(workspace.spectra)

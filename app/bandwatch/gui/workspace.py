"""What the window is showing. Panels read it, change it, and follow its signals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.limits.line import LimitLine
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.calibration import DEFAULT_FALSE_EVENTS_PER_HOUR
from bandwatch.dsp.bands import Band, shifted
from bandwatch.dsp.resolution import Resolution
from bandwatch.errors import ModelError
from bandwatch.glimpse import Search
from bandwatch.glimpse.results import Identification
from bandwatch.gui.background.tasks import Tasks
from bandwatch.gui.selection import Selection
from bandwatch.gui.settings import Preferences
from bandwatch.gui.theme import THEMES, Theme
from bandwatch.gui.theme import apply as apply_theme
from bandwatch.job.job import Job
from bandwatch.recordings.trace_sheet import Trace
from bandwatch.sources.archived_spectra import shown_spectra
from bandwatch.sources.memory import MemorySource
from bandwatch.sources.source import Source, Spectra
from bandwatch.survey.survey import Survey
from bandwatch.units import Levels

_FIRST_SPAN_S, _FIRST_SPAN_SAMPLES = 6.0, 1 << 26
_FIRST_ROWS, _FEWEST_ROWS = 256, 16
_PASSING_S = 0.5
_LIVE_SPAN_S = 60  # a radio can be zoomed out this far before it has run for so long


@dataclass(frozen=True)
class Display:
    resolution: Resolution = field(default_factory=Resolution)
    detector: str = "peak"  # or "mean", which is an RMS detector
    colour_levels_db: tuple[float, float] | None = None  # None follows the signal
    shows_attention: bool = False
    score: str = "score"


class Workspace(QObject):
    opened = pyqtSignal()  # another job is the current one
    viewed = pyqtSignal()  # the time on show has moved
    selected = pyqtSignal()
    restyled = pyqtSignal()  # display options, theme or calibration
    model_changed = pyqtSignal()
    scored = pyqtSignal()  # more scores, or another threshold
    surveyed = pyqtSignal()  # events, verdicts or ignored bands
    labelled = pyqtSignal()
    limited = pyqtSignal()  # another reference or limit line
    said = pyqtSignal(str, bool)  # a message, and whether it is an error

    def __init__(self, parent: QObject, settings: Preferences) -> None:
        super().__init__(parent)
        self.settings, self.tasks = settings, Tasks(self)
        nothing = np.full(4096, np.nan, np.complex64)
        self._blank = Job(MemorySource.of(nothing, 4096, name="Nothing open"))
        self.jobs, self.job = [self._blank], self._blank  # the session, and the one on show
        self.hits: dict[Job, list[Search]] = {}  # of the last Find in each
        self.model: Model | None = None
        self.false_events_per_hour = DEFAULT_FALSE_EVENTS_PER_HOUR
        self.reference: Trace | None = None
        self.limit: Callable[[Levels], LimitLine] | None = None  # as each job has its own levels
        self.selection: Selection | None = None
        self.named: Identification | None = None  # the selection, by the Modulation panel
        self.display = Display()
        self.now_s = self.span_s = 1.0  # the waterfall's top edge, and its height
        self.is_playing = False
        self.tasks.failed.connect(self.fail)

    @property
    def source(self) -> Source:
        return self.job.source

    @property
    def spectra(self) -> Spectra:
        return shown_spectra(self.source, self.display.resolution)

    @property
    def surveys(self) -> dict[Job, Survey]:
        """Of those in the session that have been scanned."""
        return {job: job.survey for job in self.jobs if job.survey}

    @property
    def is_blank(self) -> bool:
        return self.job is self._blank

    @property
    def theme(self) -> Theme:
        return THEMES.get(self.settings.theme, THEMES["dark"])

    @property
    def levels(self) -> Levels:
        return self.job.notes.details.levels(self.source)

    @property
    def zone(self) -> tzinfo | None:
        """None is local time."""
        return None if self.settings.is_local_time else UTC

    @property
    def zone_name(self) -> str:
        return "Local time" if self.settings.is_local_time else "UTC"

    @property
    def threshold(self) -> float | None:
        model = self.job.model or self.model
        return model.threshold_for(self.false_events_per_hour) if model else None

    @property
    def visible(self) -> range:
        rate_hz = self.source.sample_rate_hz
        return range(round((self.now_s - self.span_s) * rate_hz), round(self.now_s * rate_hz))

    @property
    def focus(self) -> int:
        """The sample whose tuning the frequency axis shows."""
        visible = self.visible
        if self.selection and self.selection.samples.start in visible and not self.is_playing:
            return self.selection.samples.start
        return max(0, visible.stop - 1)

    @property
    def passing(self) -> range:
        """What has just come onto the waterfall."""
        stop = min(self.visible.stop, self.source.sample_count)
        count = max(self.spectra.window_samples, round(_PASSING_S * self.source.sample_rate_hz))
        return range(max(0, stop - count), max(0, stop))

    @property
    def origin_hz(self) -> float:
        return self.source.segment_at(self.focus).origin_hz

    def offsets_hz(self, band_hz: Band | None) -> Band:
        """A band as the plots hold it, from the tuning on show. None is the whole span."""
        return shifted(band_hz, -self.origin_hz) if band_hz else self.source.span_hz

    def say(self, message: str) -> None:
        self.said.emit(message, False)

    def fail(self, message: str) -> None:
        self.said.emit(message, True)

    def open(self, jobs: list[Job]) -> None:
        self.tasks.cancel("scan", "find")
        self.jobs, self.hits = jobs, {}
        self.show(jobs[0])

    def show(self, job: Job) -> None:
        self.job, self.selection, source = job, None, job.source
        self.named = None
        span_s = min(_FIRST_SPAN_S, _FIRST_SPAN_SAMPLES / source.sample_rate_hz)
        span_s = max(span_s, _FIRST_ROWS * self.spectra.hop_samples / source.sample_rate_hz)
        self.span_s = span_s if job.source.is_live else min(span_s, source.duration_s)
        self.now_s = source.duration_s if job.source.is_live else self.span_s
        self.display = replace(self.display, colour_levels_db=None)
        if source.archive and not source.is_live:
            self.now_s, self.span_s = source.duration_s, len(job.samples) / source.sample_rate_hz
        self.announce()
        for signal in (self.opened, self.viewed, self.selected, self.scored, self.surveyed):
            signal.emit()

    def announce(self) -> None:
        """What the user should know of what is on show. A watch tells of itself as it goes."""
        survey = None if self.source.is_live else self.job.survey
        self.say(" ".join([*self.source.notices, *(survey.scan.notices if survey else ())]))

    def required_model(self) -> Model:
        if self.model is None:
            raise ModelError(
                "There is no model yet. Open a normal session and click Train, or set a limit."
            )
        return self.model

    def checks_for(self, job: Job) -> tuple[Model, LimitLine | None]:
        """What to scan or watch it with. A limit line will do without a model that fits."""
        source = job.source
        if self.limit is None:
            return self.required_model(), None
        blank_at = source.sample_count if source.is_live else 0
        model = self.model_for(source) or Model.blank(source, blank_at)
        return model, self.limit(job.notes.details.levels(source))

    def model_for(self, source: Source) -> Model | None:
        """The one in use, if it fits a radio as it is tuned now, or any part of a recording."""
        now = source.sample_count if source.is_live else None
        return self.model if self.model and self.model.fits(source, now) else None

    def set_model(self, model: Model | None) -> None:
        self.model = model
        self.model_changed.emit()

    def view(self, now_s: float, span_s: float | None = None) -> None:
        source = self.source
        least_s = _FEWEST_ROWS * self.spectra.hop_samples / source.sample_rate_hz
        most_s = max(source.duration_s, _LIVE_SPAN_S if source.is_live else 0)
        self.span_s = min(max(span_s or self.span_s, least_s), most_s)
        earliest_s = 0 if self.is_playing else min(self.span_s, self.now_s)
        self.now_s = min(max(now_s, earliest_s), source.duration_s)
        self.viewed.emit()

    def select(self, selection: Selection | None) -> None:
        self.selection, self.named = selection, None
        self.selected.emit()

    def select_event(self, event: Event) -> None:
        """Bring it into view, at a zoom at which it can be seen."""
        self.select(Selection.of_event(event))
        span_s = min(self.span_s, 100 * event.duration_s)
        if span_s < self.span_s or not (
            event.start in self.visible and event.stop <= self.visible.stop
        ):
            self.view(event.start_s + min(event.duration_s, span_s * 0.8) / 2 + span_s / 2, span_s)

    def switch_clock(self) -> None:
        self.settings.is_local_time = not self.settings.is_local_time
        self.restyle()
        self.surveyed.emit()

    def switch_theme(self) -> None:
        self.settings.theme = "light" if self.settings.theme == "dark" else "dark"
        apply_theme(self.theme)
        self.restyle()

    def restyle(self, **changes: Any) -> None:
        self.display = replace(self.display, **changes)
        self.restyled.emit()

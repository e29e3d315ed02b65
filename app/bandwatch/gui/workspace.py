"""What the window is showing. Panels read it, change it, and follow its signals."""

from dataclasses import dataclass, field, replace
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.calibration import DEFAULT_FALSE_EVENTS_PER_HOUR
from bandwatch.dsp.resolution import Resolution
from bandwatch.gui.background.tasks import Jobs
from bandwatch.gui.document import Document, Selection
from bandwatch.gui.settings import Settings
from bandwatch.gui.theme import THEMES, Theme
from bandwatch.sources.source import Source
from bandwatch.units import Levels

_FIRST_SPAN_S, _FIRST_SPAN_SAMPLES = 6.0, 1 << 26
_FEWEST_ROWS = 16


@dataclass(frozen=True)
class Display:
    resolution: Resolution = field(default_factory=Resolution)
    detector: str = "peak"  # or "mean", which is an RMS detector
    colour_levels_db: tuple[float, float] | None = None  # None follows the signal
    shows_attention: bool = False
    score: str = "score"


class Workspace(QObject):
    opened = pyqtSignal()  # another document is the current one
    viewed = pyqtSignal()  # the time on show has moved
    selected = pyqtSignal()
    restyled = pyqtSignal()  # display options, theme or calibration
    model_changed = pyqtSignal()
    scored = pyqtSignal()  # more readings, or another threshold
    surveyed = pyqtSignal()  # events, verdicts, ignored bands or hits
    labelled = pyqtSignal()
    said = pyqtSignal(str, bool)  # a message, and whether it is an error

    def __init__(self, parent: QObject, settings: Settings, first: Document) -> None:
        super().__init__(parent)
        self.settings, self.jobs = settings, Jobs(self)
        self.documents, self.document = [first], first
        self.model: Model | None = None
        self.false_events_per_hour = DEFAULT_FALSE_EVENTS_PER_HOUR
        self.selection: Selection | None = None
        self.display = Display()
        self.now_s = self.span_s = 1.0  # the waterfall's top edge, and its height
        self.is_playing = False
        self.jobs.failed.connect(self.fail)

    @property
    def source(self) -> Source:
        return self.document.source

    @property
    def theme(self) -> Theme:
        return THEMES.get(self.settings.theme, THEMES["dark"])

    @property
    def levels(self) -> Levels:
        return self.document.notes.details.levels(self.source)

    @property
    def threshold(self) -> float | None:
        model = self.document.model or self.model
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
    def origin_hz(self) -> float:
        return self.source.segment_at(self.focus).origin_hz

    def say(self, message: str) -> None:
        self.said.emit(message, False)

    def fail(self, message: str) -> None:
        self.said.emit(message, True)

    def open(self, documents: list[Document]) -> None:
        self.jobs.cancel("scan", "find")
        self.documents = documents
        self.show(documents[0])

    def show(self, document: Document) -> None:
        self.document, self.selection, source = document, None, document.source
        span_s = min(_FIRST_SPAN_S, _FIRST_SPAN_SAMPLES / source.sample_rate_hz)
        self.span_s = span_s if document.is_live else min(span_s, source.duration_s)
        self.now_s = source.duration_s if document.is_live else self.span_s
        self.display = replace(self.display, colour_levels_db=None)
        notices = [*source.notices, *(document.survey.scan.notices if document.survey else ())]
        self.say(" ".join(notices))
        for signal in (self.opened, self.viewed, self.selected, self.scored, self.surveyed):
            signal.emit()

    def set_model(self, model: Model | None) -> None:
        self.model = model
        self.model_changed.emit()

    def view(self, now_s: float, span_s: float | None = None) -> None:
        source = self.source
        least_s = _FEWEST_ROWS * self.display.resolution.hop / source.sample_rate_hz
        most_s = max(source.duration_s, 60 * self.document.is_live)
        self.span_s = min(max(span_s or self.span_s, least_s), most_s)
        earliest_s = 0 if self.is_playing else min(self.span_s, self.now_s)
        self.now_s = min(max(now_s, earliest_s), source.duration_s)
        self.viewed.emit()

    def select(self, selection: Selection | None) -> None:
        self.selection = selection
        self.selected.emit()

    def select_event(self, event: Event) -> None:
        """Bring it into view, at a zoom at which it can be seen."""
        self.select(Selection(range(event.start, event.stop), event.band, event))
        span_s = min(self.span_s, 100 * event.duration_s)
        if span_s < self.span_s or not (
            event.start in self.visible and event.stop <= self.visible.stop
        ):
            self.view(event.start_s + min(event.duration_s, span_s * 0.8) / 2 + span_s / 2, span_s)

    def restyle(self, **changes: Any) -> None:
        self.display = replace(self.display, **changes)
        self.restyled.emit()

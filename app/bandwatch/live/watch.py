"""Scanning a radio as its samples arrive, and logging what is found."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.event import Event
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.readings import Readings
from bandwatch.anomaly.scan import event_stage
from bandwatch.anomaly.scanning import BATCH_FRAMES, read_spans
from bandwatch.errors import BandwatchError
from bandwatch.job.job_file import JobFile
from bandwatch.job.notes import Notes
from bandwatch.job.reopening import CLIPS_FOLDER
from bandwatch.live.clips import Clipper
from bandwatch.live.following import Follower
from bandwatch.live.update import Update
from bandwatch.radio.history import History, OverrunError

_POLL_S = 0.01
_LOG_EVERY_S = 1.0  # scores, and events that only grew; a new event is logged at once
_REVISED_WITHIN_S = 10.0


def watch(
    history: History,
    model: Model,
    job: JobFile,
    should_stop: Callable[[], bool],
    *,
    threshold: float,
    clip_budget_bytes: int,
    start: int | None = None,
) -> Iterator[Update]:
    """Watch from `start`, or from now, until told to stop.

    The job file is also how a running watch is steered: it takes up a threshold, ignored bands or
    a taught model that are written there.
    """
    detector = Detector(model)
    history.refresh()
    job.begin_scan(history, model, threshold)
    watcher = _Watcher(history, detector, job, threshold, clip_budget_bytes, start)
    while not should_stop():
        if (update := watcher.step()) is None:
            time.sleep(_POLL_S)
        else:
            yield update
        watcher.log()
    yield watcher.step(final=True) or Update()
    watcher.log(final=True)


class _Watcher:
    def __init__(
        self,
        history: History,
        detector: Detector,
        job: JobFile,
        threshold: float,
        clip_budget_bytes: int,
        start: int | None,
    ) -> None:
        self._history, self._detector, self._job = history, detector, job
        model = detector.model
        self._follower = Follower(
            history, model.tuning, history.sample_count if start is None else start
        )
        self._stage = event_stage(history, model, threshold)
        self._clipper = Clipper(history, job.path.parent / CLIPS_FOLDER, clip_budget_bytes)
        self._notes, self._model_hash = Notes(ignored_bands=job.ignored_bands()), job.model_hash()
        self._recent: dict[int, Event] = {}
        self._unlogged: list[Update] = []
        self._logged_at, self._logged_segments = 0.0, 0
        self._notices: list[str] = []
        self._is_failing = False

    def step(self, *, final: bool = False) -> Update | None:
        spans = self._follower.take(8 * BATCH_FRAMES if final else BATCH_FRAMES, to_end=final)
        readings = Readings()
        with suppress(OverrunError):  # it shows as time that was not observed
            readings = read_spans(self._history, self._detector, spans) if spans else readings
        new, grown, withdrawn = self._revise(readings) if spans else ([], [], [])
        for event in new + grown:
            if not self._notes.ignores(event):
                self._clipper.note(event)
        clips, notices = self._clipper.poll(self._follower.position, final=final)
        notices, self._notices = notices + self._notices, []
        if not (spans or clips or notices):
            return None
        self._unlogged.append(Update(readings, new, grown, withdrawn, clips, notices))
        return self._unlogged[-1]

    def log(self, *, final: bool = False) -> None:
        is_urgent = final or (not self._is_failing and any(update.new for update in self._unlogged))
        if not is_urgent and time.monotonic() - self._logged_at < _LOG_EVERY_S:
            return
        self._logged_at = time.monotonic()
        try:
            self._write()
            self._take_orders()
            self._is_failing = False
        except BandwatchError as error:
            if final:
                raise
            if not self._is_failing:  # what is unlogged is kept, and written when it can be
                self._notices.append(f"{error} Watching goes on.")
            self._is_failing = True

    def _revise(self, readings: Readings) -> tuple[list[Event], list[Event], list[int]]:
        self._stage.add(readings)
        since = self._follower.position - round(_REVISED_WITHIN_S * self._history.sample_rate_hz)
        before, now = self._recent, {event.number: event for event in self._stage.events(since)}
        self._recent = now
        return (
            [event for number, event in now.items() if number not in before],
            [event for number, event in now.items() if before.get(number, event) != event],
            [n for n, event in before.items() if n not in now and event.stop >= since],
        )

    def _write(self) -> None:
        updates, segments = self._unlogged, list(self._history.segments[self._logged_segments :])
        events: dict[int, Event] = {}
        for update in updates:
            update.apply_to(events)
        withdrawn = {number for update in updates for number in update.withdrawn} - set(events)
        for number, clip in (pair for update in updates for pair in update.clips.items()):
            self._job.add_clip(number, clip)
        readings = Readings.join([update.readings for update in updates])
        self._job.log(segments, readings, events.values(), withdrawn)
        self._unlogged, self._logged_segments = [], self._logged_segments + len(segments) - 1

    def _take_orders(self) -> None:
        self._stage.threshold = self._job.threshold() or self._stage.threshold
        self._notes.ignored_bands = self._job.ignored_bands()
        if (model_hash := self._job.model_hash()) != self._model_hash:
            self._detector, self._model_hash = Detector(self._job.model()), model_hash

"""Saving a short recording of each event, within a budget."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bandwatch.anomaly.event import Event
from bandwatch.errors import BandwatchError
from bandwatch.job.notes import Clip
from bandwatch.radio.history import History
from bandwatch.recordings.writing import export_samples

_LONGEST_S, _LARGEST_BYTES = 5.0, 64 << 20
_MARGIN = 0.1  # of the longest clip, before an event and after it


class Clipper:
    """Writes on its own thread, so that a slow disk does not hold up detection."""

    def __init__(self, history: History, folder: Path, budget_bytes: int) -> None:
        self._history, self._folder, self._left_bytes = history, folder, budget_bytes
        by_size = _LARGEST_BYTES // history.datatype.sample_bytes
        self._longest = min(
            round(_LONGEST_S * history.sample_rate_hz), by_size, history.capacity // 3
        )
        self._waiting: dict[int, Event] = {}
        self._begun: set[int] = set()
        self._writing: dict[int, Future[Clip]] = {}
        self._pool = ThreadPoolExecutor(1)
        self._has_stopped = False

    def note(self, event: Event) -> None:
        if event.number not in self._begun:
            self._waiting[event.number] = event

    def poll(self, position: int, *, final: bool = False) -> tuple[dict[int, Clip], list[str]]:
        """Start the clips whose samples are all in. Give those that are saved, and any notices."""
        clips, notices, margin = {}, [], int(_MARGIN * self._longest)
        for event in list(self._waiting.values()):
            start = max(event.start - margin, self._history.segment_at(event.start).start)
            stop = min(event.stop + margin, start + self._longest)
            if stop <= position or final:
                self._begun.add(self._waiting.pop(event.number).number)
                stop = min(stop, self._history.segment_at(event.start).stop)
                notices += self._begin(event, range(start, stop))
        if final:
            self._pool.shutdown()
        for number in [number for number, future in self._writing.items() if future.done()]:
            try:
                clips[number] = self._writing.pop(number).result()
            except (BandwatchError, OSError) as error:
                notices.append(f"A clip was not saved: {error} Events are still logged.")
        return clips, notices

    def _begin(self, event: Event, samples: range) -> list[str]:
        if self._has_stopped:
            return []
        self._left_bytes -= len(samples) * self._history.datatype.sample_bytes
        if self._left_bytes < 0:
            self._has_stopped = True
            return ["The disk budget for clips is spent. Events are still logged, without clips."]
        self._writing[event.number] = self._pool.submit(self._write, event, samples)
        return []

    def _write(self, event: Event, samples: range) -> Clip:
        self._folder.mkdir(exist_ok=True)
        time = self._history.time_at(event.start)
        name = f"{time:%Y%m%dT%H%M%SZ}-{event.number}"
        writer = export_samples(
            self._history, samples, self._folder / name, labels=[event.as_label()]
        )
        return Clip(name, writer.sha256, samples.stop - writer.sample_count, samples.stop)

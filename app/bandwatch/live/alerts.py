"""What in a watch is worth someone's attention: a new emitter, and a lost radio."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from bandwatch.anomaly.events.emitters import Grouper
from bandwatch.anomaly.events.event import Event
from bandwatch.live.update import Update
from bandwatch.sources.source import Source
from bandwatch.sources.track import Position
from bandwatch.units import Levels, counted, format_frequency, format_hz, format_iso, rounded_time

QUIET_S = 30  # after an alert, in which those of its kind wait


class Kind(StrEnum):
    EVENT = "event"
    RADIO_LOST = "radio_lost"


@dataclass(frozen=True)
class News:
    kind: Kind
    time: datetime
    text: str
    event: Event | None = None
    start_s: float = 0.0  # from the start of the watch
    is_new_emitter: bool = False
    position: Position | None = None

    def as_dict(self) -> dict[str, object]:
        """With the names that a table of events has. An event may yet grow."""
        facts: dict[str, object] = {
            "type": str(self.kind),
            "start_utc": format_iso(self.time),
            "start_s": round(self.start_s, 6),
            "text": self.text,
        }
        if event := self.event:
            facts |= {
                "reason": str(event.reason),
                "is_new_emitter": self.is_new_emitter,
                "duration_s": round(event.duration_s, 6),
                "center_hz": round(event.center_hz, 1),
                "bandwidth_hz": round(event.bandwidth_hz, 1),
                "peak_hz": round(event.peak_hz or event.center_hz, 1),
                "peak_dbfs": round(event.peak_dbfs, 2),
                "above_normal_db": round(event.above_normal_db, 2),
                "score": round(event.score, 3),
            }
        return facts | (self.position._asdict() if self.position else {})


class Reporter:
    """Turns a watch's updates into news."""

    def __init__(self, source: Source, bin_hz: float, levels: Levels) -> None:
        self._source, self._bin_hz, self._levels = source, bin_hz, levels
        self._emitters, self._was_lost = Grouper(bin_hz), False

    def news(self, update: Update) -> Iterator[News]:
        watched, source = update.watched, self._source
        for event in update.settled:
            known = len(self._emitters)
            is_new = not event.reason.is_condition and self._emitters.number_of(event) == known
            text = (
                f"{event.reason} at {format_frequency(event.frequency_hz, self._bin_hz)}, "
                f"{format_hz(event.bandwidth_hz, digits=3)} wide, "
                f"{self._levels.format(event.peak_dbfs)}"
            )
            start_s = source.elapsed_s(event.start) - watched.began_s
            time = source.time_at(event.start) or watched.ended
            position = source.position_during(event.start, event.stop)
            yield News(Kind.EVENT, time, text, event, start_s, is_new, position)
        if watched.is_radio_lost and not self._was_lost:
            text = "Radio lost: nothing is observed until it is back"
            began = watched.ended - timedelta(seconds=watched.tail_s)
            yield News(Kind.RADIO_LOST, began, text, start_s=watched.elapsed_s - watched.tail_s)
        self._was_lost = watched.is_radio_lost


class Alerts:
    """At most one of each kind in `QUIET_S`. What comes meanwhile is told after it, as one."""

    def __init__(self) -> None:
        self._told_s = dict.fromkeys(Kind, -math.inf)
        self._waiting: dict[Kind, tuple[News, int]] = {}  # the latest, and how many

    def add(self, news: News) -> None:
        if news.is_new_emitter or news.kind is Kind.RADIO_LOST:
            self._waiting[news.kind] = news, self._waiting.get(news.kind, (news, 0))[1] + 1

    def due(self, now_s: float) -> Iterator[tuple[str, str]]:
        """Each one's title and text."""
        for kind in [kind for kind in self._waiting if now_s - self._told_s[kind] >= QUIET_S]:
            (news, count), self._told_s[kind] = self._waiting.pop(kind), now_s
            title = counted(count, "new emitter") if kind is Kind.EVENT else "Radio lost"
            yield title, f"{rounded_time(news.time, 2).astimezone():%H:%M:%S}  {news.text}."

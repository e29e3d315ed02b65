"""Giving a source its positions: from a GPS receiver, from a log, or as typed."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from bandwatch.analysis.trends import clock_s
from bandwatch.errors import BandwatchError
from bandwatch.parallel import drain
from bandwatch.radio.gps import USUAL_BAUD, Gps
from bandwatch.radio.history import Live
from bandwatch.recordings.positions.log import PositionLog
from bandwatch.sources.source import Source
from bandwatch.sources.track import Fix, Position, Track
from bandwatch.units import format_utc


@dataclass(frozen=True)
class SerialGps:
    port: str
    baud: int = USUAL_BAUD


Locator = SerialGps | Position


@contextmanager
def locating(history: Live, locator: Locator | None) -> Iterator[Callable[[], Iterable[str]]]:
    """Gives a function for what the GPS receiver has to say."""
    if isinstance(locator, SerialGps):
        with closing(Gps(locator.port, locator.baud, history.add_fix)) as gps:
            yield lambda: drain(gps.notices)
        return
    if locator:
        history.add_fix(Fix(0, *locator, math.inf))
    yield tuple


def typed_fix(position: Position | None) -> Fix:
    """It stands from now until the next."""
    return Fix(time.time(), *position, math.inf) if position else Fix(time.time())


def track_from(log: PositionLog, source: Source) -> Track:
    """The part of a log that goes with a recording or a run, by their clocks."""
    if source.time_at(0) is None:
        raise BandwatchError(
            f"{source.name} does not say when it was made, so {log.name} cannot be matched to it."
        )
    first_s, last_s = clock_s(source, (0, source.sample_count)).tolist()
    whole = log.near((first_s + last_s) / 2).track
    track = whole.during(first_s, last_s)
    times_s = np.clip(track.fixes["time_s"], first_s, last_s)
    if np.isnan(track.places_deg(times_s)).all():
        logged, recorded = _period(*whole.fixes["time_s"][[0, -1]]), _period(first_s, last_s)
        raise BandwatchError(
            f"{log.name} has no fix during {source.name}. The log is of {logged}, and the "
            f"recording of {recorded}. Check both clocks."
        )
    return track


def _period(*times_s: float) -> str:
    return " to ".join(format_utc(datetime.fromtimestamp(each, UTC)) for each in times_s)

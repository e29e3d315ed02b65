"""Logs of positions: NMEA and GPX."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError
from bandwatch.recordings.positions.nmea import parse_sentence
from bandwatch.recordings.sidecar import shown
from bandwatch.sources.track import GPS_HOLDS_S, Fix, Track
from bandwatch.units import DAY_S

MAX_LOG_BYTES = 64 << 20

_SLOWEST_LOG_S = 60  # a phone or a handheld leaves out points while it stands or goes straight


@dataclass(frozen=True, eq=False)
class PositionLog:
    name: str
    track: Track
    is_dated: bool = True  # or else its times count from some midnight
    levels_db: Floats | None = None  # (fixes,) of a drive test

    def near(self, time_s: float) -> PositionLog:
        """One without a date is taken to be of the day that brings it nearest to that time."""
        if self.is_dated:
            return self
        fixes = self.track.fixes.copy()
        fixes["time_s"] += DAY_S * round((time_s - fixes["time_s"][[0, -1]].mean()) / DAY_S)
        return replace(self, track=Track(fixes), is_dated=True)


def read_position_log(path: Path | str) -> PositionLog:
    name = shown(Path(path).name)
    with Path(path).open("rb") as file:
        content = file.read(MAX_LOG_BYTES + 1)
    if len(content) > MAX_LOG_BYTES:
        raise BandwatchError(f"{name} is over {MAX_LOG_BYTES >> 20} MB. Split it by day.")
    if b"<gpx" in content[:4096].replace(b"\0", b""):
        log = PositionLog(name, Track.of(_gpx_fixes(str(from_bytes(content).best()), name)))
    else:
        log = _nmea_log(content.replace(b"\0", b""), name)  # NMEA is ASCII, even saved as UTF-16
    if np.isnan(log.track.fixes["latitude_deg"]).all():
        raise BandwatchError(f"{name} has no fix with a time. Give an NMEA log, or a GPX track.")
    return log


def _gpx_fixes(text: str, name: str) -> Iterator[Fix]:
    import gpxpy.gpx  # here, because it brings in urllib, which start-up can do without

    try:
        tracks = gpxpy.parse(text).tracks
    except (gpxpy.gpx.GPXException, RecursionError) as error:
        raise BandwatchError(f"{name} is not valid GPX ({error}).") from error
    for segment in (segment for track in tracks for segment in track.segments):
        time_s = None
        for point in segment.points:
            if point.time:
                time_s = point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp()
                fix = Fix(time_s, point.latitude, point.longitude, _SLOWEST_LOG_S)
                yield fix if fix.position and point.type_of_gpx_fix != "none" else Fix(time_s)
        if time_s is not None:  # GPX begins a new segment where the fix was lost
            yield Fix(time_s + 1e-3)


def _nmea_log(content: bytes, name: str) -> PositionLog:
    """A receiver tells of each moment in several sentences, and any of them can deny the fix."""
    rows: list[list[float]] = []  # time, latitude, longitude and level
    is_dated, midnight_s = False, 0.0
    for sentence in filter(None, map(parse_sentence, content.splitlines())):
        if sentence.time_of_day_s is None:
            if rows and not math.isnan(rows[-1][1]):
                rows.append([rows[-1][0] + 1e-3, *[math.nan] * 3])
            continue
        if rows:
            midnight_s = DAY_S * round((rows[-1][0] - sentence.time_of_day_s) / DAY_S)
        if sentence.day and sentence.position:  # without a fix, the date is the factory's
            stated_s = datetime.combine(sentence.day, time(), UTC).timestamp()
            for row in () if is_dated else rows:
                row[0] += stated_s - midnight_s
            is_dated, midnight_s = True, stated_s
        time_s = midnight_s + sentence.time_of_day_s
        level_db = math.nan if sentence.level_db is None else sentence.level_db
        if not rows or abs(time_s - rows[-1][0]) > 1e-4:
            rows.append([time_s, *(sentence.position or [math.nan] * 2), level_db])
        elif sentence.position is None:
            rows[-1][1:3] = [math.nan] * 2
    table = np.array(sorted(rows, key=lambda row: row[0])).reshape(-1, 4)
    usual_s = float(np.median(np.diff(table[:, 0]))) if len(table) > 1 else 0
    holds_s = min(max(GPS_HOLDS_S, 2.5 * usual_s), _SLOWEST_LOG_S)
    track = Track.of(Fix(at_s, north, east, holds_s) for at_s, north, east, _ in table.tolist())
    return PositionLog(name, track, is_dated, None if np.isnan(table[:, 3]).all() else table[:, 3])

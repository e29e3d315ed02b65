"""Joining the crossings of a limit line into events."""

from collections.abc import Iterator
from dataclasses import replace

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.events.tracking import hold_s
from bandwatch.anomaly.features.geometry import LINE_BINS
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import overlap, width

_WIDTH_RATIO = 4  # by which one signal's crossings can differ
_MARGINAL_DB = 3  # so little over the limit, a signal comes and goes


class Crossings:
    def __init__(self, tuning: Tuning, numbers: Iterator[int]) -> None:
        self._tuning, self._numbers = tuning, numbers
        self._open: list[Event] = []

    def add(self, found: Detection, threshold: float) -> None:
        """An event is measured where it is furthest over the limit."""
        index = next((i for i, e in enumerate(self._open) if self._continues(e, found)), None)
        event = Event(
            next(self._numbers) if index is None else self._open[index].number,
            found.start,
            found.stop,
            found.band_hz,
            found.peak_dbfs,
            found.above_normal_db,
            threshold,
            Reason.DC if found.is_dc_offset else Reason.LIMIT,
            (found.start + found.stop) // 2,
            self._tuning.sample_rate_hz,
            found.peak_hz,
        )
        if index is None:
            self._open.append(event)
            return
        earlier = self._open[index]
        worst = max(earlier, event, key=lambda each: each.above_normal_db)
        self._open[index] = replace(worst, start=earlier.start, stop=max(earlier.stop, found.stop))

    def take_finished(self, sample: float) -> list[Event]:
        """Those that nothing from this sample on can continue."""
        ended = [event for event in self._open if self._expires(event) < sample]
        self._open = [event for event in self._open if event not in ended]
        return ended

    def open_events(self) -> list[Event]:
        return list(self._open)

    def _continues(self, event: Event, found: Detection) -> bool:
        """Keying widens a signal and leaves its peak. A wide burst over a carrier is another."""
        line_hz = LINE_BINS * self._tuning.blur_hz
        narrower_hz, wider_hz = sorted((event.bandwidth_hz, width(found.band_hz)))
        has_same_peak = abs((event.peak_hz or 0) - (found.peak_hz or 0)) <= line_hz
        return (
            found.start <= self._expires(event)
            and found.is_dc_offset == (event.reason is Reason.DC)
            and overlap(event.band_hz, found.band_hz) > -line_hz
            and (has_same_peak or wider_hz <= _WIDTH_RATIO * max(narrower_hz, line_hz))
        )

    def _expires(self, event: Event) -> float:
        is_marginal = event.above_normal_db < _MARGINAL_DB
        return (
            event.stop + hold_s(self._tuning, event.duration_s, is_marginal) * event.sample_rate_hz
        )

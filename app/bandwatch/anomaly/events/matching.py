"""Which events count for which labels. One counts only if it fits in both time and band."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import Band, overlap, shifted, width
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source

_SLACK_BINS = 4  # on each side of a band: the window's main lobe
_WIDER, _NARROWER = 4, 16  # than its label that an event may be; labels are often drawn loosely
_LABELLED_SHARE = 1 / 2  # of an event's time, beyond one frame
_SPANNED_SHARE = 1 / 10  # of a label's box, which its events must span


@dataclass(frozen=True)
class Matches:
    label_count: int = 0
    found_count: int = 0
    fitting_count: int = 0  # of the events that found a label
    false_count: int = 0
    condition_count: int = 0  # of gain and clipping, which are neither true nor false

    def __add__(self, other: Self) -> Matches:
        return Matches(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def recall(self) -> float | None:
        return self.found_count / self.label_count if self.label_count else None

    @property
    def events_per_label(self) -> float | None:
        return self.fitting_count / self.found_count if self.found_count else None


def match(
    events: Sequence[Event], labels: Sequence[Label], source: Source, tuning: Tuning
) -> Matches:
    """`events` are in order of their starts."""
    signals, frame = [e for e in events if e.reason.is_scored], tuning.geometry.frame_samples
    starts = np.array([event.start for event in signals])
    furthest = np.maximum.accumulate([event.stop for event in signals])
    labelled, candidates = np.zeros(len(signals)), []
    for label in labels:
        origin_hz = source.segment_at(label.start).origin_hz
        band_hz = label.offsets_hz and shifted(label.offsets_hz, origin_hz)
        near = range(
            np.searchsorted(furthest, label.start, "right"), np.searchsorted(starts, label.stop)
        )
        candidates.append(
            [
                i
                for i in near
                if signals[i].stop > label.start and _fits(signals[i], band_hz, tuning)
            ]
        )
        for i in candidates[-1]:
            labelled[i] += overlap((label.start, label.stop), (signals[i].start, signals[i].stop))
    true, finders, found_count = set(), set(), 0
    for label, near_ones in zip(labels, candidates, strict=True):
        hits = [i for i in near_ones if labelled[i] >= _least(signals[i], frame)]
        true.update(hits)
        if hits and _spanned_share([signals[i] for i in hits], label, tuning) >= _SPANNED_SHARE:
            finders.update(hits)
            found_count += 1
    conditions = sum(event.reason.is_condition for event in events)
    return Matches(len(labels), found_count, len(finders), len(signals) - len(true), conditions)


def _spanned_share(events: Sequence[Event], label: Label, tuning: Tuning) -> float:
    """Of its time and of its band, by the box around these events."""
    span = max(event.stop for event in events) - min(event.start for event in events)
    share = min(1, span / max(1, label.stop - label.start - tuning.geometry.frame_samples))
    if label.offsets_hz is None:
        return share
    span_hz = max(event.band_hz[1] for event in events) - min(event.band_hz[0] for event in events)
    return share * min(
        1, (span_hz + 2 * _SLACK_BINS * tuning.bin_hz) / max(width(label.offsets_hz), 1)
    )


def _least(event: Event, frame_samples: int) -> float:
    """A rise that may be only gain gets no allowance, since it has no band to be told by."""
    allowance = 0 if event.reason is Reason.LEVEL else frame_samples
    return _LABELLED_SHARE * (event.stop - event.start - allowance)


def _fits(event: Event, band_hz: Band | None, tuning: Tuning) -> bool:
    if band_hz is None:
        return True
    slack_hz = 2 * _SLACK_BINS * tuning.bin_hz
    label_hz, event_hz = width(band_hz) + slack_hz, event.bandwidth_hz + slack_hz
    shared_hz = overlap(band_hz, event.band_hz) + slack_hz
    return (
        shared_hz >= min(label_hz, event_hz) / 2
        and label_hz / _NARROWER <= event_hz <= _WIDER * label_hz
    )

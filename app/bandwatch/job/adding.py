"""Adding to normal. Each call proposes a revision and says what would go; none changes anything."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from bandwatch.anomaly.caveats import is_unlike
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FrameScores
from bandwatch.anomaly.training.allow_rules import as_detection, with_allow_rule
from bandwatch.dsp.bands import overlap
from bandwatch.errors import ModelError
from bandwatch.job.scanning import scannable, stream
from bandwatch.progress import Progress, silent
from bandwatch.sources.labels import ANOMALY
from bandwatch.sources.source import Source
from bandwatch.units import counted, format_frequency, format_hz, format_seconds


@dataclass(frozen=True)
class Change:
    """What a revision would do to the events of one source."""

    name: str
    gone: list[Event]
    staying: list[Event]
    unit: str  # of their levels
    starts_s: dict[Event, float]  # as its table of events gives them


@dataclass(frozen=True)
class Proposal:
    model: Model
    changes: list[Change]

    @property
    def gone(self) -> list[Event]:
        return [event for change in self.changes for event in change.gone]

    @property
    def staying(self) -> list[Event]:
        return [event for change in self.changes for event in change.staying]

    @property
    def summary(self) -> str:
        gone, staying = len(self.gone), len(self.staying)
        return f"{counted(gone, 'event')} would go, and {staying:,} would stay."

    def describe(self, change: Change, event: Event) -> str:
        return (
            f"{change.name} at {change.starts_s[event]:.3f} s: {event.reason} at "
            f"{format_frequency(event.frequency_hz, self.model.tuning.bin_hz)}, "
            f"{format_hz(event.bandwidth_hz, digits=3)} wide, "
            f"{event.peak_dbfs:.0f} {change.unit}, for "
            f"{format_seconds(event.duration_s)}"
        )


def add_to_normal(
    model: Model,
    sources: Sequence[Source],
    *,
    span: Span | None = None,
    check: Sequence[Scan] = (),
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
) -> Proposal:
    """Learn these sources too, or one `span` of samples in each, apart from labelled anomalies.

    The proposal lists the events that would go from them, and from the scans in `check`.
    """
    from bandwatch.anomaly.training.adding import rescanned, with_addition, with_rest_allowed

    if not sources:
        raise ModelError("There is nothing to add. Name a recording of normal signal.")
    added = [_scan(source, model, span, progress) for source in sources]
    if unlike := next((scan for scan in added if not span and is_unlike(scan.frames)), None):
        raise ModelError(
            f"{unlike.source.name} is unlike the model's site throughout. Train a model for it."
        )
    revised = with_addition(added, anomaly_labels, span is None, progress)
    left = [rescanned(scan, revised, progress) for scan in added]
    revised = with_rest_allowed(revised, left, anomaly_labels)
    checked = [scan.source for scan in check]
    pairs = [
        (a, _without_allowed(b, revised))
        for a, b in zip(added, left, strict=True)
        if a.source not in checked
    ]
    pairs += [(scan, rescanned(scan, revised, progress)) for scan in check]
    return Proposal(revised, [_change(*pair) for pair in pairs])


def add_emitter(scan: Scan, events: Sequence[Event], check: Sequence[Scan] = ()) -> Proposal:
    """Pass over signals like these events. It needs no samples, and so works on any run."""
    revised = with_allow_rule(scan, events)
    pairs = ((each, _without_allowed(each, revised)) for each in (scan, *check))
    return Proposal(revised, [_change(*pair, has_samples=False) for pair in pairs])


def _scan(source: Source, model: Model, span: Span | None, progress: Progress) -> Scan:
    samples = range(*span) if span else None
    scores = FrameScores.join(list(stream(source, model, progress, samples)))
    return Scan.of(scannable(source), model, scores, model.threshold)


def _without_allowed(scan: Scan, model: Model) -> Scan:
    if scan.stored:
        return replace(scan, events=[e for e in scan.events if not model.allows(as_detection(e))])
    detections = [each for each in scan.scores.detections if not model.allows(each)]
    return Scan.of(scan.source, model, replace(scan.scores, detections=detections), scan.threshold)


def _change(before: Scan, after: Scan, *, has_samples: bool = True) -> Change:
    """An event whose samples have left a radio's history cannot be checked, and is left out."""
    starts_s, later = {event: before.start_s(event) for event in before.events}, after.events
    change = Change(before.source.name, [], [], before.source.level_unit, starts_s)
    starts, furthest = [e.start for e in later], list(accumulate((e.stop for e in later), max))
    for event in before.events:
        if not event.reason.is_scored or (has_samples and event.start < before.source.oldest):
            continue
        near = later[bisect_left(furthest, event.start + 1) : bisect_left(starts, event.stop)]
        stays = any(
            each.reason.is_scored
            and each.stop > event.start
            and overlap(each.band_hz, event.band_hz) > 0
            for each in near
        )
        (change.staying if stays else change.gone).append(event)
    return change

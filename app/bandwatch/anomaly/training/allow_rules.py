"""Making a model pass over a signal. Nothing is learned: its detections are struck out."""

from collections.abc import Sequence
from dataclasses import replace

from bandwatch.anomaly.events.detection import AllowRule, Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.dsp.bands import overlap, width
from bandwatch.errors import ModelError

_SAMPLED_EVENTS = 50
# It may come back this much stronger, this far aside, and this many times narrower or briefer.
_LOUDER_DB = 10.0
_MARGIN_BINS, _MARGIN_SHARE = 3, 0.15
_NARROWER, _BRIEFER = 4, 8


def with_allow_rule(scan: Scan, events: Sequence[Event]) -> Model:
    """A new revision of the scan's model, which passes over signals like these events."""
    profile, rule = scan.model.profile, allow_rule(scan, events)
    revised = replace(
        profile, allow_rules=(*profile.allow_rules, rule), revision=profile.revision + 1
    )
    return Model(revised, scan.model.floor, scan.model.weights)


def allow_rule(scan: Scan, events: Sequence[Event]) -> AllowRule:
    tuning = scan.model.tuning
    vanishes = events[0].reason is Reason.VANISHED
    if any(event.reason is Reason.LIMIT for event in events):
        raise ModelError("A limit holds for normal signals too. Dismiss it, or change the limit.")
    sampled = events[:: max(1, len(events) // _SAMPLED_EVENTS)]
    detections = [detection for event in sampled for detection in _detections_of(scan, event)]
    if not detections or not (events[0].reason.is_signal or vanishes):
        raise ModelError(
            "A change of the whole band's level cannot be taught. Train again as things are now."
        )
    low_hz, high_hz = min(e.band_hz[0] for e in events), max(e.band_hz[1] for e in events)
    margin_hz = max(_MARGIN_BINS * tuning.bin_hz, _MARGIN_SHARE * (high_hz - low_hz))
    lengths = [event.stop - event.start for event in events]
    lengths += [each.stop - each.start for each in detections if not each.is_cut]
    widths_hz = sorted(width(detection.band_hz) for detection in detections)
    lowest_decile_hz = widths_hz[len(widths_hz) // 10]
    return AllowRule(
        (low_hz - margin_hz, high_hz + margin_hz),
        lowest_decile_hz / _NARROWER,
        max(detection.peak_dbfs for detection in detections) + _LOUDER_DB,
        vanishes,
        min(*lengths, tuning.geometry.frame_samples) // _BRIEFER,
    )


def as_detection(event: Event) -> Detection:
    """A watch keeps few of a busy time's detections, and then its events stand in for them."""
    bands_hz = event.band_hz, event.band_hz, event.band_hz
    levels = event.peak_dbfs, event.above_normal_db, event.score
    return Detection(event.start, event.stop, *bands_hz, False, *levels)


def _detections_of(scan: Scan, event: Event) -> list[Detection]:
    own = [
        detection
        for detection in scan.scores_of(event).detections
        if detection.start < event.stop
        and detection.stop > event.start
        and not detection.is_crossing
        and overlap(detection.band_hz, event.band_hz) > width(detection.band_hz) / 2
    ]
    is_whole_band = event.band_hz == scan.model.tuning.band_hz
    return own if own or is_whole_band or not scan.stored else [as_detection(event)]

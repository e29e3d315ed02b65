"""Teaching a model that a signal is normal here."""

from collections.abc import Sequence
from dataclasses import replace

from bandwatch.anomaly.events.detection import Allowance, overlap, width
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scan import Scan
from bandwatch.errors import ModelError

_LOUDER_DB = 10.0  # it may come back this much stronger
_SAMPLED_EVENTS = 50


def teach(scan: Scan, events: Sequence[Event]) -> Model:
    """A new revision of the scan's model, which passes over signals like these events."""
    tuning, profile = scan.model.tuning, scan.model.profile
    vanishes = events[0].reason is Reason.VANISHED
    findings = [
        finding
        for event in events[:: max(1, len(events) // _SAMPLED_EVENTS)]
        for finding in scan.readings.findings
        if finding.start < event.stop
        and finding.stop > event.start
        and overlap(finding.band, event.band) > width(finding.band) / 2
    ]
    if not findings or not (events[0].reason.is_signal or vanishes):
        raise ModelError(
            "A change of the whole band's level cannot be taught. Train again as things are now."
        )
    low, high = min(event.band[0] for event in events), max(event.band[1] for event in events)
    margin_hz = max(3 * tuning.bin_hz, 0.15 * (high - low))
    widths_hz = sorted(width(finding.band) for finding in findings)
    allowance = Allowance(
        (low - margin_hz, high + margin_hz),
        widths_hz[len(widths_hz) // 10] / 4,
        max(finding.peak_dbfs for finding in findings) + _LOUDER_DB,
        vanishes,
    )
    allowances = *profile.allowances, allowance
    taught = replace(profile, allowances=allowances, revision=profile.revision + 1)
    return replace(scan.model, profile=taught)

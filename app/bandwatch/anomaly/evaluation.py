"""Grading scans against labels: the ROC of each score, and recall of events."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import SCORES, frames_within
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.bands import overlap, shifted
from bandwatch.errors import BandwatchError
from bandwatch.sources.labels import ANOMALY, Label, anomalies, touched
from bandwatch.units import counted

SCORE_TITLES = dict(zip(SCORES, ("Score", "Noise attention", "Reconstruction error"), strict=True))

_SLACK_BINS = 2  # by which an event may miss a label's band: half the window's main lobe
_Z_95 = 1.96
_OUTLINE_POINTS = 1000


@dataclass(frozen=True)
class Roc:
    thresholds: Floats  # (points,) descending, from infinity
    false_alarms: Floats  # (points,) the share of normal frames at or over each
    detections: Floats  # and of anomalous ones

    @classmethod
    def of(cls, scores: Floats, anomalous: Bools) -> Self:
        values, ranks = np.unique(-scores, return_inverse=True)
        normal, marked = (
            np.bincount(ranks[m], minlength=len(values)) for m in (~anomalous, anomalous)
        )
        shares = (np.cumsum(np.append(0, counts)) / counts.sum() for counts in (normal, marked))
        return cls(np.append(np.inf, -values), *shares)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.detections, self.false_alarms))

    def detection_at(self, false_alarms: float) -> float:
        return float(self.detections[np.searchsorted(self.false_alarms, false_alarms, "right") - 1])

    def outline(self) -> tuple[Floats, Floats]:
        """The curve in few enough points to draw, however many frames there were."""
        along = np.round((self.false_alarms + self.detections) * (_OUTLINE_POINTS / 2))
        kept = np.append(np.diff(along) > 0, True)
        kept[0] = True
        return self.false_alarms[kept], self.detections[kept]

    def point(self, threshold: float) -> tuple[float, float]:
        """The false alarms and detections that a threshold gives."""
        index = np.searchsorted(-self.thresholds, -threshold, "right") - 1
        return float(self.false_alarms[index]), float(self.detections[index])


@dataclass(frozen=True)
class Evaluation:
    rocs: dict[str, Roc]  # by the name of the score
    intervals: dict[str, tuple[float, float]]  # 95% confidence in each AUC
    normal_count: int
    anomalous_count: int
    threshold: float
    label_count: int
    recall: float  # the share of labels that an event overlaps
    false_event_count: int
    false_events_per_hour: float
    notices: list[str]

    def as_dict(self) -> dict[str, object]:
        rocs = self.rocs.items()
        return {
            "auc": {name: roc.auc for name, roc in rocs},
            "auc_interval": self.intervals,
            "detection_at_1_percent": {name: roc.detection_at(0.01) for name, roc in rocs},
            "detection_at_0.1_percent": {name: roc.detection_at(0.001) for name, roc in rocs},
        } | {name: value for name, value in vars(self).items() if name not in ("rocs", "intervals")}

    @property
    def summary(self) -> str:
        return (
            f"Events found {self.recall:.0%} of {counted(self.label_count, 'label')}, with "
            f"{counted(self.false_event_count, 'false event')} "
            f"({self.false_events_per_hour:,.0f} an hour)."
        )


def evaluate(
    scans: Sequence[Scan],
    anomaly_labels: Collection[str] = (ANOMALY,),
    slot_samples: int | None = None,
) -> Evaluation:
    """Grade each frame; or each slot of so many samples, by its highest frame."""
    tables, truths, label_count, found_count, false_count, normal_s = [], [], 0, 0, 0, 0.0
    for scan in scans:
        frames, labels = scan.frames, anomalies(scan.source.labels, anomaly_labels)
        anomalous = touched(frames["start"], frames["stop"], labels)
        normal_s += (
            np.sum((frames["stop"] - frames["start"])[~anomalous]) / scan.source.sample_rate_hz
        )
        slots = frames["start"] // slot_samples if slot_samples else frames["start"]
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        tables.append([np.maximum.reduceat(frames[name], firsts) for name in SCORES])
        truths.append(np.logical_or.reduceat(anomalous, firsts))
        scanned = [b for b in labels if len(frames_within(frames, range(b.start, b.stop)))]
        found, false = _match(scan, scanned)
        label_count, found_count = label_count + len(scanned), found_count + found
        false_count += false

    truth = np.concatenate(truths)
    if truth.all() or not truth.any():
        name = "' or '".join(anomaly_labels)
        raise BandwatchError(
            f"A ROC needs both normal and anomalous frames, and every frame is labelled '{name}'. "
            "Add a normal session."
            if truth.any()
            else f"A ROC needs both normal and anomalous frames, and nothing is labelled '{name}'. "
            "Label the anomalies, or give a file of labels."
        )
    rocs = {
        name: Roc.of(scores, truth) for name, scores in zip(SCORES, np.hstack(tables), strict=True)
    }
    normal, marked = int((~truth).sum()), int(truth.sum())
    # The frames of one anomaly stand or fall together, so each label counts as one sample.
    independent = min(marked, label_count)
    return Evaluation(
        rocs,
        {name: _interval(roc.auc, independent, normal) for name, roc in rocs.items()},
        normal,
        marked,
        scans[0].threshold,
        label_count,
        found_count / label_count,
        false_count,
        float(false_count / normal_s * 3600),
        [
            f"The model was also trained on {scan.source.name}, so these figures flatter it."
            for scan in scans
            if scan.was_trained_on
        ],
    )


def _match(scan: Scan, labels: list[Label]) -> tuple[int, int]:
    """How many labels an event overlaps in time and band, and how many events overlap no label."""
    events, slack_hz = scan.events, _SLACK_BINS * scan.model.tuning.bin_hz
    starts = np.array([event.start for event in events])
    stops = np.array([event.stop for event in events])
    furthest, true, found = np.maximum.accumulate(stops), set(), 0
    for label in labels:
        origin_hz = scan.source.segment_at(label.start).origin_hz
        band_hz = label.offsets_hz and shifted(label.offsets_hz, origin_hz)
        near = range(
            np.searchsorted(furthest, label.start, "right"), np.searchsorted(starts, label.stop)
        )
        hits = {
            index
            for index in near
            if stops[index] > label.start
            and (not band_hz or overlap(band_hz, events[index].band_hz) > -slack_hz)
        }
        found += bool(hits)
        true |= hits
    return found, len(events) - len(true)


def _interval(auc: float, anomalous: int, normal: int) -> tuple[float, float]:
    """Every true AUC that could have given this one, by Hanley and McNeil's variance."""
    true = np.linspace(0, 1, 10_001)
    spread = 1 + (anomalous - 1) * (1 - true) / (2 - true) + (normal - 1) * true / (1 + true)
    variance = true * (1 - true) * spread / (anomalous * normal)
    plausible = true[(true - auc) ** 2 <= _Z_95**2 * variance + 1e-8]
    return min(auc, float(plausible[0])), max(auc, float(plausible[-1]))

"""Grading scans against labels: the ROC of each score, and recall of events."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bandwatch.anomaly.events.matching import Matches, match
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import SCORES, frames_within
from bandwatch.arrays import Bools, Floats
from bandwatch.errors import BandwatchError
from bandwatch.sources.labels import ANOMALY, Label, anomalies, touched
from bandwatch.units import counted

SCORE_TITLES = dict(zip(SCORES, ("Score", "Noise attention", "Reconstruction error"), strict=True))

_CONFOUNDED = 0.5  # by which a condition's share of labelled frames exceeds its share of the rest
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
class Grades:
    """Of one recording, or of several together."""

    name: str
    matches: Matches
    normal_s: float
    auc: float | None  # of the score, where there are frames of both kinds

    @property
    def false_events_per_hour(self) -> float:
        return self.matches.false_count / self.normal_s * 3600 if self.normal_s else 0.0

    def as_dict(self) -> dict[str, object]:
        return {
            "label_count": self.matches.label_count,
            "recall": self.matches.recall,
            "events_per_label": self.matches.events_per_label,
            "false_event_count": self.matches.false_count,
            "false_events_per_hour": self.false_events_per_hour,
            "condition_count": self.matches.condition_count,
        }

    @property
    def summary(self) -> str:
        matches = self.matches
        found = f"Events found {matches.found_count:,} of {counted(matches.label_count, 'label')}"
        each = f" ({matches.events_per_label:.1f} events for each)" if matches.found_count else ""
        false = counted(matches.false_count, "false event")
        return f"{found}{each}, with {false} ({self.false_events_per_hour:,.0f} an hour)."

    @property
    def line(self) -> str:
        auc = "" if self.auc is None else f"AUC {self.auc:.3f}. "
        return f"{self.name}: {auc}{self.summary}"


@dataclass(frozen=True)
class Evaluation:
    rocs: dict[str, Roc]  # by the name of the score
    intervals: dict[str, tuple[float, float]]  # 95% confidence in each AUC
    normal_count: int
    anomalous_count: int
    threshold: float
    pooled: Grades
    sessions: list[Grades]
    notices: list[str]

    @property
    def label_count(self) -> int:
        return self.pooled.matches.label_count

    @property
    def recall(self) -> float:
        return self.pooled.matches.recall or 0.0

    @property
    def false_event_count(self) -> int:
        return self.pooled.matches.false_count

    @property
    def false_events_per_hour(self) -> float:
        return self.pooled.false_events_per_hour

    @property
    def summary(self) -> str:
        return self.pooled.summary

    def as_dict(self) -> dict[str, object]:
        rocs = self.rocs.items()
        return {
            "auc": {name: roc.auc for name, roc in rocs},
            "auc_interval": self.intervals,
            "detection_at_1_percent": {name: roc.detection_at(0.01) for name, roc in rocs},
            "detection_at_0.1_percent": {name: roc.detection_at(0.001) for name, roc in rocs},
            "normal_count": self.normal_count,
            "anomalous_count": self.anomalous_count,
            "threshold": self.threshold,
            **self.pooled.as_dict(),
            "sessions": [{"file": s.name, "auc": s.auc, **s.as_dict()} for s in self.sessions],
            "notices": self.notices,
        }


def evaluate(
    scans: Sequence[Scan],
    anomaly_labels: Collection[str] = (ANOMALY,),
    slot_samples: int | None = None,
) -> Evaluation:
    """Grade each frame; or each slot of so many samples, by its highest frame."""
    if not all(scan.model.is_learned for scan in scans):
        raise BandwatchError("A limit line gives no scores to grade. Scan with a model.")
    tables, truths, sessions, notices = [], [], [], []
    for scan in scans:
        source, frames = scan.source, scan.frames
        boxes = {
            (b.start, b.stop, b.offsets_hz): b for b in anomalies(source.labels, anomaly_labels)
        }
        labels = list(boxes.values())  # a label that was entered twice counts once
        anomalous = touched(frames["start"], frames["stop"], labels)
        slots = frames["start"] // slot_samples if slot_samples else frames["start"]
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        tables.append([np.maximum.reduceat(frames[name], firsts) for name in SCORES])
        truths.append(truth := np.logical_or.reduceat(anomalous, firsts))
        scanned = [b for b in labels if len(frames_within(frames, range(b.start, b.stop)))]
        normal_s = np.sum((frames["stop"] - frames["start"])[~anomalous]) / source.sample_rate_hz
        auc = Roc.of(tables[-1][0], truth).auc if truth.any() and not truth.all() else None
        matches = match(scan.events, scanned, source, scan.model.tuning)
        sessions.append(Grades(source.name, matches, float(normal_s), auc))
        if scan.was_trained_on:
            notices.append(
                f"The model was also trained on {source.name}, so these figures flatter it."
            )
        notices += _confounded(scan, anomalous)
        if missed := len(labels) - len(scanned):
            notices.append(
                f"These figures leave out {counted(missed, 'label')} in parts of "
                f"{source.name} that were not scanned."
            )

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
    matches = sum((session.matches for session in sessions), Matches())
    pooled = Grades("All", matches, sum(s.normal_s for s in sessions), rocs["score"].auc)
    normal, marked = int((~truth).sum()), int(truth.sum())
    # The frames of one anomaly stand or fall together, so each label counts as one sample.
    independent = min(marked, matches.label_count)
    intervals = {name: _interval(roc.auc, independent, normal) for name, roc in rocs.items()}
    return Evaluation(
        rocs, intervals, normal, marked, scans[0].threshold, pooled, sessions, notices
    )


def _confounded(scan: Scan, anomalous: Bools) -> Iterator[str]:
    """Gain and clipping raise scores and can raise events, with no interference at all."""
    spells = [Label(e.start, e.stop, e.reason) for e in scan.events if e.reason.is_condition]
    during = touched(scan.frames["start"], scan.frames["stop"], spells)
    labelled, rest = (
        during[each].sum() / max(1, int(each.sum())) for each in (anomalous, ~anomalous)
    )
    if labelled - rest > _CONFOUNDED:
        yield (
            f"In {scan.source.name} the gain changed or the receiver clipped where the labels "
            "are, so these figures may measure only that."
        )


def _interval(auc: float, anomalous: int, normal: int) -> tuple[float, float]:
    """Every true AUC that could have given this one, by Hanley and McNeil's variance."""
    true = np.linspace(0, 1, 10_001)
    spread = 1 + (anomalous - 1) * (1 - true) / (2 - true) + (normal - 1) * true / (1 + true)
    variance = true * (1 - true) * spread / (anomalous * normal)
    plausible = true[(true - auc) ** 2 <= _Z_95**2 * variance + 1e-8]
    return min(auc, float(plausible[0])), max(auc, float(plausible[-1]))

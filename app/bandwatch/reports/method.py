"""What a report says of the detector, and of how it did against any labels."""

from collections.abc import Collection, Iterator, Sequence

from bandwatch.anomaly.evaluation import SCORE_TITLES, evaluate
from bandwatch.anomaly.model_file import model_hash
from bandwatch.anomaly.scan import Scan
from bandwatch.errors import BandwatchError
from bandwatch.reports import figures
from bandwatch.reports.document import Element, Facts, Heading, Picture, Text
from bandwatch.reports.wording import Wording, written_by
from bandwatch.survey.survey import Survey
from bandwatch.units import (
    format_seconds,
)

_LISTED_SESSIONS = 200


def method(surveys: Sequence[Survey], anomaly_labels: Collection[str]) -> Iterator[Element]:
    first, scans = surveys[0], [survey.scan for survey in surveys]
    model, threshold = first.scan.model, first.scan.threshold
    yield Heading("Method")
    if all(scan.limit for scan in scans):
        yield Text(
            "All that was observed was set against the limit line. Each crossing is an event."
        )
    if not model.is_learned:
        yield Facts({"Written by": written_by()})
        return
    yield Text(
        "A variational autoencoder learned the site's normal spectrum. Each "
        f"{'sweep' if model.grid else 'frame'} of {format_seconds(model.tuning.frame_s)} is "
        "scored by how rare its like was in the normal session, so a higher score is a rarer "
        "frame. Frames over the threshold are merged into events, and repeats of an event into "
        "emitters."
    )
    yield Facts(
        {
            "Normal session": " ".join([model.describe(), *model.notices]),
            "Model SHA-256": "\n".join(_revisions(scans, Wording(surveys))) or model_hash(model),
            "Threshold": f"{threshold:.2f}",
            "False events": f"Expect {model.describe_threshold(threshold)}. "
            + model.advice(threshold)
            + f" In this watch: {first.dismissals}." * bool(first.scan.watched),
            "Written by": written_by(),
        }
    )
    yield from _grades(scans, anomaly_labels)


def _revisions(scans: Sequence[Scan], wording: Wording) -> Iterator[str]:
    for scan in scans:
        for start, model in scan.revisions.items():
            since = wording.time(scan.source, start)
            yield f"Revision {model.profile.revision}, from {since}:\n{model_hash(model)}"


def _grades(scans: Sequence[Scan], anomaly_labels: Collection[str]) -> Iterator[Element]:
    try:
        evaluation = evaluate(scans, anomaly_labels)
    except BandwatchError:  # most recordings have no labels to be graded by
        return
    aucs = ", ".join(
        f"{SCORE_TITLES[name].lower()} {roc.auc:.3f}" for name, roc in evaluation.rocs.items()
    )
    yield Picture(
        figures.roc(evaluation), f"ROC against the labels. AUC: {aucs}. {evaluation.summary}"
    )
    if len(evaluation.sessions) > 1:
        yield from (Text(each.line) for each in evaluation.sessions[:_LISTED_SESSIONS])
    yield from map(Text, evaluation.notices)

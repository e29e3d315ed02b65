"""Adding more of a site's normal signal to a model, as a new revision."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.detectors import detector_for
from bandwatch.anomaly.events.emitters import group
from bandwatch.anomaly.events.event import Event
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.model import Addition, Model, Origin
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import FrameScores
from bandwatch.anomaly.sweeps.adding import widened
from bandwatch.anomaly.training.allow_rules import allow_rule
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD
from bandwatch.anomaly.training.fitting import features_of
from bandwatch.anomaly.training.normal_session import gather, origin_of
from bandwatch.anomaly.training.trial import Trial
from bandwatch.arrays import Bools, Floats, Ints, runs
from bandwatch.dsp.bands import width
from bandwatch.errors import ModelError
from bandwatch.progress import Progress
from bandwatch.sources.labels import Label, anomalies, touched
from bandwatch.sources.samples import SampleSource, samples_of

# The frames that are learned: those that were new to the model, and a spread of the rest.
_NEW_FRAMES, _OTHER_FRAMES = 768, 256
_WIDEST_RULE = 1 / 8  # of the band: a wider one would hide too much else


def with_addition(
    scans: Sequence[Scan], anomaly_labels: Collection[str], is_trial: bool, progress: Progress
) -> Model:
    """The scans are of what is to be added, by the model that it is added to.

    `is_trial` says that they were not chosen for what they hold, and so measure its false events.
    """
    model, sources = scans[0].model, [scan.source for scan in scans]
    profile, usable = model.profile, [_usable(scan, anomaly_labels) for scan in scans]
    places, origin = _places(scans, usable), origin_of(sources, ())
    if model.grid:
        floor, weights = model.floor, widened(scans, usable, progress)
    else:
        floor, weights = _learned(model, [*map(samples_of, sources)], places, origin, progress)
    revised = replace(
        profile,
        trial=_trial(scans, usable, anomaly_labels) if is_trial else profile.trial,
        revision=profile.revision + 1,
        additions=(
            *profile.additions,
            Addition(origin, int(sum(map(np.sum, usable)))),
        ),
    )
    return Model(revised, floor, weights)


def _learned(
    model: Model, sources: list[SampleSource], places: Ints, origin: Origin, progress: Progress
) -> tuple[NormalFloor, dict[str, Floats]]:
    session = gather(
        model.tuning,
        ((sources[index], start) for index, start in places.tolist()),
        len(places),
        lambda share: progress("Reading what is to be added", share),
        origin,
        least=1,
    )
    profile, scorer = model.profile, Detector(model).scorer  # not the shared one, which must stay
    floor = scorer.add(
        features_of(session, model.floor),
        profile.tails,
        profile.provenance.seed + profile.revision,
        lambda share, loss: progress("Learning", share),
    )
    return floor, scorer.weights()


def with_rest_allowed(
    model: Model, scans: Sequence[Scan], anomaly_labels: Collection[str]
) -> Model:
    """What the revision still flags in the added signal, such as a very faint line, gets a rule."""
    rules, widest_hz = [], _WIDEST_RULE * width(model.tuning.band_hz)
    for scan in scans:
        events = [
            event
            for event in _unlabelled(scan, anomaly_labels)
            if event.bandwidth_hz < widest_hz and not event.reason.is_condition
        ]
        rules += [allow_rule(scan, each.events) for each in group(events, model.tuning.bin_hz)]
    allow_rules = (*model.profile.allow_rules, *rules)
    return replace(model, profile=replace(model.profile, allow_rules=allow_rules))


def rescanned(scan: Scan, model: Model, progress: Progress) -> Scan:
    """Only where it has events and samples, since a revision adds no events elsewhere."""
    frames, detector = scan.frames, detector_for(model)
    spells = [Label(event.start, event.stop, "") for event in scan.events]
    is_busy = touched(frames["start"], frames["stop"], spells)
    edges = runs(is_busy)
    parts: list[FrameScores] = []
    for index, (first, last) in enumerate(edges):
        progress("Checking which events would go", index / len(edges))
        samples = range(frames["start"][first], frames["stop"][last - 1])
        parts += detector.stream(scan.source, samples=samples)
    return Scan.of(scan.source, model, FrameScores.join(parts), scan.threshold)


def _usable(scan: Scan, anomaly_labels: Collection[str]) -> Bools:
    frames, labels = scan.frames, anomalies(scan.source.labels, anomaly_labels)
    is_whole = frames["stop"] - frames["start"] == scan.model.tuning.geometry.frame_samples
    is_labelled = touched(frames["start"], frames["stop"], labels)
    return np.asarray(is_whole & (frames["bad_samples"] == 0) & ~is_labelled)


def _places(scans: Sequence[Scan], usable: list[Bools]) -> Ints:
    """(frames, 2) of a scan's number and a first sample."""
    frames = [scan.frames[each] for scan, each in zip(scans, usable, strict=True)]
    numbers = np.repeat(np.arange(len(frames)), [len(each) for each in frames])
    table = np.concatenate(frames)
    if not len(table):
        raise ModelError(
            "There is nothing to add: it has no whole frame at the model's tuning that is free of "
            "anomaly labels and bad samples."
        )
    is_new = table["score"] >= LOWEST_THRESHOLD - 1
    ranked = np.argsort(-table["score"], kind="stable")
    kinds = (ranked[is_new[ranked]], _NEW_FRAMES), (np.flatnonzero(~is_new), _OTHER_FRAMES)
    chosen = np.sort(np.concatenate([each[:: len(each) // most + 1] for each, most in kinds]))
    return np.column_stack([numbers[chosen], table["start"][chosen]])


def _unlabelled(scan: Scan, anomaly_labels: Collection[str]) -> list[Event]:
    labels = anomalies(scan.source.labels, anomaly_labels)
    return [
        event
        for event in scan.events
        if not any(label.start < event.stop and event.start < label.stop for label in labels)
    ]


def _trial(scans: Sequence[Scan], usable: list[Bools], anomaly_labels: Collection[str]) -> Trial:
    """The new signal alone, if that shows a lower rate, as earlier events may be learned now."""
    model, fresh = scans[0].model, Trial(0, ())
    for scan, each in zip(scans, usable, strict=True):
        if not scan.was_trained_on:
            events = _unlabelled(scan.at(LOWEST_THRESHOLD), anomaly_labels)
            scores = [event.score for event in events if not event.reason.is_condition]
            fresh = fresh.plus(int(each.sum()) * model.tuning.frame_s, scores)
    trials = [model.profile.trial.plus(fresh.observed_s, fresh.scores), fresh]
    measured = (trial for trial in trials if trial.observed_s)
    best = min(measured, key=lambda trial: trial.most_per_hour(model.threshold))
    return replace(best, is_outdated=best.is_outdated or bool(fresh.count(model.threshold)))

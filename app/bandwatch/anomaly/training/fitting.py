"""From a normal session to a calibrated model, by any method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.features.attribution import TRESPASS_SCORE
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import LevelsDb
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.registry import make_scorer
from bandwatch.anomaly.methods.scorer import Features, batched
from bandwatch.anomaly.model import Model, Profile, Provenance, ReceiverBaseline
from bandwatch.anomaly.scores import FRAME_FIELDS, FrameScores
from bandwatch.anomaly.training import calibration
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, fuse, shortfall
from bandwatch.anomaly.training.normal_session import NormalSession
from bandwatch.anomaly.training.trial import Trial
from bandwatch.arrays import Ints
from bandwatch.dsp.block import decibels
from bandwatch.progress import Progress

_SELDOM = 0.97  # a quantile over the frames, which passes over a few stray anomalies


def fit_model(
    session: NormalSession,
    method: Method,
    seed: int,
    progress: Progress,
    on_loss: Callable[[float], None],
) -> Model:
    def on_step(share: float, loss: float) -> None:
        on_loss(loss)
        progress("Training", share)

    count = len(session.cells)
    is_held_out = calibration.held_out(count)
    learned, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    floor = NormalFloor.fit(session.floors_db[learned], session.cells[learned])
    normal = features_of(session, floor)

    scorer = make_scorer(method, session.tuning, floor)
    continues = session.continues & np.append(~is_held_out[1:], False)
    scorer.fit(normal.take(learned), continues[learned], seed, on_step)

    spare = np.sort(np.random.default_rng(seed).permutation(learned)[: shortfall(len(held_out))])
    statistics = (scorer.statistics(normal, frames) for frames in (held_out, spare))
    tails, outlier_count = scorer.calibrate(next(statistics), next(statistics), normal.levels_db)

    provenance = Provenance(session.origin, count, len(held_out), outlier_count, seed)
    baseline, trial = (
        _baseline(session, normal.levels_db),
        Trial(len(held_out) * session.tuning.frame_s, ()),
    )
    profile = Profile(method, session.tuning, provenance, baseline, tails, trial)
    model = Model(profile, floor, scorer.weights())
    trial = trial.plus(0, _false_event_scores(model, normal, held_out))
    return replace(model, profile=replace(profile, trial=trial))


def features_of(session: NormalSession, floor: NormalFloor) -> Features:
    levels_db = floor.level_db(session.floors_db)
    return Features(session.cells, session.floors_db, levels_db, session.lines_db)


def _false_event_scores(model: Model, normal: Features, frames: Ints) -> list[float]:
    """The samples are gone by now, so each run of flagged frames is counted as one event."""
    detector, size = Detector(model), model.tuning.geometry.frame_samples
    integrator, lines = detector.integrator(), dict[int, float]()
    scores = np.zeros(len(normal.cells) + 1)
    for batch in batched(frames):
        maps = detector.scorer.score(features := normal.take(batch))
        rarity = detector.scorer.rarity(features, maps, model.profile.tails)
        fused = fuse(rarity.signal, len(model.profile.tails))
        scores[batch] = np.maximum(fused, TRESPASS_SCORE * np.asarray(rarity.is_suspect))
        table = np.zeros(len(batch), FRAME_FIELDS)
        table["start"], table["stop"] = batch * size, (batch + 1) * size
        table["level_db"] = features.levels_db
        for line in integrator(FrameScores(table, [], maps.lines)).detections:
            place = round(line.band_hz[0] / model.tuning.bin_hz)
            lines[place] = max(line.score, lines.get(place, 0))
    runs, count = ndimage.label(scores >= LOWEST_THRESHOLD)
    return [*(float(scores[runs == run].max()) for run in range(1, count + 1)), *lines.values()]


def _baseline(session: NormalSession, levels_db: LevelsDb) -> ReceiverBaseline:
    return ReceiverBaseline(
        calibration.least_step_db(levels_db),
        float(decibels(float(np.quantile(session.centre_powers, _SELDOM)))),
        float(np.quantile(session.clipped_shares, _SELDOM)),
    )

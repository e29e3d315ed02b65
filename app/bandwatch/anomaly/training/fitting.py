"""From a normal session to a calibrated model, by any method."""

from collections.abc import Callable

import numpy as np
import torch

from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.shapes import LevelsDb
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.registry import SCORERS
from bandwatch.anomaly.methods.scorer import Features
from bandwatch.anomaly.model import Model, Profile, Provenance, ReceiverBaseline
from bandwatch.anomaly.training.normal_session import NormalSession
from bandwatch.arrays import Ints
from bandwatch.dsp.block import decibels
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress

# Neighbouring frames are alike, so they are held out in blocks of time: the third of every four.
_BLOCKS, _HELD_OUT_EVERY, _HELD_OUT_PLACE = 20, 4, 2
_BATCH_FRAMES = 16
# Quantiles over the frames, which pass over a few stray anomalies.
_LEVEL_RANGE, _SELDOM = (0.04, 0.96), 0.97
_LEAST_STEP_DB, _STEP_RANGES = 0.5, 2  # a step is twice the level's normal range, or this at least
_RECURRENCES, _OVER_RECURRING = 3, 1.5  # and well over what the session showed three times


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

    def features(frames: Ints) -> Features:
        return Features(session.cells[frames], session.floors_db[frames], levels_db[frames])

    count = len(session.cells)
    is_held_out = np.arange(count) * _BLOCKS // count % _HELD_OUT_EVERY == _HELD_OUT_PLACE
    learned, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    floor = NormalFloor.fit(session.floors_db[learned], session.cells[learned])
    levels_db = floor.level_db(session.floors_db)

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        scorer = SCORERS[method](session.tuning, floor)
    continues = session.continues & np.append(~is_held_out[1:], False)
    scorer.fit(features(learned), continues[learned], seed, on_step)

    batches = np.split(held_out, range(_BATCH_FRAMES, len(held_out), _BATCH_FRAMES))
    statistics = ordered_map(lambda batch: scorer.score(features(batch)).statistics, batches)
    tails, outlier_count = scorer.calibrate(np.vstack(list(statistics)), levels_db)

    provenance = Provenance(session.origin, count, len(held_out), outlier_count, seed)
    profile = Profile(method, session.tuning, provenance, _baseline(session, levels_db), tails)
    weights = {name: w.contiguous().numpy() for name, w in scorer.network.state_dict().items()}
    return Model(profile, floor, weights)


def _baseline(session: NormalSession, levels_db: LevelsDb) -> ReceiverBaseline:
    low_db, high_db = np.quantile(levels_db, _LEVEL_RANGE)
    recurring_db = np.sort(np.abs(levels_db))[-_RECURRENCES]
    return ReceiverBaseline(
        float(
            max(_LEAST_STEP_DB, _STEP_RANGES * (high_db - low_db), _OVER_RECURRING * recurring_db)
        ),
        float(decibels(float(np.quantile(session.centre_powers, _SELDOM)))),
        float(np.quantile(session.clipped_shares, _SELDOM)),
    )

"""From a normal session to a calibrated model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from bandwatch.anomaly.features.floor import NormalFloor, headroom_db
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.paper import networks as paper
from bandwatch.anomaly.methods.scorer import Eye, PaperEye, SiteEye, make_eye
from bandwatch.anomaly.methods.site_vae import training as fitting
from bandwatch.anomaly.methods.site_vae.synthesizer import Practice
from bandwatch.anomaly.model import Habits, Model, Profile, Provenance
from bandwatch.anomaly.training.calibration import Tail, outliers
from bandwatch.anomaly.training.normal_session import NormalSession
from bandwatch.arrays import Bools, Floats
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress

_BLOCKS = 20  # neighbouring frames are alike, so frames are held out in blocks of time
_BATCH = 16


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

    count, geometry = len(session.cells), session.tuning.geometry
    held_out = np.arange(count) * _BLOCKS // count % 4 == 2
    floor = NormalFloor.fit(session.floors_db[~held_out], session.cells[~held_out])
    levels_db = floor.level_db(session.floors_db)

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        eye = make_eye(method, geometry, floor)
    if isinstance(eye, SiteEye):
        relative = floor.relative(session.cells[~held_out], levels_db[~held_out])
        continues = (session.continues & np.append(~held_out[1:], False))[~held_out]
        rngs = np.random.default_rng(seed).spawn(fitting.SHARDS)
        shards = [Practice(relative, continues, geometry, rng) for rng in rngs]
        fitting.fit_site_vae(eye.network, shards, seed, on_step)
    elif isinstance(eye, PaperEye):
        images = paper.amplitude_image(torch.from_numpy(session.cells[~held_out]))
        fitting.fit_paper_vae(eye.network, images, seed, on_step)

    cues = _cues(eye, session, levels_db, held_out)
    accidents = outliers(cues[:, : SiteEye.LEVEL])
    tails = [Tail.fit(cue) for cue in cues[~accidents].T]
    if isinstance(eye, SiteEye):
        # Two strong bursts that happen to meet look foreign, and are too rare for a short session
        # to show. The more doubt the traffic leaves as a rule, the more such meetings there are.
        strong = tails[eye.STRONG]
        tails[eye.STRONG] = replace(strong, scale=max(strong.scale, 0.55 * strong.body[-1]))
        # Nothing is fitted to the level, so every frame counts. None is taken for an accident:
        # traffic as wide as the band moves it too.
        tails[eye.LEVEL] = Tail.covering(np.abs(levels_db))

    provenance = Provenance(session.origin, count, len(cues), int(accidents.sum()), seed)
    profile = Profile(method, session.tuning, provenance, _habits(session, levels_db), tuple(tails))
    weights = {name: value.contiguous().numpy() for name, value in eye.network.state_dict().items()}
    return Model(profile, floor, weights)


def _cues(eye: Eye, session: NormalSession, levels_db: Floats, chosen: Bools) -> Floats:
    rows = np.flatnonzero(chosen)
    batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
    cues = ordered_map(
        lambda b: eye.look(session.cells[b], session.floors_db[b], levels_db[b]).cues, batches
    )
    return np.vstack(list(cues))


def _habits(session: NormalSession, levels_db: Floats) -> Habits:
    low, high = np.quantile(levels_db, [0.04, 0.96])
    return Habits(
        float(high - low),
        float(np.quantile(headroom_db(session.cells, session.floors_db), 0.75)),
        float(np.quantile(session.clipped_shares, 0.97)),
    )

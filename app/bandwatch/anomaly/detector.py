"""A model at work: frames in, scores and findings out. A frame's reading depends on it alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from bandwatch.anomaly.events.detection import Finding
from bandwatch.anomaly.features.floor import headroom_db, measure_floor_db
from bandwatch.anomaly.features.frames import Frame
from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.methods.scorer import Sight, SiteEye, make_eye, pool
from bandwatch.anomaly.methods.site_vae.locating import Locator
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.scores import FRAME_FIELDS, Pictures, Readings
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, forgive_drift, fuse
from bandwatch.arrays import Bools, Floats
from bandwatch.errors import ModelError

_ALLOWED_SCORE = 1.0  # of a frame that holds only what the user has called normal


class Examination(NamedTuple):
    sight: Sight
    floors_db: Floats
    levels_db: Floats
    cue_scores: Floats  # by frame and cue


class Detector:
    """Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.eye = make_eye(model.profile.method, model.tuning.geometry, model.floor)
        try:
            weights = {name: torch.tensor(array) for name, array in model.weights.items()}
            self.eye.network.load_state_dict(weights)
            fits = len(model.profile.tails) == len(self.eye.cue_names)
        except RuntimeError:
            fits = False
        if not fits:
            raise ModelError("The model is damaged: its parts do not fit together. Train it again.")

    def examine(self, frames: Sequence[Frame]) -> Examination:
        model = self.model
        floors_db = np.stack([measure_floor_db(frame, model.tuning.geometry) for frame in frames])
        # With few good rows, one burst would pass for the floor. Only their level is kept, and
        # only so far as it could be a change of gain.
        scant = np.array([np.isnan(frame.cells[:, 0]).sum() > ROWS // 2 for frame in frames])
        levels_db = np.nan_to_num(model.floor.level_db(floors_db))
        floors_db[scant] = model.floor.floor_db + levels_db[scant, None]
        sight = self.eye.look(np.stack([frame.cells for frame in frames]), floors_db, levels_db)
        tails = zip(model.profile.tails, sight.cues.T, strict=True)
        scores = np.column_stack([tail.score(cue) for tail, cue in tails])
        if isinstance(self.eye, SiteEye):
            scores[scant, SiteEye.FLOOR :] = 0
        return Examination(sight, floors_db, levels_db, scores)

    def read(self, frames: Sequence[Frame]) -> Readings:
        seen = self.examine(frames)
        table = np.zeros(len(frames), FRAME_FIELDS)
        local = seen.cue_scores
        whole_band: Floats = np.zeros(len(frames))
        if isinstance(self.eye, SiteEye):
            local, table["level_score"] = local[:, : SiteEye.LEVEL], local[:, SiteEye.LEVEL]
            whole_band = forgive_drift(table["level_score"], seen.levels_db)
        scores, findings = self._fuse(local.max(axis=1)), []
        # The level of the whole band is no signal to be located; the event stage deals with it.
        for index in np.flatnonzero(scores >= LOWEST_THRESHOLD).tolist():
            found = self._findings(frames[index], seen, index, float(scores[index]))
            scores[index] = max((finding.score for finding in found), default=_ALLOWED_SCORE)
            findings += found
        table["start"], table["stop"] = zip(*((f.start, f.stop) for f in frames), strict=True)
        table["score"] = np.maximum(scores, self._fuse(whole_band))
        table["noise_attention"] = seen.sight.attention.sum(axis=(1, 2))
        table["reconstruction_error"] = seen.sight.reconstruction_error
        table["level_db"] = seen.levels_db
        table["headroom_db"] = headroom_db(np.stack([f.cells for f in frames]), seen.floors_db)
        table["clipped_share"] = [frame.clipped_share for frame in frames]
        table["bad_samples"] = [frame.bad_samples for frame in frames]
        return Readings(table, findings)

    def picture(self, frame: Frame) -> Pictures:
        sight = self.examine([frame]).sight
        attention = sight.attention[0]
        if sight.log_odds is not None:
            odds = torch.from_numpy(sight.log_odds).amax(1, keepdim=True)
            weight = torch.nn.functional.interpolate(odds, attention.shape, mode="bilinear")
            weighted = attention * weight.sigmoid()[0, 0].numpy()
        else:
            weighted = attention
        return Pictures(
            frame.start, frame.stop, sight.amplitude[0], sight.rebuilt[0], attention, weighted
        )

    def _fuse(self, highest: Floats) -> Floats:
        return fuse(highest, len(self.eye.cue_names))

    def _findings(self, frame: Frame, seen: Examination, index: int, score: float) -> list[Finding]:
        """The likeliest takes the frame's score, so that no flagged frame goes without an event."""
        rebuilt = seen.sight.rebuilt[index] if isinstance(self.eye, SiteEye) else None
        locator = Locator(self.model, frame, float(seen.levels_db[index]), rebuilt)
        found = self._locate(locator, seen, index) or [locator.strongest_band()]
        found.sort(key=lambda finding: finding.score)
        found[-1] = replace(found[-1], score=score)
        allowances = self.model.profile.allowances
        return [
            finding
            for finding in reversed(found)
            if finding.score >= LOWEST_THRESHOLD and not any(a.covers(finding) for a in allowances)
        ]

    def _locate(self, locator: Locator, seen: Examination, index: int) -> list[Finding]:
        tails, sight = self.model.profile.tails, seen.sight
        if sight.log_odds is None or sight.evidence is None or sight.floors_db is None:
            return []
        evidence = sight.evidence[index]

        def score_deviation(deviation: float) -> float:
            return float(self._fuse(tails[SiteEye.FLOOR].score(np.array(deviation))))

        def score_patches(patches: Bools) -> float:
            cues = pool(torch.from_numpy(evidence * patches)).numpy()
            highest = np.max([tail.score(cue) for tail, cue in zip(tails, cues, strict=False)])
            return float(self._fuse(np.asarray(highest)))

        floor_db, log_odds = sight.floors_db[index], sight.log_odds[index]
        return locator.findings(floor_db, score_deviation, log_odds, score_patches)


@lru_cache(maxsize=1)
def detector_for(model: Model) -> Detector:
    """Many files in a row are scanned without building the network again."""
    return Detector(model)

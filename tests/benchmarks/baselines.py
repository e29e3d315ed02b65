"""Scoring frames with the default detector, with parts of it, and with its rivals."""

from itertools import islice

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.features.frames import frame_spans, read_frame
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.methods.scorer import SiteEye, pool
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.parallel import ordered_map


def frames_of(source, geometry):
    spans = frame_spans(0, source.sample_count, geometry)
    return ordered_map(lambda span: read_frame(source, span, geometry), spans)


def batches(items, size=8):
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])


def auc(normal, anomalous):
    return roc_auc_score(
        np.r_[np.zeros(len(normal)), np.ones(len(anomalous))], np.r_[normal, anomalous]
    )


class Scorers:
    """Gives a dictionary of scores, by name, for a batch of frames."""

    def __init__(self, model, paper_model, normal):
        self._default, self._paper = Detector(model), Detector(paper_model)
        cells, pooled = [], []
        for frames in batches(frames_of(normal, model.tuning.geometry)):
            cells += [frame.cells for frame in frames]
            pooled.append(self._unweighted(self._default.examine(frames).sight))
        self._mask = np.quantile(np.concatenate(cells), 0.999, axis=0)
        self._unweighted_tail = Tail.fit(np.concatenate(pooled))

    def __call__(self, frames):
        seen, cells = self._default.examine(frames), np.stack([frame.cells for frame in frames])
        cues = seen.cue_scores
        attention, floor, level = cues[:, : SiteEye.FLOOR].max(1), *cues[:, SiteEye.FLOOR :].T
        unweighted = self._unweighted_tail.score(self._unweighted(seen.sight))
        return {
            "default": self._default.read(frames).frames["score"],
            "paper": self._paper.examine(frames).sight.attention.sum((1, 2)),
            "mask": (cells / self._mask).max((1, 2)),
            "energy": cells.sum((1, 2)),
            "all cues": np.max([attention, floor, level], axis=0),
            "no attention": np.maximum(floor, level),
            "no odds": np.max([unweighted, floor, level], axis=0),
            "no floor": np.maximum(attention, level),
            "no level": np.maximum(attention, floor),
        }

    @staticmethod
    def _unweighted(sight):
        """Equation 9, pooled in the same neighbourhoods but not weighted by the odds."""
        return pool(functional.avg_pool2d(torch.from_numpy(sight.attention)[:, None], PATCH))[
            :, 0
        ].numpy()


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")

"""Scoring frames with the default detector, with parts of it, and with its rivals."""

from itertools import islice

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.features.frames import frame_spans, read_frame
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.site_vae.statistics import FLOOR, pooled
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.parallel import ordered_map


def frames_of(source, geometry):
    tuning = Tuning(source.sample_rate_hz, source.center_frequency_hz, geometry)
    spans = frame_spans(source, tuning, range(source.sample_count))
    return ordered_map(lambda span: read_frame(source, span, geometry), spans)


def batches(items, size=8):
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])


def auc(normal, anomalous):
    return roc_auc_score(
        np.r_[np.zeros(len(normal)), np.ones(len(anomalous))], np.r_[normal, anomalous]
    )


def maps_of(detector, frames):
    return detector.scorer.score(detector.features(frames)[0])


class Scorers:
    """Gives a dictionary of scores, by name, for a batch of frames."""

    def __init__(self, model, paper_model, normal):
        self._default, self._paper = Detector(model), Detector(paper_model)
        cells, unweighted = [], []
        for frames in batches(frames_of(normal, model.tuning.geometry)):
            cells += [frame.cells for frame in frames]
            unweighted.append(self._unweighted(maps_of(self._default, frames)))
        self._mask = np.quantile(np.concatenate(cells), 0.999, axis=0)
        self._unweighted_tail = Tail.fit(np.concatenate(unweighted))

    def __call__(self, frames):
        maps, cells = maps_of(self._default, frames), np.stack([frame.cells for frame in frames])
        pairs = zip(self._default.model.profile.tails, maps.statistics.T, strict=True)
        scores = np.array([tail.score(statistic) for tail, statistic in pairs])
        attention, floor, level = scores[:FLOOR].max(0), *scores[FLOOR:]
        unweighted = self._unweighted_tail.score(self._unweighted(maps))
        return {
            "default": self._default.score(frames).frames["score"],
            "paper": maps_of(self._paper, frames).attention.sum((1, 2)),
            "mask": (cells / self._mask).max((1, 2)),
            "energy": cells.sum((1, 2)),
            "all statistics": np.max([attention, floor, level], axis=0),
            "no attention": np.maximum(floor, level),
            "no odds": np.max([unweighted, floor, level], axis=0),
            "no floor": np.maximum(attention, level),
            "no level": np.maximum(attention, floor),
        }

    @staticmethod
    def _unweighted(maps):
        """Equation 9, pooled in the same neighbourhoods but not weighted by the odds."""
        patches = functional.avg_pool2d(torch.from_numpy(maps.attention)[:, None], PATCH)
        return pooled(patches)[:, 0].numpy()


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")

"""Scoring frames with the default detector, with parts of it, and with its rivals."""

from itertools import islice

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.features.frames import frame_spans, read_frame
from bandwatch.anomaly.features.geometry import ROWS
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.site_vae.statistics import FLOOR, NAMES, patch_means, pooled
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.parallel import ordered_map

PARTS = ("all statistics", "no attention", "no odds", *(f"no {name}" for name in NAMES[FLOOR:]))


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


class Cfar:
    """A frame's highest z-score of log power against normal, over boxes of several shapes."""

    BOXES = ((1, 6), (4, 32), (8, 8), (32, 2), (32, 8), (128, 1), (128, 8))  # rows by bins

    def __init__(self, powers):
        """`powers` is the spectrogram of each normal frame."""
        self._least = np.quantile(np.mean([power.mean(0) for power in powers], axis=0), 0.9) / 1e4
        moments = [[(m.mean(0), (m**2).mean(0), m.max(0)) for m in self._maps(p)] for p in powers]
        means, squares, highest = np.moveaxis(np.array(moments, float), 2, 0)
        self._mean = means.mean(0)
        self._spread = np.sqrt(squares.mean(0) - self._mean**2 + 1e-8)
        seen = ((highest - self._mean) / self._spread).max(2)
        self._usual, self._scatter = seen.mean(0), seen.std(0)

    def __call__(self, power):
        highest = np.array([each.max(0) for each in self._maps(power)])
        peaks = ((highest - self._mean) / self._spread).max(1)
        return ((peaks - self._usual) / self._scatter).max()

    def _maps(self, power):
        for rows, bins in self.BOXES:
            means = power.reshape(ROWS // rows, rows, -1).mean(1)
            yield np.log(
                np.maximum(ndimage.uniform_filter1d(means, bins, output=float), 0) + self._least
            )


class Scorers:
    """Gives a dictionary of scores, by name, for a batch of frames."""

    def __init__(self, model, paper_model, normal):
        self._default, self._paper = Detector(model), paper_model and Detector(paper_model)
        cells, powers, unweighted = [], [], []
        for frames in batches(frames_of(normal, model.tuning.geometry)):
            cells += [frame.cells for frame in frames]
            powers += [frame.power for frame in frames]
            unweighted.append(self._unweighted(maps_of(self._default, frames)))
        self._mask, self._cfar = np.quantile(np.concatenate(cells), 0.999, axis=0), Cfar(powers)
        self._unweighted_tail = Tail.fit(np.concatenate(unweighted))

    def __call__(self, frames):
        maps, cells = maps_of(self._default, frames), np.stack([frame.cells for frame in frames])
        pairs = zip(self._default.model.profile.tails, maps.statistics.T, strict=True)
        scores = np.array([tail.score(statistic) for tail, statistic in pairs])
        unweighted = self._unweighted_tail.score(self._unweighted(maps))
        found = {
            "default": self._default.score(frames).frames["score"],
            "CFAR": np.array([self._cfar(frame.power) for frame in frames]),
            "mask": (cells / self._mask).max((1, 2)),
            "energy": cells.sum((1, 2)),
            "all statistics": scores.max(0),
            "no attention": scores[FLOOR:].max(0),
            "no odds": np.maximum(unweighted, scores[FLOOR:].max(0)),
        }
        if self._paper:
            found["paper"] = maps_of(self._paper, frames).attention.sum((1, 2))
        return found | {
            f"no {name}": np.delete(scores, i, 0).max(0) for i, name in enumerate(NAMES)
        }

    def of(self, source):
        parts = [self(b) for b in batches(frames_of(source, self._default.model.tuning.geometry))]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @staticmethod
    def _unweighted(maps):
        """Equation 9, pooled in the same neighbourhoods but not weighted by the odds."""
        return pooled(patch_means(maps.attention))[:, 0]


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")

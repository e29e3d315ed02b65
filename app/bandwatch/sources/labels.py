"""Stretches of a recording that someone has named."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bandwatch.arrays import Bools, Ints

ANOMALY = "anomaly"
MEASUREMENT = "measurement"  # a label that puts its signal in the report


@dataclass(frozen=True)
class Label:
    start: int
    stop: int
    text: str = ANOMALY
    offsets_hz: tuple[float, float] | None = None  # its band, from the tuned frequency
    comment: str = ""
    # The SigMF annotation that it was read from, so that saving keeps what else that holds.
    annotation: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    edited: bool = field(default=False, compare=False, repr=False)


def anomalies(labels: Iterable[Label], names: Collection[str] = (ANOMALY,)) -> list[Label]:
    wanted = set(map(_keyword, names))
    return [label for label in labels if _keyword(label.text) in wanted]


def _keyword(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(" .\t\0").casefold()


def touched(starts: Ints, stops: Ints, labels: Iterable[Label]) -> Bools:
    """Which of these ascending, disjoint ranges of samples share a sample with a label."""
    edges = np.array([(label.start, label.stop) for label in labels], np.int64).reshape(-1, 2)
    steps = np.zeros(len(starts) + 1, np.int64)
    np.add.at(steps, np.searchsorted(stops, edges[:, 0], side="right"), 1)
    np.add.at(steps, np.searchsorted(starts, edges[:, 1], side="left"), -1)
    return np.cumsum(steps[:-1]) > 0


def measurements(labels: Iterable[Label]) -> list[Label]:
    """Those that are named so, with or without more words after."""
    return [label for label in labels if _keyword(label.text).startswith(MEASUREMENT)]

"""The methods that can be trained, each in a folder behind `scorer.Scorer`."""

from enum import StrEnum


class Method(StrEnum):
    DEFAULT = "default"
    PAPER_CONV = "paper-conv"
    PAPER_DENSE = "paper-dense"

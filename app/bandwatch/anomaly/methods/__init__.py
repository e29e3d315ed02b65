"""The detectors that can be trained."""

from enum import StrEnum


class Method(StrEnum):
    DEFAULT = "default"
    PAPER_CONV = "paper-conv"
    PAPER_DENSE = "paper-dense"

"""What the agent reports. Frequencies are offsets from the centre of the samples it was given."""

from dataclasses import dataclass

TARGETS = ("BPSK", "QPSK", "2FSK", "4FSK")
GLIMPSE_COUNT = 5
WINDOW_SAMPLES = 25_600
MIN_SAMPLES = 2_048

UNSURE = "unsure"
NONE_OF_THESE = "none of these"

_CLEARLY_PRESENT, _CLEARLY_ABSENT, _CLEAR_LEAD = 0.7, 0.3, 0.4


@dataclass(frozen=True)
class Glimpse:
    """The box around one computed patch, and the belief in the target once it had been seen."""

    conjugate: bool
    frequency_hz: tuple[float, float]
    alpha_hz: tuple[float, float]
    probability: float


@dataclass(frozen=True)
class Search:
    """One window searched for one target. A silent window has no glimpses and no frequency."""

    target: str
    start_sample: int
    sample_count: int
    probability: float
    frequency_hz: float | None  # of the likeliest band, whether or not the target is detected
    symbol_rate_hz: float | None
    glimpses: tuple[Glimpse, ...]
    plane_share: float  # of the values in the ordinary and conjugate planes together

    @property
    def detected(self) -> bool:
        return self.probability > 0.5


@dataclass(frozen=True)
class Identification:
    """`modulation` is BPSK, QPSK-like, 2FSK, 4FSK, `UNSURE` or `NONE_OF_THESE`."""

    modulation: str
    confidence: float  # in the likeliest target; for `NONE_OF_THESE`, in its absence
    probabilities: dict[str, float]
    search: Search  # for the likeliest target


def verdict(probabilities: dict[str, float], search: Search) -> Identification:
    """Name the target of `search`, the likeliest, if it is both likely and well ahead."""
    second, best = sorted(probabilities.values())[-2:]
    if best < _CLEARLY_ABSENT:
        return Identification(NONE_OF_THESE, 1 - best, probabilities, search)
    if best < _CLEARLY_PRESENT or best - second < _CLEAR_LEAD:
        return Identification(UNSURE, best, probabilities, search)
    # Spectral correlation cannot tell QPSK from 8PSK or QAM.
    name = "QPSK-like" if search.target == "QPSK" else search.target
    return Identification(name, best, probabilities, search)

"""What the agent reports. Frequencies are offsets from the centre of the samples it was given."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

TARGETS = (
    "BPSK", "QPSK", "2FSK", "4FSK", "MSK", "OOK", "CW", "AM", "FM", "OFDM", "chirp", "noise",
)  # fmt: skip
GLIMPSE_COUNT = 5
WINDOW_SAMPLES = 25_600
MIN_SAMPLES = 2_048

UNSURE = "unsure"
NONE_OF_THESE = "none of these"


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


class View(NamedTuple):
    """Samples that are tuned to a signal."""

    samples: NDArray[Any]
    sample_rate_hz: float
    center_hz: float
    width_hz: float


@dataclass(frozen=True)
class Identification:
    """`modulation` is one of `TARGETS`, or else `UNSURE` or `NONE_OF_THESE`."""

    modulation: str
    confidence: float  # in that name; for `UNSURE`, in the likeliest one
    probabilities: dict[str, float]
    view: View  # the window that the agent glimpsed
    search: Search  # of that window, for the likeliest target
    frequency_hz: float = 0.0
    bandwidth_hz: float = 0.0  # that holds most of its power, but 400 Hz or more
    symbol_rate_hz: float | None = None
    duty: float = 0.0  # the share of the time that it is on
    pulse_rate_hz: float | None = None  # if it comes and goes at a steady rate
    lines_hz: tuple[float, ...] = ()  # the centres of all that was on the air with it
    evidence: tuple[str, ...] = ()
    is_clipped: bool = False  # by the receiver, which can make one modulation look like another

    @property
    def is_named(self) -> bool:
        return self.modulation in TARGETS

    def shifted(self, by_hz: float) -> Self:
        """With its frequencies from another origin. Those of `search` stay offsets in `view`."""
        return replace(
            self,
            view=self.view._replace(center_hz=self.view.center_hz + by_hz),
            frequency_hz=self.frequency_hz + by_hz,
            lines_hz=tuple(hz + by_hz for hz in self.lines_hz),
        )

    @property
    def summary(self) -> str:
        if self.modulation == UNSURE:
            return f"{UNSURE} ({self.search.target} {self.confidence:.0%})"
        return f"{self.modulation} ({self.confidence:.0%})"

    @property
    def account(self) -> str:
        """The name, and why."""
        clauses = [
            *self.evidence,
            *["but the receiver clipped, so try less gain"] * self.is_clipped,
        ]
        return f"{self.summary}: {'; '.join(clauses)}" if clauses else self.summary

"""What was found in one frame: the pieces that events are made of."""

from dataclasses import dataclass

Band = tuple[float, float]  # its two edges, in Hz from the tuned frequency


@dataclass(frozen=True, slots=True)
class Finding:
    start: int
    stop: int
    band: Band
    entry: Band  # where it starts and where it ends: not the whole band, if it sweeps
    exit: Band
    steady: bool  # there throughout the frame
    peak_dbfs: float
    above_normal_db: float  # negative for a signal that has vanished
    score: float


@dataclass(frozen=True)
class Allowance:
    """A signal that the user has called normal. Something else in its band is not it."""

    band: Band
    narrowest_hz: float
    highest_dbfs: float
    vanishes: bool

    def covers(self, finding: Finding) -> bool:
        return (
            (finding.above_normal_db < 0) == self.vanishes
            and overlap(self.band, finding.band) >= 0.7 * width(finding.band)
            and width(finding.band) >= self.narrowest_hz
            and finding.peak_dbfs <= self.highest_dbfs
        )


def overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """The length that two ranges share; negative for the gap between them."""
    return min(a[1], b[1]) - max(a[0], b[0])


def width(band: tuple[float, float]) -> float:
    return band[1] - band[0]

"""What was found in one frame: the pieces that events are made of.

Here and in events, hertz are absolute. Where the tuning is unknown, it counts as 0 Hz.
"""

from dataclasses import dataclass

from bandwatch.dsp.bands import Band, overlap, width

_COVERED_SHARE = 0.7  # of a detection's band that must lie in a rule's, as edges are rough


@dataclass(frozen=True, slots=True)
class Detection:
    start: int
    stop: int
    band_hz: Band
    entry_hz: Band  # where it starts and where it ends: not the whole band, if it sweeps
    exit_hz: Band
    steady: bool  # there throughout the frame
    peak_dbfs: float
    above_normal_db: float  # negative for a signal that has vanished
    score: float
    peak_hz: float | None = None  # of its strongest component, if it keeps to one band
    power_dbfs: float | None = None  # in its whole band, while it is on
    is_familiar: bool = False  # like the site's own traffic, but for what it left around it
    is_cut: bool = False  # by the edge of its frame, and so perhaps longer than it seems
    since: int | None = None  # the first sample of the average that shows it, if no frame does
    is_hop_step: bool = False  # in a sweep: the receiver's own, and no signal
    is_stronger: bool = False  # it fills the place of one of the site's steady signals
    is_crossing: bool = False  # of a limit line, which `above_normal_db` is then measured from
    is_dc_offset: bool = False  # a crossing by what was taken for the receiver's own

    @property
    def first_sample(self) -> int:
        return self.start if self.since is None else self.since

    @property
    def length(self) -> int:
        return self.stop - self.first_sample

    @property
    def energy(self) -> float:
        """In samples at full scale."""
        power_dbfs = self.peak_dbfs if self.power_dbfs is None else self.power_dbfs
        return float(self.length * 10 ** (power_dbfs / 10))

    @property
    def has_vanished(self) -> bool:
        return self.above_normal_db < 0

    @property
    def sweeps(self) -> bool:
        return self.entry_hz != self.exit_hz


@dataclass(frozen=True)
class AllowRule:
    """A signal that the user has called normal. Something else in its band is not it."""

    band_hz: Band
    narrowest_hz: float
    highest_dbfs: float
    vanishes: bool
    briefest: int = 0  # samples

    def covers(self, detection: Detection) -> bool:
        width_hz = width(detection.band_hz)
        return (
            detection.has_vanished == self.vanishes
            and overlap(self.band_hz, detection.band_hz) >= _COVERED_SHARE * width_hz
            and width_hz >= self.narrowest_hz
            and (detection.is_cut or detection.stop - detection.start >= self.briefest)
            and detection.peak_dbfs <= self.highest_dbfs
        )

"""An event: one thing that happened, as a technician would list it."""

from dataclasses import dataclass
from enum import StrEnum

from bandwatch.dsp.bands import Band, shifted, width
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source


class Reason(StrEnum):
    CARRIER = "new carrier"
    SIGNAL = "new steady signal"
    FLOOR = "raised noise floor"
    BURST = "unusual burst"
    STRONGER = "signal stronger"
    VANISHED = "signal vanished"
    GAIN = "gain change or AGC"
    LEVEL = "gain change or raised noise floor"  # the site has no signal of its own to tell by
    CLIPPING = "receiver clipping"
    HOP = "level step in one hop"
    LIMIT = "over the limit"
    DC = "DC offset over the limit"  # or a carrier at exactly the tuned frequency

    @property
    def heading(self) -> str:
        return self[0].upper() + self[1:]

    @property
    def is_signal(self) -> bool:
        return self not in _NO_SIGNALS

    @property
    def is_condition(self) -> bool:
        """Of the receiver, and so of no emitter."""
        return self in _CONDITIONS

    @property
    def is_scored(self) -> bool:
        """Whether it takes a score over the threshold to raise it."""
        return not self.is_condition and self is not Reason.LIMIT

    @property
    def yardstick(self) -> str:
        """What an event's `above_normal_db` is measured from."""
        return "the limit" if self in (Reason.LIMIT, Reason.DC) else "normal"


_CONDITIONS = {Reason.GAIN, Reason.CLIPPING, Reason.HOP, Reason.DC}
_NO_SIGNALS = {*_CONDITIONS, Reason.VANISHED, Reason.LEVEL}


@dataclass(frozen=True, slots=True)
class Event:
    number: int  # stays the same while a live event grows
    start: int
    stop: int
    band_hz: Band  # absolute, where the tuning is known
    peak_dbfs: float
    above_normal_db: float
    score: float
    reason: Reason
    clearest: int  # a sample of the frame in which it scored highest
    sample_rate_hz: float
    # None for a sweep, a change of level, or an event that was stored without them.
    peak_hz: float | None = None  # of its strongest component
    power_dbfs: float | None = None  # in its whole band, while it is on; of clipping, its products'

    @property
    def start_s(self) -> float:
        return self.start / self.sample_rate_hz

    @property
    def duration_s(self) -> float:
        return (self.stop - self.start) / self.sample_rate_hz

    @property
    def center_hz(self) -> float:
        return sum(self.band_hz) / 2

    @property
    def frequency_hz(self) -> float:
        """Where it is said to be. A carrier's peak is far more exact than the edges of its band."""
        if self.reason is Reason.CARRIER and self.peak_hz is not None:
            return self.peak_hz
        return self.center_hz

    @property
    def bandwidth_hz(self) -> float:
        return width(self.band_hz)

    def as_label(self, source: Source) -> Label:
        """Never named "anomaly", or a ROC would grade the detector against itself."""
        comment = f"{self.reason}, score {self.score:.1f}, {self.above_normal_db:+.1f} dB"
        offsets_hz = shifted(self.band_hz, -source.segment_at(self.start).origin_hz)
        return Label(self.start, self.stop, "detection", offsets_hz, comment)

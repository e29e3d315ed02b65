"""A trained model, as plain data. Holding one does not load torch; `Detector` puts it to work."""

from dataclasses import dataclass, field

from bandwatch.anomaly.events.detection import Allowance, Band
from bandwatch.anomaly.features.floor import NormalFloor
from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.training import calibration
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.arrays import Floats
from bandwatch.errors import ModelError
from bandwatch.sources.source import Segment, Source
from bandwatch.units import counted, format_rate, format_seconds, format_tuning


@dataclass(frozen=True)
class Tuning:
    sample_rate_hz: float
    center_frequency_hz: float | None
    geometry: Geometry

    @classmethod
    def of(cls, source: Source, segment: Segment) -> "Tuning":
        geometry = Geometry.for_rate(source.sample_rate_hz, source.is_complex)
        return cls(source.sample_rate_hz, segment.center_frequency_hz, geometry)

    def __str__(self) -> str:
        kind = "" if self.geometry.is_complex else " (real-valued)"
        return (
            f"{format_tuning(self.center_frequency_hz)}, {format_rate(self.sample_rate_hz)}{kind}"
        )

    @property
    def bin_hz(self) -> float:
        return self.sample_rate_hz / self.geometry.fft_size

    @property
    def frame_s(self) -> float:
        return self.geometry.frame_samples / self.sample_rate_hz

    @property
    def band(self) -> Band:
        return self.offset_hz(-0.5), self.offset_hz(self.geometry.bins - 0.5)

    def offset_hz(self, bin_position: float) -> float:
        """From the tuned frequency. Bin n has its centre at position n."""
        return (bin_position - self.geometry.is_complex * self.geometry.bins / 2) * self.bin_hz

    def fits(self, source: Source, segment: Segment) -> bool:
        """Whether every bin lies within a bin's width of where it lay in training."""
        ours, theirs = self.center_frequency_hz, segment.center_frequency_hz
        tuned = (
            ours == theirs if ours is None or theirs is None else abs(ours - theirs) <= self.bin_hz
        )
        return (
            tuned
            and source.is_complex == self.geometry.is_complex
            and abs(source.sample_rate_hz - self.sample_rate_hz) <= self.bin_hz
        )

    def segments(self, source: Source) -> list[Segment]:
        return [segment for segment in source.segments if self.fits(source, segment)]


@dataclass(frozen=True)
class Origin:
    """Where a normal session came from."""

    names: tuple[str, ...]
    fingerprints: tuple[str, ...]
    gain_db: float | None
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on."""

    origin: Origin
    frame_count: int
    held_out_count: int
    outlier_count: int  # held-out frames that looked anomalous, and did not set the threshold
    seed: int


@dataclass(frozen=True)
class Habits:
    """How the receiver behaved in the normal session."""

    level_spread_db: float
    headroom_db: float  # of a frame's strongest cell over its floor: the upper quartile
    clipped_share: float  # that few frames exceeded


@dataclass(frozen=True)
class Profile:
    """All of a model that is not an array."""

    method: Method
    tuning: Tuning
    provenance: Provenance
    habits: Habits
    tails: tuple[Tail, ...]
    allowances: tuple[Allowance, ...] = ()
    revision: int = 1


@dataclass(frozen=True, eq=False)
class Model:
    profile: Profile
    floor: NormalFloor = field(repr=False)
    weights: dict[str, Floats] = field(repr=False)

    @property
    def tuning(self) -> Tuning:
        return self.profile.tuning

    @property
    def threshold(self) -> float:
        return self.threshold_for(calibration.DEFAULT_FALSE_EVENTS_PER_HOUR)

    def threshold_for(self, false_events_per_hour: float) -> float:
        return calibration.threshold_for(false_events_per_hour, self.tuning.frame_s)

    def false_events_per_hour(self, threshold: float) -> float:
        return calibration.false_events_per_hour(threshold, self.tuning.frame_s)

    def is_extrapolated(self, threshold: float) -> bool:
        """Whether the held-out frames are too few to have shown three such false alarms."""
        return bool(self.profile.provenance.held_out_count * 10**-threshold < 3)

    def describe_threshold(self, threshold: float) -> str:
        rate = self.false_events_per_hour(threshold)
        count = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
        basis = " (extrapolated)" if self.is_extrapolated(threshold) else ""
        return f"about {count} false events an hour{basis}"

    def describe(self) -> str:
        profile, provenance = self.profile, self.profile.provenance
        first, *others = provenance.origin.names
        heard = format_seconds(provenance.frame_count * self.tuning.frame_s)
        return (
            f"Learned from {heard} of {first}"
            + (f" and {counted(len(others), 'other file')}" if others else "")
            + f", at {self.tuning}."
            + (f" Method: {profile.method}." if profile.method is not Method.DEFAULT else "")
            + (f" Revision {profile.revision}." if profile.revision > 1 else "")
        )

    @property
    def notices(self) -> list[str]:
        provenance = self.profile.provenance
        frames = counted(provenance.outlier_count, "held-out frame")
        odd = f"{frames} looked anomalous, and did not set the threshold."
        return [*provenance.origin.notices, *[odd] * bool(provenance.outlier_count)]

    def check(self, source: Source) -> None:
        if self.tuning.segments(source):
            return
        theirs = Tuning.of(source, source.segments[0])
        remedy = "Train a model on a normal session at that tuning and rate"
        if theirs.center_frequency_hz is None and self.tuning.center_frequency_hz is not None:
            remedy = "Give its frequency with --frequency, or train a model on a session like it"
        raise ModelError(
            f"The model was trained at {self.tuning}, and {source.name} is at {theirs}. {remedy}."
        )

"""A trained model, as plain data. `Detector` puts it to work."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from bandwatch.analysis.waterfall import shrink
from bandwatch.anomaly.events.detection import AllowRule, Detection
from bandwatch.anomaly.features.normal_floor import DRIFT_DB, NormalFloor
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.sweeps.tuning import SweepTuning, tuning_of
from bandwatch.anomaly.training import calibration
from bandwatch.anomaly.training.calibration import Tail
from bandwatch.anomaly.training.trial import Trial
from bandwatch.arrays import Floats
from bandwatch.errors import ModelError
from bandwatch.sources.grid import Grid
from bandwatch.sources.source import Source, Spectra
from bandwatch.units import counted, format_seconds

_OVER_NORMAL_DC_DB = 10
_USUAL_DC_DBFS, _NO_FLOOR_DB = -30.0, -200.0  # few receivers have more DC
_SAME_GAIN_DB = 1.0  # well within the drift that is allowed for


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
class Addition:
    """What was added to normal later."""

    origin: Origin
    frame_count: int


@dataclass(frozen=True)
class ReceiverBaseline:
    """How the receiver behaved in the normal session."""

    step_db: float  # the least change in the whole band's level that is news
    centre_dbfs: float  # the level at 0 Hz, DC offset included, that few frames exceeded
    clipped_share: float  # that few frames exceeded


@dataclass(frozen=True)
class Profile:
    """All of a model that is not an array."""

    method: Method
    tuning: Tuning
    provenance: Provenance
    baseline: ReceiverBaseline
    tails: tuple[Tail, ...]  # one for each of the method's statistics
    trial: Trial
    allow_rules: tuple[AllowRule, ...] = ()
    revision: int = 1
    additions: tuple[Addition, ...] = ()
    site: str = ""  # as the technician named it

    @property
    def added_frame_count(self) -> int:
        return sum(addition.frame_count for addition in self.additions)


@dataclass(frozen=True)
class SweepProfile(Profile):
    tuning: SweepTuning


@dataclass(frozen=True, eq=False)
class Model:
    profile: Profile
    floor: NormalFloor = field(repr=False)
    weights: dict[str, Floats] = field(repr=False)  # all that its method has learned
    file_sha256: str = field(default="", repr=False)  # if it was read from a file

    @classmethod
    def blank(cls, source: Source, sample: int = 0) -> Model:
        """One that has learned nothing, and only holds the tuning there, for a limit line."""
        tuning, nothing = (
            tuning_of(source, sample),
            Provenance(Origin(("",), (), None, ()), 0, 0, 0, 0),
        )
        kind: type[Profile] = SweepProfile if isinstance(tuning, SweepTuning) else Profile
        baseline = ReceiverBaseline(DRIFT_DB, _USUAL_DC_DBFS, 0)
        floor = NormalFloor.of_trace(np.full(len(tuning.frequencies_hz), _NO_FLOOR_DB, np.float32))
        return cls(kind(Method.DEFAULT, tuning, nothing, baseline, (), Trial(1, ())), floor, {})

    @property
    def is_learned(self) -> bool:
        return bool(self.weights)

    @property
    def tuning(self) -> Tuning:
        return self.profile.tuning

    @property
    def grid(self) -> Grid | None:
        """If it was learned from sweeps."""
        return self.tuning.grid if isinstance(self.tuning, SweepTuning) else None

    def timed_by(self, source: Source) -> Model:
        """For making events. The same sweep can be made faster or slower."""
        return replace(self, profile=replace(self.profile, tuning=self.tuning.timed_by(source)))

    @property
    def fingerprints(self) -> set[str]:
        """Of every recording that it has learned from."""
        origins = self.profile.provenance.origin, *(each.origin for each in self.profile.additions)
        return {fingerprint for origin in origins for fingerprint in origin.fingerprints}

    @property
    def threshold(self) -> float:
        return self.threshold_for(calibration.DEFAULT_FALSE_EVENTS_PER_HOUR)

    @property
    def dc_limit_dbfs(self) -> float:
        """From which a line at 0 Hz is a carrier, and not the receiver's DC offset."""
        return self.profile.baseline.centre_dbfs + _OVER_NORMAL_DC_DB

    def threshold_for(self, false_events_per_hour: float) -> float:
        return calibration.threshold_for(false_events_per_hour, self.tuning.frame_s)

    def false_events_per_hour(self, threshold: float) -> float:
        return calibration.false_events_per_hour(threshold, self.tuning.frame_s)

    def describe_threshold(self, threshold: float) -> str:
        return self.profile.trial.claim(threshold)

    @property
    def expectation(self) -> str:
        """What to expect of the default threshold, in full."""
        threshold = self.threshold
        claim = f"Threshold {threshold:.2f}: {self.describe_threshold(threshold)}."
        return f"{claim} {self.advice(threshold)}".strip()

    def allows(self, detection: Detection) -> bool:
        rules = () if detection.is_crossing else self.profile.allow_rules
        return any(rule.covers(detection) for rule in rules)

    def advice(self, threshold: float) -> str:
        return self.profile.trial.advice(threshold, self.false_events_per_hour(threshold))

    def describe(self) -> str:
        profile, provenance = self.profile, self.profile.provenance
        first, *others = provenance.origin.names
        added = profile.added_frame_count
        heard = format_seconds(provenance.frame_count * self.tuning.frame_s)
        return (
            f"Learned from {heard} of {first}"
            + (f" and {counted(len(others), 'other file')}" if others else "")
            + f", {'over' if self.grid else 'at'} {self.tuning}."
            + (f" Added to it: {format_seconds(added * self.tuning.frame_s)}." if added else "")
            + (f" Method: {profile.method}." if profile.method is not Method.DEFAULT else "")
            + (f" Revision {profile.revision}." if profile.revision > 1 else "")
        )

    @property
    def notices(self) -> list[str]:
        provenance = self.profile.provenance
        frames = counted(provenance.outlier_count, "held-out frame")
        notices = list(provenance.origin.notices)
        if provenance.outlier_count:
            notices.append(f"{frames} looked anomalous, and did not set the threshold.")
        return notices

    def normal_power(self, shown: Spectra) -> Floats:
        """(bins,): the floor, as it would read in those spectra."""
        if self.grid is None:
            trained = shown.source.spectra(self.tuning.geometry.resolution)
            power = self.floor.power_at(shown.rbw_hz / trained.rbw_hz)
            return np.interp(shown.offsets_hz, trained.offsets_hz, power)
        power = np.zeros(self.grid.bin_count, np.float32)
        power[self.grid.swept] = 10 ** (self.floor.floor_db / 10)
        return shrink(power, round(shown.bin_hz / self.grid.bin_hz), 0)

    def gain_caveat(self, gains_db: Iterable[float | None]) -> str:
        """Empty unless one of these gains is known to be far from the one that it learned at."""
        learned_db = self.profile.provenance.origin.gain_db
        if learned_db is None:
            return ""
        known = (gain_db for gain_db in gains_db if gain_db is not None)
        furthest_db = max(known, key=lambda gain_db: abs(gain_db - learned_db), default=learned_db)
        if abs(furthest_db - learned_db) <= _SAME_GAIN_DB:
            return ""
        return (
            f"A gain of {furthest_db:g} dB is not the model's {learned_db:g} dB. Levels are "
            "compensated, but the receiver may hear less."
        )

    def fits(self, source: Source, sample: int | None = None) -> bool:
        """Whether it can score the source at that sample, or else anywhere."""
        segments = source.segments if sample is None else [source.segment_at(sample)]
        return any(self.tuning.fits(source, segment) for segment in reversed(segments))

    def check(self, source: Source) -> None:
        if self.fits(source):
            return
        theirs = tuning_of(source)
        remedy = "Train a model on a normal session at that tuning and rate"
        if self.grid or not source.has_samples:
            remedy = "Train a model on a normal session that was taken in the same way"
        elif theirs.center_frequency_hz is None and self.tuning.center_frequency_hz is not None:
            remedy = "Give its frequency with --frequency, or train a model on a session like it"
        raise ModelError(
            f"The model was trained at {self.tuning}, and {source.name} is at {theirs}. {remedy}."
        )

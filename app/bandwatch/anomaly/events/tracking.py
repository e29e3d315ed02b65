"""Following one signal from frame to frame."""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import Self

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.events.likeness import WIDE_SHARE, distance
from bandwatch.anomaly.features.geometry import LINE_BINS
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import Band, hull, overlap, width

_STEADY_FRAMES = 2.5  # under which it is a burst, unless it fills every frame that it is in
_STEADY_BANDS = 31  # of which a steady signal's band is the median
_MARGINAL = 3.0  # a score this little over the threshold comes and goes, and has vague edges

# How long a signal may pause. Keying leaves gaps, and a frame of it may pass for normal; a
# marginal signal is missed for many frames; and the longer one has lasted, the likelier a fade.
_KEYING_S, _KEYING_FRAMES, _FADE_SHARE, _LONGEST_S = 0.06, 1.25, 1 / 4, 5.0
_LOOKS_S = 1.0  # more for a line that only an average shows, which is looked at less often
_ABUTTING_FRAMES = 0.1  # a pause so short that it is none

_TONE_DB, _PLAIN_DB = 3, 6  # by which a tone stands out of its signal, and that signal of the noise


@dataclass(eq=False)
class Track:
    number: int
    tuning: Tuning
    start: int
    stop: int
    scored: Band  # the same, without detections that passed for traffic
    first: Detection
    latest: Detection
    best: Detection  # by score
    fullest: Detection  # by energy, and so the one that is measured best
    extent_hz: Band
    count: int
    steady_count: int
    steady_bands_hz: list[Band]  # the latest

    @classmethod
    def of(cls, number: int, found: Detection, tuning: Tuning) -> Self:
        span, steady_hz = (found.first_sample, found.stop), [found.band_hz] if found.steady else []
        scored = span if found.score else (math.inf, -math.inf)
        roles = found, found, found, found
        return cls(
            number, tuning, *span, scored, *roles, found.band_hz, 1, len(steady_hz), steady_hz
        )

    def join(self, other: Self) -> None:
        piece = other.latest
        if 2 * (piece.stop - self.latest.stop) > piece.stop - piece.start:
            self.latest = piece  # and not just a part of the latest
        self.start, self.stop = min(self.start, other.start), max(self.stop, other.stop)
        self.scored = hull(self.scored, other.scored)
        self.best = max(self.best, other.best, key=lambda found: found.score)
        self.fullest = max(self.fullest, other.fullest, key=lambda found: found.energy)
        self.extent_hz = hull(self.extent_hz, other.extent_hz)
        self.count += other.count
        self.steady_count += other.steady_count
        self.steady_bands_hz = (self.steady_bands_hz + other.steady_bands_hz)[-_STEADY_BANDS:]

    def expires(self, threshold: float) -> float:
        """The sample by which it must be seen again, to count as the same event."""
        rate_hz, is_marginal = self.tuning.sample_rate_hz, self._is_marginal(self.best, threshold)
        pause_s = hold_s(self.tuning, (self.stop - self.start) / rate_hz, is_marginal)
        return self.stop + (pause_s + _LOOKS_S * (self.latest.since is not None)) * rate_hz

    def distance(self, new: Detection, threshold: float) -> float:
        """Under 1 if it can be more of this signal."""
        last = self.latest
        kinds = {(each.has_vanished, each.is_hop_step) for each in (last, new)}
        if len(kinds) > 1 or new.start > self.expires(threshold):
            return math.inf
        if new.is_hop_step:
            return 0 if new.band_hz == last.band_hz else math.inf
        if (
            new.since is not None
            and new.since == last.since
            and overlap(last.band_hz, new.band_hz) > 0
        ):
            return 0  # the same average or transmission, however it has faded
        if self.best.since is not None and new.since is None and new.score < threshold:
            return math.inf  # only its length told it from the traffic, which goes on after it
        pause, frame_samples = new.start - last.stop, self.tuning.geometry.frame_samples
        is_missed = any(self._is_marginal(each, threshold) for each in (last, new))
        if not (last.score and new.score):
            pause = 1  # what passes for traffic must be the same signal again, and not just abut
        elif is_missed or pause <= _ABUTTING_FRAMES * frame_samples:
            pause = min(0, pause)
        fullest = self.fullest
        takes_over = abs(new.start - last.stop) <= _ABUTTING_FRAMES * frame_samples
        if fullest.sweeps and (new.sweeps or takes_over):  # it may fly back across its range
            fullest = replace(fullest, band_hz=self.extent_hz, exit_hz=self.extent_hz)
        return min(distance(known, new, self.tuning, pause) for known in (last, fullest))

    def event(self, threshold: float) -> Event:
        best, fullest, (band_hz, reason) = self.best, self.fullest, self._kind()
        if fullest.sweeps or overlap(self.first.band_hz, self.latest.band_hz) < 0:
            band_hz, reason = self.extent_hz, reason if reason is Reason.VANISHED else Reason.BURST
        is_sure = best.score >= threshold + _MARGINAL / 2
        start, stop = (self.start, self.stop) if is_sure else map(int, self.scored)
        return Event(
            self.number,
            start,
            stop,
            band_hz,
            fullest.peak_dbfs,
            fullest.above_normal_db,
            threshold if best.is_hop_step else best.score,
            reason,
            (best.start + best.stop) // 2,
            self.tuning.sample_rate_hz,
            fullest.peak_hz,
            fullest.power_dbfs,
        )

    def _is_marginal(self, found: Detection, threshold: float) -> bool:
        return bool(self.steady_count) and 0 < found.score < threshold + _MARGINAL

    def _kind(self) -> tuple[Band, Reason]:
        if self.best.is_hop_step:
            return self.best.band_hz, Reason.HOP
        # A steady signal fills neither the frame in which it starts nor the one in which it ends.
        is_brief = self.stop - self.start < _STEADY_FRAMES * self.tuning.geometry.frame_samples
        least = self.count if is_brief else min(self.count / 2, max(1, self.count - 2))
        if self.steady_count < least:
            return self.fullest.band_hz, Reason.BURST
        low_hz, high_hz = map(median, zip(*self.steady_bands_hz, strict=True))
        if self.best.has_vanished:
            reason = Reason.VANISHED
        elif self.fullest.is_stronger:
            reason = Reason.STRONGER
        elif high_hz - low_hz <= LINE_BINS * self.tuning.blur_hz:
            reason = Reason.CARRIER
        elif high_hz - low_hz >= WIDE_SHARE * width(self.tuning.band_hz) and _is_flat(self.fullest):
            reason = Reason.FLOOR
        else:
            reason = Reason.SIGNAL
        return (low_hz, high_hz), reason


def hold_s(tuning: Tuning, lasted_s: float, is_marginal: bool) -> float:
    """How long a signal may pause, and still be the same event."""
    frames = tuning.missed_frames if is_marginal else _KEYING_FRAMES
    return max(_KEYING_S, tuning.frame_s * frames) + min(_FADE_SHARE * lasted_s, _LONGEST_S)


def _is_flat(detection: Detection) -> bool:
    """As noise is. The tones of a wide FSK signal hold most of its power."""
    power_dbfs = detection.power_dbfs
    return (
        power_dbfs is None
        or detection.peak_dbfs < power_dbfs - _TONE_DB
        or detection.above_normal_db < _PLAIN_DB
    )

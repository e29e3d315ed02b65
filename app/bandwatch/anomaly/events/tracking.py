"""Following one signal from frame to frame."""

from dataclasses import dataclass

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import Band, overlap, width

_ESTABLISHED = 3  # detections, after which a signal is known to persist
_MARGINAL = 3.0  # a score this little over the threshold comes and goes, and has vague edges

# Frames for which a track waits to be seen again. A marginal signal is often missed, a narrow one
# is easily covered by traffic, and a burst may only run on over the edge of its frame.
_HOLD_MARGINAL, _HOLD_NARROW, _HOLD_WIDE, _HOLD_BURST = 8, 2.5, 0.5, 0.12
_FADE_SHARE = 1 / 4  # of an established signal's age, for which it may fade besides
_LONGEST_HOLD_S = 5.0

# Shares of the sample rate.
_NARROW, _WIDE = 1 / 64, 1 / 8
_SWEEP_JUMP = 1 / 32  # one patch: the most that a sweep may skip between frames
_EDGE_ERROR = 1 / 50  # within which two wide signals have the same edges

_OTHER_SIGNAL_DB = 10  # steady signals that differ by this much are two, unless one is established
_CARRIER_BINS = 5  # the window's main lobe, and a bin to spare


@dataclass(eq=False)
class Track:
    number: int
    start: int
    latest: Detection
    best: Detection
    extent_hz: Band
    peak_dbfs: float
    count: int = 0
    steady_count: int = 0
    steady_edges_hz: Band = (0, 0)  # summed

    @classmethod
    def of(cls, number: int, first: Detection) -> "Track":
        track = cls(number, first.start, first, first, first.band_hz, first.peak_dbfs)
        track.add(first)
        return track

    def add(self, detection: Detection) -> None:
        low_hz, high_hz = detection.band_hz
        self.latest, self.count = detection, self.count + 1
        self.best = max(self.best, detection, key=lambda found: found.score)
        self.peak_dbfs = max(self.peak_dbfs, detection.peak_dbfs)
        self.extent_hz = min(self.extent_hz[0], low_hz), max(self.extent_hz[1], high_hz)
        if detection.steady:
            self.steady_count += 1
            self.steady_edges_hz = (
                self.steady_edges_hz[0] + low_hz,
                self.steady_edges_hz[1] + high_hz,
            )

    def expires(self, tuning: Tuning, threshold: float) -> float:
        """The sample by which it must be seen again, to count as the same event."""
        if not self.steady_count:
            hold_frames, is_established = _HOLD_BURST, self.count > 1
        else:
            is_narrow = width(self.latest.band_hz) < _NARROW * tuning.sample_rate_hz
            hold_frames = _HOLD_NARROW if is_narrow else _HOLD_WIDE
            if self.best.score < threshold + _MARGINAL:
                hold_frames = _HOLD_MARGINAL
            is_established = self.count >= _ESTABLISHED
        hold = hold_frames * tuning.geometry.frame_samples
        if is_established:  # the longer it has lasted, the likelier that a pause is only a fade
            hold = 2 * hold + _FADE_SHARE * (self.latest.stop - self.start)
        longest = max(_LONGEST_HOLD_S, _HOLD_MARGINAL * tuning.frame_s) * tuning.sample_rate_hz
        return self.latest.stop + min(hold, longest)

    def takes(self, new: Detection, tuning: Tuning, threshold: float) -> bool:
        last, rate_hz = self.latest, tuning.sample_rate_hz
        is_same_kind = (new.above_normal_db < 0) == (last.above_normal_db < 0)
        if not is_same_kind or not last.stop <= new.start <= self.expires(tuning, threshold):
            return False
        if last.exit_hz != last.band_hz or new.entry_hz != new.band_hz:  # one of them sweeps
            return overlap(last.exit_hz, new.entry_hz) > -_SWEEP_JUMP * rate_hz
        narrower_hz, wider_hz = sorted((width(last.band_hz), width(new.band_hz)))
        is_established, both_steady = self.count >= _ESTABLISHED, last.steady and new.steady
        if both_steady and abs(last.above_normal_db - new.above_normal_db) > _OTHER_SIGNAL_DB:
            return is_established and overlap(last.band_hz, new.band_hz) > 0
        is_vague = min(last.score, new.score) < threshold + _MARGINAL
        if both_steady and wider_hz >= _WIDE * rate_hz and not (is_vague or is_established):
            # Two wide signals, one after the other, would nearly always overlap.
            edges = zip(last.band_hz, new.band_hz, strict=True)
            return all(abs(one - other) < _EDGE_ERROR * rate_hz for one, other in edges)
        return overlap(last.band_hz, new.band_hz) >= narrower_hz / 2 - tuning.bin_hz

    def event(self, tuning: Tuning) -> Event:
        # A steady signal fills neither the frame in which it starts nor the one in which it ends.
        is_steady = self.steady_count >= min(self.count / 2, max(1, self.count - 2))
        band_hz, reason = self._as_steady(tuning) if is_steady else (self.extent_hz, Reason.BURST)
        return Event(
            self.number,
            self.start,
            self.latest.stop,
            band_hz,
            self.peak_dbfs,
            self.best.above_normal_db,
            self.best.score,
            reason,
            (self.best.start + self.best.stop) // 2,
            tuning.sample_rate_hz,
        )

    def _as_steady(self, tuning: Tuning) -> tuple[Band, Reason]:
        """Its mean band leaves out the splatter of switching on and off, but a drift must show."""
        (low_hz, high_hz), best, latest = self.steady_edges_hz, self.best, self.latest
        band_hz = low_hz / self.steady_count, high_hz / self.steady_count
        if best.above_normal_db < 0:
            reason = Reason.VANISHED
        elif width(band_hz) <= _CARRIER_BINS * tuning.bin_hz:
            reason = Reason.CARRIER
        elif width(band_hz) >= _WIDE * width(tuning.band_hz):
            reason = Reason.FLOOR
        else:
            reason = Reason.SIGNAL
        has_drifted = best.steady and latest.steady and overlap(best.band_hz, latest.band_hz) < 0
        return self.extent_hz if has_drifted else band_hz, reason

"""Following one signal from frame to frame."""

from dataclasses import dataclass

from bandwatch.anomaly.events.detection import Band, Finding, overlap, width
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.model import Tuning

_ESTABLISHED = 3  # findings, after which a signal is known to persist
_MARGINAL = 3.0  # a score this little over the threshold comes and goes, and has vague edges
_LONGEST_HOLD_S = 5.0


@dataclass(eq=False)
class Track:
    number: int
    start: int
    latest: Finding
    best: Finding
    extent: Band
    peak_dbfs: float
    count: int = 1
    steady_count: int = 0
    steady_edges: Band = (0, 0)  # summed

    @classmethod
    def of(cls, number: int, finding: Finding) -> "Track":
        track = cls(
            number, finding.start, finding, finding, finding.band, finding.peak_dbfs, count=0
        )
        track.add(finding)
        return track

    def add(self, finding: Finding) -> None:
        self.latest, self.count = finding, self.count + 1
        self.best = max(self.best, finding, key=lambda found: found.score)
        self.peak_dbfs = max(self.peak_dbfs, finding.peak_dbfs)
        self.extent = min(self.extent[0], finding.band[0]), max(self.extent[1], finding.band[1])
        if finding.steady:
            self.steady_count += 1
            low, high = self.steady_edges
            self.steady_edges = low + finding.band[0], high + finding.band[1]

    def expires(self, tuning: Tuning, threshold: float) -> float:
        """The sample by which it must be seen again, to count as the same event."""
        if not self.steady_count:
            hold_frames, is_established = 0.12, self.count > 1
        else:
            is_narrow = width(self.latest.band) < tuning.sample_rate_hz / 64
            is_marginal = self.best.score < threshold + _MARGINAL
            hold_frames = 8 if is_marginal else 2.5 if is_narrow else 0.5
            is_established = self.count >= _ESTABLISHED
        hold = hold_frames * tuning.geometry.frame_samples
        if is_established:  # the longer it has lasted, the likelier that a pause is only a fade
            hold = 2 * hold + (self.latest.stop - self.start) / 4
        longest = max(_LONGEST_HOLD_S, 8 * tuning.frame_s) * tuning.sample_rate_hz
        return self.latest.stop + min(hold, longest)

    def takes(self, finding: Finding, tuning: Tuning, threshold: float) -> bool:
        last, rate_hz = self.latest, tuning.sample_rate_hz
        is_same_kind = (finding.above_normal_db < 0) == (last.above_normal_db < 0)
        if not is_same_kind or not last.stop <= finding.start <= self.expires(tuning, threshold):
            return False
        if last.exit != last.band or finding.entry != finding.band:  # one of them sweeps
            return overlap(last.exit, finding.entry) > -rate_hz / 32
        narrower_hz, wider_hz = sorted((width(last.band), width(finding.band)))
        is_established, both_steady = self.count >= _ESTABLISHED, last.steady and finding.steady
        if both_steady and abs(last.above_normal_db - finding.above_normal_db) > 10:
            return is_established and overlap(last.band, finding.band) > 0
        is_vague = min(last.score, finding.score) < threshold + _MARGINAL
        if both_steady and wider_hz >= rate_hz / 8 and not (is_vague or is_established):
            # Two wide signals, one after the other, would nearly always overlap.
            edges = zip(last.band, finding.band, strict=True)
            return all(abs(one - other) < rate_hz / 50 for one, other in edges)
        return overlap(last.band, finding.band) >= narrower_hz / 2 - tuning.bin_hz

    def event(self, tuning: Tuning, origin_hz: float) -> Event:
        best = self.best
        is_steady = self.steady_count >= min(self.count / 2, max(1, self.count - 2))
        band, reason = self._as_steady(tuning) if is_steady else (self.extent, Reason.BURST)
        return Event(
            self.number,
            self.start,
            self.latest.stop,
            band,
            self.peak_dbfs,
            best.above_normal_db,
            best.score,
            reason,
            (best.start + best.stop) // 2,
            tuning.sample_rate_hz,
            origin_hz,
        )

    def _as_steady(self, tuning: Tuning) -> tuple[Band, Reason]:
        """Its mean band leaves out the splatter of switching on and off, but a drift must show."""
        (low, high), best, latest = self.steady_edges, self.best, self.latest
        band = low / self.steady_count, high / self.steady_count
        if best.above_normal_db < 0:
            reason = Reason.VANISHED
        elif width(band) <= 5 * tuning.bin_hz:
            reason = Reason.CARRIER
        else:
            reason = Reason.FLOOR if width(band) >= width(tuning.band) / 8 else Reason.SIGNAL
        has_drifted = best.steady and latest.steady and overlap(best.band, latest.band) < 0
        return self.extent if has_drifted else band, reason

"""Following one signal from frame to frame."""

from dataclasses import dataclass

from bandwatch.anomaly.event import Event, Reason
from bandwatch.anomaly.findings import Band, Finding, overlap, width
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
        narrow = width(self.latest.band) < tuning.sample_rate_hz / 64
        marginal = self.best.score < threshold + _MARGINAL
        frames = (8 if marginal else 2.5 if narrow else 0.5) if self.steady_count else 0.12
        hold = frames * tuning.geometry.frame_samples
        if self.count >= (_ESTABLISHED if self.steady_count else 2):
            hold = 2 * hold + (self.latest.stop - self.start) / 4
        return self.latest.stop + min(
            hold, max(_LONGEST_HOLD_S, 8 * tuning.frame_s) * tuning.sample_rate_hz
        )

    def takes(self, finding: Finding, tuning: Tuning, threshold: float) -> bool:
        last, rate = self.latest, tuning.sample_rate_hz
        same_kind = (finding.above_normal_db < 0) == (last.above_normal_db < 0)
        if not same_kind or not last.stop <= finding.start <= self.expires(tuning, threshold):
            return False
        if last.exit != last.band or finding.entry != finding.band:  # one of them sweeps
            return overlap(last.exit, finding.entry) > -rate / 32
        if (
            last.steady
            and finding.steady
            and abs(last.above_normal_db - finding.above_normal_db) > 10
        ):
            return self.count >= _ESTABLISHED and overlap(last.band, finding.band) > 0
        narrower, wider = sorted((width(last.band), width(finding.band)))
        vague = min(last.score, finding.score) < threshold + _MARGINAL
        if (
            vague
            or self.count >= _ESTABLISHED
            or wider < rate / 8
            or not (last.steady and finding.steady)
        ):
            return overlap(last.band, finding.band) >= narrower / 2 - tuning.bin_hz
        # Two wide signals, one after the other, would nearly always overlap.
        return all(abs(a - b) < rate / 50 for a, b in zip(last.band, finding.band, strict=True))

    def event(self, tuning: Tuning, origin_hz: float) -> Event:
        band, reason, best = self.extent, Reason.BURST, self.best
        if 2 * self.steady_count >= self.count or (self.steady_count and self.count <= 3):
            # The mean leaves out the splatter of switching on and off, but a drift must show.
            band = (
                self.steady_edges[0] / self.steady_count,
                self.steady_edges[1] / self.steady_count,
            )
            if best.above_normal_db < 0:
                reason = Reason.VANISHED
            elif width(band) <= 5 * tuning.bin_hz:
                reason = Reason.CARRIER
            else:
                wide = width(band) >= tuning.geometry.bins * tuning.bin_hz / 8
                reason = Reason.FLOOR if wide else Reason.SIGNAL
            if overlap(best.band, self.latest.band) < 0 and self.latest.steady and best.steady:
                band = self.extent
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

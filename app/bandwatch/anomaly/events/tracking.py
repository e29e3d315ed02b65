"""Following one signal from frame to frame."""

import math
from dataclasses import dataclass, replace
from typing import Self

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.features.geometry import CLICK_ROWS, LINE_BINS
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import Band, overlap, width

_ESTABLISHED = 3  # detections, after which a signal is known to persist
_STEADY_FRAMES = 2.5  # under which it is a burst, unless it fills every frame that it is in
_MARGINAL = 3.0  # a score this little over the threshold comes and goes, and has vague edges

# How long a signal may pause. Keying leaves gaps, and a frame of it may pass for normal; a
# marginal signal is missed for many frames; and the longer one has lasted, the likelier a fade.
_KEYING_S, _KEYING_FRAMES, _MARGINAL_FRAMES, _FADE_SHARE, _LONGEST_S = 0.06, 1.25, 8, 1 / 4, 5.0
_LOOKS_S = 1.0  # more for a line that only an average shows, which is looked at less often
_ABUTTING_FRAMES = 0.12  # a pause so short that its two sides need only overlap in band

# Shares of the sample rate.
_WIDE = 1 / 8
_SWEEP_JUMP = 1 / 32  # one patch: the most that a sweep may skip between frames
_EDGE_ERROR = 1 / 50  # within which two wide signals have the same edges

_PIECE_INSIDE = 0.85  # of its band
_SAME_LEVEL_DB, _OTHER_SIGNAL_DB = 6, 12
_TONE_DB = 3  # by which a component must stand out to be one


@dataclass(eq=False)
class Track:
    number: int
    tuning: Tuning
    start: int
    stop: int
    first: Detection
    latest: Detection
    best: Detection  # by score
    fullest: Detection  # by energy, and so the one that is measured best
    extent_hz: Band
    count: int = 0
    steady_count: int = 0
    steady_edges_hz: Band = (0, 0)  # summed

    @classmethod
    def of(cls, number: int, first: Detection, tuning: Tuning) -> Self:
        """With nothing added yet."""
        return cls(
            number, tuning, first.start, first.stop, first, first, first, first, first.band_hz
        )

    def add(self, detection: Detection) -> None:
        low_hz, high_hz = detection.band_hz
        self.start, self.count = (
            min(self.start, detection.first_sample),
            self.count + 1,
        )
        if 2 * (detection.stop - self.latest.stop) > detection.stop - detection.start:
            self.latest = detection  # and not just a piece of the latest
        self.stop = max(self.stop, detection.stop)
        self.best = max(self.best, detection, key=lambda found: found.score)
        self.fullest = max(self.fullest, detection, key=_energy)
        self.extent_hz = min(self.extent_hz[0], low_hz), max(self.extent_hz[1], high_hz)
        if detection.steady:
            self.steady_count += 1
            lows_hz, highs_hz = self.steady_edges_hz
            self.steady_edges_hz = lows_hz + low_hz, highs_hz + high_hz

    def expires(self, threshold: float) -> float:
        """The sample by which it must be seen again, to count as the same event."""
        frame_s, rate_hz = self.tuning.frame_s, self.tuning.sample_rate_hz
        is_marginal = self.steady_count and self.best.score < threshold + _MARGINAL
        hold_s = max(_KEYING_S, frame_s * (_MARGINAL_FRAMES if is_marginal else _KEYING_FRAMES))
        hold_s += _LOOKS_S * (self.latest.since is not None)
        fade_s = _FADE_SHARE * (self.stop - self.start) / rate_hz
        return self.stop + (hold_s + min(fade_s, _LONGEST_S)) * rate_hz

    def likeness(self, new: Detection, threshold: float) -> float:
        """0 if it is another signal. Otherwise, the higher the surer."""
        last, tuning = self.latest, self.tuning
        is_same_kind = (new.above_normal_db < 0) == (last.above_normal_db < 0)
        if not is_same_kind or new.start > self.expires(threshold):
            return 0
        if new.since is not None or last.since is not None:
            return 2.0 * any(self._is_same_line(known, new) for known in (last, self.fullest))
        if any(self._resembles(known, new) for known in (last, self.fullest)):
            return 2 + _shared(last.band_hz, new.band_hz)
        brief = _ABUTTING_FRAMES * tuning.geometry.frame_samples
        pause, shared = new.start - last.stop, _shared(last.band_hz, new.band_hz)
        if last.sweeps or new.sweeps:
            reach = brief + (self.count > 1) * (brief + _FADE_SHARE * (last.stop - self.start))
            jump_hz = -overlap(last.exit_hz, new.entry_hz)
            return float(0 <= pause <= reach and jump_hz < _SWEEP_JUMP * tuning.sample_rate_hz)
        if pause <= brief and (self._has_tone(new) or (pause >= 0 and self._slides_to(new))):
            return 1 + shared
        narrower_hz, wider_hz = sorted((width(last.band_hz), width(new.band_hz)))
        if pause < 0:  # a piece of it, if it lies within it and stands no higher
            is_level = _step_db(last, new) < _TONE_DB
            inside_hz = overlap(self.fullest.band_hz, new.band_hz)
            return float(is_level and inside_hz >= width(new.band_hz) / 2)
        if overlap(last.band_hz, new.band_hz) < narrower_hz / 2 - tuning.bin_hz:
            return 0
        # A sliver at the edge of a frame is too short to show its band or its level.
        shorter = min(last.stop - last.start, new.stop - new.start)
        if shorter <= (brief if pause <= brief else CLICK_ROWS * tuning.geometry.row_samples):
            return 1 + shared
        if abs(last.above_normal_db - new.above_normal_db) > _OTHER_SIGNAL_DB:
            return 0
        is_vague = min(last.score, new.score) < threshold + _MARGINAL
        if self.steady_count and (is_vague or self.count >= _ESTABLISHED):
            return 1 + shared
        # Two wide signals, one after the other, would nearly always overlap.
        are_wide = last.steady and new.steady and wider_hz >= _WIDE * tuning.sample_rate_hz
        return (1 + shared) * (pause <= brief and (not are_wide or shared > _PIECE_INSIDE))

    def is_piece_of(self, new: Detection) -> bool:
        """In the frame where a wide signal starts, traffic can cut it into several."""
        piece = self.latest
        return (
            self.count == 1
            and piece.stop == new.start
            and overlap(piece.band_hz, new.band_hz) >= _PIECE_INSIDE * width(piece.band_hz)
            and abs(piece.above_normal_db - new.above_normal_db) < _TONE_DB
        )

    def absorb(self, piece: Self) -> None:
        one, other = self.latest, piece.latest
        band_hz = min(one.band_hz[0], other.band_hz[0]), max(one.band_hz[1], other.band_hz[1])
        self.add(other)
        self.latest = replace(one, band_hz=band_hz, entry_hz=band_hz, exit_hz=band_hz)
        self.count, self.steady_count, self.steady_edges_hz = 1, 0, (0, 0)

    def event(self) -> Event:
        best, fullest, (band_hz, reason) = self.best, self.fullest, self._kind()
        if fullest.sweeps or overlap(self.first.band_hz, self.latest.band_hz) < 0:
            band_hz, reason = self.extent_hz, reason if reason is Reason.VANISHED else Reason.BURST
        return Event(
            self.number,
            self.start,
            self.stop,
            band_hz,
            fullest.peak_dbfs,
            fullest.above_normal_db,
            best.score,
            reason,
            (best.start + best.stop) // 2,
            self.tuning.sample_rate_hz,
            fullest.peak_hz,
            fullest.power_dbfs,
        )

    def _resembles(self, known: Detection, new: Detection) -> bool:
        """At about the same level, with the same edges or the same narrow peak."""
        if _step_db(known, new) > _SAME_LEVEL_DB or new.sweeps:
            return False
        bin_hz, rate_hz = self.tuning.bin_hz, self.tuning.sample_rate_hz
        wider_hz = max(width(known.band_hz), width(new.band_hz))
        apart_hz = abs((known.peak_hz or math.inf) - (new.peak_hz or -math.inf))
        if apart_hz <= bin_hz and wider_hz < _WIDE * rate_hz:
            return True
        error_hz = max(2 * bin_hz, min(wider_hz / 4, _EDGE_ERROR * rate_hz))
        return all(abs(a - b) <= error_hz for a, b in zip(known.band_hz, new.band_hz, strict=True))

    def _is_same_line(self, known: Detection, new: Detection) -> bool:
        one_hz, other_hz = (each.peak_hz or sum(each.band_hz) / 2 for each in (known, new))
        return (
            abs(one_hz - other_hz) <= LINE_BINS / 2 * self.tuning.bin_hz
            and abs(known.above_normal_db - new.above_normal_db) <= _SAME_LEVEL_DB
        )

    def _has_tone(self, new: Detection) -> bool:
        """Slow FSK can keep to one of its tones for a whole frame."""
        return (
            width(new.band_hz) <= 2 * LINE_BINS * self.tuning.bin_hz
            and overlap(self.extent_hz, new.band_hz) >= width(new.band_hz) / 2
            and abs(new.peak_dbfs - self.fullest.peak_dbfs) < _TONE_DB / 2
        )

    def _slides_to(self, new: Detection) -> bool:
        """A slow sweep fills a narrow band in each frame, which begins where the last one ended."""
        last, tuning = self.latest, self.tuning
        return (
            max(width(last.band_hz), width(new.band_hz)) < _WIDE * tuning.sample_rate_hz
            and overlap(last.band_hz, new.band_hz) >= -2 * tuning.bin_hz
            and abs(_power_dbfs(last) - _power_dbfs(new)) < _TONE_DB / 2
        )

    def _kind(self) -> tuple[Band, Reason]:
        # A steady signal fills neither the frame in which it starts nor the one in which it ends.
        is_brief = self.stop - self.start < _STEADY_FRAMES * self.tuning.geometry.frame_samples
        least = self.count if is_brief else min(self.count / 2, max(1, self.count - 2))
        if self.steady_count < least:
            return self.fullest.band_hz, Reason.BURST
        low_hz, high_hz = (edge / self.steady_count for edge in self.steady_edges_hz)
        if self.best.above_normal_db < 0:
            reason = Reason.VANISHED
        elif high_hz - low_hz <= LINE_BINS * self.tuning.bin_hz:
            reason = Reason.CARRIER
        elif high_hz - low_hz >= _WIDE * width(self.tuning.band_hz) and _is_flat(self.fullest):
            reason = Reason.FLOOR
        else:
            reason = Reason.SIGNAL
        return (low_hz, high_hz), reason


def _is_flat(detection: Detection) -> bool:
    """As noise is. The tones of a wide FSK signal hold most of its power."""
    power_dbfs = detection.power_dbfs
    return (
        power_dbfs is None
        or detection.peak_dbfs < power_dbfs - _TONE_DB
        or detection.above_normal_db < _SAME_LEVEL_DB
    )


def _step_db(one: Detection, other: Detection) -> float:
    """Between their levels. Keying moves the mean and not the peak, and gain the other way."""
    return min(
        abs(one.above_normal_db - other.above_normal_db), abs(one.peak_dbfs - other.peak_dbfs)
    )


def _energy(detection: Detection) -> float:
    return float((detection.stop - detection.first_sample) * 10 ** (_power_dbfs(detection) / 10))


def _power_dbfs(detection: Detection) -> float:
    return detection.peak_dbfs if detection.power_dbfs is None else detection.power_dbfs


def _shared(one: Band, other: Band) -> float:
    """0 to 1: their overlap, over the wider."""
    return max(0, overlap(one, other)) / max(width(one), width(other), 1e-9)

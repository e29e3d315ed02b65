"""How far apart two detections are, in units of what one transmitter varies by."""

import math

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.dsp.bands import overlap, width

WIDE_SHARE = 1 / 8  # of the span

# One transmitter fades from frame to frame, but two parts of it at one time are level.
_FADE_DB, _FLAT_DB = 9, 3
_SLIVER_FRAMES = 0.02  # a detection so short has twice the error in its level
_EDGE_BINS, _PEAK_BINS = 2.5, 3
_EDGE_SHARE, _MOST_EDGE_SHARE = 1 / 4, 1 / 50  # of its width, and of the span
_SWEEP_SHARE = 1 / 32  # of the span: one patch, to which a sweep's ends are known


def distance(known: Detection, new: Detection, tuning: Tuning, pause: int) -> float:
    """Under 1 if one transmitter can have sent both.

    `pause` is the samples for which it would have been off, and negative if they overlap.
    """
    shorter_frames = min(known.length, new.length) / tuning.geometry.frame_samples
    level_db = (_FLAT_DB if pause < 0 else _FADE_DB) * (1 + _SLIVER_FRAMES / shorter_frames)
    # Keying moves the mean and not the peak, and gain the other way.
    step_db = min(
        abs(known.above_normal_db - new.above_normal_db), abs(known.peak_dbfs - new.peak_dbfs)
    )
    bands = _as_repeat(known, new, tuning)
    if pause <= 0:
        bands = min(bands, _as_sequel(known, new, tuning, is_at_once=pause < 0))
    return math.hypot(step_db / level_db, bands)


def _as_repeat(known: Detection, new: Detection, tuning: Tuning) -> float:
    """It has the same edges, or is narrow and has the same peak."""
    wider_hz = max(width(known.band_hz), width(new.band_hz))
    error_hz = min(_EDGE_SHARE * wider_hz, _MOST_EDGE_SHARE * tuning.span_hz)
    edges = max(_moves_hz(known, new)) / (error_hz + _EDGE_BINS * tuning.blur_hz)
    if known.peak_hz is None or new.peak_hz is None or _is_wide(known, new, tuning):
        return edges
    return min(edges, abs(known.peak_hz - new.peak_hz) / (_PEAK_BINS * tuning.blur_hz))


def _as_sequel(known: Detection, new: Detection, tuning: Tuning, *, is_at_once: bool) -> float:
    """The narrower lies in the wider. One that follows may have moved on by its own width."""
    if known.steady and new.steady and _is_wide(known, new, tuning) and not is_at_once:
        # Any two wide signals nearly always overlap, but a part of one has one of its edges.
        return min(_moves_hz(known, new)) / (_EDGE_BINS * tuning.blur_hz)
    one, other = (known.band_hz, new.band_hz) if is_at_once else (known.exit_hz, new.entry_hz)
    narrower_hz = min(width(one), width(other))
    jump_hz = _SWEEP_SHARE * tuning.span_hz * (known.sweeps or new.sweeps)
    reach_hz = (narrower_hz / 2 if is_at_once else narrower_hz) + _EDGE_BINS * tuning.blur_hz
    return (narrower_hz - overlap(one, other)) / (reach_hz + jump_hz)


def _moves_hz(known: Detection, new: Detection) -> list[float]:
    """Of the lower edge and of the upper."""
    return [abs(a - b) for a, b in zip(known.band_hz, new.band_hz, strict=True)]


def _is_wide(known: Detection, new: Detection, tuning: Tuning) -> bool:
    return max(width(known.band_hz), width(new.band_hz)) >= WIDE_SHARE * tuning.span_hz

"""When a model suits a recording badly, and when the receiver heard less than it can."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import width
from bandwatch.dsp.converter import DISTORTING_SHARE
from bandwatch.units import counted, format_hz, format_seconds

_SAMPLED_FRAMES = 4096  # so that the cost does not grow with a run
_NEARLY_ALL = 0.9  # of the frames
_FAR_DB = 6.0
_UNLIKE_SHARE = 0.2  # of the band
_MISSING_DB = 10  # by which the site's steady signals are under where they should be
_LEAST_LOSS_DB = 1.0


def is_unlike(frames: NDArray[Any]) -> bool:
    """Whether nearly all of them have a floor of another shape, or lack the site's own signals."""
    frames = _sampled(frames)
    are_missing = frames["gain_db"] < np.minimum(frames["level_db"], 0) - _MISSING_DB
    are_unlike = are_missing | (frames["unlike_share"] > _UNLIKE_SHARE)
    count = np.sum(are_unlike & (frames["clipped_share"] < DISTORTING_SHARE))
    return bool(count >= max(1, _NEARLY_ALL * len(frames)))


def mismatch(frames: NDArray[Any]) -> Iterator[str]:
    if not len(levels_db := _sampled(frames)["level_db"]):
        return
    if is_unlike(frames):
        yield (
            "The spectrum is unlike the model's throughout, so this may be another site or "
            "receiver. If it is, train a model for it."
        )
    if abs(level_db := float(np.median(levels_db))) >= _FAR_DB:
        yield (
            f"The noise floor is {abs(level_db):.0f} dB {'over' if level_db > 0 else 'under'} the "
            "model's. Check the gain, the antenna and that the model is the right one."
        )


def usual_clipping(frames: NDArray[Any]) -> Iterator[str]:
    """Which raises no event, if the normal session had it too."""
    shares = _sampled(frames)["clipped_share"]
    if np.sum(shares > DISTORTING_SHARE) >= max(1, _NEARLY_ALL * len(shares)):
        yield "The receiver clipped throughout, which can hide weak signals. Use less gain."


def reduced_sensitivity(events: Sequence[Event], when: Callable[[Event], str]) -> Iterator[str]:
    rises = [
        event
        for event in events
        if event.reason in (Reason.FLOOR, Reason.LEVEL) and event.above_normal_db >= _LEAST_LOSS_DB
    ]
    if rises:
        worst = max(rises, key=lambda event: event.above_normal_db)
        yield (
            f"Noise over {format_hz(width(worst.band_hz), digits=3)} "
            f"{'cut' if worst.reason is Reason.FLOOR else 'may have cut'} sensitivity by up to "
            f"{worst.above_normal_db:.0f} dB, {_extent(rises, when)}."
        )
    if gains := [event for event in events if event.reason is Reason.GAIN]:
        change_db = min(event.above_normal_db for event in gains)
        loss = ", but may have cut sensitivity by as much" * (change_db < 0)
        yield (
            f"The gain was {change_db:+.0f} dB off the model's, {_extent(gains, when)}. That was "
            f"compensated for{loss}."
        )
    if steps := [event for event in events if event.reason is Reason.HOP]:
        worst = max(steps, key=lambda event: abs(event.above_normal_db))
        yield (
            f"A hop's level stepped by {worst.above_normal_db:+.0f} dB, around "
            f"{format_hz(worst.center_hz, digits=5)}, {_extent(steps, when)}. That was "
            "taken for the receiver's doing and compensated for, but may have cut sensitivity by "
            "as much. If the step stays put when the sweep's start is moved, it is on the air."
        )
    if offsets := [event for event in events if event.reason is Reason.DC]:
        yield (
            f"At the tuned frequency, a line was up to "
            f"{max(event.above_normal_db for event in offsets):.0f} dB over the limit, "
            f"{_extent(offsets, when)}. It was taken for the receiver's DC offset, but may be a "
            "carrier. Tune a little aside to tell."
        )
    if clipping := [event for event in events if event.reason is Reason.CLIPPING]:
        yield f"The receiver clipped at times, {_extent(clipping, when)}." + _hidden(clipping)


def _sampled(frames: NDArray[Any]) -> NDArray[Any]:
    return frames[:: len(frames) // _SAMPLED_FRAMES + 1]


def _hidden(clipping: Sequence[Event]) -> str:
    """Events that 0.1.0 logged do not say how strong the products were."""
    products_dbfs = [event.power_dbfs for event in clipping if event.power_dbfs is not None]
    if not products_dbfs:
        return ""
    return (
        f" At worst, a signal {-max(products_dbfs):.0f} dB under the strongest could be lost among "
        "the products. Use less gain."
    )


def _extent(events: Sequence[Event], when: Callable[[Event], str]) -> str:
    duration = format_seconds(sum(event.duration_s for event in events))
    spells = f" in {counted(len(events), 'spell')}" * (len(events) > 1)
    return f"for {duration}{spells} from {when(events[0])}"

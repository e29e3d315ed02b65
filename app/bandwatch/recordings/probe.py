"""A look at the samples themselves, for what no header says or one says wrongly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.arrays import Floats
from bandwatch.dsp.block import ABSURD
from bandwatch.recordings.recording import Recording
from bandwatch.sources.datatype import Datatype

_PROBE_SAMPLES = 1 << 14
_PROBES = 128
_SAME = 0.01  # the power of two channels' difference, as a share of either one's

_PIECES, _PIECE_SAMPLES = 16, 2048
_LEAST_VALUES = 1024  # to judge integers by
# Half of all 32-bit patterns are floats under this or over ABSURD, and no receiver's samples are.
# Small integers read as floats come out absurdly large when negative, and tiny when not.
_TINY = 1e-35
_ABSURD_SHARE, _SANE_SHARE = 0.1, 0.99  # of the values, over which floats are refused, and offered
_LEAST_PAIRS, _SIGN_SHARE = 32, 0.1  # to offer floats by, and of each sign among them
_WHOLE_PAIRS_BYTES = 48  # of any width
_RAIL, _RAIL_SHARE = 0.97, 0.002  # of full scale, and of the values that must lie beyond it
_HOLE = 1 / 8  # of full scale, about zero
_PLAINLY, _BY_CHANCE = 10, 20  # the factor and the count by which one tally must exceed another
_CLASSES = 16  # of a histogram over full scale
_UNLIKE = 0.1  # the share by which two histograms differ, where I's and Q's never do
_PAIRED = 0.05  # by which a correlation differs between even and odd places

Bytes = NDArray[np.uint8]


class Doubt(NamedTuple):
    cause: str  # follows the file's name
    likely: Datatype | None
    is_certain: bool = False


def doubt_format(recording: Recording) -> Doubt | None:
    """Why the samples are probably not of the type that they are said to be."""
    stored, last = recording.stored, max(0, recording.sample_count - _PIECE_SAMPLES)
    starts = np.unique(np.linspace(0, last, _PIECES).astype(np.int64) // 16 * 16)
    pieces = [recording.read_stored(int(start), _PIECE_SAMPLES) for start in starts]
    data = np.concatenate(pieces)
    data = data[: len(data) - len(data) % _WHOLE_PAIRS_BYTES]
    if not len(data):
        return None
    with np.errstate(all="ignore"):
        if stored.kind == "f":
            doubt = _doubt_floats(stored, data)
        else:
            is_enough = len(data) * 8 >= _LEAST_VALUES * stored.bits
            doubt = _doubt_integers(stored, data) if is_enough else None
        if recording.header.may_hold_pairs and not stored.is_complex:
            doubt = doubt or _doubt_real(stored, data)
    return doubt


def _values(datatype: Datatype, data: Bytes) -> Floats:
    """In units of what the type can hold."""
    block = datatype.decode(data)
    return (block.values.ravel().astype(np.float64) - block.zero) / datatype.half_range


def _absurd_share(datatype: Datatype, data: Bytes) -> float:
    values = _values(datatype, data)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.mean((sizes > ABSURD) | (sizes < _TINY))) if len(sizes) else 0


def _are_floats(datatype: Datatype, data: Bytes) -> bool:
    """Whether they are plainly so: sane, and of both signs in even and in odd places."""
    pairs = _values(datatype, data).reshape(-1, 2)
    is_sane = (np.abs(pairs) < ABSURD) & (np.abs(pairs) > 1 / ABSURD) | (pairs == 0)
    signs = np.minimum((pairs > 0).mean(axis=0), (pairs < 0).mean(axis=0))
    return bool(
        len(pairs) > _LEAST_PAIRS and is_sane.mean() > _SANE_SHARE and signs.min() > _SIGN_SHARE
    )


def _doubt_floats(stored: Datatype, data: Bytes) -> Doubt | None:
    other_width = replace(stored, bits=96 - stored.bits)
    if _absurd_share(stored, data) > _ABSURD_SHARE:
        others = other_width, replace(stored, big_endian=not stored.big_endian)
        likely = next((other for other in others if _are_floats(other, data)), None)
        return Doubt(f"is not {stored}: the values make no sense as floats", likely, True)
    # Two narrow floats make a sane wide one, but a wide one's lower half is random bits.
    if stored.bits == 64 and _are_floats(other_width, data):
        return Doubt(f"is said to be {stored}, but holds 32-bit floats", other_width)
    return None


def _doubt_integers(stored: Datatype, data: Bytes) -> Doubt | None:
    values = _values(stored, data)
    first, second = (_histogram(values[place::2]) for place in (0, 1))
    said = f"is said to be {stored}, but"
    floats = replace(stored, kind="f", bits=32, full_scale=None)
    if np.abs(first - second).sum() / 2 > _UNLIKE and _are_floats(floats, data):
        return Doubt(f"{said} seems to hold floats", floats)
    if stored.bits in (8, 16):
        wider = replace(stored, kind="i", bits=2 * stored.bits, full_scale=None)
        lower, upper = _values(replace(stored, kind="i"), data).reshape(-1, 2).T
        is_signs = np.array_equal(upper * stored.half_range, -1.0 * (lower < 0)) and upper.any()
        if is_signs or (_is_flat(first) and not _is_flat(second)):
            return Doubt(f"{said} its values seem to be twice as wide", wider)
        swapped = replace(stored, big_endian=not stored.big_endian)
        if _is_flat(first) and not _is_flat(_histogram(_values(swapped, data))):
            return Doubt(f"{said} its bytes seem to be in the other order", swapped)
    if _has_wrong_sign(values, 1 / stored.half_range):
        other = replace(stored, kind="u" if stored.kind == "i" else "i")
        return Doubt(f"{said} seems to be {'un' * (other.kind == 'u')}signed", other)
    return None


def _has_wrong_sign(values: Floats, step: float) -> bool:
    """That puts zero between the rails, and leaves a hole in the middle.

    Clipping leaves none, and piles values on the rails themselves.
    """
    sizes = np.abs(values[np.abs(values) < 1 - 1.5 * step])
    on_rails, beside_rails = len(values) - len(sizes), np.sum(sizes > 1 - 2.6 * step)
    is_piled = on_rails > _PLAINLY * beside_rails + _BY_CHANCE
    has_hole = np.sum(sizes > 1 - _HOLE) > _PLAINLY * np.sum(sizes < _HOLE) + _BY_CHANCE
    is_at_both_rails = min(np.mean(values > _RAIL), np.mean(values < -_RAIL)) > _RAIL_SHARE
    return bool(is_at_both_rails and has_hole and not is_piled)


def _histogram(values: Floats) -> Floats:
    classes = ((values + 1) * (_CLASSES / 2)).astype(np.intp)
    return np.bincount(classes, minlength=_CLASSES) / len(values)


def _is_flat(histogram: Floats) -> bool:
    """As the lower half of a wider number is, and no signal."""
    return bool(np.abs(histogram - 1 / _CLASSES).sum() / 2 < _UNLIKE)


def _doubt_real(stored: Datatype, data: Bytes) -> Doubt | None:
    """A real signal is the same in even and odd places. I and Q in turn are not."""
    values = np.nan_to_num(_values(stored, data), posinf=0, neginf=0)
    if len(values) < _LEAST_VALUES:
        return None
    values -= values.mean()
    signed = values * (-1) ** np.arange(len(values))
    unevenness = max(abs(signed[:-lag] @ values[lag:]) for lag in range(1, 64, 2))
    if unevenness > (_PAIRED + 6 / len(values) ** 0.5) * (values @ values):
        pairs = replace(stored, is_complex=True)
        return Doubt(f"is said to be real ({stored}), but seems to hold I and Q in turn", pairs)
    return None


def treat_as_real_if_so(recording: Recording) -> None:
    """Two channels that hold one signal would show a mirror image that is not on the air."""
    if not recording.is_complex:
        return
    step = max(_PROBE_SAMPLES, recording.sample_count // _PROBES)
    identical, q_is_zero, has_signal = True, True, False
    least = 0 if recording.stored.kind == "f" else 4  # a bit or two that toggle are silence
    for start in range(0, recording.sample_count, step):
        block = recording.read_block(start, _PROBE_SAMPLES)
        i, q = block.values[np.isfinite(block.values).all(axis=1)].T.astype(np.float64)
        # A sound card gives one signal to two converters, whose noise and gain differ a little.
        likeness = _SAME if recording.header.container == "WAV" else 0
        identical &= bool(np.sum((i - q) ** 2) <= likeness * np.sum((i - block.zero) ** 2))
        q_is_zero &= bool(np.all(np.abs(q - block.zero) <= block.zero % 1))
        if not (identical or q_is_zero):
            return
        has_signal |= len(i) > 0 and bool(np.ptp(i) > least)
    if has_signal:
        recording.datatype = replace(recording.stored, is_complex=False)
        cause = "Its two channels are identical" if identical else "Its Q channel is zero"
        recording.notices.append(f"{cause}, so it is treated as a real signal.")

"""A look at the samples themselves, for what no header says."""

from dataclasses import replace

import numpy as np

from bandwatch.errors import RecordingError
from bandwatch.recordings.recording import Recording

_PROBE_SAMPLES = 1 << 14
_PROBES = 128
# Half of all 32-bit patterns are floats beyond this, and no receiver's samples are.
_ABSURD = 1e12
_SAME = 0.01  # the power of two channels' difference, as a share of either one's


def check_floats(recording: Recording) -> None:
    if recording.stored.kind != "f":
        return
    starts = np.linspace(0, max(0, recording.sample_count - 1024), 8).astype(np.int64)
    values = np.concatenate([recording.read_block(int(start), 1024).values for start in starts])
    with np.errstate(invalid="ignore"):
        magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    # Small integers read as floats come out absurdly large when negative, and tiny when not.
    absurd = (magnitudes > _ABSURD) | (magnitudes < 1e-35)
    if len(magnitudes) and np.mean(absurd) > 0.1:
        raise RecordingError(
            f"its bytes are not {recording.stored} samples: the values make no sense as floats. "
            "Give the right format with --format."
        )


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

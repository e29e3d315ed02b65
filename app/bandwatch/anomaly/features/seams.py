"""The join between two frames, where the FFT's window hides a short pulse from both."""

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import Frame, Span, to_columns
from bandwatch.anomaly.features.geometry import CLICK_ROWS, Geometry
from bandwatch.anomaly.features.pulses import WIDTHS
from bandwatch.arrays import Floats
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.sources.samples import SampleSource

_OVER_FLOOR, _OVER_FRAME = 3.5, 1.5  # power ratios: to the floor, and to the top of the next rows


def doubtful_seam(
    source: SampleSource, frame: Frame, geometry: Geometry, floor: Floats
) -> Span | None:
    """The frame that straddles this one's start, if one FFT there holds something brief.

    `floor`, (COLUMNS,), is the power to expect.
    """
    start, half, size = frame.start, geometry.frame_samples // 2, geometry.fft_size
    earliest = max(source.oldest, source.segment_at(start).start)
    if start - half < earliest or frame.stop - start < half:
        return None
    block = source.read_block(start - size // 2, size)
    seam = to_columns(spectrogram(block, geometry.resolution, 1, 1, dc=frame.dc_removed).mean)[0]
    later = frame.cells[CLICK_ROWS - 1 : 2 * CLICK_ROWS].max(axis=0)
    seam, later = scipy.ndimage.uniform_filter1d(np.stack([seam, later]) / floor, WIDTHS[0])
    is_doubtful = np.any((seam > _OVER_FLOOR) & (seam > _OVER_FRAME * later))
    return (start - half, start + half) if is_doubtful else None

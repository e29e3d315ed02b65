"""The part of a long stretch in which a band holds the most power."""

import numpy as np

from bandwatch.dsp.bands import Band, overlap
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import spectrogram
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.samples import SampleSource

_BLOCK_SAMPLES, _ROWS = 1 << 20, 16
_RESOLUTION = Resolution(overlap=0)


def loudest(
    source: SampleSource,
    samples: range,
    band_hz: Band | None,
    most: int,
    progress: Progress = silent,
) -> range:
    """So many samples at most, without a gap or a retune. It is empty if there are none."""
    spans = list(source.spans(samples.start, samples.stop))
    spans = [
        s for s in spans if not band_hz or overlap(band_hz, source.band_hz(s[0])) >= 0
    ] or spans
    if len(spans) <= 1 and sum(stop - start for start, stop in spans) <= most:
        return range(*spans[0]) if spans else range(samples.start, samples.start)

    def measure(place: tuple[int, tuple[int, int]]) -> tuple[float, int, tuple[int, int]]:
        start, span = place
        block = source.read_block(start, min(_BLOCK_SAMPLES, span[1] - start))
        offsets_hz = _RESOLUTION.offsets_hz(source.sample_rate_hz, block.is_complex)
        bin_hz, weights = offsets_hz[1] - offsets_hz[0], np.ones(len(offsets_hz))
        if band_hz:
            apart_hz = offsets_hz + source.segment_at(start).origin_hz - sum(band_hz) / 2
            weights *= np.abs(apart_hz) < (band_hz[1] - band_hz[0]) / 2 + bin_hz
        powers = np.nan_to_num(spectrogram(block, _RESOLUTION, _ROWS).mean @ weights)
        # A scrap between two gaps is too short to tell by, however loud.
        power = float(powers.max()) * min(1, _ROWS * (span[1] - span[0]) / _BLOCK_SAMPLES)
        return power, start + int((powers.argmax() + 0.5) * len(block) / _ROWS), span

    places = ((start, span) for span in spans for start in range(*span, _BLOCK_SAMPLES))
    best = (-1.0, samples.start, spans[0])
    for measured in ordered_map(measure, places):
        best = max(best, measured)
        progress("Finding the signal", (measured[1] - samples.start) / len(samples))
    _, middle, (first, stop) = best
    start = max(first, min(middle - most // 2, stop - most))
    return range(start, min(stop, start + most))

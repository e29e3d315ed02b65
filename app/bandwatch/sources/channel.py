"""One band of a source, centred, filtered and decimated: itself a source, of any length."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bandwatch.arrays import Complexes
from bandwatch.dsp.bands import Band, overlap, shifted
from bandwatch.dsp.block import Block
from bandwatch.dsp.tuning import Tuner
from bandwatch.errors import BandwatchError
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.samples import SampleSource, samples_of
from bandwatch.sources.source import Segment, Source


class _Piece(NamedTuple):
    """An unbroken run of the parent's samples, which is one segment of the channel."""

    start: int
    stop: int
    tuner: Tuner


@dataclass(kw_only=True, eq=False)
class Channel(SampleSource):
    """Samples are made as they are read, and are the same however they are read."""

    parent: SampleSource
    pieces: list[_Piece]

    @classmethod
    def of(
        cls,
        source: Source,
        band_hz: Band,
        samples: range | None = None,
        least_samples: int = 1,
    ) -> Self:
        """Of all the source, or of `samples`. Where it is tuned away from the band, there is a gap.

        The rate is about twice the band's width, or more if that would leave under `least_samples`.
        """
        source = samples_of(source)
        samples = range(source.sample_count) if samples is None else samples
        spans = [
            (start, stop)
            for start, stop in source.spans(samples.start, samples.stop)
            if overlap(band_hz, source.band_hz(start)) >= 0
        ]
        if not spans:
            raise BandwatchError(
                "That band or time is outside the recording. Select one within it."
            )
        origins_hz = {source.segment_at(start).origin_hz for start, _ in spans}
        bands_hz = {hz: shifted(band_hz, -hz) for hz in origins_hz}
        rate_hz, most = source.sample_rate_hz, sum(b - a for a, b in spans) // least_samples
        decimation = min(Tuner.decimation_for(rate_hz, each, most) for each in bands_hz.values())
        tuners = {hz: Tuner(rate_hz, each, decimation) for hz, each in bands_hz.items()}
        pieces = [_Piece(a, b, tuners[source.segment_at(a).origin_hz]) for a, b in spans]
        return cls(
            name=f"A channel of {source.name}",
            sample_rate_hz=rate_hz / decimation,
            datatype=Datatype(True, "f", 32),
            segments=_segments(source, pieces),
            hardware=source.hardware,
            dbm_offset_db=source.dbm_offset_db,
            parent=source,
            pieces=pieces,
        )

    def read_block(self, start: int, count: int) -> Block:
        made = [np.zeros(0, np.complex64)]
        for first, last in self.spans(start, start + count):
            index = self._segment_index(first)
            piece, skipped = self.pieces[index], self.segments[index].start
            made.append(self._tuned(piece, first - skipped, last - skipped))
        return Block.of(np.concatenate(made))

    def _tuned(self, piece: _Piece, start: int, stop: int) -> Complexes:
        """`start` and `stop` count the channel's samples from the piece's first."""
        tuner, made = piece.tuner, []
        step = tuner.step_samples // tuner.decimation
        for number in range(start // step, -(-stop // step)):
            first = piece.start + number * tuner.step_samples - tuner.margin_samples
            low, high = max(first, piece.start), min(first + tuner.size, piece.stop)
            stretch = self.parent.read(low, high - low)
            made.append(tuner.filter(np.pad(stretch, (low - first, first + tuner.size - high))))
        return np.concatenate(made)[start % step :][: stop - start]


def _segments(source: SampleSource, pieces: list[_Piece]) -> list[Segment]:
    segments, count, began_s = [], 0, source.elapsed_s(pieces[0].start)
    ended_s, previous_stop = began_s, pieces[0].start
    for start, stop, tuner in pieces:
        parent, rate_hz = source.segment_at(start), source.sample_rate_hz / tuner.decimation
        length, start_s = -(-(stop - start) // tuner.decimation), source.elapsed_s(start)
        segments.append(
            replace(
                parent,
                start=count,
                stop=count + length,
                center_frequency_hz=parent.origin_hz + tuner.center_hz,
                start_time=source.time_at(start),
                lost_before=max(0, round((start_s - ended_s) * rate_hz)),
                gap=parent.gap if count and start == previous_stop else None,
                delay_s=start_s - began_s - count / rate_hz,
            )
        )
        count, ended_s, previous_stop = count + length, source.end_s(stop), stop
    return segments

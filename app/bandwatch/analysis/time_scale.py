"""A time axis on which gaps have a width, though they hold no samples."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandwatch.arrays import Floats
from bandwatch.sources.lapse import Lapse
from bandwatch.sources.source import Source

# Captures that lie hours apart would otherwise be too thin to see or to click.
_MOST_GAP_SHARE = 0.92


class TimeScale:
    """Positions are seconds from the first sample, but for gaps that have to be drawn shorter."""

    def __init__(self, source: Source, samples: range, lapses: Sequence[Lapse]) -> None:
        self._source, self._samples, self._rate_hz = source, samples, source.sample_rate_hz
        gaps = [lapse for lapse in lapses if lapse.start == lapse.stop]
        sampled_s, gaps_s = len(samples) / self._rate_hz, np.array([g.duration_s for g in gaps])
        room_s = sampled_s * _MOST_GAP_SHARE / (1 - _MOST_GAP_SHARE)
        self._shrink = room_s / gaps_s.sum() if 0 < room_s < gaps_s.sum() else 1.0
        self._gap_samples = np.array([gap.start for gap in gaps], np.int64)
        self._gaps_before = np.append(0, np.cumsum(gaps_s)) * self._shrink
        self._gap_starts = self.position(self._gap_samples, ending=True)
        self.length = sampled_s + float(self._gaps_before[-1])

    @property
    def is_to_scale(self) -> bool:
        return self._shrink == 1

    def position(self, samples: ArrayLike, *, ending: bool = False) -> NDArray[np.float64]:
        """Where they begin, after any gap there; or with `ending`, where the ones before end."""
        samples = np.asarray(samples)
        passed = np.searchsorted(self._gap_samples, samples, "left" if ending else "right")
        return np.asarray(
            (samples - self._samples.start) / self._rate_hz + self._gaps_before[passed]
        )

    def extents(self, lapses: Sequence[Lapse]) -> NDArray[np.float64]:
        """(lapses, 2): where each begins and ends."""
        starts, stops = np.array([lapse[:2] for lapse in lapses], np.int64).reshape(-1, 2).T
        return np.sort(np.column_stack([self.position(starts), self.position(stops, ending=True)]))

    def spread(self, rows: Floats, start: int, row_samples: int) -> Floats:
        """Rows of equal length from sample `start`, laid evenly along the axis; NaN in the gaps."""
        count = max(1, int(np.ceil(self.length * self._rate_hz / row_samples)))
        samples, into_gap_s = self.samples_at((np.arange(count) + 0.5) * self.length / count)
        spread = rows[np.clip((samples - start) // row_samples, 0, len(rows) - 1)]
        spread[into_gap_s > 0] = np.nan
        return spread

    def samples_at(self, positions: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The sample at each, or the next one; and for those in a gap, the seconds gone of it."""
        positions = np.asarray(positions)
        begun = np.searchsorted(self._gap_starts, positions, "right")
        into = positions - np.append(-np.inf, self._gap_starts)[begun]
        left = np.maximum(0, np.diff(self._gaps_before, prepend=0)[begun] - into)
        seconds = positions + left - self._gaps_before[begun]
        samples = self._samples.start + np.round(seconds * self._rate_hz).astype(np.int64)
        return samples, np.where(left > 0, np.maximum(into / self._shrink, 1e-9), 0)

    def elapsed_s(self, position: float) -> float:
        """The true time from the start of the axis."""
        sample, _ = self.samples_at(position)
        sampled_s = (int(sample) - self._samples.start) / self._rate_hz
        return sampled_s + (position - sampled_s) / self._shrink

    def time_at(self, position: float) -> datetime | None:
        samples, into_gaps_s = self.samples_at(position)
        sample, into_gap_s = int(samples), float(into_gaps_s)
        if not into_gap_s:
            beyond_s = position - float(self.position(sample))  # a sweep lasts a while
            return self._source.time_at(sample + beyond_s * self._rate_hz)
        if sample == self._samples.start and self._samples:  # a gap that comes before them all
            time, into_gap_s = self._source.time_at(sample), into_gap_s - self._first_gap_s
        else:
            time = self._source.time_at(sample - 1)
        return time and time + timedelta(seconds=into_gap_s)

    @property
    def _first_gap_s(self) -> float:
        return float(self._gaps_before[1] / self._shrink)

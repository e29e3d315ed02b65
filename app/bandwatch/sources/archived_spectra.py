"""A watch's spectra: from its archive, and from samples or sweeps where it still has those."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.dsp.spectrogram import Rows
from bandwatch.sources.archive import Archive, Counts
from bandwatch.sources.grid import MISSING, to_power
from bandwatch.sources.source import Part, Source, Spectra

# Three neighbouring Hann bins hold all of a tone's power, within 0.1 dB, wherever it falls.
_TONE_BINS = 3


def shown_spectra(source: Source, resolution: Resolution) -> Spectra:
    """For a picture of any stretch."""
    fine = source.spectra(resolution)
    return _Backed(fine, source.archive) if source.archive else fine


def measured_spectra(source: Source, resolution: Resolution, samples: range) -> Spectra:
    """At one RBW throughout: the one asked for if these samples are all held."""
    fine, archive = source.spectra(resolution), source.archive
    if archive is None or source.holds(samples):
        return fine
    if not source.has_samples:
        return ArchivedSpectra(source, archive, fine.offsets_hz)
    offsets_hz = archive.frequencies_hz - source.segment_at(samples.start).origin_hz
    return ArchivedSpectra(source, archive, offsets_hz, resolution.window is Window.FLAT_TOP)


class ArchivedSpectra(Spectra):
    """On any bins. Each takes the highest of the stored ones in it, or else the nearest."""

    block_samples = 1 << 62

    def __init__(
        self, source: Source, archive: Archive, offsets_hz: Floats, is_flat_top: bool = False
    ) -> None:
        self.source, self._archive, self._offsets_hz = source, archive, offsets_hz
        self.hop_samples = self.window_samples = archive.row_samples
        self._is_flat_top = is_flat_top

    @property
    def offsets_hz(self) -> Floats:
        return self._offsets_hz

    @property
    def rbw_hz(self) -> float:
        return _TONE_BINS * self._archive.bin_hz if self._is_flat_top else self._archive.rbw_hz

    def parts(self, start: int, stop: int, row_samples: int) -> Iterator[Part]:
        held = self._archive.samples()
        first, last = max(start, held.start), min(stop, held.stop, self.source.sample_count)
        if first < last:
            yield self, first, last

    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        size, row_samples = self._archive.row_samples, (stop - start) / row_count
        if row_samples < size:
            numbers = (start + (np.arange(row_count) + 0.5) * row_samples).astype(int) // size
            first, last = int(numbers[0]), int(numbers[-1]) + 1
            whole = self.analyse(first * size, last * size, last - first)
            return Rows(whole.mean[numbers - first], whole.peak[numbers - first])
        total = np.zeros((row_count, self.bin_count), np.float32)
        highest, heard = np.full(total.shape, MISSING, np.int16), np.zeros((row_count, 1))
        bins = _BinMap(self._archive, self.frequencies_hz(start))
        for stored in self._archive.read(range(start, stop), row_samples):
            rows = np.clip((stored.middles - start) // row_samples, 0, row_count - 1).astype(int)
            power = to_power(bins.take(stored.mean)) * stored.heard[:, None].astype(np.float32)
            peak = bins.take(stored.peak)
            # Each pass takes one stored row for each of ours, which is far quicker than `reduceat`.
            ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
            for chosen in (ranks == rank for rank in range(ranks.max() + 1)):
                total[rows[chosen]] += power[chosen]
                highest[rows[chosen]] = np.maximum(highest[rows[chosen]], peak[chosen])
            np.add.at(heard[:, 0], rows, stored.heard)
        heard = np.where(heard > 0, heard, np.nan).astype(np.float32)
        return Rows(*map(self._window, (total / heard, to_power(highest) * np.sign(heard))))

    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        return self.analyse(start, start + row_samples * row_count, row_count)

    def _window(self, power: Floats) -> Floats:
        if not self._is_flat_top:
            return power
        padded = np.pad(power, ((0, 0), (1, 1)), "edge")
        total = padded[:, :-2] + power + padded[:, 2:]
        return np.asarray(total * np.float32(self._archive.bin_hz / self._archive.rbw_hz))


class _BinMap:
    def __init__(self, archive: Archive, frequencies_hz: Floats) -> None:
        reach_hz = max(archive.bin_hz, frequencies_hz[1] - frequencies_hz[0]) / 2
        firsts, stops = (
            np.searchsorted(archive.frequencies_hz, frequencies_hz + side * reach_hz)
            for side in (-1, 1)
        )
        self._is_empty: Bools = firsts == stops
        self._stop, self._is_one_each = max(1, int(stops[-1])), bool((stops - firsts <= 1).all())
        self._firsts: Ints = np.minimum(firsts, self._stop - 1)

    @cached_property
    def _is_same(self) -> bool:
        return self._is_one_each and np.array_equal(self._firsts, np.arange(self._stop))

    def take(self, counts: Counts) -> Counts:
        if self._is_same and not self._is_empty.any():
            return counts[:, : self._stop]
        taken = np.maximum.reduceat(counts[:, : self._stop], self._firsts, axis=1)
        taken[:, self._is_empty] = MISSING
        return taken


class _Backed(Spectra):
    """Long rows come from the archive, and short ones from samples. Each fills in for the other."""

    def __init__(self, fine: Spectra, archive: Archive) -> None:
        self.source, self._fine, self._archive = fine.source, fine, archive
        self.hop_samples, self.window_samples = fine.hop_samples, fine.window_samples
        self.block_samples = fine.block_samples

    @property
    def offsets_hz(self) -> Floats:
        return self._fine.offsets_hz

    @property
    def rbw_hz(self) -> float:
        return self._fine.rbw_hz

    @cached_property
    def _coarse(self) -> Spectra:
        return ArchivedSpectra(self.source, self._archive, self.offsets_hz)

    def zoomed(self, bins: range) -> Spectra:
        return _Backed(self._fine.zoomed(bins), self._archive)

    def parts(self, start: int, stop: int, row_samples: int) -> Iterator[Part]:
        is_long = row_samples >= max(2, self._archive.row_samples)
        best, other = (self._coarse, self._fine) if is_long else (self._fine, self._coarse)
        for part in best.parts(start, stop, row_samples):
            if start < part[1]:
                yield from other.parts(start, part[1], row_samples)
            yield part
            start = part[2]
        if start < stop:
            yield from other.parts(start, stop, row_samples)

    def analyse(self, start: int, stop: int, row_count: int, within: range | None = None) -> Rows:
        return self._fine.analyse(start, stop, row_count, within)

    def preview(self, start: int, row_samples: int, row_count: int) -> Rows:
        return self._coarse.preview(start, row_samples, row_count)

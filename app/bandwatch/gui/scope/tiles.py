"""The waterfall's rows, computed in tiles by background threads and kept for reuse."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bandwatch.analysis import waterfall
from bandwatch.dsp.bands import Band
from bandwatch.dsp.resolution import Resolution
from bandwatch.dsp.spectrogram import Rows, blank_rows
from bandwatch.gui.background.request import describe
from bandwatch.radio.history import OverrunError
from bandwatch.sources.archived_spectra import shown_spectra
from bandwatch.sources.source import Source, Spectra

TILE_ROWS = 128
_CACHE_BYTES = 96 << 20
_OVERVIEW_ROWS, _KEPT_BINS = 4096, 2048
_PREVIEWED_WINDOWS = 8  # a tile with longer rows than this is previewed first
_MOST_STRETCH = 16  # rows for which one of the overview's may stand in
_STEP_BLOCKS = 4  # how much is computed before looking again at what is wanted


class Key(NamedTuple):
    resolution: Resolution
    row_samples: int  # a power of two
    number: int
    bins: range | None = None  # of a sweep that has too many to keep

    @property
    def start(self) -> int:
        return self.number * TILE_ROWS * self.row_samples

    def spectra(self, source: Source) -> Spectra:
        spectra = shown_spectra(source, self.resolution)
        return spectra.zoomed(self.bins) if self.bins else spectra


def bins_to_keep(spectra: Spectra, band_hz: Band) -> range | None:
    """About as many as there are pixels, on a grid, so that a small pan needs no new tiles."""
    if spectra.source.has_samples or spectra.bin_count <= _KEPT_BINS:
        return None
    low, high = np.searchsorted(spectra.offsets_hz, band_hz).tolist()
    step = 1 << ((high - low) // _KEPT_BINS).bit_length()
    chunk = step * _KEPT_BINS // 4
    return range(
        max(0, low - 1) // chunk * chunk, min(spectra.bin_count, (high // chunk + 1) * chunk), step
    )


class Tile:
    def __init__(self, key: Key, bins: int) -> None:
        # It gets memory of its own from the thread that first fills it, since that takes a while.
        self.key, self.rows = key, Rows(*np.broadcast_to(np.float32(np.nan), (2, TILE_ROWS, bins)))
        self.done = 0  # rows that have seen every sample
        self.version = 0
        self.is_taken = False


class Tiles:
    """What is on screen comes first. After it, an overview sees every sample of a recording."""

    def __init__(self, source: Source, on_error: Callable[[str], None]) -> None:
        self.source, self._on_error = source, on_error
        self._tiles: OrderedDict[Key, Tile] = OrderedDict()
        self._wanted: list[Tile] = []
        self._changed = threading.Condition()
        self._is_closed = False
        self.overview_waits = False  # while something else needs the disk and the cores
        spectra = source.spectra(Resolution())
        finest, bins = spectra.hop_samples, bins_to_keep(spectra, source.span_hz)
        row_samples = max(finest, 1 << (source.sample_count // _OVERVIEW_ROWS).bit_length())
        count = 0 if self.source.is_live else -(-source.sample_count // (row_samples * TILE_ROWS))
        self.overview = [self._make(Key(Resolution(), row_samples, n, bins)) for n in range(count)]
        self._unstarted = [
            threading.Thread(target=self._work, args=(does_overview,), name="tiles", daemon=True)
            for does_overview in (False, True)
        ]

    def want(self, keys: list[Key]) -> list[Tile]:
        """These tiles, as far as they have got. Work on any others stops."""
        while self._unstarted:  # no sooner, or their imports would hold up the window's building
            self._unstarted.pop().start()
        with self._changed:
            self._wanted = [self._get(key) for key in keys]
            size = sum(tile.rows.mean.nbytes * 2 for tile in self._tiles.values())
            while size > _CACHE_BYTES and len(self._tiles) > len(keys):
                size -= self._tiles.popitem(last=False)[1].rows.mean.nbytes * 2
            self._changed.notify_all()
            return self._wanted

    def is_complete(self, tile: Tile) -> bool:
        return tile.done >= self._available_rows(tile.key)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _get(self, key: Key) -> Tile:
        if (
            self.overview
            and key._replace(number=0) == self.overview[0].key
            and key.number < len(self.overview)
        ):
            return self.overview[key.number]
        if key not in self._tiles:
            self._tiles[key] = self._make(key)
        self._tiles.move_to_end(key)
        return self._tiles[key]

    def _make(self, key: Key) -> Tile:
        return Tile(key, key.spectra(self.source).bin_count)

    def _available_rows(self, key: Key) -> int:
        samples = self.source.sample_count - key.start
        if self.source.is_live and self.source.has_samples:
            # A row waits for the samples that its last FFT reaches into.
            reach = self.source.spectra(key.resolution).window_samples
            return min(TILE_ROWS, (samples - reach) // key.row_samples)
        is_whole = self.source.is_live  # or a row would be drawn before all of it is in
        return min(
            TILE_ROWS, samples // key.row_samples if is_whole else -(-samples // key.row_samples)
        )

    def _work(self, does_overview: bool) -> None:
        while tile := self._take(does_overview):
            try:
                self._advance(tile)
            except OverrunError:
                time.sleep(0.001)
            except Exception as error:
                self.close()
                self._on_error(describe(error))
            tile.is_taken = False

    def _take(self, does_overview: bool) -> Tile | None:
        with self._changed:
            while not self._is_closed:
                rest = self.overview if does_overview and not self.overview_waits else []
                for tiles in (self._wanted, rest):
                    due = [tile for tile in tiles if not (tile.is_taken or self.is_complete(tile))]
                    if due:
                        tile = min(due, key=lambda tile: tile.version > 0)  # previews come first
                        tile.is_taken = True
                        return tile
                self._changed.wait(0.25)
        return None

    def _advance(self, tile: Tile) -> None:
        row_samples, start, spectra = (
            tile.key.row_samples,
            tile.key.start,
            tile.key.spectra(self.source),
        )
        if not tile.version:
            tile.rows = blank_rows(*tile.rows.mean.shape)
        is_coarse = row_samples > _PREVIEWED_WINDOWS * spectra.window_samples
        first, left = tile.done, self._available_rows(tile.key) - tile.done
        count = _rows_at_once(spectra, start + first * row_samples, row_samples, left)
        if is_coarse and not (count == left or tile.version or self.source.is_live):
            rows = spectra.preview(start, row_samples, TILE_ROWS)
            tile.rows.mean[:], tile.rows.peak[:] = rows
            self._borrow(tile)
        else:
            start += first * row_samples
            rows = waterfall.waterfall(spectra, start, row_samples, count)
            tile.rows.mean[first : first + count], tile.rows.peak[first : first + count] = rows
            tile.done += count
        tile.version += 1

    def _borrow(self, tile: Tile) -> None:
        """Stand the overview's rows in for a preview, which could miss a burst that they hold."""
        key, coarse = tile.key, self.overview[0].key
        is_alike = (key.resolution, key.bins) == (coarse.resolution, coarse.bins)
        if not (is_alike and 1 < coarse.row_samples // key.row_samples <= _MOST_STRETCH):
            return
        rows = (key.start + np.arange(TILE_ROWS) * key.row_samples) // coarse.row_samples
        parent = self.overview[rows[0] // TILE_ROWS]
        held = rows % TILE_ROWS < parent.done
        tile.rows.peak[held] = parent.rows.peak[rows[held] % TILE_ROWS]


def _rows_at_once(spectra: Spectra, start: int, row_samples: int, row_count: int) -> int:
    """Those that an archive has cost next to nothing, and the rest a block for so many samples."""
    while row_count > 1 and spectra.work(start, row_samples, row_count) > _STEP_BLOCKS:
        row_count //= 2
    return row_count


def rows_between(tiles: list[Tile], samples: range) -> Rows | None:
    """The rows of these tiles that the samples fall in, leaving out any that are blank."""
    means, peaks = [], []
    for tile in tiles:
        first = max(0, (samples.start - tile.key.start) // tile.key.row_samples)
        part = slice(first, max(first, -(-(samples.stop - tile.key.start) // tile.key.row_samples)))
        known = np.isfinite(tile.rows.mean[part, 0])
        means.append(tile.rows.mean[part][known])
        peaks.append(tile.rows.peak[part][known])
    return Rows(np.concatenate(means), np.concatenate(peaks)) if sum(map(len, means)) else None

"""From tiles of power to the picture on screen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from bandwatch.analysis.waterfall import colour_levels_db, shrink
from bandwatch.arrays import Floats
from bandwatch.dsp.block import decibels
from bandwatch.gui.scope.tiles import TILE_ROWS, Key, Tile, Tiles, bins_to_keep
from bandwatch.gui.theme import to_indices
from bandwatch.gui.widgets.plots import paint, place
from bandwatch.gui.workspace import Workspace


class _Look(NamedTuple):
    """All that a tile's colours depend on, apart from the tile."""

    bins: range  # its step is how many bins make a pixel
    rows_per_pixel: int
    detector: str
    center_hz: float | None


class WaterfallImage:
    """Never has more rows or columns than pixels, so that no burst falls between two of them."""

    def __init__(
        self, workspace: Workspace, item: pg.ImageItem, on_error: Callable[[str], None]
    ) -> None:
        self._workspace, self.item, self._on_error = workspace, item, on_error
        self.tiles = Tiles(workspace.source, on_error)
        self.shown: list[Tile] = []
        self.levels_db = -100.0, 0.0
        self._levels_for: object = None
        self._coloured: dict[Key, tuple[object, NDArray[np.uint8]]] = {}
        self._drawn: tuple[object, ...] | None = None

    @property
    def is_up_to_date(self) -> bool:
        """Whether all that the tiles on show have got so far is drawn."""
        return self._drawn is not None and self._drawn[-1] == [
            (t.key, t.version) for t in self.shown
        ]

    def reopen(self) -> None:
        self.tiles.close()
        self.tiles = Tiles(self._workspace.source, self._on_error)
        self.shown, self._coloured, self._levels_for, self._drawn = [], {}, None, None
        self.item.clear()

    def update(self, band_hz: tuple[float, float], width: int, height: int) -> bool:
        """Bring the picture up to date, and say whether it changed."""
        workspace, source = self._workspace, self._workspace.source
        visible, resolution = workspace.visible, workspace.display.resolution
        spectra = workspace.spectra
        pixel_samples = max(spectra.hop_samples, 1 << (len(visible) // max(1, height)).bit_length())
        row_samples, kept = pixel_samples, bins_to_keep(spectra, band_hz)
        for tile in self.tiles.overview[:1]:  # anything coarser is made from it, and not read again
            if (tile.key.resolution, tile.key.bins) == (resolution, kept):
                row_samples = min(row_samples, tile.key.row_samples)
        size = row_samples * TILE_ROWS
        first, last = max(0, visible.start // size), max(0, visible.stop - 1) // size
        ahead = workspace.is_playing and not workspace.job.source.is_live
        keys = [Key(resolution, row_samples, n, kept) for n in range(first, last + 1 + ahead)]
        self.shown = self.tiles.want(keys)[: last + 1 - first]
        if (
            kept
            and self._drawn
            and not all(t.version or self.tiles.is_complete(t) for t in self.shown)
        ):
            return False  # the last picture stands in, stretched, until these are in

        spectra = keys[0].spectra(source)
        offsets_hz = spectra.offsets_hz
        low, high = np.searchsorted(offsets_hz, band_hz).tolist()
        low, high = max(0, low - 1), min(len(offsets_hz), high + 1)
        bins = range(low, high, -(-(high - low) // max(1, width)))
        center_hz = source.segment_at(workspace.focus).center_frequency_hz
        look = _Look(
            bins,
            min(TILE_ROWS, pixel_samples // row_samples),
            workspace.display.detector,
            center_hz,
        )
        self._choose_levels(look)
        colour_map = workspace.settings.colour_map
        state = look, self.levels_db, colour_map, [(tile.key, tile.version) for tile in self.shown]
        if state == self._drawn:
            return False
        self._drawn = state
        self._coloured = {tile.key: self._colour(tile, look) for tile in self.shown}
        picture = np.concatenate([indices for _, indices in self._coloured.values()])
        paint(self.item, picture, colour_map)
        bin_hz = spectra.bin_hz
        left_hz = offsets_hz[low] - bin_hz / 2
        times_s = np.array([first, last + 1]) * (size / source.sample_rate_hz)
        place(self.item, (left_hz, left_hz + len(bins) * bins.step * bin_hz), times_s.tolist())
        return True

    def _choose_levels(self, look: _Look) -> None:
        """Noise reads higher as more FFTs go into a row, so automatic levels follow the zoom."""
        if chosen := self._workspace.display.colour_levels_db:
            self.levels_db, self._levels_for = chosen, None
            return
        source, visible = self._workspace.source, self._workspace.visible
        is_settled = all(map(self.tiles.is_complete, self.shown)) or self._workspace.is_playing
        ready = [tile for tile in self.shown if tile.done > 8] or [
            t for t in self.shown if t.version
        ]
        wanted = self.shown[0].key[:2], look[1:], source.segment_at(visible.stop - 1).gain_db
        if ready and self._levels_for not in (
            (wanted, True),
            (wanted, is_settled and bool(ready[0].done)),
        ):
            power = [
                self._reduced(tile, look)[: tile.done // look.rows_per_pixel or None]
                for tile in ready
            ]
            known = np.concatenate(power)
            if np.isfinite(known).any():
                self.levels_db = colour_levels_db(decibels(known))
                self._levels_for = wanted, is_settled and bool(ready[0].done)

    def _colour(self, tile: Tile, look: _Look) -> tuple[object, NDArray[np.uint8]]:
        state = look, self.levels_db, tile.version
        if (kept := self._coloured.get(tile.key)) and kept[0] == state:
            return kept
        return state, to_indices(decibels(self._reduced(tile, look)), *self.levels_db)

    def _reduced(self, tile: Tile, look: _Look) -> Floats:
        power = getattr(tile.rows, look.detector)[:, look.bins.start : look.bins.stop]
        power = shrink(power, look.bins.step, 1)
        # Rows from another tuning would lie under the wrong axis.
        source, row_samples, start = self._workspace.source, tile.key.row_samples, tile.key.start
        for segment in source.segments_within(start, start + TILE_ROWS * row_samples):
            if segment.center_frequency_hz != look.center_hz:
                first = max(0, (segment.start - start) // row_samples)
                power[first : -(-(segment.stop - start) // row_samples)] = np.nan
        return shrink(power, look.rows_per_pixel, 0)

"""A chart on a grid of metres."""

import numpy as np
import pyqtgraph as pg

from bandwatch.analysis.locating.chart import Chart
from bandwatch.gui.theme import colour_table
from bandwatch.gui.widgets.plots import Plot
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.track import Position

_MOST_DOTS, _SHADES, _LEAST_SPAN_M = 2000, 32, 50
_LEAST_RANGE_DB = 10
_DARKEST = 48  # of a colour map's 256, which still shows on a dark ground


class MapPlot(Plot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.box.setAspectLocked(True)
        self.showGrid(x=True, y=True, alpha=0.5)
        for side, title in (("bottom", "East (m)"), ("left", "North (m)")):
            self.name_axis(side, title)
            self.plotItem.getAxis(side).setStyle(maxTickLevel=0)
        self.track, self.rays = self.curve("faint"), self.curve("blue", width=1.5)
        self.dots = self.add(pg.ScatterPlotItem(size=7, pen=None))
        self.area = self.curve("orange", width=1.5)
        self.crossing = self.add(pg.ScatterPlotItem(symbol="x", size=12), "orange")
        self.here = self.add(pg.ScatterPlotItem(symbol="+", size=15), "text")
        self._is_moved = False
        self.box.sigRangeChangedManually.connect(lambda: setattr(self, "_is_moved", True))

    def show_everything(self) -> None:
        self._is_moved = False

    def take(self, chart: Chart, here: Position | None) -> str:
        """Gives the range of its colours, in words."""
        for item in (self.track, self.rays, self.dots, self.area, self.crossing, self.here):
            item.clear()
        if not len(chart.places_deg):
            return ""
        ground, trail, gap = chart.ground, chart.trail, np.full((1, 2), np.nan)
        places_m = ground.metres(trail.places_deg)
        rays_m = np.concatenate([gap, *(np.r_[ground.metres(ray), gap] for ray in chart.rays_deg)])
        self.track.setData(*places_m.T, connect="finite")
        self.rays.setData(*rays_m.T, connect="finite")
        shown_m = [places_m, rays_m]
        if chart.crossing:
            shown_m.append(ground.metres(chart.crossing.outline_deg))
            self.area.setData(*shown_m[-1].T)
            self.crossing.setData(pos=ground.metres(np.array([chart.crossing.position])))
        if here:
            self.here.setData(pos=ground.metres(np.array([here])))
        if not self._is_moved:
            lows_m, highs_m = (
                end(np.concatenate(shown_m), axis=0) for end in (np.nanmin, np.nanmax)
            )
            spare_m = np.maximum(0, _LEAST_SPAN_M - (highs_m - lows_m)) / 2
            across, up = np.transpose([lows_m - spare_m, highs_m + spare_m])
            self.box.setRange(xRange=across, yRange=up, padding=0.05)
        if not trail.strongest:
            return ""
        heard = np.flatnonzero(trail.is_placed & np.isfinite(trail.levels_db))
        order = heard[trail.levels_db[heard].argsort()]
        order = order[:: -(len(order) // _MOST_DOTS + 1)][::-1]  # the strongest stays, on top
        levels_db = trail.levels_db[order]
        colours = colour_table(self.workspace.settings.colour_map)
        brushes = [pg.mkBrush(*colours[i]) for i in np.linspace(_DARKEST, 255, _SHADES, dtype=int)]
        ends_db = min(levels_db[0], levels_db[-1] - _LEAST_RANGE_DB), levels_db[-1]
        shades = np.interp(levels_db, ends_db, (0, _SHADES - 1)).astype(int)
        self.dots.setData(pos=places_m[order], brush=[brushes[shade] for shade in shades])
        return f"Dark is {ends_db[0]:.0f} {trail.unit}, and bright {ends_db[1]:.0f}."

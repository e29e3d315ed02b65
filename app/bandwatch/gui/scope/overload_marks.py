"""The hops of a sweep that overloaded the receiver, shaded on the spectrum."""

import numpy as np
import pyqtgraph as pg

from bandwatch.gui.widgets.basic import throttled
from bandwatch.gui.widgets.plots import Plot, place
from bandwatch.sources.stored_spectra import SpectraSource

_COLUMNS = 4096
_COLOURS = np.array([[0, 0, 0, 0], *[[255, 70, 40, 70]] * 255], np.uint8)


class OverloadMarks:
    def __init__(self, plot: Plot) -> None:
        self._plot, self._workspace = plot, plot.workspace
        self._shade, self.label = plot.image(), pg.TextItem(anchor=(0, 0))
        self.label.setParentItem(plot.box)
        self.hops: list[int] = []
        refresh = throttled(plot, 300, self._refresh)
        for signal in (self._workspace.opened, self._workspace.viewed, self._workspace.restyled):
            signal.connect(refresh)

    def _refresh(self) -> None:
        source = self._workspace.source
        self.hops = []
        if isinstance(source, SpectraSource):
            self.hops = source.overloaded_hops(self._workspace.visible[-source.batch_sweeps :])
            shade = np.zeros((1, _COLUMNS), np.uint8)
            for hop in self.hops:
                first, stop = np.multiply(source.grid.hops[hop], _COLUMNS) // source.grid.bin_count
                shade[0, first : stop + 1] = 255
            self._shade.setImage(shade, autoLevels=False, levels=None, lut=_COLOURS)
            place(self._shade, source.span_hz, (-400, 400))
        self._shade.setVisible(bool(self.hops))
        text = "Shaded hops are overloaded: use less gain." * bool(self.hops)
        self.label.setText(text, self._workspace.theme.orange)

"""Words over the waterfall, for what the picture alone would leave in doubt."""

import pyqtgraph as pg
from PyQt6.QtCore import QPointF

from bandwatch.gui.scope.attention_overlay import OUTLINE
from bandwatch.gui.widgets.basic import timer
from bandwatch.gui.widgets.plots import Plot

_FOLLOW_MS = 250


class Notices:
    def __init__(self, plot: Plot) -> None:
        self._plot = plot
        self.frozen = self._text((0.5, 0), "#000000", "#ffb000")
        self.legend = self._text((0, 1), OUTLINE, "#000000c8")
        self.legend.setText("Red outline: noise attention, where a frame is unlike normal")
        timer(plot, _FOLLOW_MS, self.follow).start()
        self.follow()

    def follow(self) -> None:
        workspace, box = self._plot.workspace, self._plot.box
        source = workspace.source
        is_frozen = source.is_live and not workspace.is_playing
        if is_frozen:
            behind_s = source.duration_s - workspace.now_s
            self.frozen.setText(f"Frozen, {behind_s:,.0f} s behind the radio. Space goes live.")
        self.frozen.setVisible(is_frozen)
        # Where nothing is scored, a lack of outlines must not read as all being normal.
        self.legend.setVisible(workspace.display.shows_attention and bool(workspace.job.model))
        self.frozen.setPos(QPointF(box.width() / 2, 4))
        self.legend.setPos(QPointF(4, box.height() - 4))

    def _text(self, anchor: tuple[float, float], colour: object, ground: str) -> pg.TextItem:
        text = pg.TextItem(color=colour, anchor=anchor, fill=ground)
        text.setParentItem(self._plot.box)
        text.setZValue(20)
        return text

"""The reference trace and the limit line, drawn over the spectrum."""

from contextlib import suppress

import numpy as np
from PyQt6.QtCore import Qt

from bandwatch.arrays import Floats
from bandwatch.errors import BandwatchError
from bandwatch.gui.scope.spectrum_view import SpectrumView
from bandwatch.gui.widgets.thinning import Thinning


class ReferenceLines:
    def __init__(self, view: SpectrumView) -> None:
        self._view, self._workspace = view, view.workspace
        self.reference = view.curve("text", style=Qt.PenStyle.DotLine)
        self.limit = view.curve("orange")
        self._levels_db: list[Floats | None] = []  # of each, at every bin
        self._made_for: object = None
        self._drawn_for: object = None
        view.redrawn.connect(self._draw)
        self._workspace.limited.connect(self._draw)

    def _draw(self) -> None:
        view, workspace = self._view, self._workspace
        shown = workspace.job, workspace.origin_hz, workspace.levels, workspace.display.resolution
        state = shown, workspace.reference, workspace.limit, id(workspace.job.limit)
        if state != self._made_for:
            self._made_for, self._levels_db = state, self._at_every_bin()
        if (drawn_for := (state, [*view.box.viewRange()[0]], view.width())) == self._drawn_for:
            return
        self._drawn_for = drawn_for
        thinning = Thinning(view.offsets_hz(), view.box.viewRange()[0], view.width())
        for curve, levels_db in zip((self.reference, self.limit), self._levels_db, strict=True):
            curve.setVisible(levels_db is not None)
            if levels_db is not None:
                levels_db = workspace.levels.shift(thinning.of(levels_db))
                curve.setData(thinning.offsets_hz, levels_db, connect="finite")

    def _at_every_bin(self) -> list[Floats | None]:
        """One in dBm is not drawn on a source that has no calibration."""
        workspace, reference_db, limit = self._workspace, None, self._workspace.job.limit
        frequencies_hz = workspace.origin_hz + self._view.offsets_hz()
        with suppress(BandwatchError):
            if trace := workspace.reference and workspace.reference.in_own_unit(workspace.levels):
                points = trace.frequencies_hz, trace.levels_db
                reference_db = np.interp(frequencies_hz, *points, np.nan, np.nan)
        with suppress(BandwatchError):
            limit = workspace.limit(workspace.levels) if workspace.limit else limit
        limit_db = limit.levels_in(frequencies_hz) if limit else None
        self._view.least_top_db = -np.inf
        if limit_db is not None:
            self._view.least_top_db = float(limit_db.max(where=limit_db < np.inf, initial=-np.inf))
        return [reference_db, limit_db]

"""The bar above the spectrum: which traces are on, and the marker's buttons."""

from functools import partial

from PyQt6.QtWidgets import QSizePolicy, QWidget

from bandwatch.gui.scope.markers import Markers
from bandwatch.gui.scope.spectrum_view import TRACES, SpectrumView
from bandwatch.gui.theme import tint
from bandwatch.gui.widgets.basic import button, check_box, row, text_label

_TIPS = {
    "live": "The newest rows while playing; the selection or the view while paused.",
    "average": "Mean power since the last reset.",
    "max_hold": "The highest level since the last reset.",
    "min_hold": "The lowest level since the last reset.",
    "normal": "The site's floor as the model learned it: noise and steady signals, without bursts.",
}


class SpectrumBar(QWidget):
    def __init__(self, view: SpectrumView, markers: Markers) -> None:
        super().__init__()
        self._view = view
        self.boxes = {
            name: check_box(TRACES[name][0], name in view.shown, partial(self._switch, name), tip)
            for name, tip in _TIPS.items()
        }
        self.persistence = check_box(
            "Persistence",
            False,
            self._switch_persistence,
            "How often each level is seen: shows a signal that hides under a stronger one.",
        )
        layout = row(
            *self.boxes.values(),
            self.persistence,
            button("Reset", view.reset, "Clear the average and the holds."),
            None,
            text_label("Marker:", tight=True),
            button("Peak", markers.peak, "Put the marker on the highest peak (K)."),
            button("Next", markers.next_peak, "Move the marker to the next lower peak (J)."),
            button("Delta", markers.delta, "Measure from where the marker is now."),
            button("Off", markers.clear, "Remove the marker."),
        )
        layout.setContentsMargins(6, 2, 6, 2)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        view.workspace.restyled.connect(self._colour)
        self._colour()

    def _switch(self, name: str, is_on: bool) -> None:
        self._view.shown = self._view.shown | {name} if is_on else self._view.shown - {name}
        self._view.redraw()

    def _switch_persistence(self, is_on: bool) -> None:
        self._view.shows_persistence = is_on
        self._view.reset()

    def _colour(self) -> None:
        """The boxes are the legend too."""
        for name, box in self.boxes.items():
            tint(box, getattr(self._view.workspace.theme, TRACES[name][1]))

"""The message banner and the status bar."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PyQt6.QtWidgets import QFrame, QProgressBar, QStatusBar

from bandwatch.anomaly.scores import frames_within
from bandwatch.dsp.converter import inspect
from bandwatch.gui import theme
from bandwatch.gui.background.request import Context, Request
from bandwatch.gui.background.tasks import ignore
from bandwatch.gui.widgets.basic import button, row, text_label, timer
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import format_frequency, format_hz, format_rate, format_seconds, format_time

_LONGEST_MESSAGE = 600
_CLIPPING_PROBES, _PROBE_SAMPLES = 16, 1 << 16
_LEAST_CLIPPED_SHARE = 1e-5  # that is shown


class Banner(QFrame):
    """Errors and notices appear here, and never in a box that stops the work."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.label, self.is_error = workspace, text_label(), False
        self._offered: Callable[[], object] = self.hide
        self.offer = button("", lambda: self._offered())
        layout = row(self.label, self.offer, button("Close", self.hide))
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        self.hide()
        workspace.said.connect(self._say)
        workspace.restyled.connect(self._colour)

    def suggest(self, message: str, act: str, then: Callable[[], object]) -> None:
        self._say(message, is_error=False)
        self._offered = then
        self.offer.setText(act)
        self.offer.setMinimumWidth(self.offer.sizeHint().width())
        self.offer.show()

    def _say(self, message: str, is_error: bool) -> None:
        self.offer.hide()
        self.label.setText(message[:_LONGEST_MESSAGE])
        self.is_error = is_error
        self._colour()
        self.setVisible(bool(message))

    def _colour(self) -> None:
        colours = self._workspace.theme
        theme.tint(self.label, colours.orange if self.is_error else colours.blue)


@dataclass(frozen=True)
class _ProbeClipping(Request[float, None]):
    """The clipped share, from probes spread over what is on show. A scan counts every sample."""

    source: Source
    samples: range

    def run(self, context: Context[None]) -> float:
        source = samples_of(self.source)
        starts = self.samples[:: max(_PROBE_SAMPLES, len(self.samples) // _CLIPPING_PROBES)]
        spans = (s for start in starts for s in source.spans(max(0, start), start + _PROBE_SAMPLES))
        shares = [inspect(source.read_block(a, b - a)).clipped_share for a, b in spans]
        return float(np.mean(shares or [0]))


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.activity, self.facts, self.clipping = (text_label(tight=True) for _ in range(3))
        self.coverage = text_label(tight=True)
        self._pointer, self._bar = text_label(faint=True, wrap=False), QProgressBar()
        self._bar.setFixedSize(160, 14)
        self._bar.setTextVisible(False)
        self.cancel = button("Cancel", self._cancel)
        self.cancel.setFixedHeight(20)
        for widget in (self.activity, self._bar, self.cancel):
            self.addWidget(widget)
        self.addWidget(self._pointer, 1)
        self.addPermanentWidget(self.facts)
        self.addPermanentWidget(self.coverage)
        self.addPermanentWidget(self.clipping)
        self.setMinimumHeight(26)
        self.setContentsMargins(4, 0, 6, 0)
        self._probed: object = None
        workspace.tasks.changed.connect(self._follow_tasks)
        timer(self, 400, self._follow_source).start()
        workspace.opened.connect(self._follow_source)
        workspace.opened.connect(self._pointer.clear)
        self._follow_tasks()

    def point(self, offset_hz: float, seconds: float) -> None:
        source = self._workspace.source
        bin_hz = self._workspace.spectra.bin_hz
        time = source.time_at(round(seconds * source.sample_rate_hz))
        when = format_time(time.astimezone(self._workspace.zone)) if time else f"{seconds:.4f} s"
        self._pointer.setText(
            f"{format_frequency(self._workspace.origin_hz + offset_hz, bin_hz)}, {when}"
        )

    def _cancel(self) -> None:
        if task := self._workspace.tasks.shown:
            self._workspace.tasks.cancel_task(task)

    def _follow_tasks(self) -> None:
        task = self._workspace.tasks.shown
        for widget in (self.activity, self._bar, self.cancel):
            widget.setVisible(task is not None)
        if task:
            self.activity.setText(task.title[:50])
            self._bar.setValue(round(100 * task.share))

    def _follow_source(self) -> None:
        workspace = self._workspace
        source, visible = workspace.source, workspace.visible
        rbw = f"RBW {format_hz(workspace.spectra.rbw_hz, digits=3)}"
        coverage = workspace.job.coverage
        facts = [format_rate(source.sample_rate_hz), rbw] if source.has_samples else [rbw]
        if source.archive and not math.isclose(source.archive.rbw_hz, workspace.spectra.rbw_hz):
            facts.append(f"in the history {format_hz(source.archive.rbw_hz, digits=3)}")
        if isinstance(source, SpectraSource):
            facts.append(f"sweep {format_seconds(1 / source.sample_rate_hz)}")
        self.facts.setToolTip(source.sweep_note if isinstance(source, SpectraSource) else "")
        self.facts.setText("  ·  ".join([*facts, ""]))
        self.coverage.setText(coverage.summary + "  ·  " * source.has_samples)
        self.coverage.setToolTip(coverage.reasons)
        colours = workspace.theme
        theme.tint(self.coverage, colours.orange if coverage.missed_s else colours.text)
        for label in (self.facts, self.coverage):
            label.setVisible(not workspace.is_blank)
        self.clipping.setVisible(source.has_samples and not workspace.is_blank)
        frames = frames_within(workspace.job.scores.frames, visible)
        if len(frames):
            self._show_clipping(float(frames["clipped_share"].mean()))
        elif not (
            workspace.is_blank
            or (source, visible) == self._probed
            or workspace.tasks.is_busy("clipping")
        ):
            self._probed = source, visible
            request = _ProbeClipping(source, visible)
            workspace.tasks.start(request, self._show_clipping, on_error=ignore, key="clipping")

    def _show_clipping(self, share: float) -> None:
        is_clipping, colours = share > _LEAST_CLIPPED_SHARE, self._workspace.theme
        self.clipping.setText(f"clipping {100 * share:.2g}%" if is_clipping else "no clipping")
        theme.tint(self.clipping, colours.orange if is_clipping else colours.text)

"""The message banner and the status bar."""

import numpy as np
from PyQt6.QtWidgets import QFrame, QProgressBar, QStatusBar

from bandwatch.anomaly.scores import frames_within
from bandwatch.dsp.converter import inspect
from bandwatch.gui import theme
from bandwatch.gui.background.tasks import Job, Lane
from bandwatch.gui.background.worker import Channel
from bandwatch.gui.widgets.basic import button, row, text_label, timer
from bandwatch.gui.workspace import Workspace
from bandwatch.sources.source import Source
from bandwatch.units import format_frequency, format_hz, format_rate, format_utc

_LONGEST_MESSAGE = 600
_CLIPPING_PROBES, _PROBE_SAMPLES = 16, 1 << 16


class Banner(QFrame):
    """Errors and notices appear here, and never in a box that stops the work."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.label, self.is_error = workspace, text_label(), False
        layout = row(self.label, button("Close", self.hide))
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        self.hide()
        workspace.said.connect(self._say)
        workspace.restyled.connect(self._colour)

    def _say(self, message: str, is_error: bool) -> None:
        self.label.setText(message[:_LONGEST_MESSAGE])
        self.is_error = is_error
        self._colour()
        self.setVisible(bool(message))

    def _colour(self) -> None:
        colours = self._workspace.theme
        theme.tint(self.label, colours.orange if self.is_error else colours.blue)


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
        workspace.jobs.changed.connect(self._follow_jobs)
        timer(self, 400, self._follow_source).start()
        workspace.opened.connect(self._follow_source)
        self._follow_jobs()

    def point(self, offset_hz: float, seconds: float) -> None:
        source = self._workspace.source
        bin_hz = source.sample_rate_hz / self._workspace.display.resolution.fft_size
        time = source.time_at(round(seconds * source.sample_rate_hz))
        when = format_utc(time) if time else f"{seconds:.4f} s"
        self._pointer.setText(
            f"{format_frequency(self._workspace.origin_hz + offset_hz, bin_hz)}, {when}"
        )

    def _cancel(self) -> None:
        if job := self._workspace.jobs.shown:
            self._workspace.jobs.cancel_job(job)

    def _follow_jobs(self) -> None:
        job = self._workspace.jobs.shown
        for widget in (self.activity, self._bar, self.cancel):
            widget.setVisible(job is not None)
        if job:
            self.activity.setText(job.title[:50])
            self._bar.setValue(round(100 * job.share))

    def _follow_source(self) -> None:
        workspace = self._workspace
        source, visible = workspace.source, workspace.visible
        rbw_hz = workspace.display.resolution.rbw_hz(source.sample_rate_hz)
        coverage = workspace.document.coverage
        facts = format_rate(source.sample_rate_hz), f"RBW {format_hz(rbw_hz, digits=3)}"
        self.facts.setText("  ·  ".join([*facts, ""]))
        self.coverage.setText(f"{coverage.summary}  ·  ")
        self.coverage.setToolTip(coverage.reasons)
        colours = workspace.theme
        theme.tint(self.coverage, colours.orange if coverage.missed_s else colours.text)
        for label in (self.facts, self.coverage, self.clipping):
            label.setVisible(not workspace.document.is_blank)
        frames = frames_within(workspace.document.readings.frames, visible)
        if len(frames):
            self._show_clipping(float(frames["clipped_share"].mean()))
        elif (source, visible) != self._probed and not workspace.jobs.is_busy("clipping"):
            self._probed = source, visible
            job = Job(
                _clipped_share,
                (source, visible),
                self._show_clipping,
                on_error=lambda _: None,
                key="clipping",
            )
            workspace.jobs.start(Lane.THREAD, job)

    def _show_clipping(self, share: float) -> None:
        is_clipping, colours = share > 1e-5, self._workspace.theme
        self.clipping.setText(f"clipping {100 * share:.2g}%" if is_clipping else "no clipping")
        theme.tint(self.clipping, colours.orange if is_clipping else colours.text)


def _clipped_share(channel: Channel, source: Source, samples: range) -> float:
    """From probes spread over what is on show; a scan then counts every sample."""
    starts = samples[:: max(_PROBE_SAMPLES, len(samples) // _CLIPPING_PROBES)]
    spans = (
        span for start in starts for span in source.spans(max(0, start), start + _PROBE_SAMPLES)
    )
    return float(
        np.mean([inspect(source.read_block(a, b - a)).clipped_share for a, b in spans] or [0])
    )

"""Saving a radio's samples from the window: as they come, or the last few seconds of them."""

from collections.abc import Callable

from PyQt6.QtCore import QObject, pyqtSignal

from bandwatch.anomaly.features.frames import frame_start
from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.errors import RadioError
from bandwatch.gui.background.request import describe
from bandwatch.gui.background.requests import ExportSamples
from bandwatch.gui.workspace import Workspace
from bandwatch.radio.history import History
from bandwatch.radio.recorder import Recorder
from bandwatch.units import format_seconds

SAVED_S = 10  # a radio's "last seconds"
_SAVED_SHARE = 7 / 8  # of the history at most, as its oldest is overwritten meanwhile


class RecordingController(QObject):
    changed = pyqtSignal()
    _finished = pyqtSignal(object)  # a recorder, from its own thread

    def __init__(self, workspace: Workspace, is_radio_running: Callable[[], bool]) -> None:
        super().__init__(workspace)
        self._workspace, self._is_radio_running = workspace, is_radio_running
        self.history: History | None = None  # the latest radio's, which outlasts its receiver
        self.recorder: Recorder | None = None
        self._finished.connect(self._tell)

    @property
    def progress(self) -> str:
        """Empty unless it is recording."""
        if not (self.recorder and self.history):
            return ""
        size_mb = self.recorder.sample_count * self.history.datatype.sample_bytes / 1e6
        minutes, seconds = divmod(int(self.recorder.recorded_s), 60)
        return f"Recording: {minutes} min {seconds:02} s, {size_mb:,.1f} MB."

    def switch(self, is_on: bool) -> None:
        try:
            if self.recorder:
                self.recorder.stop()
            self.recorder = None
            if is_on:
                history = self._samples(must_run=True)
                start = history.sample_count
                start = start if history.is_lost else _aligned(history, start)
                path = self._workspace.settings.new_path("recording")
                recorder = self.recorder = Recorder(history, path, start)
                recorder.finished.add_done_callback(lambda _: self._finished.emit(recorder))
        finally:
            self.changed.emit()

    def save_last_seconds(self) -> None:
        """They can be saved after the radio has stopped too, for as long as it is on show."""
        history, workspace = self._samples(must_run=False), self._workspace
        count = round(min(SAVED_S * history.sample_rate_hz, _SAVED_SHARE * history.capacity))
        samples = range(
            _aligned(history, max(0, history.sample_count - count)), history.sample_count
        )
        request = ExportSamples(history, samples, workspace.settings.new_path("clip"))
        workspace.tasks.start(request, lambda path: workspace.say(f"Saved {path}"), title="Saving")

    def _samples(self, *, must_run: bool) -> History:
        if self.history is None and self._is_radio_running():
            raise RadioError("Sweeps are saved already. To record samples, double-click a signal.")
        if self.history is None or (must_run and not self._is_radio_running()):
            raise RadioError("Start a radio first, in the Radio panel.")
        return self.history

    def _tell(self, recorder: Recorder) -> None:
        if recorder is self.recorder:
            self.switch(False)
        if error := recorder.finished.exception():
            self._workspace.fail(f"The recording has stopped. {describe(error)}")
        elif recorder.sample_count:
            held = f"{format_seconds(recorder.recorded_s)} of {format_seconds(recorder.elapsed_s)}"
            self._workspace.say(f"Saved {recorder.writers[0].meta_path} ({held})")
        else:
            self._workspace.fail("Nothing was recorded, as the radio sent no samples.")


def _aligned(history: History, sample: int) -> int:
    geometry = Geometry.for_rate(history.sample_rate_hz, history.is_complex)
    return frame_start(history, sample, geometry)

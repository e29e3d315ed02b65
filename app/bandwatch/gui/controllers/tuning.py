"""Moving the radio from the plots: parking a sweep on a signal, and stepping a fixed tuning."""

from bandwatch.dsp.bands import Band, width
from bandwatch.errors import RadioError
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.workspace import Workspace
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.sweeper import parked_hz

_STEP_SHARE = 1 / 4  # of the rate


class Tuner:
    def __init__(self, workspace: Workspace, radio: RadioController) -> None:
        self._workspace, self._radio = workspace, radio

    @property
    def is_live(self) -> bool:
        """Whether what is on show is a running radio."""
        return self._radio.job is self._workspace.job

    def go_to(self, band_hz: Band) -> None:
        """A little off centre, to keep it clear of the DC offset."""
        if not self.is_live:
            raise RadioError("Start a radio or a sweep first, in the Radio panel.")
        source = self._workspace.source
        if source.has_samples:
            self._tune(parked_hz(sum(band_hz) / 2, width(band_hz), source.sample_rate_hz))
        else:
            self._radio.park(band_hz)

    def go_to_offset(self, offset_hz: float | None) -> None:
        if offset_hz is None:
            raise RadioError("Put the marker on a signal first: click the spectrum, or press K.")
        frequency_hz = self._workspace.origin_hz + offset_hz
        self.go_to((frequency_hz, frequency_hz))

    def point_at(self, band_hz: Band) -> None:
        """A double click, which means nothing on a recording."""
        if self.is_live:
            self.go_to(band_hz)
        elif not self._workspace.source.has_samples:
            self._workspace.say("A log has no samples. Sweep with a radio to park on a signal.")

    def step(self, steps: int) -> None:
        if not (self.is_live and self._workspace.source.has_samples):
            raise RadioError("Start a radio at a fixed tuning first, in the Radio panel.")
        self.move(steps * _STEP_SHARE * self._workspace.source.sample_rate_hz)

    def move(self, by_hz: float) -> None:
        receiver = self._radio.receiver
        if self.is_live and self._workspace.source.has_samples and receiver:
            self._tune(round((receiver.settings.frequency_hz or 0) + by_hz, -3))

    def _tune(self, frequency_hz: float) -> None:
        self._radio.apply(RadioSettings(frequency_hz))
        self._workspace.select(None)
        self._radio.retuned.emit()

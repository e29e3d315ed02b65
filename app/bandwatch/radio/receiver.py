"""A radio at one tuning, and the history of its samples."""

from bandwatch.radio.driver_process import DriverProcess
from bandwatch.radio.history import History
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.supervisor import ANSWER_S, Supervisor
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause


class Receiver(Supervisor[History]):
    """A radio at a fixed tuning."""

    def _create(
        self, process: DriverProcess, name: str, rate_hz: float, datatype: Datatype
    ) -> History:
        return History.create(name, rate_hz, datatype, self._history_bytes)

    def _begin(self, process: DriverProcess, settings: RadioSettings, gap: Cause) -> None:
        process.call("stream_to", self.history, settings, timeout_s=ANSWER_S)

"""An NMEA receiver on a serial port."""

import math
import queue
import threading
import time
from collections.abc import Callable

import serial
from serial.tools import list_ports

from bandwatch.errors import RadioError
from bandwatch.recordings.positions.nmea import Sentence, parse_sentence
from bandwatch.sources.track import GPS_HOLDS_S, Fix, Position

USUAL_BAUD, BAUDS = 9600, (4800, 9600, 19200, 38400, 57600, 115200)

_READ_S, _RETRY_S = 0.2, 1.0
_LEAST_STEP_S = 0.8  # so that a receiver of ten fixes a second gives one
_LONGEST_LINE = 1024


def serial_ports() -> list[str]:
    """None is opened, since it may be a modem's or a rig's."""
    return sorted(port.device for port in list_ports.comports())


class Gps:
    """Fixes get the computer's time, as samples do. An unplugged receiver is waited for."""

    def __init__(self, port: str, baud: int, on_fix: Callable[[Fix], None]) -> None:
        self.port, self.status = port, "Waiting for the GPS receiver."
        self.notices: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._on_fix, self._fix = on_fix, Fix(-math.inf)
        self._denied: float | None = None  # the time of day of a sentence that had no fix
        try:
            self._serial = serial.Serial(port, baud, timeout=_READ_S, exclusive=True)
        except (OSError, ValueError, OverflowError) as error:
            raise RadioError(
                f"Cannot read a GPS receiver on {port} ({error.args[-1]}). Check the port, that no "
                "other program such as gpsd has it, and that you may use it."
            ) from error
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="GPS", daemon=True)
        self._thread.start()

    @property
    def position(self) -> Position | None:
        return self._fix.position

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._lose()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                with self._serial:
                    self._read()
            except OSError:
                self._lose()
                self._tell("The GPS receiver is unplugged, so there is no position.")
                self._stop.wait(_RETRY_S)

    def _read(self) -> None:
        line, heard_s = b"", time.monotonic()
        while not self._stop.is_set():
            line += self._serial.read_until(size=_LONGEST_LINE)
            if line.endswith(b"\n") or len(line) >= _LONGEST_LINE:
                sentence, line = parse_sentence(line), b""
                if sentence:
                    heard_s = time.monotonic()
                    self._take(sentence)
            if time.monotonic() - heard_s > GPS_HOLDS_S:
                self._lose()
                self._tell(f"No NMEA comes from {self.port}. Check the port and the baud rate.")

    def _take(self, sentence: Sentence) -> None:
        if sentence.position is None:
            self._denied = sentence.time_of_day_s
            self._lose()
            self._tell("The GPS receiver has no fix, so there is no position.")
        elif sentence.time_of_day_s != self._denied:
            if self.position is None or abs(time.time() - self._fix.time_s) >= _LEAST_STEP_S:
                self._publish(Fix(time.time(), *sentence.position))
            self._tell("The GPS receiver has a fix.")

    def _lose(self) -> None:
        if self.position:
            self._publish(Fix(time.time()))

    def _publish(self, fix: Fix) -> None:
        self._fix = fix
        self._on_fix(fix)

    def _tell(self, status: str) -> None:
        if status != self.status:
            self.status = status
            self.notices.put(status)

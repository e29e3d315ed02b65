"""The thread that owns a radio and fills its history."""

import logging
import queue
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bandwatch.errors import BandwatchError, RadioError
from bandwatch.radio import soapy
from bandwatch.radio.device import Abilities, Device, Read, Settings
from bandwatch.radio.history import DEFAULT_BYTES, History
from bandwatch.recordings.source import Segment

LOST_AFTER_S = 2.0
_READ_TIMEOUT_S = 0.1
_RETRY_S = 0.5
_SETTLE_S = 0.03
_QUEUED_MTUS = 64  # more than any driver holds


class Receiver:
    """A driver can hang, so nothing here waits for the thread without a limit."""

    history: History
    abilities: Abilities

    def __init__(
        self,
        arguments: str,
        settings: Settings,
        history_bytes: int = DEFAULT_BYTES,
        after: "Receiver | None" = None,
    ) -> None:
        """`after` is a receiver that has to let go of the radio first."""
        self.arguments, self.settings = arguments, settings  # as read back, once it is running
        self.started: Future[None] = Future()  # done once there are samples, or an error
        self.wanted, self._history_bytes = settings, history_bytes
        self._changes: queue.SimpleQueue[tuple[Settings, Future[Settings]]] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._heard_at = time.monotonic()
        self._thread = threading.Thread(
            target=self._run, args=([after] if after else [],), name="receiver", daemon=True
        )
        self._thread.start()

    @property
    def is_lost(self) -> bool:
        """There is no code for "unplugged". The one sign that every driver gives is silence."""
        return self.started.done() and time.monotonic() - self._heard_at > LOST_AFTER_S

    def wait_until_started(
        self, timeout_s: float = 60, stop: threading.Event | None = None
    ) -> None:
        deadline = time.monotonic() + timeout_s
        while (
            not self.started.done() and time.monotonic() < deadline and not (stop and stop.is_set())
        ):
            time.sleep(0.01)
        if not self.started.done():
            self._stopping.set()
            raise RadioError(f"{self.arguments} did not answer. Unplug it and plug it in again.")
        self.started.result()
        self.history.refresh()

    def change(self, settings: Settings) -> Future[Settings]:
        """Anything but the sample rate, which takes a new receiver."""
        answer: Future[Settings] = Future()
        self._changes.put((settings, answer))
        return answer

    def stop(self, wait_s: float = 1.0) -> bool:
        """Whether the driver let go in that time."""
        self._stopping.set()
        self._thread.join(wait_s)
        return not self._thread.is_alive()

    def _run(self, earlier: list["Receiver"]) -> None:
        if earlier:
            earlier.pop().stop(wait_s=3)  # and let go of its history too
        while not self._stopping.is_set():
            try:
                device = Device(self.arguments)
                try:
                    self._open(device)
                    self._stream(device)
                finally:
                    device.close()
            except (BandwatchError, OSError) as error:
                if not self.started.done():
                    self.started.set_exception(error)
                    return
                logging.getLogger(__name__).info("Radio lost: %s", error)
                # Opening again must not hide the loss from those who only look now and then.
                self._stopping.wait(
                    max(_RETRY_S, self._heard_at + LOST_AFTER_S + _RETRY_S - time.monotonic())
                )

    def _open(self, device: Device) -> None:
        self.abilities = device.abilities()
        settings = device.apply(self.wanted, self.abilities)
        datatype, rate_hz = device.start(), settings.sample_rate_hz or 0
        if not self.started.done():
            name = self.abilities.hardware or "Radio"
            self.history = History.create(name, rate_hz, datatype, self._history_bytes)
        elif (rate_hz, datatype) != (self.history.sample_rate_hz, self.history.datatype):
            raise RadioError("it came back with another rate or format")
        self._keep(self.wanted, settings)

    def _keep(self, wanted: Settings, settings: Settings) -> None:
        """A radio that comes back has forgotten even the values that were never asked for."""
        self.settings = settings
        self.wanted = replace(
            settings,
            frequency_hz=wanted.frequency_hz or settings.frequency_hz,
            sample_rate_hz=self.wanted.sample_rate_hz or settings.sample_rate_hz,
            bandwidth_hz=wanted.bandwidth_hz,
        )

    def _stream(self, device: Device) -> None:
        history, rate_hz = self.history, self.history.sample_rate_hz
        has_gap, expected_ns, waiting_since = True, None, time.monotonic()
        while not self._stopping.is_set():
            if not self._changes.empty():
                self._change(device)
                has_gap, expected_ns = True, None
            read = device.read(history.room(), _READ_TIMEOUT_S)
            if read.result <= 0:
                has_gap |= read.result not in (0, soapy.TIMEOUT)
                self._bear_silence(read, waiting_since)
                continue
            lost = 0
            if read.time_ns is not None and expected_ns is not None:
                late_s = (read.time_ns - expected_ns) / 1e9
                has_gap |= abs(late_s) > max(2 / rate_hz, 1e-6)
                lost = max(0, round(late_s * rate_hz))
            history.commit(read.result, self._segment(read.result, lost) if has_gap else None)
            expected_ns = (
                None if read.time_ns is None else read.time_ns + round(read.result / rate_hz * 1e9)
            )
            has_gap, waiting_since = read.ends_abruptly, time.monotonic()
            self._heard_at = waiting_since
            if not self.started.done():
                self.started.set_result(None)

    def _bear_silence(self, read: Read, since: float) -> None:
        if read.result == soapy.NOT_SUPPORTED:
            raise RadioError("The radio's driver cannot stream. Choose another radio.")
        if time.monotonic() - since > LOST_AFTER_S:
            raise RadioError("The radio sends no samples. Unplug it and plug it in again.")
        if read.result != soapy.OVERFLOW:
            time.sleep(0.002)  # some drivers answer at once, for ever

    def _segment(self, count: int, lost: int) -> Segment:
        history = self.history
        history.refresh()
        ended = history.time_at(history.sample_count)
        began = datetime.now(UTC) - timedelta(seconds=count / history.sample_rate_hz)
        if ended:
            began = (
                ended + timedelta(seconds=lost / history.sample_rate_hz)
                if lost
                else max(began, ended)
            )
        return Segment(0, 0, self.settings.frequency_hz, began, self.settings.gain_db, lost)

    def _change(self, device: Device) -> None:
        wanted, answer = self._changes.get()
        try:
            self._keep(wanted, device.apply(wanted, self.abilities))
        except RadioError as error:
            answer.set_exception(error)
            self.settings = device.apply(self.wanted, self.abilities)  # part of it may have taken
        else:
            answer.set_result(self.settings)
        self._discard_stale(device)

    def _discard_stale(self, device: Device) -> None:
        """No flag marks the first sample after a change, and drivers keep a queue of older ones."""
        rate_hz, room = self.history.sample_rate_hz, self.history.room()
        queued = _QUEUED_MTUS * max(device.mtu, 1 << 16)
        while queued > 0:
            began = time.monotonic()
            count = device.read(room, 0).result
            had_to_wait = time.monotonic() - began > max(0.01, count / rate_hz / 2)
            if count != soapy.OVERFLOW and (count <= 0 or had_to_wait):
                break
            queued -= max(count, device.mtu, 1)
        # One more block was being filled, and the tuner takes a moment to settle.
        unsettled, since = device.mtu + _SETTLE_S * rate_hz, time.monotonic()
        while unsettled > 0 and not self._stopping.is_set():
            read = device.read(room, _READ_TIMEOUT_S)
            if read.result > 0:
                unsettled, since = unsettled - read.result, time.monotonic()
                self._heard_at = since
            else:
                self._bear_silence(read, since)

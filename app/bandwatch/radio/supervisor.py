"""A thread that keeps a radio's driver process running, and filling its history."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from bandwatch.errors import RadioError
from bandwatch.parallel import drain
from bandwatch.radio.arguments import parse_arguments
from bandwatch.radio.clock import steady_s
from bandwatch.radio.discovery import why_not_opened
from bandwatch.radio.driver_process import DriverFaultError, DriverProcess
from bandwatch.radio.history import DEFAULT_BYTES, LOST_AFTER_S, Live
from bandwatch.radio.settings import Abilities, RadioSettings
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause
from bandwatch.units import format_seconds

ANSWER_S = 5.0  # for a running driver to carry out a request

_POLL_S, _LOOK_S = 0.01, 0.05  # while it starts; and once it runs, perhaps on a battery
_RETRY_S = _PAUSE_S = 0.5
_FIRST_START_S = 60.0  # a USRP loads its firmware first
_FIRST_SAMPLES_S = LOST_AFTER_S + 1  # settling and timing come before them

Earlier = Callable[[str], Sequence[RadioSettings]]  # by the radio's identity, best first


class Supervisor[Held: Live](ABC):
    """Whatever goes wrong once it has started, it starts the driver again until it is stopped."""

    is_sweeping: ClassVar[bool] = False
    history: Held
    abilities: Abilities
    settings: RadioSettings  # as the radio has them
    chosen: RadioSettings  # what to send to get those again

    def __init__(
        self,
        arguments: str,
        asked: RadioSettings,
        earlier: Earlier = lambda identity: (),
        history_bytes: int = DEFAULT_BYTES,
        after: Supervisor[Any] | None = None,
    ) -> None:
        """`earlier` gives settings for what is not asked. `after` has to let go of the radio."""
        self.arguments, self._asked, self._earlier = arguments, asked, earlier
        self.started: Future[None] = Future()  # done once there are samples, or an error
        self.fault = ""  # why the radio is lost, while it is
        self._history_bytes, self._after, self._open_s = history_bytes, after, _FIRST_START_S
        self._orders: queue.SimpleQueue[Callable[[DriverProcess | None], None]] = (
            queue.SimpleQueue()
        )
        self._is_lent, self._ordered = False, threading.Event()
        self._news: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="receiver", daemon=True)
        self._thread.start()

    def wait_until_started(self, stop: threading.Event | None = None) -> None:
        while not self.started.done():
            if stop and stop.is_set():
                raise RadioError("Stopped before the radio had started.")
            time.sleep(_POLL_S)
        self.started.result()

    def news(self) -> list[str]:
        """Each loss and return, once."""
        return drain(self._news)

    def change(self, asked: RadioSettings) -> Future[None]:
        """Anything but the sample rate, which takes a new receiver."""
        return self._order(partial(self._change, asked))

    def lend(self) -> Future[None]:
        """Let go of the radio, until `take_back`. The time between is not observed."""
        self._is_lent = True
        return self._order(lambda process: None)

    def take_back(self) -> None:
        self._is_lent = False

    def describe(self) -> str:
        return f"{self.history.name} at {self.settings}"

    def stop(self, wait_s: float = 3.0) -> None:
        self._stopping.set()
        self._thread.join(wait_s)

    def _run(self) -> None:
        if self._after:
            self._after.stop()
            self._after = None  # and its history with it
        try:
            self._capture(self._start)
        except Exception as error:
            if not self.started.done():
                self.started.set_exception(error)
                return
        try:
            while not self._stopping.is_set():
                self._capture_again()
        finally:
            self.history.close()

    def _order[Answer](self, work: Callable[[DriverProcess | None], Answer]) -> Future[Answer]:
        """Have it done between two reads; or with no process, while there is none."""
        answer: Future[Answer] = Future()

        def carry_out(process: DriverProcess | None) -> None:
            try:
                answer.set_result(work(process))
            except RadioError as error:
                answer.set_exception(error)
                if isinstance(error, DriverFaultError):
                    raise

        self._orders.put(carry_out)
        self._ordered.set()
        return answer

    def _capture_again(self) -> None:
        while not self._orders.empty():
            self._orders.get()(None)
        if self._is_lent:
            self._stopping.wait(_POLL_S)
            return
        try:
            self._capture(self._resume)
        except RadioError, OSError:
            self._stopping.wait(_RETRY_S)

    def _capture(self, begin: Callable[[DriverProcess], None]) -> None:
        with DriverProcess(self._stopping) as process:
            begin(process)
            try:
                self._supervise(process)
            except RadioError as error:
                if not self._stopping.is_set():
                    self.fault, self.history.is_lost, self.history.is_lent = str(error), True, False
                    cause = self.fault.rstrip(".")
                    self._news.put(f"Radio lost. {cause}. Capture resumes as soon as it can.")

    def _supervise(self, process: DriverProcess) -> None:
        """There is no code for "unplugged". The one sign that every driver gives is silence."""
        looked_s = awake_s = steady_s()
        while not self._stopping.is_set():
            self._ordered.wait(_LOOK_S)
            self._ordered.clear()
            process.check(0)
            has_order = not self._orders.empty()
            if self._is_lent:
                self.history.is_lent = self.history.is_lost = True
                return
            if has_order:
                self._orders.get()(process)
                self._ordered.set()  # as there may be more
            looked_s, before_s = steady_s(), looked_s
            if looked_s - before_s > _PAUSE_S:  # silence while the computer slept is no fault
                awake_s = looked_s
            if looked_s - max(self.history.alive_s, awake_s) > LOST_AFTER_S:
                raise RadioError(self._silence())

    def _start(self, process: DriverProcess) -> None:
        typed, began_s = parse_arguments(self.arguments), time.monotonic()
        process.call("installed_drivers", timeout_s=self._open_s)  # SoapySDR itself may be missing
        try:
            self.abilities = process.call("open", self.arguments, timeout_s=self._open_s)
        except DriverFaultError:
            raise
        except RadioError as error:
            raise RadioError(why_not_opened(self.arguments, str(error))) from error
        # Other programs take the driver's settings among its arguments, so people put them there.
        keys = {*self.abilities.options, self.abilities.bias_tee_key}
        options = {key: typed[key] for key in typed if key in keys} | self._asked.options
        earlier = self._earlier(self.abilities.identity)
        chosen = self._choose(replace(self._asked, options=options), earlier)
        settings, datatype = process.call("start", chosen, self.is_sweeping, timeout_s=self._open_s)
        self._open_s = max(ANSWER_S, 3 * (time.monotonic() - began_s))
        self._form = settings.sample_rate_hz, datatype
        self.chosen, self.settings = chosen, settings
        self.history = self._create(process, self.abilities.hardware or "Radio", *self._form)
        self._stream(process, chosen, settings)
        self.started.set_result(None)

    def _resume(self, process: DriverProcess) -> None:
        """By its identity, so that another radio of its kind is not taken for it."""
        try:
            process.call("open", self._reopening_arguments(), timeout_s=self._open_s)
            settings, datatype = process.call(
                "start", self.chosen, self.is_sweeping, timeout_s=self._open_s
            )
        except DriverFaultError:  # after a power cut it may need longer than it did at first
            self._open_s = min(1.5 * self._open_s, _FIRST_START_S)
            raise
        history = self.history
        if (settings.sample_rate_hz, datatype) != self._form:
            raise RadioError("It came back with another rate or format.")
        self._stream(process, self.chosen, settings)
        outage_s = history.segments[-1].lost_before / history.sample_rate_hz
        if self.fault:
            self._news.put(f"Radio is back, after {format_seconds(outage_s)}.")
        self.fault = ""

    def _reopening_arguments(self) -> str:
        pairs = parse_arguments(self.arguments) | parse_arguments(self.abilities.identity)
        return ",".join(f"{key}={value}" for key, value in pairs.items())

    def _stream(
        self, process: DriverProcess, chosen: RadioSettings, settings: RadioSettings
    ) -> None:
        """Return once the first samples are in."""
        history, written = self.history, self.history.written
        self._begin(process, settings, Cause.OUTAGE if self.fault else Cause.ELSEWHERE)
        deadline_s = time.monotonic() + _FIRST_SAMPLES_S + 3 / history.sample_rate_hz
        while history.written == written:
            process.check(_POLL_S)
            if time.monotonic() > deadline_s or self._stopping.is_set():
                raise RadioError(self._silence())
        history.refresh()
        history.is_lost = False
        self._keep(chosen, settings)

    def _change(self, asked: RadioSettings, process: DriverProcess | None) -> None:
        """With no process, the change waits for the radio's return."""
        chosen = self._choose_change(asked)
        if process is None:
            self.chosen = chosen
            self.settings = replace(chosen, bandwidth_hz=chosen.bandwidth_hz or None)
            return
        try:
            self._keep(chosen, process.call("change", chosen, timeout_s=ANSWER_S))
        except RadioError as error:
            if not isinstance(error, DriverFaultError):  # part of it may have taken
                process.call("change", self.chosen, timeout_s=ANSWER_S)
            raise

    def _keep(self, chosen: RadioSettings, settings: RadioSettings) -> None:
        """Stage by stage, so that one can be changed and the others stay."""
        self.settings = settings
        self.chosen = (
            replace(chosen, gain_db=None, gains_db=settings.gains_db)
            if settings.gains_db and not (settings.agc and chosen.gains_db)
            else chosen
        )

    def _silence(self) -> str:
        if self.history.has_dead_samples:
            return "The radio sends only zeros, NaN or one buffer over and over. Plug it in again."
        return "The radio sends no samples. Check its cable."

    def _choose(self, asked: RadioSettings, earlier: Sequence[RadioSettings]) -> RadioSettings:
        return self.abilities.choose(asked, earlier)

    def _choose_change(self, asked: RadioSettings) -> RadioSettings:
        return self.abilities.choose(asked, [self.chosen])

    @abstractmethod
    def _create(
        self, process: DriverProcess, name: str, rate_hz: float, datatype: Datatype
    ) -> Held:
        """An empty history, for the radio as it has been started."""

    @abstractmethod
    def _begin(self, process: DriverProcess, settings: RadioSettings, gap: Cause) -> None:
        """Have the process fill the history. `gap` is why there was nothing before."""

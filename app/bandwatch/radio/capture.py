"""The driver's own process: it does as its parent asks, and in between reads the radio."""

import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

from bandwatch.dsp.block import Block
from bandwatch.dsp.hop import ReceiverShape
from bandwatch.errors import BandwatchError, RadioError
from bandwatch.radio import soapy
from bandwatch.radio.device import Device
from bandwatch.radio.history import History
from bandwatch.radio.hopping import SweepStream, Trial, Tuner, try_out
from bandwatch.radio.hops import SweepPlan
from bandwatch.radio.settings import Abilities, RadioSettings
from bandwatch.radio.streaming import SampleStream
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause

CLOSING_S = 1.0  # for the driver to let go, before the process ends without it


class Capture:
    """Its public methods are the requests that the parent can make."""

    def __init__(self) -> None:
        self._device: Device | None = None
        self._tuner: Tuner | None = None
        self.stream: SampleStream | SweepStream | None = None

    def search(self, arguments: str) -> list[dict[str, str]]:
        return soapy.enumerate_devices(arguments)

    def installed_drivers(self) -> set[str]:
        return soapy.installed_drivers()

    def open(self, arguments: str) -> Abilities:
        self._device = Device(arguments)
        return self._device.abilities

    def start(self, chosen: RadioSettings, is_sweeping: bool) -> tuple[RadioSettings, Datatype]:
        assert self._device is not None
        return self._device.start(chosen, is_sweeping), self._device.datatype

    def stream_to(self, history: History, settings: RadioSettings) -> None:
        assert self._device is not None
        self.stream = SampleStream(self._device, history, settings)

    def try_out(self, plan: SweepPlan, settings: RadioSettings) -> Trial:
        return try_out(self._tuned(settings), plan)

    def sweep_to(
        self,
        plan: SweepPlan,
        shape: ReceiverShape,
        history: SweepHistory,
        settings: RadioSettings,
        gap: Cause,
    ) -> None:
        self.stream = SweepStream(
            self._tuned(settings), plan, shape, history, settings.gain_db, gap
        )

    def park(self, frequency_hz: float, count: int) -> tuple[Block, datetime]:
        assert isinstance(self.stream, SweepStream)
        return self.stream.park(frequency_hz, count)

    def change(self, chosen: RadioSettings) -> RadioSettings:
        assert self.stream is not None
        return self.stream.change(chosen)

    def close(self) -> None:
        if isinstance(self.stream, SampleStream):
            self.stream.publish(flush=True)
        if self._device:
            self._device.close()

    def _tuned(self, settings: RadioSettings) -> Tuner:
        assert self._device is not None
        self._tuner = self._tuner or Tuner(self._device, settings)
        return self._tuner


def serve() -> None:
    """Answer pickled requests until standard input closes, as it does when the parent dies."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the parent has files to finish first
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # drivers print
    requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]] | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    capture = Capture()
    try:
        while True:
            while capture.stream and requests.empty():
                capture.stream.read()
            if (request := requests.get()) is None:
                break
            try:
                _answer(answers, getattr(capture, request[0])(*request[1]))
            except BandwatchError as error:
                _answer(answers, error)
    except Exception as error:
        traceback.print_exc()
        _answer(answers, RadioError(str(error)))
    finally:
        capture.close()
        os._exit(0)  # a driver's threads and destructors may hang


def _listen(requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]] | None]) -> None:
    try:
        with suppress(EOFError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
    finally:
        requests.put(None)
        time.sleep(CLOSING_S)
        os._exit(0)


def _answer(answers: BinaryIO, answer: object) -> None:
    with suppress(OSError):
        pickle.dump(answer, answers)
        answers.flush()

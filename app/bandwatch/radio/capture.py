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

import numpy as np

from bandwatch.dsp.block import Block
from bandwatch.dsp.hop import ReceiverShape
from bandwatch.errors import BandwatchError, RadioError
from bandwatch.radio import soapy
from bandwatch.radio.clock import read_clocks, steady_s
from bandwatch.radio.device import Device
from bandwatch.radio.history import LONGEST_BLOCK, History
from bandwatch.radio.hopping import SweepStream, Trial, Tuner, try_out
from bandwatch.radio.hops import SweepPlan
from bandwatch.radio.pacing import Arrival, Pacer, Timestamps
from bandwatch.radio.publishing import Publisher
from bandwatch.radio.settings import Abilities, RadioSettings
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause

CLOSING_S = 1.0  # for the driver to let go, before the process ends without it

_READ_TIMEOUT_S = 0.1
_SHORTEST_BLOCK_S = 0.002  # small packets are gathered, which bounds the work for each second
_SETTLE_S = 0.03  # of a tuner's PLL and a DC loop, with room to spare
_FIRST_SETTLE_S = 0.1


class Capture:
    """Its public methods are the requests that the parent can make."""

    def __init__(self) -> None:
        self._device: Device | None = None
        self._tuner: Tuner | None = None
        self.stream: _Stream | SweepStream | None = None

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
        self.stream = _Stream(self._device, history, settings)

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
        if isinstance(self.stream, _Stream):
            self.stream.publish(flush=True)
        if self._device:
            self._device.close()

    def _tuned(self, settings: RadioSettings) -> Tuner:
        assert self._device is not None
        self._tuner = self._tuner or Tuner(self._device, settings)
        return self._tuner


class _Stream:
    def __init__(self, device: Device, history: History, settings: RadioSettings) -> None:
        rate_hz, mtu = history.sample_rate_hz, max(1, device.mtu)
        self._device, self._buffer_s = device, mtu / rate_hz
        # Whole buffers, so that one which the driver repeats gives the same block again.
        block_samples = min(LONGEST_BLOCK, mtu * -(-round(_SHORTEST_BLOCK_S * rate_hz) // mtu))
        blank = np.zeros(block_samples * device.datatype.sample_bytes, np.uint8)
        self._block, self._filled = device.datatype.decode(blank).values, 0
        self._gap: Cause | None = None
        self._stamped_gap_s = self._read_at_s = 0.0
        self._timestamps, self._pacer = Timestamps(rate_hz), Pacer(rate_hz, mtu)
        self._publisher = Publisher(history, settings, self._settled_s(_FIRST_SETTLE_S))

    def read(self) -> None:
        try:
            read = self._device.read(self._block[self._filled :], _READ_TIMEOUT_S)
            result = read.result
        except RadioError:
            result = soapy.STREAM_ERROR
        if result == soapy.NOT_SUPPORTED:
            raise RadioError("The radio's driver cannot stream. Choose another radio.")
        if result > 0:
            self._take(result, self._timestamps.jump_s(read.time_ns, result))
            if read.ends_abruptly:
                self._break(Cause.OVERFLOW)
        elif result == soapy.OVERFLOW:
            self._break(Cause.OVERFLOW)
        else:
            if result not in (0, soapy.TIMEOUT):
                self._break(Cause.DROPPED)
            time.sleep(0.002)  # some drivers answer at once, for ever
        self.publish()

    def change(self, chosen: RadioSettings) -> RadioSettings:
        """If this fails the parent puts the old settings back, and no read comes between."""
        self._break(Cause.SETTLING)
        self.publish(flush=True)
        self._publisher.retune(RadioSettings(), float("inf"))
        settings = self._device.change(chosen)
        self._publisher.retune(settings, self._settled_s(_SETTLE_S))
        return settings

    def publish(self, *, flush: bool = False) -> None:
        now_s, unix_offset_s = read_clocks()
        for block in self._pacer.take(now_s, flush=flush):
            self._publisher.publish(block, unix_offset_s)

    def _take(self, count: int, stamped_gap_s: float) -> None:
        if stamped_gap_s:
            fresh = self._block[self._filled : self._filled + count].copy()
            self._pass_on()
            self._block[:count], self._stamped_gap_s = fresh, stamped_gap_s
        self._filled, self._read_at_s = self._filled + count, steady_s()
        if self._filled == len(self._block):
            self._pass_on()

    def _break(self, cause: Cause) -> None:
        self._pass_on()
        self._gap = self._gap or cause

    def _pass_on(self) -> None:
        if self._filled:
            values = self._block[: self._filled]
            self._pacer.add(Arrival(values, self._read_at_s, self._gap, self._stamped_gap_s))
            self._block, self._filled = np.empty_like(self._block), 0
            self._gap, self._stamped_gap_s = None, 0.0

    def _settled_s(self, settle_s: float) -> float:
        """Samples are a little older than their arrival shows, so one more buffer goes too."""
        return steady_s() + self._buffer_s + settle_s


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

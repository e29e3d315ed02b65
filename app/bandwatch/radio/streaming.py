"""Receiving at a fixed tuning, in the driver's process: gather blocks, time them and publish."""

import math
import time

import numpy as np

from bandwatch.errors import RadioError
from bandwatch.radio import soapy
from bandwatch.radio.clock import read_clocks, steady_s
from bandwatch.radio.device import CHANGE_SETTLE_S, FIRST_SETTLE_S, IDLE_S, READ_TIMEOUT_S, Device
from bandwatch.radio.history import LONGEST_BLOCK, History
from bandwatch.radio.pacing import Arrival, Pacer, Timestamps
from bandwatch.radio.publishing import Publisher
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.lapse import Cause

_SHORTEST_BLOCK_S = 0.002  # small packets are gathered, which bounds the work for each second


class SampleStream:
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
        self._publisher = Publisher(history, settings, self._settled_s(FIRST_SETTLE_S))

    def read(self) -> None:
        try:
            read = self._device.read(self._block[self._filled :], READ_TIMEOUT_S)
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
            time.sleep(IDLE_S)
        self.publish()

    def change(self, chosen: RadioSettings) -> RadioSettings:
        """If this fails the parent puts the old settings back, and no read comes between."""
        self._break(Cause.SETTLING)
        self.publish(flush=True)
        self._publisher.retune(RadioSettings(), math.inf)
        settings = self._device.change(chosen)
        self._publisher.retune(settings, self._settled_s(CHANGE_SETTLE_S))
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

"""Debian's HackRF driver gives an old buffer again if a new one arrives during a read."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from bandwatch.radio import soapy
from bandwatch.radio.device import Device
from bandwatch.radio.settings import RadioSettings


def read_with_a_stall():
    device = Device("driver=hackrf")
    device.start(RadioSettings(434e6, 20e6), is_sweeping=False)
    values, buffers, results = np.empty((device.mtu, 2), np.int8), [], []
    for index in range(200):
        if index == 150:  # the driver holds a buffer until all of it is read
            device.read(values[:1000], 1)
            time.sleep(0.05)
            device.read(values[1000:], 1)
        results.append(device.read(values, 1).result)
        if results[-1] > 0:
            buffers.append(hash(values.tobytes()))
    device.close()
    return buffers, results


def test_an_old_buffer_is_reported_as_a_loss_and_not_as_samples(air):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        buffers, results = process.submit(read_with_a_stall).result()
    assert len(set(buffers)) == len(buffers) > 150
    assert soapy.OVERFLOW in results[150:]

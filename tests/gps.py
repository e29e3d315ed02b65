"""NMEA sentences, and a pseudo-terminal that a GPS receiver's port can be."""

import os
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import reduce
from operator import xor

NO_FIX = b"$GPGGA,,,,,,0,00,99.99,,,,,,*48\r\n"


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def _place(latitude, longitude):
    return ",".join(
        f"{int(abs(deg)):0{digits}}{abs(deg) % 1 * 60:08.5f},{sides[deg < 0]}"
        for deg, digits, sides in ((latitude, 2, "NS"), (longitude, 3, "EW"))
    )


def gga(time_s, latitude, longitude, quality=1):
    time = datetime.fromtimestamp(time_s, UTC)
    return sentence(f"GPGGA,{time:%H%M%S},{_place(latitude, longitude)},{quality},08,1.0,5,M,,M,,")


def rmc(time_s, latitude, longitude, status="A"):
    time = datetime.fromtimestamp(time_s, UTC)
    place = _place(latitude, longitude)
    return sentence(f"GNRMC,{time:%H%M%S},{status},{place},0.0,,{time:%d%m%y},,,A")


class Terminal:
    """Sends `line` five times a second."""

    def __init__(self):
        self.master, self.slave = os.openpty()
        self.port, self.line = os.ttyname(self.slave), b""
        os.set_blocking(self.master, False)

    def send(self, content):
        with suppress(BlockingIOError):
            return os.write(self.master, content)
        return 0


@contextmanager
def terminal():
    made, stop = Terminal(), threading.Event()

    def repeat():
        while not stop.wait(0.2):
            made.send(made.line)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield made
    finally:
        stop.set()
        thread.join()
        os.close(made.master)
        os.close(made.slave)

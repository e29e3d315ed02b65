"""Building the test radio's driver and the stand-ins under the real drivers, and steering them."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bandwatch import api

UNPLUGGED = ["timeouts", "zeros", "error", "throw"]
REAL_DRIVERS = {"rtlsdr": "rtlsdr", "hackrf": "HackRF", "airspy": "airspy"}  # and their modules


def install_driver(folder):
    """Compile it, and shut the system's own drivers out of this process and its children."""
    source, module = Path(__file__).with_name("driver.cpp"), folder / "libtestSupport.so"
    options = ["-O2", "-std=c++17", "-shared", "-fPIC"]
    subprocess.run(["g++", *options, source, "-o", module, "-lSoapySDR"], check=True)
    os.environ.update(SOAPY_SDR_PLUGIN_PATH=str(folder), SOAPY_SDR_ROOT=str(folder / "nothing"))


class Radio:
    def __init__(self, folder):
        self.control = folder / "control"
        self.arguments = f"driver=test,control={self.control}"

    def order(self, word):
        draft = self.control.with_suffix(".new")
        draft.write_text(word)
        draft.replace(self.control)


def install_stand_ins(folder):
    """Build the USB libraries' stand-ins, and give the environment that puts them to use.

    It shows SoapySDR the three real drivers and no others. None if they are not installed.
    """
    for name, module in REAL_DRIVERS.items():
        found = [*Path("/usr/lib").glob(f"*/SoapySDR/modules0.8/lib{module}Support.so")]
        if not found:
            return None
        (folder / "modules").mkdir(exist_ok=True)
        (folder / "modules" / found[0].name).symlink_to(found[0])
        source, library = Path(__file__).with_name("stand_ins") / f"{name}.c", f"lib{name}.so.0"
        options = ["-O2", "-fcx-limited-range", "-shared", "-fPIC", f"-Wl,-soname,{library}"]
        subprocess.run(
            ["gcc", *options, source, "-o", folder / library, "-lm", "-pthread"], check=True
        )
    return {
        "LD_LIBRARY_PATH": str(folder),
        "SOAPY_SDR_PLUGIN_PATH": str(folder / "modules"),
        "SOAPY_SDR_ROOT": str(folder / "nothing"),
    }


class Air:
    """What the stand-ins hear and suffer. `stand_ins/air.h` says what each file does."""

    TONE_HZ, CARRIER_HZ = 433.97e6, 434.2e6

    def __init__(self, folder):
        names = "unplugged", "drop", "carrier", "stuck", "abort", "log"
        self.environment = {f"AIR_{name.upper()}": str(folder / f"air-{name}") for name in names}
        self.unplugged, self.drop, self.carrier, self.stuck, self.abort, self.log = map(
            Path, self.environment.values()
        )

    def told(self, start):
        """The last thing of this kind that the hardware was told."""
        return [line for line in self.log.read_text().splitlines() if line.startswith(start)][-1]


def processes():
    """Each living process's parent."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


def children(pid):
    return {child for child, parent in processes().items() if parent == pid}


def peak(source, samples):
    result = api.spectrum(source, samples)
    index = result.mean_power.argmax()
    return result.frequencies_hz[index], result.mean_dbfs[index]


def listen(receiver, count=60_000):
    history, end = receiver.history, receiver.history.written + count
    wait_for(lambda: history.written >= end)
    history.refresh()
    return history


def wait_for(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)

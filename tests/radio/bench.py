"""Building the test radio's driver, and steering it."""

import os
import subprocess
import time
from pathlib import Path

UNPLUGGED = ["timeouts", "zeros", "error", "throw"]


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


def wait_for(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)

import ctypes.util
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bandwatch import api
from bandwatch.shipped import shipped
from tests.radio.bench import Radio, install_driver
from tests.signals import FRAME, quiet_band, source_of

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keep tests out of the developer's own settings and data."""
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DOCUMENTS_DIR", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(home / name))


@pytest.fixture(scope="session")
def corpus():
    if "BANDWATCH_CORPUS" not in os.environ:
        pytest.skip("set BANDWATCH_CORPUS to a folder of the public test recordings")
    return Path(os.environ["BANDWATCH_CORPUS"])


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    if not shutil.which("g++") or not ctypes.util.find_library("SoapySDR"):
        pytest.skip("the test radio needs g++ and SoapySDR, with its headers")
    install_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def radio(driver, tmp_path):
    return Radio(tmp_path)


@pytest.fixture(scope="session")
def demo_model():
    return api.load_model(shipped("models/demo-site.safetensors"))


@pytest.fixture(scope="session")
def quiet_model():
    """Of `quiet_band`, from the least that training accepts."""
    return api.train([source_of(quiet_band(100 * FRAME), center_hz=100e6)])

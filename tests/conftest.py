import ctypes.util
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from bandwatch import api
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.settings import RadioSettings
from bandwatch.shipped import shipped
from tests import week
from tests.radio.bench import Air, Radio, install_driver, install_stand_ins
from tests.signals import FRAME, quiet_band, source_of

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"  # or alerts would reach the real desktop
os.environ["ALSA_CONFIG_PATH"] = os.devnull  # and sound its speakers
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
    for name in (
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_DOCUMENTS_DIR",
        "XDG_STATE_HOME",
    ):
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
def stand_ins(tmp_path_factory):
    environment = shutil.which("gcc") and install_stand_ins(tmp_path_factory.mktemp("stand-ins"))
    if not environment:
        assert "CI" not in os.environ, "CI must run the real drivers"
        pytest.skip("needs gcc, and Debian's SoapySDR modules for RTL-SDR, HackRF and Airspy")
    return environment


@pytest.fixture
def air(stand_ins, tmp_path, monkeypatch):
    """The real drivers, over stand-ins for their USB libraries."""
    air = Air(tmp_path)
    for name, value in (stand_ins | air.environment).items():
        monkeypatch.setenv(name, value)
    return air


@pytest.fixture
def start_receiver():
    started = []

    def start(arguments, **settings):
        started.append(Receiver(arguments, RadioSettings(**settings), history_bytes=64 << 20))
        started[-1].wait_until_started()
        return started[-1]

    yield start
    for receiver in started:
        receiver.stop()


@pytest.fixture
def spawn(tmp_path):
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "bandwatch", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def demo_model():
    return api.load_model(shipped("models/demo-site.safetensors"))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """For what is made once for both workers."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def quiet_model(shared_folder):
    """Of `quiet_band`."""
    path = shared_folder / "quiet-model"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            api.save_model(api.train([source_of(quiet_band(100 * FRAME), center_hz=100e6)]), path)
    return replace(api.load_model(path), file_sha256="")


@pytest.fixture(scope="session")
def long_run(shared_folder):
    """Two hours of `week`."""
    folder = shared_folder / "long" / "run"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_name("lock")):
        if not folder.exists():
            week.watch(folder, week.model(), 7200)
    return folder


@pytest.fixture
def brief(monkeypatch):
    """For tests of what surrounds training, which need not wait for a good model."""
    monkeypatch.setattr("bandwatch.anomaly.methods.site_vae.training.STEPS", 30)
    monkeypatch.setattr("bandwatch.anomaly.methods.paper.training.STEPS", 5)

"""Set up whatever is missing, and start Bandwatch.

python3 run.py              the window; with no display, the demo and its report
python3 run.py test         the tests
python3 run.py ARGUMENTS    the same as `bandwatch ARGUMENTS`
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()
TORCH = "torch==2.16.0"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"

PACKAGES = """
    python3-venv libgl1 libegl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0
    libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libsoapysdr0.8
    soapysdr0.8-module-rtlsdr soapysdr0.8-module-hackrf soapysdr0.8-module-airspy
    libportaudio2 libasound2-plugins
"""
TEST_PACKAGES = "g++ libsoapysdr-dev pulseaudio pulseaudio-utils fonts-noto-core fonts-wqy-microhei"


def main(arguments: list[str]) -> int:
    if why := unsupported(sys.platform, platform.machine(), sys.maxsize):
        sys.exit(why)
    is_test = arguments[:1] == ["test"]
    set_up("requirements.txt", PACKAGES)
    if is_test:
        set_up("requirements-dev.txt", TEST_PACKAGES)
        os.chdir(ROOT)
    elif not arguments and not has_display():
        say("There is no display, so this runs the demo and writes its report.")
        arguments = ["demo"]
    command = [
        str(PYTHON),
        "-m",
        *(["pytest", *arguments[1:]] if is_test else ["bandwatch", *arguments]),
    ]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that signals reach Bandwatch itself
    return subprocess.call(command)


def unsupported(system: str, machine: str, largest_size: int) -> str:
    """Why PyTorch, which the detector needs, has no build for this computer; or nothing."""
    if system == "darwin" and machine == "x86_64":
        return (
            "Bandwatch cannot run on an Intel Mac: it needs PyTorch, which has had no build for "
            "one since 2.2. On a Mac with Apple silicon, use a Python that is built for arm64."
        )
    if largest_size < 1 << 32:
        return "Bandwatch needs a 64-bit system and Python, such as Raspberry Pi OS (64-bit)."
    return ""


def has_display() -> bool:
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, screens))


def set_up(name: str, packages: str) -> None:
    """A stamp of what was installed makes every later start immediate."""
    requirements, stamp = ROOT / "packaging" / name, VENV / f"{name}.sha256"
    wanted = hashlib.sha256(
        requirements.read_bytes() + f"{packages}{ROOT}{VERSION}".encode()
    ).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted and PYTHON.exists():
        return
    install_system_packages(packages.split())
    say("Setting up Python packages in .venv. This takes a few minutes, once.")
    if not (is_right_python(str(PYTHON)) and pip("--version", quietly=True)):
        require(succeeds(base_python(), "-m", "venv", "--clear", str(VENV)), "make a venv")
    if sys.platform == "linux":  # where the usual build of torch brings gigabytes of CUDA
        places = ["--no-index"], ["--index-url", CPU_TORCH_INDEX, "--retries", "1"]
        any(pip("install", "--no-deps", *place, TORCH, quietly=True) for place in places)
    require(pip("install", "-q", "-r", str(requirements)), "install the Python packages")
    require(pip("install", "-q", "--no-deps", "-e", str(ROOT)), "install Bandwatch")
    succeeds(str(PYTHON), "-m", "compileall", "-q", str(ROOT / "app"))
    require(succeeds(str(PYTHON), "-m", "bandwatch.warm_up"), "compile Bandwatch's loops")
    stamp.write_text(wanted)


def base_python() -> str:
    for python in (sys.executable, f"python{VERSION}"):
        if is_right_python(python):
            return python
    sys.exit(f"Bandwatch needs Python {VERSION}. Install it, so that `python{VERSION}` runs.")


def is_right_python(python: str) -> bool:
    check = f"import sys; sys.exit(not sys.version.startswith('{VERSION}.'))"
    return bool(shutil.which(python)) and succeeds(python, "-c", check, quietly=True)


def install_system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        say(
            "For radios, install SoapySDR 0.8 and your radio's driver (Homebrew: soapyrtlsdr; "
            "Windows: radioconda). On Linux the window also needs xcb-util-cursor and libxkbcommon."
        )
        return
    missing = [package for package in packages if not is_installed(package)]
    if not missing:
        return
    # Without that option, SoapySDR would bring drivers that search the network.
    install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing]
    sudo = ["sudo"] if os.geteuid() else []
    if sudo:
        say(
            "Some system libraries are missing. They are installed with:\n  sudo "
            f"{' '.join(install)}"
        )
        if not sys.stdin.isatty() or input("Run that now? [y/N] ").strip().lower() not in (
            "y",
            "yes",
        ):
            say("Going on without them. The window or radios may not work until they are there.")
            return
    succeeds(*sudo, "apt-get", "update", "-qq")
    require(succeeds(*sudo, *install), "install the system libraries")


def is_installed(package: str) -> bool:
    """Newer releases have renamed some libraries with a suffix."""
    query = ["dpkg-query", "--show", "--showformat=${Status}\n", package, f"{package}t64"]
    return "ok installed" in subprocess.run(query, capture_output=True, text=True).stdout


def pip(*arguments: str, quietly: bool = False) -> bool:
    return succeeds(
        str(PYTHON), "-m", "pip", "--disable-pip-version-check", *arguments, quietly=quietly
    )


def succeeds(*command: str, quietly: bool = False) -> bool:
    output = subprocess.DEVNULL if quietly else sys.stderr  # standard output is for results
    return subprocess.call(command, stdout=output, stderr=output) == 0


def require(succeeded: bool, what: str) -> None:
    if not succeeded:
        sys.exit(f"Could not {what}. Mend what is reported above, and run this again.")


def say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Finding radios without touching the network, and saying why one is not found."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bandwatch.radio.arguments import USB_DRIVERS, identity, parse_arguments
from bandwatch.radio.driver_process import DriverFaultError, DriverProcess
from bandwatch.radio.drivers import driver_for

USB_DEVICES, USB_NODES = Path("/sys/bus/usb/devices"), Path("/dev/bus/usb")

_SEARCH_S = 20.0
# librtlsdr can list a dongle that it may not open, and then fails to read its name.
_DENIED = re.compile(r"usb_strings\(\d+\) failed|permission|access denied", re.IGNORECASE)


class Found(NamedTuple):
    label: str
    arguments: str  # for --device


class Discovery(NamedTuple):
    radios: list[Found]
    notices: list[str]  # why others were not found


def find_radios(drivers: Iterable[str] = USB_DRIVERS) -> Discovery:
    """A driver that crashes or hangs is named, and the others are still searched."""
    waiting = [driver if "=" in driver else f"driver={driver}" for driver in drivers]
    names = [parse_arguments(arguments)["driver"] for arguments in waiting]
    entries, notices, printed, installed = [], [], list[str](), set(names)
    while waiting:
        with DriverProcess() as process:
            try:
                while waiting:
                    arguments = waiting.pop(0)
                    entries += process.call("search", arguments, timeout_s=_SEARCH_S)
                installed = process.call("installed_drivers", timeout_s=_SEARCH_S)
            except DriverFaultError:
                notices.append(f"The search for {arguments} crashed or hung.")
        printed += process.printed
    found = [Found(entry.get("label", entry["driver"]), identity(entry)) for entry in entries]
    notices += [
        f"{count} radios share the arguments {arguments}, and the driver can open only the first. "
        "Give each its own serial: for an RTL-SDR, `rtl_eeprom -d 1 -s 00000002`."
        for arguments, count in Counter(radio.arguments for radio in found).items()
        if count > 1
    ]
    for name in sorted(set(names) - {entry["driver"] for entry in entries}):
        # Of many drivers, most are of radios that the user does not have.
        own_lines = [line for line in printed if len(names) == 1 or name in line]
        if len(names) == 1 or _plugged_in(name) or any(map(_DENIED.search, own_lines)):
            notices.append(why_not_found(name, name in installed, own_lines))
    if len(names) > 1 and not installed & set(names):
        notices.append(f"No radio driver is installed. {_how_to_install('rtlsdr')}")
    return Discovery(
        list({radio.arguments: radio for radio in reversed(found)}.values())[::-1], notices
    )


def why_not_opened(arguments: str, error: str) -> str:
    """Drivers say little more than "failed", so the usual first faults are looked for."""
    name = parse_arguments(arguments)["driver"]
    with DriverProcess() as process:
        found = process.call("search", arguments, timeout_s=_SEARCH_S)
        others = found or process.call("search", f"driver={name}", timeout_s=_SEARCH_S)
        is_installed = name in process.call("installed_drivers", timeout_s=_SEARCH_S)
    if found and not _is_denied(name, process.printed):
        return f"Cannot open {arguments} ({error}). {_IN_USE}"
    if others and not found:
        listed = "; ".join(dict.fromkeys(map(identity, others)))
        return f"No radio matches {arguments}. Those of that driver are: {listed}."
    return why_not_found(name, is_installed, process.printed)


_IN_USE = "Close any other program that uses it, or plug it in again."


def why_not_found(name: str, is_installed: bool, printed: Iterable[str]) -> str:
    title = driver_for(name).title or f"'{name}' radio"
    if not is_installed:
        return f"SoapySDR has no driver named '{name}'. {_how_to_install(name)}"
    if _is_denied(name, printed):
        return (
            f"There is no permission to use the {title}. On Linux, run `sudo usermod -aG plugdev "
            "$USER`, log in again and plug it in again. On Windows, install WinUSB with Zadig."
        )
    if _plugged_in(name):
        return f"The {title} is plugged in, and does not answer. {_IN_USE}"
    return f"No {title} was found. Check its cable; `bandwatch devices` lists radios."


def _how_to_install(name: str) -> str:
    return (
        "On Debian or Ubuntu: sudo apt install --no-install-recommends "
        f"soapysdr0.8-module-{name.lower() if name.lower() in USB_DRIVERS else 'NAME'}"
    )


def _is_denied(name: str, printed: Iterable[str]) -> bool:
    is_closed = any(not os.access(node, os.R_OK | os.W_OK) for node in _plugged_in(name))
    return is_closed or any(map(_DENIED.search, printed))


def _plugged_in(name: str) -> list[Path]:
    """The device nodes of that driver's radios, on Linux."""
    nodes = []
    for vendor in USB_DEVICES.glob("*/idVendor"):
        with suppress(OSError):  # it may be unplugged meanwhile
            maker, product, bus, number = (
                vendor.with_name(fact).read_text().strip()
                for fact in ("idVendor", "idProduct", "busnum", "devnum")
            )
            if f"{maker}:{product}" in driver_for(name).usb_ids:
                nodes.append(USB_NODES / bus.zfill(3) / number.zfill(3))
    return nodes

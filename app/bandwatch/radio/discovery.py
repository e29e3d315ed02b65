"""Finding radios without touching the network."""

from collections.abc import Iterable
from typing import NamedTuple

from bandwatch.errors import RadioError
from bandwatch.radio import soapy

# A search with no driver named runs them all, and some broadcast. These look only at USB.
USB_DRIVERS = (
    "rtlsdr", "hackrf", "airspy", "airspyhf", "bladerf", "lime", "miri", "sdrplay", "fcdpp",
)  # fmt: skip
NETWORK_DRIVERS = ("uhd", "plutosdr", "remote", "rfspace", "redpitaya")


class Found(NamedTuple):
    label: str
    arguments: str  # for --device


def find_radios(drivers: Iterable[str] = USB_DRIVERS) -> list[Found]:
    found = []
    for driver in drivers:
        for entry in soapy.enumerate_devices(
            device_arguments(driver if "=" in driver else f"driver={driver}")
        ):
            # The label is for people, and the markup has no way to quote a comma.
            keys = [key for key in entry if key != "label" and "," not in entry[key]]
            keys = (
                ["driver", "serial"]
                if "serial" in keys and entry["driver"] in USB_DRIVERS
                else keys
            )
            arguments = ",".join(f"{key}={entry[key]}" for key in keys)
            found.append(Found(entry.get("label", entry["driver"]), arguments))
    return found


def device_arguments(text: str) -> str:
    pairs = (part.partition("=") for part in text.split(","))
    drivers = [value.strip() for key, _, value in pairs if key.strip() == "driver"]
    if not drivers or not all(drivers):
        raise RadioError(
            f"'{text}' names no driver. Write it like driver=rtlsdr; "
            "`bandwatch devices` lists them."
        )
    return text

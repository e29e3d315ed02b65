"""SoapySDR's device arguments, such as `driver=rtlsdr,serial=00000001`."""

from bandwatch.errors import RadioError

# A search with no driver named runs them all, and some broadcast. These look only at USB.
USB_DRIVERS = (
    "rtlsdr", "hackrf", "airspy", "airspyhf", "bladerf", "lime", "miri", "sdrplay", "fcdpp",
)  # fmt: skip
NETWORK_DRIVERS = ("uhd", "plutosdr", "remote", "rfspace", "redpitaya")


def parse_arguments(text: str) -> dict[str, str]:
    parts = (part.partition("=") for part in text.split(","))
    pairs = {key.strip(): value.strip() for key, _, value in parts if key.strip()}
    if not pairs.get("driver"):
        raise RadioError(
            f"'{text}' names no driver. Write it like driver=rtlsdr; "
            "`bandwatch devices` lists them."
        )
    return pairs


def identity(entry: dict[str, str], asked: str = "") -> str:
    """The arguments that open a radio which a search has found, and no other."""
    if "serial" in entry and entry["driver"] in USB_DRIVERS:
        # Dongles leave the factory with one serial. Only newer drivers can tell them apart.
        has_index = entry.get("index", "0") != "0"
        keys = ["driver", "serial", "index"] if has_index else ["driver", "serial"]
    elif asked:
        return asked
    else:  # the label is for people, and the markup has no way to quote a comma
        keys = [key for key in entry if key != "label" and "," not in entry[key]]
    return ",".join(f"{key}={entry[key]}" for key in keys)

"""A thin binding to the C API of SoapySDR 0.8, loaded on first use.

SoapySDR has no wheel, and the system's Python binding fits only the system's Python.
"""

import ctypes
import ctypes.util
import os
import sys
from ctypes import (
    POINTER,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_long,
    c_longlong,
    c_size_t,
    c_void_p,
)
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bandwatch.errors import RadioError

RECEIVE = 1
TIMEOUT, STREAM_ERROR, CORRUPTION, OVERFLOW, NOT_SUPPORTED = -1, -2, -3, -4, -5
HAS_TIME, ENDS_ABRUPTLY = 4, 8

INSTALL_ADVICE = (
    "Radios need SoapySDR 0.8 and a driver. On Debian or Ubuntu: sudo apt install "
    "--no-install-recommends libsoapysdr0.8 soapysdr0.8-module-rtlsdr (or your radio's module). "
    "On macOS: brew install soapyrtlsdr. On Windows: install radioconda."
)


class Range(NamedTuple):
    low: float
    high: float
    step: float


class Option(NamedTuple):
    """One of a driver's own settings."""

    key: str
    title: str
    description: str
    kind: Literal["switch", "text"]
    default: str
    choices: dict[str, str]  # each value, with its name


class _Range(ctypes.Structure):
    _fields_ = (("minimum", c_double), ("maximum", c_double), ("step", c_double))


class _Kwargs(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("keys", POINTER(c_char_p)), ("values", POINTER(c_char_p)))


class _ArgInfo(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("key", "value", "name", "description", "units")),
        ("type", c_int),
        ("range", _Range),
        ("option_count", c_size_t),
        ("options", POINTER(c_char_p)),
        ("option_names", POINTER(c_char_p)),
    )


_BOOL = 0  # of `_ArgInfo.type`
_CHANNEL, _LENGTH = (c_void_p, c_int, c_size_t), POINTER(c_size_t)
_STREAM = (c_void_p, c_void_p)
# Each function's result type, then its arguments' types. Strings that we must free are c_void_p.
_DEVICE_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "lastStatus": (c_int,),
    "lastError": (c_char_p,),
    "enumerateStrArgs": (POINTER(_Kwargs), c_char_p, _LENGTH),
    "makeStrArgs": (c_void_p, c_char_p),
    "unmake": (c_int, c_void_p),
    "getHardwareKey": (c_void_p, c_void_p),
    "getStreamFormats": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "getNativeStreamFormat": (c_void_p, *_CHANNEL, POINTER(c_double)),
    "setupStream": (c_void_p, c_void_p, c_int, c_char_p, _LENGTH, c_size_t, POINTER(_Kwargs)),
    "getStreamMTU": (c_size_t, *_STREAM),
    "activateStream": (c_int, *_STREAM, c_int, c_longlong, c_size_t),
    "readStream": (
        c_int,
        *_STREAM,
        POINTER(c_void_p),
        c_size_t,
        POINTER(c_int),
        POINTER(c_longlong),
        c_long,
    ),
    "deactivateStream": (c_int, *_STREAM, c_int, c_longlong),
    "closeStream": (c_int, *_STREAM),
    "listAntennas": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "setAntenna": (c_int, *_CHANNEL, c_char_p),
    "getAntenna": (c_void_p, *_CHANNEL),
    "hasFrequencyCorrection": (c_bool, *_CHANNEL),
    "setFrequencyCorrection": (c_int, *_CHANNEL, c_double),
    "getFrequencyCorrection": (c_double, *_CHANNEL),
    "listGains": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "hasGainMode": (c_bool, *_CHANNEL),
    "setGainMode": (c_int, *_CHANNEL, c_bool),
    "setGain": (c_int, *_CHANNEL, c_double),
    "getGain": (c_double, *_CHANNEL),
    "getGainRange": (_Range, *_CHANNEL),
    "setGainElement": (c_int, *_CHANNEL, c_char_p, c_double),
    "getGainElement": (c_double, *_CHANNEL, c_char_p),
    "getGainElementRange": (_Range, *_CHANNEL, c_char_p),
    "setFrequency": (c_int, *_CHANNEL, c_double, POINTER(_Kwargs)),
    "getFrequency": (c_double, *_CHANNEL),
    "getFrequencyRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "listFrequencies": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "getFrequencyComponent": (c_double, *_CHANNEL, c_char_p),
    "getFrequencyRangeComponent": (POINTER(_Range), *_CHANNEL, c_char_p, _LENGTH),
    "setSampleRate": (c_int, *_CHANNEL, c_double),
    "getSampleRate": (c_double, *_CHANNEL),
    "getSampleRateRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "setBandwidth": (c_int, *_CHANNEL, c_double),
    "getBandwidth": (c_double, *_CHANNEL),
    "getBandwidthRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "getSettingInfo": (POINTER(_ArgInfo), c_void_p, _LENGTH),
    "writeSetting": (c_int, c_void_p, c_char_p, c_char_p),
}
_OTHER_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "SoapySDR_free": (None, c_void_p),
    "SoapySDRStrings_clear": (None, POINTER(POINTER(c_char_p)), c_size_t),
    "SoapySDRKwargsList_clear": (None, POINTER(_Kwargs), c_size_t),
    "SoapySDRKwargs_clear": (None, POINTER(_Kwargs)),
    "SoapySDRArgInfoList_clear": (None, POINTER(_ArgInfo), c_size_t),
    "SoapySDR_loadModules": (None,),
    "SoapySDR_listModules": (POINTER(c_char_p), _LENGTH),
    "SoapySDR_getLoaderResult": (_Kwargs, c_char_p),
}


@cache
def library() -> ctypes.CDLL:
    functions = _OTHER_FUNCTIONS | {f"SoapySDRDevice_{n}": t for n, t in _DEVICE_FUNCTIONS.items()}
    for place in _places():
        if sys.platform == "win32" and Path(place).is_file():
            # Modules are loaded with a plain LoadLibrary, which looks for their own DLLs on PATH.
            os.environ["PATH"] = f"{Path(place).parent}{os.pathsep}{os.environ['PATH']}"
        try:
            loaded = ctypes.CDLL(place)
            for name, (result, *arguments) in functions.items():
                function = getattr(loaded, name)  # SoapySDR_free is new in 0.8, so 0.7 fails here
                function.restype, function.argtypes = result, arguments
        except OSError, AttributeError:
            continue
        return loaded
    raise RadioError(INSTALL_ADVICE)


def _places() -> list[str]:
    if chosen := os.environ.get("BANDWATCH_SOAPYSDR"):
        return [chosen]
    inside = {"win32": "Library/bin/SoapySDR.dll", "darwin": "lib/libSoapySDR.dylib"}
    name = inside.get(sys.platform, "lib/libSoapySDR.so.0.8")
    conda = [Path(prefix, name) for prefix in [os.environ.get("CONDA_PREFIX")] if prefix]
    others = [
        Path(root, name) for root in ("/opt/homebrew", "/usr/local", Path.home() / "radioconda")
    ]
    places = (
        *conda,
        ctypes.util.find_library("SoapySDR"),
        *others,
        "C:/Program Files/PothosSDR/bin/SoapySDR.dll",
    )
    return [str(place) for place in places if place]


def call(name: str, *arguments: Any) -> Any:
    """A driver's exception is reported for this thread and only until its next call."""
    loaded = library()
    encoded = (value.encode() if isinstance(value, str) else value for value in arguments)
    result = getattr(loaded, f"SoapySDRDevice_{name}")(*encoded)
    if loaded.SoapySDRDevice_lastStatus():
        raise RadioError(" ".join(_text(loaded.SoapySDRDevice_lastError()).split()))
    return result


def string(name: str, *arguments: Any) -> str:
    pointer = call(name, *arguments)
    text = _text(ctypes.cast(pointer, c_char_p).value)
    library().SoapySDR_free(pointer)
    return text


def strings(name: str, *arguments: Any) -> list[str]:
    length = c_size_t()
    pointer = call(name, *arguments, byref(length))
    texts = [_text(pointer[index]) for index in range(length.value)]
    library().SoapySDRStrings_clear(byref(pointer), length)
    return texts


def one_range(name: str, *arguments: Any) -> Range:
    found = call(name, *arguments)
    return Range(found.minimum, found.maximum, found.step)


def ranges(name: str, *arguments: Any) -> list[Range]:
    length = c_size_t()
    pointer = call(name, *arguments, byref(length))
    found = [Range(r.minimum, r.maximum, r.step) for r in pointer[: length.value]]
    library().SoapySDR_free(pointer)
    return found


def kwargs(pairs: dict[str, str]) -> Any:
    texts = c_char_p * len(pairs)
    keys, values = (texts(*map(str.encode, part)) for part in (pairs, pairs.values()))
    return ctypes.pointer(_Kwargs(len(pairs), keys, values))


def options(device: int) -> list[Option]:
    length = c_size_t()
    pointer = call("getSettingInfo", device, byref(length))
    found = [
        Option(
            _text(info.key),
            _text(info.name or info.key),
            _text(info.description),
            "switch" if info.type == _BOOL else "text",
            _text(info.value),
            {
                _text(info.options[index]): _text(info.option_names[index])
                for index in range(info.option_count)
            },
        )
        for info in pointer[: length.value]
    ]
    library().SoapySDRArgInfoList_clear(pointer, length)
    return found


def enumerate_devices(arguments: str) -> list[dict[str, str]]:
    length = c_size_t()
    pointer = call("enumerateStrArgs", arguments, byref(length))
    found = [_pairs(entry) for entry in pointer[: length.value]]
    library().SoapySDRKwargsList_clear(pointer, length)
    return found


def installed_drivers() -> set[str]:
    loaded, length, names = library(), c_size_t(), set()
    loaded.SoapySDR_loadModules()
    paths = loaded.SoapySDR_listModules(byref(length))
    for path in paths[: length.value]:
        result = loaded.SoapySDR_getLoaderResult(path)
        names |= {name for name, error in _pairs(result).items() if not error}
        loaded.SoapySDRKwargs_clear(byref(result))
    loaded.SoapySDRStrings_clear(byref(paths), length)
    return names


def _pairs(entry: _Kwargs) -> dict[str, str]:
    return {_text(entry.keys[index]): _text(entry.values[index]) for index in range(entry.size)}


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")

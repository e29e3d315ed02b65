"""One open radio. Only one thread may use it."""

import math
from contextlib import suppress
from ctypes import byref, c_double, c_int, c_longlong, c_size_t, c_void_p
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import RadioError
from bandwatch.radio import soapy
from bandwatch.radio.discovery import device_arguments
from bandwatch.radio.soapy import Range
from bandwatch.recordings.datatype import Datatype
from bandwatch.units import format_hz

_DATATYPES = {"CS8": "ci8", "CU8": "cu8", "CS16": "ci16", "CF32": "cf32"}


@dataclass(frozen=True)
class Settings:
    """As asked for, where None leaves a value alone; or as read back."""

    frequency_hz: float | None = None  # at the antenna, ahead of any converter
    sample_rate_hz: float | None = None
    bandwidth_hz: float | None = None
    antenna: str | None = None
    gain_db: float | None = None  # overall; the driver shares it out
    gains_db: dict[str, float] = field(default_factory=dict)
    agc: bool = False
    correction_ppm: float | None = None
    converter_hz: float = 0.0  # the radio is tuned this much lower than `frequency_hz`

    @property
    def tuned_hz(self) -> float | None:
        return None if self.frequency_hz is None else self.frequency_hz - self.converter_hz


@dataclass(frozen=True)
class Abilities:
    hardware: str
    frequencies_hz: list[Range]
    sample_rates_hz: list[Range]
    bandwidths_hz: list[Range]
    antennas: list[str]
    gains_db: dict[str, Range]
    has_agc: bool
    has_correction: bool

    def check(self, wanted: Settings) -> None:
        """Some drivers only repeat a request that they cannot meet, so it is checked here."""
        _check("frequency", wanted.tuned_hz, self.frequencies_hz)
        _check("sample rate", wanted.sample_rate_hz, self.sample_rates_hz)
        _check("bandwidth", wanted.bandwidth_hz, self.bandwidths_hz)
        if wanted.antenna and wanted.antenna not in self.antennas:
            raise RadioError(f"The radio's antennas are {', '.join(self.antennas)}. Choose one.")
        if wanted.agc and not self.has_agc:
            raise RadioError("The radio has no AGC. Set its gain instead.")
        if wanted.correction_ppm and not self.has_correction:
            raise RadioError("The radio's driver cannot correct its frequency. Leave ppm out.")


class Read(NamedTuple):
    result: int  # a count of samples, or one of SoapySDR's codes
    time_ns: int | None
    ends_abruptly: bool


class Device:
    def __init__(self, arguments: str) -> None:
        soapy.library()
        device_arguments(arguments)
        try:
            self._handle = soapy.call("makeStrArgs", arguments)
        except RadioError as error:
            raise RadioError(
                f"Cannot open {arguments} ({error}). Check that it is plugged in and not in use; "
                "`bandwatch devices` lists radios."
            ) from error
        self._channel = self._handle, soapy.RECEIVE, 0
        self._stream: int | None = None
        self._widening = 1
        self.mtu = 0

    def abilities(self) -> Abilities:
        channel = self._channel
        return Abilities(
            soapy.string("getHardwareKey", self._handle),
            soapy.ranges("getFrequencyRange", *channel),
            soapy.ranges("getSampleRateRange", *channel),
            soapy.ranges("getBandwidthRange", *channel),
            soapy.strings("listAntennas", *channel),
            {
                name: soapy.one_range("getGainElementRange", *channel, name)
                for name in soapy.strings("listGains", *channel)
            },
            self._call("hasGainMode"),
            self._call("hasFrequencyCorrection"),
        )

    def apply(self, wanted: Settings, abilities: Abilities) -> Settings:
        """Set all that is asked for, and read back what the radio made of it."""
        abilities.check(wanted)
        if wanted.sample_rate_hz and self._stream is None:
            self._call("setSampleRate", wanted.sample_rate_hz)
        if wanted.bandwidth_hz:
            self._call("setBandwidth", wanted.bandwidth_hz)
        if wanted.antenna:
            self._call("setAntenna", wanted.antenna)
        if wanted.correction_ppm is not None and abilities.has_correction:
            self._call("setFrequencyCorrection", wanted.correction_ppm)
        if wanted.tuned_hz is not None:
            self._call("setFrequency", wanted.tuned_hz, None)
        if abilities.has_agc:
            self._call("setGainMode", wanted.agc)
        if wanted.gain_db is not None and not wanted.gains_db:
            self._call("setGain", wanted.gain_db)
        for name, gain_db in wanted.gains_db.items():
            self._call("setGainElement", name, gain_db)
        return self._read_back(abilities, wanted.converter_hz)

    def start(self) -> Datatype:
        """Stream in the radio's own sample width, which is all that a recording needs."""
        full_scale = c_double()
        native = soapy.string("getNativeStreamFormat", *self._channel, byref(full_scale))
        usable = native in _DATATYPES and native in soapy.strings(
            "getStreamFormats", *self._channel
        )
        form = native if usable and full_scale.value > 0 else "CF32"
        datatype = Datatype.parse(_DATATYPES[form])
        # A 12-bit radio's samples are moved to the top of their 16 bits, where full scale is.
        self._widening = 1
        if datatype.kind == "i":
            self._widening = 1 << max(0, round(math.log2(datatype.half_range / full_scale.value)))
        self._stream = soapy.call(
            "setupStream", self._handle, soapy.RECEIVE, form, byref(c_size_t(0)), 1, None
        )
        self.mtu = soapy.call("getStreamMTU", self._handle, self._stream)
        if soapy.call("activateStream", self._handle, self._stream, 0, 0, 0):
            raise RadioError("The radio would not start streaming. Check its sample rate.")
        return datatype

    def read(self, out: NDArray[Any], timeout_s: float) -> Read:
        """Fill the start of `out`, a row for each sample. The library sees only a pointer."""
        assert out.flags.c_contiguous
        flags, time_ns = c_int(0), c_longlong(0)
        result = soapy.call(
            "readStream", self._handle, self._stream, byref(c_void_p(out.ctypes.data)), len(out),
            byref(flags), byref(time_ns), round(timeout_s * 1e6),
        )  # fmt: skip
        if result > 0 and self._widening > 1:
            top = np.iinfo(out.dtype).max // self._widening
            got = out[:result]
            np.multiply(np.clip(got, -top - 1, top, out=got), self._widening, out=got)
        has_time = flags.value & soapy.HAS_TIME and result > 0
        return Read(
            result, time_ns.value if has_time else None, bool(flags.value & soapy.ENDS_ABRUPTLY)
        )

    def close(self) -> None:
        """A lost radio fails some of these steps, and the rest must still be taken."""
        if self._stream is not None:
            with suppress(RadioError):
                soapy.call("deactivateStream", self._handle, self._stream, 0, 0)
            with suppress(RadioError):
                soapy.call("closeStream", self._handle, self._stream)
        with suppress(RadioError):
            soapy.call("unmake", self._handle)

    def _read_back(self, abilities: Abilities, converter_hz: float) -> Settings:
        tuned_hz, rate_hz = self._call("getFrequency"), self._call("getSampleRate")
        if not rate_hz > 0:
            raise RadioError("The radio reports no sample rate. Give one, such as --rate 2.4M.")
        agc = abilities.has_agc and self._call("getGainMode")
        return Settings(
            tuned_hz + converter_hz if tuned_hz > 0 else None,
            rate_hz,
            self._call("getBandwidth") or None if abilities.bandwidths_hz else None,
            soapy.string("getAntenna", *self._channel) or None,
            self._call("getGain") if abilities.gains_db and not agc else None,
            {name: self._call("getGainElement", name) for name in abilities.gains_db},
            agc,
            self._call("getFrequencyCorrection") if abilities.has_correction else None,
            converter_hz,
        )

    def _call(self, name: str, *arguments: Any) -> Any:
        return soapy.call(name, *self._channel, *arguments)


def describe_ranges(allowed: list[Range]) -> str:
    return ", ".join(
        format_hz(r.low) + f" to {format_hz(r.high)}" * (r.high > r.low) for r in allowed[:12]
    )


def _check(what: str, value: float | None, allowed: list[Range]) -> None:
    if value is None or not allowed or any(r.low - 0.5 <= value <= r.high + 0.5 for r in allowed):
        return
    raise RadioError(
        f"The radio cannot take a {what} of {format_hz(value)}. "
        f"Choose from {describe_ranges(allowed)}."
    )

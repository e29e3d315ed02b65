"""One open radio. It lives in the driver's process, and only one thread may use it."""

import math
from collections import deque
from contextlib import suppress
from ctypes import byref, c_double, c_int, c_longlong, c_size_t, c_void_p
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import RadioError
from bandwatch.radio import soapy
from bandwatch.radio.arguments import identity, parse_arguments
from bandwatch.radio.drivers import driver_for
from bandwatch.radio.gains import Stage
from bandwatch.radio.settings import Abilities, RadioSettings
from bandwatch.sources.datatype import Datatype

READ_TIMEOUT_S = 0.1
IDLE_S = 0.002  # after an empty read, as some drivers answer at once, for ever
FIRST_SETTLE_S = 0.1
CHANGE_SETTLE_S = 0.03  # of a tuner's PLL and a DC loop, with room to spare

_DATATYPES = {"CS8": "ci8", "CU8": "cu8", "CS16": "ci16", "CF32": "cf32"}
# For a first start. Most sites have traffic at 433.92 MHz, which this keeps off the DC offset.
_FIRST = RadioSettings(frequency_hz=434e6, sample_rate_hz=2e6)
_FINGERPRINT_SAMPLES = 256


class Read(NamedTuple):
    result: int  # a count of samples, or one of SoapySDR's codes
    time_ns: int | None
    ends_abruptly: bool


class Device:
    datatype: Datatype  # once it streams

    def __init__(self, arguments: str) -> None:
        self._arguments, found = parse_arguments(arguments), soapy.enumerate_devices(arguments)
        self._identity = identity(found[0], arguments) if found else arguments
        self._handle = soapy.call("makeStrArgs", arguments)
        self._channel = self._handle, soapy.RECEIVE, 0
        self._hardware = soapy.string("getHardwareKey", self._handle)
        self._driver = driver_for(self._arguments["driver"], self._hardware)
        # The overall setter hands CORR what is left over, which undoes the frequency correction.
        self._has_corr = "CORR" in soapy.strings("listFrequencies", *self._channel)
        self._stream: int | None = None
        self._widening, self._own_bandwidth_hz, self.mtu = 1, 0.0, 0
        # The first is that of a slot which was never written.
        self._fingerprints = deque([b""], self._driver.replays_within)
        self.abilities = self._abilities()
        # An unlisted driver's settings may be actions, such as a reset, and are not sent unasked.
        defaults = {key: option.default for key, option in self.abilities.options.items()}
        self._sent = RadioSettings(options={} if self._driver.title else defaults)

    def start(self, chosen: RadioSettings, is_sweeping: bool) -> RadioSettings:
        """Send every setting, begin to stream, and give the settings that the radio has."""
        if chosen.sample_rate_hz is None:
            raise RadioError("The radio lists no sample rate. Give one, such as --rate 2.4M.")
        self._call("setSampleRate", chosen.sample_rate_hz)
        self._own_bandwidth_hz = self._call("getBandwidth")
        self._send(chosen)
        arguments = self._driver.stream_arguments(chosen.sample_rate_hz)
        self._open_stream(
            {**arguments, **self._driver.sweep_arguments} if is_sweeping else arguments
        )
        self._send_gain(chosen)  # a HackRF ignores its amplifier until it streams
        return self._read_back(chosen)

    def change(self, chosen: RadioSettings) -> RadioSettings:
        """Anything but the sample rate."""
        self._send(chosen)
        return self._read_back(chosen)

    @property
    def settle_s(self) -> float:
        return self._driver.settle_s

    def tune(self, tuned_hz: float | None) -> None:
        self._call("setFrequency", tuned_hz, soapy.kwargs({"CORR": "IGNORE"}))

    def read(self, out: NDArray[Any], timeout_s: float) -> Read:
        """Fill the start of `out`, a row for each sample.

        A replayed buffer is an overflow. Those queued behind it go too, since one is missing.
        """
        read = self._read(out, timeout_s)
        if not self._is_replay(out, read.result):
            return read
        while (count := self._read(out, 0).result) > 0:
            self._is_replay(out, count)
        return Read(soapy.OVERFLOW, None, False)

    def close(self) -> None:
        """A lost radio fails some of these steps, and the rest must still be taken."""
        steps: list[tuple[Any, ...]] = []
        if self.abilities.bias_tee_key:  # an RTL-SDR would keep it on after it is closed
            steps.append(("writeSetting", self.abilities.bias_tee_key, "false"))
        if self._stream is not None:
            steps += [("deactivateStream", self._stream, 0, 0), ("closeStream", self._stream)]
        for name, *arguments in (*steps, ("unmake",)):
            with suppress(RadioError):
                soapy.call(name, self._handle, *arguments)

    def _is_replay(self, out: NDArray[Any], count: int) -> bool:
        """One that repeats the very last is left to be found dead."""
        if not self._driver.replays_within or count <= 0:
            return False
        fingerprint = out[: count : -(-count // _FINGERPRINT_SAMPLES)].tobytes().strip(b"\0")
        is_replay = fingerprint in self._fingerprints and fingerprint != self._fingerprints[-1]
        self._fingerprints.append(fingerprint)
        return is_replay

    def _read(self, out: NDArray[Any], timeout_s: float) -> Read:
        assert out.flags.c_contiguous  # the library sees only a pointer
        flags, time_ns = c_int(0), c_longlong(0)
        result = soapy.call(
            "readStream", self._handle, self._stream, byref(c_void_p(out.ctypes.data)), len(out),
            byref(flags), byref(time_ns), round(timeout_s * 1e6),
        )  # fmt: skip
        got = out[: max(0, result)]
        if self._widening > 1:
            top = np.iinfo(out.dtype).max // self._widening
            np.multiply(np.clip(got, -top - 1, top, out=got), self._widening, out=got)
        if self._driver.is_offset_binary:
            got ^= 0x80
        has_time = flags.value & soapy.HAS_TIME and result > 0
        return Read(
            result, time_ns.value if has_time else None, bool(flags.value & soapy.ENDS_ABRUPTLY)
        )

    def _abilities(self) -> Abilities:
        channel, driver, stages = self._channel, self._driver, self._stages()
        options = {option.key: option for option in soapy.options(self._handle)}
        switches = (key for key, option in options.items() if option.kind == "switch")
        bias_tee_key = next((key for key in switches if "bias" in key.lower()), None)
        overall = soapy.one_range("getGainRange", *channel)[:2]
        if any(stage.steps_db for stage in stages.values()):
            overall = (
                sum(s.low_db for s in stages.values()),
                sum(s.high_db for s in stages.values()),
            )
        antennas = soapy.strings("listAntennas", *channel)
        listed = RadioSettings(
            _FIRST.frequency_hz, driver.first_rate_hz, gain_db=driver.first_gain_db
        )
        own = RadioSettings(self._tuned_hz(), self._call("getSampleRate"))
        antenna = soapy.string("getAntenna", *channel)
        last_resort = replace(_FIRST, gain_db=sum(overall) / 2, antenna=antenna)
        name = driver.title if driver.title not in self._hardware else ""
        return Abilities(
            self._identity,
            f"{name} {self._hardware}".strip(),
            soapy.ranges("getFrequencyRangeComponent", *channel, "RF")
            if self._has_corr
            else soapy.ranges("getFrequencyRange", *channel),
            driver.sample_rates_hz or soapy.ranges("getSampleRateRange", *channel),
            soapy.ranges("getBandwidthRange", *channel),
            antennas,
            stages,
            Stage(*overall) if overall[1] > overall[0] else None,
            self._call("hasGainMode"),
            self._call("hasFrequencyCorrection"),
            bias_tee_key,
            {key: option for key, option in options.items() if key != bias_tee_key},
            driver.direct_sampling,
            (listed if driver.first_rate_hz else own, last_resort),
        )

    def _stages(self) -> dict[str, Stage]:
        if known := self._driver.gain_steps_db:
            return {name: Stage(steps[0], steps[-1], steps) for name, steps in known.items()}
        stages = {}
        for name in soapy.strings("listGains", *self._channel):
            low_db, high_db, _ = soapy.one_range("getGainElementRange", *self._channel, name)
            stages[name] = Stage(low_db, high_db)
            if self._driver.gains_are_reductions:
                steps_db = tuple(range(round(high_db - low_db) + 1))
                stages[name] = Stage(0, steps_db[-1], steps_db)
        return stages

    def _send(self, chosen: RadioSettings) -> None:
        """Only what has changed, since some settings take the tuner a long time."""
        # Until all are sent, any of them may be either the old value or the new.
        sent, self._sent = self._sent, RadioSettings(options=dict(self._sent.options))
        for key, value in chosen.options.items():
            if sent.options.get(key) != value:
                soapy.call("writeSetting", self._handle, key, value)
                self._sent.options[key] = value
        if sent.options != chosen.options:  # direct sampling, for one, starts the tuner afresh
            sent = RadioSettings()
        if self.abilities.bias_tee_key and chosen.bias_tee != sent.bias_tee:
            switch = "true" if chosen.bias_tee else "false"
            soapy.call("writeSetting", self._handle, self.abilities.bias_tee_key, switch)
        bandwidth_hz = chosen.bandwidth_hz or self._own_bandwidth_hz
        if chosen.bandwidth_hz != sent.bandwidth_hz and bandwidth_hz:
            self._call("setBandwidth", bandwidth_hz)
        if chosen.antenna != sent.antenna:
            self._call("setAntenna", chosen.antenna)
        if chosen.correction_ppm != sent.correction_ppm:
            ppm = chosen.correction_ppm or 0
            self._call("setFrequencyCorrection", round(ppm) if self._driver.cuts_ppm else ppm)
        if (chosen.tuned_hz, chosen.correction_ppm) != (sent.tuned_hz, sent.correction_ppm):
            self.tune(chosen.tuned_hz)
        if (chosen.gain_db, chosen.gains_db, chosen.agc) != (sent.gain_db, sent.gains_db, sent.agc):
            self._send_gain(chosen)
        self._sent = chosen

    def _send_gain(self, chosen: RadioSettings) -> None:
        """AGC goes on last, because writing a gain turns an RTL-SDR's off."""
        if self.abilities.has_agc:
            self._call("setGainMode", False)
        if chosen.gain_db is not None:
            self._call("setGain", chosen.gain_db)
        for name, gain_db in chosen.gains_db.items():
            if self._driver.gains_are_reductions:
                gain_db = (
                    soapy.one_range("getGainElementRange", *self._channel, name).high - gain_db
                )
            self._call("setGainElement", name, gain_db)
        if chosen.agc:
            self._call("setGainMode", True)

    def _open_stream(self, stream_arguments: dict[str, str]) -> None:
        """Stream in the radio's own sample width, which is all that a recording needs."""
        full_scale = c_double()
        native = soapy.string("getNativeStreamFormat", *self._channel, byref(full_scale))
        offered = soapy.strings("getStreamFormats", *self._channel)
        is_usable = native in _DATATYPES and native in offered and full_scale.value > 0
        form = native if is_usable else "CF32"
        # Read as signed, an RTL-SDR's zero is 0.6 off, which puts a spike at the centre.
        self.datatype = Datatype.parse("cu8" if self._driver.is_offset_binary else _DATATYPES[form])
        # A 12-bit radio's samples are moved to the top of their 16 bits, where full scale is.
        if self.datatype.kind == "i":
            spare_bits = round(math.log2(self.datatype.half_range / full_scale.value))
            self._widening = 1 << max(0, spare_bits)
        arguments = soapy.kwargs(stream_arguments)
        self._stream = soapy.call(
            "setupStream", self._handle, soapy.RECEIVE, form, byref(c_size_t(0)), 1, arguments
        )
        self.mtu = soapy.call("getStreamMTU", self._handle, self._stream)
        if soapy.call("activateStream", self._handle, self._stream, 0, 0, 0):
            raise RadioError("The radio would not start streaming. Check its sample rate.")

    def _read_back(self, chosen: RadioSettings) -> RadioSettings:
        """AGC is as it was sent, since UHD has no way to read it."""
        tuned_hz, rate_hz = self._tuned_hz(), self._call("getSampleRate")
        if not rate_hz > 0:
            raise RadioError("The radio reports no sample rate. Give one, such as --rate 2.4M.")
        abilities = self.abilities
        # A driver whose steps we have to know repeats a request, or gives what it never set.
        if any(stage.steps_db for stage in abilities.stages.values()):
            gains_db, gain_db = chosen.gains_db, round(sum(chosen.gains_db.values()), 1)
        else:
            gains_db = {name: self._call("getGainElement", name) for name in abilities.stages}
            gain_db = self._call("getGain")
        is_direct = abilities.frequencies_with(chosen.options) != abilities.frequencies_hz
        has_gain = abilities.overall_gain and not (chosen.agc or is_direct)
        return replace(
            chosen,
            frequency_hz=tuned_hz + (chosen.converter_hz or 0) if tuned_hz > 0 else None,
            sample_rate_hz=rate_hz,
            bandwidth_hz=self._call("getBandwidth") or None if abilities.bandwidths_hz else None,
            antenna=soapy.string("getAntenna", *self._channel) or None,
            gain_db=float(gain_db) if has_gain else None,
            gains_db=gains_db,
            correction_ppm=self._call("getFrequencyCorrection")
            if abilities.has_correction
            else None,
        )

    def _tuned_hz(self) -> float:
        """The overall getter adds the correction's ppm to the hertz."""
        correction = self._call("getFrequencyComponent", "CORR") if self._has_corr else 0
        return float(self._call("getFrequency") - correction)

    def _call(self, name: str, *arguments: Any) -> Any:
        return soapy.call(name, *self._channel, *arguments)

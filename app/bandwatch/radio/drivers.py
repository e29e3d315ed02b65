"""All that is particular to a driver. One that is not listed here is taken at its word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bandwatch.radio.soapy import Range

_MOST_SWEEP_RATE_HZ = 20e6
_HACKRF_BUFFERS = 128  # its own 15 last 98 ms


@dataclass(frozen=True)
class Driver:
    title: str = ""
    usb_ids: tuple[str, ...] = ()  # vendor:product
    first_rate_hz: float | None = None  # for a first start
    first_gain_db: float | None = None
    sample_rates_hz: tuple[Range, ...] = ()  # in place of those that it lists
    gain_steps_db: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by stage
    gains_are_reductions: bool = False
    cuts_ppm: bool = False  # to a whole number, toward zero
    is_offset_binary: bool = False  # its CS8 is the converter's unsigned bytes, less 128
    replays_within: int = 0  # buffers, if it may give an old one again in place of a new one
    direct_sampling: tuple[str, Range] | None = None  # the setting, and what it tunes when on
    stream_arguments: Callable[[float], dict[str, str]] = lambda sample_rate_hz: {}
    # For sweeps.
    sweep_arguments: Mapping[str, str] = field(default_factory=dict)  # of the stream
    best_rate_hz: float | None = None
    usable_share: float = 0.7  # of the rate, clear of the filter's edges and their aliases
    settle_s: float = 0.03  # after a retune, with the time that samples take to arrive

    def sweep_rate_hz(self, allowed: Sequence[Range]) -> float | None:
        """The highest that a computer keeps up with."""
        rates_hz = (
            min(r.high, _MOST_SWEEP_RATE_HZ) for r in allowed if r.low <= _MOST_SWEEP_RATE_HZ
        )
        return self.best_rate_hz or max(rates_hz, default=None)


def _rtl_buffers(sample_rate_hz: float) -> dict[str, str]:
    """About 25 ms each, and two seconds of them. Its own last half a second at 250 kS/s."""
    size_bytes = 16384 * max(1, round(2 * sample_rate_hz * 0.025 / 16384))
    return {"bufflen": str(size_bytes), "buffers": "80"}


_RTL_SDR = Driver(
    "RTL-SDR",
    ("0bda:2832", "0bda:2838"),
    first_rate_hz=2.4e6,  # the highest that loses no samples
    first_gain_db=29.7,
    cuts_ppm=True,
    is_offset_binary=True,
    direct_sampling=("direct_samp", Range(0, 28.8e6, 0)),
    stream_arguments=_rtl_buffers,
    sweep_arguments={"bufflen": "4096", "buffers": "256"},  # a hop waits for the end of a buffer
    best_rate_hz=2.4e6,
    usable_share=0.8,
    settle_s=0.006,  # rtl_power waits 5 ms, and drops one buffer more
)
# The driver cuts a gain to whole decibels, so 0.9, 43.9 and the E4000's halves are out of reach.
_R82XX_STEPS_DB = (
    0, 1.4, 2.7, 3.7, 7.7, 8.7, 12.5, 14.4, 15.7, 16.6, 19.7, 20.7, 22.9, 25.4, 28.0, 29.7, 32.8,
    33.8, 36.4, 37.2, 38.6, 40.2, 42.1, 43.4, 44.5, 48.0, 49.6,
)  # fmt: skip
_E4000_STEPS_DB = (-1, 4, 9, 14, 19, 24, 29, 34, 42)

# By driver, or by driver and hardware key.
DRIVERS = {
    "rtlsdr": _RTL_SDR,
    "rtlsdr/R820T": replace(_RTL_SDR, gain_steps_db={"TUNER": _R82XX_STEPS_DB}),
    "rtlsdr/R828D": replace(_RTL_SDR, gain_steps_db={"TUNER": _R82XX_STEPS_DB}),
    # Its six IF stages are left out, since the driver sends them all to the first.
    "rtlsdr/E4000": replace(_RTL_SDR, gain_steps_db={"TUNER": _E4000_STEPS_DB}),
    "hackrf": Driver(
        "HackRF",
        ("1d50:6089", "1d50:604b", "1d50:cc15"),
        first_rate_hz=8e6,  # below this its filter lets aliases in
        first_gain_db=32,
        sample_rates_hz=(Range(1e6, 20e6, 0),),
        gain_steps_db={
            "AMP": (0, 14),
            "LNA": tuple(range(0, 41, 8)),
            "VGA": tuple(range(0, 63, 2)),
        },
        stream_arguments=lambda sample_rate_hz: {"buffers": str(_HACKRF_BUFFERS)},
        # A buffer that arrives while another is being read goes one slot too far in its ring.
        replays_within=2 * _HACKRF_BUFFERS,
        settle_s=0.003,
    ),
    "airspy": Driver(
        "Airspy",
        ("1d50:60a1",),
        first_rate_hz=2.5e6,
        usable_share=0.8,
        settle_s=0.008,
        first_gain_db=30,
        gain_steps_db={"LNA": tuple(range(15)), "MIX": tuple(range(16)), "VGA": tuple(range(16))},
    ),
    "sdrplay": Driver("SDRplay", gains_are_reductions=True),
}


def driver_for(name: str, hardware: str = "") -> Driver:
    return DRIVERS.get(f"{name}/{hardware}") or DRIVERS.get(name) or Driver()

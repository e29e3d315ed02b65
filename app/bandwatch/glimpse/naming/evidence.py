"""Why a signal has its name, in RF words. A clause is given only if it was measured."""

from collections.abc import Iterator, Sequence

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.glimpse.naming.lines import SIGNIFICANT, Line
from bandwatch.glimpse.naming.observation import Observation
from bandwatch.glimpse.naming.traits import Tones, Traits
from bandwatch.glimpse.results import Search
from bandwatch.units import format_hz, format_seconds

_FSK = ("2FSK", "MSK", "4FSK")
# The symbol rates that a modulation can have, in widths of its core.
_RATES = {
    "BPSK": (0.05, 1.3),
    "QPSK": (0.15, 1.3),
    "MSK": (0.2, 1.7),
    "4FSK": (0.04, 1.2),
    "2FSK": (0, 1.9),
    "OOK": (0, 1.3),
}
_STEADY_RIPPLE = 0.25
_TWO_TONES, _FOUR_TONES = 0.35, 0.05  # of the eye's fit, where noise gives none
_AGREEMENT = 0.01


def symbol_rate_hz(
    name: str, seen: Sequence[Observation], searches: Sequence[Search]
) -> float | None:
    """The rate on which most of the clocks agree, among the windows and the agent's glimpses."""
    if name == "OFDM" and (echo := seen[0].echo).is_cyclic_prefix:
        return echo.recurrence.frequency * seen[0].whole_view.sample_rate_hz
    if name not in _RATES:
        return None
    votes = [(search.symbol_rate_hz, 0.8) for search in searches if search.symbol_rate_hz]
    for each in seen:
        for traits, view in ((each.core, each.core_view), (each.whole, each.whole_view)):
            lines = _clocks(name, traits)
            votes += [(c.frequency * view.sample_rate_hz, w) for c, w in lines if c.is_significant]
    slowest_hz, fastest_hz = np.multiply(_RATES[name], seen[0].core_view.width_hz)
    votes = [vote for vote in votes if slowest_hz < vote[0] < fastest_hz]
    if not votes:
        return None
    rates_hz, weights = np.transpose(votes)
    agrees = np.abs(rates_hz[:, None] / rates_hz - 1) < _AGREEMENT
    best = (agrees @ weights).argmax()
    if (
        name.endswith("PSK")
        and (is_half := np.abs(2 * rates_hz / rates_hz[best] - 1) < _AGREEMENT).any()
    ):
        return float(np.median(rates_hz[is_half]))  # square pulses have harmonics
    chosen = agrees[best]
    return float(np.median(rates_hz[chosen])) if weights[chosen].sum() > weights.sum() / 2 else None


def _clocks(name: str, traits: Traits) -> list[tuple[Line, float]]:
    if name == "OOK":
        return [(traits.edge_clock, 1)]
    if name in _FSK:  # a filter turns its transitions into dips of the envelope
        return [(traits.eye.clock, 1), (traits.level_clock, 0.4)]
    return [(traits.level_clock, 1), (traits.edge_clock, 0.2)]


def evidence(
    name: str, seen: Observation, rate_hz: float | None, pulse_rate_hz: float | None
) -> Iterator[str]:
    core, view_rate_hz = seen.core, seen.core_view.sample_rate_hz
    if rate_hz and name != "OFDM":
        yield f"a line at {format_hz(rate_hz, digits=3)}, the symbol rate"
    if name in ("2FSK", "MSK") and core.eye.two_tones > _TWO_TONES:
        # A filter keeps smooth pulses from their full shift, so MSK's is given by its lines.
        shift = f", about {format_hz(2 * core.eye.spread * view_rate_hz, digits=2)} apart"
        yield "two tones" + shift * (name == "2FSK")
    if name == "4FSK" and core.eye.four_tones > _FOUR_TONES:
        step_hz = core.eye.spread / np.sqrt(1.25) * view_rate_hz
        yield f"four tones, about {format_hz(step_hz, digits=2)} apart"
    if name == "MSK" and all(line.is_significant for line in core.squared):
        yield "two lines when squared, as a shift of half the symbol rate gives"
    if name == "BPSK" and core.squared[0].is_significant:
        yield "a line at twice the carrier, as two phases give"
    if name == "QPSK" and core.fourth[0].is_significant:
        yield "a line in its fourth power, as four phases give"
    if name == "OOK":
        length = format_seconds(core.pulse_samples / view_rate_hz)
        yield f"a carrier that is on {core.duty:.0%} of the time, in pulses of about {length}"
    if name in ("CW", "AM") and (core.carrier.is_significant or core.carrier.coherence > 0.3):
        yield "a carrier"
    if name == "AM":
        yield f"an envelope that moves by {seen.whole.ripple:.0%} rms"
    if name in ("FM", "chirp"):
        # Between words, the core of speech is little more than its carrier.
        is_quiet = seen.core_view.width_hz < seen.whole_view.width_hz / 3
        traits, view = (seen.whole, seen.whole_view) if is_quiet else (core, seen.core_view)
        low_hz, high_hz = _extremes(traits.tones) * view.sample_rate_hz
        yield f"a frequency that moves across {format_hz(high_hz - low_hz, digits=2)}"
    if name in ("CW", "FM", "chirp", *_FSK) and core.ripple < _STEADY_RIPPLE:
        yield "a steady envelope"
    if name == "OFDM" and seen.echo.is_cyclic_prefix:
        delay_s = seen.echo.lag / seen.whole_view.sample_rate_hz
        spacing = format_hz(1 / delay_s, digits=3)
        yield f"a cyclic prefix after {format_seconds(delay_s)}, so subcarriers {spacing} apart"
    elif name == "OFDM" and seen.echo.prominence > SIGNIFICANT:
        delay = format_seconds(seen.echo.lag / seen.whole_view.sample_rate_hz)
        yield f"a likeness to itself after {delay}, as pilots give"
    if name in ("noise", "OFDM") and core.ripple > _STEADY_RIPPLE:
        yield "the envelope of noise"
    if name in ("noise", "FM", "CW") and not (
        core.level_clock.is_significant or core.tone_clock.is_significant
    ):
        yield "no symbol clock"
    if pulse_rate_hz and name != "OOK":
        yield f"bursts at {format_hz(pulse_rate_hz, digits=3)}"


def _extremes(tones: Tones) -> Floats:
    shares = (0.01, 0.99)
    return np.quantile(tones.frequencies, shares, weights=tones.weights, method="inverted_cdf")

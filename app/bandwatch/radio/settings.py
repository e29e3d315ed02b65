"""What a radio can do, and choosing a value for each of its settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from bandwatch.errors import RadioError
from bandwatch.radio.gains import Stage, share
from bandwatch.radio.soapy import Option, Range
from bandwatch.units import format_hz, format_rate, format_tuning

_LACKS_A_UNIT_HZ = 10_000
_SWITCH_WORDS = dict.fromkeys(("true", "on", "yes", "1"), "true") | dict.fromkeys(
    ("false", "off", "no", "0"), "false"
)


@dataclass(frozen=True)
class RadioSettings:
    """As asked for, where None leaves the choice to Bandwatch; or as the radio has them."""

    frequency_hz: float | None = None  # at the antenna, ahead of any converter
    sample_rate_hz: float | None = None
    bandwidth_hz: float | None = None  # 0 asks for the filter that goes with the rate
    antenna: str | None = None
    gain_db: float | None = None  # overall
    gains_db: dict[str, float] = field(default_factory=dict)  # by stage
    agc: bool | None = None
    correction_ppm: float | None = None
    converter_hz: float | None = None  # the radio is tuned this much lower than `frequency_hz`
    bias_tee: bool | None = None
    options: dict[str, str] = field(default_factory=dict)  # the driver's own settings

    @property
    def tuned_hz(self) -> float | None:
        return None if self.frequency_hz is None else self.frequency_hz - (self.converter_hz or 0)

    def __str__(self) -> str:
        gain = "" if self.gain_db is None else f"gain {self.gain_db:g} dB"
        parts = (
            format_tuning(self.frequency_hz),
            format_rate(self.sample_rate_hz or 0),
            "AGC" if self.agc else gain,
            f"{self.correction_ppm:+g} ppm" if self.correction_ppm else "",
            "bias tee on" if self.bias_tee else "",
        )
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Abilities:
    identity: str = ""  # the arguments that open this radio and no other
    hardware: str = ""
    frequencies_hz: Sequence[Range] = ()
    sample_rates_hz: Sequence[Range] = ()
    bandwidths_hz: Sequence[Range] = ()
    antennas: Sequence[str] = ()
    stages: dict[str, Stage] = field(default_factory=dict)
    overall_gain: Stage | None = None
    has_agc: bool = False
    has_correction: bool = False
    bias_tee_key: str | None = None
    options: dict[str, Option] = field(default_factory=dict)  # all but the bias tee
    direct_sampling: tuple[str, Range] | None = None
    defaults: Sequence[RadioSettings] = ()  # for a first start, best first

    def choose(self, asked: RadioSettings, earlier: Iterable[RadioSettings]) -> RadioSettings:
        """Give every setting a value, or refuse one that was asked for.

        Some drivers only repeat a request that they cannot meet, so it is checked here. What was
        not asked for comes from the first of `earlier`, or of the defaults, that suits this radio.
        """
        layers = [self._checked(asked), *earlier, *self.defaults]
        options = {
            key: next(
                (v for s in layers if (v := _option_value(option, s.options.get(key))) is not None),
                option.default,
            )
            for key, option in self.options.items()
        }
        converter_hz = next((s.converter_hz for s in layers if s.converter_hz is not None), 0)
        agcs = (bool(s.agc) for s in layers if s.agc is not None or _names_a_gain(s))
        ppms = (s.correction_ppm for s in layers if s.correction_ppm is not None)
        bandwidths_hz = (
            s.bandwidth_hz
            for s in layers
            if s.bandwidth_hz == 0 or _admits(self.bandwidths_hz, s.bandwidth_hz)
        )
        return RadioSettings(
            self._frequency_hz(layers, converter_hz, options),
            self._sample_rate_hz(layers),
            next(bandwidths_hz, 0 if self.bandwidths_hz else None),
            next((s.antenna for s in layers if s.antenna in self.antennas), None),
            *self._gains(layers),
            self.has_agc and next(agcs, False),
            next(ppms, 0) if self.has_correction else None,
            converter_hz,
            bool(self.bias_tee_key)
            and next((s.bias_tee for s in layers if s.bias_tee is not None), False),
            options,
        )

    def frequencies_with(self, options: dict[str, str]) -> Sequence[Range]:
        if self.direct_sampling and options.get(self.direct_sampling[0], "0") != "0":
            return [self.direct_sampling[1]]
        return self.frequencies_hz

    def _checked(self, asked: RadioSettings) -> RadioSettings:
        options = dict(asked.options)
        if (bias_tee := options.pop(self.bias_tee_key or "", None)) is not None:
            switch = _checked_option(Option("", "bias tee", "", "switch", "false", {}), bias_tee)
            asked = replace(asked, bias_tee=switch == "true", options=options)
        for key, value in options.items():
            if key not in self.options:
                known = ", ".join(filter(None, [*self.options, self.bias_tee_key])) or "none"
                raise RadioError(f"The driver has no setting '{key}'. Its settings are: {known}.")
            _checked_option(self.options[key], value)
        _check("sample rate", asked.sample_rate_hz, self.sample_rates_hz, "S/s")
        _check("bandwidth", asked.bandwidth_hz or None, self.bandwidths_hz)
        if asked.antenna and asked.antenna not in self.antennas:
            raise RadioError(f"The radio's antennas are {', '.join(self.antennas)}. Choose one.")
        if asked.agc and not self.has_agc:
            raise RadioError("The radio has no AGC. Set its gain instead.")
        if asked.correction_ppm and not self.has_correction:
            raise RadioError("The radio's driver cannot correct its frequency. Leave ppm out.")
        if asked.bias_tee and not self.bias_tee_key:
            raise RadioError("The radio's driver has no bias tee. Leave it out.")
        if asked.gain_db is not None and (overall := self.overall_gain):
            # People ask for 50 dB of a dongle that has 49.6, and mean all that it has.
            asked = replace(asked, gain_db=min(max(asked.gain_db, overall.low_db), overall.high_db))
        return asked

    def _frequency_hz(
        self, layers: list[RadioSettings], converter_hz: float, options: dict[str, str]
    ) -> float | None:
        allowed, asked_hz = self.frequencies_with(options), layers[0].frequency_hz
        if asked_hz is not None:
            advice = ""
            if asked_hz < _LACKS_A_UNIT_HZ:
                advice = f" For megahertz, write {asked_hz:g}M."
            elif self.direct_sampling and _admits(
                [self.direct_sampling[1]], asked_hz - converter_hz
            ):
                advice = f" For HF, turn on direct sampling: {self.direct_sampling[0]}=2."
            elif allowed != self.frequencies_hz:
                advice = " For more, turn direct sampling off."
            _check("frequency", asked_hz - converter_hz, allowed, advice=advice)
            return asked_hz
        # The radio stays where it was, and a new converter moves only the axis.
        tuned = (s.tuned_hz for s in layers if _admits(allowed, s.tuned_hz))
        tuned_hz = next(tuned, (allowed[0].low + allowed[0].high) / 2 if allowed else None)
        return None if tuned_hz is None else tuned_hz + converter_hz

    def _sample_rate_hz(self, layers: list[RadioSettings]) -> float | None:
        allowed = self.sample_rates_hz
        rates_hz = (s.sample_rate_hz for s in layers if _admits(allowed, s.sample_rate_hz))
        return next(rates_hz, min((r.low for r in allowed), default=None))

    def _gains(self, layers: list[RadioSettings]) -> tuple[float | None, dict[str, float]]:
        """An overall gain for the driver to share out, or else a gain for each stage."""
        whole = [
            {name: stage.step_for(s.gains_db[name]) for name, stage in self.stages.items()}
            for s in layers
            if self.stages
            and all(n in s.gains_db and g.admits(s.gains_db[n]) for n, g in self.stages.items())
        ]
        if layers[0].gains_db and whole:
            changed = {n: self.stages[n].step_for(db) for n, db in layers[0].gains_db.items()}
            return None, whole[0] | changed
        for layer in layers:
            gain_db = layer.gain_db
            if gain_db is None and layer.gains_db in whole:
                return None, layer.gains_db
            if gain_db is not None and self.overall_gain and self.overall_gain.admits(gain_db):
                return self._shared(gain_db, whole)
        return None, {}

    def _shared(
        self, gain_db: float, earlier: list[dict[str, float]]
    ) -> tuple[float | None, dict[str, float]]:
        """Where the gain lies moves the noise floor, so an earlier sharing of it is kept."""
        for gains_db in earlier:
            if abs(sum(gains_db.values()) - gain_db) < 0.05:
                return None, gains_db
        if self.stages and all(stage.steps_db for stage in self.stages.values()):
            return None, share(gain_db, self.stages)
        return gain_db, {}


def describe_ranges(allowed: Sequence[Range], unit: str = "Hz") -> str:
    return ", ".join(
        format_hz(r.low, unit) + (f" to {format_hz(r.high, unit)}" if r.high > r.low else "")
        for r in sorted(allowed)
    )


def _names_a_gain(settings: RadioSettings) -> bool:
    return settings.gain_db is not None or bool(settings.gains_db)


def _admits(allowed: Sequence[Range], value: float | None) -> bool:
    if not value or value < 0:
        return False
    return not allowed or any(r.low - 0.5 <= value <= r.high + 0.5 for r in allowed)


def _check(
    what: str, value: float | None, allowed: Sequence[Range], unit: str = "Hz", advice: str = ""
) -> None:
    if value is not None and not _admits(allowed, value):
        choice = f" Choose from {describe_ranges(allowed, unit)}." if allowed else ""
        raise RadioError(
            f"The radio cannot take a {what} of {format_hz(value, unit)}.{choice}{advice}"
        )


def _option_value(option: Option, text: str | None) -> str | None:
    """The value as the driver spells it, or None if it would not understand."""
    if text is None:
        return None
    if option.kind == "switch":
        return _SWITCH_WORDS.get(text.lower())
    names = {name.lower(): value for value, name in option.choices.items()}
    return text if text in option.choices or not option.choices else names.get(text.lower())


def _checked_option(option: Option, text: str) -> str:
    if (value := _option_value(option, text)) is None:
        choices = ", ".join(f"{v} ({name})" for v, name in option.choices.items()) or "true, false"
        raise RadioError(f"{option.title} cannot be '{text}'. Choose from {choices}.")
    return value

"""Options that the commands which use a radio share."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from bandwatch.cli import options
from bandwatch.cli.options import Frequency, Rate
from bandwatch.errors import RadioError

if TYPE_CHECKING:
    from bandwatch.job.locating import Locator
    from bandwatch.radio.hops import SweepRequest
    from bandwatch.radio.settings import RadioSettings

Device = Annotated[str, typer.Option(metavar="driver=NAME[,...]", help="As `devices` lists it.")]
Duration = Annotated[
    float | None,
    options.number_option("S", "Seconds by the clock; until stopped if not given.", positive=True),
]


class RadioOptions(NamedTuple):
    frequency: Frequency = None
    rate: Rate = None
    bandwidth: Annotated[float | None, options.hertz_option("The radio's filter.")] = None
    antenna: Annotated[str | None, typer.Option(help="The radio's antenna port.")] = None
    gain: Annotated[float | None, options.number_option("DB", "The overall gain.")] = None
    agc: Annotated[bool, typer.Option("--agc", help="Let the radio set its gain.")] = False
    ppm: Annotated[float | None, options.number_option("N", "The frequency correction.")] = None
    converter: Annotated[
        float | None, options.hertz_option("A converter's offset: antenna minus radio.")
    ] = None
    bias_tee: Annotated[bool, typer.Option("--bias-tee", help="Power the antenna port.")] = False
    driver_settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A driver's own, such as direct_samp=2."),
    ] = None

    def settings(self) -> RadioSettings:
        from bandwatch.radio.settings import RadioSettings

        pairs = (text.partition("=") for text in self.driver_settings or ())
        return RadioSettings(
            frequency_hz=self.frequency,
            sample_rate_hz=self.rate,
            bandwidth_hz=self.bandwidth,
            antenna=self.antenna,
            gain_db=self.gain,
            agc=self.agc,
            correction_ppm=self.ppm,
            converter_hz=self.converter,
            bias_tee=self.bias_tee,
            options={key.strip(): value.strip() for key, _, value in pairs},
        )


class Locating(NamedTuple):
    gps: Annotated[
        str | None, typer.Option(metavar="PORT", help="An NMEA receiver, such as /dev/ttyACM0.")
    ] = None
    gps_baud: Annotated[int, typer.Option(min=300, max=10**7, help="Older ones use 4800.")] = 9600
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Or where the radio stands.")
    ] = None

    def locator(self) -> Locator | None:
        from bandwatch.job.locating import SerialGps
        from bandwatch.sources.track import Position

        if self.gps and self.position:
            raise typer.BadParameter("give --gps or --position, and not both.")
        if self.gps:
            return SerialGps(self.gps, self.gps_baud)
        return Position.parse(self.position) if self.position else None


class SweepOptions(NamedTuple):
    start: Annotated[float | None, options.hertz_option("A sweep's lowest frequency.")] = None
    stop: Annotated[float | None, options.hertz_option("Its highest.")] = None
    span: Annotated[float | None, options.hertz_option("Or this much around --frequency.")] = None
    band: Annotated[list[str] | None, typer.Option(help="Or a band of the band plan, by name.")] = (
        None
    )
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="HZ-HZ", help="Or these, such as 400M-470M."),
    ] = None
    rbw: Annotated[
        float | None, options.hertz_option("A sweep's resolution. By default it suits the span.")
    ] = None
    detector: Annotated[str, typer.Option(help="A sweep's: mean or peak.")] = "mean"

    def request(self, center_hz: float | None) -> SweepRequest:
        from bandwatch.radio.hops import SweepRequest, parse_ranges
        from bandwatch.recordings.band_plan import band_named

        ranges_hz = [each for text in self.ranges or () for each in parse_ranges(text)]
        ranges_hz += [each for name in self.band or () for each in band_named(name)]
        if self.start is not None and self.stop is not None:
            ranges_hz.append((self.start, self.stop))
        if self.span is not None and center_hz is not None:
            ranges_hz.append((center_hz - self.span / 2, center_hz + self.span / 2))
        halves = (self.start, self.stop), (self.span, center_hz)
        if not ranges_hz or any(pair.count(None) == 1 for pair in halves):
            raise RadioError("Give --start and --stop, --frequency and --span, --band or --range.")
        return SweepRequest(ranges_hz, self.rbw, self.detector.lower())

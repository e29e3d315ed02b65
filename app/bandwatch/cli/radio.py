"""Commands that use a radio."""

import json
import os
import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from bandwatch.cli import options
from bandwatch.cli.console import notify, progress_bar, show
from bandwatch.cli.options import Frequency, Rate
from bandwatch.errors import RadioError
from bandwatch.units import (
    Levels,
    counted,
    format_rate,
    format_seconds,
    format_tuning,
    format_utc,
)

if TYPE_CHECKING:
    from bandwatch.job.locating import Locator
    from bandwatch.live.alerts import News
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


def devices(
    drivers: Annotated[
        list[str] | None, typer.Option("--driver", help="Search this driver only.")
    ] = None,
    network: Annotated[
        bool, typer.Option("--network", help="Also drivers that search the network.")
    ] = False,
) -> None:
    """List the radios that are plugged in."""
    from bandwatch.radio.arguments import NETWORK_DRIVERS, USB_DRIVERS
    from bandwatch.radio.discovery import find_radios

    radios, notices = find_radios(drivers or USB_DRIVERS + NETWORK_DRIVERS * network)
    for radio in radios:
        print(f"{radio.arguments}\t{radio.label}")
    if not (radios or notices):
        notices = ["No radio was found. Check its cable and its SoapySDR driver, or try --network."]
    notify(notices)


def record(
    device: Device,
    stem: Annotated[Path, typer.Option("--output", "-o", help="The name for the SigMF pair.")],
    duration: Duration = None,
    *,
    radio: RadioOptions,
    locating: Locating,
) -> None:
    """Record a radio to SigMF. Frequency, rate and gain default to its last. Ctrl-C stops."""
    from bandwatch.job import receiving

    with stopping() as stop, progress_bar() as progress:
        recorded = receiving.record(
            device,
            stem,
            duration,
            radio.settings(),
            locator=locating.locator(),
            stop=stop,
            on_notice=tell,
            progress=progress,
        )
    settings = recorded.settings
    show(
        f"{', '.join(map(str, recorded.paths))}: {recorded.sample_count:,} samples at "
        f"{format_rate(settings.sample_rate_hz or 0)}, {format_tuning(settings.frequency_hz)}, "
        f"with {counted(recorded.gap_count + recorded.is_radio_lost, 'gap')}"
    )
    if recorded.is_radio_lost:
        held, elapsed = map(format_seconds, (recorded.recorded_s, recorded.elapsed_s))
        raise RadioError(f"Radio lost when the recording ended. It holds {held} of {elapsed}.")


def monitor(
    device: Device,
    folder: Annotated[Path, typer.Option("--output", "-o", help="For the log and the clips.")],
    model_path: options.OptionalModel = None,
    duration: Duration = None,
    false_events: options.FalseEvents = None,
    clip_budget: Annotated[
        float,
        typer.Option(min=0, max=1e9, metavar="MB", help="Disk for clips, or for whole sweeps."),
    ] = 2000,
    park: Annotated[
        bool,
        typer.Option("--park", help="In a sweep, stop on a new event to keep a clip and name it."),
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each event as a line of JSON.")
    ] = False,
    command: Annotated[
        str | None,
        typer.Option(
            "--exec",
            metavar="COMMAND",
            help="Run this for each event, with its JSON on standard input. No shell is used.",
        ),
    ] = None,
    calibration: options.Calibration = None,
    *,
    limiting: options.Limiting,
    span: SweepOptions,
    radio: RadioOptions,
    locating: Locating,
) -> None:
    """Watch a radio with a model, a limit line or both, and log events. Ctrl-C stops."""
    from bandwatch.anomaly.model_file import load_model
    from bandwatch.job.watching import watch
    from bandwatch.survey.notes import Details

    def announce(news: News) -> None:
        if as_json:
            show(json.dumps(news.as_dict()))
        elif news.event:
            show(f"{format_utc(news.time)}  {news.text}")

    model = load_model(model_path) if model_path else None
    with stopping() as stop:
        survey = watch(
            device,
            model,
            folder,
            duration,
            radio.settings(),
            threshold=model.threshold_for(false_events) if model and false_events else None,
            limit=limiting.line(Levels(calibration)),
            sweep=span.request(radio.frequency) if span != SweepOptions() else None,
            details=Details(calibration_db=calibration),
            locator=locating.locator(),
            clip_budget_bytes=round(clip_budget * 1e6),
            park=park,
            command=() if command is None else _words(command),
            stop=stop,
            on_news=announce,
            on_notice=tell,
        )
    coverage, watched = survey.scan.coverage, survey.scan.watched
    tell(f"{coverage.summary}; {survey.tally}. {coverage.reasons}".strip())
    if watched and watched.is_radio_lost:
        raise RadioError("Radio lost when the watch ended. Check its cable.")


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command, posix=os.name == "posix") or [""]
    except ValueError as error:
        raise typer.BadParameter(f"{error} in --exec.") from error


def tell(notice: str) -> None:
    notify([notice])


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or the closing of the terminal sets."""
    stop = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    try:
        yield stop
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)

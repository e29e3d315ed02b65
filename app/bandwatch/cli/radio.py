"""Commands that use a radio."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from bandwatch.cli import options
from bandwatch.cli.console import notify, progress_bar, show
from bandwatch.cli.options import Frequency, ModelPath, Rate
from bandwatch.errors import RadioError
from bandwatch.units import (
    counted,
    format_frequency,
    format_hz,
    format_rate,
    format_seconds,
    format_tuning,
    format_utc,
)

if TYPE_CHECKING:
    from bandwatch.anomaly.events.event import Event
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

    def settings(self) -> "RadioSettings":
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
) -> None:
    """Record a radio to SigMF. Frequency, rate and gain default to its last. Ctrl-C stops."""
    from bandwatch.job import receiving

    with stopping() as stop, progress_bar() as progress:
        recorded = receiving.record(
            device, stem, duration, radio.settings(), stop=stop, on_notice=tell, progress=progress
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
    model_path: ModelPath,
    folder: Annotated[Path, typer.Option("--output", "-o", help="For the event log and clips.")],
    duration: Duration = None,
    false_events: options.FalseEvents = None,
    clip_budget: Annotated[
        float, typer.Option(min=0, max=1e9, metavar="MB", help="Disk for clips.")
    ] = 2000,
    park: Annotated[
        bool,
        typer.Option("--park", help="In a sweep, stop on a new event to keep a clip and name it."),
    ] = False,
    *,
    radio: RadioOptions,
) -> None:
    """Watch a radio, at the model's tuning or sweep and gain, and log events. Ctrl-C stops."""
    from bandwatch.anomaly.model_file import load_model
    from bandwatch.job.watching import watch

    def announce(event: "Event", time: datetime) -> None:
        show(
            f"{format_utc(time)}  {event.reason} at "
            f"{format_frequency(event.center_hz, model.tuning.bin_hz)}, "
            f"{format_hz(event.bandwidth_hz, digits=3)} wide, {event.peak_dbfs:.1f} dBFS"
        )

    model = load_model(model_path)
    with stopping() as stop:
        survey = watch(
            device,
            model,
            folder,
            duration,
            radio.settings(),
            threshold=model.threshold_for(false_events) if false_events else None,
            clip_budget_bytes=round(clip_budget * 1e6),
            park=park,
            stop=stop,
            on_event=announce,
            on_notice=tell,
        )
    coverage, watched = survey.scan.coverage, survey.scan.watched
    tell(f"{coverage.summary}; {survey.tally}. {coverage.reasons}".strip())
    if watched and watched.is_radio_lost:
        raise RadioError("Radio lost when the watch ended. Check its cable.")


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

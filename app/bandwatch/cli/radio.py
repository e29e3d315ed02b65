"""Commands that use a radio."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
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
    from bandwatch.radio.receiver import Receiver
    from bandwatch.radio.settings import RadioSettings

Device = Annotated[str, typer.Option(metavar="driver=NAME[,...]", help="As `devices` lists it.")]
Duration = Annotated[
    float | None,
    options.number_option("S", "Seconds by the clock; until stopped if not given.", positive=True),
]
_POLL_S = 0.05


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
    """Record a radio to SigMF. Frequency, rate and gain default to that radio's last."""
    from bandwatch.radio.recorder import Recorder

    with _receiving(device, radio.settings()) as (receiver, stop), progress_bar() as progress:
        history = receiver.history
        recorder = Recorder(history, stem, 0, duration or math.inf)
        notify([f"Recording {history.name} at {receiver.settings}. Ctrl-C stops."])
        while not recorder.finished.done():
            notify(receiver.news())
            share = recorder.elapsed_s / (duration or math.inf)
            progress(f"Recorded {format_seconds(recorder.recorded_s)}", share)
            if stop.is_set():
                recorder.stop()
            time.sleep(_POLL_S)
        recorder.finished.result()
        for writer in recorder.writers:
            show(
                f"{writer.meta_path}: {writer.sample_count:,} samples at "
                f"{format_rate(history.sample_rate_hz)}, "
                f"{format_tuning(history.center_frequency_hz)}, "
                f"with {counted(writer.gap_count, 'gap')}"
            )
        if history.is_lost:
            held, elapsed = map(format_seconds, (recorder.recorded_s, recorder.elapsed_s))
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
    *,
    radio: RadioOptions,
) -> None:
    """Watch a radio, at the model's tuning and gain, and log events with clips."""
    from bandwatch import api
    from bandwatch.live.update import WatchPlan, new_run
    from bandwatch.live.watch import watch
    from bandwatch.radio.settings import RadioSettings

    model = api.load_model(model_path)
    radio = radio._replace(
        frequency=radio.frequency or model.tuning.center_frequency_hz,
        rate=radio.rate or model.tuning.sample_rate_hz,
    )
    learned = RadioSettings(gain_db=model.profile.provenance.origin.gain_db)
    threshold = model.threshold_for(false_events) if false_events else model.threshold
    plan = WatchPlan(threshold, 0, duration or math.inf, round(clip_budget * 1e6))
    with _receiving(device, radio.settings(), learned) as (receiver, stop):
        history = receiver.history
        model.check(history)
        job = new_run(folder)
        notify([f"Watching {receiver.settings}; the log is in {job.path.parent}. Ctrl-C stops."])
        for update in watch(history, model, job, plan, stop.is_set):
            notify([*receiver.news(), *update.notices])
            for event in update.new:
                when = history.time_at(event.start)
                show(
                    f"{format_utc(when) if when else ''}  {event.reason} at "
                    f"{format_frequency(event.center_hz, model.tuning.bin_hz)}, "
                    f"{format_hz(event.bandwidth_hz, digits=3)} wide, {event.peak_dbfs:.1f} dBFS"
                )
    survey, coverage = api.reopen(job.path), update.watched.coverage
    notify([f"{coverage.summary}; {survey.tally}. {coverage.reasons}".strip()])
    api.write_events([survey], job.path.with_name("events.csv"))
    if update.watched.is_radio_lost:
        raise RadioError("Radio lost when the watch ended. Check its cable.")


@contextmanager
def _receiving(
    device: str, asked: "RadioSettings", *preferred: "RadioSettings"
) -> Iterator[tuple["Receiver", threading.Event]]:
    """A running radio, and an event that Ctrl-C, SIGTERM or the closing of the terminal sets."""
    from bandwatch.radio.receiver import Receiver
    from bandwatch.radio.remembered import recall_tuning, remember_tuning

    stop = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    receiver = Receiver(device, asked, lambda identity: [*preferred, recall_tuning(identity)])
    try:
        receiver.wait_until_started(stop)
        remember_tuning(receiver.abilities.identity, receiver.chosen)
        yield receiver, stop
    finally:
        receiver.stop()
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)

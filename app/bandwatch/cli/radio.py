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
from bandwatch.cli.console import notify, progress_bar
from bandwatch.cli.options import Frequency, ModelPath, Rate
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
    from bandwatch.radio.device import Settings
    from bandwatch.radio.receiver import Receiver

Device = Annotated[str, typer.Option(metavar="driver=NAME[,...]", help="As `devices` lists it.")]
Duration = Annotated[
    float | None, options.number_option("S", "Seconds; until stopped if not given.", positive=True)
]
_POLL_S = 0.05


class Tuning(NamedTuple):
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

    def settings(self) -> "Settings":
        from bandwatch.radio.device import Settings

        return Settings(
            self.frequency,
            self.rate,
            self.bandwidth,
            self.antenna,
            self.gain,
            {},
            self.agc,
            self.ppm,
            self.converter or 0,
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
    from bandwatch.radio.discovery import NETWORK_DRIVERS, USB_DRIVERS, find_radios

    found = find_radios(drivers or USB_DRIVERS + NETWORK_DRIVERS * network)
    for radio in found:
        print(f"{radio.arguments}\t{radio.label}")
    if not found:
        notify(["No radio was found. Check its cable and its SoapySDR driver, or try --network."])


def record(
    device: Device,
    stem: Annotated[Path, typer.Option("--output", "-o", help="The name for the SigMF pair.")],
    duration: Duration = None,
    *,
    tuning: Tuning,
) -> None:
    """Record a radio to SigMF."""
    from bandwatch.radio.recorder import Recorder

    with _receiving(device, tuning.settings()) as (receiver, stop), progress_bar() as progress:
        history = receiver.history
        count = max(1, round(duration * history.sample_rate_hz)) if duration else None
        recorder = Recorder(receiver, stem, 0, count)
        while not recorder.finished.done():
            progress(
                f"Recorded {format_seconds(recorder.duration_s)}",
                recorder.duration_s / (duration or 1e9),
            )
            if stop.is_set():
                recorder.stop()
            time.sleep(_POLL_S)
        recorder.finished.result()
        gaps = recorder.writer.capture_count - 1
        print(
            f"{recorder.writer.meta_path}: {recorder.writer.sample_count:,} samples at "
            f"{format_rate(history.sample_rate_hz)}, {format_tuning(history.center_frequency_hz)}, "
            f"with {counted(gaps, 'gap')}"
        )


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
    tuning: Tuning,
) -> None:
    """Watch a radio, at the model's tuning and gain, and log events with clips."""
    from bandwatch import api
    from bandwatch.live.update import new_run
    from bandwatch.live.watch import watch

    model, job = api.load_model(model_path), new_run(folder)
    tuning = tuning._replace(
        frequency=tuning.frequency or model.tuning.center_frequency_hz,
        rate=tuning.rate or model.tuning.sample_rate_hz,
    )
    if tuning.gain is None and not tuning.agc:
        tuning = tuning._replace(gain=model.profile.provenance.origin.gain_db)
    with _receiving(device, tuning.settings()) as (receiver, stop):
        history, was_lost = receiver.history, False
        model.check(history)
        notify([f"Watching {model.tuning}; the log is in {job.path.parent}. Ctrl-C stops."])

        def should_stop() -> bool:
            nonlocal was_lost
            if was_lost != (was_lost := receiver.is_lost):
                notify(["Radio lost. Waiting for it to return." if was_lost else "Radio is back."])
            return stop.is_set() or history.duration_s >= (duration or math.inf)

        threshold = model.threshold_for(false_events) if false_events else model.threshold
        budget = round(clip_budget * 1e6)
        for update in watch(
            history, model, job, should_stop, threshold=threshold, clip_budget_bytes=budget, start=0
        ):
            notify(update.notices)
            for event in update.new:
                when = history.time_at(event.start)
                print(
                    f"{format_utc(when) if when else ''}  {event.reason} at "
                    f"{format_frequency(event.center_hz, model.tuning.bin_hz)}, "
                    f"{format_hz(event.bandwidth_hz, digits=3)} wide, {event.peak_dbfs:.1f} dBFS",
                    flush=True,
                )
        api.write_events([api.reopen(job.path)], job.path.with_name("events.csv"))


@contextmanager
def _receiving(device: str, settings: "Settings") -> Iterator[tuple["Receiver", threading.Event]]:
    """A running radio, and an event that Ctrl-C or SIGTERM sets."""
    from bandwatch.radio.receiver import Receiver

    stop = threading.Event()
    signals = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in signals]
    receiver = Receiver(device, settings)
    try:
        receiver.wait_until_started(stop=stop)
        yield receiver, stop
    finally:
        receiver.stop()
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)

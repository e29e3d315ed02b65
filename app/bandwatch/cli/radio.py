"""Commands that use a radio."""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bandwatch.cli import options
from bandwatch.cli.console import notify, progress_bar, show, stopping, tell
from bandwatch.cli.radio_options import Device, Duration, Locating, RadioOptions, SweepOptions
from bandwatch.errors import RadioError
from bandwatch.units import Levels, counted, format_rate, format_seconds, format_tuning, format_utc

if TYPE_CHECKING:
    from bandwatch.live.alerts import News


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
